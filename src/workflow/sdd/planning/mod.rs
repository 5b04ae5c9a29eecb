//! `plan-task`: three analyses side by side, then the architecture, then the steps.

mod authoring;
mod breakdown;
mod refining;
pub(super) mod skill;
mod stages;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::criteria::Criteria;
use super::options::{Options, Tier};
use super::process::Process;
use super::rounds::{Bar, FLOOR, Finished};
use super::task::{self, Folder, PROMPT, Task};
use crate::project::Project;
use crate::project::git::{self, Git};
use crate::run::script::{Flow, Script};
use crate::workflow::crew::{self, markdown::Page};
use crate::workflow::summary::failed_if;
use authoring::Commission;
use stages::Stage;

const TARGET: f64 = 3.5;
/// A task that speaks of any of these is planned by the strongest model.
const RISKS: [&str; 12] = [
    "authent",
    "authoriz",
    "authoris",
    "oauth",
    "password",
    "payment",
    "billing",
    "migrat",
    "encrypt",
    "integrity",
    "breaking change",
    "public api",
];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Only these stages, separated by commas: research (2a), codebase (2b), business (2c), architecture (3), decomposition (4)
    #[arg(long, value_name = "LIST")]
    included_stages: Option<String>,
    /// Not these stages
    #[arg(long, value_name = "LIST")]
    skip: Option<String>,
    /// Only business and decomposition, with a target of 3.0 and one round
    #[arg(long)]
    fast: bool,
    /// Only business and decomposition, with no judges
    #[arg(long)]
    one_shot: bool,
    #[arg(long)]
    skip_judges: bool,
}

#[derive(Serialize, Deserialize)]
struct Outline {
    stages: Vec<Stage>,
    tier: Tier,
    briefing: String,
    remarks: Vec<String>,
}

fn stages(written: Option<&str>) -> Result<Vec<Stage>> {
    Stage::list(written.unwrap_or_default()).map_err(anyhow::Error::msg)
}

fn tier_of(page: &Page) -> Result<Tier> {
    let prompt = task::section(page, PROMPT).map_or(page.text.as_str(), |part| part.body()).to_lowercase();
    let by_words = RISKS.iter().any(|risk| prompt.contains(risk)).then_some(Tier::Opus);
    Ok(task::fields(page)?.tier.and_then(|tier| Tier::in_text(&tier)).max(by_words).unwrap_or(Tier::Sonnet))
}

impl Arguments {
    pub fn options(&self) -> Options {
        let mut options = self.options.clone();
        // The second word of a stage's name, if that was not quoted.
        options.task.retain(|word| !["analysis", "synthesis"].contains(&word.as_str()));
        options.max_iterations = options.max_iterations.or(self.fast.then_some(1));
        options.untangled(|value| Stage::list(value).is_ok())
    }

    pub fn folders(&self) -> &'static [Folder] {
        if self.options.refine { &[Folder::Todo, Folder::InProgress, Folder::Draft] } else { &[Folder::Draft] }
    }

    fn outline(&self, project: &Project, options: &Options, task: &Task) -> Result<Outline> {
        let (page, folder) = (task.open(project)?, task.folder(project)?);
        let mut wanted = match &self.included_stages {
            Some(list) => stages(Some(list))?,
            None if self.fast || self.one_shot => vec![Stage::Business, Stage::Decomposition],
            None => Stage::ALL.to_vec(),
        };
        let skipped = stages(self.skip.as_deref())?;
        stages(options.human_in_the_loop.as_deref())?;
        wanted.retain(|stage| !skipped.contains(stage));
        let is_deliberate = options.refine || options.go_on.is_some() || self.included_stages.is_some();
        ensure!(folder != Folder::Done, "{task} is done. Move it out of .specs/tasks/done/ to plan it again.");
        ensure!(
            folder == Folder::Draft || is_deliberate,
            "{task} is planned already. Edit it, or comment with `//`, and add --refine."
        );

        let (is_present, mut briefing) = (|stage| authoring::is_present(project, task, &page, stage), String::new());
        if options.refine {
            let refinement = refining::find(project, task)?;
            wanted.retain(|stage| refinement.as_ref().is_some_and(|refinement| *stage >= refinement.from));
            briefing.extend(refinement.map(|refinement| refinement.briefing));
        } else if let Some(first) = stages(options.go_on.as_deref())?.first() {
            wanted.retain(|stage| stage >= first);
        } else if options.go_on.is_some() {
            // What follows a finished stage was built on all before it, whatever of that is gone.
            let last = [Stage::Decomposition, Stage::Architecture].into_iter().find(|stage| is_present(*stage));
            wanted.retain(|stage| !is_present(*stage) && Some(*stage) > last);
        }
        if wanted.contains(&Stage::Decomposition) && !wanted.contains(&Stage::Business) {
            Criteria::parse(&page)?;
        }
        let remarks = task.unfinished_dependencies(project)?.into_iter().map(|other| format!("It depends on {other}."));
        Ok(Outline {
            stages: wanted,
            tier: options.model.map_or_else(|| tier_of(&page), Ok)?,
            briefing,
            remarks: remarks.collect(),
        })
    }
}

