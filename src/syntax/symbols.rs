//! A file cut into named pieces, so that two versions can be compared piece by piece.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::{Node, Tree};

use super::bindings::bound_names;

/// The name of all statements that declare nothing, taken together.
pub const TOP_LEVEL: &str = "(top-level code)";
/// Classes, modules and `impl` blocks are opened this deep.
const MAX_DEPTH: usize = 4;

/// Each symbol's exact text, with the comments and attributes above it. A member is `Owner.member`;
/// its owner's text is what remains around the members. Imports are no symbols.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    /// One name may have several pieces, such as overloads and `impl` blocks.
    pieces: BTreeMap<String, Vec<String>>,
    /// How often each name is given a value.
    bindings: BTreeMap<String, usize>,
}

impl Symbols {
    /// `None` if the language has no grammar here, or the text does not parse.
    pub fn of(extension: &str, text: &str) -> Option<Self> {
        let tree = super::parse(extension, text).filter(|tree| !tree.root_node().has_error())?;
        let mut symbols = Self::default();
        symbols.collect(tree.root_node(), "", text, 0);
        if matches!(extension, "rs" | "go") {
            // Their compilers refuse a second definition.
            symbols.bindings.clear();
        }
        Some(symbols)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.pieces.keys()
    }

    /// The names that other files could import, those that it imports itself included.
    pub fn top_level(&self) -> BTreeSet<&str> {
        let names = self.names().chain(self.bindings.keys()).map(|name| name.trim_start_matches("module."));
        let is_name = |name: &&str| *name != "_" && *name != "exports" && !name.contains(['.', '(', '[']);
        names.map(|name| name.trim_start_matches("exports.")).filter(is_name).collect()
    }

    /// The symbols that a later version of the file has changed, dropped or defined once more.
    pub fn changed_in<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = &'a String> {
        self.names().filter(|name| {
            let mut candidates = later.pieces.get(*name).into_iter().flatten();
            let is_kept = self.pieces[*name].iter().all(|piece| candidates.any(|candidate| candidate == piece));
            !is_kept || (*name != "_" && later.bindings.get(*name) > self.bindings.get(*name))
        })
    }

    /// The imported names that a later version of the file defines itself.
    pub fn shadowed_in<'a>(&'a self, later: &'a Self) -> impl Iterator<Item = &'a String> {
        self.bindings.keys().filter(|name| !self.pieces.contains_key(*name) && later.pieces.contains_key(*name))
    }

    fn add(&mut self, name: &str, text: &str) {
        self.pieces.entry(name.to_owned()).or_default().push(text.trim_end().to_owned());
    }

    fn collect(&mut self, body: Node<'_>, owner: &str, text: &str, depth: usize) {
        // The start of the comments and attributes above, and the row on which they end.
        let mut lead: Option<(usize, usize)> = None;
        for node in body.named_children(&mut body.walk()) {
            let start = lead.take().filter(|(_, row)| row + 1 >= node.start_position().row);
            let start = start.map_or(node.start_byte(), |(start, _)| start);
            let kind = node.kind();
            if kind.contains("comment") || matches!(kind, "attribute_item" | "decorator") {
                let ends_with_newline = node.end_position().column == 0;
                lead = Some((start, node.end_position().row - usize::from(ends_with_newline)));
                continue;
            }
            let qualified = |name: String| if owner.is_empty() { name } else { format!("{owner}.{name}") };
            for name in bound_names(node, text) {
                *self.bindings.entry(qualified(name)).or_default() += 1;
            }
            if is_import(node, text) {
                continue;
            }
            let declaration = unwrapped(node);
            let Some(name) = name(declaration, text) else {
                self.add(if owner.is_empty() { TOP_LEVEL } else { owner }, &text[start..node.end_byte()]);
                continue;
            };
            let name = qualified(name);
            match members(declaration).filter(|_| depth < MAX_DEPTH) {
                Some(members) => {
                    self.add(&name, &text[start..members.start_byte()]);
                    self.collect(members, &name, text, depth + 1);
                }
                None => self.add(&name, &text[start..node.end_byte()]),
            }
        }
    }
}

/// The name that [`Symbols`] gives to the declaration around a byte.
pub fn symbol_at(tree: &Tree, text: &str, offset: usize) -> Option<String> {
    let (mut names, mut body) = (Vec::new(), Some(tree.root_node()));
    while let Some(node) =
        body.and_then(|body| body.first_named_child_for_byte(offset)).filter(|node| node.start_byte() <= offset)
    {
        let declaration = unwrapped(node);
        names.extend(name(declaration, text));
        body = members(declaration).filter(|_| names.len() <= MAX_DEPTH);
    }
    (!names.is_empty()).then(|| names.join("."))
}

fn is_import(node: Node<'_>, text: &str) -> bool {
    let kind = node.kind();
    let is_require = kind.ends_with("_declaration")
        && node
            .named_child(0)
            .and_then(|first| first.child_by_field_name("value"))
            .is_some_and(|value| text[value.byte_range()].starts_with("require("));
    // A module's docstring and its list of exports follow whatever else changes.
    let is_docstring = node.parent().is_some_and(|parent| parent.kind() == "module")
        && node.named_child(0).is_some_and(|only| only.kind() == "string");
    let lists_exports =
        ["__all__", "module.exports = {", "export {"].iter().any(|start| text[node.byte_range()].starts_with(start));
    kind.contains("import")
        || matches!(kind, "use_declaration" | "extern_crate_declaration")
        || is_require
        || is_docstring
        || lists_exports
}

