//! `/unslop:ship` and `grade`.

use std::cell::Cell;

use serde_json::{Value, json};

use crate::support::crew::{content, filled, finding, listed, module, told, with};
use crate::support::play::{copy_in, only_ticket, text, tickets};
use crate::support::{Repo, TOOLS, assert_has, assert_lacks};

const PLAN: &str = ".ship/plan.md";

/// An entry is `NAME` or `NAME:DEPENDENCY`.
pub fn briefs(entries: &[&str]) -> String {
    let brief = |(entry, number): (&&str, usize)| {
        let (name, needed) =
            entry.split_once(':').map_or((*entry, "none".into()), |(name, on)| (name, format!("Feature {on}")));
        format!(
            "## Feature {number}: {name}\n\n**Status:** pending\n**Depends on:** {needed}\n\n### Goal\nGive <{name}>.\n\n### Requirements\n- One\n\n\
             ### Quality bar\nTested.\n\n### Acceptance criteria\n- It does\n\n"
        )
    };
    entries.iter().zip(1..).map(brief).collect()
}

pub fn feature_of(ticket: &Value) -> String {
    content(ticket, "brief.md").split(['<', '>']).nth(1).unwrap_or_default().to_owned()
}

pub fn crew(kind: &str, ticket: &Value) -> Option<String> {
    match kind {
        "questions" => {
            Some("- question: For whom?\n  recommended: For all.\n- question: How fast?\n  recommended: Fast.\n".into())
        }
        "report" if listed(ticket, "features.yaml").is_some() => Some("- alpha\n- beta\n- gamma\n".into()),
        "report" => Some(filled(ticket, &[], json!([]))),
        "plan" => Some(briefs(&["alpha", "beta", "gamma:2"])),
        "notes" => Some("## Closest matches\nNone.\n".into()),
        "edits" => Some(module(&feature_of(ticket)).to_string()),
        _ => None,
    }
}

/// alpha is revised once. beta is rejected until its brief says MENDED.
pub fn uneven(kind: &str, ticket: &Value) -> Option<String> {
    let is_judge = kind == "report" && listed(ticket, "report.yaml").is_some();
    match feature_of(ticket).as_str() {
        "alpha" if kind == "edits" && told(ticket, "MENDWORD") => Some(json!({"alpha.md": "Revised\n"}).to_string()),
        "alpha" if is_judge && !content(ticket, "changes.diff").contains("Revised") => {
            Some(filled(ticket, &[("design", json!(2))], finding(None)))
        }
        "beta" if is_judge && !content(ticket, "brief.md").contains("MENDED") => {
            Some(filled(ticket, &[("security", json!(1))], finding(None)))
        }
        _ => crew(kind, ticket),
    }
}

fn planned(entries: &[&str]) -> Repo {
    let repo = Repo::for_crew();
    repo.write(PLAN, format!("# Plan\n\n{}", briefs(entries)));
    repo
}

pub fn statuses(repo: &Repo) -> Vec<String> {
    repo.read(PLAN).lines().filter_map(|line| line.strip_prefix("**Status:** ")).map(str::to_owned).collect()
}

#[test]
fn a_sentence_becomes_a_plan_and_a_commit_for_each_feature() {
    let repo = Repo::for_crew();
    let played = repo.interview(
        &["start", "ship", "Three", "modules"],
        &["own For KIDS", "accept", "yes", "edit Shorter", "yes"],
        crew,
    );
    assert_has(played.done(), "Shipped 3 of 3 features.\nshipped  Feature 1: alpha: SHIP in round 1 (correctness 4,");
    assert_has(played.done(), "missing: lint (ruff is not installed)");
    assert_has(&played.questions[2], "or only some?\n1. alpha");
    assert_has(&played.questions[3], "missing: types (mypy is not installed)");
    ["Three modules", "For KIDS", "Shorter"].iter().for_each(|word| assert_has(played.shown_to("analyst"), word));
    assert_eq!(repo.subjects(), ["alpha", "beta", "gamma"].map(|name| format!("feat(ship): {name}")));
    assert_eq!(repo.committed_files(), ["gamma.py", "test_gamma.py"]);
    assert_eq!(statuses(&repo), ["shipped"; 3]);
    assert!(repo.has(".ship/prior-art.md") && repo.has(".ship/HARD_BLOCKS.md") && !repo.has(".ship/draft.md"));
    assert_has(repo.play(&["start", "ship"], crew).done(), "Every feature is shipped");
}

