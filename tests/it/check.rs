//! Which state each file gets.

use serde_json::json;
use unslop_guard::header::hash;

use crate::support::{Repo, assert_has, header};

pub const SPEC: &str = "# a\n\nIt holds a number.\n";
pub const BODY: &str = "A = 1\n";

pub fn with_a() -> Repo {
    let repo = Repo::new();
    repo.managed("a.py", SPEC, BODY);
    repo
}

fn reasons(repo: &Repo, path: &str) -> String {
    repo.row(path)["reasons"].to_string()
}

#[test]
fn the_basic_states_and_the_exit_code() {
    let repo = with_a();
    repo.write("new.py.spec.md", SPEC);
    assert_eq!(repo.guard(&["check"]).code, 0);
    for name in ["both.py", "edited.py", "stale.py"] {
        repo.managed(name, SPEC, BODY);
    }
    ["both.py", "edited.py", "both.py.spec.md", "stale.py.spec.md"].iter().for_each(|name| repo.append(name, "more\n"));
    repo.write("plain.py.spec.md", SPEC);
    repo.write("plain.py", BODY);
    assert_eq!(
        repo.states(),
        [
            "a.py fresh",
            "both.py conflict",
            "edited.py modified",
            "new.py pending",
            "plain.py unmanaged",
            "stale.py stale"
        ]
    );
    assert_eq!((repo.guard(&["check"]).code, repo.guard(&["status"]).code), (1, 0));
    assert!(
        repo.rows()
            .iter()
            .all(|row| row["state"] == "fresh" || (row["fix"].is_string() && row["reasons"][0].is_string()))
    );
}

#[test]
fn every_header_form_is_read_and_guards_its_body() {
    let (spec_hash, body_hash) = (hash::of(SPEC.as_bytes()), hash::of(BODY.as_bytes()));
    let marker = "@unslop-managed -- do not edit directly. Edit a.py.spec.md instead.";
    let hashes = format!("spec-hash:{spec_hash} output-hash:{body_hash}");
    let untrimmed = format!("spec-hash:{} output-hash:{}", hash::exact(SPEC.as_bytes()), hash::exact(BODY.as_bytes()));
    let forms = [
        format!("# {marker}\n# {hashes}\n{BODY}"),
        format!("-- {marker}\n-- {hashes} generated:2026-03-20T14:32:00.123Z\n\n{BODY}"),
        format!("/* {marker} */\n/* {hashes} */\n{BODY}"),
        format!("<!-- {marker} -->\n<!-- {hashes} -->\n{BODY}"),
        format!("# {}\n# {hashes}\n{BODY}", marker.replace("--", "—")),
        format!("// @unslop-managed -- Edit a.py.spec.md instead\n// {hashes}\n{BODY}"),
        format!("// @prunejuice-managed -- Edit a.py.spec.md instead\n// {untrimmed}\n\n{BODY}"),
        format!(
            "# {marker}\n# {hashes} principles-hash:{} generated:2026-03-20T14:32:00Z\n{BODY}",
            hash::of(b"Be plain.")
        ),
        format!("# {marker}\n# {hashes} managed-end-line:4\n{BODY}free = 1\n"),
        format!("# {marker}\n# {hashes}\n# managed-end-line:5\n{BODY}free = 1\n"),
        format!(
            "# {marker}\n# spec-hash:{spec_hash} output-hash:{}\n# managed-end-line:5\n{BODY}free\n",
            hash::of(b"# managed-end-line:5\nA = 1")
        ),
        format!("# {marker}\n# {hashes} managed-end-line:2\n{BODY}"),
        format!("#!/usr/bin/env python\n# -*- coding: utf-8 -*-\n\n\n\n\n# {marker}\n# {hashes}\n{BODY}"),
        format!("\u{feff}# {marker}\n# {hashes}\n{BODY}").replace('\n', "\r\n"),
        format!("# {marker}\r# {hashes}\rA = 1\r"),
    ];
    let repo = with_a();
    repo.write(".unslop/principles.md", "Be plain.\n");
    for form in forms {
        repo.write("a.py", &form);
        assert_eq!(repo.state("a.py"), "fresh", "{form}");
        repo.write("a.py", form.replace("A = 1", "A = 2"));
        assert_eq!(repo.state("a.py"), "modified", "{form}");
    }
}

