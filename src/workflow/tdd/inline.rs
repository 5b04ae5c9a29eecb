//! Rust source files, in which the Tester owns the test items and the Developer the rest.

use crate::project::RepoPath;
use crate::project::text::flat;
use crate::spec::names;
use crate::syntax::inline_tests;

pub fn is_host(path: &RepoPath) -> bool {
    path.extension() == "rs" && path.name() != "build.rs" && !names::is_test(path)
}

pub fn tests<'a>(extension: &str, text: &'a str) -> Vec<&'a str> {
    inline_tests(extension, text).into_iter().map(|range| &text[range]).collect()
}

fn code(rust: &str) -> String {
    let mut rest = rust.to_owned();
    inline_tests("rs", rust).into_iter().rev().for_each(|range| rest.replace_range(range, ""));
    rest
}

pub fn has_same_code(one: &str, other: &str) -> bool {
    flat(&code(one)) == flat(&code(other))
}

pub fn with_tests_of(rust: &str, other: &str) -> String {
    format!("{}\n\n{}\n", code(rust).trim_end(), tests("rs", other).join("\n\n"))
}
