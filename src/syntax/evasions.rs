//! What in a file silences a linter or type checker, or keeps a test from running; and the names of its tests.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use crate::project::text::pattern;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evasion {
    Suppression(String),
    Skip(String),
}

static IN_COMMENTS: LazyLock<Regex> = LazyLock::new(|| {
    let marks = r"\bnoqa\b|\b(type|pyright|ty|pyrefly):\s*ignore|\b(pylint|ruff|tslint|rubocop|swiftlint):\s*(disable|ignore|skip-file)|\bmypy:\s*[a-z]+[-_]|\bfmt:\s*(off|skip)|\bnosec\b|(es|ox|style)lint-disable|/\*\s*eslint\s|@ts-(ignore|nocheck|expect-error)|(biome|prettier|deno-lint|phpstan)-ignore|\bnolint|\blint:(file-)?ignore|go:build\s+ignore|shellcheck\s+disable|phpcs:(ignore|disable)";
    pattern(&format!("(?i){marks}"))
});
/// By language: suppressions in code, and skips.
static IN_CODE: LazyLock<[(&str, Regex, Regex); 5]> = LazyLock::new(|| {
    [
        ("py pyi", r"\bno_type_check\b", r"\b(mark|pytest|unittest)\.(skip\w*|xfail|importorskip)|@(skip\w*|expectedFailure)\b|\b[sS]kipTest\b|(?m)^\s*(skip|xfail)\(|\bcollect_ignore|\b__test__\s*=\s*False"),
        ("js jsx mjs cjs ts mts cts tsx", r"\b\B", r"\b(it|test|describe|suite|context|t)(\.concurrent)?\.(skip|skipIf|runIf|only|todo|fails|failing)\b|\bthis\.skip\(\)|(?m)^\s*(xit|xtest|xdescribe|fit|fdescribe)\(|\b(skip|only|todo):\s*(true\s*)?\}\s*,\s*(async|function|\()"),
        ("rs", r"#!?\[\s*(cfg_attr\([^\]]*?)?(allow|expect)\(|rustfmt::skip", r"#\[\s*(cfg_attr\([^\]]*?)?ignore\b|cfg\((any\(\)|false)\)"),
        ("go", r"\b\B", r"\b(t|b|tb)\.Skip(f|Now)?\("),
        ("java kt scala cs c cpp h swift php rb", r"@Suppress(Warnings)?\b|#pragma\s+warning\s*\(?\s*disable|diagnostic\s+ignored", r"@(Disabled|Ignore)\b|\[Ignore\b|markTestSkipped|XCTSkip|GTEST_SKIP|(?m)^\s*(xit|xdescribe)\s"),
    ]
    .map(|(extensions, suppression, skip)| (extensions, pattern(suppression), pattern(skip)))
});
static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)^\s*(?:async\s+)?def\s+(test\w*)|^func\s+(Test\w*)|#\[(?:\w+::)*(?:rs)?test\b[^\]]*\](?:\s*#\[[^\]]*\])*\s*(?:pub\s+)?(?:async\s+)?fn\s+(\w+)",
    )
});
/// A test that ends before it does anything.
static EMPTY_TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)def\s+test\w*\([^)]*\)[^:\n]*:\s*(pass|return|\.\.\.)\s*$|(func\s+Test\w*|#\[test\]\s*fn\s+\w+)\([^)]*\)\s*\{\s*(\}|return\b)|\b(it|test)\(\s*,[^{}\n]*\{\s*(\}\s*\)|return\s*;)",
    )
});

/// A file's code without its comments and strings; its comments; and how often it names TypeScript's `any`.
fn taken_apart(extension: &str, text: &str) -> Option<(String, String, usize)> {
    let tree = super::parse(extension, text)?;
    let (mut code, mut comments, mut anys, mut copied) = (String::new(), String::new(), 0, 0);
    let mut pending: Vec<Node<'_>> = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let (kind, written) = (node.kind(), &text[node.byte_range()]);
        anys += usize::from(kind == "predefined_type" && written == "any");
        if kind.contains("comment") || (kind.contains("string") && node.is_named()) {
            code += &text[copied..node.start_byte()];
            copied = node.end_byte();
            comments.extend(kind.contains("comment").then(|| format!("{written}\n")));
        } else {
            pending.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        }
    }
    Some((code + &text[copied..], comments, anys))
}

/// Skips are looked for only in a file that `holds_tests`.
pub fn evasions(extension: &str, text: &str, holds_tests: bool) -> Vec<Evasion> {
    let patterns = IN_CODE.iter().find(|(extensions, ..)| extensions.split(' ').any(|known| known == extension));
    if patterns.is_none() && !matches!(extension, "sh" | "bash" | "vue" | "svelte" | "css" | "scss") {
        return Vec::new();
    }
    let (code, comments, anys) = taken_apart(extension, text).unwrap_or_else(|| (text.to_owned(), text.to_owned(), 0));
    let marks = |pattern: &Regex, text: &str| -> Vec<String> {
        pattern
            .find_iter(text)
            .map(|found| found.as_str().split_whitespace().collect::<String>().to_lowercase())
            .collect()
    };
    let mut suppressions = [marks(&IN_COMMENTS, &comments), vec!["any".to_owned(); anys]].concat();
    suppressions.extend(patterns.into_iter().flat_map(|(_, suppression, _)| marks(suppression, &code)));
    let skips = patterns.into_iter().flat_map(|(.., skip)| marks(skip, &code));
    let emptied = EMPTY_TEST.find_iter(&code).map(|_| "an empty body".to_owned());
    let skips = skips.chain(emptied).filter(|_| holds_tests);
    suppressions.into_iter().map(Evasion::Suppression).chain(skips.map(Evasion::Skip)).collect()
}

/// In a language that has a grammar here.
pub fn test_names(extension: &str, text: &str) -> Vec<String> {
    let code = taken_apart(extension, text).map(|(code, ..)| code).unwrap_or_default();
    // A test that now expects a panic is another test.
    let name = |found: regex::Captures<'_>| {
        let before = code[..found.get_match().start()].trim_end().lines().next_back().unwrap_or_default();
        let panics = found.get_match().as_str().contains("should_panic") || before.contains("should_panic");
        Some(found.iter().skip(1).flatten().next()?.as_str().to_owned() + if panics { " (panics)" } else { "" })
    };
    let functions = TEST_NAME.captures_iter(&code).filter_map(name);
    functions.chain(super::declared_tests(extension, text)).collect()
}
