//! The log of what the guard refused or asked about. It holds paths and rules, never contents or commands.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::policy::{Decision, Verdict};
use crate::project::{self, Project, STATE_DIR, files};

const CURRENT: &str = "refusals.jsonl";
const PREVIOUS: &str = "refusals.1.jsonl";
/// The size of each of the two files.
const MAX_BYTES: u64 = 512 << 10;
const MAX_FIELD_CHARS: usize = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub version: u32,
    pub time: String,
    pub caller: String,
    pub tool: String,
    pub decision: Decision,
    pub rule: String,
    pub reason: String,
}

pub fn record(project: &Project, caller: &str, tool: &str, verdict: &Verdict) -> Result<()> {
    let short = |text: &str| text.chars().take(MAX_FIELD_CHARS).collect();
    let refusal = Refusal {
        version: 1,
        time: project::now(),
        caller: short(caller),
        tool: short(tool),
        decision: verdict.decision,
        rule: verdict.rule.to_owned(),
        reason: short(&verdict.reason),
    };
    let log = project.private_dir(STATE_DIR)?.join(CURRENT);
    if super::journal::append(&log, &refusal)? > MAX_BYTES {
        // Of several hooks that pass the limit together, only the first finds the file still large.
        let _rotating = super::state::lock(project, "refusals")?;
        if std::fs::metadata(&log).is_ok_and(|now| now.len() > MAX_BYTES) {
            std::fs::rename(&log, project.state_path(PREVIOUS))?;
        }
    }
    Ok(())
}

/// Oldest first.
pub fn read(project: &Project) -> Result<Vec<Refusal>> {
    let mut refusals = Vec::new();
    for name in [PREVIOUS, CURRENT] {
        let bytes = files::read_optional(&project.state_path(name))?.unwrap_or_default();
        refusals.extend(bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()));
    }
    Ok(refusals)
}
