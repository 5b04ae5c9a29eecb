//! `/unslop:implement-task`.

use serde_json::{Value, json};

use crate::sdd_plan::{TODO, dispatched, planned, step_of, team};
use crate::support::crew::{content, filled, finding, module, told, with};
use crate::support::play::{copy_in, only_ticket, text, tickets};
use crate::support::{Repo, assert_has, assert_lacks};

pub const IN_PROGRESS: &str = ".specs/tasks/in-progress/add-three-modules.feature.md";
pub const DONE: &str = ".specs/tasks/done/add-three-modules.feature.md";
const START: [&str; 2] = ["start", "implement-task"];

/// The first review sends beta back. gamma fails until the person says GOWORD, or its sub-task file does.
pub fn uneven(kind: &str, ticket: &Value) -> Option<String> {
    let may_go = told(ticket, "GOWORD") || content(ticket, "03-gamma.md").contains("GOWORD");
    match (kind, step_of(ticket)) {
        ("edits", "beta") if told(ticket, "MENDWORD") => Some(json!({"beta.md": "Revised\n"}).to_string()),
        ("escalation", "gamma") if !may_go => Some("reason: STUCKWORD\n".into()),
        ("report", _) if !content(ticket, "changes.diff").contains("Revised") => {
            Some(filled(ticket, &[("Fit", json!(2))], finding(Some("02-beta"))))
        }
        _ => team(kind, ticket),
    }
}

#[test]
fn each_step_has_its_own_agent_and_model_and_each_phase_one_review_of_what_is_due() {
    let repo = planned();
    let first = repo.run(&START);
    assert_eq!((tickets(&first).len(), repo.has(IN_PROGRESS), repo.has(TODO)), (2, true, false));
    let played = repo.play_until("", first, |kind, ticket| {
        assert!(!copy_in(text(ticket, "brief")).unwrap().join(".specs/sub-tasks").exists());
        if ticket["subject"] == "Phase 1" {
            let form = content(ticket, "report.yaml");
            assert!(
                form.contains("CK-1") && form.contains("Fit") && !form.contains("CK-2") && !form.contains("Polish"),
                "{form}"
            );
        }
        team(kind, ticket)
    });
    assert_eq!(
        dispatched(&played),
        [
            "developer 01-alpha haiku",
            "developer 02-beta sonnet",
            "judge Phase 1 opus",
            "developer 03-gamma opus",
            "judge Phase 2 sonnet",
            "judge Definition of Done opus"
        ]
    );
    assert_has(played.done(), "02-beta: beta.py, test_beta.py\nPhase 1: passed with 4.00");
    assert_has(played.shown_to("judge"), "passed: check (`sh -c 'test -f gamma.py'`)");
    assert_lacks(played.shown_to("developer"), "Give <alpha>");
    for mark in ["`01-alpha` [DONE] |", "#### Phase 2: Top [REVIEWED]\n", "- [x] All three exist", "- [x] `sh -c"] {
        assert_has(repo.read(DONE), mark);
    }
    assert_lacks(repo.read(".specs/sub-tasks/add-three-modules/03-gamma.md"), "[ ]");
    assert!(repo.has("gamma.py") && repo.subjects().is_empty());
    assert_has(repo.play(&[&START[..], &[TODO]].concat(), team).done(), "is done");
}

#[test]
fn only_affected_steps_are_redone_and_a_resume_repeats_no_finished_one() {
    let repo = planned();
    let played = repo.interview(&START, &["stop"], uneven);
    assert_eq!(
        dispatched(&played)[2..],
        ["judge Phase 1 opus", "developer 02-beta sonnet", "judge Phase 1 opus", "developer 03-gamma opus"]
    );
    assert_has(
        &played.questions[0],
        "03-gamma of add-three-modules has failed. What now?\nThe Developer gave up: STUCKWORD",
    );
    assert_has(played.failed(), "--continue");
    assert!(!repo.has("gamma.py"));

    let resumed = repo.interview(&[&START[..], &["--continue"]].concat(), &["feedback GOWORD"], uneven);
    assert_eq!(resumed.roles(), ["developer", "developer", "judge", "judge"]);
    resumed.done();
}

