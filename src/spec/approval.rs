//! Whether a person's approval still covers a spec.

use super::front::SpecFields;
use crate::header::hash;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Approval {
    /// The spec records no approval, and builds without one.
    #[default]
    Unrecorded,
    Holds,
    /// `intent-approved` is `false`.
    Withheld,
    /// The text changed after it was approved.
    Void,
}

impl Approval {
    pub fn of(fields: &SpecFields, body: &str) -> Self {
        if fields.intent_approved.as_deref().is_some_and(|value| value.eq_ignore_ascii_case("false")) {
            return Self::Withheld;
        }
        let Some(stored) = fields.intent_hash.as_deref().filter(|hash| !hash.is_empty()) else {
            return Self::Unrecorded;
        };
        // We write the hash of the body. Older tools wrote that of the intent, some with a final newline.
        let covers_intent = fields.intent.as_deref().is_some_and(|intent| {
            hash::matches(stored, (intent.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").as_bytes())
        });
        if covers_intent || hash::matches(stored, body.as_bytes()) { Self::Holds } else { Self::Void }
    }

    pub fn needs_person(self) -> bool {
        matches!(self, Self::Withheld | Self::Void)
    }
}