/// The declaration inside an `export`, a decorator or an expression statement.
fn unwrapped(node: Node<'_>) -> Node<'_> {
    let inner = match node.kind() {
        "export_statement" => node.child_by_field_name("declaration").or(node.child_by_field_name("value")),
        "decorated_definition" => node.child_by_field_name("definition"),
        "expression_statement"
        | "lexical_declaration"
        | "variable_declaration"
        | "ambient_declaration"
        | "type_declaration"
        | "const_declaration"
        | "var_declaration"
        | "var_spec_list" => node.named_children(&mut node.walk()).find(|child| child.kind() != "comment"),
        _ => None,
    };
    inner.map_or(node, unwrapped)
}

fn name(node: Node<'_>, text: &str) -> Option<String> {
    let field = |name| node.child_by_field_name(name).map(|child| &text[child.byte_range()]);
    let without_generics = |name: &'_ str| name.split(['<', '[']).next().unwrap_or_default().to_owned();
    match node.kind() {
        "impl_item" => Some(without_generics(field("type")?)),
        "method_declaration" => {
            let receiver = without_generics(field("receiver")?.trim_matches(['(', ')']));
            Some(format!("{}.{}", receiver.rsplit([' ', '*']).next()?, field("name")?))
        }
        "assignment" | "assignment_expression" | "type_alias_statement" => field("left").map(str::to_owned),
        "field_definition" => field("property").map(str::to_owned),
        _ => field("name").map(str::to_owned),
    }
}

fn members(node: Node<'_>) -> Option<Node<'_>> {
    let is_container = matches!(
        node.kind(),
        "class_definition"
            | "class_declaration"
            | "abstract_class_declaration"
            | "class"
            | "impl_item"
            | "trait_item"
            | "mod_item"
            | "internal_module"
    );
    node.child_by_field_name("body").filter(|_| is_container)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(extension: &str, text: &str) -> Vec<String> {
        Symbols::of(extension, text).unwrap().names().cloned().collect()
    }

    #[test]
    fn each_language_yields_its_declarations_and_members() {
        let python =
            "\"\"\"Doc.\"\"\"\nimport os\nN = 1\n@cache\ndef f(): pass\nclass C:\n    def m(self): pass\nprint(N)\n";
        assert_eq!(names("py", python), [TOP_LEVEL, "C", "C.m", "N", "f"]);
        let typescript = "import a from 'a';\nexport const n = 1;\nexport class C { m() {} }\ninterface I {}\nexport function f() {}\n";
        assert_eq!(names("ts", typescript), ["C", "C.m", "I", "f", "n"]);
        let javascript = "const fs = require('fs');\nfunction f() {}\nmodule.exports = { f };\n";
        assert_eq!(names("js", javascript), ["f"]);
        let rust = "use a::b;\nstruct S<T>(T);\nimpl<T> S<T> { fn m() {} }\nconst N: u8 = 1;\n";
        assert_eq!(names("rs", rust), ["N", "S", "S.m"]);
        let go = "package p\nimport \"a\"\nconst N = 1\ntype T struct{}\nfunc (t *T) M() {}\nfunc F() {}\n";
        assert_eq!(names("go", go), [TOP_LEVEL, "F", "N", "T", "T.M"]);
    }

    #[test]
    fn a_symbol_owns_the_comments_and_attributes_directly_above_it() {
        let symbols = Symbols::of("rs", "// far\n\n/// near\n#[inline]\nfn f() {}\n").unwrap();
        assert_eq!(symbols.pieces["f"], ["/// near\n#[inline]\nfn f() {}"]);
    }

    #[test]
    fn a_symbol_that_is_wrapped_or_defined_again_has_changed() {
        let changed = |extension, old: &str, new: &str| {
            let [old, new] = [old, new].map(|text| Symbols::of(extension, text).unwrap());
            old.changed_in(&new).cloned().collect::<Vec<_>>().join(" ")
        };
        let python = "def h(): pass\nN = 5\nclass C:\n    def m(self): pass\n";
        let additions = [
            ("def h(): return 2", "h"),
            ("if N:\n    def h(): pass", "h"),
            ("N += 1", "N"),
            ("a, N = 1, 2", "N"),
            ("from x import y as h, N", "N h"),
            ("del h", "h"),
            ("C.m = h", "C.m"),
            ("    def m(self): return 2", "C.m"),
            ("def g():\n    N = 6\n    h = 7\nprint(N)\nM = [N for N in h()]", ""),
        ];
        for (added, expected) in additions {
            assert_eq!(changed("py", python, &format!("{python}{added}\n")), expected, "{added}");
        }
        assert_eq!(changed("py", python, &format!("@cache\n{python}")), "h");

        let script = "function h() {}\nlet n = 1;\nclass C { m() {} }\n";
        let additions =
            [("function h() {}", "h"), ("n++;", "n"), ("C.prototype.m = h;", "C.m"), ("{ const n = 2; }", "")];
        for (added, expected) in additions {
            assert_eq!(changed("js", script, &format!("{script}{added}\n")), expected, "{added}");
        }
        let rust = "struct S;\nimpl Display for S { fn fmt() {} }\n";
        assert_eq!(changed("rs", rust, &format!("{rust}impl Debug for S {{ fn fmt() {{}} }}\n")), "");
    }

    #[test]
    fn text_that_does_not_parse_has_no_symbols() {
        assert_eq!(Symbols::of("py", "x = 1\ndef f(:\n"), None);
        assert_eq!(crate::syntax::error_line("py", "x = 1\ndef f(:\n"), Some(2));
    }
}
