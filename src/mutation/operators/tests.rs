use super::*;

fn of(name: &str, text: &str) -> Vec<Mutant> {
    mutants(&RepoPath::new(name).unwrap(), text, 0).unwrap()
}

/// Each as `original → replacement`, after checking that it still parses.
fn changes(name: &str, text: &str) -> Vec<String> {
    let extension = name.rsplit('.').next().unwrap();
    assert_eq!(syntax::error_line(extension, text), None);
    let describe = |mutant: &Mutant| {
        assert_eq!(syntax::error_line(extension, &mutant.apply(text)), None, "{mutant:?}");
        format!("{} → {}", mutant.original, mutant.replacement).trim_end().to_owned()
    };
    of(name, text).iter().map(describe).collect()
}

#[track_caller]
fn assert_changes(name: &str, text: &str, expected: &str) {
    assert_eq!(changes(name, text).join(" | "), expected);
}

#[test]
fn python() {
    assert_changes(
        "a.py",
        "def f(a):\n    if a < 1 or not a:\n        g(b'x')\n        return\n    return a\n",
        "a < 1 or not a → False | a < 1 or not a → True | < → <= | < → >= | 1 → 2 | or → and | not a → a \
         | g(b'x') → pass | b'x' → b'' | return → pass | a → None",
    );
    assert_changes(
        "a.py",
        "def f():\n    a = b not in c\n    a = 'x' + a\n",
        "not in → in | a = 'x' + a → pass | 'x' → ''",
    );
    assert_changes("a.py", "while a:\n    raise E('why')\n", "a → False | raise E('why') → pass");
    assert_changes("a.py", "x = a if b else True\n", "b → False | b → True | True → False");
}

#[test]
fn javascript_and_typescript() {
    assert_changes(
        "a.js",
        "function f(a) { if (a === '') a++; return(a) }",
        "a === '' → false | a === '' → true | === → !== | '' → 'mutant' | a++; → {} | ++ → -- | (a) →  undefined",
    );
    assert_changes("a.ts", "const f = (a: 1 | 2): number => -a;", "-a → a | -a → undefined as never");
}

#[test]
fn rust() {
    assert_changes(
        "a.rs",
        "fn f(a: [u8; 2]) -> io::Result<u8> { for _ in 0..b.1 { c += 0xFFu8; } if let A = d { return e } g() }",
        "0 → 1 | .. → ..= | c += 0xFFu8; → | += → -= | 0xFFu8 → 0xFeu8 | e → Ok(Default::default()) \
         | g() → Ok(Default::default())",
    );
}

#[test]
fn go() {
    assert_changes(
        "a.go",
        "package p\nfunc f() (T, error) {\n\tif a {\n\t\tb = 1_0\n\t}\n\treturn c, errors.New(\"why\")\n}\n",
        "a → false && (a) | a → true || (a) | b = 1_0 → | 1_0 → 11 | c → *new(T) | errors.New(\"why\") → nil",
    );
}

#[test]
fn comments_types_imports_and_inline_tests_are_left_alone() {
    for (name, text) in [
        (
            "a.py",
            "'''Doc.'''\n# 1 + 1\n__all__ = ['f']\nx: Literal[1] | None\ndef f(a: 'T') -> A | B: ...\n\
             def test_f():\n    f(1)\nif __name__ == '__main__':\n    f(1)\n",
        ),
        (
            "a.ts",
            "'use strict';\nimport a from 'a';\nexport * from 'b';\nconst c = require('c'), d = { 'e': a } as F<1>;\n\
             type G = 'g' | -1;\ninterface H { i: true }\nif (import.meta.vitest) { a(1) }\n",
        ),
        ("a.rs", "/// 1 + 1\n#[doc = \"a\"]\nstruct A([u8; 2]);\n#[cfg(test)]\n// Why.\nmod t { fn f() { g(1); } }\n"),
        ("a.go", "package p\nimport \"a\"\n// 1 + 1\ntype T struct{ A [2]int `json:\"a\"` }\n"),
    ] {
        assert_changes(name, text, "");
    }
    assert_changes("a.rs", "#[test]\nfn f() { g(); }\n#[cfg(not(test))]\nconst A: u8 = 1;", "1 → 2");
}

#[test]
fn a_long_table_gives_only_its_ends_and_a_protected_tail_nothing() {
    assert_changes("a.py", "T = [1, 2, 3, 4, 5, 6, 7, 8, 9]\n", "1 → 2 | 9 → 10");
    let found = mutants(&RepoPath::new("a.py").unwrap(), "a = 1\nb = 2\n", "b = 2\n".len()).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|mutant| mutant.line)), [1]);
    assert_eq!(mutants(&RepoPath::new("a.rb").unwrap(), "a = 1\n", 0), None);
}

#[test]
fn a_mutant_names_its_symbol() {
    let found = of("a.py", "A = 1\nclass C:\n    @d\n    def m(self):\n        x = 2\nprint(x)\n");
    assert_eq!(Vec::from_iter(found.iter().map(|mutant| mutant.symbol.as_deref())), [Some("A"), Some("C.m"), None]);
}

#[test]
fn very_deep_code_is_cut_off() {
    let found = of("a.py", &format!("x = {}\n", vec!["a"; 20_000].join(" + ")));
    assert!((1..=MAX_DEPTH).contains(&found.len()));
}
