//! Surgical mode: only the symbols that a change to the spec governs may differ afterwards.

use bstr::ByteSlice;

use super::work::{Source, Work};
use crate::project::text::{self, listed};
use crate::project::yaml;
use crate::spec::sections;
use crate::syntax::{self, Symbols, TOP_LEVEL};
use crate::workflow::overlap;

pub const SCOPE_FORMAT: &str = "A YAML list of the existing symbols that the Builder may change or remove, spelled as in changes.md. \
    A class or type covers its members. New symbols need no entry. Every symbol left out must come back byte for byte, so list \
    private helpers that the change may reach too. `[\"*\"]` opens everything.";
const EVERYTHING: &str = "*";

fn surgical_sources(work: &Work) -> impl Iterator<Item = (&Source, &str)> {
    work.sources.iter().filter(|source| source.is_surgical).filter_map(|source| Some((source, source.old.as_deref()?)))
}

fn symbol_names(work: &Work) -> Vec<String> {
    surgical_sources(work)
        .filter_map(|(source, old)| Symbols::of(source.path.extension(), old))
        .flat_map(|symbols| symbols.names().cloned().collect::<Vec<_>>())
        .collect()
}

fn versions(work: &Work) -> Option<(String, String)> {
    let normal = |saved: &str| text::normalise(saved.as_bytes()).to_str_lossy().into_owned();
    Some((normal(work.built_spec.as_deref()?), normal(&work.spec)))
}

/// What changed since the code was built, and the names of its symbols. It holds none of the code's text.
pub fn briefing(work: &Work) -> Option<String> {
    surgical_sources(work).next()?;
    let (old, new) = versions(work)?;
    let diff = sections::diff_of_specs(&old, &new);
    let or_none = |items: &[String]| if items.is_empty() { "none".to_owned() } else { items.join(", ") };
    let mut lines = vec![
        "# What changed since the code was built\n".to_owned(),
        format!("Changed sections: {}", or_none(&diff.changed)),
        format!("Unchanged sections: {}", or_none(&diff.unchanged)),
        format!("Other causes: {}\n", or_none(&work.other_causes)),
    ];
    lines.extend(text::diff("before", &old, "now", &new).lines().map(|line| format!("    {line}")));
    for (source, old) in surgical_sources(work) {
        lines.push(format!("\n## Symbols of {}", source.path));
        match Symbols::of(source.path.extension(), old) {
            Some(symbols) => lines.extend(symbols.names().map(|name| format!("- {}", text::one_line(name)))),
            None => lines.push(
                "Not known for this file. Unless the scope is `[\"*\"]`, at least half of its lines must survive."
                    .to_owned(),
            ),
        }
    }
    Some(lines.join("\n") + "\n")
}

/// The symbols that may change, from the Archaeologist's scope file. Without one, they are those
/// that the changed sections or the concrete spec name, or else all.
pub fn scope(work: &Work, written: Option<&str>, concrete: &str) -> Result<Option<Vec<String>>, String> {
    let known = symbol_names(work);
    let Some(written) = written else {
        let (old, new) = versions(work).unwrap_or_default();
        let changed = sections::diff_of_specs(&old, &new).changed;
        let sections = sections::split(&old)
            .into_iter()
            .chain(sections::split(&new))
            .filter(|section| changed.contains(&section.title));
        let text = sections
            .fold(concrete.to_owned(), |text, section| format!("{text}\n{}\n{}", section.title, section.content));
        let named: Vec<_> = known
            .into_iter()
            .filter(|name| name != TOP_LEVEL && overlap::mentions(&text, name.rsplit('.').next().unwrap_or(name)))
            .collect();
        return Ok((!named.is_empty()).then_some(named));
    };
    let names: Vec<String> =
        yaml::parse::<Option<_>>("scope.yaml", written).map_err(|problem| problem.to_string())?.unwrap_or_default();
    Ok((!names.iter().any(|name| name == EVERYTHING)).then_some(names))
}

/// What the Builder is told that it may change.
pub fn permission(work: &Work) -> String {
    match &work.scope {
        None => "Change only what the spec's change calls for.".to_owned(),
        Some(names) => format!(
            "Of the existing symbols you may change only: {}. You may add new symbols and change imports. \
             Every other symbol must stay byte for byte, with the comments above it.",
            if names.is_empty() { "none".to_owned() } else { text::one_line(&names.join(", ")).into_owned() }
        ),
    }
}

/// How a new text oversteps the scope, if it does.
pub fn violation(work: &Work, source: &Source, new: &str) -> Option<String> {
    let (old, scope) = source.old.as_deref().filter(|_| source.is_surgical).zip(work.scope.as_ref())?;
    let (path, extension) = (&source.path, source.path.extension());
    let Some(before) = Symbols::of(extension, old) else {
        let surviving: std::collections::HashSet<&str> = new.lines().collect();
        let (kept, lost): (Vec<&str>, Vec<&str>) =
            old.lines().filter(|line| !line.trim().is_empty()).partition(|line| surviving.contains(line));
        return (lost.len() > kept.len()).then(|| {
            format!(
                "{path} lost {} of its {} lines; at least half must stay as they are.",
                lost.len(),
                lost.len() + kept.len()
            )
        });
    };
    let Some(after) = Symbols::of(extension, new) else {
        return Some(format!(
            "{path} has a syntax error near line {}.",
            syntax::error_line(extension, new).unwrap_or(1)
        ));
    };
    let is_open = |name: &str| {
        scope
            .iter()
            .any(|open| name.strip_prefix(open.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    };
    let changed: Vec<&String> = before.changed_in(&after).filter(|name| !is_open(name)).collect();
    (!changed.is_empty()).then(|| {
        format!(
            "In {path}, these symbols are outside the scope but changed or went: {}. Put them back byte for byte, and define none of them again.",
            listed(changed)
        )
    })
}
