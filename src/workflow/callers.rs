//! The names that other files take from a file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;

use super::facts::read_text;
use crate::policy::Kind;
use crate::project::RepoPath;
use crate::run::Context;
use crate::syntax::{self, Symbols};

/// JavaScript and TypeScript, which import each other.
pub const SCRIPTS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// In their own case.
pub fn identifiers(text: &str) -> BTreeSet<&str> {
    text.split(|c| !is_in_name(c)).filter(|word| !word.is_empty()).collect()
}

/// The words by which an import names the file.
pub fn import_name(path: &RepoPath) -> String {
    let stands_for_folder = path.extension() == "go" || matches!(path.stem(), "__init__" | "mod" | "index");
    if stands_for_folder && !path.parent().is_root() { path.parent().name().to_owned() } else { path.stem().to_owned() }
}

/// Each top-level name of `text` that another file uses, with one such file. Empty in a language without a grammar.
pub fn names_in_use(context: &Context<'_>, path: &RepoPath, text: &str) -> Result<BTreeMap<String, RepoPath>> {
    let (mut used, symbols) = (BTreeMap::new(), Symbols::of(path.extension(), text).unwrap_or_default());
    let (offered, module) = (symbols.top_level(), import_name(path));
    let is_caller = |other: &&RepoPath| {
        let are_scripts = [path, other].iter().all(|file| SCRIPTS.contains(&file.extension()));
        *other != path
            && (are_scripts || path.extension() == other.extension())
            && matches!(Kind::of(other), Kind::Source | Kind::Tests)
    };
    for other in context.survey()?.snapshot.listing.files.iter().filter(|_| !offered.is_empty()).filter(is_caller) {
        let Some(code) = read_text(context.project, other) else { continue };
        let taken = if path.extension() == "go" && other.parent() == path.parent() {
            identifiers(&code)
        } else if code.contains(&module) {
            taken_from(&module, other.extension(), &code)
        } else {
            continue;
        };
        for name in offered.iter().filter(|name| taken.contains(**name)) {
            used.entry((*name).to_owned()).or_insert_with(|| other.clone());
        }
    }
    Ok(used)
}

/// The names in the code's imports of a module, and those that it reaches through them.
fn taken_from<'a>(module: &str, extension: &str, code: &'a str) -> BTreeSet<&'a str> {
    let statements = syntax::import_statements(extension, code).into_iter().map(|range| &code[range]);
    let statements: Vec<&str> = statements.filter(|statement| super::overlap::mentions(statement, module)).collect();
    if statements.iter().any(|statement| statement.trim_end_matches(';').ends_with('*')) {
        return identifiers(code);
    }
    let mut qualifiers: BTreeSet<&str> = statements.iter().flat_map(|statement| identifiers(statement)).collect();
    let mut taken = qualifiers.clone();
    if extension == "py" {
        (qualifiers, taken) = python_names(module, code);
    }
    for (at, separator) in code.match_indices('.').chain(code.match_indices("::")) {
        let qualifier = code[..at].rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
        if qualifiers.contains(qualifier) || (extension == "rs" && qualifier == module) {
            taken.extend(code[at + separator.len()..].split(|c| !is_in_name(c)).next());
        }
    }
    taken
}

/// The names under which Python code knows the module, and those that it imports from it.
fn python_names<'a>(module: &str, code: &'a str) -> (BTreeSet<&'a str>, BTreeSet<&'a str>) {
    let last = |range: &Range<usize>| code[range.clone()].rsplit('.').next().unwrap_or_default();
    let (mut qualifiers, mut taken) = (BTreeSet::new(), BTreeSet::new());
    for import in syntax::python_imports(code) {
        if import.module.as_ref().is_some_and(|from| last(from) == module) {
            taken.extend(import.names.iter().map(|one| last(&one.name)));
        }
        let whole = import.names.iter().filter(|one| last(&one.name) == module);
        qualifiers.extend(whole.map(|one| last(one.alias.as_ref().unwrap_or(&one.name))));
    }
    (qualifiers, taken)
}

/// Outside Python there are too many ways to export a name for more than its presence to be demanded.
pub fn offers(path: &RepoPath, text: &str, name: &str) -> bool {
    match Symbols::of(path.extension(), text).filter(|_| path.extension() == "py") {
        Some(symbols) => symbols.top_level().contains(name),
        None => identifiers(text).contains(name),
    }
}
