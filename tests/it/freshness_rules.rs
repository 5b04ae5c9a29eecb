//! The finer rules of states, stamps and the audit, through the library.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;
use unslop_guard::freshness::verification::{self, Class, Record};
use unslop_guard::freshness::watch::{self, Damage};
use unslop_guard::freshness::{Finding, State, Survey, roots, stamping};
use unslop_guard::header::hash;
use unslop_guard::project::{Project, RepoPath};

use crate::check::{BODY, SPEC, with_a};
use crate::support::{Repo, assert_has, header};

const CONFLICT: &str = "<<<<<<< a\n=======\n>>>>>>> b\n";

fn project(repo: &Repo) -> Project {
    Project::at(repo.root.clone())
}

fn survey(repo: &Repo) -> Survey {
    Survey::of_working_tree(&project(repo)).unwrap()
}

fn path(name: &str) -> RepoPath {
    RepoPath::new(name).unwrap()
}

#[track_caller]
fn row(repo: &Repo, name: &str) -> Finding {
    survey(repo).finding(&path(name)).unwrap().clone()
}

fn states(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|finding| format!("{} {}", finding.path, finding.state)).collect()
}

/// Tests of `a.py`, with these fields in their header.
fn tests(fields: &str, body: &str) -> String {
    format!("# @unslop-managed -- Edit a.py.spec.md instead\n# {fields}\n{body}")
}

fn stamped_tests() -> String {
    tests(&format!("spec-hash:{} tests-hash:{}", hash::of(SPEC.as_bytes()), hash::of(BODY.as_bytes())), BODY)
}

#[test]
fn each_state_has_its_own_meaning_and_a_build_mends_only_those_without_an_edit() {
    assert_eq!(BTreeSet::from(State::ALL.map(State::meaning)).len(), State::ALL.len());
    let mended: Vec<_> = State::ALL.into_iter().filter(|state| state.wants_build()).map(State::name).collect();
    assert_eq!(mended, ["pending", "old-format", "test-drifted", "ghost-stale", "stale"]);
}

#[test]
fn principles_count_in_any_hashed_form_and_must_be_readable() {
    let repo = with_a();
    repo.write(".unslop/principles.md", "One.\n");
    repo.replace("a.py", " generated:", &format!(" principles-hash:{} generated:", hash::exact(b"One.\n")));
    assert_eq!(row(&repo, "a.py").state, State::Fresh);
    repo.shell("rm .unslop/principles.md && mkdir .unslop/principles.md").ok();
    assert_has(
        Survey::of_working_tree(&project(&repo)).err().unwrap().to_string(),
        "cannot read .unslop/principles.md",
    );
}

#[test]
fn a_row_gives_its_real_cause_and_no_other() {
    let repo = with_a();
    repo.write("broken.py.spec.md", "---\ndepends-on: [typo.spec.md]\n---\n");
    assert_eq!(row(&repo, "broken.py").reasons.len(), 1);
    repo.write("folder.spec.md", SPEC);
    repo.write("folder/x", "");
    assert_has(&row(&repo, "folder").problems[0].hint, "make this a unit spec");
    repo.write("a.css.spec.md", SPEC);
    repo.write("a.css", header("/*", "a.css.spec.md", SPEC, BODY) + BODY);
    assert_has(&row(&repo, "a.css").reasons[0], "the header was split");
}

#[test]
fn a_missing_provider_is_ghost_staleness_once_built_and_an_error_before() {
    let repo = with_a();
    let concrete = |name: &str, key: &str| {
        repo.write(
            format!("{name}.impl.md"),
            format!("---\nephemeral: false\nnote: base.impl.md\n{key}: base.impl.md\n---\n"),
        );
    };
    concrete("a.py", "extends");
    for (name, key) in [("b.py", "extends"), ("c.py", "concrete-dependencies")] {
        repo.write(format!("{name}.spec.md"), SPEC);
        concrete(name, key);
        assert_eq!(row(&repo, name).problems[0].line, 4, "{key}");
    }
    assert_eq!(row(&repo, "a.py").state, State::GhostStale);
    repo.append("a.py", "B = 2\n");
    assert_eq!(row(&repo, "a.py").state, State::Modified);
}

