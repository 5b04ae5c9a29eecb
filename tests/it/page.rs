//! `status --html`, in Chromium. Set `SCREENSHOTS=FOLDER` to keep a picture of each page.

use serde_json::{Value, json};
use unslop_guard::freshness::verification::path_for;
use unslop_guard::project::RepoPath;

use crate::support::{Repo, assert_has, real_program};

const MARKUP: &str = "</script><img src=x onerror=\"console.log('ran')\"><b>&amp;'";

fn record_survivor(repo: &Repo, file: &str, text: &str) {
    let record = json!({
        "version": 1, "managed_path": file, "spec_path": format!("{file}.spec.md"), "timestamp": "", "status": "fail",
        "source_hash": "", "spec_hash": "", "tests_hashes": {}, "kill_rate": 0.75, "edge_case_findings": [],
        "mutants_total": 4, "mutants_killed": 3, "mutants_survived": 1, "mutants_equivalent": 0, "mutants_errored": 0,
        "surviving_mutants": [{"line": 7, "original": text, "mutated": "n <= 3", "class": "weak_test", "description": text}],
        "constitutional_violations": [{"principle": text, "violation": text}],
    });
    repo.write(path_for(&RepoPath::new(file).unwrap()), record.to_string());
}

fn browse(repo: &Repo, state: &str, search: &str) -> Value {
    let (page, chromium) = (repo.base.join("status.html"), real_program("chromium"));
    repo.write(&page, repo.guard(&["status", "--html"]).ok());
    let screenshot = std::env::var("SCREENSHOTS").map(|folder| format!("{folder}/{state}.png")).unwrap_or_default();
    let seen = repo.node("page.cjs", &[chromium.to_str().unwrap(), page.to_str().unwrap(), state, search, &screenshot]);
    assert_eq!(json!([seen["faults"], seen["injected"], seen["overflows"]]), json!([[], 0, false]));
    seen
}

#[test]
fn a_thousand_specs_can_be_filtered_and_followed() {
    let (repo, name) = (Repo::new(), |number: usize| format!("src/part_{number:03}.py"));
    for number in 0..1000 {
        let needs = if number == 0 { String::new() } else { format!("{}.spec.md", name((number - 1) / 3)) };
        repo.managed(&name(number), &format!("---\ndepends-on: [{needs}]\n---\nA part.\n"), "X = 1\n");
    }
    (0..1000).step_by(40).for_each(|number| repo.append(&format!("{}.spec.md", name(number)), "More.\n"));
    record_survivor(&repo, &name(40), "n < 3");
    let seen = browse(&repo, "stale", "PART_040");
    let counts = |rows, specs| json!({"rows": rows, "specs": specs});
    assert_eq!(
        [&seen["opened"], &seen["byState"], &seen["bySearch"]],
        [&counts(1000, 1000), &counts(25, 25), &counts(1, 1)]
    );
    assert_eq!(json!([seen["picked"]["specs"], seen["picked"]["links"]]), json!([17, 4]));
    assert_has(seen["picked"]["panel"].as_str().unwrap(), "It builds on 4, and 12 build on it");
    assert_eq!(seen["followed"], "src/part_013.py.spec.md");
    for part in
        ["fails on 25", "/unslop:sync src/part_040.py", "75% (3 of 4)", "Line 7, weak_test", "n <= 3", "Outdated"]
    {
        assert_has(seen["text"].as_str().unwrap(), part);
    }
}

#[test]
fn peoples_text_stays_text_and_a_cycle_is_drawn() {
    let (repo, odd) = (Repo::new(), format!("{}.py", MARKUP.replace('/', "")));
    repo.write(format!("{odd}.spec.md"), "---\ndepends-on: [a.py.spec.md]\n---\nOdd.\n");
    repo.managed("a.py", "A.", "A = 1\n");
    repo.write("b.py.spec.md", "---\ndepends-on: [c.py.spec.md, a.py.spec.md]\n---\nB.\n");
    repo.write("c.py.spec.md", "---\ndepends-on: [b.py.spec.md]\n---\nC.\n");
    repo.write("x</script>.py.spec.md", "X.");
    record_survivor(&repo, &odd, MARKUP);
    repo.file_call("unslop:mason", "Read", &odd).is("deny");

    let seen = browse(&repo, "error", "<img");
    assert_eq!(
        json!([seen["opened"]["specs"], seen["byState"]["rows"], seen["followed"]]),
        json!([5, 2, "a.py.spec.md"])
    );
    assert_has(seen["picked"]["panel"].as_str().unwrap(), &odd);
    let text = seen["text"].as_str().unwrap();
    assert_eq!(text.matches(MARKUP).count(), 4, "{text}");
    assert_has(text, &format!("Mason may not read {odd}"));
}

#[test]
fn an_empty_project_has_a_page_too() {
    assert_has(Repo::new().guard(&["status", "--html"]).ok(), "There is no spec yet.");
}

#[test]
fn the_usage_shows_that_the_page_takes_no_path() {
    let refused = Repo::new().guard(&["status", "--html", "src"]);
    assert_eq!(refused.code, 2);
    assert_has(refused.err, "unslop-guard status --html\n");
}
