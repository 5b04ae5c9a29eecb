//! Takeover, change and convergence in the real Claude Code.

use serde_json::{Value, json};

use crate::client::installed;
use crate::support::client::troupe;
use crate::support::play::{SOURCE, SPEC, except, pytest, python, text};
use crate::support::{Repo, assert_has, assert_lacks};
use crate::takeover::{taking, with_original};
use crate::verify::{CODE, WEAK, all_at_once, report};

#[test]
fn in_a_takeover_the_builders_requests_hold_nothing_of_the_original() {
    let repo = installed(with_original());
    let model = troupe(true, ["double.py", "build/lib/double.py"].map(|name| repo.path(name)).to_vec(), taking);
    assert_has(repo.converse(&model, "/unslop:takeover double.py", &[]), "Only you can decide");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert_has(repo.converse(&model, "/unslop:answer approve", &[]), "rebuilt from its spec alone");
    ["archaeologist", "architect"].iter().for_each(|role| assert_has(model.sent_for(role), "OLDWORD"));
    assert_has(model.sent_for("builder"), "SPECWORD");
    assert_lacks(model.sent_for("builder"), "OLDWORD");
    assert_eq!(repo.guard(&["check"]).code, 0);
}

#[test]
fn a_change_needs_one_typed_approval_and_the_architect_sees_no_code() {
    let repo = Repo::for_python();
    repo.generate(python).done();
    let repo = installed(repo);
    let (spec, source) = (format!("{SPEC}It takes text too.\n"), SOURCE.replace("n + n", "2 * n"));
    let agents =
        move |kind: &str, ticket: &Value| except(except(python, "spec", &spec), "source", &source)(kind, ticket);
    let model = troupe(false, vec![repo.path("double.py")], agents);
    repo.converse(&model, "/unslop:change double.py take text ASKWORD --tactical", &[]);
    assert_has(repo.converse(&model, "/unslop:answer approve", &[]), "updated surgically");
    assert_has(model.sent_for("architect"), "ASKWORD");
    assert_lacks(model.sent_for("architect") + &model.sent_for("mason"), "CODEWORD");
    assert_lacks(model.sent_for("builder"), "ASKWORD");
    assert_eq!((repo.guard(&["check"]).code, repo.git(&["status", "--porcelain"])), (0, String::new()));
}

#[test]
fn a_build_is_followed_by_convergence_and_masons_requests_hold_no_source() {
    let repo = Repo::for_python();
    repo.configure(json!({"test_command": pytest(), "adversarial": true, "mutation_budget": 3}));
    let repo = installed(repo);
    let agents = |kind: &str, ticket: &Value| match kind {
        "source" => Some(CODE.to_owned()),
        "report" => Some(report(text(ticket, "brief"), "weak_test")),
        "tests" if text(ticket, "brief").contains("case_1") => Some(all_at_once()),
        "tests" => Some(WEAK.to_owned()),
        _ => python(kind, ticket),
    };
    let model = troupe(true, ["double.py", "double.py.behaviour.yaml"].map(|name| repo.path(name)).to_vec(), agents);
    assert_has(repo.converse(&model, "/unslop:generate", &[]), "(0%, then 100%)");
    assert_has(model.sent_for("saboteur"), "CODEWORD");
    assert_lacks(model.sent_for("saboteur"), "RULEWORD");
    assert_has(model.sent_for("mason"), "CASEWORD");
    ["CODEWORD", "n == ", "WHYWORD"].iter().for_each(|word| assert_lacks(model.sent_for("mason"), word));
    assert_eq!(repo.guard(&["check", "--min-kill-rate", "0.8"]).code, 0);
}
