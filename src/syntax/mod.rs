//! Source code as tree-sitter sees it: whether it parses, and which symbols it holds.

mod bindings;
mod declared_tests;
mod evasions;
mod imports;
mod inline_tests;
mod mocks;
mod symbols;

use serde::de::IgnoredAny;
use tree_sitter::{Language, Node, Parser, Tree};

pub use declared_tests::declared_tests;
pub use evasions::{Evasion, evasions, test_names};
pub use imports::{ImportedName, PythonImport, import_statements, python_imports};
pub use inline_tests::inline_tests;
pub use mocks::{Mock, mocked_modules};
pub use symbols::{Symbols, TOP_LEVEL, symbol_at};

use crate::project::{RepoPath, yaml};

fn language(extension: &str) -> Option<Language> {
    Some(match extension {
        "py" | "pyi" => tree_sitter_python::LANGUAGE.into(),
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE.into(),
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        "rs" => tree_sitter_rust::LANGUAGE.into(),
        "go" => tree_sitter_go::LANGUAGE.into(),
        _ => return None,
    })
}

/// `None` for a language without a grammar here.
pub fn parse(extension: &str, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language(extension)?).ok()?;
    parser.parse(text, None)
}

/// The line of the first syntax error in a file of code, JSON or YAML.
pub fn file_error_line(path: &RepoPath, text: &str) -> Option<usize> {
    let allows_comments = ["tsconfig", "jsconfig", ".vscode/", "devcontainer", "eslintrc"]
        .iter()
        .any(|word| path.as_str().contains(word));
    match path.extension() {
        "json" if !allows_comments => serde_json::from_str::<IgnoredAny>(text).err().map(|error| error.line()),
        "json" | "jsonc" => {
            let parsed = jsonc_parser::parse_to_value(text, &Default::default());
            parsed.err().map(|error| error.line_display())
        }
        // A template is YAML only once it is filled in.
        "yaml" | "yml" if !text.contains("{{") && !text.contains("{%") => {
            let mut first_line = 0;
            text.split("\n---").find_map(|document| {
                let problem = yaml::parse::<IgnoredAny>("", document).err().map(|problem| first_line + problem.line);
                first_line += document.matches('\n').count() + 1;
                problem
            })
        }
        extension => error_line(extension, text),
    }
}

/// The line of the first syntax error, in a language that has a grammar here.
pub fn error_line(extension: &str, text: &str) -> Option<usize> {
    let tree = parse(extension, text)?;
    let mut node = Some(tree.root_node()).filter(Node::has_error)?;
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
        node = child;
    }
    Some(node.start_position().row + 1)
}
