//! From an idea to a planned task.

use serde_json::{Value, json};
use unslop_guard::setup::plugin::FILES;

use crate::support::crew::{content, filled, finding, listed, module, told};
use crate::support::play::{Played, text, tickets};
use crate::support::{Repo, assert_has, assert_lacks};

pub const TODO: &str = ".specs/tasks/todo/add-three-modules.feature.md";
const MAX_INSTRUCTION_BYTES: usize = 85_000;
const DRAFT: &str = ".specs/tasks/draft/add-three-modules.feature.md";

pub const BUSINESS: &str = "## Description\nThree modules.\n\n## Acceptance Criteria\n\n**Checklist:**\n\n| ID | Question | Category | Importance |\n|---|---|---|---|\n\
    | CK-1 | Is there alpha? | hard_rule | essential |\n| CK-2 | Is there gamma? | hard_rule | essential |\n\n**Regular Checks:**\n- [ ] `sh -c 'test -f gamma.py'`\n- [ ] It looks `right`\n\n\
    **Rubric:**\n\n| Criterion | Weight |\n|---|---|\n| Fit | 0.4 |\n| Polish | 0.6 |\n\n**Rubric Score Definitions:**\n\n### Fit\n2 is poor.\n\n**Test Strategy:**\nUnit tests.\n\n\
    **Definition of Done:**\n- [ ] All three exist\n";
const ARCHITECTURE: &str =
    "## Architecture Overview\n### Solution Strategy\nFlat.\n### Expected Changes\nThree files.\n";

fn steps() -> Value {
    let step = |name: &str, model: &str, needs: &[&str]| {
        json!({"name": name, "model": model, "depends_on": needs, "goal": format!("Give <{name}>."), "description": "Do it.",
            "expected_output": [format!("{name}.py: new")], "success_criteria": ["It works"], "subtasks": ["Write it"]})
    };
    json!({"phases": [
        {"title": "Base", "reviewer": "opus", "checklist": ["CK-1"], "rubrics": ["Fit"], "steps": [step("alpha", "haiku", &[]), step("beta", "sonnet", &[])]},
        {"title": "Top", "reviewer": "sonnet", "checklist": ["CK-2"], "rubrics": ["Polish"], "steps": [step("gamma", "opus", &["alpha"])]},
    ]})
}

/// The step whose sub-task file the ticket has, if it has just one.
pub fn step_of(ticket: &Value) -> &'static str {
    let found: Vec<_> = ["01-alpha", "02-beta", "03-gamma"]
        .into_iter()
        .filter(|name| listed(ticket, &format!("{name}.md")).is_some())
        .collect();
    if let [only] = found[..] { &only[3..] } else { "" }
}

pub fn team(kind: &str, ticket: &Value) -> Option<String> {
    Some(match kind {
        "report" => filled(ticket, &[], json!([])),
        "edits" if step_of(ticket).is_empty() => return None,
        "edits" => module(step_of(ticket)).to_string(),
        "plan" if told(ticket, "Research what") => "Use it for modules. RESEARCHWORD\n".into(),
        "plan" if told(ticket, "Find what this task touches") => "ANALYSISWORD\n".into(),
        "plan" if told(ticket, "Say what the user needs") => BUSINESS.into(),
        "plan" if told(ticket, "Decide how") => ARCHITECTURE.into(),
        "plan" => steps().to_string(),
        _ => return None,
    })
}

fn drafted() -> Repo {
    let repo = Repo::for_crew();
    repo.play(&["start", "add-task", "Add three modules"], team).done();
    repo
}

pub fn planned() -> Repo {
    let repo = drafted();
    repo.play(&["start", "plan-task", "--one-shot"], team).done();
    repo
}

pub fn dispatched(played: &Played) -> Vec<String> {
    let line = |ticket: &Value| {
        format!("{} {} {}", &text(ticket, "agent")["unslop:".len()..], text(ticket, "subject"), text(ticket, "model"))
    };
    played.tickets.iter().map(line).collect()
}

#[test]
fn add_task_keeps_the_words_and_gives_a_name_that_no_folder_has() {
    let repo = planned();
    let words = "Add three modules\n## Description\n`$(x)`: \"y\" // z";
    let summary =
        repo.play(&["start", "add-task", &format!("{words} {DRAFT}"), "--type", "bug"], team).done().to_owned();
    assert_has(summary, "draft/add-three-modules-2.bug.md");
    let saved = repo.read(".specs/tasks/draft/add-three-modules-2.bug.md");
    assert_has(&saved, words);
    assert_has(&saved, "depends_on:\n- add-three-modules.feature.md\n");
    assert_has(
        repo.play(&["start", "plan-task", "--one-shot"], team).done(),
        "It depends on add-three-modules, which is in todo.",
    );
    assert_has(repo.read(".specs/tasks/todo/add-three-modules-2.bug.md"), words);
    assert_has(
        repo.play(&["start", "add-task", "Fix the: thing", "gone.bug.md"], team).failed(),
        "`gone.bug.md` is no task",
    );
    assert_has(repo.play(&["start", "add-task", "Fix a typo in README.md"], team).done(), "fix-typo-readme-md.bug.md");
}

