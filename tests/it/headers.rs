//! Writing headers.

use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use unslop_guard::freshness::{State, Survey, stamping};
use unslop_guard::header::{self, Header, Located, Product, hash};
use unslop_guard::project::{Project, RepoPath};

use crate::support::{Repo, TOOLS, assert_has, real_program};

fn stamped(repo: &Repo, name: &str, text: &str) -> String {
    repo.write(format!("{name}.spec.md"), "Spec.\n");
    repo.write(name, text);
    repo.guard(&["stamp", name]).ok();
    assert_eq!(repo.state(name), "fresh", "{}", repo.read(name));
    repo.read(name)
}

#[test]
fn the_header_takes_the_right_comment_and_place() {
    let cases = [
        ("Makefile", "all:\n", "# @unslop"),
        ("q.sql", "select 1;\n", "-- @unslop"),
        ("a.css", "@charset \"utf-8\";\na {}\n", "@charset \"utf-8\";\n/* @unslop"),
        ("a.html", "<!DOCTYPE html>\n<p>\n", "<!DOCTYPE html>\n<!-- @unslop-managed --"),
        ("a.py", "#!/usr/bin/python\n# coding: latin-1\nx = 1\n", "#!/usr/bin/python\n# coding: latin-1\n# @unslop"),
        ("tool", "#!/bin/sh\necho\n", "#!/bin/sh\n# @unslop"),
        ("cli", "#!/usr/bin/env node\n1\n", "#!/usr/bin/env node\n// @unslop"),
        ("lib.rs", "#![no_std]\n", "// @unslop"),
        ("a.php", "<?php\ndeclare(strict_types=1);\n", "<?php\n// @unslop"),
        ("b.php", "<p><?= 1 ?></p>\n", "<?php /* @unslop"),
        ("a.md", "---\ntitle: x\n---\nText\n", "---\ntitle: x\n---\n<!-- @unslop"),
        ("a.yaml", "---\na: 1\n---\n", "# @unslop"),
        ("Dockerfile", "# syntax=docker/dockerfile:1\nFROM x\n", "# syntax=docker/dockerfile:1\n# @unslop"),
        (
            "feed.xml",
            "---\na: 1\n---\n<?xml version=\"1.0\"?>\n<a/>\n",
            "---\na: 1\n---\n<?xml version=\"1.0\"?>\n<!-- @unslop",
        ),
        ("b.yaml.tmpl", "---\na: 1\n---\n", "# @unslop"),
        ("a.json.example", "{}\n", "{}\n"),
        ("a.1", ".TH A 1\n", ".\\\" @unslop"),
        ("a.ml", "let x = 1\n", "(* @unslop"),
        ("a.unheard", "x\n", "// @unslop"),
    ];
    let repo = Repo::new();
    for (name, text, start) in cases {
        let result = stamped(&repo, name, text);
        assert!(result.starts_with(start), "{result}");
        assert_eq!(header::strip(name, result.as_bytes()), text.as_bytes());
    }
}

#[test]
fn stamped_files_still_suit_their_own_tools() {
    let repo = Repo::new();
    let (python, node, go) = (TOOLS.join("venv/bin/python"), real_program("node"), real_program("gofmt"));
    let (python, node, go) = (python.display(), node.display(), go.display());
    let cases = [
        (
            "a--b.svg",
            "<?xml version=\"1.0\"?><svg/>",
            format!("{python} -c 'import sys, xml.dom.minidom as m; m.parse(sys.argv[1])'"),
        ),
        ("a.json", "{\"a\": 1}\n", format!("{python} -m json.tool")),
        (
            "coding=x.py",
            "\"\"\"Doc.\"\"\"\nfrom __future__ import annotations\nassert __doc__ == 'Doc.'\n",
            python.to_string(),
        ),
        ("a.js", "#!/usr/bin/env node\n'use strict';\n", format!("{node} --check")),
        ("a.go", "//go:build linux\n\npackage a\n", format!("f() {{ [ -z \"$({go} -l \"$1\" 2>&1)\" ]; }}; f")),
        ("x*/a.c", "int a;\n", "cc -fsyntax-only".to_owned()),
        ("Makefile", "all:\n\t@true\n", "make -f".to_owned()),
    ];
    for (name, text, tool) in cases {
        stamped(&repo, name, text);
        repo.shell(&format!("{tool} '{name}'")).ok();
    }
}

#[test]
fn stamping_keeps_endings_bom_and_mode_and_covers_the_shebang() {
    let repo = Repo::new();
    repo.write_script("run.sh", "echo");
    repo.write("run.sh.spec.md", "Spec.");
    repo.guard(&["stamp", "run.sh"]).ok();
    assert_eq!(repo.path("run.sh").metadata().unwrap().permissions().mode() & 0o100, 0o100);
    repo.replace("run.sh", "/bin/sh", "/bin/zsh");
    assert_eq!(repo.state("run.sh"), "modified");

    let saved = stamped(&repo, "a.py", "\u{feff}a = 1\r\nb = 2\r\n");
    assert!(saved.starts_with("\u{feff}# @unslop") && saved.matches("\r\n").count() == saved.matches('\n').count());
}

#[test]
fn a_format_without_comments_is_stamped_in_the_stamp_file() {
    let repo = Repo::new();
    assert_eq!(stamped(&repo, "data.json", "{}\n"), "{}\n");
    assert_has(repo.read(".unslop/stamps.json"), "\"version\": 1");
    assert_has(repo.file_call("", "Write", "data.json").is("deny"), "data.json.spec.md");
    std::fs::hard_link(repo.path("data.json"), repo.path("twin.py")).unwrap();
    repo.file_call("", "Write", "twin.py").is("deny");
    repo.write("data.json", "[]\n");
    assert_eq!(repo.state("data.json"), "modified");
}

