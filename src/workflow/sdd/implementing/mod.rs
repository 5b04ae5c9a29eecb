//! `implement-task`: phase by phase, in the working tree, with no commit. The marks in the task's file say what is left.

mod reviewing;
mod scoring;
mod steps;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::criteria::Criteria;
use super::options::Options;
use super::process::{self, Process};
use super::rounds::{Bar, FLOOR};
use super::task::{Folder, Task};
use crate::gate::stacks::{self, Stack};
use crate::project::RepoPath;
use crate::project::text::{head, listed};
use crate::run::Context;
use crate::run::script::{Flow, Script};
use crate::workflow::crew::changes::{self, Changes};
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::work::indented;
use crate::workflow::crew::{self, Delivered, bullets, inspection};
use crate::workflow::summary;

const TARGET: f64 = 4.0;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Review no phase. The gates and the Definition of Done still hold
    #[arg(long)]
    skip_reviews: bool,
}

#[derive(Serialize, Deserialize)]
struct Outline {
    criteria: Criteria,
    process: Process,
    /// The commit that the work is compared with.
    base: String,
    briefing: String,
    is_new_project: bool,
}

struct Job<'a> {
    task: &'a Task,
    options: &'a Options,
    skips_reviews: bool,
    criteria: Criteria,
    process: Process,
    base: String,
    /// What the person has changed, if they are refining.
    briefing: String,
    is_new_project: bool,
}

/// What the summary says.
#[derive(Default)]
struct Tally {
    lines: Vec<String>,
    unproven: Vec<String>,
}

impl Tally {
    fn add(&mut self, results: Vec<(String, Option<Delivered>)>) {
        for (name, delivered) in results {
            self.lines.push(match &delivered {
                Some(Delivered { files, .. }) if files.is_empty() => format!("{name}: nothing changed"),
                Some(Delivered { files, remarks, .. }) => format!("{name}: {}{}", listed(files), bullets(remarks)),
                None => format!("{name}: FAILED, and you passed over it"),
            });
            self.unproven.extend(delivered.into_iter().flat_map(|delivered| delivered.unproven));
        }
    }
}

fn phase_numbers(list: &str) -> Option<Vec<u32>> {
    let number = |written: &str| written.trim().to_lowercase().trim_start_matches("phase").trim().parse().ok();
    list.split(',').filter(|written| !written.trim().is_empty()).map(number).collect()
}

/// Reopens the phases from the first whose steps' files the person has changed. Gives what the Developers are told.
fn refine(context: &Context<'_>, process: &mut Process) -> Result<String> {
    let unstaged = [changes::differing(context, &[])?, changes::untracked(context)?].concat();
    let changed = if unstaged.is_empty() { changes::differing(context, &["--cached"])? } else { unstaged };
    ensure!(!changed.is_empty(), "No file has changed since the last commit, so there is nothing to refine.");
    let mut first = None::<u32>;
    for step in &process.steps {
        let page = Page::open(context.project, &step.file)?;
        let expected = page.whole().block("Expected Output", &steps::SUB_TASK_SECTIONS).map_or("", |part| part.text());
        let words = expected.split(|c: char| c.is_whitespace() || "`*,:;()[]\"'".contains(c));
        let mut paths = words
            .filter_map(|word| RepoPath::new(word.trim_end_matches(['.', '/'])).ok())
            .filter(|path| !path.is_root());
        let is_changed = |path: RepoPath| {
            changed
                .iter()
                .any(|file| *file == path || (file.is_within(path.as_str()) && expected.contains(&format!("{path}/`"))))
        };
        if paths.any(is_changed) {
            first = Some(first.map_or(step.phase, |first| first.min(step.phase)));
        }
    }
    let Some(first) = first else {
        bail!("No step lists {} under Expected Output, so there is nothing to review again.", listed(&changed))
    };
    process.phases.iter_mut().filter(|phase| phase.number >= first).for_each(|phase| phase.is_reviewed = false);
    let mut changes = Changes::since(context, "HEAD")?;
    changes.0.retain(|path, _| changed.contains(path));
    Ok(format!(
        "\n\nThe user has worked on these files by hand. Build on what they did, and do not undo it:\n\n{}",
        indented(&head(&changes.diff(), 300))
    ))
}

impl Arguments {
    pub fn options(&self) -> Options {
        self.options.untangled(|value| phase_numbers(value).is_some())
    }

    pub fn folders(&self) -> &'static [Folder] {
        if self.options.refine {
            &[Folder::InProgress, Folder::Done, Folder::Todo]
        } else {
            &[Folder::InProgress, Folder::Todo]
        }
    }
}

