//! `distill`: from code to a proposed spec.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::approval::{REJECTED, Revision, Showing, until_approved};
use super::interview::{Commission, Purpose};
use super::subject::{Code, Subject};
use super::vetting;
use crate::freshness::stamping;
use crate::header::hash;
use crate::policy::Role;
use crate::project::text::{listed, shell_word};
use crate::project::{RepoPath, files};
use crate::run::script::{Flow, Script};
use crate::run::{Context, FileKind, Order};
use crate::spec::edit::{Editor, edited};
use crate::spec::front::Provenance;
use crate::spec::lineage::INFERRED;
use crate::workflow::callers;
use crate::workflow::facts::{self, loose};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file that people wrote
    path: PathBuf,
}

const TASK: &str = "Distill a spec from existing code. The code will be thrown away, and rebuilt from your spec by someone who never sees \
    it, and its callers and tests must not notice. So record all that a caller can observe: each name that others may import, with its exact \
    signature and defaults; results, errors and side effects; the order in which rules apply; and every entry of any table of data, as a \
    Markdown table. Describe what the code does, even where that looks wrong, and list such places under `uncertain`. Copy no line of code, \
    comment or docstring; signatures, constants and data such as regular expressions are given exactly. Leave out private helpers.";

const FORMAT: &str = "Also give 2 to 5 `non-goals` that the code evidently leaves out, and `uncertain`: a list of `title`, `observation` and \
    `question`, for the few behaviours, at most five, that most look like accidents. If the file ends in a part that should stay people's, such as \
    inline tests or a main block, add `protected-regions: [{marker: START OF ITS FIRST LINE, position: tail}]` and do not describe that part.";

pub const REVIEW_TASK: &str = "This spec was distilled from code. Make it say what the user intends. Ask about each entry of `uncertain` \
    that matters, always recommending today's behaviour, since callers may rely on it, and then remove that field. Change nothing else unless it is wrong.";

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let (subject, code) = script.once("code", |context| {
        let subject = Subject::typed(context, cwd, &arguments.path)?;
        let code = originals(context, &subject)?;
        ensure!(
            subject.found.is_none(),
            "{} exists; /unslop:elicit amends it, and /unslop:takeover builds from it",
            subject.spec
        );
        Ok((subject, code))
    })?;
    let approved = until_approved(script, |script, revision| {
        let text = draft(script, &subject, &code, &[], Some(revision))?;
        let question = format!("Keep this as {}? Its doubts stay open, and the code is not touched.", subject.spec);
        let showing = Showing::of(question, &subject.spec, String::new(), &text);
        Ok((text, showing))
    })?;
    let Some(text) = approved else { return Ok(REJECTED.to_owned()) };
    let (saved, file) = (subject.save(script, &text, "Distill")?, shell_word(code[0].path.as_str()));
    Ok(format!("{saved} /unslop:elicit {file} settles its doubts, and /unslop:takeover {file} also rebuilds the code."))
}

/// The subject's files, which must exist and be people's.
pub fn originals(context: &Context<'_>, subject: &Subject) -> Result<Vec<Code>> {
    let code = subject.code(context)?;
    ensure!(
        code.iter().any(|file| !file.text.trim().is_empty()),
        "there is no code in {}; /unslop:spec starts a new file",
        listed(&subject.targets)
    );
    for Code { path, .. } in &code {
        let is_stamped = stamping::locate(context.project, path, &files::read(&context.project.path(path))?).is_some();
        ensure!(
            !is_stamped,
            "{path} is managed already; /unslop:change changes it, and /unslop:weed keeps a hand edit"
        );
    }
    Ok(code)
}

/// `siblings` are specs that are being distilled at the same time, and that it may depend on.
pub fn draft(
    script: &mut Script<'_>,
    subject: &Subject,
    code: &[Code],
    siblings: &[RepoPath],
    revision: Option<&Revision<String>>,
) -> Flow<String> {
    let order = |context: &Context<'_>| {
        let mut inputs: Vec<_> = code.iter().map(Code::document).collect();
        inputs.push(facts::file_names(context.survey()?, &subject.spec));
        let about = format!("The spec, {}. {} {FORMAT}", subject.spec, vetting::SPEC_FORMAT);
        let outputs = vec![loose(
            FileKind::Spec,
            subject.spec.name(),
            about,
            revision.and_then(|revision| revision.draft.clone()),
        )];
        let others: String =
            siblings.iter().filter(|other| **other != subject.spec).map(|other| format!("\n- {other}")).collect();
        let others =
            if others.is_empty() { others } else { format!(", or among these, which are being written:{others}") };
        let mut used = Vec::new();
        for file in code {
            used.extend(callers::names_in_use(context, &file.path, &file.text)?.into_keys());
        }
        let used = if used.is_empty() {
            String::new()
        } else {
            format!("\nOther files use these names, so describe each, private or not: {}.", used.join(", "))
        };
        let task = format!(
            "{TASK} The code is:\n{}{used}\n\nName in `depends-on` the spec of each file that it imports, if that spec is in the list of files{others}.{}",
            facts::target_line(context.project, &code[0].path),
            revision.map(Revision::briefing).unwrap_or_default()
        );
        Ok(Order::new(Role::Archaeologist, &context.config.models.archaeologist_distill, task).about(
            &code[0].path,
            inputs,
            outputs,
        ))
    };
    script.agent("distill", order, |context, ticket| {
        let vetted = match ticket.text(FileKind::Spec) {
            Ok(draft) => vetting::spec(context, subject, "", &draft, code, siblings)?,
            unread => unread,
        };
        Ok(vetted.and_then(|text| {
            edited(subject.spec.as_str(), &text, |editor| mark(editor, code)).map_err(|error| format!("{error:#}"))
        }))
    })
}

/// Records where the spec came from, and that nobody has confirmed it.
fn mark(editor: &mut Editor, code: &[Code]) -> Result<()> {
    let fields = editor.fields()?;
    for region in &fields.protected_regions {
        let starts_a_line =
            code.iter().flat_map(|file| file.text.lines()).any(|line| line.starts_with(region.marker.trim()));
        ensure!(
            starts_a_line && !region.marker.trim().is_empty(),
            "No line of the code starts with the marker `{}`.",
            region.marker
        );
    }
    editor.remove("non-goals")?;
    fields.non_goals().into_iter().try_for_each(|goal| editor.push("non-goals", &(goal + INFERRED)))?;
    for Code { path, text, .. } in code {
        let source = Provenance {
            path: path.as_str().to_owned(),
            hash: Some(hash::of(text.as_bytes())),
            ..Provenance::default()
        };
        editor.push("distilled-from", &source)?;
    }
    editor.set("intent-approved", "false")
}

/// The interview that follows a distillation. The Architect reads `code`.
pub fn review_of<'a>(subject: &'a Subject, start: String, code: &'a [Code]) -> Commission<'a> {
    let (task, consequence) = (REVIEW_TASK.to_owned(), String::new());
    Commission {
        subject,
        start,
        task,
        request: None,
        code,
        siblings: &[],
        purpose: Purpose::Review,
        operation: "elicit-distill-review",
        consequence,
    }
}