#[test]
fn lines_that_must_come_first_may_stand_above_an_older_header() {
    let repo = Repo::new();
    for (name, first) in [("a.go", "//go:build linux\n\n"), ("a.php", "<?php\n")] {
        let spec = format!("{name}.spec.md");
        repo.write(&spec, SPEC);
        repo.write(name, format!("{first}{}{BODY}", header("//", &spec, SPEC, BODY)));
    }
    repo.write("a.json.spec.md", SPEC);
    repo.write("a.json", "{}\n");
    assert_eq!(repo.states(), ["a.go fresh", "a.json unmanaged", "a.php fresh"]);
    repo.replace("a.php", "<?php\n", "<?php\nexit;\n");
    assert_eq!(repo.state("a.php"), "modified");
}

#[test]
fn headers_without_both_hashes_are_old_format() {
    let repo = with_a();
    for second in ["# Generated from spec at 2026-03-20T14:32:00Z", "# spec-hash:0123456789ab", ""] {
        repo.write(
            "a.py",
            format!("# @unslop-managed — do not edit directly. Edit a.py.spec.md instead.\n{second}\n{BODY}"),
        );
        assert_eq!(repo.state("a.py"), "old-format", "{second}");
    }
}

#[test]
fn code_above_the_header_is_an_edit_and_a_mention_of_the_marker_is_not() {
    let repo = Repo::new();
    repo.managed("a.py", SPEC, "# @unslop-managed -- is what this module looks for\n# generated: by hand\nA = 1\n");
    repo.write("notes.md", format!("Headers look like this:\n\n{}", header("#", "a.py.spec.md", SPEC, BODY)));
    assert_eq!(repo.states(), ["a.py fresh"]);
    repo.write("a.py", "import os\n".repeat(5000) + &repo.read("a.py"));
    assert_eq!(repo.state("a.py"), "modified");
    assert_has(reasons(&repo, "a.py"), "above the header");
}

#[test]
fn specs_as_people_save_them_give_the_clean_result() {
    let forms = [
        "depends-on:\n  - dé p.py.spec.md\nmanaged-file: src/a.py",
        "depends_on: [\"./dé p.py.spec.md\"]  # why\nmanaged_file: './src/a.py'",
        "# note\ndepends-on:\n\n# first\n- dé p.py.spec.md # trailing\n\nmanaged-file: src\\a.py\nversion: 2\ntest_policy: {a: [1]}",
        "dependsOn: [dé p.py.spec.md]\nManaged-File: src/a.py\ncomplexity: moderate\nblocked-by: {symbol: s, affects: [a, b]}",
        "depends-on: [\n  dé p.py.spec.md,\n]\nmanaged-file: src/a.py\nnon-goals:\n  - Caching: of any kind\nuncertain: []\nrejected:",
        "depends-on: dé p.py.spec.md\nmanaged-file: src/a.py\nreview-acknowledged: 012345678901\nspec-changelog:\n  - intent-hash: 12345e678901\n    prior-intent-hash: null",
    ];
    let repo = Repo::new();
    repo.write("dé p.py.spec.md", SPEC);
    for (form, (bom, ending)) in
        forms.iter().flat_map(|form| [("", "\n"), ("\u{feff}", "\r\n")].map(|saved| (form, saved)))
    {
        let clean = format!("---\n{form}\n---\n{SPEC}");
        repo.write("a.spec.md", bom.to_owned() + &clean.replace('\n', ending));
        repo.write("src/a.py", header("#", "a.spec.md", &clean, BODY) + BODY);
        assert_eq!(repo.states(), ["dé p.py pending", "src/a.py fresh"], "{form}");
        assert_eq!(repo.guard(&["order"]).ok(), "dé p.py.spec.md\na.spec.md\n", "{form}");
    }
}