/// Moves a task that can be implemented to `todo`, and stages what planning wrote. Gives a line on that.
fn promote(script: &mut Script<'_>, task: &Task, has_skill: bool) -> Flow<String> {
    let lack: Option<String> = script.once("whole", |context| {
        let page = task.open(context.project)?;
        Ok(Criteria::parse(&page)
            .and_then(|criteria| Process::parse(&page, &criteria))
            .err()
            .map(|problem| problem.to_string()))
    })?;
    crew::write(script, "todo", |context, changeset| {
        if lack.is_none() && task.folder(context.project)? == Folder::Draft {
            task.open(context.project)?.save_as(&task.path_in(Folder::Todo), changeset);
        }
        Ok(())
    })?;
    script.once("stage", |context| {
        let (git, now) = (Git(context.project.root()), task.path_in(task.folder(context.project)?));
        refining::note_planned(context.project, task)?;
        let skill = has_skill.then(|| skill::path(task));
        // git refuses what is ignored, and what is neither there nor tracked.
        let paths = [task.path_in(Folder::Draft), task.sub_tasks()].into_iter().chain(skill);
        paths.for_each(|path| drop(git.run(&["add", "--all", "--", &git::literal(&path)])));
        task.follow_in_index(context.project)?;
        let staged = if git.run(&["add", "--", &git::literal(&now)]).is_ok() { ", and staged" } else { "" };
        Ok(match &lack {
            None => format!("The task is in {now}{staged}. `/unslop:implement-task {task}` builds it."),
            Some(lack) => format!("The task is in {now}{staged}, and cannot be implemented yet: {lack}"),
        })
    })
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    let options = arguments.options();
    let task = &options.choose_task(script, arguments.folders())?;
    let outline: Outline = script.once("outline", |context| arguments.outline(context.project, &options, task))?;
    if options.refine && outline.stages.is_empty() {
        return Ok(format!(
            "{task} has no edit and no `//` comment in the stages asked for, so there is nothing to refine."
        ));
    }
    let watched = options.human_in_the_loop.as_deref().map(|list| stages(Some(list))).transpose()?;
    let target = options.target_quality.unwrap_or(if arguments.fast { FLOOR } else { TARGET });
    let commission = |stage: Stage| Commission {
        task,
        stage,
        tier: if stage == Stage::Architecture && options.model.is_none() {
            outline.tier.raised()
        } else {
            outline.tier
        },
        may_raise: options.model.is_none(),
        is_judged: !arguments.skip_judges && !arguments.one_shot,
        bar: Bar::new(
            &options,
            target,
            FLOOR.max(target - 1.0),
            watched.as_ref().is_some_and(|list| list.is_empty() || list.contains(&stage)),
        ),
        briefing: &outline.briefing,
    };

    let (mut lines, mut research) = (outline.remarks.clone(), None);
    for (number, group) in [&Stage::ALL[..3], &Stage::ALL[3..4], &Stage::ALL[4..]].into_iter().enumerate() {
        let group: Vec<Stage> = group.iter().copied().filter(|stage| outline.stages.contains(stage)).collect();
        let results =
            script.each(&format!("segment {number}"), &group, |script, stage| commission(*stage).carry_out(script))?;
        let (has_failed, is_stopped) =
            (results.iter().any(Result::is_err), results.iter().flatten().any(|finished| finished.is_last));
        for (stage, result) in group.iter().zip(results) {
            let said = result.as_ref().map_or_else(String::clone, |Finished { ruling, .. }| ruling.to_string());
            lines.push(format!("{}: {said}", stage.charge().name));
            research = research.or(result.ok().filter(|_| *stage == Stage::Research).map(|finished| finished.made));
        }
        if has_failed || is_stopped {
            lines.push(format!("What has passed is saved. `/unslop:plan-task {task} --continue` goes on."));
            return failed_if(has_failed, lines.join("\n"));
        }
    }
    let has_skill = research.map(|notes| skill::offer(script, task, &notes)).transpose()? == Some(true);
    lines.push(promote(script, task, has_skill)?);
    Ok(lines.join("\n"))
}
