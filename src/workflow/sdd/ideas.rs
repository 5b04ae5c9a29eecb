//! `create-ideas`: six ideas, of which three are the obvious ones and three are not.

use serde::{Deserialize, Serialize};

use crate::policy::Role;
use crate::project::text::{flat, printable};
use crate::project::yaml;
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context, FileKind, Ticket};
use crate::workflow::crew::{self, prose::key};
use crate::workflow::facts::loose;

const EACH_KIND: usize = 3;
const LIKELY: f64 = 0.80;
const UNLIKELY: f64 = 0.10;

const TASK: &str = "Give six different ideas on the topic, fitted to this project. Three are those that most people who know the field would \
    come to, the one that you recommend first. Three are ones that hardly anyone would, yet that could work. Each must differ from the others \
    in kind, not in detail.";
const FORMAT: &str = "A YAML list of six, each with `title`, `description` (a few sentences, with its main drawback) and `probability` (that \
    someone who was asked would suggest it: above 0.80 for the first three, below 0.10 for the rest).";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(id = "request", required = true)]
    topic: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Idea {
    pub title: String,
    description: String,
    #[serde(deserialize_with = "yaml::unquoted")]
    probability: f64,
}

fn handed_in(ticket: &Ticket) -> Result<Vec<Idea>, String> {
    let ideas: Vec<Idea> = ticket.list(FileKind::Report, "ideas")?;
    let count = |is_within: fn(f64) -> bool| ideas.iter().filter(|idea| is_within(idea.probability)).count();
    let counts = (
        ideas.len(),
        count(|chance| chance > LIKELY && chance <= 1.0),
        count(|chance| (0.0..UNLIKELY).contains(&chance)),
    );
    let distinct = |part: fn(&Idea) -> &String| {
        ideas.iter().map(|idea| key(part(idea))).collect::<std::collections::BTreeSet<_>>().len()
    };
    match () {
        () if counts != (2 * EACH_KIND, EACH_KIND, EACH_KIND) => {
            Err("Give six ideas: three above 0.80, and three below 0.10.".to_owned())
        }
        () if distinct(|idea| &idea.title).min(distinct(|idea| &idea.description)) < ideas.len() => {
            Err("Two ideas are the same.".to_owned())
        }
        () => Ok(ideas),
    }
}

pub fn gather(script: &mut Script<'_>, topic: &str) -> Flow<Vec<Idea>> {
    let order = |context: &Context<'_>| {
        let topic = loose(FileKind::Request, "topic.md", "The topic, in the user's words.", Some(topic.to_owned()));
        let order =
            crew::study(context, Role::Analyst, &context.config.models.analyst, TASK.to_owned(), Contents::default());
        Ok(order.about("ideas", vec![topic], vec![loose(FileKind::Report, "ideas.yaml", FORMAT, None)]))
    };
    script.agent("ideas", order, |_, ticket| Ok(handed_in(ticket)))
}

pub fn numbered(ideas: &[Idea]) -> String {
    let line = |(idea, number): (&Idea, usize)| {
        format!("{number}. {} ({:.2}): {}", flat(&idea.title), idea.probability, flat(&idea.description))
    };
    printable(&ideas.iter().zip(1..).map(line).collect::<Vec<_>>().join("\n")).into_owned()
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    Ok(numbered(&gather(script, &arguments.topic.join(" "))?))
}