#[test]
fn an_interview_outlives_its_conversation_and_its_run() {
    let repo = Repo::for_crew();
    let played = repo.interview(&["start", "ship"], &["describe Three modules", "own For KIDS"], crew);
    assert_has(repo.read(".ship/draft.md"), "## Q: For whom?\nA: For KIDS\n");
    assert_eq!(repo.run(&["start", "ship"])["question"], played.question());
    assert_has(text(&repo.run(&["start", "ship", "2"]), "reason"), "is at work on the plan");

    repo.run(&["abort"]);
    let resumed = repo.interview(&["start", "ship", "--plan-only"], &["resume", "accept-all", "yes"], crew);
    assert_has(&resumed.questions[0], "A: For KIDS");
    assert_has(resumed.shown_to("analyst"), "For KIDS");
    assert_eq!((resumed.roles(), statuses(&repo)), (vec!["analyst"; 2], vec!["pending".to_owned(); 3]));

    repo.write(".ship/draft.md", "## Q: Old?\nA: OLDWORD\n");
    assert_lacks(repo.interview(&["start", "ship", "More"], &["restart"], crew).shown_to("analyst"), "OLDWORD");
    assert_has(repo.read(".ship/draft.bak.md"), "OLDWORD");
}

#[test]
fn a_brief_that_is_unfinished_or_says_how_goes_back_to_the_planner() {
    let good = briefs(&["alpha"]);
    let cases = [
        (good.replace("Tested.", "TBD"), "placeholder"),
        (good.replace("- One", "- Edit `src/a.py`"), "names no source file"),
        (good.replace("### Quality bar\nTested.", ""), "`### Quality bar` is missing"),
        (good.replace("none", "Feature 1"), "depends on itself"),
        (good.replace("pending", "shipped"), "`pending`"),
    ];
    let repo = Repo::for_crew();
    for (plan, expected) in cases {
        let agents = |kind: &str, ticket: &Value| if kind == "plan" { Some(plan.clone()) } else { crew(kind, ticket) };
        assert_has(repo.interview(&["start", "ship", "It"], &["accept-all", "yes"], agents).failed(), expected);
        repo.remove(".ship/draft.md");
    }
}

#[test]
fn only_shipped_work_lands_and_a_blocked_feature_holds_up_only_its_dependents() {
    let repo = planned(&["alpha", "beta", "gamma:2"]);
    let played = repo.play(&["start", "ship"], uneven);
    for line in [
        "alpha: SHIP in round 2",
        "blocked  Feature 2: beta: REJECT in round 3",
        "skipped  Feature 3: gamma: it depends on Feature 2",
    ] {
        assert_has(played.failed(), line);
    }
    assert_eq!(repo.committed_files(), ["alpha.md", "alpha.py", "test_alpha.py"]);
    assert!(
        !repo.has("beta.py") && repo.git(&["apply", "--check", ".unslop/last-failure/feature2beta.patch"]).is_empty()
    );
    assert_eq!(statuses(&repo), ["shipped", "blocked", "pending"]);
    assert_has(repo.read(".ship/issues.md"), "| Feature 2: beta | blocked | REJECT in round 3");
    assert_has(repo.read(".ship/issues.md"), "| open |\n| 2");
    assert_has(text(&repo.run(&["start", "ship", "3"]), "reason"), "depends on Feature 2");

    repo.replace(PLAN, "Give <beta>.", "Give <beta>. MENDED");
    let resumed = repo.play(&["start", "ship"], uneven);
    assert_has(resumed.done(), "Shipped 2 of 2");
    assert_eq!(resumed.roles(), ["developer", "judge", "developer", "judge"]);
}

