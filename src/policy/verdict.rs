use std::fmt;

use serde::{Deserialize, Serialize};

/// In rising order of strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Goes ahead without the user's permission prompt.
    Allow,
    /// The guard has no objection; the user's permission rules decide.
    Pass,
    Ask,
    Deny,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub decision: Decision,
    pub rule: &'static str,
    /// Why, and the way forward. It never holds a file's contents.
    pub reason: String,
}

impl Verdict {
    pub const PASS: Self = Self::pass("no-rule-objects");

    pub const fn pass(rule: &'static str) -> Self {
        Self { decision: Decision::Pass, rule, reason: String::new() }
    }

    pub fn allow(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { decision: Decision::Allow, rule, reason: reason.into() }
    }

    pub fn ask(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { decision: Decision::Ask, rule, reason: reason.into() }
    }

    pub fn deny(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { decision: Decision::Deny, rule, reason: reason.into() }
    }

    /// The first of the strictest. Nothing is evaluated after a refusal.
    pub fn strictest(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let mut strictest = None::<Self>;
        for verdict in verdicts {
            if verdict.decision == Decision::Deny {
                return verdict;
            }
            if strictest.as_ref().is_none_or(|so_far| verdict.decision > so_far.decision) {
                strictest = Some(verdict);
            }
        }
        strictest.unwrap_or(Self::PASS)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unslop [{}]: {}", self.rule, self.reason)
    }
}