#[test]
fn a_spec_names_its_files_in_four_ways() {
    let repo = Repo::new();
    repo.write("pkg/pkg.unit.spec.md", "## Files\n- `one.py` -- first\n- `sub/two.py`\n\n## Notes\n- `no.py`\n");
    repo.write("parser.spec.md", "---\nmanaged-file: parser/mod.rs\n---\n");
    repo.write("parser/keep", "");
    repo.write("api.spec.md", SPEC);
    repo.write("plans/api.impl.md", "---\nsource-spec: ../api.spec.md\nconcrete-dependencies: []\ntargets:\n- \"web/api.ts\"\n- path: 'api.py'\n  language: python\n---\n");
    repo.write("types.spec.md", SPEC);
    repo.write("types.rs", header("//", "types.spec.md", SPEC, BODY) + BODY);
    let expected = [
        "api.py pending",
        "parser/mod.rs pending",
        "pkg/one.py pending",
        "pkg/sub/two.py pending",
        "types.rs fresh",
        "web/api.ts pending",
    ];
    assert_eq!(repo.states(), expected);
}

#[test]
fn a_missing_file_with_active_provenance_is_structural() {
    let repo = Repo::new();
    repo.write("a.py.spec.md", "---\ndistilled-from:\n  - path: a.py\n    hash: 123456789012\n---\n");
    repo.write(
        "b.py.spec.md",
        "---\nabsorbed-from: []\nprovenance-history:\n  - {type: absorbed-from, path: c, hash: 1}\n---\n",
    );
    assert_eq!(repo.states(), ["a.py structural", "b.py pending"]);
}

#[test]
fn changed_principles_make_stale_only_what_recorded_them() {
    let repo = with_a();
    repo.write(".unslop/principles.md", "One.\n");
    repo.managed("b.py", SPEC, BODY);
    repo.guard(&["stamp", "b.py"]).ok();
    repo.append(".unslop/principles.md", "Two.\n");
    assert_eq!(repo.states(), ["a.py fresh", "b.py stale"]);
    repo.remove(".unslop/principles.md");
    repo.append("b.py", "B = 2\n");
    assert_eq!(repo.state("b.py"), "modified");
    assert_has(reasons(&repo, "b.py"), "principles.md is gone");
}

fn with_inheritance() -> Repo {
    let repo = with_a();
    repo.write("base/root.impl.md", "## Pattern\n- **A**: 1\n");
    repo.write("base/mid.impl.md", "---\nextends: base/root.impl.md\n---\n");
    repo.write(
        "a.py.impl.md",
        "---\nsource-spec: a.py.spec.md\nephemeral: false\nextends: base/mid.impl.md\n---\n## Strategy\nx\n",
    );
    repo.guard(&["stamp", "a.py"]).ok();
    repo
}

#[test]
fn ghost_staleness_names_the_upstream_file_and_hides_no_edit() {
    let repo = with_inheritance();
    assert_eq!(repo.states(), ["a.py fresh"]);
    repo.append("base/root.impl.md", "- **B**: 2\n");
    assert_eq!(repo.state("a.py"), "ghost-stale");
    assert_has(reasons(&repo, "a.py"), "base/root.impl.md changed (inherited through base/mid.impl.md)");
    repo.append("a.py", "B = 2\n");
    assert_eq!(repo.state("a.py"), "modified");
    assert_has(reasons(&repo, "a.py"), "base/root.impl.md");
}

#[test]
fn other_forms_of_the_manifest_are_read() {
    let repo = with_inheritance();
    let [mid, root] = ["mid", "root"].map(|name| hash::of(repo.read(format!("base/{name}.impl.md")).as_bytes()));
    let legacy = hash::exact(format!("base/mid.impl.md:{mid}\nbase/root.impl.md:{root}").as_bytes());
    let lines = [
        format!("concrete-manifest:base/mid.impl.md:{mid},gone.impl.md:000000000000"),
        format!("concrete-deps-hash:{legacy}"),
    ];
    for line in lines {
        repo.write("a.py", format!("{}# {line}\n{BODY}", header("#", "a.py.spec.md", SPEC, BODY)));
        assert_eq!(repo.state("a.py"), "fresh", "{line}");
        repo.append("base/mid.impl.md", "x");
        assert_eq!(repo.state("a.py"), "ghost-stale", "{line}");
        repo.replace("base/mid.impl.md", "---\nx", "---\n");
    }
    repo.remove("base/mid.impl.md");
    assert_has(reasons(&repo, "a.py"), "base/mid.impl.md is missing");
}

