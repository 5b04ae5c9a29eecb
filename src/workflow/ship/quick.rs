//! A small change with no plan and no judge. The gates and the hard blocks still hold.

use super::{refuse, require_git};
use crate::project::text::{flat, listed, printable};
use crate::run::script::{Flow, Script};
use crate::run::{Context, FileKind};
use crate::workflow::crew::work::{Assignment, Work};
use crate::workflow::crew::{self, Review, inspection};
use crate::workflow::facts::loose;

const MAX_FILES: usize = 3;
const MAX_SUBJECT_BYTES: usize = 60;

#[derive(clap::Args)]
pub struct Arguments {
    /// What should change
    #[arg(id = "request", required = true)]
    words: Vec<String>,
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    require_git(script)?;
    let words = printable(arguments.words.join(" ").trim()).into_owned();
    let line = flat(&words);
    if line.is_empty() {
        return refuse("Say what should change: `/unslop:quick WORDS`.".to_owned());
    }
    let subject = line[..line.floor_char_boundary(MAX_SUBJECT_BYTES)].trim_end();
    let message = format!("fix(ship): {subject}\n\n{}", if subject == words { "" } else { &words });

    let model: String = script.once("model", |context| Ok(context.config.models.developer.clone()))?;
    let documents = |_: &Context<'_>| {
        Ok(vec![loose(FileKind::Request, "request.md", "What the user asks for.", Some(words.clone()))])
    };
    let task = "Make the small change that the user asks for, and test it if a test can observe it.";
    let assignment =
        Assignment { max_files: Some(MAX_FILES), ..Assignment::new(subject, &model, task.to_owned(), &documents) };
    match crew::complete(
        script,
        &assignment,
        |_, _| Ok(Review::Accept),
        |_: &Context<'_>, _: &Work| Some(message.clone()),
        |_, _| Ok(()),
    )? {
        Ok(delivered) => {
            let lines = [format!("Committed {}.", listed(&delivered.files))].into_iter().chain(delivered.remarks);
            Ok(lines.chain(inspection::remark(&delivered.unproven)).collect::<Vec<_>>().join("\n"))
        }
        Err(setback) => refuse(format!("Nothing was changed. {}\nFor larger work, use /unslop:ship.", setback.reason)),
    }
}
