//! What must hold of a spec that an agent has drafted, before a person is asked to read it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::subject::{Code, Subject};
use crate::project::RepoPath;
use crate::project::text::listed;
use crate::run::Context;
use crate::spec::edit::{Editor, edited};
use crate::workflow::{callers, overlap};

pub const SPEC_FORMAT: &str = "Markdown, with separate concerns under separate `## ` headings. Its YAML frontmatter may hold `intent` \
    (one sentence), `depends-on` (paths of specs, from the project's root), `non-goals` (a list), and `rejected` (a list of `title` and \
    `rationale`, for what the user turned down). Quote any YAML value that holds `: ` or `#`, or starts with a backtick. Keep any other \
    field as it is; approval and history are recorded for you.";

/// The draft with the lineage of the text that it started from. The inner error is feedback for its author.
pub fn spec(
    context: &Context<'_>,
    subject: &Subject,
    start: &str,
    draft: &str,
    code: &[Code],
    siblings: &[RepoPath],
) -> Result<Result<String, String>> {
    let text = match with_lineage(&subject.spec, start, draft) {
        Ok(text) => text,
        Err(complaint) => return Ok(Err(complaint)),
    };
    let mut drafts: BTreeMap<_, _> = siblings.iter().map(|sibling| (sibling.clone(), Some(String::new()))).collect();
    drafts.insert(subject.spec.clone(), Some(text.clone()));
    let mut faults = in_project(context, drafts, std::slice::from_ref(subject))?;
    faults.extend(copied_code(&text, code));
    let named = callers::identifiers(&text);
    for Code { path, text: source, .. } in code {
        let mut used = callers::names_in_use(context, path, source)?;
        used.retain(|name, _| !named.contains(name.as_str()));
        let uses = used.iter().map(|(name, user)| format!("`{name}` (in {user})"));
        faults.extend(
            (!used.is_empty())
                .then(|| format!("It must describe these names of {path}, which other files use: {}.", listed(uses))),
        );
    }
    Ok(if faults.is_empty() { Ok(text) } else { Err(faults.join("\n")) })
}

pub fn with_lineage(path: &RepoPath, start: &str, draft: &str) -> Result<String, String> {
    let vetted = edited(path.as_str(), draft, |editor| {
        anyhow::ensure!(!editor.body()?.trim().is_empty(), "{path} has no body.");
        editor.keep_lineage_of(&Editor::open(path.as_str(), start.as_bytes())?)?;
        let is_bare = |rejection: &crate::spec::front::Rejection| {
            rejection.rationale.as_deref().is_none_or(|why| why.trim().is_empty())
        };
        let was_bare = Editor::open("", start.as_bytes())?.fields()?.rejected.iter().any(is_bare);
        anyhow::ensure!(
            was_bare || !editor.fields()?.rejected.iter().any(is_bare),
            "Each entry of `rejected` needs a `rationale`."
        );
        Ok(())
    });
    vetted.map_err(|error| format!("{error:#}"))
}

/// What would be wrong with these specs if the drafts were written: missing dependencies, cycles, other targets.
pub fn in_project(
    context: &Context<'_>,
    drafts: BTreeMap<RepoPath, Option<String>>,
    subjects: &[Subject],
) -> Result<Vec<String>> {
    let drafted = context.with_drafts(drafts);
    let (catalog, mut faults) = (&drafted.survey()?.catalog, Vec::new());
    for subject in subjects {
        let Some(spec) = catalog.spec_index(subject.spec.as_str()).map(|index| &catalog.specs[index]) else { continue };
        faults.extend(spec.problems.iter().map(ToString::to_string));
        if spec.problems.is_empty() && !subject.targets.is_empty() && spec.targets != subject.targets {
            faults.push(format!(
                "{} must manage {}, but names {}.",
                spec.path,
                listed(&subject.targets),
                listed(&spec.targets)
            ));
        }
    }
    Ok(faults)
}

/// The Builder reads specs, and must not get the old code through them.
pub fn copied_code(text: &str, code: &[Code]) -> Option<String> {
    code.iter().find_map(|Code { path, text: source, .. }| {
        let lines = overlap::copied_lines(text, source);
        (!lines.is_empty()).then(|| {
            format!(
                "It copies these lines of {path}: {}. Whoever rebuilds the code must not see it. Say what they do in your own words, \
                 and put data in a Markdown table.",
                listed(lines)
            )
        })
    })
}
