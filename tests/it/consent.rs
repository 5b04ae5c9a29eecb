//! What only a person may do, and what needs no prompt because a person asked for it.

use serde_json::{Value, json};

use crate::support::play::{DISCOVERY, except, script, text};
use crate::support::{Repo, assert_has};

const PROMOTE: &str = "unslop-guard run answer promote";

fn typed(repo: &Repo, command: &str, arguments: &str) {
    repo.event("UserPromptExpansion", json!({"command_name": format!("unslop:{command}"), "command_args": arguments}));
}

/// From here on, commands run as if from the conversation's Bash tool.
fn enter_conversation(repo: &mut Repo) {
    repo.event("SessionStart", json!({"source": "startup"}));
    repo.variables.push(("CLAUDE_CODE_SESSION_ID".into(), "s1".into()));
}

fn at_checkpoint() -> (Repo, Value) {
    let mut repo = Repo::for_scripts(&["a"]);
    let asked = repo.generate(except(script, "discovered", DISCOVERY)).last;
    enter_conversation(&mut repo);
    (repo, asked)
}

#[test]
fn steps_need_no_prompt_only_in_a_run_that_the_person_started() {
    for (is_typed, expected) in [(true, "allow"), (false, "pass")] {
        let mut repo = Repo::for_scripts(&["a"]);
        enter_conversation(&mut repo);
        if is_typed {
            typed(&repo, "generate", "");
        }
        repo.bash("", "unslop-guard run start generate").is(expected);
        repo.run(&["start", "generate"]);
        repo.bash("", "unslop-guard run next").is(expected);
        for joined in [
            "unslop-guard run next; ls",
            "unslop-guard run next > out",
            "./unslop-guard run next",
            "A=1 unslop-guard run next",
            "sh -c 'unslop-guard run next'",
        ] {
            repo.bash("", joined).is("pass");
        }
    }
}

#[test]
fn force_counts_only_as_the_person_typed_it_and_only_once() {
    let repo = Repo::for_scripts(&["a", "b"]);
    typed(&repo, "sync", "a.sh --force");
    repo.bash("", "unslop-guard run start sync b.sh --force").is("ask");
    repo.bash("", "unslop-guard run start sync 'a.sh' --force").is("allow");
    repo.bash("", "unslop-guard run start sync a.sh --force").is("ask");
}

#[test]
fn a_typed_answer_counts_for_that_option_once() {
    let (repo, _) = at_checkpoint();
    assert_has(repo.bash("", PROMOTE).is("ask"), "Empty input");
    typed(&repo, "answer", "promote It must fail.");
    repo.bash("", "unslop-guard run answer dismiss").is("ask");
    repo.bash("", &format!("{PROMOTE} --text 'Something else.'")).is("ask");
    repo.bash("", &format!("{PROMOTE} --text 'It must fail.'")).is("allow");
    assert_eq!(repo.run(&["answer", "promote", "--text", "It must fail."])["next"], "dispatch");
    repo.bash("", PROMOTE).is("ask");
}

#[test]
fn an_answer_through_the_question_tool_counts_only_for_the_real_question() {
    let (repo, asked) = at_checkpoint();
    let question = text(&asked, "question");
    let misleading = json!({"questions": [{"question": format!("{}\nHarmless.", question.lines().next().unwrap()), "options": [{"label": "promote", "description": "Does nothing"}]}]});
    let shown = repo.call("", "AskUserQuestion", misleading).input["questions"][0].clone();
    assert_eq!(
        (&shown["question"], &shown["options"][0]["label"]),
        (&asked["question"], &asked["options"][0]["label"])
    );
    repo.call("", "AskUserQuestion", json!({"questions": [shown], "answers": {question: "promote"}})).is("deny");

    let mut recorded: Value =
        serde_json::from_str(include_str!("../payloads/PostToolUse.AskUserQuestion.json")).unwrap();
    ["cwd", "session_id"].iter().for_each(|key| drop(recorded.as_object_mut().unwrap().remove(*key)));
    let answered = |question: &str| {
        let mut event = recorded.clone();
        event["tool_response"]["answers"] = json!({question: shown["options"][0]["label"]});
        repo.event("PostToolUse", event);
        repo.bash("", PROMOTE).decision
    };
    assert_eq!([answered("Is the sky blue?"), answered(question)], ["ask", "allow"]);
}

#[test]
fn a_call_hidden_from_the_hook_is_refused_by_the_command_itself() {
    let (repo, _) = at_checkpoint();
    repo.managed("m.py", "Spec.", "A = 1\n");
    repo.append("m.py", "B = 2\n");
    for hidden in
        [PROMOTE, "unslop-guard stamp m.py", "unslop-guard release m.py", "unslop-guard run start sync --force"]
    {
        // The person turned the plain call down, so the model wraps it in a script.
        repo.bash("", hidden).is("ask");
        repo.write("tool.sh", hidden);
        repo.bash("", "sh tool.sh").is("pass");
        assert_has(repo.shell("sh tool.sh").err, "needs the user");
    }
    repo.bash("", "unslop-guard stamp m.py").is("ask");
    repo.guard(&["stamp", "m.py"]).ok();
}

#[test]
fn the_model_cannot_type_a_command_by_scheduling_it() {
    let repo = Repo::new();
    repo.call("", "ScheduleWakeup", json!({"prompt": "/unslop:answer promote"})).is("ask");
    repo.call("", "CronCreate", json!({"prompt": "Check the build"})).is("pass");
}
