//! `.unslop/verification/`: what mutation testing last measured for each file, and whether that still holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::header::{self, hash};
use crate::project::{RepoPath, Snapshot, files};

const FOLDER: &str = ".unslop/verification";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub managed_path: RepoPath,
    pub spec_path: RepoPath,
    pub timestamp: String,
    pub status: Status,
    /// The hashes of what was measured, without headers.
    pub source_hash: String,
    pub spec_hash: String,
    pub tests_hashes: BTreeMap<RepoPath, String>,
    /// Those that build. A timeout counts as killed.
    pub mutants_total: usize,
    pub mutants_killed: usize,
    pub mutants_survived: usize,
    pub mutants_equivalent: usize,
    /// Those that do not build.
    pub mutants_errored: usize,
    pub kill_rate: f64,
    pub surviving_mutants: Vec<Survivor>,
    pub constitutional_violations: Vec<Violation>,
    pub edge_case_findings: Vec<EdgeCase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    #[serde(alias = "weak-test")]
    WeakTest,
    #[serde(alias = "spec-gap")]
    SpecGap,
    Equivalent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survivor {
    pub line: usize,
    pub original: String,
    pub mutated: String,
    pub class: Class,
    pub description: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Violation {
    pub principle: String,
    #[serde(default)]
    pub location: String,
    pub violation: String,
    #[serde(default)]
    pub required: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EdgeCase {
    #[serde(deserialize_with = "crate::project::yaml::as_prose")]
    pub input: Option<String>,
    #[serde(deserialize_with = "crate::project::yaml::as_prose")]
    pub expected: Option<String>,
    #[serde(deserialize_with = "crate::project::yaml::as_prose")]
    pub actual: Option<String>,
    pub severity: String,
    pub spec_gap: bool,
}

pub fn path_for(file: &RepoPath) -> RepoPath {
    RepoPath::default().child(&format!("{FOLDER}/{}.json", hash::exact(file.as_str().as_bytes())))
}

/// A restamp changes a file's header, and nothing that was measured.
pub fn hash_of(path: &RepoPath, saved: &[u8]) -> String {
    hash::of(&header::strip(path.name(), saved))
}

impl Record {
    /// Records of older tools hold rates that a model guessed, and have no version; they count as none.
    pub fn load(snapshot: &Snapshot, file: &RepoPath) -> Option<Self> {
        files::decode_record(&snapshot.read(path_for(file).as_str()).ok()?).ok()
    }

    /// The first file that is no longer as it was measured.
    pub fn outdated_by(&self, snapshot: &Snapshot) -> Option<&RepoPath> {
        let measured = [(&self.managed_path, &self.source_hash), (&self.spec_path, &self.spec_hash)];
        let has_changed = |(path, stored): &(&RepoPath, &String)| {
            !snapshot.read(path.as_str()).is_ok_and(|saved| hash_of(path, &saved) == **stored)
        };
        measured.into_iter().chain(&self.tests_hashes).find(has_changed).map(|(path, _)| path)
    }

    pub fn current(snapshot: &Snapshot, file: &RepoPath) -> Option<Self> {
        Self::load(snapshot, file).filter(|record| record.outdated_by(snapshot).is_none())
    }
}
