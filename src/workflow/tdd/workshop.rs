//! What the tester's and the developer's tickets share: a copy of the project to edit, and the rule for editing it.

use super::Job;
use super::draft::{Draft, rebased};
use super::scenarios::task_document;
use crate::policy::Editing;
use crate::run::edits::Edits;
use crate::run::{Content, Contents, Context, FileKind, Order};
use crate::workflow::facts::{self, loose};

/// Completes an order for a role that edits a copy of the project.
pub fn furnished(context: &Context<'_>, mut order: Order, job: &Job<'_>, editing: Editing, draft: &Draft) -> Order {
    order.inputs.push(task_document(job.task));
    order.inputs.extend(job.scenarios.documents("The scenarios that the user approved."));
    order.inputs.extend(facts::guidance(context.project, &[]));
    let (mut edits, mut notes) = (Edits::new(), draft.notes.clone());
    for (path, edit) in &draft.edits {
        if let Some(edit) = rebased(context, path, edit) {
            edits.insert(path.clone(), edit);
            continue;
        }
        notes.push(format!("{path} has changed, so your edit to it was undone. Make it again, and keep what is new."));
        if let Some(Content::Text(text)) = &edit.content {
            let about = format!("Your earlier version of {path}.");
            order.inputs.push(loose(FileKind::Changes, path.name(), about, Some(text.clone())));
        }
    }
    notes.extend((!edits.is_empty()).then(|| "Your earlier edits are in the copy.".to_owned()));
    notes.push(facts::runner_line(context));
    order.task += &format!("\n\n{}", notes.join("\n"));
    let tree = Some(Contents { is_committed: true, ..Contents::default() });
    Order { tree, editing: Some((editing, edits)), ..order }
}
