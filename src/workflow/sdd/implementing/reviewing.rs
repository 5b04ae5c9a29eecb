//! The review that closes each phase, and the check of the Definition of Done.

use anyhow::Result;

use super::scoring::Due;
use super::steps::tick;
use super::{Job, Tally};
use crate::gate::stacks::Check;
use crate::policy::Role;
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context};
use crate::workflow::crew::changes::Changes;
use crate::workflow::crew::inspection::Inspection;
use crate::workflow::crew::rubric::{Form, Priority, Report};
use crate::workflow::crew::{self, rules};
use crate::workflow::sdd::criteria::{self, DONE, REGULAR_CHECKS};
use crate::workflow::sdd::options::Tier;
use crate::workflow::sdd::process::{self, Phase, REVIEWED, Step, UNREVIEWED};
use crate::workflow::sdd::rounds::{self, Assessment, Bar, Finished, Redo, Ruling};
use crate::workflow::sdd::task::Folder;

const REVIEW: &str = "Review one phase of a task: the steps whose sub-task files you have. Your copy of the project holds their work. Judge only \
    what the form lists; other criteria are not due yet, and later steps are not built yet. Read the code and the tests, and take nobody's word \
    that something is done. A finding asks for a change to the project, never to the plan; a departure from the plan that a gate forced is none. \
    A 1 is wrong or absent; a 2 falls short; a 3 works, with flaws that should be mended; a 4 is what a careful developer would merge; a 5 could not be bettered, and is rare.";
const CHECK: &str = "A task is said to be done. See for yourself, in your copy of the project, whether each item of the form holds. Without \
    evidence it does not. Nothing is committed yet, and need not be.";

