//! `promote`: a lasting concrete spec that describes the code as it is.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::approval::{REJECTED, Showing, until_approved};
use super::subject::{Code, Subject};
use super::vetting;
use crate::policy::Role;
use crate::project::RepoPath;
use crate::project::text::{self, listed};
use crate::run::landing::current_hash;
use crate::run::script::{Flow, Script};
use crate::run::{Context, FileKind, Order};
use crate::spec::edit::edited;
use crate::spec::front::Parts;
use crate::spec::{names, sections};
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::{self, loose, read_text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A spec, or its file
    spec: PathBuf,
}

const TASK: &str = "Describe how this code works, so that a rebuild which never sees it keeps the same approach. Give the algorithm, the \
    data structures and the reasons for them in prose or pseudocode. Copy no line of the code, other than signatures.";
const FORMAT: &str = "The concrete spec. Markdown without frontmatter: `## Strategy` (required), `## Type Sketch`, and `## Pattern` or \
    `## Lowering Notes` if they help.";

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    describe(script, cwd, &arguments.spec)
}

pub fn describe(script: &mut Script<'_>, cwd: &Path, typed: &Path) -> Flow<String> {
    type Found = (Subject, Vec<Code>, RepoPath, String, Option<String>);
    let (subject, code, path, old, found): Found = script.once("subject", |context| {
        let (subject, catalog) = (Subject::existing(context, cwd, typed)?, &context.survey()?.catalog);
        let code = subject.code(context)?;
        ensure!(
            !code.is_empty(),
            "there is no code to describe yet; /unslop:generate builds {}",
            listed(&subject.targets)
        );
        let existing = catalog
            .spec_index(subject.spec.as_str())
            .and_then(|index| catalog.concretes_of(&catalog.specs[index]).next());
        let path = existing.map_or_else(|| names::concrete_beside(&subject.spec), |concrete| concrete.path.clone());
        let (old, found) =
            (read_text(context.project, &path).unwrap_or_default(), current_hash(context.project, &path));
        Ok((subject, code, path, old, found))
    })?;
    let approved = until_approved::<String>(script, |script, revision| {
        let order = |context: &Context<'_>| {
            let mut inputs = vec![facts::spec_document(&subject.spec, &subject.text())];
            inputs.extend(code.iter().map(Code::document));
            let start = revision.draft.clone().or_else(|| Some(old.clone()).filter(|old| !old.is_empty()));
            let order = Order::new(
                Role::Archaeologist,
                &context.config.models.archaeologist,
                TASK.to_owned() + &revision.briefing(),
            );
            Ok(order.about(listed(&subject.targets), inputs, vec![loose(FileKind::Impl, path.name(), FORMAT, start)]))
        };
        let text: String = script.agent("describe", order, |_, ticket| {
            Ok(ticket
                .text(FileKind::Impl)
                .and_then(|draft| lasting(&subject, &old, &draft, &code).map_err(|error| format!("{error:#}"))))
        })?;
        let showing =
            Showing::of(format!("Keep this as {path}? Every rebuild will follow it."), &path, old.clone(), &text);
        Ok((text, showing))
    })?;
    let Some(text) = approved else { return Ok(REJECTED.to_owned()) };
    let remarks = script.land("save", |context| {
        let mut changeset = Changeset::committed(context, &format!("Promote {path}"), "");
        let saved = changeset.read(&path).unwrap_or_default();
        changeset.replace(&path, Some(text::saved_like(saved.as_bytes(), &text)), found);
        changeset.into_landing(&path)
    })?;
    Ok([vec![format!("{path} is committed")], remarks].concat().join("; ") + ".")
}

/// The draft's body under the frontmatter that people gave the file, if any.
fn lasting(subject: &Subject, old: &str, draft: &str, code: &[Code]) -> Result<String> {
    let body = Parts::split("the concrete spec", draft)?.body;
    let has_strategy = sections::split(body)
        .iter()
        .any(|part| part.title.eq_ignore_ascii_case("Strategy") && !part.content.is_empty());
    ensure!(has_strategy, "The concrete spec needs a `## Strategy` section with text in it.");
    vetting::copied_code(body, code).map_or(Ok(()), |complaint| Err(anyhow::Error::msg(complaint)))?;
    let frontmatter = &old[..old.len() - Parts::split("", old)?.body.len()];
    edited("the concrete spec", &[frontmatter, body].concat(), |editor| {
        editor.set("source-spec", &serde_json::to_string(&subject.spec)?)?;
        editor.set("ephemeral", "false")?;
        // A person has approved it, so no build may replace it.
        editor.remove("generated-hash")
    })
}
