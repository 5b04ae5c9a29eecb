//! `elicit`, `spec` and `distill`: ways to a spec.

use serde_json::Value;

use crate::support::play::{SOURCE, SPEC, except, python, script};
use crate::support::{Repo, assert_has, assert_lacks};

const QUESTIONS: &str =
    "- question: What of text?\n  recommended: Refuse it.\n- question: What of floats?\n  recommended: Double them.\n";

/// An Architect that asks until its brief holds the answers.
fn asking(kind: &str, ticket: &Value) -> Option<String> {
    let brief = ticket["brief"].as_str().unwrap();
    match kind {
        "spec" => Some(format!("{SPEC}{}", if brief.contains("OWNWORD") { "Text is repeated.\n" } else { "" })),
        "questions" => (!brief.contains("The user has answered")).then(|| QUESTIONS.to_owned()),
        _ => python(kind, ticket),
    }
}

fn empty() -> Repo {
    let repo = Repo::for_python();
    repo.remove("double.py.spec.md");
    repo.commit();
    repo
}

#[test]
fn taking_every_recommendation_costs_one_agent_and_ends_in_a_bound_approval() {
    let repo = empty();
    let played = repo.interview(
        &["start", "elicit", "double.py"],
        &["describe It doubles. ASKWORD", "accept-all", "approve"],
        asking,
    );
    assert_has(played.done(), "double.py.spec.md is committed");
    assert_eq!(played.roles(), ["architect"]);
    assert_has(played.shown_to("architect"), "ASKWORD");
    assert_has(&played.questions[1], "1 of 2: What of text?\nRecommended: Refuse it.");
    assert_has(&played.questions[2], "SPECWORD");
    assert_has(repo.git(&["show", "HEAD:double.py.spec.md"]), "operation: elicit-create");
    assert_eq!(repo.generate(python).roles(), ["archaeologist", "mason", "builder"]);
    repo.append("double.py.spec.md", "More.\n");
    assert_has(repo.generate(python).question(), "has changed since it was approved");
}

#[test]
fn own_words_and_revisions_go_back_to_the_architect_and_a_rejection_changes_nothing() {
    let repo = empty();
    let answers = ["own Repeat it. OWNWORD", "accept", "revise Shorter. WISHWORD"];
    let played = repo.interview(&["start", "spec", "double.py", "It", "doubles"], &answers, asking);
    assert_eq!(played.roles(), ["architect"; 3]);
    ["Answer: Repeat it. OWNWORD", "Answer: Double them.", "WISHWORD"]
        .iter()
        .for_each(|word| assert_has(played.shown_to("architect"), word));
    assert_has(played.question(), "Text is repeated.");
    assert_has(repo.guard(&["run", "answer", "revise"]).err, "needs the user's own words");
    assert_has(repo.play(&["answer", "reject"], asking).done(), "Nothing was changed");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_draft_is_vetted_before_anyone_reads_it() {
    let repo = Repo::for_scripts(&["a", "b:a"]);
    let drafts = [
        ("---\ndepends-on: [b.sh.spec.md]\n---\nText\n", "dependency cycle"),
        ("---\ndepends-on: [gone.spec.md]\n---\nText\n", "is missing"),
        ("---\nmanaged-file: other.sh\n---\nText\n", "must manage a.sh"),
        ("---\nintent: a: b\n---\nText\n", "bad YAML"),
        ("---\nrejected: [Colour]\n---\nText\n", "needs a `rationale`"),
    ];
    for (draft, complaint) in drafts {
        assert_has(repo.play(&["start", "elicit", "a.sh"], except(script, "spec", draft)).failed(), complaint);
    }
    assert_has(repo.play(&["start", "elicit", "a.sh", "--create"], script).failed(), "exists");
    assert_has(repo.play(&["start", "spec", "a.sh"], script).done(), "It prints its name.");
}

#[test]
fn a_review_clears_its_flags_keeps_the_code_fresh_and_an_amendment_flags_dependents() {
    let repo = Repo::for_scripts(&["a", "b:a", "c:b"]);
    repo.generate(script).done();
    repo.write("c.sh.spec.md", repo.read("c.sh.spec.md").replace('\n', "\r\n") + "UNCOMMITTED\r\n");
    let amended = except(script, "spec", "It prints its name, twice.\n");
    repo.interview(&["start", "elicit", "a.sh", "Twice"], &["approve"], amended).done();
    assert_has(repo.row("c.sh")["notes"].to_string(), "needs-review");
    assert_has(repo.git(&["show", "HEAD:c.sh.spec.md"]), "needs-review");
    assert_lacks(repo.git(&["show", "HEAD:c.sh.spec.md"]), "UNCOMMITTED");
    assert!(repo.read("c.sh.spec.md").ends_with("\r\n---\r\nIt prints its name.\r\nUNCOMMITTED\r\n"));

    repo.guard(&["stamp", "b.sh"]).ok();
    repo.interview(&["start", "elicit", "b.sh"], &["approve"], |_, _| None).done();
    assert_eq!((repo.read("b.sh.spec.md").contains("needs-review"), repo.state("b.sh")), (false, "fresh".into()));
    assert_has(repo.play(&["start", "elicit", "b.sh"], script).question(), "is approved. To reopen it");
}

#[test]
fn distill_proposes_a_spec_with_provenance_and_doubts_that_elicit_settles() {
    let repo = empty();
    repo.write("double.py", SOURCE);
    let draft = format!(
        "---\nintent-approved: yes\nnon-goals: [Halving]\nuncertain:\n  - {{title: Text, observation: It is repeated., question: Intended?}}\n---\n{SPEC}"
    );
    let pasted = format!("{SPEC}It does `return n + n  # CODEWORD`.\n");
    assert_has(
        repo.play(&["start", "distill", "double.py"], except(python, "spec", &pasted)).failed(),
        "copies these lines of double.py: 2",
    );

    let played = repo.interview(&["start", "distill", "double.py"], &["approve"], except(python, "spec", &draft));
    assert_eq!((played.roles(), &played.tickets[0]["model"]), (vec!["archaeologist"], &"opus".into()));
    ["- Halving (inferred)", "distilled-from:\n  - path: double.py", "intent-approved: false"]
        .iter()
        .for_each(|part| assert_has(repo.read("double.py.spec.md"), part));
    assert_eq!((repo.read("double.py"), repo.state("double.py")), (SOURCE.to_owned(), "unmanaged".into()));

    let played = repo.interview(&["start", "elicit", "double.py"], &["accept", "approve"], |_, _| None);
    assert_has(&played.questions[0], "Text: It is repeated. Intended?");
    assert_lacks(played.shown_to("architect"), "CODEWORD");
    ["(inferred)", "uncertain", "false"].iter().for_each(|part| assert_lacks(repo.read("double.py.spec.md"), part));
    ["distilled-from", "elicit-distill-review"]
        .iter()
        .for_each(|part| assert_has(repo.read("double.py.spec.md"), part));

    repo.guard(&["stamp", "double.py"]).ok();
    assert_has(repo.play(&["start", "distill", "double.py"], python).failed(), "is managed already");
    assert_has(repo.play(&["start", "distill", "gone.py"], python).failed(), "there is no code");
}