#[test]
fn stamped_tests_have_a_row_of_their_own() {
    let repo = with_a();
    let marker = "# @unslop-managed -- do not edit directly. Edit a.py.spec.md instead.";
    repo.write(
        "tests/test_a.py",
        format!("{marker}\n# spec-hash:{} generated:2026-03-20T14:32:00Z\nassert 1\n", hash::of(SPEC.as_bytes())),
    );
    repo.write("tests/test_other.py", "# @unslop-adversarial\nassert 1\n");
    assert_eq!(repo.states(), ["a.py fresh", "tests/test_a.py fresh"]);
    repo.append("a.py.spec.md", "More.\n");
    assert_eq!(repo.states(), ["a.py stale", "tests/test_a.py test-drifted"]);
    repo.write("tests/test_a.py", format!("# @unslop-managed spec-hash:{}\nassert 1\n", hash::of(SPEC.as_bytes())));
    assert_eq!(repo.states(), ["a.py stale", "tests/test_a.py test-drifted"]);
    repo.guard(&["stamp", "a.py", "tests/test_a.py"]).ok();
    repo.append("tests/test_a.py", "assert 2\n");
    assert_eq!(repo.states(), ["a.py fresh", "tests/test_a.py modified"]);
}

#[test]
fn a_file_whose_spec_is_gone_is_orphaned_and_its_edit_still_counts() {
    let repo = with_a();
    repo.remove("a.py.spec.md");
    assert_eq!(repo.states(), ["a.py orphaned"]);
    assert_eq!(repo.guard(&["check", "--allow", "orphaned"]).code, 0);
    repo.append("a.py", "B = 2\n");
    assert_has(reasons(&repo, "a.py"), "edited by hand");
    assert_eq!(repo.guard(&["check", "--allow", "orphaned"]).code, 1);
    repo.guard(&["release", "a.py"]).ok();
    assert_eq!((repo.read("a.py"), repo.states().len()), (format!("{BODY}B = 2\n"), 0));
}

#[test]
fn a_file_from_the_typescript_pipeline_follows_its_artifact() {
    let repo = Repo::new();
    let artifact = ".prunejuice/artifacts/concrete-spec.json";
    repo.write(artifact, "{}\n");
    let hashes = format!("spec-hash:{} output-hash:{}", hash::exact(b"{}\n"), hash::exact(BODY.as_bytes()));
    repo.write("a.ts", format!("// @prunejuice-managed -- Edit {artifact} instead\n// {hashes}\n\n{BODY}"));
    assert_eq!(repo.states(), ["a.ts fresh"]);
    repo.write(artifact, "[]\n");
    assert_eq!(repo.states(), ["a.ts stale"]);
}

#[test]
fn notes_change_no_state() {
    let repo = Repo::new();
    let intent = |text: &str| {
        format!(
            "---\nintent: >\n  {text}\n  it\nintent-approved: 2026-01-01T00:00:00Z\nintent-hash: {}\n---\n",
            hash::of(b"Keep it")
        )
    };
    repo.managed("held.py", &intent("Keep"), BODY);
    repo.managed("void.py", &intent("Drop"), BODY);
    let blocked = "blocked-by:\n  - {symbol: pool, reason: not written, resolution: later, affects: reuse}";
    repo.managed("a.py", &format!("---\nneeds-review: 000000000123\n{blocked}\n---\n"), BODY);
    repo.write(
        "a.py.change.md",
        "<!-- unslop-changes v1 -->\n### [pending] Add jitter -- 2026-01-01T00:00:00Z\nWhy.\n\n---\n### [odd] x\n",
    );
    assert_eq!(repo.guard(&["check"]).code, 0);
    assert!(repo.row("held.py")["notes"].is_null());
    assert_has(repo.row("void.py")["notes"].to_string(), "approval is void");
    let status = repo.guard(&["status"]).ok();
    for note in [
        "needs-review",
        "000000000123",
        "blocked-by pool: not written",
        "1 pending change in a.py.change.md: Add jitter\n",
        "unknown tags: odd",
    ] {
        assert_has(&status, note);
    }
}

