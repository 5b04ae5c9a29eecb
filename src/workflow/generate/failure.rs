//! `.unslop/last-failure/`: what an unfinished job leaves for people and for the next try.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::work::Work;
use crate::header::hash;
use crate::policy::Role;
use crate::project::{self, FAILURES_DIR, Project, RepoPath, files};

/// The person's answers, so that a retry need not ask again.
#[derive(Serialize, Deserialize)]
pub struct Retained {
    /// The hash of the spec on which the answers were given.
    pub found_hash: String,
    pub spec: String,
    pub answered: Vec<(String, bool)>,
    #[serde(default)]
    pub promoted: BTreeMap<String, String>,
    /// The role that may read the report.
    audience: Option<Role>,
    /// The report may quote the old code.
    was_surgical: bool,
}

fn name(spec: &RepoPath) -> String {
    let flat = spec.as_str().replace('/', "--");
    // A file name has at most 255 bytes.
    if flat.len() > 240 { hash::exact(flat.as_bytes()) } else { flat }
}

fn path(project: &Project, spec: &RepoPath, extension: &str) -> PathBuf {
    project.path(FAILURES_DIR).join(format!("{}.{extension}", name(spec)))
}

fn retain(project: &Project, work: &Work, audience: Option<Role>, was_surgical: bool) -> Result<()> {
    project.private_dir(FAILURES_DIR)?;
    let retained = Retained {
        found_hash: hash::of(work.found_spec.as_bytes()),
        spec: work.spec.clone(),
        answered: work.answered.clone(),
        promoted: work.promoted.clone(),
        audience,
        was_surgical,
    };
    files::write(&path(project, &work.spec_path, "json"), &files::encode_record(&retained)?)
}

/// Saves the person's answers at once, so that they outlast the run however it ends.
pub fn keep_answers(project: &Project, work: &Work) -> Result<()> {
    let earlier = retained(project, &work.spec_path);
    retain(
        project,
        work,
        earlier.as_ref().and_then(|kept| kept.audience),
        earlier.is_some_and(|kept| kept.was_surgical),
    )
}

/// Saves a spec that the person approved and that cannot land. Gives a sentence on that.
pub fn keep_approved(project: &Project, spec: &RepoPath, text: &str) -> Result<String> {
    project.private_dir(FAILURES_DIR)?;
    files::write(&path(project, spec, "approved"), text.as_bytes())?;
    Ok(format!("The text that you approved is in {FAILURES_DIR}/{}.approved.", name(spec)))
}

/// Gives a sentence on where things were kept.
pub fn record(project: &Project, work: &Work, audience: Option<Role>, reason: &str) -> Result<String> {
    let spec = &work.spec_path;
    ["md", "drafts"].into_iter().try_for_each(|extension| files::remove(&path(project, spec, extension)))?;
    retain(project, work, audience, work.is_surgical())?;
    files::write(
        &path(project, spec, "md"),
        format!("# Building from {spec} failed\n\n{}\n\n{reason}\n", project::now()).as_bytes(),
    )?;

    let sources = work.sources.iter().map(|source| (&source.path, &source.draft));
    let drafts = sources
        .chain(work.tests.iter().map(|tests| (&tests.path, &tests.draft)))
        .chain([(&work.behaviour_path, &work.behaviour)]);
    for (file, text) in drafts.filter_map(|(file, text)| Some((file, text.as_ref()?))) {
        // The suffix keeps test runners from collecting them.
        files::replace(&path(project, spec, "drafts").join(file.with_suffix(".draft")), text.as_bytes())?;
    }
    Ok(format!(
        "Your files are unchanged. The report is {FAILURES_DIR}/{}.md, and the drafts are beside it.",
        name(spec)
    ))
}

pub fn forget(project: &Project, spec: &RepoPath) -> Result<()> {
    ["json", "md", "drafts"].into_iter().try_for_each(|extension| files::remove(&path(project, spec, extension)))
}

pub fn retained(project: &Project, spec: &RepoPath) -> Option<Retained> {
    files::read_record(&path(project, spec, "json")).ok()?
}

pub fn report_for(project: &Project, work: &Work, role: Role) -> Option<String> {
    let spec = &work.spec_path;
    retained(project, spec).filter(|kept| kept.audience == Some(role) && (work.is_surgical() || !kept.was_surgical))?;
    std::fs::read_to_string(path(project, spec, "md")).ok()
}
