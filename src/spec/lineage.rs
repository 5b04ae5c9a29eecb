//! The fields that record where a spec came from and who approved it. Only the binary writes them.

use anyhow::Result;

use super::edit::Editor;
use super::front::{BOOKKEEPING, ChangelogEntry, Provenance};
use crate::header::hash;

/// Marks a non-goal that was read from code, until a person confirms it.
pub const INFERRED: &str = " (inferred)";

impl Editor {
    /// Takes from an earlier version every field that an agent may not set.
    pub fn keep_lineage_of(&mut self, earlier: &Self) -> Result<()> {
        let is_agents = |key: &&&str| matches!(**key, "uncertain" | "rejected");
        for key in BOOKKEEPING.iter().filter(|key| !is_agents(key)) {
            self.set_entry(key, earlier.entry_text(key)?.unwrap_or_default())?;
        }
        Ok(())
    }

    /// Approves the spec as it stands, and logs that under `operation`.
    pub fn ratify(&mut self, operation: &str, time: &str) -> Result<()> {
        let fields = self.fields()?;
        for (key, sources) in [("absorbed-from", fields.absorbed_from), ("exuded-from", fields.exuded_from)] {
            self.remove(key)?;
            self.log_provenance(key, &sources, time)?;
        }
        if let Some(goals) = self.entry_text("non-goals")?.map(|goals| goals.replace(INFERRED, "")) {
            self.set_entry("non-goals", &goals)?;
        }
        self.approve(time)?;
        let (hash, timestamp) = (hash::of(self.body()?.as_bytes()), Some(time.to_owned()));
        let prior_hash = fields.spec_changelog.last().map(|last| last.hash.clone()).or(fields.intent_hash);
        self.push(
            "spec-changelog",
            &ChangelogEntry { hash, timestamp, operation: Some(operation.to_owned()), prior_hash },
        )
    }

    pub fn log_provenance(&mut self, key: &str, sources: &[Provenance], time: &str) -> Result<()> {
        sources.iter().try_for_each(|source| {
            let (r#type, timestamp) = (Some(key.to_owned()), Some(time.to_owned()));
            self.push("provenance-history", &Provenance { r#type, timestamp, ..source.clone() })
        })
    }

    /// Asks for a review against a dependency's new intent.
    pub fn flag_for_review(&mut self, upstream_hash: &str) -> Result<()> {
        self.remove("review-acknowledged")?;
        self.set("needs-review", &serde_json::to_string(upstream_hash)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Approval;

    fn open(text: &str) -> Editor {
        Editor::open("a.spec.md", text.as_bytes()).unwrap()
    }

    #[test]
    fn ratifying_moves_provenance_to_history_and_logs_each_version() {
        let mut editor = open(
            "---\nabsorbed-from: [{path: b.spec.md, hash: '000000000001'}]\nnon-goals:\n  - Logs (inferred) # why\n---\nBody\n",
        );
        editor.ratify("absorb", "T1").unwrap();
        editor.add_bullet("More", "x").unwrap();
        editor.ratify("elicit-amend", "T2").unwrap();
        let fields = editor.fields().unwrap();
        assert_eq!(Approval::of(&fields, editor.body().unwrap()), Approval::Holds);
        let [moved] = &fields.provenance_history[..] else { panic!("{fields:?}") };
        assert_eq!((moved.hash.as_deref(), moved.r#type.as_deref()), (Some("000000000001"), Some("absorbed-from")));
        let [first, second] = &fields.spec_changelog[..] else { panic!("{fields:?}") };
        assert_eq!((&first.prior_hash, second.prior_hash.as_ref()), (&None, Some(&first.hash)));
        assert!(fields.absorbed_from.is_empty() && editor.finish().unwrap().contains("  - Logs # why\n"));
    }

    #[test]
    fn an_agent_cannot_approve_its_own_draft_or_drop_a_flag() {
        let mut draft = open("---\nintent-approved: now\nuncertain: [x]\n---\nNew\n");
        draft.keep_lineage_of(&open("---\nneeds_review: abc\n---\nOld\n")).unwrap();
        assert_eq!(draft.finish().unwrap(), "---\nuncertain: [x]\nneeds_review: abc\n---\nNew\n");
    }
}