#[test]
fn five_stages_are_written_and_judged_blind_in_order() {
    let repo = drafted();
    let first = repo.run(&["start", "plan-task", "--target-quality", "3.75"]);
    assert_eq!(tickets(&first).len(), 3);
    let mut played = repo.play_until("", first, team);
    assert_has(played.question(), "Install the research as the skill .claude/skills/add-three-modules/SKILL.md?");
    assert!(!repo.has(".claude"));
    played.last = repo.run(&["answer", "install"]);
    assert_has(played.done(), "decomposition: passed with 4.00\nThe task is in .specs/tasks/todo/");
    assert_eq!(
        dispatched(&played)[6..],
        [
            "analyst architecture synthesis opus",
            "judge architecture synthesis opus",
            "analyst decomposition sonnet",
            "judge decomposition sonnet"
        ]
    );
    ["RESEARCHWORD", "ANALYSISWORD", "Solution Strategy"]
        .iter()
        .for_each(|word| assert_has(played.shown_to("analyst"), word));
    played.tickets.iter().for_each(|ticket| assert_lacks(format!("{}{}", ticket["brief"], ticket["seen"]), "3.75"));

    let plugin_file =
        |name: &str| FILES.iter().find(|(path, _)| path.ends_with(&format!("/{name}.md"))).unwrap().1.len();
    let loaded = |(ticket, role): (&Value, &str)| text(ticket, "brief").len() + plugin_file(role);
    let instructions = plugin_file("plan-task") + played.tickets.iter().zip(played.roles()).map(loaded).sum::<usize>();
    println!("{instructions} bytes of instructions");
    assert!(instructions <= MAX_INSTRUCTION_BYTES, "{instructions}");

    let row = "| `02-beta` | Phase 1 | sonnet | developer | None | `01-alpha` | `.specs/sub-tasks/add-three-modules/02-beta.md` |";
    assert_has(repo.read(TODO), row);
    assert_has(
        repo.read(".claude/skills/add-three-modules/SKILL.md"),
        "---\nname: add-three-modules\ndescription: Use it for modules.",
    );
    assert_eq!(repo.git(&["status", "--porcelain"]).lines().filter(|line| line.starts_with("A ")).count(), 5);
    assert_eq!((repo.git(&["status", "--porcelain"]).lines().count(), repo.subjects().len()), (5, 0));
}

#[test]
fn the_flags_choose_stages_judges_and_models() {
    let cases: [(&[&str], &[&str]); 4] = [
        (
            &["--fast"],
            &[
                "analyst business analysis sonnet",
                "judge business analysis sonnet",
                "analyst decomposition sonnet",
                "judge decomposition sonnet",
            ],
        ),
        (&["--one-shot", "--model", "haiku"], &["analyst business analysis haiku", "analyst decomposition haiku"]),
        (
            &["--skip-judges", "--skip", "research,2b,decomposition", DRAFT],
            &["analyst business analysis sonnet", "analyst architecture synthesis opus"],
        ),
        (
            &["--skip-judges", "--included-stages", "codebase", "analysis", "--continue"],
            &["analyst codebase analysis sonnet"],
        ),
    ];
    for (flags, expected) in cases {
        let repo = drafted();
        let played = repo.play(&[&["start", "plan-task"], flags].concat(), team);
        assert_eq!(dispatched(&played), expected);
        assert_eq!(played.done().contains("cannot be implemented yet"), repo.has(DRAFT));
    }
    let repo = drafted();
    assert_has(repo.play(&["start", "plan-task", "--skip", "thinking"], team).failed(), "`thinking` is no stage");
    assert_has(
        repo.play(&["start", "plan-task", "--included-stages", "4"], team).failed(),
        "the Acceptance Criteria have no",
    );
    repo.play(&["start", "add-task", "Take payments"], team);
    let played = repo.interview(&["start", "plan-task", "--one-shot"], &["2"], team);
    assert_eq!(dispatched(&played)[0], "analyst business analysis opus");
}

