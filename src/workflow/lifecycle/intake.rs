//! Which files a path stands for in a takeover.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::freshness::{State, Survey};
use crate::policy::Kind;
use crate::project::RepoPath;
use crate::run::Context;
use crate::spec::names;

const SCRIPTS: &str = "sh bash zsh fish ps1 pl pm r jl sql cts h hpp cc cxx m mm ml clj erl zig nim vue svelte";
/// Data and markup are taken only if their name or extension is spelled out.
const DATA: &str = "json jsonc yaml yml toml ini cfg conf html htm xml css scss less proto graphql tf";
const PROSE: &str =
    "md mdx rst adoc txt log lock csv tsv svg pem license licence readme notice changelog authors copying";

fn is_among(list: &str, path: &RepoPath) -> bool {
    let ending = if path.extension().is_empty() { path.name() } else { path.extension() };
    list.split(' ').any(|known| known.eq_ignore_ascii_case(ending))
}

fn text_of(survey: &Survey, path: &RepoPath) -> Option<String> {
    String::from_utf8(survey.snapshot.read(path.as_str()).ok()?).ok().filter(|text| !text.contains('\0'))
}

/// The file itself, or the code that people wrote in a folder or under a glob, less its tests.
pub fn files_at(context: &Context<'_>, cwd: &Path, typed: &Path) -> Result<Vec<RepoPath>> {
    let survey = context.survey()?;
    let path = survey.typed_path(cwd, typed)?;
    if context.project.path(&path).is_file() {
        return require_source(survey, &path).map(|()| vec![path]);
    }
    // A folder's name may hold brackets.
    let glob =
        globset::GlobBuilder::new(path.as_str()).literal_separator(true).build().map(|glob| glob.compile_matcher());
    let is_named =
        |file: &&RepoPath| file.is_within(path.as_str()) || glob.as_ref().is_ok_and(|glob| glob.is_match(file));
    let is_peoples = |file: &&RepoPath| {
        Kind::of(file) == Kind::Source && survey.finding(file).is_none_or(|row| row.state == State::Unmanaged)
    };
    let is_code = |file: &&RepoPath| {
        text_of(survey, file).filter(|text| !text.trim().is_empty()).is_some_and(|text| {
            names::is_program(file)
                || is_among(SCRIPTS, file)
                || text.starts_with("#!/")
                || (is_among(DATA, file) && file.extension() == path.extension())
        })
    };
    let found: Vec<RepoPath> =
        survey.snapshot.listing.files.iter().filter(is_named).filter(is_peoples).filter(is_code).cloned().collect();
    ensure!(!found.is_empty(), "there is no unmanaged code at {}", typed.display());
    Ok(found)
}

fn require_source(survey: &Survey, path: &RepoPath) -> Result<()> {
    ensure!(text_of(survey, path).is_some(), "{path} is binary, or is not UTF-8, so it cannot be taken over");
    let what = match Kind::of(path) {
        _ if survey.catalog.spec_for(path).is_some() => return Ok(()),
        Kind::Source | Kind::BuildOutput if is_among(PROSE, path) => "prose or plain data",
        Kind::Source | Kind::BuildOutput => return Ok(()),
        other => other.described(),
    };
    bail!("{path} is {what}, and a takeover is for code. If it should be managed all the same, give it a spec first.")
}
