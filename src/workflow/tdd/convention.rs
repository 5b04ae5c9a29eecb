//! Whether a runner will take a function for a test, going by the text. This is all there is to go by while the
//! file cannot load.

use super::matrix::{self, Test};
use crate::syntax::Symbols;

/// pytest's settings that replace its rules for names.
pub const NAMING_SETTINGS: [&str; 3] = ["python_files", "python_classes", "python_functions"];

pub fn will_run(test: &Test, text: &str, has_own_names: bool) -> bool {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let Some(at) = lines.iter().position(|line| matrix::declared_on(line).as_ref() == Some(&test.name)) else {
        return false;
    };
    let is_lead = |line: &&&str| line.starts_with(['@', '#', '/', '[']);
    let mut attributes = lines[..at].iter().rev().take_while(is_lead).filter(|line| !line.starts_with("# "));
    let name_of = |line: &str| line.split(['(', ']', ' ']).next().unwrap_or_default().to_lowercase();
    let is_off = |line: &&str| ["skip", "xfail", "ignore", "disabled"].iter().any(|word| name_of(line).ends_with(word));
    let (name, stem, is_titled) = (&test.name, test.file.stem(), matrix::title_on(lines[at]).is_some());
    !attributes.clone().any(is_off)
        && match test.file.extension() {
            "py" if has_own_names => true,
            "py" => (stem.starts_with("test") || stem.ends_with("_test")) && is_collected(name, text),
            "go" => stem.ends_with("_test") && (is_titled || is_go_test(name)),
            "rs" => {
                attributes.any(|line| line.starts_with("#[") && !line.starts_with("#[cfg") && line.contains("test"))
            }
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => is_titled,
            _ => true,
        }
}

fn is_collected(name: &str, python: &str) -> bool {
    let is_suite = |class: &str| class.starts_with("Test") || python.contains(&format!("class {class}("));
    let is_it = |symbol: &String| match symbol.rsplit_once('.') {
        Some((class, member)) => member == name && is_suite(class),
        None => symbol == name,
    };
    name.starts_with("test") && Symbols::of("py", python).is_none_or(|symbols| symbols.names().any(is_it))
}

fn is_go_test(name: &str) -> bool {
    let rest = ["Test", "Example", "Fuzz"].iter().find_map(|start| name.strip_prefix(start));
    rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase)) && name != "TestMain"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::RepoPath;

    #[test]
    fn each_language_has_its_own_sign_of_a_test() {
        let cases = [
            ("test_a.py", "class TestA:\n    def test_a(self): pass", true),
            ("test_a.py", "class A(unittest.TestCase):\n    def test_a(self): pass", true),
            ("test_a.py", "class A:\n    def test_a(self): pass", false),
            ("test_a.py", "def outer():\n    def test_a(): pass", false),
            ("a_test.go", "func TestA(t *testing.T) {", true),
            ("a_test.go", "func Testable(t *testing.T) {", false),
            ("lib.rs", "#[tokio::test]\n// scenario: A\nasync fn a() {}", true),
            ("lib.rs", "#[cfg(test)]\nfn a() {}", false),
            ("lib.rs", "#[test]\n#[ignore = \"later\"]\nfn a() {}", false),
            ("a.test.ts", "it('a', () => {});", true),
            ("a.test.ts", "function a() {}", false),
        ];
        for (file, text, expected) in cases {
            let test = Test { file: RepoPath::new(file).unwrap(), name: matrix::declared(text).pop().unwrap() };
            assert_eq!(will_run(&test, text, false), expected, "{text}");
        }
    }
}
