//! What goes into an order for a role that gets a copy of the project.

use crate::policy::{PLAN_FOLDERS, Role};
use crate::run::{Contents, Context, Document, Order};
use crate::workflow::facts;

/// Leaves the plans out of a copy. An agent gets the part that concerns it, and a new mark outdates no test run.
pub fn without_plans(context: &Context<'_>, mut contents: Contents) -> Contents {
    let entries = PLAN_FOLDERS.iter().flat_map(|folder| walkdir::WalkDir::new(context.project.path(folder))).flatten();
    let paths =
        entries.filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| context.project.relative(entry.path()));
    contents.changed.extend(paths.map(|path| (path, None)));
    contents
}

/// An order for a role that studies a copy of the project, and writes only its own documents.
pub fn study(context: &Context<'_>, role: Role, model: &str, task: String, copy: Contents) -> Order {
    Order { tree: Some(without_plans(context, copy)), ..Order::new(role, model, task) }
}

/// The principles, and the skills that apply to every file.
pub fn guidance(context: &Context<'_>) -> Vec<Document> {
    facts::guidance(context.project, &[])
}
