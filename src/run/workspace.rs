//! Workspaces: one folder for each ticket, and one for each run's own checks.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::ticket::{TicketFile, hash_of};
use super::{Context, Document, Order, Place, Summary, Ticket, brief};
use crate::project::{Project, files, home};

/// In each workspace: the run's id, a line break, and the project's root.
const OWNER_FILE: &str = "owner";
/// The names that a run's workspace has while it is made, and while it is removed.
const UNFINISHED: &str = "unfinished";
const SPENT: &str = "spent";

/// Creates the folder for a ticket or a run.
pub(super) fn claim(project: &Project, run: &str, name: &str) -> Result<PathBuf> {
    let (folder, unfinished) = (home::workspaces()?.join(name), aside(run, UNFINISHED)?);
    if !folder.exists() {
        // Made under another name, so that a workspace never exists without its owner.
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&unfinished);
        created.with_context(|| format!("cannot create {}", folder.display()))?;
        std::fs::write(
            unfinished.join(OWNER_FILE),
            [run.as_bytes(), b"\n", project.root().as_os_str().as_bytes()].concat(),
        )?;
        std::fs::rename(unfinished, &folder)?;
    }
    Ok(folder)
}

fn aside(run: &str, phase: &str) -> Result<PathBuf> {
    Ok(home::workspaces()?.join(format!("{run}.{phase}")))
}

fn owner(folder: &Path) -> Option<(String, Project)> {
    let text = std::fs::read_to_string(folder.join(OWNER_FILE)).ok()?;
    text.split_once('\n').map(|(run, root)| (run.to_owned(), Project::at(root.into())))
}

/// The project that a ticket belongs to, for callers that stand outside it.
pub fn project_of(ticket: &str) -> Option<Project> {
    Some(owner(&home::workspaces().ok()?.join(Ticket::ids_in(ticket).next()?))?.1)
}

/// The project that a resolved folder belongs to. A workspace belongs to the project that it copies.
pub fn project_at(folder: &Path) -> Option<Project> {
    match folder.ancestors().find(|above| above.parent().is_some_and(|parent| parent.ends_with(home::WORKSPACES_NAME)))
    {
        Some(workspace) => Some(owner(workspace)?.1),
        None => Project::containing(folder),
    }
}

pub(super) fn open(context: &Context<'_>, order: Order) -> Result<Ticket> {
    let id = super::random_id(super::TICKET_ID_LENGTH)?;
    let folder = claim(context.project, &context.run, &id)?;
    let site = order.tree.map(|contents| context.inventory()?.copy(&folder, &contents)).transpose()?;

    let mut taken = Vec::new();
    let mut place = |document: Document, shelf: &str| -> Result<TicketFile> {
        let path = match document.place {
            Place::InTree(path) => site.as_ref().context("the order has no tree")?.root.join(path),
            Place::Loose { name, text } => {
                let numbered = (2..).map(|number| folder.join(shelf).join(number.to_string()).join(&name));
                let path =
                    std::iter::once(folder.join(shelf).join(&name)).chain(numbered).find(|path| !taken.contains(path));
                let path = path.expect("the candidates never end");
                text.map(|text| files::create(&path, text.as_bytes())).transpose()?;
                taken.push(path.clone());
                path
            }
        };
        path.parent().map(std::fs::create_dir_all).transpose()?;
        Ok(TicketFile { kind: document.kind, about: document.about, becomes: None, initial: hash_of(&path), path })
    };
    let reads = order.inputs.into_iter().map(|input| place(input, "read")).collect::<Result<_>>()?;
    let writes = order
        .outputs
        .into_iter()
        .map(|output| Ok(TicketFile { becomes: output.becomes, ..place(output.document, "write")? }));
    let writes = writes.collect::<Result<_>>()?;

    let (editing, carried) = order.editing.unzip();
    site.as_ref()
        .zip(carried)
        .map(|(site, carried)| super::edits::prepare(&folder, &site.root, carried))
        .transpose()?;

    let Order { job, role, model, subject, task, feedback, .. } = order;
    let (run, brief) = (context.run.clone(), String::new());
    let mut ticket =
        Ticket { id, run, job, role, model, subject, brief, folder, reads, writes, site, editing, is_issued: false };
    ticket.brief = brief::compose(&ticket, &task, feedback.as_deref());
    Ok(ticket)
}

/// Removes this run's folders other than those named, and those of runs that are over, abandoned or without a project.
pub(super) fn sweep(run: &str, kept: &[&str]) -> Result<()> {
    let workspaces = home::workspaces()?;
    [UNFINISHED, SPENT].into_iter().try_for_each(|phase| clear(&aside(run, phase)?))?;
    for name in files::names_in(&workspaces) {
        let folder = workspaces.join(&name);
        let is_spent = owner(&folder).is_some_and(|(owner, project)| {
            if owner == run {
                !kept.contains(&name.as_str())
            } else {
                !Summary::open_ids(&project).contains(&owner)
                    || super::is_old_enough_to_forget(&folder.join(OWNER_FILE))
            }
        });
        if is_spent {
            discard(&folder, run);
        }
    }
    Ok(())
}

/// Removes the copy in which the run's last check ran. Each check gets a new one; build caches stay.
pub(super) fn drop_checked_copy(run: &str) -> Result<()> {
    [super::tree::COPY, super::tree::TEMPORARY]
        .into_iter()
        .try_for_each(|spent| clear(&home::workspaces()?.join(run).join(spent)))
}

/// Moved away first, so that a removal that is interrupted leaves no workspace without an owner.
pub(super) fn discard(folder: &Path, run: &str) {
    // A leftover costs only space, and another process may be sweeping too.
    let _ = aside(run, SPENT)
        .and_then(|spent| std::fs::rename(folder, &spent).map_err(Into::into).and_then(|()| clear(&spent)));
}

/// Removes a folder in which tests may have left read-only folders.
pub(super) fn clear(path: &Path) -> Result<()> {
    files::remove(path).or_else(|_| {
        for entry in walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
            std::fs::set_permissions(entry.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
        files::remove(path)
    })
}
