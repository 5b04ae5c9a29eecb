//! What a change reaches, in the order in which it would be rebuilt.

use std::io::{self, Write};

use serde::Serialize;

use super::style::{dim, in_state};
use crate::freshness::{State, Survey};
use crate::project::RepoPath;
use crate::project::text::{counted, listed};
use crate::spec::graph::{Cause, Ripple};

#[derive(Serialize)]
pub struct Reach<'a> {
    specs: Vec<Reached<'a>>,
    concrete_specs: Vec<&'a RepoPath>,
}

#[derive(Serialize)]
struct Reached<'a> {
    spec: &'a RepoPath,
    cause: Cause,
    files: Vec<File<'a>>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a RepoPath,
    state: State,
}

impl<'a> Reach<'a> {
    pub fn of(survey: &'a Survey, ripple: &Ripple) -> Self {
        let (catalog, findings) = (&survey.catalog, survey.findings_by_spec());
        let reached = |&(index, cause): &(usize, Cause)| Reached {
            spec: &catalog.specs[index].path,
            cause,
            files: findings[index].iter().map(|finding| File { path: &finding.path, state: finding.state }).collect(),
        };
        Self {
            specs: ripple.specs.iter().map(reached).collect(),
            concrete_specs: ripple.concretes.iter().map(|&index| &catalog.concretes[index].path).collect(),
        }
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "The change reaches {}, in build order:", counted(self.specs.len(), "spec"))?;
        for Reached { spec, cause, files } in &self.specs {
            let cause = match cause {
                Cause::Direct => "direct",
                Cause::Transitive => "transitive",
                Cause::GhostStale => "ghost-stale",
            };
            writeln!(out, "{} {spec}", dim(format_args!("{cause:11}")))?;
            files.iter().try_for_each(|File { path, state }| {
                writeln!(out, "{:11}   {path} {}", "", in_state(*state, format_args!("[{state}]")))
            })?;
        }
        if self.concrete_specs.is_empty() {
            Ok(())
        } else {
            writeln!(out, "Concrete specs: {}", listed(&self.concrete_specs))
        }
    }
}