/// `None` for a task that is done.
fn outline(context: &Context<'_>, options: &Options, task: &Task) -> Result<Option<Outline>> {
    let project = context.project;
    let unfinished = task.unfinished_dependencies(project)?;
    ensure!(
        unfinished.is_empty(),
        "{task} depends on {}. Finish that first, or remove it from `depends_on`.",
        unfinished.join("; and on ")
    );
    if task.folder(project)? == Folder::Done && !options.refine {
        return Ok(None);
    }
    let page = task.open(project)?;
    let criteria = Criteria::parse(&page)?;
    let mut process = Process::parse(&page, &criteria)?;
    let missing: Vec<&RepoPath> =
        process.steps.iter().map(|step| &step.file).filter(|file| !project.path(file).is_file()).collect();
    ensure!(
        missing.is_empty(),
        "These sub-task files are missing: {}. Restore them, or run `/unslop:plan-task {task} --continue 4`.",
        listed(missing)
    );
    let watched = phase_numbers(options.human_in_the_loop.as_deref().unwrap_or_default());
    ensure!(
        watched.is_some_and(|numbers| numbers
            .iter()
            .all(|number| process.phases.iter().any(|phase| phase.number == *number))),
        "--human-in-the-loop takes numbers of the task's phases, as in `1,3`."
    );
    let briefing = if options.refine { refine(context, &mut process)? } else { String::new() };
    // A step that was reopened by hand is reviewed again with its phase.
    let steps = &process.steps;
    process
        .phases
        .iter_mut()
        .for_each(|phase| phase.is_reviewed &= steps.iter().all(|step| step.phase != phase.number || step.is_done));
    let is_new_project = stacks::detect(project.root(), &Default::default(), &context.config)?
        .iter()
        .all(|check| check.stack == Stack::Other && check.command.is_err());
    Ok(Some(Outline { criteria, process, base: context.head().unwrap_or("HEAD").to_owned(), briefing, is_new_project }))
}

impl Job<'_> {
    fn carry_out(&self, script: &mut Script<'_>, tally: &mut Tally) -> Flow<String> {
        let (task, options) = (self.task, self.options);
        crew::write(script, "begin", |context, changeset| {
            let mut page = task.open(context.project)?;
            self.process
                .phases
                .iter()
                .filter(|phase| !phase.is_reviewed)
                .for_each(|phase| process::mark_phase(&mut page, phase.number, None));
            page.save_as(&task.path_in(Folder::InProgress), changeset);
            Ok(())
        })?;
        let bar = |is_watched| Bar::new(options, options.target_quality.unwrap_or(TARGET), FLOOR, is_watched);
        let watched = options.human_in_the_loop.as_deref().and_then(phase_numbers);
        for phase in self.process.phases.iter().filter(|phase| !phase.is_reviewed) {
            let is_watched =
                watched.as_ref().is_some_and(|numbers| numbers.is_empty() || numbers.contains(&phase.number));
            let finished =
                self.phase(&mut script.within(format_args!("phase {}", phase.number)), phase, &bar(is_watched), tally)?;
            tally.lines.push(format!("Phase {}: {}", phase.number, finished.ruling));
            if finished.is_last {
                return Ok(format!("You stopped here. `/unslop:implement-task {task} --continue` goes on."));
            }
        }
        let ruling = self.conclude(&mut script.within("end"), &bar(false), tally)?;
        Ok(format!(
            "Definition of Done: {ruling}\nThe task is in {}. Nothing is committed.",
            task.path_in(Folder::Done)
        ))
    }
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    let options = &arguments.options();
    let task = &options.choose_task(script, arguments.folders())?;
    let Some(Outline { criteria, process, base, briefing, is_new_project }) =
        script.once("outline", |context| outline(context, options, task))?
    else {
        return Ok(format!("{task} is done. After changing its code, add --refine to have that reviewed."));
    };
    let job =
        Job { task, options, skips_reviews: arguments.skip_reviews, criteria, process, base, briefing, is_new_project };
    let mut tally = Tally::default();
    let result = match job.carry_out(script, &mut tally) {
        done @ Ok(_) => done,
        stopped => summary::followed_by(
            stopped,
            &format!("\nFinished steps are marked. `/unslop:implement-task {task} --continue` goes on."),
        ),
    };
    let remark = inspection::remark(&tally.unproven).map(|remark| format!("\n{remark}")).unwrap_or_default();
    summary::followed_by(summary::after(&tally.lines.join("\n"), result), &remark)
}
