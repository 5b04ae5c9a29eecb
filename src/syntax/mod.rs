//! Source code as tree-sitter sees it: whether it parses, and which symbols it holds.

mod symbols;

use tree_sitter::{Language, Node, Parser, Tree};

pub use symbols::{Symbols, TOP_LEVEL};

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

/// The line of the first syntax error, in a language that has a grammar here.
pub fn error_line(extension: &str, text: &str) -> Option<usize> {
    let tree = parse(extension, text)?;
    let mut node = Some(tree.root_node()).filter(Node::has_error)?;
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
        node = child;
    }
    Some(node.start_position().row + 1)
}
