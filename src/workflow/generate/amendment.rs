//! A spec that a person has approved and that is not written yet. It lands with its code, or not at all.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::project::{Project, RepoPath};
use crate::run::landing::current_hash;
use crate::spec::changes;
use crate::spec::edit::Editor;
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::{self, read_text};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Amendment {
    pub spec: RepoPath,
    /// The text that it replaces, as that was saved.
    pub replaces: Option<String>,
    pub text: String,
    /// The specs to flag for review.
    pub dependents: Vec<RepoPath>,
    /// The change requests that it answers, by their file.
    pub requests: Vec<(RepoPath, Vec<String>)>,
    /// In a takeover, the person's files that it describes and that may be replaced, with the hash of each.
    #[serde(default)]
    pub originals: Vec<(RepoPath, String)>,
}

impl Amendment {
    pub fn takes_over(&self) -> bool {
        !self.originals.is_empty()
    }

    /// A rebuild would drop what the person has written in an original since it was described.
    pub fn require_same_originals(&self, project: &Project) -> Result<()> {
        if let Some((path, _)) =
            self.originals.iter().find(|(path, hash)| current_hash(project, path).as_ref() != Some(hash))
        {
            let kept = super::keep_approved(project, &self.spec, &self.text)?;
            anyhow::bail!(
                "{path} was changed after its spec was drafted, and was left as it is. Take it over anew. {kept}"
            );
        }
        Ok(())
    }

    /// Whether the spec's changelog has it, as when a run that was partly done is tried again.
    pub fn has_landed(&self, project: &Project) -> bool {
        let log = |text: &str| Some(Editor::open("", text.as_bytes()).ok()?.fields().ok()?.spec_changelog);
        let logs = log(&self.text).zip(read_text(project, &self.spec).as_deref().and_then(log));
        !self.applies(project) && logs.is_some_and(|(own, now)| own.last().is_some_and(|entry| now.contains(entry)))
    }

    /// Whether the spec still says what it said when this was drafted.
    pub fn applies(&self, project: &Project) -> bool {
        facts::still_reads(project, &self.spec, self.replaces.as_deref())
    }

    /// Saves the text of one that no longer applies, and gives the reason why it cannot land.
    pub fn outrun(&self, project: &Project) -> Result<String> {
        let kept = super::keep_approved(project, &self.spec, &self.text)?;
        Ok(format!("{} was changed while its amendment was under way, and was left as it is. {kept}", self.spec))
    }

    /// Adds all that goes with the spec, given the text in which that lands. Gives the specs that were flagged.
    pub fn accompany(&self, changeset: &mut Changeset<'_>, text: &str) -> Result<Option<String>> {
        for (path, applied) in &self.requests {
            if let Some(file) = read_text(changeset.project(), path) {
                changeset.set(path, changes::without(&file, applied));
            }
        }
        changeset.flag_for_review(&self.dependents, text)
    }
}
