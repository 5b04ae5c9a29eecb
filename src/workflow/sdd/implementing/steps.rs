//! Building steps: a Developer for each, side by side as far as they do not depend on each other.

use anyhow::Result;

use super::{Job, Tally};
use crate::project::text::head;
use crate::project::{Project, RepoPath};
use crate::run::script::{Ended, Flow, Halt, Script};
use crate::run::{Checkpoint, Context, Document, FileKind};
use crate::workflow::changeset::Changeset;
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::work::Assignment;
use crate::workflow::crew::{self, Delivered, MAX_DEVELOPERS, Review};
use crate::workflow::facts::loose;
use crate::workflow::sdd::options::Tier;
use crate::workflow::sdd::planning::skill;
use crate::workflow::sdd::process::{self, Step};

const BUILD: &str = "Do one step of a task: all that its sub-task file asks, with its tests, and nothing that belongs to another step. The steps \
    that it depends on are done. Keep to the task's architecture, since others build against it.";
const WRITE: &str = " This step is documentation: check each statement and example against the code.";
const MEND: &str = "A part of a task is built, and has been reviewed. Mend what is listed here, and change nothing else. The task's \
    own files are not yours. Pass over a finding that needs no change to the project; that is no reason to escalate.";

pub const SUB_TASK_SECTIONS: [&str; 4] = ["Expected Output", "Success Criteria", "Subtasks", "Blockers & Risks"];

/// Ticks the boxes under one heading of a sub-task file.
pub fn tick(project: &Project, changeset: &mut Changeset<'_>, file: &RepoPath, heading: &str) -> Result<()> {
    let mut page = Page::open(project, file)?;
    let ticks = page.whole().block(heading, &SUB_TASK_SECTIONS).map(|part| part.ticks()).unwrap_or_default();
    if !ticks.is_empty() {
        page.replace(ticks);
        page.save(changeset);
    }
    Ok(())
}

impl Job<'_> {
    /// The task, these steps' files, and the research.
    pub(super) fn documents(&self, project: &Project, steps: &[&Step]) -> Result<Vec<Document>> {
        let page = self.task.open(project)?;
        let research = skill::text(project, self.task, &page.text);
        let mut documents = vec![loose(FileKind::Plan, "task.md", "The task.", Some(page.text))];
        for Step { name, file, .. } in steps {
            let text = Page::require(project, file)?.text;
            documents.push(loose(FileKind::Plan, file.name(), format!("The sub-task file of {name}."), Some(text)));
        }
        documents
            .extend(research.map(|text| loose(FileKind::Notes, "research.md", "Research for the task.", Some(text))));
        Ok(documents)
    }

    /// One piece of work, until it lands or the person gives up on it. `None` if they pass over it.
    /// `done` is the step that it builds, unless it mends.
    fn build(
        &self,
        script: &mut Script<'_>,
        subject: &str,
        task: String,
        steps: &[&Step],
        done: Option<&Step>,
    ) -> Flow<Option<Delivered>> {
        let mark = |context: &Context<'_>, changeset: &mut Changeset<'_>| {
            let Some(step) = done else { return Ok(()) };
            let mut page = self.task.open(context.project)?;
            process::mark_done(&mut page, &step.name);
            page.save(changeset);
            tick(context.project, changeset, &step.file, "Subtasks")
        };
        let tier = self.options.model.or(steps.iter().map(|step| step.model).max()).unwrap_or(Tier::Opus);
        let documents = |context: &Context<'_>| self.documents(context.project, steps);
        let mut assignment = Assignment::new(subject, tier.name(), task + &self.outset.briefing, &documents);
        assignment.may_change_nothing = done.is_none();
        for number in 0.. {
            let script = &mut script.within(format_args!("effort {number}"));
            let reason = match crew::complete(script, &assignment, |_, _| Ok(Review::Accept), |_, _| None, mark)? {
                Ok(delivered) => return Ok(Some(delivered)),
                Err(setback) => setback.reason,
            };
            let question = format!("{subject} of {} has failed. What now?\n{}", self.task, head(&reason, 80));
            let options = [
                ("retry", "Try again"),
                ("feedback", "Try again; I will say how"),
                ("skip", "Count it as done; I have seen to it"),
                ("stop", "Stop here"),
            ];
            let answer = script.ask("what now", |_| {
                Ok(Checkpoint::new(0, subject, question, &options, b"").with_free_text("feedback"))
            })?;
            match answer.option.as_str() {
                "skip" => return crew::write(script, "skip", mark).map(|()| None),
                "stop" => return Err(Halt::Failed(format!("{subject} has failed, and you stopped. {reason}"))),
                _ => assignment.task.extend(answer.relayed().map(|words| format!("\n\nAn earlier try failed.{words}"))),
            }
        }
        unreachable!("the efforts never end")
    }

    /// Does the steps, or with `feedback` on them does them again.
    pub(super) fn run_steps(
        &self,
        script: &mut Script<'_>,
        indices: &[usize],
        feedback: Option<&dyn Fn(&Step) -> String>,
        tally: &mut Tally,
    ) -> Flow<()> {
        let steps = &self.process.steps;
        let may_start = |at: usize, ended: &[Ended<Option<Delivered>>]| {
            let is_over = |needed: &usize| {
                indices.iter().position(|index| index == needed).is_none_or(|other| matches!(ended[other], Some(Ok(_))))
            };
            steps[indices[at]].depends_on.iter().all(is_over) && ended.iter().flatten().all(Result::is_ok)
        };
        let ended = script.in_turn("step", indices.len(), MAX_DEVELOPERS, may_start, |script, at| {
            let step = &steps[indices[at]];
            let task = feedback.map_or(BUILD.to_owned() + if step.is_writing { WRITE } else { "" }, |feedback| {
                MEND.to_owned() + &feedback(step)
            });
            self.build(script, &step.name, task, &[step], feedback.is_none().then_some(step))
        })?;
        let mut failures = Vec::new();
        for (&index, ended) in indices.iter().zip(ended) {
            match ended {
                Some(Ok(delivered)) => tally.add(&steps[index].name, delivered),
                Some(Err(reason)) => failures.push(reason),
                None => {}
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Halt::Failed(failures.join("\n"))) }
    }

    /// For what is wrong with no step in particular.
    pub(super) fn mend(
        &self,
        script: &mut Script<'_>,
        subject: &str,
        steps: &[&Step],
        feedback: &str,
        tally: &mut Tally,
    ) -> Flow<()> {
        let delivered = self.build(&mut script.within("mend"), subject, MEND.to_owned() + feedback, steps, None)?;
        tally.add(subject, delivered);
        Ok(())
    }
}
