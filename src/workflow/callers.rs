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

fn stands_for_folder(path: &RepoPath) -> bool {
    (path.extension() == "go" || matches!(path.stem(), "__init__" | "mod" | "index")) && !path.parent().is_root()
}

/// The word by which an import names the file.
pub fn import_name(path: &RepoPath) -> String {
    if stands_for_folder(path) { path.parent().name().to_owned() } else { path.stem().to_owned() }
}

/// Each top-level name of `text` that another file uses, with one such file. Empty in a language without a grammar.
pub fn names_in_use(context: &Context<'_>, path: &RepoPath, text: &str) -> Result<BTreeMap<String, RepoPath>> {
    let (mut used, symbols) = (BTreeMap::new(), Symbols::of(path.extension(), text).unwrap_or_default());
    let offered = symbols.top_level();
    let can_import = |other: &&RepoPath| {
        let are_scripts = [path, other].iter().all(|file| SCRIPTS.contains(&file.extension()));
        *other != path
            && (are_scripts || path.extension() == other.extension())
            && matches!(Kind::of(other), Kind::Source | Kind::Tests)
    };
    let files = context.survey()?.snapshot.listing.files.iter().filter(|_| !offered.is_empty()).filter(can_import);
    let callers: Vec<Caller<'_>> =
        files.filter_map(|path| Some(Caller { path, code: read_text(context.project, path)? })).collect();

    // A package that imports everything from the file offers it under its own name too.
    let mut modules = vec![import_name(path)];
    let packages = callers.iter().filter(|caller| stands_for_folder(caller.path) && caller.takes_all_of(&modules[0]));
    modules.extend(packages.map(|package| import_name(package.path)).collect::<Vec<_>>());
    for caller in &callers {
        let is_same_package = path.extension() == "go" && caller.path.parent() == path.parent();
        let mut taken: BTreeSet<&str> = modules.iter().flat_map(|module| caller.taken_from(module)).collect();
        if is_same_package || modules.iter().any(|module| caller.takes_all_of(module)) {
            taken.extend(caller.undeclared_names());
        }
        for name in offered.intersection(&taken) {
            used.entry((*name).to_owned()).or_insert_with(|| caller.path.clone());
        }
    }
    Ok(used)
}

struct Caller<'a> {
    path: &'a RepoPath,
    code: String,
}

impl Caller<'_> {
    fn imports_of(&self, module: &str) -> Vec<&str> {
        let statements =
            self.code.contains(module).then(|| syntax::import_statements(self.path.extension(), &self.code));
        let statements = statements.into_iter().flatten().map(|range| &self.code[range]);
        statements.filter(|statement| identifiers(statement).is_superset(&identifiers(module))).collect()
    }

    fn takes_all_of(&self, module: &str) -> bool {
        let is_glob =
            |import: &&str| import.trim_end_matches(';').ends_with('*') || import.starts_with("export * from");
        self.imports_of(module).iter().any(is_glob)
    }

    fn undeclared_names(&self) -> BTreeSet<&str> {
        let symbols = Symbols::of(self.path.extension(), &self.code).unwrap_or_default();
        let declared = symbols.top_level();
        identifiers(&self.code).into_iter().filter(|name| !declared.contains(name)).collect()
    }

    /// The names in its imports of a module, and those that it reaches through them.
    fn taken_from(&self, module: &str) -> BTreeSet<&str> {
        let (code, extension) = (&self.code, self.path.extension());
        let imported: BTreeSet<&str> = self.imports_of(module).into_iter().flat_map(identifiers).collect();
        let (qualifiers, mut taken) = if extension == "py" && !imported.is_empty() {
            python_names(module, code)
        } else {
            (imported.clone(), imported)
        };
        for (at, separator) in code.match_indices('.').chain(code.match_indices("::")) {
            let qualifier = code[..at].rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
            if qualifiers.contains(qualifier) || (extension == "rs" && qualifier == module) {
                taken.extend(code[at + separator.len()..].split(|c| !is_in_name(c)).next());
            }
        }
        taken
    }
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
