//! How files differ between two states of the project.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::policy::{Kind, PLAN_FOLDERS};
use crate::project::git::Git;
use crate::project::{RepoPath, files, text};
use crate::run::edits::Edits;
use crate::run::{Contents, Context, Document, FileKind, rebase};
use crate::workflow::facts::loose;

/// A judge reads the rest in its copy of the project.
const SHOWN_LINES_OF_A_FILE: usize = 1500;

/// `None` where the file does not exist.
pub struct Change {
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Changes(pub BTreeMap<RepoPath, Change>);

impl Change {
    /// Normalised. Empty for a file that is absent, or not text.
    pub fn texts(&self) -> [String; 2] {
        [&self.old, &self.new].map(|bytes| text::decode("", bytes.as_deref().unwrap_or_default()).unwrap_or_default())
    }
}

/// Whether agents that work on people's code may see it.
fn is_code(path: &RepoPath) -> bool {
    matches!(Kind::of(path), Kind::Source | Kind::Tests) && !PLAN_FOLDERS.iter().any(|folder| path.is_within(folder))
}

/// The files that `git diff` names for these revisions.
pub fn differing(context: &Context<'_>, revisions: &[&str]) -> Result<Vec<RepoPath>> {
    let options = ["diff", "--name-only", "-z", "--no-renames", "--relative", "--ignore-submodules"];
    let paths = Git(context.project.root()).paths(&[&options, revisions, &["--"]].concat())?;
    Ok(paths.into_iter().filter(is_code).collect())
}

pub fn untracked(context: &Context<'_>) -> Result<Vec<RepoPath>> {
    let listing = ["ls-files", "-z", "--others", "--exclude-standard", "--exclude=node_modules", "--exclude=.venv"];
    Ok(Git(context.project.root()).paths(&listing)?.into_iter().filter(is_code).collect())
}

/// The revision, or the empty tree if there is no such commit.
fn or_nothing(context: &Context<'_>, revision: &str) -> Result<String> {
    let git = Git(context.project.root());
    git.line(&["rev-parse", "--quiet", "--verify", revision])
        .or_else(|_| git.line(&["hash-object", "-t", "tree", "--stdin"]))
}

impl Changes {
    pub fn of_edits(context: &Context<'_>, edits: &Edits) -> Self {
        let change = |path, edit| Change { old: rebase::base_of(context, path, edit), new: edit.bytes() };
        Self(edits.iter().map(|(path, edit)| (path.clone(), change(path, edit))).collect())
    }

    /// From a commit to the files as they are.
    pub fn since(context: &Context<'_>, revision: &str) -> Result<Self> {
        let base = or_nothing(context, revision)?;
        let mut paths = [differing(context, &[&base])?, untracked(context)?].concat();
        // The binary reads unconfined, so a link must not lead it elsewhere.
        paths.retain(|path| !context.project.path(path).is_symlink());
        let change = |path: &RepoPath| Change {
            old: Git(context.project.root()).checked_out(&base, path),
            new: files::read(&context.project.path(path)).ok(),
        };
        Ok(Self(paths.into_iter().map(|path| (change(&path), path)).map(|(change, path)| (path, change)).collect()))
    }

    pub fn of_commit(context: &Context<'_>, commit: &str) -> Result<Self> {
        let parent = or_nothing(context, &format!("{commit}~"))?;
        let change = |path: &RepoPath| {
            let [old, new] = [&parent, commit].map(|revision| Git(context.project.root()).checked_out(revision, path));
            (path.clone(), Change { old, new })
        };
        Ok(Self(differing(context, &[&parent, commit])?.iter().map(change).collect()))
    }

    /// `base` with these changes taken back.
    pub fn before(&self, mut base: Contents) -> Contents {
        base.changed.extend(self.0.iter().map(|(path, change)| (path.clone(), change.old.clone())));
        base
    }

    /// For reading.
    pub fn diff(&self) -> String {
        let of_file = |(path, change): (&RepoPath, &Change)| {
            let name = |side: &str, bytes: &Option<_>| {
                bytes.as_ref().map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"))
            };
            let [old, new] = change.texts();
            let diff = text::diff(&name("a", &change.old), &old, &name("b", &change.new), &new);
            if diff.is_empty() { format!("{path} changed, but not in its text\n") } else { diff }
        };
        self.0.iter().map(of_file).map(|diff| text::head(&diff, SHOWN_LINES_OF_A_FILE) + "\n").collect()
    }

    /// For `git apply`, byte for byte.
    pub fn patch(&self) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        for (side, pick) in [("a", 0), ("b", 1)] {
            std::fs::create_dir(folder.path().join(side))?;
            for (path, change) in &self.0 {
                let bytes = [&change.old, &change.new][pick].as_ref();
                bytes.map(|bytes| files::create(&folder.path().join(side).join(path), bytes)).transpose()?;
            }
        }
        let diff = "-c core.autocrlf=false diff --no-index --binary --no-prefix --no-renames --no-color --no-ext-diff --no-textconv a b";
        // It exits with 1 when there is a difference.
        Ok(Git(folder.path()).command(&diff.split(' ').collect::<Vec<_>>()).output()?.stdout)
    }

    pub fn document(&self, about: &str) -> Document {
        let diff = Some(self.diff()).filter(|diff| !diff.is_empty());
        loose(FileKind::Changes, "changes.diff", about, Some(diff.unwrap_or("No file differs.\n".to_owned())))
    }
}