#[test]
fn a_rejected_attempt_is_thrown_away_and_the_judge_sees_only_its_own_feature() {
    let repo = planned(&["alpha", "beta"]);
    let agents = |kind: &str, ticket: &Value| {
        let copy = copy_in(text(ticket, "brief")).unwrap();
        assert!(!copy.join(".ship").exists());
        if feature_of(ticket) == "beta" && kind == "edits" {
            assert!(!copy.join("beta.py").exists());
        } else if feature_of(ticket) == "beta" && kind == "report" {
            assert_lacks(content(ticket, "changes.diff"), "alpha");
        }
        if feature_of(ticket) == "beta" { uneven(kind, ticket) } else { crew(kind, ticket) }
    };
    assert_has(repo.play(&["start", "ship"], agents).failed(), "Shipped 1 of 2");
}

#[test]
fn features_that_share_a_file_are_merged_or_done_again_and_tested_together() {
    let repo = planned(&["alpha", "beta", "gamma", "delta"]);
    repo.write("list.txt", "1\n2\n3\n4\n5\n");
    repo.commit();
    let agents = |kind: &str, ticket: &Value| {
        let (name, copy) = (feature_of(ticket), copy_in(text(ticket, "brief")).unwrap());
        let list = std::fs::read_to_string(copy.join("list.txt")).unwrap();
        let edits = match name.as_str() {
            _ if kind != "edits" => return crew(kind, ticket),
            "alpha" => with(module(&name), "list.txt", &format!("alpha\n{list}")),
            "delta" if told(ticket, "fails") => {
                with(module(&name), "test_delta.py", "def test_delta() -> None:\n    assert 1\n")
            }
            "delta" => with(
                module(&name),
                "test_delta.py",
                "import os\n\n\ndef test_delta() -> None:\n    assert not os.path.exists('alpha.py')\n",
            ),
            _ => with(module(&name), "list.txt", &format!("{list}{name}\n")),
        };
        Some(edits.to_string())
    };
    let first = repo.run(&["start", "ship"]);
    assert_eq!(tickets(&first).len(), 4);
    let played = repo.play_until("", first, agents);
    assert_has(played.done(), "Shipped 4 of 4");
    assert_eq!(repo.read("list.txt"), "alpha\n1\n2\n3\n4\n5\nbeta\ngamma\n");
    assert_lacks(repo.read("test_delta.py"), "alpha");
    assert_eq!(repo.git(&["status", "--porcelain", "--", ".", ":!.ship"]), "");
}

#[test]
fn ship_codes_settings_take_effect_and_three_blocked_in_a_row_stop_the_batch() {
    let repo = planned(&["a", "b", "c", "d"]);
    let settings = json!({"gates": {"lint": false}, "issue_log": "log.md",
        "workflow": {"parallel_features": false, "max_eval_rounds": "1", "confirm_resume": true, "skip_permissions": true}});
    repo.write(".ship/config.json", format!("\u{feff}// ours\r\n{settings}"));
    assert_has(repo.guard(&["init"]).ok(), "`skip_permissions` is left out");
    let agents = |kind: &str, ticket: &Value| match kind {
        "report" => Some(filled(ticket, &[("design", json!(2))], finding(None))),
        _ => crew(kind, ticket),
    };
    let played = repo.interview(&["start", "ship"], &["yes"], agents);
    assert_eq!(played.roles(), ["developer", "judge"].repeat(3));
    assert_lacks(played.shown_to("judge"), "ruff");
    assert_has(repo.read("log.md"), "| Feature 4: d | skipped | 3 features in a row were blocked |");
}