#[test]
fn a_step_is_marked_as_it_lands_so_an_abort_in_mid_phase_loses_nothing() {
    let repo = planned();
    let first = repo.run(&START);
    let mut alpha = tickets(&first).remove(0);
    alpha["brief"] = repo.guard(&["run", "brief", text(&alpha, "id")]).ok().into();
    repo.hand_in(&alpha, &team);
    assert_eq!(repo.run(&[&START[..], &["--continue"]].concat())["run"], first["run"]);
    assert_has(text(&repo.run(&[&START[..], &["--strict"]].concat()), "reason"), "is at work on add-three-modules");
    repo.run(&["abort"]);
    assert_eq!(dispatched(&repo.play(&START, team))[..2], ["developer 02-beta sonnet", "judge Phase 1 opus"]);
}

#[test]
fn a_failed_review_is_never_passed_in_silence() {
    let repo = planned();
    let harsh = |kind: &str, ticket: &Value| match kind {
        "report" if ticket["subject"] == "Phase 1" => Some(filled(ticket, &[("CK-1", json!(false))], json!([]))),
        _ => team(kind, ticket),
    };
    let played = repo.interview(&[&START[..], &["--max-iterations", "2"]].concat(), &["accept"], harsh);
    assert_has(&played.questions[0], "has not passed after 2 rounds with 1.00. What now?\n- CK-1 is not met");
    assert_eq!(dispatched(&played)[3], "developer Phase 1 sonnet");
    assert_has(played.done(), "Phase 1: FAILED with 1.00, and you accepted it");
    assert_has(repo.read(DONE), "Phase 1: Base [REVIEWED-SKIPPED]");
}

#[test]
fn a_review_that_strays_from_its_form_is_done_again() {
    let faults = [
        ("\"checks\":{", "\"checks\":{\"CK-2\":{\"met\":true,\"evidence\":\"x\"},", "not due: CK-2"),
        ("Seen in the code.", "It is above the pass threshold.", "Say nothing of a threshold"),
        (
            "\"findings\":[]",
            "\"findings\":[{\"priority\":\"low\",\"description\":\"x\",\"step\":\"03-gamma\"}]",
            "is one of: 01-alpha, 02-beta",
        ),
        ("Seen in the code.", &"x".repeat(60_000), "too long"),
    ];
    let repo = planned();
    for (old, new, expected) in faults {
        let agents = |kind: &str, ticket: &Value| match kind {
            "report" if told(ticket, "turned down") => None,
            "report" => Some(team(kind, ticket)?.replacen(old, new, 1)),
            _ => team(kind, ticket),
        };
        assert_has(repo.play(&START, agents).failed(), expected);
    }
}

#[test]
fn without_reviews_the_checks_and_the_definition_of_done_still_hold() {
    let repo = planned();
    let agents = |kind: &str, ticket: &Value| match (kind, step_of(ticket)) {
        ("edits", "gamma") => Some(module("other").to_string()),
        ("edits", "") if told(ticket, "test -f gamma.py") => Some(module("gamma").to_string()),
        ("edits", "") if told(ticket, "Not done: All three exist") => {
            Some(json!({"last.md": "LASTWORD\n"}).to_string())
        }
        ("report", _) => {
            Some(filled(ticket, &[("done 1", json!(content(ticket, "changes.diff").contains("LASTWORD")))], json!([])))
        }
        _ => team(kind, ticket),
    };
    let played = repo.interview(
        &[&START[..], &["--skip-reviews", "--model", "haiku", "--human-in-the-loop", "2"]].concat(),
        &["continue"],
        agents,
    );
    assert_has(&played.questions[0], "Phase 2 of add-three-modules: not judged");
    assert_eq!(played.roles()[3..], ["judge", "developer", "judge", "developer", "judge"]);
    assert!(played.tickets.iter().all(|ticket| ticket["model"] == "haiku"));
    assert_has(played.done(), "Definition of Done: passed");
    assert_has(repo.read(DONE), "Phase 1: Base [REVIEWED-SKIPPED]");
}

