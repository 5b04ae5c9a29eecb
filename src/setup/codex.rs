//! `init --codex`: a skill that plays the run protocol, with each role's text beside it. Each file ends in a seal, which
//! tells it from one that a person made or edited.

use std::path::Path;

use anyhow::{Result, ensure};

use super::plan::Plan;
use super::plugin;
use crate::header::hash;
use crate::project::text::{self, listed};
use crate::project::{Project, files, resolve};

pub const FOLDER: &str = ".agents/skills/unslop";
pub const LIMITS: &str = "Codex runs without unslop's hooks: reads are not prevented, and writes are only audited, by `run next` and `check`.";
const SKILL_FILE: &str = "SKILL.md";
const SEAL: &str = "\n<!-- `unslop-guard init` renews this file unless it is edited. ";

/// The hash covers the name, since a copy under another name is the person's.
fn sealed(name: &str, body: &str) -> String {
    format!("{body}{SEAL}{} -->\n", hash::of(format!("{name}\n{body}").as_bytes()))
}

/// The name and text of each of this version's files.
fn carried() -> Vec<(String, String)> {
    let roles = plugin::FILES.iter().filter_map(|(path, text)| {
        let craft = text.split_once("\n---\n").map_or(*text, |(_, body)| body.trim_start());
        Some((format!("roles/{}", path.strip_prefix("agents/")?), craft))
    });
    let all = roles.chain([(SKILL_FILE.to_owned(), include_str!("codex.md"))]);
    all.map(|(name, body)| (name.clone(), sealed(&name, body))).collect()
}

/// The text of a file of the skill. `None` for a link, and for what a link puts outside the project.
fn read(project: &Project, name: &str) -> Option<String> {
    let path = project.path(FOLDER).join(name);
    let bytes = files::read(&path).ok().filter(|_| !path.is_symlink() && is_inside(project, &path))?;
    String::from_utf8(text::normalise(&bytes).into_owned()).ok()
}

fn is_inside(project: &Project, path: &Path) -> bool {
    resolve::follow(path).starts_with(project.root())
}

fn is_taken(project: &Project, name: &str) -> bool {
    project.path(FOLDER).join(name).symlink_metadata().is_ok()
}

/// The files that are as some version of `init` wrote them.
fn untouched(project: &Project) -> Vec<String> {
    let roles = files::names_in(&project.path(FOLDER).join("roles")).into_iter().map(|name| format!("roles/{name}"));
    let is_intact = |name: &String| {
        let text = read(project, name).unwrap_or_default();
        text.rsplit_once(SEAL).is_some_and(|(body, _)| sealed(name, body) == text)
    };
    roles.chain([SKILL_FILE.to_owned()]).filter(is_intact).collect()
}

pub fn is_installed(project: &Project) -> bool {
    read(project, SKILL_FILE).is_some_and(|text| text.contains(SEAL)) || !untouched(project).is_empty()
}

/// The files that `install` would write.
pub fn outdated(project: &Project) -> Vec<(String, String)> {
    let ours = untouched(project);
    let is_due = |(name, text): &(String, String)| {
        !is_taken(project, name) || (ours.contains(name) && read(project, name).as_ref() != Some(text))
    };
    carried().into_iter().filter(is_due).collect()
}

/// Replaces what any other version wrote, and nothing else.
pub fn install(plan: &mut Plan, project: &Project) -> Result<Vec<String>> {
    let (folder, ours, carried) = (project.path(FOLDER), untouched(project), carried());
    ensure!(
        is_inside(project, &folder) && is_inside(project, &folder.join("roles")),
        "a link takes {FOLDER} outside the project; remove the link, and run `init --codex` again"
    );
    ensure!(
        is_installed(project) || !is_taken(project, SKILL_FILE),
        "{FOLDER} holds a skill that `init` did not write; move it, and run `init --codex` again"
    );
    let retired = ours.iter().filter(|name| !carried.iter().any(|(known, _)| known == *name));
    retired.for_each(|name| plan.remove(&folder.join(name)));
    outdated(project).into_iter().for_each(|(name, text)| plan.write(&folder.join(name), text));
    let names = carried.iter().map(|(name, _)| name);
    let kept: Vec<_> = names.filter(|name| is_taken(project, name) && !ours.contains(name)).collect();
    let remark = if kept.is_empty() { String::new() } else { format!(" (kept your own {})", listed(kept)) };
    Ok(vec![format!("Codex skill: {FOLDER}{remark}"), LIMITS.to_owned()])
}

/// Removes what `init` wrote, and says what became of the folder.
pub fn remove(project: &Project) -> Result<Option<String>> {
    let (folder, ours) = (project.path(FOLDER), untouched(project));
    if ours.is_empty() {
        return Ok(None);
    }
    ours.iter().try_for_each(|name| files::remove(&folder.join(name)))?;
    for emptied in folder.join("roles").ancestors().take_while(|above| *above != project.root()) {
        // It stays if it holds anything else.
        let _ = is_inside(project, emptied).then(|| std::fs::remove_dir(emptied));
    }
    Ok(Some(if folder.exists() {
        format!("Took the files that `init` wrote out of {FOLDER}. The rest is yours, and stays.")
    } else {
        format!("Removed {FOLDER}")
    }))
}
