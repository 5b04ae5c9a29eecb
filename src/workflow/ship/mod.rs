//! Plan, build and grade: an interview, a brief for each feature, and a commit for each that a judge scores well enough.

mod batch;
mod building;
mod evaluation;
pub mod grade;
mod interview;
mod issues;
mod plan;
mod planning;
pub mod quick;

use anyhow::bail;

use super::summary;
use crate::run::landing;
use crate::run::script::{Flow, Halt, Script};
use plan::{Feature, Plan, Status};
pub use planning::PRIOR_ART;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to build; or a feature's number; or `add` and a further feature [default: go on with the plan]
    #[arg(id = "request")]
    pub words: Vec<String>,
    /// Stop once the plan is written
    #[arg(long)]
    pub plan_only: bool,
}

enum Wish {
    GoOn,
    Help,
    One(u32),
    Add(String),
    New(String),
}

impl Arguments {
    fn wish(&self) -> Wish {
        let words = self.words.join(" ");
        let (first, rest) = words.trim().split_once(char::is_whitespace).unwrap_or((words.trim(), ""));
        match words.trim().to_lowercase().trim_start_matches("feature").trim_start_matches([' ', '#']).parse() {
            _ if first.is_empty() => Wish::GoOn,
            Ok(number) => Wish::One(number),
            _ if first == "help" && rest.is_empty() => Wish::Help,
            _ if first == "add" => Wish::Add(rest.trim().to_owned()),
            _ => Wish::New(words.trim().to_owned()),
        }
    }

    /// Whether it builds nothing, and so may run beside a batch.
    pub fn only_adds(&self) -> bool {
        matches!(self.wish(), Wish::Add(_))
    }
}

fn require_git(script: &mut Script<'_>) -> Flow<()> {
    script.once("git", |context| landing::obstacle(context.project).map_or(Ok(()), |reason| bail!(reason)))
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    require_git(script)?;
    let (features, has_draft): (Vec<Feature>, bool) = script.once("plan", |context| {
        Ok((Plan::open(context.project)?.features, context.project.path(interview::DRAFT).exists()))
    })?;
    let open = features.iter().filter(|feature| feature.status != Status::Shipped).count();
    let request = match arguments.wish() {
        Wish::Help => return Ok("/unslop:help shows the guide.".to_owned()),
        Wish::Add(words) => return planning::add(script, &features, &words),
        Wish::New(words) => Some(words),
        _ if arguments.plan_only && open > 0 => {
            return Ok(format!("{} is written, and {open} of its features are open.", plan::FILE));
        }
        Wish::One(number) => return batch::one(script, &features, number),
        Wish::GoOn if open > 0 => return batch::resume(script, &features),
        Wish::GoOn if !features.is_empty() && !has_draft => {
            return Ok("Every feature is shipped. `/unslop:ship WORDS` plans more.".to_owned());
        }
        Wish::GoOn => None,
    };
    let Some(draft) = interview::conduct(&mut script.within("interview"), request)? else {
        return Ok(format!(
            "Nothing was planned. Any answers are in {}, and /unslop:ship takes them up.",
            interview::DRAFT
        ));
    };
    let (planned, is_wanted) = planning::from_draft(script, &features, &draft, !arguments.plan_only)?;
    if !is_wanted {
        return Ok(format!("{planned} Edit it if you like; /unslop:ship builds it."));
    }
    summary::after(&planned, batch::build(script, None))
}

fn refuse<T>(reason: String) -> Flow<T> {
    Err(Halt::Failed(reason))
}
