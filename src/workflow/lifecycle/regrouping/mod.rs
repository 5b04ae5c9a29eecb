//! What `absorb` and `exude` share: the same files, under other specs.

mod carrying;
mod drafting;
mod handover;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use handover::clean_up;

use super::approval::{REJECTED, Showing, until_approved};
use super::preconditions::require_unedited;
use super::subject::Subject;
use crate::project::RepoPath;
use crate::project::text::{flat, listed};
use crate::run::Context;
use crate::run::script::{Flow, Script};
use drafting::Drafts;

pub struct Direction {
    pub verb: &'static str,
    /// The provenance field of the new specs.
    pub field: &'static str,
    /// Where the old specs wait until the new are approved.
    pub shelf: &'static str,
    pub task: &'static str,
}

#[derive(Serialize, Deserialize)]
pub struct Regrouping {
    pub old: Vec<Subject>,
    pub new: Vec<Subject>,
}

impl Regrouping {
    pub fn checked(self, context: &Context<'_>) -> Result<Self> {
        let survey = context.survey()?;
        self.old.iter().try_for_each(|old| require_unedited(survey, &old.spec))?;
        if let Some(taken) =
            self.new.iter().find(|new| !self.is_old(&new.spec) && context.project.path(&new.spec).exists())
        {
            bail!("{} exists already", taken.spec);
        }
        Ok(self)
    }

    fn is_old(&self, spec: &RepoPath) -> bool {
        self.old.iter().any(|old| old.spec == *spec)
    }

    pub fn play(&self, script: &mut Script<'_>, direction: &Direction) -> Flow<String> {
        let (old_names, new_names) =
            (listed(self.old.iter().map(|old| &old.spec)), listed(self.new.iter().map(|new| &new.spec)));
        let approved = until_approved::<Drafts>(script, |script, revision| {
            let order = |context: &Context<'_>| {
                Ok(self.order(context, direction.task.to_owned() + &revision.briefing(), revision.draft.as_ref()))
            };
            let drafts: Drafts = script.agent("draft", order, |context, ticket| self.review(context, ticket))?;
            let dropped = drafts.placements.iter().filter_map(|one| {
                Some(format!("\nDropped: {} ({})", flat(&one.section), flat(one.discarded.as_ref()?)))
            });
            let dropped = dropped.chain(drafts.dropped_fields.iter().map(|field| format!("\nDropped: {field}")));
            let question =
                format!("Replace {old_names} with {new_names}? No code is built yet.{}", dropped.collect::<String>());
            let files = self
                .new
                .iter()
                .zip(&drafts.texts)
                .map(|(new, text)| (new.spec.clone(), String::new(), text.clone()))
                .collect();
            Ok((drafts, Showing { question, files }))
        })?;
        let Some(drafts) = approved else { return Ok(REJECTED.to_owned()) };
        let remarks = script.land("regroup", |context| self.landing(context, direction, &drafts.texts))?;
        Ok(format!(
            "Committed {new_names}, unapproved. The old text is in {}/, and dependents are repointed and flagged needs-review. \
             /unslop:elicit or /unslop:generate asks for the approval. {}",
            direction.shelf,
            remarks.join("; ")
        ).trim_end().to_owned())
    }
}