#[test]
fn a_manifest_counts_unless_the_concrete_spec_is_ephemeral() {
    let (repo, base) = (with_a(), "## Pattern\n");
    repo.write("base.impl.md", base);
    repo.replace("a.py", BODY, &format!("# concrete-manifest:base.impl.md:{}\n{BODY}", hash::exact(base.as_bytes())));
    assert_eq!(row(&repo, "a.py").state, State::Fresh);
    repo.remove("base.impl.md");
    assert_eq!(row(&repo, "a.py").reasons, ["upstream base.impl.md is missing"]);
    repo.write("a.py.impl.md", "---\nephemeral: true\n---\n");
    assert_eq!(row(&repo, "a.py").state, State::Fresh);
}

#[test]
fn tests_have_states_and_remedies_of_their_own() {
    let repo = with_a();
    let state = |text: &str| {
        repo.write("test_a.py", text);
        row(&repo, "test_a.py").state
    };
    assert_eq!(state(&tests("no hashes", BODY)), State::OldFormat);
    assert_eq!(row(&repo, "test_a.py").reasons.len(), 1);
    for text in [tests("no hashes", CONFLICT), tests("tests-hash:0", BODY)] {
        assert!(state(&text) >= State::Modified && row(&repo, "test_a.py").reasons.len() == 1, "{text}");
    }

    repo.append("a.py", "B = 2\n");
    repo.write("test_a.py", stamped_tests() + "B = 2\n");
    for expected in [State::Modified, State::Conflict] {
        let [code, tests] = ["a.py", "test_a.py"].map(|name| row(&repo, name));
        assert_eq!([code.state, tests.state], [expected; 2]);
        assert_has(code.fix.unwrap(), "/unslop:weed a.py");
        assert_has(tests.fix.unwrap(), "move your tests to a file of their own");
        repo.append("a.py.spec.md", "More.\n");
    }
    repo.remove("a.py.spec.md");
    assert_eq!(row(&repo, "test_a.py").state, State::Orphaned);
}

#[test]
fn tests_are_known_by_their_header_or_their_name() {
    let repo = with_a();
    repo.write("one.py", tests(&format!("spec-hash:{}", hash::of(SPEC.as_bytes())), BODY));
    repo.write("two.py", tests("tests-hash:0", BODY));
    repo.write("test_three.py", repo.read("a.py"));
    repo.write("copy.py", repo.read("a.py"));
    let expected = ["a.py fresh", "copy.py orphaned", "one.py fresh", "test_three.py fresh", "two.py modified"];
    assert_eq!(states(&survey(&repo).findings), expected);
    assert_eq!(survey(&repo).findings_of(&path("a.py.spec.md")).count(), expected.len());
}

#[test]
fn tests_that_name_no_spec_belong_to_the_one_with_their_hash() {
    let repo = with_a();
    repo.managed("b.py", "Other.", BODY);
    repo.write("test_x.py", format!("# @unslop-managed spec-hash:{}\n", hash::of(b"Other.")));
    repo.write("test_b.py", tests(&format!("spec-hash:{}", hash::of(b"Other.")), BODY));
    assert_eq!(
        ["test_x.py", "test_b.py"].map(|name| row(&repo, name).spec),
        [path("b.py.spec.md"), path("a.py.spec.md")]
    );
}

#[test]
fn a_header_below_other_text_counts_only_where_no_document_could_be_quoting_it() {
    let repo = with_a();
    let displaced = |text: &str| format!("import os\n{text}");
    repo.write("test_a.py", displaced(&stamped_tests()));
    repo.write("notes.md", displaced(&stamped_tests()));
    repo.write("types.spec.md", SPEC);
    repo.write("types.py", displaced(&(header("#", "types.spec.md", SPEC, BODY) + BODY)));
    assert_eq!(states(&survey(&repo).findings), ["a.py fresh", "test_a.py modified", "types.py modified"]);
}