#[test]
fn a_malformed_part_goes_back_to_its_author() {
    let changed = |pointer: &str, value: Value| {
        let mut steps = steps();
        *steps.pointer_mut(pointer).unwrap() = value;
        steps.to_string()
    };
    let cases = [
        ("Say what", BUSINESS.replace("0.6", "0.5"), "weights add up to 0.90"),
        ("Say what", BUSINESS.replace("**Test Strategy:**\nUnit tests.", ""), "**Test Strategy:** is missing"),
        ("Say what", BUSINESS.replace("CK-2", "CK-1"), "stands twice"),
        ("Say what", format!("{BUSINESS}## Implementation Process\nMine\n"), "Write only Description and"),
        ("Cut the work", changed("/phases/0/steps/0/depends_on", json!(["gamma"])), "of a later phase"),
        ("Cut the work", changed("/phases/0/steps/0/depends_on", json!(["alpha"])), "depends on itself"),
        ("Cut the work", changed("/phases/0/steps/0/depends_on", json!(["omega"])), "`omega` is not a step"),
        ("Cut the work", changed("/phases/1/checklist", json!([])), "due in no phase: CK-2"),
        ("Cut the work", changed("/phases/1/checklist", json!(["CK-2", "CK-9"])), "`CK-9` is not in the checklist"),
        ("Research what", "Run !`id` first\n".into(), "would run that as a command"),
    ];
    for (task, written, expected) in cases {
        let agents =
            |kind: &str, ticket: &Value| if told(ticket, task) { Some(written.clone()) } else { team(kind, ticket) };
        assert_has(drafted().play(&["start", "plan-task", "--skip-judges"], agents).failed(), expected);
    }
}

#[test]
fn a_stage_that_never_passes_is_the_persons_to_decide_and_continue_repeats_no_other() {
    let repo = drafted();
    let harsh = |kind: &str, ticket: &Value| match kind {
        "report" if told(ticket, "Say what") => Some(filled(ticket, &[("scores", json!(2))], finding(None))),
        _ => team(kind, ticket),
    };
    let played = repo.interview(
        &["start", "plan-task", "--skip", "research", "--max-iterations", "2"],
        &["feedback MYWORD", "stop"],
        harsh,
    );
    assert_has(&played.questions[0], "business analysis of add-three-modules: has not passed after 2 rounds with 2.00");
    assert_eq!(dispatched(&played)[4..6], ["analyst business analysis opus", "judge business analysis opus"]);
    ["MYWORD", "MENDWORD"].iter().for_each(|word| assert_has(played.shown_to("analyst"), word));
    assert_lacks(played.shown_to("judge"), "MENDWORD");
    assert_has(played.failed(), "codebase analysis: passed");
    assert_lacks(repo.read(DRAFT), "Checklist");

    let played = repo.interview(
        &["start", "plan-task", "--continue", DRAFT, "--skip", "2a", "--max-iterations", "1"],
        &["accept"],
        harsh,
    );
    assert_has(played.done(), "business analysis: FAILED with 2.00, and you accepted it");
    assert_lacks(dispatched(&played).concat(), "codebase");
}

#[test]
fn small_faults_get_one_more_round_unless_strict_and_a_flawless_report_is_sent_back() {
    let lenient = |kind: &str, ticket: &Value| match kind {
        "report" if told(ticket, "nothing but 5s") => {
            Some(filled(ticket, &[("scores", json!(3))], json!([{"priority": "medium", "description": "A nit"}])))
        }
        "report" => Some(filled(ticket, &[("scores", json!(5))], json!([]))),
        _ => team(kind, ticket),
    };
    let start = ["start", "plan-task", "--included-stages", "2b"];
    let played = drafted().play(&start, lenient);
    assert_eq!(played.roles(), ["analyst", "judge", "judge"].repeat(2));
    assert_has(played.done(), "below the target with 3.00, and let through");
    let nits = |kind: &str, ticket: &Value| Some(lenient(kind, ticket)?.replace("medium", "low"));
    assert_eq!(drafted().play(&start, nits).roles(), ["analyst", "judge", "judge"]);
    assert_has(
        drafted().play(&[&start[..], &["--strict"]].concat(), lenient).question(),
        "has not passed after 3 rounds",
    );
}

#[test]
fn the_person_in_the_loop_sees_the_listed_stages_and_can_send_one_back_or_stop() {
    let repo = drafted();
    let played = repo.interview(
        &["start", "plan-task", "--fast", "--human-in-the-loop", "2c"],
        &["feedback MYWORD", "stop"],
        team,
    );
    assert_has(&played.questions[0], "passed with 4.00. What now?\n\n## Description");
    assert_has(played.shown_to("analyst"), "MYWORD");
    assert_has(played.done(), "--continue");
    assert_eq!(repo.play(&["start", "plan-task", "--one-shot", "--continue"], team).roles(), ["analyst"]);
    assert_has(repo.play(&["start", "plan-task", TODO], team).failed(), "planned already");
}

