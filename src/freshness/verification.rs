//! `.unslop/verification/`: what mutation testing last measured for each file, and whether that still holds.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Finding;
use crate::header::{self, Product, hash};
use crate::project::text::shell_word;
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

impl std::fmt::Display for Class {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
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
    #[serde(deserialize_with = "crate::project::yaml::unquoted")]
    pub spec_gap: bool,
}

/// A record, as a row of a check shows it.
#[derive(Clone, Debug, Serialize)]
pub struct Verified {
    pub status: Status,
    pub kill_rate: f64,
    pub killed: usize,
    pub survived: usize,
    pub violations: usize,
    /// The file that has changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outdated_by: Option<RepoPath>,
}

pub(super) fn add(snapshot: &Snapshot, findings: &mut [Finding]) {
    if !snapshot.project.path(FOLDER).is_dir() {
        return;
    }
    findings.par_iter_mut().filter(|finding| finding.kind == Product::Source).for_each(|finding| {
        finding.verification = Record::load(snapshot, &finding.path).map(|record| {
            Box::new(Verified {
                status: record.status,
                kill_rate: record.kill_rate,
                killed: record.mutants_killed,
                survived: record.mutants_survived,
                violations: record.constitutional_violations.len(),
                outdated_by: record.outdated_by(snapshot).cloned(),
            })
        });
    });
}

impl Finding {
    /// Makes the row fail unless its tests are known to catch this share of its mutants.
    pub fn demand_kill_rate(&mut self, least: f64) {
        let reason = match self.verification.as_deref() {
            _ if self.kind != Product::Source || self.generated.is_none() || !is_code(&self.path) => return,
            None => "its kill rate has not been measured".to_owned(),
            Some(Verified { outdated_by: Some(changed), .. }) => {
                format!("{changed} changed since its kill rate was measured")
            }
            Some(Verified { kill_rate, .. }) if *kill_rate < least => {
                format!("its kill rate is {}, below {}", percent(*kill_rate), percent(least))
            }
            Some(_) => return,
        };
        self.is_weakly_tested = true;
        self.reasons.push(reason);
        self.fix.get_or_insert_with(|| format!("/unslop:cover {}", shell_word(self.path.as_str())));
    }
}

/// Rounded down, so that a rate below a threshold never looks like it.
pub fn percent(rate: f64) -> String {
    format!("{}%", (rate * 100.0 + 1e-9).floor())
}

/// Data, prose and markup have no mutants.
pub fn is_code(path: &RepoPath) -> bool {
    const OTHERS: &str = "json jsonc yaml yml toml ini cfg conf env csv tsv txt md mdx rst html htm xml svg css scss less lock proto graphql";
    !OTHERS.split(' ').any(|known| known == path.extension())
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