#[test]
fn each_spec_error_has_its_file_line_and_hint_and_stops_nothing_else() {
    let cases: &[(&str, &[u8], usize, &str)] = &[
        ("x.py.spec.md", b"---\nintent: ok\ndepends-on: [a\nb: c\n---\n", 4, "bad YAML"),
        ("x.py.spec.md", b"---\nintent: Retry: twice\n---\n", 2, "bad YAML"),
        ("x.py.spec.md", b"---\ndepends-on: []\nintent: x\ndepends_on: []\n---\n", 4, "duplicate"),
        (
            "x.py.spec.md",
            b"---\ndepends-on:\n  - a.py.spec.md\n  - typo.spec.md\n---\n",
            4,
            "`typo.spec.md` is missing",
        ),
        ("x.py.spec.md", b"---\nintent: x\ndepends-on: [x.py.spec.md]\n---\n", 3, "cycle"),
        ("x.py.spec.md", b"---\nintent: x\nmanaged-file: ../x.py\n---\n", 3, "leaves the project"),
        ("x.py.spec.md", b"---\nmanaged-file: out/x.py\n---\n", 2, "through a symlink"),
        ("x.py.spec.md", b"---\nmanaged-file: .git/hooks/pre-commit\n---\n", 2, "cannot be a generated file"),
        ("x.py.spec.md", b"---\nintent: x\n", 1, "never closed"),
        ("x.py.spec.md", b"ok\n\xff\n", 2, "not UTF-8"),
        ("x/x.unit.spec.md", b"# x\n\n## Files\n\nnone\n", 3, "lists no files"),
        ("x.impl.md", b"---\nephemeral: false\nsource-spec: gone.spec.md\n---\n", 3, "is missing"),
        ("x.py.change.md", b"### [pending] x\n", 1, "has no spec"),
    ];
    let repo = with_a();
    std::os::unix::fs::symlink(&repo.home, repo.path("out")).unwrap();
    for &(name, text, line, message) in cases {
        repo.write(name, text);
        let rows = repo.rows();
        let problem = &rows.iter().find(|row| row["state"] == "error").unwrap_or_else(|| panic!("{message}: {rows:?}"))
            ["problems"][0];
        assert_eq!((&problem["file"], &problem["line"]), (&json!(name), &json!(line)), "{problem}");
        assert_has(problem["message"].as_str().unwrap(), message);
        assert!(problem["hint"].as_str().unwrap().len() > 10 && repo.state("a.py") == "fresh");
        repo.remove(name);
    }
}

#[test]
fn a_cycle_names_only_its_members_and_a_collision_all_claimants() {
    let repo = Repo::new();
    for (name, fields) in [
        ("a", "depends-on: [b.py.spec.md]"),
        ("b", "depends-on: [a.py.spec.md]"),
        ("user", "depends-on: [a.py.spec.md]"),
        ("x", ""),
        ("y", "managed-file: x.py"),
    ] {
        repo.write(format!("{name}.py.spec.md"), format!("---\n{fields}\n---\n"));
    }
    assert_eq!(repo.states(), ["a.py error", "b.py error", "user.py pending", "x.py error", "x.py error"]);
    assert_has(reasons(&repo, "a.py"), "among a.py.spec.md, b.py.spec.md (");
    assert_has(reasons(&repo, "x.py"), "claimed by x.py.spec.md, y.py.spec.md");
}