#[test]
fn refine_reruns_from_the_earliest_section_that_the_person_touched() {
    let repo = drafted();
    repo.interview(&["start", "plan-task", "--skip-judges"], &["skip"], team).done();
    let refine = || repo.play(&["start", "plan-task", "--refine", "--skip-judges"], team);
    assert_has(refine().done(), "nothing to refine");
    let saved = repo.read(TODO).replace("Flat.", "Flat. See https://example.invalid and `a // b` // NESTWORD")
        + "\n## My notes\nKEPTWORD\n";
    repo.write(TODO, format!("\u{feff}{}", saved.replace('\n', "\r\n")));
    let played = refine();
    assert_eq!(dispatched(&played), ["analyst architecture synthesis opus", "analyst decomposition sonnet"]);
    assert_has(text(&played.tickets[0], "brief"), "NESTWORD");
    assert_lacks(repo.read(TODO), "NESTWORD");
    assert_has(repo.read(TODO), "\r\n## My notes\r\nKEPTWORD\r\n");
    assert_has(repo.shell("cat .unslop/archive/.specs/tasks/todo/*").out, "NESTWORD");

    repo.commit();
    repo.append(".specs/sub-tasks/add-three-modules/01-alpha.md", "// STEPWORD\n");
    let played = refine();
    assert_eq!((played.roles().len(), played.shown_to("analyst").contains("STEPWORD")), (1, true));
    repo.replace(TODO, "Three modules.", "Four modules.");
    assert_eq!(refine().roles().len(), 3);
    repo.replace(TODO, "Prompt\r\n\r\nAdd three modules", "Prompt\r\n\r\nAdd three modules // small ones");
    assert_eq!(refine().roles().len(), 3);
    assert_has(refine().done(), "nothing to refine");
}

#[test]
fn a_section_that_the_person_edits_meanwhile_is_written_again_from_their_text() {
    let repo = drafted();
    let first = repo.run(&["start", "plan-task", "--one-shot", "--skip", "4"]);
    repo.append(DRAFT, "\n## Description\nMINEWORD\n");
    let played = repo.play_until("", first, team);
    assert_eq!((played.roles().len(), played.shown_to("analyst").contains("MINEWORD")), (2, true));
}

pub fn ideas(unlikely: f64) -> String {
    let idea = |number: usize| json!({"title": format!("Idea {number}"), "description": format!("Way {number}"), "probability": if number < 4 { 0.9 } else { unlikely }});
    Value::from_iter((1..=6).map(idea)).to_string()
}

#[test]
fn ideas_are_three_likely_and_three_unlikely() {
    let repo = Repo::for_crew();
    assert_has(
        repo.play(&["start", "create-ideas", "caching"], |_, _| Some(ideas(0.05))).done(),
        "6. Idea 6 (0.05): Way 6",
    );
    assert_has(repo.play(&["start", "create-ideas", "caching"], |_, _| Some(ideas(0.5))).failed(), "three below 0.10");
}

#[test]
fn a_brainstorm_ends_in_a_draft_whose_parts_the_person_confirmed_one_by_one() {
    let repo = Repo::for_crew();
    let agents = |kind: &str, ticket: &Value| match kind {
        "questions" => Some("- question: For whom?\n  recommended: For all.\n".into()),
        "report" => Some(ideas(0.05)),
        _ if told(ticket, "LOUDWORD") => Some(content(ticket, "design.md").replace("Quiet", "Loud")),
        _ if told(ticket, "a part has at most 300") => Some("## Parts\nOne.\n## Errors\nQuiet.\n".into()),
        _ => Some(format!("## Parts\n{}", "word ".repeat(301))),
    };
    let played = repo.interview(
        &["start", "brainstorm", "Cache the pages"],
        &["own KIDS", "other The fifth", "approve", "revise LOUDWORD", "approve"],
        agents,
    );
    assert_has(&played.questions[4], "part 2 of 2 right?\n\nErrors\nLoud.");
    assert_has(played.shown_to("analyst"), "The fifth");
    played.done();
    let saved = repo.read(".specs/tasks/draft/cache-the-pages.feature.md");
    assert_has(&saved, "Cache the pages\n\n## Description\n\n**Parts**\n\nOne.\n\n**Errors**\n\nLoud.");
    assert_has(&saved, "Answer: KIDS");
}