impl Job<'_> {
    /// Runs the gates, and has a judge fill in the form.
    fn examine(
        &self,
        script: &mut Script<'_>,
        (subject, task): (&str, &str),
        tier: Tier,
        form: &Form,
        steps: &[&Step],
        extra: &[Check],
    ) -> Flow<(Report, Inspection)> {
        let changes = |context: &Context<'_>| Changes::since(context, &self.outset.base);
        let inspection: Inspection = script.slowly("gates", |context| {
            Inspection::of(context, changes(context)?.before(Contents::default()), Contents::default(), extra)
        })?;
        // Each step has answered for its own breaches, and what else changed is the person's.
        let inspection = Inspection { breaches: Vec::new(), ..inspection };
        let order = |context: &Context<'_>| -> Result<_> {
            let mut inputs = self.documents(context.project, steps)?;
            inputs
                .push(changes(context)?.document("All that differs from the commit that this run began on. It may hold other work, and lack steps that were committed before."));
            inputs.extend(crew::guidance(context));
            let task = format!("{task}\n\n{}\n\n{}", inspection.briefing(), rules::briefing(context.project));
            let model = self.options.model.unwrap_or(tier).name();
            Ok(crew::study(context, Role::Judge, model, task, Contents::default()).about(
                subject,
                inputs,
                vec![form.document()],
            ))
        };
        Ok((script.agent("judge", order, |_, ticket| Ok(rounds::read(form, ticket)))?, inspection))
    }

    /// Sends back only the steps that the findings name. What names none goes to one more Developer.
    fn rework(
        &self,
        script: &mut Script<'_>,
        subject: &str,
        indices: &[usize],
        redo: &Redo,
        tally: &mut Tally,
    ) -> Flow<()> {
        let Assessment { report, faults, .. } = &redo.assessment;
        let least = report.findings.iter().map(|finding| finding.priority).max().min(Some(Priority::Medium));
        let about = |step: Option<&String>, least: Option<Priority>| -> Vec<String> {
            report
                .findings
                .iter()
                .filter(|finding| finding.step.as_ref() == step && Some(finding.priority) >= least)
                .map(ToString::to_string)
                .collect()
        };
        let unmet: Vec<String> = report
            .unmet()
            .map(|(name, evidence)| format!("{name} is not met, if that is yours to meet: {evidence}"))
            .collect();
        let steps = &self.process.steps;
        let affected: Vec<usize> =
            indices.iter().copied().filter(|&index| !about(Some(&steps[index].name), least).is_empty()).collect();
        let feedback = |step: &Step| Redo::default().briefing([about(Some(&step.name), None), unmet.clone()].concat());
        self.run_steps(script, &affected, Some(&feedback), tally)?;

        let rest = [faults.clone(), about(None, least)].concat();
        if affected.is_empty() || !rest.is_empty() || redo.words.is_some() {
            let complaints =
                if affected.is_empty() { [redo.assessment.complaints(), report.lines()].concat() } else { rest };
            let steps: Vec<&Step> = indices.iter().map(|&index| &steps[index]).collect();
            self.mend(script, subject, &steps, &redo.briefing(complaints), tally)?;
        }
        Ok(())
    }

    /// Builds the phase's open steps, reviews it, and marks it.
    pub(super) fn phase(
        &self,
        script: &mut Script<'_>,
        phase: &Phase,
        bar: &Bar,
        tally: &mut Tally,
    ) -> Flow<Finished<String>> {
        let (subject, indices) = (format!("Phase {}", phase.number), self.process.steps_of(phase));
        let steps: Vec<&Step> = indices.iter().map(|&index| &self.process.steps[index]).collect();
        let is_last = self.process.phases.last().is_some_and(|last| last.number == phase.number);
        let (due, extra) = (
            Due::new(&self.criteria, phase, is_last),
            if is_last { self.criteria.split_checks().0 } else { Vec::new() },
        );
        let form = due.form(steps.iter().map(|step| step.name.clone()).collect());
        let tier = phase.reviewer.or(steps.iter().map(|step| step.model.raised()).max()).unwrap_or(Tier::Opus);
        let known = tally.lines.len();
        let round = |script: &mut Script<'_>, redo: Option<&Redo>| {
            match redo {
                Some(redo) => self.rework(script, &subject, &indices, redo, tally)?,
                None => self.run_steps(
                    script,
                    &indices.iter().copied().filter(|&index| !self.process.steps[index].is_done).collect::<Vec<_>>(),
                    None,
                    tally,
                )?,
            }
            let built = tally.lines[known..].join("\n");
            if self.skips_reviews {
                return Ok((built, None));
            }
            let (report, inspection) = self.examine(script, (&subject, REVIEW), tier, &form, &steps, &extra)?;
            let score = Some(due.score(&report, !inspection.failed.is_empty()));
            Ok((built, Some(Assessment { score, report, faults: inspection.failed })))
        };
        let finished = rounds::until_passed(script, (self.task, &subject), bar, round, String::clone)?;
        let has_passed = matches!(finished.ruling, Ruling::Passed(_) | Ruling::Tolerated(_));
        crew::write(script, "mark", |context, changeset| {
            let mut page = self.task.open(context.project)?;
            process::mark_phase(&mut page, phase.number, Some(if has_passed { REVIEWED } else { UNREVIEWED }));
            page.save(changeset);
            steps
                .iter()
                .filter(|_| has_passed)
                .try_for_each(|step| tick(context.project, changeset, &step.file, "Success Criteria"))
        })?;
        Ok(finished)
    }

    /// Checks the Definition of Done, ticks what holds, and moves the task to `done`. `None` if the person has added to the task meanwhile.
    pub(super) fn conclude(&self, script: &mut Script<'_>, bar: &Bar, tally: &mut Tally) -> Flow<Option<Ruling>> {
        let (commands, unrun) = self.criteria.split_checks();
        let numbered = |name: &str, (text, number): (&String, usize)| (format!("{name} {number}"), text.clone());
        let items = self.criteria.done.iter().zip(1..).map(|item| numbered("done", item));
        let form = Form {
            checks: items.chain(unrun.into_iter().zip(1..).map(|item| numbered("regular check", item))).collect(),
            ..Form::default()
        };
        let round = |script: &mut Script<'_>, redo: Option<&Redo>| {
            if let Some(redo) = redo {
                self.mend(script, DONE, &[], &redo.briefing(redo.assessment.complaints()), tally)?;
            }
            let (mut report, inspection) = self.examine(script, (DONE, CHECK), Tier::Opus, &form, &[], &commands)?;
            let unmet = form
                .checks
                .iter()
                .filter_map(|(name, text)| Some((text, report.checks.get(name).filter(|(is_met, _)| !is_met)?)));
            let unmet: Vec<(String, String)> =
                unmet.map(|(text, (_, evidence))| (text.clone(), evidence.clone())).collect();
            let faults = unmet
                .iter()
                .map(|(text, evidence)| format!("Not done: {text} ({evidence})"))
                .chain(inspection.failed.clone())
                .collect();
            report.checks.retain(|_, (is_met, _)| *is_met);
            Ok(((unmet, inspection), Some(Assessment { score: None, report, faults })))
        };
        let Finished { made: (unmet, inspection), ruling, .. } =
            rounds::until_passed(script, (self.task, DONE), bar, round, |_| String::new())?;
        let is_current = |context: &Context<'_>| {
            let (criteria, process) = super::read(context.project, self.task)?;
            let is_same =
                (&criteria.done, &criteria.regular_checks) == (&self.criteria.done, &self.criteria.regular_checks);
            Ok(is_same && process.phases.iter().all(|phase| phase.is_reviewed))
        };
        if !script.once("is current", is_current)? {
            return Ok(None);
        }
        crew::write(script, "done", |context, changeset| {
            let mut page = self.task.open(context.project)?;
            let holds = |text: &str| {
                let is_unproven = |code: &str| {
                    inspection
                        .failed
                        .iter()
                        .chain(&inspection.unproven)
                        .any(|gate| gate.contains(&format!("(`{code}`)")))
                };
                unmet.iter().all(|(item, _)| item != text) && !text.split('`').any(is_unproven)
            };
            let boxes = [DONE, REGULAR_CHECKS]
                .into_iter()
                .filter_map(|name| criteria::block(&page, name))
                .flat_map(|part| part.checkboxes());
            let marks: Vec<_> = boxes
                .map(|checkbox| (checkbox.mark, if holds(checkbox.text) { "x" } else { " " }.to_owned()))
                .collect();
            page.replace(marks);
            page.save_as(&self.task.path_in(Folder::Done), changeset);
            Ok(())
        })?;
        tally.unproven = inspection.unproven;
        Ok(Some(ruling))
    }
}
