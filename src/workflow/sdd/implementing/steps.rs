//! Building steps: a Developer for each, side by side as far as they do not depend on each other.

use anyhow::Result;

use super::Job;
use crate::project::text::{flat, head};
use crate::project::{Project, RepoPath};
use crate::run::script::{Ended, Flow, Halt, Script};
use crate::run::{Checkpoint, Context};
use crate::workflow::changeset::Changeset;
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::work::Assignment;
use crate::workflow::crew::{self, Delivered, MAX_DEVELOPERS, Review};
use crate::workflow::sdd::options::Tier;
use crate::workflow::sdd::planning::skill;
use crate::workflow::sdd::process::{self, Step};

const BUILD: &str = "Do one step of a task: all that its sub-task file asks, with its tests, and nothing that belongs to another step. The steps \
    that it depends on are done. Keep to the task's architecture, since others build against it. The gates must pass.";
const WRITE: &str = " This step is documentation: check each statement and example against the code.";
const MEND: &str = "A part of a task is built, and has been reviewed. Mend what is listed here, and change nothing else. The gates must pass.";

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
    /// The task and these steps' files: names, descriptions and texts.
    pub(super) fn documents(&self, project: &Project, steps: &[&Step]) -> Result<Vec<(String, String, String)>> {
        let page = self.task.open(project)?;
        let research = skill::text(project, self.task, &page.text)
            .map(|text| ("research.md".to_owned(), "Research for the task.".to_owned(), text));
        let mut documents = vec![("task.md".to_owned(), "The task.".to_owned(), page.text)];
        for Step { name, file, .. } in steps {
            documents.push((
                file.name().to_owned(),
                format!("The sub-task file of {name}."),
                Page::require(project, file)?.text,
            ));
        }
        Ok(documents.into_iter().chain(research).collect())
    }

    /// One piece of work, until it lands or the person gives up on it. `None` if they pass over it.
    fn build(
        &self,
        script: &mut Script<'_>,
        mut assignment: Assignment<'_>,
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
        for number in 0.. {
            let script = &mut script.within(format_args!("effort {number}"));
            let documents: Vec<_> = script.once("documents", |context| self.documents(context.project, steps))?;
            let furnished = Assignment { documents: &documents, ..assignment.clone() };
            let reason = match crew::complete(script, &furnished, |_, _| Ok(Review::Accept), |_, _| None, mark)? {
                Ok(delivered) => return Ok(Some(delivered)),
                Err(setback) => setback.reason,
            };
            let subject = &assignment.subject;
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
                _ => assignment.task.extend(
                    answer.text.map(|words| format!("\n\nAn earlier try failed. The user says: {}", flat(&words))),
                ),
            }
        }
        unreachable!("the efforts never end")
    }

    fn assignment(&self, subject: &str, tier: Tier, task: String) -> Assignment<'static> {
        let task = task + &self.briefing;
        Assignment {
            may_configure: self.is_new_project,
            ..Assignment::new(subject, self.options.model.unwrap_or(tier).name(), task)
        }
    }

    /// Does the steps, or with `feedback` on them does them again. Each result goes to `record`.
    pub(super) fn run_steps(
        &self,
        script: &mut Script<'_>,
        indices: &[usize],
        feedback: Option<&dyn Fn(&Step) -> String>,
    ) -> Flow<Vec<(String, Option<Delivered>)>> {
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
            let assignment =
                Assignment { may_change_nothing: feedback.is_some(), ..self.assignment(&step.name, step.model, task) };
            self.build(script, assignment, &[step], Some(step))
        })?;
        let results = indices
            .iter()
            .zip(ended)
            .filter_map(|(&index, ended)| Some(ended?.map(|delivered| (steps[index].name.clone(), delivered))));
        results.collect::<Result<_, _>>().map_err(Halt::Failed)
    }

    /// For what is wrong with no step in particular.
    pub(super) fn mend(
        &self,
        script: &mut Script<'_>,
        subject: &str,
        steps: &[&Step],
        feedback: &str,
    ) -> Flow<(String, Option<Delivered>)> {
        let tier = steps.iter().map(|step| step.model).max().unwrap_or(Tier::Opus);
        let assignment =
            Assignment { may_change_nothing: true, ..self.assignment(subject, tier, MEND.to_owned() + feedback) };
        Ok((subject.to_owned(), self.build(&mut script.within("mend"), assignment, steps, None)?))
    }
}
