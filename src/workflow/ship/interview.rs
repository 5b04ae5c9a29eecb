//! Finding out what to build. Each answer goes to the draft at once, so the interview outlives its run.

use anyhow::Result;

use crate::policy::Role;
use crate::project::text::{flat, head};
use crate::project::{self, Project, files, yaml};
use crate::run::landing::archive;
use crate::run::script::{Flow, Script};
use crate::run::{Checkpoint, Contents, Context, Document, FileKind, Ticket};
use crate::workflow::crew;
use crate::workflow::facts::{loose, read_text};
use crate::workflow::questions::{self, Question};

pub const DRAFT: &str = ".ship/draft.md";
const SET_ASIDE: &str = ".ship/draft.bak.md";
const SUBJECT: &str = "the plan";
const OPENING: &str = "What do you want to build?";
const MAX_QUESTIONS: usize = 5;

const TASK: &str = "A user wants something built. Read what they have said, and look at the project. List the features that it comes to: \
    each something that a user can tell is there, that can be built, tested and committed by itself. A small request is one feature. Then \
    ask what you still need to know about its purpose, its constraints and what done means. Do not ask what the project or the user has \
    answered already.";

pub fn document(draft: &str) -> Document {
    loose(
        FileKind::Request,
        "draft.md",
        "What the user has said. Later answers overrule earlier ones.",
        Some(draft.to_owned()),
    )
}

fn note(project: &Project, question: &str, answer: &str) -> Result<()> {
    let fresh = || format!("# Draft\n\nStarted: {}\nStatus: interviewing\n", project::now());
    let (draft, entry) =
        (read_text(project, DRAFT).unwrap_or_else(fresh), format!("\n## Q: {}\nA: {}\n", flat(question), flat(answer)));
    if draft.ends_with(&entry) { Ok(()) } else { files::write(&project.path(DRAFT), (draft + &entry).as_bytes()) }
}

fn set_aside(project: &Project) -> Result<()> {
    files::read_optional(&project.path(SET_ASIDE))?
        .map(|old| archive(project, &crew::path(SET_ASIDE), &old))
        .transpose()?;
    files::read_optional(&project.path(DRAFT))?
        .map(|draft| files::write(&project.path(SET_ASIDE), &draft))
        .transpose()?;
    files::remove(&project.path(DRAFT))
}

/// Whether the person takes up a draft that was there already.
fn resumes(script: &mut Script<'_>) -> Flow<bool> {
    let Some(draft) = script.once("found", |context| Ok(read_text(context.project, DRAFT)))? else { return Ok(false) };
    let question = format!("An interview was begun before. Go on with it?\n\n{}", head(&draft, 100));
    let options = [("resume", "Go on with it"), ("restart", "Start again, and keep it as draft.bak.md")];
    let is_resumed =
        script.ask("draft", |_| Ok(Checkpoint::new(0, SUBJECT, question, &options, b"")))?.option == "resume";
    script.once("set aside", |context| if is_resumed { Ok(()) } else { set_aside(context.project) })?;
    Ok(is_resumed)
}

fn handed_in(ticket: &Ticket) -> Result<(Vec<String>, Vec<Question>), String> {
    let features: Vec<String> = ticket.list(FileKind::Report, "features")?.iter().map(yaml::prose).collect();
    if features.is_empty() {
        Err("List at least one feature.".to_owned())
    } else {
        Ok((features, questions::handed_in(ticket)?))
    }
}

/// The draft, unless the person calls it off.
pub fn conduct(script: &mut Script<'_>, mut request: Option<String>) -> Flow<Option<String>> {
    if !resumes(script)? && request.is_none() {
        let options = [("describe", "I will describe it"), ("cancel", "Nothing, for now")];
        let answer = script.ask("opening", |_| {
            Ok(Checkpoint::new(0, SUBJECT, OPENING.to_owned(), &options, b"").with_free_text("describe"))
        })?;
        if answer.option == "cancel" {
            return Ok(None);
        }
        request = answer.text;
    }
    let read = |context: &Context<'_>| Ok(read_text(context.project, DRAFT).unwrap_or_default());
    let draft: String = script.once("request", |context| {
        request.iter().try_for_each(|words| note(context.project, OPENING, words))?;
        read(context)
    })?;

    let order = |context: &Context<'_>| {
        let features = loose(
            FileKind::Report,
            "features.yaml",
            "A YAML list of the features' titles, in the order of building.",
            None,
        );
        let order =
            crew::study(context, Role::Analyst, &context.config.models.analyst, TASK.to_owned(), Contents::default());
        Ok(order.about("the interview", vec![document(&draft)], vec![features, questions::document("")]))
    };
    let (features, mut questions) = script.agent("ask", order, |_, ticket| Ok(handed_in(ticket)))?;
    questions.truncate(MAX_QUESTIONS.saturating_sub(draft.lines().filter(|line| line.starts_with("## Q:")).count()));
    questions::relay(script, "The plan", &questions, |context, settled| {
        note(context.project, &settled.question, &settled.answer)
    })?;

    let numbered: Vec<String> = features.iter().zip(1..).map(|(title, number)| format!("{number}. {title}")).collect();
    let (opening, edit) = match features.len() {
        ..3 => ("Plan this?", "Yes, with changes that I will describe"),
        3..10 => ("Plan all of these, or only some?", "I will say which, or what to change"),
        _ => (
            "This is a lot for one plan; it is better split. Plan all of it, or only some?",
            "I will say which, or what to change",
        ),
    };
    let question = format!("{opening}\n{}", head(&numbered.join("\n"), 60));
    let options = [("yes", "Yes, plan it"), ("edit", edit), ("no", "No, stop here")];
    let answer =
        script.ask("go ahead", |_| Ok(Checkpoint::new(0, SUBJECT, question, &options, b"").with_free_text("edit")))?;
    if answer.option == "no" {
        return Ok(None);
    }
    script.once("chosen", |context| {
        note(
            context.project,
            &format!("Which of these are to be planned? {}", numbered.join("; ")),
            answer.text.as_deref().unwrap_or("All."),
        )?;
        read(context).map(Some)
    })
}
