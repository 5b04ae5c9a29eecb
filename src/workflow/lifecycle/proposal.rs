//! One small edit to a spec, which an agent proposes and a person takes or leaves.

use serde::{Deserialize, Serialize};

use crate::project::text::{diff, flat, head};
use crate::spec::edit::{Editor, edited};
use crate::workflow::generate::DISCOVERIES;

pub const FORMAT: &str = "`title` (a few words), `observation` (one or two sentences for the user), and `rule`: the sentence for the spec. \
    It is added as a new bullet, unless you also give `replaces`: a passage of the spec, quoted exactly, that it takes the place of. \
    No two entries may replace the same passage. Write `[]` if you find nothing.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub title: String,
    pub observation: String,
    pub rule: String,
    #[serde(default)]
    replaces: String,
    /// For a difference between code and spec: which of the two the agent takes to be behind.
    #[serde(default)]
    pub kind: String,
}

impl Proposal {
    /// The error is feedback for the agent.
    pub fn apply(&self, spec: &str) -> Result<String, String> {
        let (title, passage) = (flat(&self.title), self.replaces.trim());
        if title.is_empty() || self.rule.trim().is_empty() {
            return Err("Each entry needs a `title` and a `rule`.".to_owned());
        }
        let bullet = flat(self.rule.trim().trim_start_matches("- "));
        let body_length =
            Editor::open("", spec.as_bytes()).and_then(|editor| Ok(editor.body()?.len())).unwrap_or(spec.len());
        let (front, body) = spec.split_at(spec.len() - body_length);
        match body.matches(passage).count() {
            _ if passage.is_empty() => edited("the spec", spec, |editor| editor.add_bullet(DISCOVERIES, &bullet))
                .map_err(|error| error.to_string()),
            1 => Ok([front, &body.replacen(passage.trim_start_matches("- "), &bullet, 1)].concat()),
            count => Err(format!(
                "`replaces` of \"{title}\" must occur exactly once in the spec's body, and occurs {count} times."
            )),
        }
    }

    /// The person may take any of them, so each must apply to the spec both alone and after those before it.
    pub fn check_all(proposals: &[Self], spec: &str) -> Result<String, String> {
        proposals
            .iter()
            .try_fold(spec.to_owned(), |text, proposal| proposal.apply(spec).and_then(|_| proposal.apply(&text)))
    }

    /// The observation, and what taking it would do to the spec.
    pub fn shown(&self, spec: &str) -> String {
        let change = diff("before", spec, "after", &self.apply(spec).unwrap_or_default());
        format!("{}\n{}\n\n{}", flat(&self.title), flat(&self.observation), head(&change, 40))
    }
}
