//! What the tester's and the developer's tickets share: a copy of the project to edit, and the rule for editing it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::scenarios::task_document;
use super::{Job, inline};
use crate::header::hash;
use crate::policy::Editing;
use crate::project::RepoPath;
use crate::project::git::Git;
use crate::project::text::normalise;
use crate::run::checks::{self, TestRun};
use crate::run::edits::{Edit, Edits, contents_with};
use crate::run::{Content, Contents, Context, FileKind, Order, committed};
use crate::workflow::facts::{self, loose};

/// What an agent starts from: the edits so far, and what has happened to them.
#[derive(Default, Serialize, Deserialize)]
pub struct Draft {
    edits: Edits,
    notes: Vec<String>,
}

impl Draft {
    pub fn new(edits: Edits, note: String) -> Self {
        Self { edits, notes: vec![note] }
    }

    pub fn followed_by(self, later: Self) -> Self {
        Self { edits: later.edits, notes: [self.notes, later.notes].concat() }
    }
}

pub fn text_of(bytes: Option<&[u8]>) -> String {
    String::from_utf8_lossy(&normalise(bytes.unwrap_or_default())).into_owned()
}

pub fn committed_text(context: &Context<'_>, path: &RepoPath) -> String {
    text_of(committed::bytes(context.project, path).as_deref())
}

/// A file as it would be with the edits.
pub fn edited_text(context: &Context<'_>, edits: &Edits, path: &RepoPath) -> String {
    edits.get(path).map_or_else(|| committed_text(context, path), |edit| text_of(edit.bytes().as_deref()))
}

/// The committed files that hold any of these texts.
pub fn files_with(context: &Context<'_>, texts: &[&str]) -> Vec<RepoPath> {
    let mut search = vec!["grep", "-z", "-I", "--files-with-matches", "--ignore-case", "--fixed-strings"];
    search.extend(texts.iter().flat_map(|text| ["-e", text]).chain(["HEAD", "--"]));
    let found = Git(context.project.root()).paths(&search).unwrap_or_default();
    found.iter().filter_map(|path| RepoPath::new(path.as_str().strip_prefix("HEAD:")?).ok()).collect()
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
fn rebased(context: &Context<'_>, path: &RepoPath, edit: &Edit) -> Option<Edit> {
    if is_current(context, path, edit) {
        return Some(edit.clone());
    }
    let (own, now) = (edit.bytes().filter(|_| inline::is_host(path))?, committed::bytes(context.project, path)?);
    let old = Git(context.project.root()).earlier_text(path, |text| Some(hash::exact(text)) == edit.found)?;
    let (found, [own, old, now]) = (Some(hash::exact(&now)), [own, old, now].map(|bytes| text_of(Some(&bytes))));
    let content = Some(Content::Text(inline::with_tests_of(&own, &now)));
    inline::has_same_code(&old, &now).then_some(Edit { content, found, is_executable: edit.is_executable })
}

/// Completes an order for a role that edits a copy of the project.
pub fn furnished(context: &Context<'_>, mut order: Order, job: &Job<'_>, editing: Editing, draft: &Draft) -> Order {
    order.inputs.push(task_document(job.task));
    order.inputs.extend(job.scenarios.documents("The scenarios that the user approved."));
    order.inputs.extend(facts::guidance(context.project, &[]));
    let (mut edits, mut notes) = (Edits::new(), draft.notes.clone());
    for (path, edit) in &draft.edits {
        if let Some(edit) = rebased(context, path, edit) {
            edits.insert(path.clone(), edit);
            continue;
        }
        notes.push(format!("{path} has changed, so your edit to it was undone. Make it again, and keep what is new."));
        if let Some(Content::Text(text)) = &edit.content {
            let about = format!("Your earlier version of {path}.");
            order.inputs.push(loose(FileKind::Changes, path.name(), about, Some(text.clone())));
        }
    }
    notes.extend((!edits.is_empty()).then(|| "Your earlier edits are in the copy.".to_owned()));
    notes.push(facts::runner_line(context));
    order.task += &format!("\n\n{}", notes.join("\n"));
    let tree = Some(Contents { is_committed: true, ..Contents::default() });
    Order { tree, editing: Some((editing, edits)), ..order }
}

/// Runs the tests on the last commit and the edits, and drops those files that the tests themselves leave behind.
pub fn try_out(context: &Context<'_>, edits: &mut Edits, baseline: &TestRun) -> Result<TestRun> {
    edits.retain(|path, edit| edit.found.is_some() || !baseline.leftovers.contains(path));
    checks::each_test(context, &Contents { is_committed: true, ..contents_with(edits) })
}

pub fn with_output(faults: &[String], run: &TestRun) -> String {
    format!("{}\n\nThe end of the tests' output:\n\n{}", faults.join("\n"), checks::quoted(&run.report.output))
}
