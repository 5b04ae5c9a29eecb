//! Whether a new version of a test file only adds to the old one.

use super::matrix::{self, Test};
use crate::project::RepoPath;
use crate::syntax::{Symbols, TOP_LEVEL};

pub fn removed(path: &RepoPath, old: &str, new: &str) -> Vec<Test> {
    let kept = matrix::declared(new);
    let gone = matrix::declared(old).into_iter().filter(|name| !kept.contains(name));
    gone.map(|name| Test { file: path.clone(), name }).collect()
}

/// The first thing that was there before, and has not stayed as it was.
pub fn disturbed(path: &RepoPath, old: &str, new: &str) -> Option<String> {
    let [old, new] = [old, new].map(without_markers);
    let later = blocks(&new);
    let changed_block = || blocks(&old).into_iter().find(|block| !later.contains(block)).map(|(name, _)| name);
    let changed_symbol = || {
        let (old, new) = Symbols::of(path.extension(), &old).zip(Symbols::of(path.extension(), &new))?;
        // A JavaScript suite is one statement, into which new tests go.
        old.changed_in(&new).chain(old.shadowed_in(&new)).find(|name| *name != TOP_LEVEL).cloned()
    };
    let named = changed_block().or_else(changed_symbol).map(|name| Test { file: path.clone(), name }.to_string());
    named.or_else(|| lost_line(&old, &new).map(|line| format!("`{}` in {path}", line.trim())))
}

fn without_markers(text: &str) -> String {
    text.lines().filter(|line| matrix::marker(line).is_none()).flat_map(|line| [line, "\n"]).collect()
}

/// Each test or function, with the lines that are indented below it.
fn blocks(text: &str) -> Vec<(String, Vec<&str>)> {
    let lines: Vec<&str> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let depth = |line: &str| line.len() - line.trim_start().len();
    let block = |(index, first): (usize, &&str)| {
        let name = matrix::declared_on(first).filter(|_| !first.contains("describe"))?;
        let length = lines[index + 1..].iter().take_while(|line| depth(line) > depth(first)).count();
        Some((name, lines[index..=index + length].to_vec()))
    };
    lines.iter().enumerate().filter_map(block).collect()
}

/// Goes by words, so that an import or a list may grow.
fn lost_line<'a>(old: &'a str, new: &str) -> Option<&'a str> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| c.is_whitespace() || ",;:(){}[]".contains(c)).filter(|word| !word.is_empty())
    }
    let mut later = words(new);
    old.lines().find(|line| !words(line).all(|word| later.any(|other| other == word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(name: &str, old: &str, from: &str, to: &str) -> bool {
        assert!(old.contains(from));
        disturbed(&RepoPath::new(name).unwrap(), old, &old.replacen(from, to, 1)).is_none()
    }

    #[test]
    fn a_suite_and_an_import_may_grow_and_a_test_may_not() {
        let old = "import { a } from './a';\ndescribe('a', () => {\n  it('one', () => {\n    expect(a()).toBe(1);\n  });\n});\n";
        assert!(allows("a.test.js", old, "{ a }", "{\n  a,\n  b,\n}"));
        assert!(allows("a.test.js", old, "  });\n", "  });\n  // scenario: Two\n  it('two', () => {});\n"));
        for (from, to) in [("    expect", "    return;\n    expect"), ("it(", "it.skip("), ("describe", "xdescribe")] {
            assert!(!allows("a.test.js", old, from, to), "{to}");
        }
        let old = "use a::b;\n#[test]\nfn one() {\n    b();\n}\n";
        assert!(allows("a.rs", old, "a::b", "a::{b, c}") && !allows("a.rs", old, "fn", "#[ignore]\nfn"));
    }

    #[test]
    fn what_a_test_uses_may_not_be_replaced() {
        let old = "from a import f\nLIMIT = 1\nclass TestF:\n    def test_f(self):\n        assert f() < LIMIT\n";
        assert!(allows("a.py", old, "    def", "    # scenario: F\n    def test_g(self): pass\n    def"));
        for added in ["LIMIT = 9\nclass", "def f(): return 0\nclass"] {
            assert!(!allows("a.py", old, "class", added), "{added}");
        }
    }

    #[test]
    fn data_and_languages_without_a_grammar_keep_their_text() {
        let java = "class ATest {\n  @Test void one() {\n    check(1);\n  }\n}\n";
        assert!(!allows("ATest.java", java, "    check", "    if (true) return;\n    check"));
        assert!(allows("a.json", "[1]", "1", "1, 2") && !allows("a.json", "[1]", "1", "2"));
    }
}