#[test]
fn an_unfinished_dependency_is_reported_before_anything_else() {
    let repo = planned();
    repo.write(".specs/tasks/todo/first.bug.md", "Text\n");
    repo.write(TODO, "---\nDepends-On: [.specs/tasks/draft/first.bug.md, gone]\n---\nNo sections\n");
    let played = repo.play(&[&START[..], &["add-three-modules"]].concat(), team);
    assert_has(played.failed(), "depends on first, which is in todo; and on gone, which is not in .specs/tasks/");
    assert!(repo.has(TODO) && played.tickets.is_empty());
}

#[test]
fn a_faulty_task_is_refused_with_its_line_before_any_agent_starts() {
    let repo = planned();
    let good = repo.read(TODO);
    let faults = [
        ("| haiku |", "| best |", "has no known model"),
        ("| developer | None | `02-beta`", "| developer | `03-gamma` | `02-beta`", "of a later phase"),
        ("Steps: `03-gamma`", "Steps: `03-gamma`, `04-delta`", "`04-delta` is not a step of the table"),
        ("| 0.4 |", "| much |", "`much` is no weight"),
        ("items: `CK-2`", "items: `CK-7`", "`CK-7` is not in the checklist"),
        ("Steps: `03-gamma`", "Steps: `01-alpha`", "the table puts `01-alpha` in Phase 1"),
    ];
    for (old, new, expected) in faults {
        repo.write(TODO, good.replacen(old, new, 1));
        let line = good[..good.find(old).unwrap()].matches('\n').count() + 1;
        let played = repo.play(&START, team);
        [&format!("{TODO}:{line}: "), expected].iter().for_each(|part| assert_has(played.failed(), part));
    }
    repo.write(TODO, good);
    repo.remove(".specs/sub-tasks/add-three-modules/03-gamma.md");
    assert_has(repo.play(&START, team).failed(), "sub-task files are missing");
}

#[test]
fn a_task_in_another_hand_is_implemented_and_only_its_marks_change() {
    let saved = "\u{feff}---\ntitle: Old\n---\n# Description\nText\n\n# Implementation Process\n### Parallelization Overview\n```\n| no | table |\n```\n\
        Step | Phase | Model | Agent | Depends on | Parallel with | Sub-Task File\n--|--|--|--|--|--|--\n\
        01 — First [done] | 1 | **Sonnet** | sdd:developer | — | 02 | [one](../../sub-tasks/old/01-alpha.md)\n\
        02 — Second | P1 (base) | opus | sdd:tech-writer | 01 (for its types) | None | `.specs/sub-tasks/old/02-beta.md`\n\n\
        ### Phase Overview\n#### Phase 1\n**Steps:** 01, 02\n**Reviewer model:** `haiku`\nWhat is due:\nChecklist items:\n- `CK-1`..`CK-2` — unlike CK-9\n\nRubrics:\n- `Fit & finish`\n\n\
        ## Acceptance Criteria\n### Checklist\n| ID | Question | Category | Importance |\n|-|-|-|-|\n| CK-1 | `a | b`? | pitfall | important |\n| **CK-2** | B? | principle | Optional |\n\
        ### Rubric\n| Criterion | Weight |\n|-|-|\n| Fit & finish | 100% |\n| **Total** | 100% |\n### Definition of Done\n* [ ] It is\n"
        .replace('\n', "\r\n");
    let repo = Repo::for_crew();
    repo.write(".specs/tasks/in-progress/old.chore.md", &saved);
    ["01-alpha", "02-beta"].iter().for_each(|name| repo.write(format!(".specs/sub-tasks/old/{name}.md"), "Text\n"));
    let played = repo.play(&START, team);
    assert_eq!(
        dispatched(&played),
        ["developer 02 — Second opus", "judge Phase 1 haiku", "judge Definition of Done opus"]
    );
    let marked = saved
        .replace("Second |", "Second [DONE] |")
        .replace("# Phase 1\r", "# Phase 1 [REVIEWED]\r")
        .replace("[ ]", "[x]");
    assert_eq!(repo.read(".specs/tasks/done/old.chore.md"), marked);
}