#[test]
fn a_spec_adopts_a_file_only_if_it_names_none_and_never_a_test() {
    let repo = Repo::new();
    for (spec, stamped) in [("tool", "tool.py"), ("a.py", "b.py"), ("types", "test_types.py")] {
        repo.write(format!("{spec}.spec.md"), SPEC);
        repo.write(stamped, header("#", &format!("{spec}.spec.md"), SPEC, BODY) + BODY);
    }
    repo.write("tool", BODY);
    let expected =
        ["a.py pending", "b.py orphaned", "test_types.py fresh", "tool unmanaged", "tool.py orphaned", "types pending"];
    assert_eq!(states(&survey(&repo).findings), expected);
}

#[test]
fn a_fresh_file_notes_a_dependency_that_is_behind() {
    let repo = with_a();
    for name in ["b.py", "c.py"] {
        repo.managed(name, "---\ndepends-on: [a.py.spec.md]\n---\n", BODY);
    }
    ["a.py.spec.md", "c.py.spec.md"].iter().for_each(|name| repo.append(name, "More.\n"));
    assert_eq!(
        [row(&repo, "b.py").notes, row(&repo, "c.py").notes].concat(),
        ["a dependency is out of date: a.py.spec.md"]
    );
    assert!(row(&repo, "c.py").notes.is_empty());
}

#[test]
fn a_typed_path_may_be_a_file_that_is_yet_to_be_built() {
    let repo = with_a();
    repo.write("src/new.py.spec.md", SPEC);
    let typed = |text: &str| survey(&repo).typed_path(&repo.path("src"), text.as_ref()).unwrap();
    assert_eq!([typed("@src/new.py"), typed("a.py.spec.md")], [path("src/new.py"), path("a.py.spec.md")]);
}

#[test]
fn several_projects_come_sorted_and_only_unnamed_nested_ones_are_mentioned() {
    let repo = with_a();
    repo.managed("z.py", SPEC, BODY);
    for nested in ["lib/one", "lib/two", "other"] {
        repo.write(format!("{nested}/.unslop/config.json"), "{}");
        repo.write(format!("{nested}/m.py.spec.md"), SPEC);
    }
    let found = roots::survey(&repo.root, &["z.py", "a.py", "lib", "lib/one"].map(PathBuf::from), false).unwrap();
    assert_eq!(states(&found.findings), ["a.py fresh", "lib/one/m.py pending", "z.py fresh"]);
    assert_eq!(found.nested, [path("lib/two")]);
}

#[test]
fn a_staged_spec_brings_up_faults_anywhere_but_no_other_rows() {
    let repo = with_a();
    repo.write("broken.py.spec.md", "---\ndepends-on: [typo.spec.md]\n---\n");
    repo.commit();
    let staging = |name: &str| {
        repo.shell(&format!("echo More > {name} && git add {name}")).ok();
        states(&roots::survey(&repo.root, &[], true).unwrap().findings)
    };
    assert_eq!(staging("notes"), [""; 0]);
    assert_eq!(staging("new.py.spec.md"), ["broken.py error", "new.py pending"]);
}

#[test]
fn a_stamp_has_the_time_of_the_last_real_change() {
    let repo = with_a();
    let stamp = || {
        stamping::accept(&survey(&repo), &[path("a.py")]).unwrap();
        row(&repo, "a.py").generated.unwrap()
    };
    assert_eq!(stamp(), "2026-03-20T14:32:00Z");
    repo.append("a.py", "B = 2\n");
    assert!(stamp().as_str() > "2026-03-20T14:32:00Z");
}