#[test]
fn a_plan_as_people_save_it_is_marked_in_place_and_a_faulty_one_names_its_line() {
    let repo = planned(&[]);
    let saved = "\u{feff}# Plan\r\n<!--\r\n## Feature 9: no\r\n-->\r\n### feature 1 - alpha\r\n- **status**: ⛔ Blocked (why)\r\n\r\nGive <alpha>.\r\n```\r\n**Status:** pending\r\n```\r\n";
    repo.write(PLAN, saved);
    assert_has(repo.play(&["start", "ship", "1"], crew).done(), "Shipped 1 of 1");
    assert_eq!(repo.read(PLAN), saved.replace("⛔ Blocked", "shipped"));

    let good = briefs(&["a", "b:1"]);
    let faults = [
        (good.replacen("pending", "soon", 1), "plan.md:3: `soon` is no status"),
        (good.replace("on:** Feature 1", "on:** the first"), "plan.md:21: the dependencies"),
        (good.replace("on:** Feature 1", "on:** Feature 7"), "plan.md:18: Feature 2 depends on Feature 7"),
        (good.replace("Feature 2:", "Second:"), "plan.md:21: this belongs to no feature"),
        (good.replace("Feature 2:", "Feature 1:"), "plan.md:18: there are two"),
    ];
    for (plan, expected) in faults {
        repo.write(PLAN, plan);
        assert_has(repo.play(&["start", "ship"], crew).failed(), expected);
    }
}

#[test]
fn add_appends_one_brief_with_the_dependencies_that_the_person_gave() {
    let repo = planned(&["alpha", "beta"]);
    let agents = |_: &str, _: &Value| Some(briefs(&["gamma"]).replace("Feature 1", "Feature 3"));
    let played = repo.interview(&["start", "ship", "add", "Gamma"], &["these 7", "these 2"], agents);
    assert_has(played.done(), "Feature 3: gamma");
    assert_eq!(repo.read(PLAN).trim(), format!("# Plan\n\n{}", briefs(&["alpha", "beta", "gamma:2"])).trim());
}

#[test]
fn an_empty_repository_gets_a_skeleton_whose_gates_then_hold() {
    let mut repo = Repo::new();
    repo.variables.push(("PATH".into(), format!("{}:/usr/bin:/bin", TOOLS.join("venv/bin").display())));
    repo.write(PLAN, briefs(&["alpha"]));
    let agents = |kind: &str, ticket: &Value| match kind {
        "edits" if told(ticket, "skeleton") => {
            Some(with(module("base"), "pyproject.toml", "[tool.pytest.ini_options]\n").to_string())
        }
        _ => crew(kind, ticket),
    };
    let played = repo.play(&["start", "ship"], agents);
    assert_has(played.done(), "Shipped 1 of 1");
    assert_has(played.shown_to("judge"), "passed: tests (`python3 -m pytest -q`)");
    assert_eq!(repo.git(&["log", "--format=%s"]), "feat(ship): alpha\nchore(ship): scaffold python skeleton");
}

#[test]
fn the_judge_cannot_write_give_a_verdict_or_leave_out_a_score() {
    let repo = planned(&["alpha"]);
    let ticket = only_ticket(&repo.play_until("judge", repo.run(&["start", "ship"]), crew).last, "judge");
    let brief = repo.guard(&["run", "brief", text(&ticket, "id")]).ok();
    let own = copy_in(&brief).unwrap().join("alpha.py");
    repo.file_call("unslop:judge", "Read", &own).is("allow");
    for path in [own, repo.path("old.py")] {
        repo.file_call("unslop:judge", "Write", &path).is("deny");
        repo.bash("unslop:judge", &format!("echo > {}", path.display())).is("deny");
    }
    repo.run(&["abort"]);
    let tries = Cell::new(0);
    let played = repo.play(&["start", "ship"], |kind, ticket| {
        if kind != "report" {
            return crew(kind, ticket);
        }
        let report = filled(ticket, &[], json!([]));
        let faulty = [
            report.replacen('{', "{\"verdict\": \"SHIP\",", 1),
            report.replacen("4", "null", 1),
            report.replacen("4", "9", 1),
        ];
        Some(faulty[tries.replace(tries.get() + 1)].clone())
    });
    assert_has(text(&played.tickets[2], "brief"), "Remove `verdict`");
    assert_has(played.failed(), "`correctness`, under `scores`, needs `score`");
    assert!(!repo.has("alpha.py"));
}

