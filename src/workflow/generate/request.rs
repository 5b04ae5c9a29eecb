//! The arguments of `/unslop:generate` and `/unslop:sync`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Parser;

use crate::project::RepoPath;

#[derive(Clone, Debug, Parser)]
pub struct Request {
    /// Files, specs or folders to build, with their out-of-date dependencies [default: all]
    pub paths: Vec<PathBuf>,
    /// Also build what depends on them
    #[arg(long)]
    pub deep: bool,
    /// Build everything that is out of date, as with no paths
    #[arg(long, alias = "stale_only")]
    pub stale_only: bool,
    /// Take up the open run, or else retry the newest that failed and left something undone
    #[arg(long)]
    pub resume: bool,
    /// How many specs are worked on at once
    #[arg(long, value_name = "N", default_value = "8")]
    pub max_batch: NonZeroUsize,
    /// Show the plan and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Replace hand-edited files without asking; they are archived first
    #[arg(long)]
    pub force: bool,
    /// Write whole files anew, without showing the Builder their old text
    #[arg(long)]
    pub refactor: bool,
    /// Have Mason write the tests anew
    #[arg(long)]
    pub regenerate_tests: bool,
    /// These relax lints that unslop-guard does not have.
    #[arg(long, hide = true, action = clap::ArgAction::Count, aliases = ["force-ambiguous", "force-pseudocode", "force-strategy"])]
    incremental: u8,
    /// `generate` stops if any spec is blocked; `sync` builds the others.
    #[arg(skip)]
    pub is_sync: bool,
    /// Only the named specs' tests may be written. No Builder is dispatched.
    #[arg(skip)]
    pub keeps_code: bool,
}

impl Request {
    pub fn for_new_tests<'a>(specs: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        Self { regenerate_tests: true, ..Self::for_tests(specs) }
    }

    /// Brings the tests of these specs up to date, and leaves all code as it is.
    pub fn for_tests<'a>(specs: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        Self { keeps_code: true, ..Self::of_specs(specs) }
    }

    /// A sync of these specs, for another workflow.
    pub fn of_specs<'a>(specs: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        let paths = specs.into_iter().map(|spec| PathBuf::from(spec.as_str())).collect();
        Self { paths, is_sync: true, ..Self::parse_from(["sync"]) }
    }
}
