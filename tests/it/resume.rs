//! Which run `--resume` takes up.

use crate::change::{amending, built};
use crate::support::play::{except, script};
use crate::support::{Repo, assert_has};

const RESUME: [&str; 3] = ["start", "sync", "--resume"];

fn fail_to_change(repo: &Repo, file: &str) {
    let agents = except(amending, "source", "false\n");
    repo.interview(&["start", "change", file, "Quiet", "--tactical"], &["approve"], agents).failed();
}

#[test]
fn a_failure_is_found_behind_later_runs_and_by_its_file() {
    let repo = built(&["a", "b", "c"]);
    ["a.sh", "b.sh"].iter().for_each(|file| fail_to_change(&repo, file));
    repo.append("c.sh.spec.md", "More.\n");
    repo.generate(except(script, "source", "false\n")).failed();
    repo.play(&["start", "spec", "c.sh"], script).done();
    repo.play(&["start", "change", "nothing.sh", "x"], script).failed();

    assert_has(repo.play(&["start", "sync", "--resume", "--dry-run", "a.sh"], amending).done(), "would take up run");
    assert_has(repo.play(&["start", "sync", "--resume", "a.sh"], amending).done(), "- a.sh: landed");
    assert_has(repo.play(&RESUME, amending).done(), "- c.sh: landed");
    assert_has(repo.play(&RESUME, amending).done(), "- b.sh: landed");
    assert_has(repo.play(&RESUME, amending).done(), "Nothing to build");
    assert!(repo.read("b.sh.spec.md").contains("quietly") && repo.guard(&["check"]).code == 0);
}

#[test]
fn a_failure_that_was_made_good_another_way_is_not_tried_again() {
    let repo = built(&["a", "b"]);
    fail_to_change(&repo, "a.sh");
    repo.interview(&["start", "change", "a.sh", "Other words", "--tactical"], &["approve"], amending).done();
    assert_has(repo.play(&RESUME, amending).done(), "Nothing to build");

    repo.append("b.sh.spec.md", "More.\n");
    assert_has(repo.play(&["start", "sync", "b.sh", "--resume"], script).done(), "- b.sh: landed");
}

#[test]
fn a_named_file_passes_over_the_open_run_of_another_and_a_retry_keeps_its_flags() {
    let repo = built(&["a", "b"]);
    repo.play(&["start", "sync", "a.sh", "--refactor"], except(script, "source", "false\n")).failed();
    repo.play(&["start", "elicit", "b.sh", "Quiet"], amending).question();
    let retried = repo.run(&["start", "sync", "--resume", "a.sh"]);
    assert_eq!(retried["tickets"][0]["subject"], "a.sh", "{retried:#}");
}