#[test]
fn a_protected_tail_is_outside_the_hash_and_follows_its_marker() {
    let repo = Repo::new();
    repo.write(
        "a.rs.impl.md",
        "---\nprotected-regions:\n  - {marker: '#[cfg(test)]', position: tail, starts-at: line 2}\n---\n",
    );
    assert_has(stamped(&repo, "a.rs", "fn a() {}\n#[cfg(test)]\nmod tests {}\n"), "// managed-end-line:5\n");
    repo.append("a.rs", "// mine\n");
    assert_eq!(repo.state("a.rs"), "fresh");
    repo.replace("a.rs", "fn a() {}\n", "fn a() {}\nfn b() {}\n");
    repo.replace("a.rs", "fn a()", "fn c()");
    assert_eq!(repo.state("a.rs"), "modified");
    repo.guard(&["stamp", "a.rs"]).ok();
    assert_has(repo.read("a.rs"), "// managed-end-line:6\n");
}

#[test]
fn stamp_refuses_what_it_cannot_make_fresh_and_then_changes_nothing() {
    let repo = Repo::new();
    repo.write("a.py.spec.md", "Spec.");
    repo.write("a.py", "A = 1\n");
    repo.write("loose.py", "A = 1\n");
    assert_has(repo.guard(&["stamp", "a.py", "loose.py"]).err, "no spec names loose.py");
    assert_eq!(repo.read("a.py"), "A = 1\n");
}

fn file_texts() -> impl Strategy<Value = (&'static str, String)> {
    let names = prop::sample::select(vec![
        "a.py",
        "a.go",
        "a.css",
        "a.svg",
        "a.md",
        "a.php",
        "a.json",
        "a.bat",
        "Dockerfile",
        "é--x y.rs",
        "a.rst",
    ]);
    let openings = vec![
        "",
        "\u{feff}",
        "#!/bin/sh\n",
        "#!x",
        "<?xml v?>",
        "<?php\n",
        "---\na\n---\n",
        "# coding: x\n",
        "//go:build x\n",
        "# syntax=x\n",
    ];
    let special = vec![
        "",
        "# spec-hash:abc",
        "// generated:now",
        "# managed-end-line:3",
        "# concrete-manifest:a:b",
        "---",
        "-->",
        "// tests-hash:1",
        "# principles-hash:1",
    ];
    let line = prop_oneof![prop::sample::select(special).prop_map(str::to_owned), "[ -~é\t]{0,12}"];
    let ending = prop::sample::select(vec!["\n", "\r\n"]);
    (names, prop::sample::select(openings), prop::collection::vec(line, 0..6), ending).prop_map(
        |(name, opening, lines, ending)| (name, (opening.to_owned() + &lines.join("\n")).replace('\n', ending)),
    )
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn stamp_then_check_is_fresh_and_a_second_stamp_changes_nothing((name, text) in file_texts()) {
        let folder = tempfile::tempdir().unwrap();
        let (project, path) = (Project::at(folder.path().canonicalize().unwrap()), RepoPath::new(name).unwrap());
        std::fs::write(project.path(format!("{name}.spec.md")), "Spec.").unwrap();
        std::fs::write(project.path(name), &text).unwrap();
        let stamp = || {
            stamping::accept(&Survey::of_working_tree(&project).unwrap(), std::slice::from_ref(&path)).unwrap();
            std::fs::read_to_string(project.path(name)).unwrap()
        };
        let once = stamp();
        prop_assert_eq!(Survey::of_working_tree(&project).unwrap().finding(&path).unwrap().state, State::Fresh, "{}", once);
        prop_assert_eq!(stamp(), once);
    }

    #[test]
    fn any_edit_to_the_hashed_text_is_noticed((name, text) in file_texts(), place: prop::sample::Index, added in "[!-~]{1,3}") {
        let inputs = Header { spec: "s.spec.md".into(), spec_hash: Some(hash::of(b"s")), generated: Some("now".into()), ..Header::default() };
        let stamped = header::stamp(name, text.as_bytes(), Product::Source, &inputs, None);
        let locate = |text: &[u8]| if stamped.is_outside { Some(Located::outside(stamped.header.clone())) } else { Located::find(name, text) };
        let lines = locate(&stamped.text).unwrap().lines;
        let places: Vec<usize> = (0..=stamped.text.len()).filter(|at| *at <= lines.start || *at >= lines.end).collect();
        let at = *place.get(&places);
        let edited = [&stamped.text[..at], b"x", added.as_bytes(), &stamped.text[at..]].concat();
        prop_assert!(locate(&edited).is_none_or(|found| !found.is_intact(&edited)), "{}", String::from_utf8_lossy(&edited));
    }
}

#[test]
fn an_edit_to_the_header_itself_is_a_hand_edit_that_stamp_will_not_destroy() {
    let repo = Repo::new();
    for edit in ["2s/$/ body{}/", "1s/$/ b{} \\/* x *\\//", "1s/ Edit/\\n Edit/", "1a body{}"] {
        stamped(&repo, "a.css", "a{}\n");
        repo.shell(&format!("sed -i '{edit}' a.css")).ok();
        let edited = repo.read("a.css");
        assert_eq!(repo.state("a.css"), "modified", "{edited}");
        assert_has(repo.guard(&["stamp", "a.css"]).err, "delete the header");
        assert_eq!(repo.read("a.css"), edited);
    }
    stamped(&repo, "a.md", "Text\n");
    repo.shell("sed -i 1G a.md").ok();
    assert_eq!(repo.state("a.md"), "fresh");
}
