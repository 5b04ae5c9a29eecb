//! From a job's texts to the files of its commit.

use anyhow::Result;

use super::strategy;
use super::work::{Source, Tests, Work};
use crate::freshness::stamping;
use crate::header::{self, Product, Stamped, hash};
use crate::project::git::Git;
use crate::project::{Project, RepoPath, files, text};
use crate::run::Context;
use crate::run::landing::{self, Landing, current_hash};
use crate::spec::front::ProtectedRegion;
use crate::workflow::changeset::Changeset;

/// A normalised text with the BOM and line endings of the file that it replaces.
fn in_saved_form(project: &Project, path: &RepoPath, normal: &str) -> Vec<u8> {
    let old = files::read_head(&project.path(path), header::HEAD_BYTES).unwrap_or_default();
    text::saved_like(&old, normal).into_bytes()
}

pub fn source_text(project: &Project, work: &Work, source: &Source) -> Option<Stamped> {
    let mut plain = in_saved_form(project, &source.path, source.draft.as_ref().or(source.old.as_ref())?);
    plain.extend(source.tail.iter().flat_map(|tail| tail.bytes()));
    // In a file's first version only a marker can show where a tail starts.
    let by_marker = || {
        let regions: Vec<_> =
            work.regions.iter().map(|region| ProtectedRegion { starts_at: None, ..region.clone() }).collect();
        stamping::tail_length(&plain, None, &regions.iter().collect::<Vec<_>>())
    };
    let tail = source.tail.as_ref().map(String::len).or_else(by_marker);
    Some(header::stamp(source.path.name(), &plain, Product::Source, &work.header(Product::Source), tail))
}

/// `None` for a person's tests.
pub fn tests_text(project: &Project, work: &Work, tests: &Tests) -> Option<Stamped> {
    let plain = in_saved_form(project, &tests.path, tests.draft.as_ref().or(tests.old.as_ref())?);
    Some(header::stamp(tests.path.name(), &plain, Product::Tests, &work.header(Product::Tests), None))
}

pub fn landing(context: &Context<'_>, work: &mut Work, job: usize, subject: &str) -> Result<Landing> {
    let project = context.project;
    let (verb, how) = match () {
        () if work.is_committed => ("Restamp", ""),
        () if work.takes_over() => ("Take over", "rebuilt from its spec alone"),
        () if work.is_first_build() => ("Generate", "generated"),
        () if work.sources.iter().any(|source| source.draft.is_some() && source.is_surgical) => {
            ("Update", "updated surgically")
        }
        () if work.sources.iter().any(|source| source.draft.is_some()) => ("Regenerate", "regenerated in full"),
        () if work.needs_mason() => ("Regenerate the tests of", "its new tests pass on the existing code"),
        () => ("Restamp", "restamped; only the spec's bookkeeping had changed"),
    };
    if work.reformatted.is_empty() {
        work.remarks.insert(0, how.to_owned());
        let by_person = work.tests.iter().filter(|tests| !tests.is_masons);
        work.remarks.extend(by_person.map(|tests| format!("{} is a person's and was left as it is", tests.path)));
    }
    let mut changeset =
        Changeset::committed(context, &format!("{verb} {subject}"), &format!("Built from {}.", work.spec_path));

    let mut texts: Vec<(RepoPath, String)> = strategy::kept(context, work)?.into_iter().collect();
    for (path, text) in &mut texts {
        *text = work.reformatted.get(path).unwrap_or(text).clone();
    }
    if work.needs_mason() || work.found.get(&work.behaviour_path) == Some(&None) {
        texts.extend(work.behaviour.clone().map(|behaviour| (work.behaviour_path.clone(), behaviour)));
    }
    let sources = work.sources.iter().filter_map(|source| Some((&source.path, source_text(project, work, source)?)));
    let tests = work.tests.iter().filter_map(|tests| Some((&tests.path, tests_text(project, work, tests)?)));
    for (path, stamped) in sources.chain(tests) {
        texts.push((path.clone(), changeset.text_of(path, stamped)?));
    }
    for (path, text) in texts {
        let found = work.found.get(&path).cloned().flatten();
        if found.is_some() && found == current_hash(project, &path) && work.reformatted.is_empty() {
            let is_original = work.takes_over() && work.sources.iter().any(|source| source.path == path);
            work.remarks.extend(preserve(context, &path, &text, is_original)?);
        }
        changeset.replace(&path, Some(text), found);
    }
    if let Some(amendment) = work.amendment.as_ref().filter(|_| !work.is_committed) {
        let flagged = amendment.accompany(&mut changeset, &work.spec)?;
        work.remarks.extend(flagged.filter(|_| work.reformatted.is_empty()));
    }
    for source in work.sources.iter().filter(|source| source.draft.is_none()) {
        changeset.leave_tail_uncommitted(&source.path);
    }
    let mut landing = changeset.finish(job, subject)?;

    let now = current_hash(project, &work.spec_path);
    let is_amended = work.amendment.as_ref().is_some_and(|amendment| amendment.applies(project));
    if is_amended || work.found.get(&work.spec_path) == Some(&now) {
        landing.replace(&work.spec_path, Some(work.spec.clone()), now);
    } else {
        if !is_spec_committed_anew(project, work) {
            landing.commit_without_writing(&work.spec_path, work.spec.clone());
        }
        if !std::mem::replace(&mut work.is_spec_edited, true) {
            work.remarks.push("the spec was edited during the run, so the file is stale again".to_owned());
        }
    }
    Ok(landing)
}

/// Whether the person has committed a later version of the spec than the one that was built.
fn is_spec_committed_anew(project: &Project, work: &Work) -> bool {
    let at = |commit: &str| Git(project.root()).show(commit, work.spec_path.as_str()).ok().map(|text| hash::of(&text));
    let now = at("HEAD");
    now != work.base.as_deref().and_then(at) && now != Some(hash::of(work.found_spec.as_bytes()))
}

/// Archives a file that is about to be replaced, unless git has it. A stamp does not prove that no person wrote in it.
fn preserve(context: &Context<'_>, path: &RepoPath, new: &str, is_original: bool) -> Result<Option<String>> {
    let old = files::read(&context.project.path(path))?;
    let is_committed = || {
        Git(context.project.root())
            .show("HEAD", path.as_str())
            .is_ok_and(|committed| text::normalise(&committed) == text::normalise(&old))
    };
    if !is_original
        && (header::strip(path.name(), &old) == header::strip(path.name(), new.as_bytes()) || is_committed())
    {
        return Ok(None);
    }
    Ok(Some(format!("the old {path} is in {}", landing::archive(context.project, path, &old)?)))
}
