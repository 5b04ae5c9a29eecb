//! Committing work that was done beside the person's uncommitted changes, and not those.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::changes::Changes;
use super::inspection::Inspection;
use crate::project::text::listed;
use crate::project::{RepoPath, files};
use crate::run::edits::{Edit, Edits, contents_with};
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Checkpoint, Contents, Context, committed, rebase};

/// What to commit for each file in which the person has uncommitted edits, where the two changes can be told apart.
pub fn own_parts(context: &Context<'_>, edits: &Edits) -> BTreeMap<RepoPath, String> {
    let own_part = |(path, edit): (&RepoPath, &Edit)| {
        let committed = committed::bytes(context.project, path)?;
        let present = files::read(&context.project.path(path)).ok().filter(|present| *present != committed)?;
        Some((path.clone(), rebase::merged(context, &present, &edit.bytes()?, &committed)?))
    };
    edits.iter().filter_map(own_part).collect()
}

/// The commit will lack the person's changes, and must pass too. Gives the files in which it cannot lack them.
fn require_sound(context: &Context<'_>, edits: &Edits) -> Result<Vec<RepoPath>> {
    let uncommitted = Changes::since(context, "HEAD")?;
    if uncommitted.0.is_empty() {
        return Ok(Vec::new());
    }
    let (before, mut after) = (uncommitted.before(Contents::default()), contents_with(edits));
    let own = own_parts(context, edits);
    let is_entangled = |path: &&RepoPath| uncommitted.0.contains_key(*path) && !own.contains_key(*path);
    let entangled = edits.keys().filter(is_entangled).cloned().collect();
    after.changed.extend(own.into_iter().map(|(path, text)| (path, Some(text.into_bytes()))));
    after.changed = before.changed.clone().into_iter().chain(after.changed).collect();
    let failed = Inspection::of(context, before, after, &[])?.failed;
    ensure!(
        failed.is_empty(),
        "It passes only with your uncommitted changes ({}), so its commit would not. Commit those first.\n{}",
        listed(uncommitted.0.keys()),
        failed.join("\n")
    );
    Ok(entangled)
}

pub fn vet(script: &mut Script<'_>, subject: &str, edits: &Edits) -> Flow<()> {
    let entangled: Vec<RepoPath> = script.once("alone", |context| require_sound(context, edits))?;
    if entangled.is_empty() {
        return Ok(());
    }
    let files = listed(entangled);
    let question = format!("{subject} builds on your uncommitted work in {files}. Commit that with it?");
    let options = [("include", "Yes, commit both"), ("stop", "No, commit nothing")];
    match script.ask("entangled", |_| Ok(Checkpoint::new(0, subject, question, &options, b"")))?.option.as_str() {
        "include" => Ok(()),
        _ => Err(Halt::Failed(format!("It cannot be committed without your work in {files}."))),
    }
}
