//! The flags that planning and implementing share, and choosing the task.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::task::{Folder, Task};
use crate::project::text::head;
use crate::run::Checkpoint;
use crate::run::script::{Flow, Script};
use crate::workflow::crew::bullets;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
pub enum Tier {
    Haiku,
    Sonnet,
    Opus,
}

impl Tier {
    pub fn name(self) -> &'static str {
        ["haiku", "sonnet", "opus"][self as usize]
    }

    pub fn in_text(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        Self::value_variants()
            .iter()
            .filter_map(|tier| Some((text.find(tier.name())?, *tier)))
            .min()
            .map(|(_, tier)| tier)
    }

    pub fn raised(self) -> Self {
        if self == Self::Haiku { Self::Sonnet } else { Self::Opus }
    }
}

#[derive(Clone, clap::Args)]
pub struct Options {
    /// The task's file, or its name
    pub task: Vec<String>,
    /// The score to reach, from 1 to 5 [default: 3.5 to plan, 4.0 to implement]
    #[arg(long, value_name = "SCORE", value_parser = score)]
    pub target_quality: Option<f64>,
    /// Rounds before you are asked, or `unlimited` [default: 3]
    #[arg(long, value_name = "N", value_parser = rounds)]
    pub max_iterations: Option<usize>,
    /// Accept nothing below the target
    #[arg(long)]
    pub strict: bool,
    /// The model of every agent
    #[arg(long, ignore_case = true)]
    pub model: Option<Tier>,
    /// Ask after these stages or phases, separated by commas [default: all]
    #[arg(long, value_name = "LIST", num_args = 0..=1, default_missing_value = "")]
    pub human_in_the_loop: Option<String>,
    /// Go on from where the task's file stands, or from a stage
    #[arg(long = "continue", value_name = "STAGE", num_args = 0..=1, default_missing_value = "")]
    pub go_on: Option<String>,
    /// Take in what you have changed since
    #[arg(long, conflicts_with = "go_on")]
    pub refine: bool,
}

fn score(written: &str) -> Result<f64, String> {
    let score = written.trim_end_matches("/5.0").trim_end_matches("/5").parse().ok();
    score.filter(|score| (1.0..=5.0).contains(score)).ok_or("give a number from 1 to 5".to_owned())
}

fn rounds(written: &str) -> Result<usize, String> {
    let count = if written == "unlimited" { Some(usize::MAX) } else { written.parse().ok() };
    count.filter(|count| *count > 0).ok_or("give a number from 1, or `unlimited`".to_owned())
}

impl Options {
    /// A flag whose value is optional swallows a task that follows it. `is_value` tells the two apart.
    pub fn untangled(&self, is_value: impl Fn(&str) -> bool) -> Self {
        let mut options = self.clone();
        for value in [&mut options.human_in_the_loop, &mut options.go_on].into_iter().flatten() {
            if options.task.is_empty() && !value.contains(',') && !value.is_empty() && !is_value(value) {
                options.task.push(std::mem::take(value));
            }
        }
        options
    }

    /// Asks if nothing is named, and the first of the folders that has any task has several.
    pub fn choose_task(&self, script: &mut Script<'_>, folders: &[Folder]) -> Flow<Task> {
        let mut written = Some(self.task.join(" ")).filter(|words| !words.is_empty());
        for round in 0.. {
            let script = &mut script.within(format_args!("task {round}"));
            let tasks =
                match script.once("found", |context| Task::choose(context.project, written.as_deref(), folders))? {
                    Ok(task) => return Ok(task),
                    Err(tasks) => tasks,
                };
            let names: Vec<String> = tasks.iter().map(Task::to_string).collect();
            let question = format!("Which task?{}", head(&bullets(&names), 40));
            let offered = ["1", "2", "3"].into_iter().zip(names.iter().map(String::as_str));
            let options: Vec<_> = offered.chain([("other", "Another; I will name it")]).collect();
            let answer = script.ask("choice", |_| {
                Ok(Checkpoint::new(0, "the task", question, &options, b"").with_free_text("other"))
            })?;
            written = answer.option.parse().ok().map(|number: usize| tasks[number - 1].0.clone()).or(answer.text);
        }
        unreachable!("the rounds never end")
    }
}
