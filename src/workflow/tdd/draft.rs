//! An agent's unfinished edits, and carrying them over the commits that were made meanwhile.

use serde::{Deserialize, Serialize};

use super::inline;
use super::reading::text_of;
use crate::header::hash;
use crate::project::RepoPath;
use crate::project::git::Git;
use crate::run::edits::{Edit, Edits};
use crate::run::{Content, Context, committed};

/// What an agent starts from: the edits so far, and what has happened to them.
#[derive(Default, Serialize, Deserialize)]
pub struct Draft {
    pub edits: Edits,
    pub notes: Vec<String>,
}

impl Draft {
    pub fn new(edits: Edits, note: String) -> Self {
        Self { edits, notes: vec![note] }
    }

    pub fn followed_by(self, later: Self) -> Self {
        Self { edits: later.edits, notes: [self.notes, later.notes].concat() }
    }
}

fn is_current(context: &Context<'_>, path: &RepoPath, edit: &Edit) -> bool {
    committed::bytes(context.project, path).map(|bytes| hash::exact(&bytes)) == edit.found
}

/// The work to take up again, if a file that it edits has had a commit since.
pub fn overtaken(context: &Context<'_>, edits: &Edits) -> Option<Draft> {
    let note = || "The user has committed to a file that you had edited.".to_owned();
    edits.iter().any(|(path, edit)| !is_current(context, path, edit)).then(|| Draft::new(edits.clone(), note()))
}

/// The edit on top of the last commit, if that changed the file not at all, or only the tests inside it.
pub fn rebased(context: &Context<'_>, path: &RepoPath, edit: &Edit) -> Option<Edit> {
    if is_current(context, path, edit) {
        return Some(edit.clone());
    }
    let (own, now) = (edit.bytes().filter(|_| inline::is_host(path))?, committed::bytes(context.project, path)?);
    let old = Git(context.project.root()).earlier_text(path, |text| Some(hash::exact(text)) == edit.found)?;
    let (found, [own, old, now]) = (Some(hash::exact(&now)), [own, old, now].map(|bytes| text_of(Some(&bytes))));
    let content = Some(Content::Text(inline::with_tests_of(&own, &now)));
    inline::has_same_code(&old, &now).then_some(Edit { content, found, is_executable: edit.is_executable })
}