#[test]
fn refine_reviews_again_from_the_first_phase_whose_files_the_person_changed() {
    let repo = planned();
    repo.play(&START, team).done();
    repo.commit();
    let refine = [&START[..], &["--refine"]].concat();
    assert_has(repo.play(&refine, team).failed(), "nothing to refine");
    repo.append("alpha.py", "STAGED = 1\n");
    repo.git(&["add", "alpha.py"]);
    repo.replace("gamma.py", "return \"gamma\"", "return \"MINEWORD\"");
    let agents = |kind: &str, ticket: &Value| match kind {
        "edits" => Some(
            with(
                json!({}),
                "test_gamma.py",
                &module("gamma")["test_gamma.py"].as_str().unwrap().replace("\"gamma\"", "\"MINEWORD\""),
            )
            .to_string(),
        ),
        _ => team(kind, ticket),
    };
    let played = repo.play(&refine, agents);
    assert_eq!(
        dispatched(&played),
        ["judge Phase 2 sonnet", "developer Phase 2 opus", "judge Phase 2 sonnet", "judge Definition of Done opus"]
    );
    assert_has(played.shown_to("developer"), "do not undo it");
    assert!(repo.read("gamma.py").contains("MINEWORD") && repo.has(DONE));
}

#[test]
fn what_the_person_adds_in_mid_run_is_built_and_checked_and_the_index_follows_the_task() {
    let repo = planned();
    let first = repo.run(&START);
    let row = "\n\n| `04-delta` | Phase 1 | haiku | developer | None | None | `.specs/sub-tasks/add-three-modules/04-delta.md` |\n\n### Phase Overview";
    repo.replace(IN_PROGRESS, "\n\n### Phase Overview", row);
    repo.write(".specs/sub-tasks/add-three-modules/04-delta.md", "Text\n");
    let played = repo.play_until("", first, |kind, ticket| {
        if ticket["subject"] == "Definition of Done" && !repo.read(IN_PROGRESS).contains("LATEWORD") {
            repo.replace(IN_PROGRESS, "- [ ] All three exist", "- [ ] All three exist\n- [ ] LATEWORD");
        }
        if kind == "edits" && ticket["subject"] == "04-delta" {
            Some(module("delta").to_string())
        } else {
            team(kind, ticket)
        }
    });
    played.done();
    assert_eq!(dispatched(&played)[3..5], ["developer 04-delta haiku", "judge Phase 1 opus"]);
    assert_has(played.shown_to("judge"), "LATEWORD");
    assert_has(repo.read(DONE), "- [x] LATEWORD");
    assert_eq!(repo.git(&["ls-files", ".specs/tasks"]), DONE);
}

#[test]
fn planning_again_reopens_only_the_steps_whose_work_changed() {
    let repo = planned();
    repo.interview(&[&START[..], &["--human-in-the-loop"]].concat(), &["stop"], team).done();
    repo.append(".specs/sub-tasks/add-three-modules/01-alpha.md", "// Louder\n");
    let louder = |kind: &str, ticket: &Value| {
        team(kind, ticket).map(|text| text.replace("Give <alpha>.", "Give <alpha> loudly."))
    };
    repo.play(&["start", "plan-task", "--refine", "--skip-judges"], louder).done();
    assert_lacks(repo.read(".specs/sub-tasks/add-three-modules/02-beta.md"), "[ ]");
    assert_eq!(only_ticket(&repo.run(&START), "developer")["subject"], "01-alpha");
}
