//! Tests that lie inside a source file: Rust's test items, and Vitest's `import.meta.vitest` blocks.

use std::ops::Range;

/// Where they are, with the attributes and comments above each.
pub fn inline_tests(extension: &str, text: &str) -> Vec<Range<usize>> {
    let Some(tree) = super::parse(extension, text) else { return Vec::new() };
    let (mut found, mut bodies) = (Vec::new(), vec![tree.root_node()]);
    while let Some(body) = bodies.pop() {
        let (mut start, mut is_marked) = (None, false);
        for node in body.named_children(&mut body.walk()) {
            let written = &text[node.byte_range()];
            if node.kind() == "attribute_item" || node.kind().contains("comment") {
                let stands_apart = written.starts_with("//!")
                    || text[node.start_byte() + written.trim_end().len()..].starts_with("\n\n");
                if stands_apart && !is_marked && node.kind() != "attribute_item" {
                    start = None;
                    continue;
                }
                start = start.or(Some(node.start_byte()));
                is_marked |= written.starts_with("#[")
                    && (written.starts_with("#[cfg(test)")
                        || written.trim_end_matches(']').split('(').next().is_some_and(|name| name.ends_with("test")));
                continue;
            }
            let start = start.take().unwrap_or(node.start_byte());
            if std::mem::take(&mut is_marked) || written.starts_with("if (import.meta.vitest)") {
                found.push(start..node.end_byte());
            } else if node.kind() == "mod_item" {
                bodies.extend(node.child_by_field_name("body"));
            }
        }
    }
    found.sort_by_key(|range| range.start);
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn test_items_are_found_at_any_depth_of_modules() {
        let text = "fn f() {}\nmod a {\n// why\n#[tokio::test]\nfn t() {}\n}\n#[cfg(not(test))]\nfn g() {}\n#[cfg(test)]\nmod tests {}\n";
        let found: Vec<&str> = super::inline_tests("rs", text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(found, ["// why\n#[tokio::test]\nfn t() {}", "#[cfg(test)]\nmod tests {}"]);
    }
}
