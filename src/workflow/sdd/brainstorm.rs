//! `brainstorm`: questions, a choice among six approaches, and a design that the person confirms part by part.

use anyhow::Context as _;

use super::task::{self, DESCRIPTION, Folder, Task};
use super::{adding, ideas};
use crate::policy::Role;
use crate::project::text::flat;
use crate::run::script::{Flow, Script};
use crate::run::{Checkpoint, Contents, Context, Document, FileKind, Order, Ticket};
use crate::spec::sections::{self, Section};
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::prose::verbatim;
use crate::workflow::crew::{self, bullets};
use crate::workflow::facts::loose;
use crate::workflow::questions;

const SUBJECT: &str = "the design";
const MAX_PART_WORDS: usize = 300;
const MAX_PARTS: usize = 8;

const ASK: &str = "A user has a rough idea. Look at the project, and ask what you most need to know about the idea's purpose, its constraints and \
    what success would be.";
const DESIGN: &str = "Write a design for the approach that the user chose, fitted to this project: what is built, its parts, how data moves, what \
    happens on errors, and how it is tested. Leave out all that is not needed now. The user will confirm it a part at a time.";
const FORMAT: &str = "The design, as at most 8 parts. Each has a `## ` heading of its own, and 200 to 300 words; fewer if there is less to say.";

#[derive(clap::Args)]
pub struct Arguments {
    /// A topic, or a draft task's file
    #[arg(id = "request")]
    topic: Vec<String>,
}

fn order(context: &Context<'_>, task: String, said: &str, output: Document) -> Order {
    let said = loose(FileKind::Request, "topic.md", "What the user has said.", Some(said.to_owned()));
    crew::study(context, Role::Analyst, &context.config.models.analyst, task, Contents::default()).about(
        SUBJECT,
        vec![said],
        vec![output],
    )
}

fn parts_in(ticket: &Ticket) -> Result<Vec<(String, String)>, String> {
    let parts: Vec<Section> =
        sections::split(&ticket.text(FileKind::Plan)?).into_iter().filter(|part| !part.title.is_empty()).collect();
    let words =
        |part: &Section| part.content.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count();
    match parts.iter().find(|part| !(1..=MAX_PART_WORDS).contains(&words(part))) {
        Some(part) => Err(format!("`{}` has {} words; a part has at most {MAX_PART_WORDS}.", part.title, words(part))),
        None if !(1..=MAX_PARTS).contains(&parts.len()) => {
            Err(format!("Write from 1 to {MAX_PARTS} parts, each under a `## ` heading."))
        }
        None => Ok(parts.into_iter().map(|part| (part.title, part.content)).collect()),
    }
}

fn joined(parts: &[(String, String)], heading: impl Fn(&str) -> String) -> String {
    parts.iter().map(|(title, content)| format!("{}\n\n{content}\n\n", heading(title))).collect()
}

