//! Committing an agent's edits so that the commit, and not just the edits, is known to be red or green.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::draft::{Draft, overtaken};
use crate::project::RepoPath;
use crate::project::git::Git;
use crate::project::text::listed;
use crate::run::checks::TestRun;
use crate::run::edits::{Edits, Harvest};
use crate::run::landing::{Landing, current_hash};
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Content, Context, committed};

/// Edits that passed their review.
#[derive(Serialize, Deserialize)]
pub struct Work {
    pub edits: Edits,
    /// The commit that they were tested on.
    base: Option<String>,
    /// A sentence on each change that does not count.
    dropped: Vec<String>,
}

/// The hash of each working file as the feature's commits left it. A git hook may have changed it and not staged that.
pub type Left = BTreeMap<RepoPath, Option<String>>;

impl Work {
    pub fn new(context: &Context<'_>, mut harvest: Harvest, baseline: &TestRun) -> Self {
        harvest.ignored.retain(|change| !baseline.leftovers.iter().any(|path| change.starts_with(&format!("{path} "))));
        Self { edits: harvest.kept, base: context.head().map(str::to_owned), dropped: harvest.ignored }
    }

    pub fn remark(&self) -> Option<String> {
        (!self.dropped.is_empty())
            .then(|| format!("These changes of an agent were dropped: {}.", listed(&self.dropped)))
    }

    /// Lands the edits, and gives remarks on that, or else what the agent must take up again.
    /// `complaint` tests the last commit with some edits on top.
    pub fn deliver(
        &self,
        script: &mut Script<'_>,
        subject: impl FnOnce(&Context<'_>) -> String,
        left: &Left,
        complaint: impl Fn(&Context<'_>, &Edits) -> Result<Option<String>>,
    ) -> Flow<Result<Vec<String>, Draft>> {
        // Judged as part of the landing, so that it is judged anew whenever a refused landing is tried again.
        let mut outdated = None;
        let remarks = script.land("commit", |context| {
            if context.head() != self.base.as_deref() {
                outdated = overtaken(context, &self.edits);
            }
            if context.head() != self.base.as_deref() && outdated.is_none() {
                let note = |faults| format!("The user has committed since you made your edits, and now:\n{faults}");
                outdated = complaint(context, &self.edits)?.map(|faults| Draft::new(self.edits.clone(), note(faults)));
            }
            let is_due = outdated.is_none() && !self.edits.is_empty();
            is_due.then(|| self.landing(context, subject(context), left)).transpose()
        })?;
        if let Some(draft) = script.once("outdated", |_| Ok(outdated))? {
            return Ok(Err(draft));
        }

        let retest =
            |context: &Context<'_>| if self.is_head(context) { Ok(None) } else { complaint(context, &Edits::new()) };
        let Some(faults) = script.slowly("retest", retest)? else {
            return Ok(Ok(remarks.into_iter().chain(self.remark()).collect()));
        };
        let note = format!("The commit was made, but git or its hooks changed what is in it, and now:\n{faults}");
        // The next commit would fare the same, so the run stops, and only a retry gets past this point.
        let mut is_news = false;
        script.once("reported", |_| Ok(std::mem::replace(&mut is_news, true)))?;
        if is_news {
            return Err(Halt::Failed(format!("{note}\nMend the hook or the ignore rule, and run the feature again.")));
        }
        Ok(Err(Draft::new(Edits::new(), note)))
    }

    fn landing(&self, context: &Context<'_>, subject: String, left: &Left) -> Result<Landing> {
        let mut landing = Landing::new(0, &listed(self.edits.keys()), Some(subject))?;
        let mut in_the_way = Vec::new();
        for (path, edit) in &self.edits {
            let now = current_hash(context.project, path);
            if now != edit.found && now != edit.content.as_ref().map(Content::hash) && Some(&now) != left.get(path) {
                in_the_way.push(path);
            }
            landing.apply(context.project, path, edit, now);
        }
        ensure!(
            in_the_way.is_empty(),
            "The commit must change {}, where you have uncommitted work. Commit or stash that, and run the feature again.",
            listed(in_the_way)
        );
        Ok(landing)
    }

    /// Whether the last commit holds just what was tested.
    fn is_head(&self, context: &Context<'_>) -> bool {
        let since = |base| {
            Git(context.project.root())
                .paths(&["diff-tree", "-r", "-z", "--relative", "--name-only", base, "HEAD"])
                .ok()
        };
        self.base.as_deref().and_then(since).is_some_and(|paths| paths.iter().all(|path| self.edits.contains_key(path)))
            && self.edits.iter().all(|(path, edit)| committed::bytes(context.project, path) == edit.bytes())
    }
}