#[test]
fn grade_judges_the_commit_and_not_the_working_tree() {
    let repo = Repo::for_crew();
    repo.append("old.py", "NEWWORD = 1\n");
    repo.commit();
    repo.write("old.py", "DIRTYWORD\n");
    let played = repo.play(&["start", "grade"], crew);
    assert_has(played.done(), "SHIP: ");
    assert_has(played.shown_to("judge"), "+NEWWORD");
    assert_lacks(played.shown_to("judge"), "DIRTYWORD");

    repo.write("old.py", "def old() -> str:\n    return ''  # noqa\n");
    repo.commit();
    let played = repo.play(&["start", "grade"], crew);
    ["REVISE: ", "hard block: a new suppression, `noqa`, in old.py", "test_old"]
        .iter()
        .for_each(|part| assert_has(played.failed(), part));
    assert_has(repo.play(&["start", "grade", "nothing"], crew).failed(), "no commit nothing");
}

#[test]
fn the_plan_is_followed_as_the_person_edits_it() {
    let repo = planned(&["alpha", "beta:1", "gamma:1"]);
    let first = repo.play_until("judge", repo.run(&["start", "ship"]), crew).last;
    let edited = briefs(&["zero", "alpha", "gamma:1"]).replace("Give <alpha>.", "Give <alpha>. MOREWORD");
    repo.write(PLAN, edited.replace("gamma\n\n**Status:** pending", "gamma\n\n**Status:** shipped"));
    let played = repo.play_until("", first, crew);
    assert_has(played.done(), "Shipped 2 of 2");
    assert_has(text(&played.tickets[1], "seen"), "MOREWORD");
    assert_eq!(
        (repo.subjects(), statuses(&repo)),
        (["alpha", "zero"].map(|name| format!("feat(ship): {name}")).to_vec(), vec!["shipped".to_owned(); 3])
    );
}

#[test]
fn a_status_changes_with_its_commit_and_nothing_else_on_its_line_does() {
    let repo = planned(&[]);
    let saved = "## Feature 1: Port `*.py` to C#\n**Status:** pending | **Depends on:** Feature 2\nGive <alpha>.\n\n\
        ## **Feature 2: Base**\n**Status:** `blocked` — ask first\n**Depends on:**\n- [Feature 3](#feature-3)\n\nGive <beta>.\n\n\
        ## Feature 3: First\n**Status:** pending\nGive <gamma>.\n";
    repo.write(PLAN, saved);
    repo.write_script(".git/hooks/post-commit", "grep -c shipped .ship/plan.md >> ../seen");
    repo.play(&["start", "ship"], crew).done();
    assert_eq!(repo.subjects(), ["First", "Base", "Port `*.py` to C#"].map(|title| format!("feat(ship): {title}")));
    assert_eq!(repo.read(PLAN), saved.replace("pending", "shipped").replace("blocked", "shipped"));
    assert_eq!((repo.read("../seen"), repo.git(&["ls-files", ".ship"])), ("1\n2\n3\n".to_owned(), String::new()));
}

#[test]
fn a_feature_is_not_committed_on_a_branch_that_lacks_what_it_depends_on() {
    let repo = planned(&["alpha", "beta:1"]);
    let mut next = repo.play_until("judge", repo.run(&["start", "ship"]), crew).last;
    next = repo.play_until("developer", next, crew).last;
    repo.git(&["switch", "--quiet", "--create", "other", "HEAD~"]);
    repo.play_until("", next, crew).question();
    assert_has(
        repo.play(&["answer", "move"], crew).failed(),
        "The commit of Feature 1: alpha, which it depends on, is not on this branch",
    );
}