fn record_kill_rate(repo: &Repo, name: &str, rate: f64) {
    let hash_of = |name: &str| verification::hash_of(&path(name), repo.read(name).as_bytes());
    let spec = format!("{name}.spec.md");
    let record = json!({
        "version": 1, "managed_path": name, "spec_path": spec, "timestamp": "", "status": "pass", "kill_rate": rate,
        "source_hash": hash_of(name), "spec_hash": hash_of(&spec), "tests_hashes": {"test_a.py": hash_of("test_a.py")},
        "mutants_total": 0, "mutants_killed": 0, "mutants_survived": 0, "mutants_equivalent": 0, "mutants_errored": 0,
        "surviving_mutants": [], "constitutional_violations": [], "edge_case_findings": [],
    });
    repo.write(format!(".unslop/verification/{}.json", hash::exact(name.as_bytes())), record.to_string());
}

#[test]
fn a_kill_rate_is_demanded_of_built_code_and_holds_until_what_was_measured_changes() {
    let repo = with_a();
    repo.write("test_a.py", stamped_tests());
    repo.managed("data.yaml", SPEC, BODY);
    repo.write("new.py.spec.md", SPEC);
    let shortfall = |name: &str, least: f64| {
        let mut finding = row(&repo, name);
        finding.demand_kill_rate(least);
        finding.reasons.pop().filter(|_| finding.is_weakly_tested).unwrap_or_default()
    };
    assert_eq!(["test_a.py", "data.yaml", "new.py"].map(|name| shortfall(name, 0.5)), [""; 3]);
    assert_eq!(shortfall("a.py", 0.5), "its kill rate has not been measured");

    record_kill_rate(&repo, "a.py", 0.579);
    repo.replace("a.py", "generated:2026", "generated:2025");
    assert_eq!([0.5, 0.579, 0.58].map(|least| shortfall("a.py", least)), ["", "", "its kill rate is 57%, below 58%"]);
    let is_current = || Record::current(&survey(&repo).snapshot, &path("a.py")).is_some();
    assert!(is_current());
    repo.append("test_a.py", "B = 2\n");
    assert_eq!(
        (shortfall("a.py", 0.5).as_str(), is_current()),
        ("test_a.py changed since its kill rate was measured", false)
    );
    assert_eq!(Class::SpecGap.to_string(), "spec_gap");
}

/// What the audit finds after a command.
fn damage_by(repo: &Repo, command: &str) -> Vec<(RepoPath, Damage)> {
    watch::prepare(&project(repo)).unwrap();
    // Files are dated by a coarse clock.
    repo.shell("sleep 0.02; touch ../start; sleep 0.02").ok();
    repo.shell(command).ok();
    watch::damage_since(&project(repo), watch::changed_at(&repo.path("../start")).unwrap()).unwrap()
}

#[test]
fn the_audit_watches_stamped_files_and_learns_of_new_ones_from_a_stamp_or_a_commit() {
    let repo = with_a();
    repo.write("test_a.py", stamped_tests());
    repo.write("notes.md", format!("Like this:\n{}", stamped_tests()));
    repo.commit();
    assert_eq!(damage_by(&repo, "echo B | tee -a notes.md test_a.py"), [(path("test_a.py"), Damage::Edited)]);

    repo.managed("b.py", SPEC, BODY);
    assert_eq!(damage_by(&repo, "echo B >> b.py"), [], "the list is kept");
    stamping::accept(&survey(&repo), &[path("b.py")]).unwrap();
    assert_eq!(damage_by(&repo, "echo B >> b.py"), [(path("b.py"), Damage::Edited)]);

    repo.managed("c.py", SPEC, BODY);
    repo.commit();
    assert_eq!(damage_by(&repo, "rm c.py"), [(path("c.py"), Damage::Removed)]);
    assert_eq!(damage_by(&repo, "touch unrelated"), [], "a removal is reported once");
}

#[test]
fn the_audit_keeps_what_it_knew_before_the_command_and_else_looks_afterwards() {
    let repo = with_a();
    assert_eq!(damage_by(&repo, "sed -i 1,2d a.py"), [(path("a.py"), Damage::Edited)]);
    repo.managed("b.py", SPEC, BODY);
    assert_eq!(damage_by(&repo, "rm -r .unslop/run; echo B >> b.py"), [(path("b.py"), Damage::Edited)]);
}
