//! What stops a run, or asks the person, before any agent is paid for.

use serde_json::json;
use unslop_guard::header::hash;

use crate::support::play::{script, text};
use crate::support::{Repo, assert_has, assert_lacks};

fn built() -> Repo {
    let repo = Repo::for_scripts(&["a"]);
    repo.generate(script).done();
    repo
}

#[test]
fn hard_blocks_hold_even_when_forced() {
    let cases = [
        ("printf -- '---\\ndepends-on: [a.sh.spec.md]\\n---\\n' > a.sh.spec.md", "cycle"),
        ("printf -- '---\\nmanaged-file: a.sh\\n---\\n' > rival.spec.md", "collision"),
        ("printf -- '---\\ndistilled-from: [{path: s.sh, hash: 1}]\\n---\\n' > s.sh.spec.md", "structural"),
        ("echo x >> a.sh; echo y >> a.sh.spec.md", "conflict"),
        ("echo y >> a.sh.spec.md; echo '{}' > .unslop/config.json", "no test command"),
        ("echo y >> a.sh.spec.md; echo '{\"test_command\": \"absent -q\"}' > .unslop/config.json", "not installed"),
        ("echo y >> a.sh.spec.md; git rev-parse HEAD > .git/MERGE_HEAD", "merge is under way"),
    ];
    let repo = built();
    for (setup, reason) in cases {
        repo.shell(setup).ok();
        let played = repo.play(&["start", "generate", "--force"], script);
        assert_has(played.failed(), reason);
        assert!(played.tickets.is_empty());
        repo.shell("git reset -q --hard && git clean -qf").ok();
    }
}

#[test]
fn sync_builds_around_a_block_and_sees_collisions_beyond_its_scope() {
    let repo = Repo::for_scripts(&["x:y", "y:x", "user:x", "free"]);
    assert!(repo.generate(script).tickets.is_empty());
    assert_has(repo.play(&["start", "sync"], script).failed(), "Landed 1 of 4");
    assert_eq!((repo.state("free.sh"), repo.state("user.sh")), ("fresh".into(), "pending".into()));
    repo.write("rival.spec.md", "---\nmanaged-file: free.sh\n---\n");
    assert_has(repo.play(&["start", "sync", "free.sh.spec.md", "--deep"], script).failed(), "collision");
}

#[test]
fn an_unmanaged_file_is_never_overwritten() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write("a.sh", "mine\n");
    assert_has(repo.play(&["start", "sync", "a.sh", "--force", "--refactor"], script).done(), "a.sh is unmanaged");
    assert_eq!(repo.read("a.sh"), "mine\n");
}

#[test]
fn a_hand_edit_is_asked_about_first_and_archived_when_replaced() {
    let repo = built();
    repo.append("a.sh", "# HANDWORD\n");
    repo.write("0first.sh.spec.md", "It prints its name.");
    let asked = repo.generate(script);
    assert!(asked.question().contains("+# HANDWORD") && asked.tickets.is_empty());
    assert_has(repo.play(&["answer", "skip"], script).done(), "a.sh: skipped");
    assert_eq!(repo.state("a.sh"), "modified");

    repo.generate(script).question();
    let played = repo.play(&["answer", "overwrite"], script);
    assert_has(played.done(), "the old a.sh is in .unslop/archive/a.sh.20");
    assert_lacks(played.shown_to("builder"), "HANDWORD");
    assert_has(repo.shell("cat .unslop/archive/a.sh.*").ok(), "HANDWORD");

    repo.append("a.sh", "# again\n");
    repo.play(&["start", "sync", "a.sh", "--force"], script).done();
    assert_eq!(repo.state("a.sh"), "fresh");
}

#[test]
fn a_hand_edit_to_a_ghost_stale_file_still_asks() {
    let repo = built();
    repo.write("base.impl.md", "one");
    repo.write("a.sh.impl.md", "---\nextends: base.impl.md\n---\n");
    repo.guard(&["stamp", "a.sh"]).ok();
    repo.append("base.impl.md", "two");
    repo.append("a.sh", "# edit\n");
    repo.play(&["start", "sync", "a.sh", "--deep"], script).question();
}

#[test]
fn a_void_approval_costs_one_question_that_is_bound_to_what_it_showed() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write(
        "a.sh.spec.md",
        format!("---\n# mine\nintent-approved: 2026-01-01T00:00:00Z\nintent-hash: {}\n---\nOld.\n", hash::of(b"Old.")),
    );
    repo.commit();
    repo.replace("a.sh.spec.md", "Old.", "New.");
    assert_has(repo.generate(script).question(), "-Old.\n+New.");
    repo.replace("a.sh.spec.md", "New.", "Swapped.");
    assert_has(repo.play(&["answer", "approve"], script).question(), "+Swapped.");
    repo.play(&["answer", "approve"], script).done();
    assert!(repo.read("a.sh.spec.md").starts_with("---\n# mine\n"));
    assert_eq!((repo.state("a.sh"), repo.row("a.sh")["notes"].clone()), ("fresh".into(), json!(null)));
}

#[test]
fn bookkeeping_alone_is_restamped_without_an_agent() {
    let repo = built();
    let body = |name: &str| repo.read(name).split_once("Z").unwrap().1.to_owned();
    let before = body("a.sh");
    repo.replace("a.sh.spec.md", "depends-on", "needs-review: 012345678901\ndepends-on");
    assert_has(repo.generate(script).question(), "needs review");
    let played = repo.play(&["answer", "acknowledge"], script);
    assert_has(played.done(), "restamped");
    assert!(played.tickets.is_empty() && body("a.sh") == before);
    assert_has(repo.read("a.sh.spec.md"), "review-acknowledged: \"012345678901\"");
    assert_eq!(repo.states(), ["a.sh fresh", "tests/test_a.sh fresh"]);
}

#[test]
fn a_discovery_left_in_the_spec_blocks_until_it_is_answered() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write("a.sh.spec.md", "---\ndiscovered:\n  - {title: Order, observation: o, question: q}\n---\nIt prints.\n");
    assert_has(text(&repo.run(&["start", "generate"]), "question"), "Order");
    repo.play(&["answer", "dismiss"], script).done();
    assert_eq!(repo.read("a.sh.spec.md"), "---\n---\nIt prints.\n");
}
