//! Following a moved file in the imports of Python, JavaScript and TypeScript.

use crate::project::{Project, RepoPath};
use crate::workflow::facts::python_module;

const SCRIPTS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

pub struct Move<'a> {
    pub from: &'a RepoPath,
    pub to: &'a RepoPath,
}

impl Move<'_> {
    /// The text of a file that itself goes from `place.from` to `place.to`, which may be the same.
    pub fn follow(&self, project: &Project, place: &Move<'_>, text: &str) -> String {
        match place.to.extension() {
            "py" if self.from.extension() == "py" => {
                let [old, new] = [self.from, self.to].map(|path| python_module(project, path));
                text.split_inclusive('\n').map(|line| python_line(line, &old, &new)).collect()
            }
            extension if SCRIPTS.contains(&extension) => {
                text.split_inclusive('\n').map(|line| self.script_line(place, line)).collect()
            }
            _ => text.to_owned(),
        }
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

fn python_line(line: &str, old: &str, new: &str) -> String {
    let indent = &line[..line.len() - line.trim_start().len()];
    let ending = &line[line.trim_end().len()..];
    let last = old.rsplit('.').next().unwrap_or(old);
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["from", module, "import", ..] | ["import", module, "as", ..] if module == old => {
            line.replacen(&format!(" {old} "), &format!(" {new} "), 1)
        }
        ["import", module] if module == old && module == last => format!("{indent}import {new} as {last}{ending}"),
        ["from", package, "import", name] if format!("{package}.{name}") == old => {
            format!("{indent}import {new} as {last}{ending}")
        }
        _ => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_of_the_moved_file_follow_it_and_others_stay() {
        let lines = [
            ("from a.b import f\r\n", "from c.d import f\r\n"),
            ("  import a.b as m\n", "  import c.d as m\n"),
            ("from a import b\n", "import c.d as b\n"),
            ("from a.bc import f\n", "from a.bc import f\n"),
        ];
        lines.iter().for_each(|(old, new)| assert_eq!(python_line(old, "a.b", "c.d"), *new));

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