#[test]
fn a_chain_of_four_concrete_specs_is_an_error() {
    let repo = with_inheritance();
    repo.write("base/top.impl.md", "");
    repo.write("base/root.impl.md", "---\nextends: base/top.impl.md\n---\n");
    assert_has(reasons(&repo, "a.py"), "more than 3 files");
}

#[test]
fn input_past_the_limits_is_refused_quickly() {
    let repo = Repo::new();
    let levels: String = (1..10).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(10))).collect();
    repo.write("bomb.py.spec.md", format!("---\nk0: &k0 x\n{levels}non-goals: *k9\n---\n"));
    repo.write("deep.py.spec.md", format!("---\na: {}\n---\n", "[".repeat(500_000)));
    repo.write("huge.py.spec.md", SPEC);
    std::fs::File::create(repo.path("huge.py")).unwrap().set_len(65 << 20).unwrap();
    repo.write("pipe.py.spec.md", SPEC);
    repo.shell("mkfifo pipe.py").ok();
    assert_eq!(repo.states(), ["bomb.py error", "deep.py error", "huge.py error", "pipe.py error"]);
    assert_has(reasons(&repo, "huge.py"), "64 MiB");
}

#[test]
fn ignored_and_excluded_paths_are_skipped_and_a_real_build_folder_is_not() {
    let repo = Repo::new();
    repo.configure(json!({"exclude_patterns": ["legacy/", "*.draft.py.spec.md"]}));
    repo.write(".gitignore", "\u{feff}/target/\r\n*.tmp.spec.md\r\n");
    repo.write("src/.gitignore", "!keep.tmp.spec.md\n");
    for name in [
        "target/a.py",
        "legacy/a.py",
        "a.draft.py",
        "a.tmp",
        ".claude/worktrees/x/a.py",
        "node_modules/a.py",
        "src/build/a.py",
        "src/keep.tmp",
        ".github/ci.yml",
    ] {
        repo.write(format!("{name}.spec.md"), SPEC);
    }
    assert_eq!(repo.states(), [".github/ci.yml pending", "src/build/a.py pending", "src/keep.tmp pending"]);
}

#[test]
fn it_works_from_a_subfolder_in_a_linked_worktree_and_in_a_monorepo() {
    let repo = Repo::bare();
    for package in ["one", "two"] {
        repo.write(format!("{package}/.unslop/config.json"), "{}");
        repo.write(format!("{package}/src/a.py.spec.md"), SPEC);
        repo.write(format!("{package}/src/a.py"), header("#", "src/a.py.spec.md", SPEC, BODY) + BODY);
    }
    repo.commit();
    repo.append("two/src/a.py", "B = 2\n");
    assert_eq!(repo.states(), ["one/src/a.py fresh", "two/src/a.py modified"]);
    assert_eq!(repo.guard(&["-C", "one/src", "check", "--format", "json"]).json()["files"][0]["path"], "src/a.py");
    assert_has(repo.guard(&["check", "-C", "two", "--format", "github"]).out, "file=two/src/a.py,");

    repo.git(&["worktree", "add", "--quiet", "../linked"]);
    assert_eq!(repo.guard(&["-C", "../linked/two", "check"]).code, 0);

    repo.configure(json!({}));
    assert_has(repo.guard(&["check"]).ok(), "projects of their own: one, two");
    assert_eq!(repo.guard(&["check", "two"]).code, 1);
    assert_has(repo.guard(&["ripple", "two/src/a.py"]).ok(), "src/a.py [modified]");
}

#[test]
fn many_specs_need_few_open_files_and_status_stays_short() {
    let repo = Repo::new();
    for number in 0..600 {
        repo.managed(&format!("d{}/f{number}.py", number % 300), &format!("---\nneeds-review: x\n---\n{SPEC}"), BODY);
        repo.append(&format!("d{}/f{number}.py{}", number % 300, ["", ".spec.md"][number % 2]), "x\n");
    }
    let status = repo.shell("ulimit -n 64; unslop-guard status").ok();
    assert_has(&status, "600 files: 300 stale, 300 modified");
    assert!(status.lines().count() < 30, "{status}");
}
