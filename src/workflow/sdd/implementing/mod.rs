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
use crate::project::text::{head, listed};
use crate::project::{Project, RepoPath};
use crate::run::Context;
use crate::run::script::{Flow, Script};
use crate::workflow::crew::changes::{self, Changes};
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::{self, Delivered, bullets, indented, inspection};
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

/// What is settled as the run begins.
#[derive(Serialize, Deserialize)]
struct Outset {
    /// The commit that the work is compared with.
    base: String,
    /// What the person has changed, if they are refining.
    briefing: String,
    open_phases: Vec<u32>,
}

/// The task as it was last read.
struct Job<'a> {
    task: &'a Task,
    options: &'a Options,
    skips_reviews: bool,
    outset: &'a Outset,
    criteria: Criteria,
    process: Process,
}

/// What the summary says.
#[derive(Default)]
struct Tally {
    lines: Vec<String>,
    unproven: Vec<String>,
}

impl Tally {
    fn add(&mut self, name: &str, delivered: Option<Delivered>) {
        self.lines.push(match &delivered {
            Some(Delivered { files, remarks, .. }) if files.is_empty() => {
                format!("{name}: nothing changed{}", bullets(remarks))
            }
            Some(Delivered { files, remarks, .. }) => format!("{name}: {}{}", listed(files), bullets(remarks)),
            None => format!("{name}: FAILED, and you passed over it"),
        });
        self.unproven.extend(delivered.into_iter().flat_map(|delivered| delivered.unproven));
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

fn read(project: &Project, task: &Task) -> Result<(Criteria, Process)> {
    let page = task.open(project)?;
    let criteria = Criteria::parse(&page)?;
    let process = Process::parse(&page, &criteria)?;
    let missing: Vec<&RepoPath> =
        process.steps.iter().map(|step| &step.file).filter(|file| !project.path(file).is_file()).collect();
    ensure!(
        missing.is_empty(),
        "These sub-task files are missing: {}. Restore them, or run `/unslop:plan-task {task} --continue 4`.",
        listed(missing)
    );
    Ok((criteria, process))
}

/// `None` for a task that is done.
fn outset(context: &Context<'_>, options: &Options, task: &Task) -> Result<Option<Outset>> {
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
    let (_, mut process) = read(project, task)?;
    let watched = phase_numbers(options.human_in_the_loop.as_deref().unwrap_or_default());
    ensure!(
        watched.is_some_and(|numbers| numbers
            .iter()
            .all(|number| process.phases.iter().any(|phase| phase.number == *number))),
        "--human-in-the-loop takes numbers of the task's phases, as in `1,3`."
    );
    let briefing = if options.refine { refine(context, &mut process)? } else { String::new() };
    let open_phases = process.phases.iter().filter(|phase| !phase.is_reviewed).map(|phase| phase.number).collect();
    Ok(Some(Outset { base: context.head().unwrap_or("HEAD").to_owned(), briefing, open_phases }))
}

fn carry_out(
    script: &mut Script<'_>,
    arguments: &Arguments,
    task: &Task,
    outset: &Outset,
    tally: &mut Tally,
) -> Flow<String> {
    let options = &arguments.options();
    crew::write(script, "begin", |context, changeset| {
        let mut page = task.open(context.project)?;
        outset.open_phases.iter().for_each(|number| process::mark_phase(&mut page, *number, None));
        page.save_as(&task.path_in(Folder::InProgress), changeset);
        Ok(())
    })?;
    script.once("index", |context| task.follow_in_index(context.project))?;
    let bar = |is_watched| Bar::new(options, options.target_quality.unwrap_or(TARGET), FLOOR, is_watched);
    let watched = options.human_in_the_loop.as_deref().and_then(phase_numbers);
    // The person may edit the task meanwhile, so it is read again for each phase.
    for turn in 0.. {
        let script = &mut script.within(format_args!("turn {turn}"));
        let (criteria, process) = script.once("task", |context| read(context.project, task))?;
        let job = Job { task, options, skips_reviews: arguments.skip_reviews, outset, criteria, process };
        if let Some(phase) = job.process.phases.iter().find(|phase| !phase.is_reviewed) {
            let is_watched =
                watched.as_ref().is_some_and(|numbers| numbers.is_empty() || numbers.contains(&phase.number));
            let finished = job.phase(script, phase, &bar(is_watched), tally)?;
            tally.lines.push(format!("Phase {}: {}", phase.number, finished.ruling));
            if finished.is_last {
                break;
            }
        } else if let Some(ruling) = job.conclude(script, &bar(false), tally)? {
            script.once("index", |context| task.follow_in_index(context.project))?;
            return Ok(format!(
                "Definition of Done: {ruling}\nThe task is in {}. Nothing is committed.",
                task.path_in(Folder::Done)
            ));
        }
    }
    Ok(format!("You stopped here. `/unslop:implement-task {task} --continue` goes on."))
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    let options = &arguments.options();
    let task = &options.choose_task(script, arguments.folders())?;
    let Some(outset) = script.once("outset", |context| outset(context, options, task))? else {
        return Ok(format!("{task} is done. After changing its code, add --refine to have that reviewed."));
    };
    let mut tally = Tally::default();
    let result = match carry_out(script, arguments, task, &outset, &mut tally) {
        done @ Ok(_) => done,
        stopped => summary::followed_by(
            stopped,
            &format!("\nFinished steps are marked. `/unslop:implement-task {task} --continue` goes on."),
        ),
    };
    let remark = inspection::remark(&tally.unproven).map(|remark| format!("\n{remark}")).unwrap_or_default();
    summary::followed_by(summary::after(&tally.lines.join("\n"), result), &remark)
}
