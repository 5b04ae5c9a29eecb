//! Python's import statements, when a module gets another name.

use std::ops::Range;

use crate::project::text::line_ending;
use crate::syntax::{ImportedName, PythonImport, python_imports};

/// Dotted names: of the module that moves, and of the package that the importing file is in before and after.
pub struct Modules {
    pub old: String,
    pub new: String,
    pub old_package: String,
    pub new_package: String,
}

impl Modules {
    fn absolute(&self, written: &str) -> String {
        let name = written.trim_start_matches('.');
        let dots = written.len() - name.len();
        let mut parts: Vec<&str> = self.old_package.split('.').filter(|_| dots > 0).collect();
        parts.truncate((parts.len() + 1).saturating_sub(dots));
        parts.into_iter().chain([name]).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
    }

    /// The module that an imported name would be.
    fn module_of(&self, text: &str, import: &PythonImport, one: &ImportedName) -> String {
        let from = import.module.clone().map(|from| self.absolute(&text[from]) + ".").unwrap_or_default();
        (from + &text[one.name.clone()]).trim_start_matches('.').to_owned()
    }

    /// What should follow `from` now. A relative import stays so while it reaches a sibling.
    fn source_for(&self, written: &str) -> String {
        let (was, is_relative) = (self.absolute(written), written.starts_with('.'));
        let now = if was == self.old { &self.new } else { &was };
        let sibling = now.strip_prefix(&self.new_package).filter(|rest| is_relative && rest.starts_with('.'));
        let stays = *now == was && (!is_relative || self.old_package == self.new_package);
        if stays || now.is_empty() { written } else { sibling.unwrap_or(now) }.to_owned()
    }
}

type Edit = (Range<usize>, String);

/// Every name stays bound as it was. `import a.b` is left alone, since its uses would have to change too.
pub fn follow(modules: &Modules, text: &str) -> String {
    let mut edits: Vec<Edit> = python_imports(text).iter().flat_map(|import| edits(modules, text, import)).collect();
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut mended = text.to_owned();
    edits.into_iter().rev().for_each(|(range, new)| mended.replace_range(range, &new));
    mended
}

fn edits(modules: &Modules, text: &str, import: &PythonImport) -> Vec<Edit> {
    let renamed =
        |one: &ImportedName| format!("{} as {}", modules.new, &text[one.alias.clone().unwrap_or(one.name.clone())]);
    let is_moved = |one: &ImportedName| modules.module_of(text, import, one) == modules.old;
    let Some(from) = import.module.clone() else {
        let can_follow = |one: &&ImportedName| is_moved(one) && (one.alias.is_some() || !modules.old.contains('.'));
        return import.names.iter().filter(can_follow).map(|one| (one.whole.clone(), renamed(one))).collect();
    };
    let mut edits = vec![(from.clone(), modules.source_for(&text[from]))];
    let Some(place) = import.names.iter().position(is_moved) else { return edits };
    let (moved, start) = (&import.names[place], import.whole.start);
    let statement = format!("import {}", renamed(moved));
    let gone = match (import.names.get(place + 1), place.checked_sub(1)) {
        (Some(next), _) => moved.whole.start..next.whole.start,
        (None, Some(before)) => import.names[before].whole.end..moved.whole.end,
        (None, None) => return vec![(import.whole.clone(), statement)],
    };
    let indent = text[..start].rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
    let separator =
        if indent.trim().is_empty() { [line_ending(text.as_bytes()), indent].concat() } else { "; ".to_owned() };
    edits.extend([(gone, String::new()), (start..start, statement + &separator)]);
    edits
}

/// Whether an import may mean the old module, under this or another root of imports.
pub fn names_old(modules: &Modules, text: &str) -> bool {
    let last = |module: &str| module.rsplit('.').next().unwrap_or_default().to_owned();
    let is_old = |module: &String| *module != modules.new && last(module) == last(&modules.old);
    let is_named_in = |import: &PythonImport| {
        let from = import.module.clone().map(|from| modules.absolute(&text[from]));
        let is_mended = from.as_ref() == Some(&modules.new);
        !is_mended
            && import
                .names
                .iter()
                .map(|one| modules.module_of(text, import, one))
                .chain(from)
                .any(|module| is_old(&module))
    };
    let is_quoted = |quote: &char| {
        [".", &quote.to_string()].iter().any(|end| text.contains(&format!("({quote}{}{end}", modules.old)))
    };
    python_imports(text).iter().any(is_named_in) || ['"', '\''].iter().any(is_quoted)
}

pub fn is_importable(module: &str) -> bool {
    const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally for \
        from global if import in is lambda nonlocal not or pass raise return try while with yield";
    module.split('.').all(|name| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
            && !KEYWORDS.split_whitespace().any(|keyword| keyword == name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modules(old_package: &str, new_package: &str) -> Modules {
        let [old, new, old_package, new_package] = ["a.b", "c.d", old_package, new_package].map(str::to_owned);
        Modules { old, new, old_package, new_package }
    }

    #[test]
    fn each_form_of_import_follows_and_binds_the_same_names() {
        let cases = [
            ("from a.b import f\r\n", "from c.d import f\r\n"),
            ("import os, a.b as m  # why\n", "import os, c.d as m  # why\n"),
            ("from a import b\n", "import c.d as b\n"),
            ("from a import (b as m)\n", "import c.d as m\n"),
            ("def f():\r\n  from a import x, b\r\n", "def f():\r\n  import c.d as b\r\n  from a import x\r\n"),
            ("from a import (\n    b as m,\n    x,\n)\n", "import c.d as m\nfrom a import (\n    x,\n)\n"),
            ("if X: from a import b, x\n", "if X: import c.d as b; from a import x\n"),
            ("from .b import f\nfrom . import b\n", "from c.d import f\nimport c.d as b\n"),
            ("from a.bc import f\nfrom .x import y\n", "from a.bc import f\nfrom .x import y\n"),
            ("'''\nfrom a import b\n'''\n", "'''\nfrom a import b\n'''\n"),
        ];
        for (old, new) in cases {
            assert_eq!(follow(&modules("a", "a"), old), new);
            assert!(!names_old(&modules("a", "a"), new), "{new}");
        }
        assert!(names_old(&modules("a", "a"), &follow(&modules("a", "a"), "import a.b\n")));
    }

    #[test]
    fn a_file_that_leaves_its_package_still_reaches_its_old_siblings() {
        assert_eq!(
            follow(&modules("a", "c"), "from .x import y\nfrom . import z\n"),
            "from a.x import y\nfrom a import z\n"
        );
    }
}
