//! SDD and ship with the real Claude Code: each with a revision, a blocked unit and a resume.

use crate::client::installed;
use crate::support::client::troupe;
use crate::support::crew::{listed, module};
use crate::support::{Repo, assert_has, assert_lacks};
use crate::{sdd_implement, ship};

#[test]
fn a_sentence_is_shipped() {
    let (repo, model) = (installed(Repo::for_crew()), troupe(false, Vec::new(), ship::uneven));
    // Each prompt is a new conversation, as after /clear.
    for prompt in [
        "/unslop:ship Three modules",
        "/unslop:answer accept",
        "/unslop:ship",
        "/unslop:answer accept",
        "/unslop:answer yes",
    ] {
        assert_has(repo.converse(&model, prompt, &[]), "Only you can decide");
    }
    assert_has(repo.converse(&model, "/unslop:answer yes", &[]), "Shipped 1 of 3");
    assert_eq!(ship::statuses(&repo), ["shipped", "blocked", "pending"]);
    repo.replace(".ship/plan.md", "Give <beta>.", "Give <beta>. MENDED");
    assert_has(repo.converse(&model, "/unslop:ship", &[]), "Shipped 2 of 2");
    assert!(
        repo.has("alpha.md") && repo.subjects().ends_with(&["beta", "gamma"].map(|name| format!("feat(ship): {name}")))
    );
    assert_has(model.sent_for("developer"), "gate: passed: tests");
    assert_lacks(model.sent_for("judge"), "PASTEDWORD");
}

#[test]
fn a_sentence_is_planned_and_implemented() {
    let agents =
        |kind: &str, ticket: &serde_json::Value| match ticket["brief"].as_str().unwrap().contains("Judge one part") {
            true => crate::sdd_plan::team(kind, ticket),
            false => sdd_implement::uneven(kind, ticket),
        };
    let (repo, model) = (installed(Repo::for_crew()), troupe(false, Vec::new(), agents));
    assert_has(repo.converse(&model, "/unslop:add-task Add three modules", &[]), "Wrote .specs/tasks/draft/");
    assert_has(repo.converse(&model, "/unslop:plan-task --target-quality 3.85", &[]), "Only you can decide");
    assert!(!repo.has(".claude/skills"));
    assert_has(repo.converse(&model, "/unslop:answer install", &[]), "The task is in .specs/tasks/todo/");
    assert_lacks(model.sent_for("judge"), "target-quality");

    assert_has(repo.converse(&model, "/unslop:implement-task", &[]), "Only you can decide");
    assert_has(repo.converse(&model, "/unslop:answer stop", &[]), "03-gamma has failed, and you stopped");
    repo.append(".specs/sub-tasks/add-three-modules/03-gamma.md", "GOWORD\n");
    let summary = repo.converse(&model, "/unslop:implement-task --continue", &[]);
    assert!(summary.contains("Definition of Done: passed") && !summary.contains("01-alpha"), "{summary}");
    assert!([sdd_implement::DONE, "beta.md", "gamma.py"].iter().all(|path| repo.has(path)));
    assert_has(model.sent_for("developer"), "RESEARCHWORD");
}

#[test]
fn the_small_commands_are_reached_from_a_conversation() {
    let agents = |kind: &str, ticket: &serde_json::Value| match kind {
        "edits" => Some(module("new").to_string()),
        "report" if listed(ticket, "ideas.yaml").is_some() => Some(crate::sdd_plan::ideas(0.05)),
        _ => ship::crew(kind, ticket),
    };
    let (repo, model) = (installed(Repo::for_crew()), troupe(false, Vec::new(), agents));
    let cases = [
        ("/unslop:quick Add a module", "Committed new.py"),
        ("/unslop:grade", "SHIP: "),
        ("/unslop:create-ideas caching", "Idea 6"),
        ("/unslop:brainstorm caching", "Only you can decide"),
    ];
    cases.iter().for_each(|(prompt, expected)| assert_has(repo.converse(&model, prompt, &[]), expected));
    repo.converse(&model, "/unslop:help", &[]);
    assert_has(model.sent_for(""), "Several features, each built, graded and committed");
}
