//! Showing drafts to the person until they approve or reject them.

use anyhow::Result;

use crate::project::text::{diff, head};
use crate::project::{RepoPath, STATE_DIR, files};
use crate::run::script::{Flow, Script};
use crate::run::{Checkpoint, Context};

const SHOWN_LINES: usize = 200;

/// What the person is asked to approve.
pub struct Showing {
    pub question: String,
    /// Each file, with its old text and its new.
    pub files: Vec<(RepoPath, String, String)>,
}

impl Showing {
    pub fn of(question: String, path: &RepoPath, old: String, new: &str) -> Self {
        Self { question, files: vec![(path.clone(), old, new.to_owned())] }
    }

    fn checkpoint(&self, context: &Context<'_>) -> Result<Checkpoint> {
        let (mut question, mut evidence) = (self.question.clone(), String::new());
        for (path, old, new) in &self.files {
            let shown =
                if old.is_empty() { format!("{path}:\n{new}") } else { diff("before", old, path.as_str(), new) };
            question += &format!("\n\n{}", head(&shown, SHOWN_LINES));
            if shown.lines().count() > SHOWN_LINES {
                let place = format!("{STATE_DIR}/drafts/{}", path.as_str());
                files::replace(&context.project.path(&place), new.as_bytes())?;
                question += &format!("\nThe whole text is in {place}.");
            }
            evidence += new;
        }
        let options =
            [("approve", "Approve"), ("revise", "Revise it; I will say how"), ("reject", "Reject, and change nothing")];
        let subject = self.files.first().map(|(path, ..)| path.to_string()).unwrap_or_default();
        Ok(Checkpoint::new(0, &subject, question.trim_end().to_owned(), &options, evidence.as_bytes())
            .with_free_text("revise"))
    }
}

/// A draft that the person sent back, and all that they have asked for.
pub struct Revision<T> {
    pub draft: Option<T>,
    pub wishes: Vec<String>,
}

impl<T> Revision<T> {
    /// A paragraph for the end of a task.
    pub fn briefing(&self) -> String {
        let wishes: String =
            self.wishes.iter().map(|wish| format!("\n- {}", crate::project::text::flat(wish))).collect();
        if wishes.is_empty() {
            wishes
        } else {
            format!("\n\nThe user read the draft under \"Write\", and asks for this:{wishes}")
        }
    }
}

/// `None` if the person rejects a draft.
pub fn until_approved<T>(
    script: &mut Script<'_>,
    mut draft: impl FnMut(&mut Script<'_>, &Revision<T>) -> Flow<(T, Showing)>,
) -> Flow<Option<T>> {
    let mut revision = Revision { draft: None, wishes: Vec::new() };
    loop {
        let script = &mut script.within(format_args!("version {}", revision.wishes.len()));
        let (drafted, showing) = draft(script, &revision)?;
        let answer = script.ask("approval", |context| showing.checkpoint(context))?;
        match (answer.option.as_str(), answer.text) {
            ("approve", _) => return Ok(Some(drafted)),
            ("revise", Some(wish)) => revision.wishes.push(wish),
            _ => return Ok(None),
        }
        revision.draft = Some(drafted);
    }
}

pub const REJECTED: &str = "You rejected the draft. Nothing was changed.";