/// `None` if the person drops it.
fn confirmed_design(script: &mut Script<'_>, said: &str) -> Flow<Option<Vec<(String, String)>>> {
    let (mut parts, mut confirmed, mut wishes) = (Vec::new(), Vec::new(), Vec::new());
    'drafts: loop {
        let script = &mut script.within(format_args!("design {}", wishes.len()));
        let again = if wishes.is_empty() {
            String::new()
        } else {
            format!("\n\nThe user read the draft under \"Write\". Change only what this needs:{}", bullets(&wishes))
        };
        let draft = Some(joined(&parts, |title| format!("## {title}"))).filter(|draft| !draft.is_empty());
        let order = |context: &Context<'_>| {
            Ok(order(context, format!("{DESIGN}{again}"), said, loose(FileKind::Plan, "design.md", FORMAT, draft)))
        };
        parts = script.agent("draft", order, |_, ticket| Ok(parts_in(ticket)))?;
        for (part, number) in parts.iter().zip(1..) {
            if confirmed.contains(part) {
                continue;
            }
            let question = format!("Is part {number} of {} right?\n\n{}\n{}", parts.len(), part.0, part.1);
            let options =
                [("approve", "Yes, go on"), ("revise", "No; I will say what to change"), ("reject", "Drop the design")];
            let answer = script.ask(&format!("part {number}"), |_| {
                Ok(Checkpoint::new(0, SUBJECT, question, &options, b"").with_free_text("revise"))
            })?;
            match (answer.option.as_str(), answer.text) {
                ("approve", _) => confirmed.push(part.clone()),
                ("revise", Some(wish)) => {
                    wishes.push(format!("On `{}`: {}", part.0, flat(&wish)));
                    continue 'drafts;
                }
                _ => return Ok(None),
            }
        }
        return Ok(Some(parts));
    }
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    const DROPPED: &str = "Nothing was saved.";
    let mut topic = arguments.topic.join(" ");
    if topic.trim().is_empty() {
        let options = [("describe", "I will describe it"), ("cancel", "Nothing, for now")];
        let question = "What do you want to think through?".to_owned();
        let answer = script
            .ask("topic", |_| Ok(Checkpoint::new(0, SUBJECT, question, &options, b"").with_free_text("describe")))?;
        let Some(words) = answer.text.filter(|_| answer.option == "describe") else { return Ok(DROPPED.to_owned()) };
        topic = words;
    }
    let draft: Option<(Task, String)> = script.once("found", |context| {
        let Some(task) =
            Task::named(context.project, &topic).filter(|_| !topic.contains(' ') || topic.ends_with(".md"))
        else {
            return Ok(None);
        };
        let page = Page::require(context.project, &task.path_in(Folder::Draft)).ok();
        let page = page.with_context(|| {
            format!("{task} is planned already. Comment on it with `//`, and run /unslop:plan-task --refine")
        })?;
        Ok(Some((task, page.text)))
    })?;
    let mut said = draft.as_ref().map_or(topic.clone(), |(_, text)| text.clone());

    let asking = |context: &Context<'_>| Ok(order(context, ASK.to_owned(), &said, questions::document("")));
    let asked = script.agent("ask", asking, |_, ticket| Ok(questions::handed_in(ticket)))?;
    let settled: String =
        questions::relay(script, "The idea", &asked, |_, _| Ok(()))?.iter().map(|one| format!("{one}\n")).collect();
    said += &format!("\n\n{settled}");

    let approaches = ideas::gather(script, &said)?;
    let listing = ideas::numbered(&approaches);
    let labels: Vec<String> =
        approaches.iter().zip(1..).map(|(idea, number)| format!("{number}. {}", flat(&idea.title))).collect();
    let offered = ["1", "2", "3"].into_iter().zip(labels.iter().map(String::as_str));
    let options: Vec<_> = offered.chain([("other", "Another, or a mix; I will say")]).collect();
    let question = format!("Which approach? The first is recommended.\n{listing}");
    let answer =
        script.ask("approach", |_| Ok(Checkpoint::new(0, SUBJECT, question, &options, b"").with_free_text("other")))?;
    said += &format!(
        "\nThe approaches:\n{listing}\n\nThe user chose: {} {}\n",
        answer.option,
        answer.text.unwrap_or_default()
    );

    let Some(parts) = confirmed_design(script, &said)? else { return Ok(DROPPED.to_owned()) };
    let (task, text) = match draft {
        Some(draft) => draft,
        None => script.once("task", |context| {
            adding::drafted(context.project, &adding::Arguments { words: vec![topic], ..Default::default() })
        })?,
    };
    let path = task.path_in(Folder::Draft);
    crew::write(script, "the task", |context, changeset| {
        let mut page = Page::open(context.project, &path)?;
        if !page.exists() {
            page.text = text;
        }
        let earlier = task::section(&page, DESCRIPTION)
            .filter(|_| task::has(&page, DESCRIPTION))
            .map(|part| format!("{}\n\n", part.body()));
        // Bold titles, since a heading could pass for one of the task's sections.
        let (design, decisions) = (joined(&parts, |title| format!("**{title}**")), verbatim(settled.trim()));
        let decisions =
            if settled.is_empty() { String::new() } else { format!("**The user's decisions**\n\n{decisions}") };
        task::set_section(&mut page, DESCRIPTION, &format!("{}{design}{decisions}", earlier.unwrap_or_default()));
        page.save(changeset);
        Ok(())
    })?;
    Ok(format!("The design is in {path}. `/unslop:plan-task {task}` plans it."))
}
