//! Following a moved file in the imports of Python, JavaScript and TypeScript.

use super::python_imports::{self, Modules};
use crate::project::{Project, RepoPath};
use crate::syntax;
use crate::workflow::callers::SCRIPTS;
use crate::workflow::facts::python_module;
use crate::workflow::overlap;

pub struct Move<'a> {
    pub from: &'a RepoPath,
    pub to: &'a RepoPath,
}

impl Move<'_> {
    /// The text of a file that itself goes from `place.from` to `place.to`, which may be the same.
    pub fn follow(&self, project: &Project, place: &Move<'_>, text: &str) -> String {
        match place.to.extension() {
            "py" if self.from.extension() == "py" => python_imports::follow(&self.modules(project, place), text),
            extension if SCRIPTS.contains(&extension) => {
                text.split_inclusive('\n').map(|line| self.script_line(place, line)).collect()
            }
            _ => text.to_owned(),
        }
    }

    fn modules(&self, project: &Project, place: &Move<'_>) -> Modules {
        let [old, new] = [self.from, self.to].map(|path| python_module(project, path));
        let packages = [place.from, place.to].map(|path| python_module(project, &path.parent().child("__init__.py")));
        let [old_package, new_package] = packages.map(|package| package.trim_end_matches("__init__").to_owned());
        Modules { old, new, old_package, new_package }
    }

    /// Whether a file may import the old name, as far as its text shows.
    pub fn is_missed_in(&self, project: &Project, path: &RepoPath, text: &str) -> bool {
        if path.extension() == "py" && self.from.extension() == "py" {
            return python_imports::names_old(&self.modules(project, &Move { from: path, to: path }), text);
        }
        let is_import = |line: &&str| {
            ["import", "require", "use ", "mod ", "include", "source "].iter().any(|word| line.contains(word))
        };
        let statements = syntax::import_statements(path.extension(), text).into_iter().map(|range| &text[range]);
        let names_it =
            |import: &str| overlap::mentions(import.rsplit("} from").next().unwrap_or(import), self.from.stem());
        text.lines().filter(is_import).chain(statements).any(names_it)
    }

    fn script_line(&self, place: &Move<'_>, line: &str) -> String {
        let is_import = ["import", "require(", "from "].iter().any(|word| line.contains(word));
        let rewritten =
            line.split(['\'', '"']).skip(1).step_by(2).filter(|quoted| is_import && quoted.starts_with('.')).find_map(
                |written| {
                    let named = place.from.parent().join(written).ok()?;
                    // An import may leave the extension out, or give that of the compiled file.
                    let ending = named
                        .name()
                        .strip_prefix(self.from.stem())
                        .filter(|end| end.is_empty() || SCRIPTS.contains(&end.trim_start_matches('.')));
                    let now = match ending.filter(|_| named.parent() == self.from.parent()) {
                        Some(_) if named == *self.from => self.to.clone(),
                        Some(ending) => self.to.parent().child(&[self.to.stem(), ending].concat()),
                        None if place.from.parent() == place.to.parent() => return None,
                        None => named,
                    };
                    let relative = now.relative_to(&place.to.parent());
                    Some(line.replacen(
                        written,
                        &if relative.starts_with("../") { relative } else { format!("./{relative}") },
                        1,
                    ))
                },
            );
        rewritten.unwrap_or_else(|| line.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_of_the_moved_file_follow_it_and_others_stay() {
        let [from, to, test, moved_test] =
            ["src/a.ts", "lib/b.ts", "src/a.test.ts", "lib/b.test.ts"].map(|path| RepoPath::new(path).unwrap());
        let (moved, place) = (Move { from: &from, to: &to }, Move { from: &test, to: &moved_test });
        let lines = [
            ("import { f } from './a.js';", "import { f } from './b.js';"),
            ("const u = require(\"./util\");", "const u = require(\"../src/util\");"),
            ("expect(f('./a')).toBe(1);", "expect(f('./a')).toBe(1);"),
        ];
        lines.iter().for_each(|(old, new)| assert_eq!(moved.script_line(&place, old), *new));
    }
}
