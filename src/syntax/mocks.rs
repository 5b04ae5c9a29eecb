//! The modules that a Python, JavaScript or TypeScript test replaces with stand-ins.

use std::collections::BTreeMap;

use tree_sitter::Node;

#[derive(Debug, PartialEq, Eq)]
pub struct Mock {
    /// A dotted name in Python, and otherwise what an import would say.
    pub module: String,
    /// The call or assignment.
    pub written: String,
}

const REPLACERS: [&str; 15] = [
    "patch",
    "patch.object",
    "patch.multiple",
    "setattr",
    "delattr",
    "jest.mock",
    "jest.doMock",
    "jest.unstable_mockModule",
    "jest.spyOn",
    "vi.mock",
    "vi.doMock",
    "vi.spyOn",
    "mock.module",
    "mock.method",
    "sinon.stub",
];

pub fn mocked_modules(extension: &str, text: &str) -> Vec<Mock> {
    let Some(tree) = super::parse(extension, text) else { return Vec::new() };
    let (mut nodes, mut next) = (vec![tree.root_node()], 0);
    while let Some(&node) = nodes.get(next) {
        nodes.extend(node.named_children(&mut node.walk()));
        next += 1;
    }
    let source = Source {
        text,
        is_python: extension == "py",
        imported: nodes.iter().flat_map(|&node| imports(node, text)).collect(),
    };
    let mock = |node: &Node<'_>| {
        source
            .replaced(*node)
            .into_iter()
            .map(|module| Mock { module, written: text[node.byte_range()].to_owned() })
            .collect::<Vec<_>>()
    };
    nodes.iter().flat_map(mock).collect()
}

fn unquoted<'a>(node: Node<'_>, text: &'a str) -> Option<&'a str> {
    (node.kind() == "string").then(|| text[node.byte_range()].trim_matches(['"', '\'']))
}

/// Each name that the node binds to a module or to something from one.
fn imports(node: Node<'_>, text: &str) -> Vec<(String, String)> {
    let written = |node: Node<'_>| text[node.byte_range()].to_owned();
    let field = |name| node.child_by_field_name(name);
    let required = || {
        field("value")
            .filter(|value| written(*value).starts_with("require("))?
            .child_by_field_name("arguments")?
            .named_child(0)
    };
    if let Some(module) = field("source").or_else(required).and_then(|source| unquoted(source, text)) {
        let clause = field("name").or(node.named_child(0)).map(written).unwrap_or_default();
        return clause
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .map(|name| (name.to_owned(), module.to_owned()))
            .collect();
    }
    if !matches!(node.kind(), "import_statement" | "import_from_statement") {
        return Vec::new();
    }
    let package = field("module_name").map(|package| written(package) + ".").unwrap_or_default();
    let bound = |name: Node<'_>| match name.child_by_field_name("name").zip(name.child_by_field_name("alias")) {
        Some((real, alias)) => (written(alias), package.clone() + &written(real)),
        None => {
            let first = written(name).split('.').next().unwrap_or_default().to_owned();
            (first.clone(), package.clone() + &first)
        }
    };
    node.children_by_field_name("name", &mut node.walk()).map(bound).collect()
}

struct Source<'a> {
    text: &'a str,
    is_python: bool,
    imported: BTreeMap<String, String>,
}

impl Source<'_> {
    fn written(&self, node: Node<'_>) -> &str {
        &self.text[node.byte_range()]
    }

    /// The module that a string names, or that an imported name stands for.
    fn module_of(&self, node: Node<'_>) -> Option<String> {
        unquoted(node, self.text).map(str::to_owned).or_else(|| {
            let written = self.written(node);
            let first = written.split('.').next()?;
            Some(self.imported.get(first)?.clone() + if self.is_python { &written[first.len()..] } else { "" })
        })
    }

    fn replaced(&self, node: Node<'_>) -> Vec<String> {
        let field = |name| node.child_by_field_name(name);
        if let Some(left) = field("left").filter(|_| node.kind() == "assignment") {
            let is_registry =
                left.child_by_field_name("value").is_some_and(|owner| self.written(owner) == "sys.modules");
            let named = if is_registry {
                left.child_by_field_name("subscript")
            } else {
                Some(left).filter(|left| left.kind() == "attribute")
            };
            return named.and_then(|named| self.module_of(named)).into_iter().collect();
        }
        let Some((callee, arguments)) = field("function").zip(field("arguments")) else { return Vec::new() };
        let (callee, first, second) = (self.written(callee), arguments.named_child(0), arguments.named_child(1));
        if first.is_some_and(|first| self.written(first).contains("sys.modules")) {
            let keys = second.iter().flat_map(|second| second.named_children(&mut second.walk()).collect::<Vec<_>>());
            let keys = keys.filter_map(|pair| pair.child_by_field_name("key")).chain(second);
            return keys.filter_map(|key| unquoted(key, self.text)).map(str::to_owned).collect();
        }
        // `client.patch("/users")` is an HTTP request.
        let is_replacer = REPLACERS
            .iter()
            .any(|name| callee.strip_suffix(name).is_some_and(|owner| owner.is_empty() || owner.ends_with('.')));
        let module = first
            .filter(|_| is_replacer)
            .and_then(|first| self.module_of(first))
            .filter(|module| callee.contains("ock") || !module.contains('/') || !callee.ends_with("patch"));
        let attribute = second
            .and_then(|second| unquoted(second, self.text))
            .filter(|_| self.is_python && first.is_some_and(|first| first.kind() != "string"));
        module
            .map(|module| attribute.map_or(module.clone(), |attribute| format!("{module}.{attribute}")))
            .into_iter()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modules(extension: &str, text: &str) -> Vec<String> {
        mocked_modules(extension, text).into_iter().map(|mock| mock.module).collect()
    }

    #[test]
    fn python_mocks_are_found_under_any_alias() {
        let cases = [
            ("@mock.patch('app.db.save')\ndef f(): pass", "app.db.save"),
            ("monkeypatch.setattr(store, 'save', f)", "app.db.save"),
            ("patch.object(app.db, 'save')", "app.db.save"),
            ("store.save = f", "app.db.save"),
            ("sys.modules['app.db'] = m", "app.db"),
            ("patch.dict(sys.modules, {'app.db': m})", "app.db"),
            ("client.patch('/users'); local.x = 1; setattr(local, 'x', 1)", ""),
        ];
        for (line, expected) in cases {
            assert_eq!(
                modules("py", &format!("import app.db\nfrom app import db as store\n{line}\n")).concat(),
                expected,
                "{line}"
            );
        }
    }

    #[test]
    fn script_mocks_are_found() {
        let text = "import * as db from './db';\nconst fs = require('fs');\nvi.mock('../log');\nvi.spyOn(db, 'save');\n\
            t.mock.method(fs, 'readFile');\nvi.spyOn(console, 'log');\n";
        assert_eq!(modules("ts", text), ["../log", "./db", "fs"]);
    }
}
