//! The names that a statement gives a new value, in languages where a later definition silently replaces an earlier.

use tree_sitter::Node;

/// Nodes whose inside binds nothing outside them.
fn has_own_scope(kind: &str) -> bool {
    ["function", "class", "method", "lambda", "comprehension", "generator"].iter().any(|word| kind.contains(word))
}

/// Names are dotted, as in `Owner.member`.
pub fn bound_names(statement: Node<'_>, text: &str) -> Vec<String> {
    let (mut names, mut pending) = (Vec::new(), vec![statement]);
    while let Some(node) = pending.pop() {
        let (kind, field) = (node.kind(), |name| node.child_by_field_name(name));
        let mut targets: Vec<Node<'_>> = match kind {
            "assignment"
            | "augmented_assignment"
            | "assignment_expression"
            | "augmented_assignment_expression"
            | "for_statement" => field("left").into_iter().collect(),
            "update_expression" => field("argument").into_iter().collect(),
            "field_definition" => field("property").into_iter().collect(),
            "import_statement" | "import_from_statement" => {
                node.children_by_field_name("name", &mut node.walk()).collect()
            }
            "delete_statement" | "as_pattern_target" => node.named_children(&mut node.walk()).collect(),
            "variable_declarator" | "named_expression" => field("name").into_iter().collect(),
            _ if kind.ends_with("_definition") || kind.ends_with("_declaration") => field("name").into_iter().collect(),
            _ => Vec::new(),
        };
        while let Some(target) = targets.pop() {
            match target.kind() {
                "aliased_import" => targets.extend(target.child_by_field_name("alias")),
                kind if kind.contains("pattern") && target.named_child_count() > 0 || kind == "expression_list" => {
                    targets.extend(target.named_children(&mut target.walk()));
                }
                _ => names.push(text[target.byte_range()].replace(".prototype.", ".")),
            }
        }
        // `let` and `const` in a block end with it.
        let is_local = |child: &Node<'_>| child.kind() == "lexical_declaration" && kind != "export_statement";
        if !has_own_scope(kind) {
            pending.extend(node.named_children(&mut node.walk()).filter(|child| !is_local(child)));
        }
    }
    names
}
