use std::fmt;

use serde::Serialize;

use super::verification::Verified;
use crate::header::Product;
use crate::project::{Problem, RepoPath};

/// In rising order of concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum State {
    Fresh,
    Pending,
    OldFormat,
    TestDrifted,
    GhostStale,
    Stale,
    Structural,
    Orphaned,
    Unmanaged,
    Modified,
    Conflict,
    Error,
}

impl State {
    pub const ALL: [Self; 12] = [
        Self::Fresh,
        Self::Pending,
        Self::OldFormat,
        Self::TestDrifted,
        Self::GhostStale,
        Self::Stale,
        Self::Structural,
        Self::Orphaned,
        Self::Unmanaged,
        Self::Modified,
        Self::Conflict,
        Self::Error,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Fresh => "fresh",
            Self::Pending => "pending",
            Self::OldFormat => "old-format",
            Self::TestDrifted => "test-drifted",
            Self::GhostStale => "ghost-stale",
            Self::Stale => "stale",
            Self::Structural => "structural",
            Self::Orphaned => "orphaned",
            Self::Unmanaged => "unmanaged",
            Self::Modified => "modified",
            Self::Conflict => "conflict",
            Self::Error => "error",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Fresh => "the file is what its spec produced",
            Self::Pending => "the file has not been generated yet",
            Self::OldFormat => "the header has no hashes",
            Self::TestDrifted => "the spec changed after the tests were written",
            Self::GhostStale => "a concrete spec that the file builds on changed",
            Self::Stale => "the spec or the principles changed",
            Self::Structural => "the file that the spec was derived from is gone",
            Self::Orphaned => "the file is stamped, and no spec manages it",
            Self::Unmanaged => "the file has a spec and no stamp",
            Self::Modified => "the file was edited by hand",
            Self::Conflict => "both the file and its spec changed",
            Self::Error => "the spec or the file cannot be used",
        }
    }

    pub fn is_settled(self) -> bool {
        matches!(self, Self::Fresh | Self::Pending)
    }

    /// Whether a build mends it without overwriting anyone's work.
    pub fn wants_build(self) -> bool {
        matches!(self, Self::Pending | Self::OldFormat | Self::TestDrifted | Self::GhostStale | Self::Stale)
    }
}

impl From<State> for &str {
    fn from(state: State) -> Self {
        state.name()
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for State {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(&name.replace('_', "-")));
        found.ok_or_else(|| format!("the states are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// One row of a check.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub path: RepoPath,
    pub spec: RepoPath,
    pub state: State,
    /// Why the file is not fresh.
    pub reasons: Vec<String>,
    /// What to run or do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// What a person should know, though it changes no state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// The text differs from what was stamped, whatever the state.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub edited: bool,
    pub kind: Product,
    /// When it was stamped.
    #[serde(skip)]
    pub generated: Option<String>,
    /// Changed files, other than the spec, that the state rests on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub upstream: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Box<Verified>>,
    /// It falls short of a kill rate that was demanded.
    #[serde(rename = "weakly_tested", skip_serializing_if = "std::ops::Not::not")]
    pub is_weakly_tested: bool,
}

impl Finding {
    pub(super) fn new(path: &RepoPath, spec: &RepoPath, kind: Product) -> Self {
        Self {
            path: path.clone(),
            spec: spec.clone(),
            state: State::Fresh,
            reasons: Vec::new(),
            fix: None,
            notes: Vec::new(),
            problems: Vec::new(),
            edited: false,
            kind,
            generated: None,
            upstream: Vec::new(),
            verification: None,
            is_weakly_tested: false,
        }
    }

    /// The same row, as seen from a folder above its project.
    pub(super) fn below(mut self, prefix: &RepoPath) -> Self {
        if !prefix.is_root() {
            (self.path, self.spec) = (prefix.child(self.path.as_str()), prefix.child(self.spec.as_str()));
            self.problems.iter_mut().for_each(|problem| problem.file = prefix.child(&problem.file).as_str().to_owned());
            self.fix = self.remedy();
        }
        self
    }

    /// Adds a reason. The gravest state of all the reasons stands.
    pub(super) fn raise(&mut self, state: State, reason: impl Into<String>) {
        self.state = self.state.max(state);
        self.reasons.push(reason.into());
    }

    pub(super) fn raise_problem(&mut self, problem: Problem) {
        self.raise(State::Error, problem.to_string());
        self.problems.push(problem);
    }

    pub fn needs_attention(&self) -> bool {
        !self.state.is_settled() || self.is_weakly_tested
    }

    /// Whether `check` fails on it. Allowing some other state never lets a hand edit through.
    pub fn fails(&self, allowed: &[State]) -> bool {
        let is_allowed = |state: State| state.is_settled() || allowed.contains(&state);
        self.is_weakly_tested
            || !is_allowed(self.state)
            || (self.edited && self.state != State::Conflict && !is_allowed(State::Modified))
    }

    pub(super) fn remedy(&self) -> Option<String> {
        let file = crate::project::text::shell_word(self.path.as_str());
        let spec = &self.spec;
        Some(match self.state {
            State::Fresh => return None,
            State::Pending | State::OldFormat | State::TestDrifted | State::GhostStale | State::Stale => {
                format!("/unslop:sync {file}")
            }
            State::Structural => format!("`git restore {file}`, or remove {spec} or its provenance field"),
            State::Orphaned => {
                format!("restore the spec, delete the file, or keep it with `unslop-guard release {file}`")
            }
            State::Unmanaged => {
                format!("/unslop:takeover {file} to rebuild it, or `unslop-guard stamp {file}` to accept it")
            }
            State::Modified if self.kind == Product::Tests => {
                format!(
                    "move your tests to a file of their own and `/unslop:sync {file} --force`, or accept the edit with `unslop-guard stamp {file}`"
                )
            }
            State::Conflict if self.kind == Product::Tests => {
                format!("move your tests to a file of their own, undo the edit and `/unslop:sync {file}`")
            }
            State::Modified => {
                format!(
                    "/unslop:weed {file} to put the edit in the spec, `unslop-guard stamp {file}` to accept it, or `/unslop:sync {file} --force` to replace it"
                )
            }
            State::Conflict => {
                format!(
                    "undo the edit and `/unslop:sync {file}`, reconcile the two with /unslop:weed {file}, or accept the file with `unslop-guard stamp {file}`"
                )
            }
            State::Error => self.problems.first()?.hint.clone(),
        })
    }
}
