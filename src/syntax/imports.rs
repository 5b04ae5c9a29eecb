//! Where a file imports others.

use std::ops::Range;

use tree_sitter::Node;

fn statements<'a>(root: Node<'a>, text: &str) -> Vec<Node<'a>> {
    let is_import = |node: Node<'_>| match node.kind() {
        "import_statement" | "import_from_statement" | "import_spec" | "use_declaration" => true,
        "export_statement" => node.child_by_field_name("source").is_some(),
        "variable_declarator" => node.child_by_field_name("value").is_some_and(|value| {
            ["require(", "await import("].iter().any(|call| text[value.byte_range()].starts_with(call))
        }),
        _ => false,
    };
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        if is_import(node) { found.push(node) } else { pending.extend(node.named_children(&mut node.walk())) }
    }
    found.reverse();
    found
}

/// In order, at any depth. Empty in a language without a grammar.
pub fn import_statements(extension: &str, text: &str) -> Vec<Range<usize>> {
    let Some(tree) = super::parse(extension, text) else { return Vec::new() };
    statements(tree.root_node(), text).iter().map(Node::byte_range).collect()
}

/// One Python statement. All ranges are bytes of the file.
pub struct PythonImport {
    pub whole: Range<usize>,
    /// What follows `from`.
    pub module: Option<Range<usize>>,
    pub names: Vec<ImportedName>,
}

pub struct ImportedName {
    pub whole: Range<usize>,
    pub name: Range<usize>,
    pub alias: Option<Range<usize>>,
}

pub fn python_imports(text: &str) -> Vec<PythonImport> {
    let Some(tree) = super::parse("py", text) else { return Vec::new() };
    let field = |node: Node<'_>, name| node.child_by_field_name(name).map(|child| child.byte_range());
    let name = |node: Node<'_>| ImportedName {
        whole: node.byte_range(),
        name: field(node, "name").unwrap_or(node.byte_range()),
        alias: field(node, "alias"),
    };
    let import = |node: Node<'_>| PythonImport {
        whole: node.byte_range(),
        module: field(node, "module_name"),
        names: node.children_by_field_name("name", &mut node.walk()).map(name).collect(),
    };
    statements(tree.root_node(), text).into_iter().map(import).collect()
}
