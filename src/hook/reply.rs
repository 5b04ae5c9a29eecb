use serde_json::{Map, Value, json};

use crate::policy::{Decision, Verdict};

pub enum Reply {
    Silence,
    Verdict(Verdict),
    /// The tool runs with this input in place of the model's.
    Rewrite(Map<String, Value>),
    /// Text for the model.
    Context(String),
    /// The conversation may not stop yet, for this reason.
    KeepGoing(String),
}

impl Reply {
    pub fn to_json(&self, event: &str) -> Option<String> {
        let mut specific = match self {
            Self::Silence | Self::Verdict(Verdict { decision: Decision::Pass, .. }) => return None,
            Self::KeepGoing(reason) => return Some(json!({"decision": "block", "reason": reason}).to_string()),
            Self::Verdict(verdict) => {
                json!({"permissionDecision": verdict.decision, "permissionDecisionReason": verdict.to_string()})
            }
            Self::Rewrite(input) => json!({"updatedInput": input}),
            Self::Context(text) => json!({"additionalContext": text}),
        };
        specific["hookEventName"] = event.into();
        Some(json!({"hookSpecificOutput": specific}).to_string())
    }
}
