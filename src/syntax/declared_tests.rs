//! The tests that a JavaScript or TypeScript file is sure to register.

use tree_sitter::Node;

/// Suites are opened this deep.
const MAX_DEPTH: usize = 16;

/// The plain titles of `test(…)` and `it(…)` calls that stand under no condition.
pub fn declared_tests(extension: &str, text: &str) -> Vec<String> {
    let mut titles = Vec::new();
    if let Some(tree) = super::parse(extension, text) {
        collect(tree.root_node(), text, 0, &mut titles);
    }
    titles
}

fn collect(block: Node<'_>, text: &str, depth: usize, titles: &mut Vec<String>) {
    for statement in block.named_children(&mut block.walk()).filter(|node| node.kind() == "expression_statement") {
        let call = statement.named_child(0).filter(|node| node.kind() == "call_expression");
        let Some((callee, arguments)) =
            call.and_then(|call| call.child_by_field_name("function").zip(call.child_by_field_name("arguments")))
        else {
            continue;
        };
        // With options between the title and the function, it may be skipped.
        let arguments: Vec<Node<'_>> = arguments.named_children(&mut arguments.walk()).collect();
        let [title, function] = arguments[..] else { continue };
        let Some(body) = function.child_by_field_name("body") else { continue };
        let callee = &text[callee.byte_range()];
        match callee {
            "describe" | "suite" if depth < MAX_DEPTH => collect(body, text, depth + 1, titles),
            _ if is_runner_function(callee, text) && title.kind() == "string" && title.named_child_count() == 1 => {
                titles.extend(title.named_child(0).map(|fragment| text[fragment.byte_range()].to_owned()));
            }
            _ => {}
        }
    }
}

/// The module's default export is `test`, under whatever name it is given.
fn is_runner_function(name: &str, text: &str) -> bool {
    let binds_module = |line: &str| {
        let words: Vec<&str> = line.split([' ', '=', '(', ')', '\'', '"']).filter(|word| !word.is_empty()).collect();
        matches!(words[..], [_, bound, "require" | "from", "node:test", ..] if bound == name)
    };
    matches!(name, "test" | "it") || text.split(['\n', ';']).any(binds_module)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tests_that_must_run_are_declared() {
        let text = "const t=require('node:test');t('one', () => {});\ndescribe('d', () => { it('two', function () {}); });\n\
            if (x) test('no', () => {});\ntest.skip('no', () => {});\ntest(`no ${x}`, () => {});\nother('no', () => {});\n";
        assert_eq!(declared_tests("js", text), ["one", "two"]);
    }
}
