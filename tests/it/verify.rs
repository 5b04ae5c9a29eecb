//! `verify`, `cover` and `adversarial`, and the verification that follows a build.

use serde_json::{Value, json};

use crate::support::play::{BEHAVIOUR, except, only_ticket, pytest, python, script, text};
use crate::support::{Repo, assert_has, assert_lacks};

/// Each line but the first has mutants that only a test of its own number catches.
pub const CODE: &str = "def double(n):\n    if n == 1:\n        return 'one'  # CODEWORD\n    if n == 2:\n        return 'two'\n    if n == 3:\n        return 'three'\n";
pub const WEAK: &str = "from double import double\n\n\ndef test_exists():\n    assert double\n";
const WORDS: [&str; 3] = ["one", "two", "three"];

fn test_of(number: usize) -> String {
    format!("def test_{number}():\n    assert double({number}) == '{}'\n", WORDS[number - 1])
}

fn built(tests: &str, config: Value) -> Repo {
    let repo = Repo::for_python();
    repo.generate(except(except(python, "source", CODE), "tests", tests)).done();
    let mut settings = json!({"test_command": pytest(), "mutation_budget": 6});
    settings.as_object_mut().unwrap().extend(config.as_object().unwrap().clone());
    repo.configure(settings);
    repo.commit();
    repo
}

/// Gives every survivor that the brief counts the same class.
pub fn report(brief: &str, class: &str) -> String {
    let count =
        brief.split_once("Class each of the ").map_or(0, |(_, rest)| rest.split(' ').next().unwrap().parse().unwrap());
    let entry = |id| json!({"id": format!("{id}"), "class": class, "reason": "WHYWORD", "case": "a number gives its name CASEWORD"});
    json!({"survivors": (1..=count).map(entry).collect::<Vec<_>>()}).to_string()
}

/// A Saboteur of one mind, and a Mason whose tests come from `next_test`, one for each dispatch.
fn troupe(class: &'static str, next_test: impl Fn() -> String) -> impl Fn(&str, &Value) -> Option<String> {
    let last = std::cell::RefCell::new((String::new(), String::new()));
    move |kind, ticket| match (kind, text(ticket, "agent")) {
        ("report", "unslop:saboteur") => Some(report(text(ticket, "brief"), class)),
        ("tests", _) if text(ticket, "brief").contains("case_1") => {
            let mut last = last.borrow_mut();
            if last.0 != text(ticket, "id") {
                *last = (text(ticket, "id").to_owned(), next_test());
            }
            Some(last.1.clone())
        }
        ("tests", _) => Some(strong()),
        ("behaviour", "unslop:architect") => Some(format!("{BEHAVIOUR}notes: GAPWORD\n")),
        ("preamble", _) => Some("from double import double\n".to_owned()),
        ("spec", _) => Some("Numbers up to 3 give their names. HARDWORD\n".to_owned()),
        ("source", _) => Some(CODE.to_owned()),
        _ => python(kind, ticket),
    }
}

pub fn all_at_once() -> String {
    "def test_names():\n    assert [double(n) for n in range(5)] == [None, 'one', 'two', 'three', None]\n".to_owned()
}

fn strong() -> String {
    format!("{WEAK}\n\n{}", all_at_once())
}

fn useless() -> String {
    "def test_nothing():\n    pass\n".to_owned()
}

fn record(repo: &Repo) -> Value {
    repo.shell("cat .unslop/verification/*").json()
}

#[test]
fn verify_records_a_measured_rate_that_status_and_check_use() {
    let repo = built(&strong(), json!({}));
    assert_has(repo.guard(&["check", "--min-kill-rate", "0.8"]).out, "has not been measured");
    let played = repo.play(&["start", "verify", "double.py"], troupe("weak_test", useless));
    assert_has(played.done(), "kill rate 100% (6 of 6)");
    assert_lacks(played.shown_to("saboteur"), "RULEWORD");
    assert_eq!(
        (record(&repo)["mutants_killed"].clone(), repo.git(&["status", "--porcelain"])),
        (json!(6), "?? .unslop/verification/".into())
    );
    assert_has(repo.guard(&["status"]).ok(), "kill rates\n  double.py  100% (6 of 6)\n");
    repo.guard(&["check", "--min-kill-rate", "80%"]).ok();
    repo.shell("unslop-guard move double.py twice.py && unslop-guard check --min-kill-rate 1 && unslop-guard move twice.py double.py").ok();

    repo.shell(
        "echo >> tests/test_double.py; echo '# more' >> tests/test_double.py; unslop-guard stamp tests/test_double.py",
    )
    .ok();
    assert_has(repo.guard(&["status"]).ok(), "outdated: tests/test_double.py changed");
    let checked = repo.guard(&["check", "--min-kill-rate", "0.1", "--format", "github"]);
    assert_eq!(
        (checked.code, repo.guard(&["check"]).code, repo.guard(&["check", "--min-kill-rate", "80"]).code),
        (1, 0, 2)
    );
    assert_has(checked.out, "::error file=double.py,line=1,title=unslop weakly-tested");
}

#[test]
fn the_binary_does_the_arithmetic_and_vets_the_saboteurs_report() {
    let repo = built(&format!("{WEAK}\n\n{}", test_of(1)), json!({}));
    let verify = |report: &dyn Fn(&str) -> String| {
        repo.play(&["start", "verify", "double.py"], |_, ticket| Some(report(text(ticket, "brief"))))
    };
    assert_has(verify(&|_| "kill_rate: 1.0".to_owned()).failed(), "Survivor 1 needs exactly one entry");
    assert_has(
        verify(&|brief| report(brief, "weak_test").replace("CASEWORD", "by return 'three'")).failed(),
        "gives away code",
    );

    assert_has(verify(&|brief| report(brief, "weak_test")).failed(), "weak_test, line");
    let weak = record(&repo);
    let [killed, survived] = ["mutants_killed", "mutants_survived"].map(|key| weak[key].as_f64().unwrap());
    assert!(killed > 0.0 && killed + survived == 6.0 && weak["kill_rate"] == killed / 6.0, "{weak}");
    assert_has(repo.guard(&["check", "--min-kill-rate", "0.8"]).out, "below 80%");
    assert_has(verify(&|brief| report(brief, "equivalent")).done(), "WHYWORD");
    assert_eq!(
        (&record(&repo)["kill_rate"], record(&repo)["mutants_equivalent"].as_f64()),
        (&json!(1.0), Some(survived))
    );
}

#[test]
fn a_broken_principle_fails_at_once_until_a_person_gives_a_reason() {
    let repo = built(&strong(), json!({}));
    repo.write(".unslop/principles.md", "No magic numbers.\n");
    let agents = except(
        python,
        "report",
        "violations: [{principle: No magic numbers, violation: It has three.}]\nedge_cases: [{input: -1, expected: an error, actual: None}]",
    );
    let played = repo.play(&["start", "adversarial", "double.py"], &agents);
    assert_eq!(played.roles(), ["saboteur"]);
    ["breaks the principle", "-1 gives None"].iter().for_each(|part| assert_has(played.failed(), part));
    repo.interview(&["start", "elicit", "double.py"], &["override They are the data.", "approve"], |_, _| None).done();
    assert_has(repo.read("double.py.spec.md"), "rationale: They are the data.");
    repo.play(&["start", "verify", "double.py"], &agents).done();
}

#[test]
fn convergence_keeps_only_tests_that_pass_on_the_code_and_kill_their_mutant() {
    let repo = built(WEAK, json!({}));
    let tries = std::cell::RefCell::new(vec![all_at_once(), useless(), test_of(1).replace("'one'", "'uno'")]);
    let played =
        repo.play(&["start", "adversarial", "double.py"], troupe("spec_gap", || tries.borrow_mut().pop().unwrap()));
    assert_has(played.done(), "1 test added (0%, then 100%)");
    assert_eq!(played.roles(), ["saboteur", "architect", "mason", "mason", "mason"]);
    assert_has(text(&played.tickets[3], "brief"), "fails on the real code");
    ["wrong code passes it too", "CASEWORD", "GAPWORD"]
        .iter()
        .for_each(|word| assert_has(played.shown_to("mason"), word));
    ["CODEWORD", "WHYWORD", "n == "]
        .iter()
        .for_each(|word| assert_lacks(played.shown_to("mason") + &played.shown_to("architect"), word));
    assert!(
        repo.read("tests/test_double.py").ends_with(&strong())
            && repo.read("double.py.behaviour.yaml").contains("GAPWORD")
    );
    assert_eq!(
        (repo.guard(&["check", "--min-kill-rate", "1"]).code, repo.git(&["status", "--porcelain"])),
        (0, String::new())
    );
}

#[test]
fn a_plateau_leads_to_one_hardening_that_the_person_decides() {
    let repo = built(WEAK, json!({}));
    let start = ["start", "adversarial", "double.py"];
    let rejected = repo.interview(&start, &["reject"], troupe("weak_test", useless));
    assert_eq!(rejected.roles(), ["saboteur", "mason", "mason", "mason", "architect"]);
    ["kill rate 0% (0 of 6)", "weak_test, line", "You rejected"]
        .iter()
        .for_each(|part| assert_has(rejected.failed(), part));

    let still_weak = repo.interview(&start, &["approve"], except(troupe("weak_test", useless), "tests", WEAK));
    assert_has(still_weak.failed(), "After hardening the spec: kill rate 0%");
    assert_eq!(still_weak.roles()[4..], ["architect", "archaeologist", "mason", "builder", "saboteur"]);
    assert_eq!((record(&repo)["status"].clone(), repo.guard(&["check"]).code), (json!("fail"), 0));

    let hardened =
        repo.interview(&start, &["approve"], except(troupe("weak_test", useless), "spec", "Harder still.\n"));
    assert_has(hardened.done(), "After hardening the spec: kill rate 100%");
}

#[test]
fn rounds_are_limited_even_while_the_rate_rises() {
    let repo = built(WEAK, json!({"adversarial_max_iterations": 2, "mutation_budget": 0}));
    let tries = std::cell::RefCell::new(vec![useless(), useless(), test_of(2), useless(), useless(), test_of(1)]);
    let played =
        repo.play(&["start", "adversarial", "double.py"], troupe("weak_test", || tries.borrow_mut().pop().unwrap()));
    assert_has(played.question(), "Its tests catch only");
    assert_eq!(played.roles().iter().filter(|role| **role == "saboteur").count(), 2);
    assert_has(played.shown_to("saboteur"), "Earlier case");
    assert!(repo.read("tests/test_double.py").ends_with(&format!("{}\n\n{}", test_of(1), test_of(2))));
}

#[test]
fn cover_adds_to_a_persons_tests_in_a_file_of_its_own_and_promotes_on_request() {
    let repo = Repo::for_python();
    repo.configure(json!({"test_command": pytest(), "mutation_budget": 3}));
    repo.write("tests/test_double.py", WEAK);
    repo.generate(except(python, "source", CODE)).done();
    let played = repo.interview(
        &["start", "cover", "double.py", "--budget", "3"],
        &["promote"],
        troupe("spec_gap", all_at_once),
    );
    assert_has(played.done(), "1 test added; kill rate 100% (3 of 3)");
    assert_has(played.shown_to("mason"), "`tests/test_double_spec.py` does not exist yet");
    assert_lacks(played.shown_to("mason"), "so far");
    assert_has(repo.read("double.py.spec.md"), "- a number gives its name CASEWORD");
    assert_eq!(
        (repo.read("tests/test_double.py"), repo.states()),
        (WEAK.into(), vec!["double.py fresh".into(), "tests/test_double_spec.py fresh".to_owned()])
    );
    repo.guard(&["check", "--min-kill-rate", "1"]).ok();
}

#[test]
fn only_stamped_code_with_green_tests_is_measured() {
    let repo = built(WEAK, json!({}));
    let refusal = |command: &str| repo.play(&["start", command, "double.py"], python).failed().to_owned();
    assert_has(repo.play(&["start", "adversarial", ".", "--dry-run"], python).done(), "It would work on double.py");
    assert_eq!(
        repo.play(&["start", "adversarial", ".", "--phase", "mason"], except(python, "tests", WEAK)).roles(),
        ["archaeologist", "mason"]
    );
    assert_has(
        repo.play(&["start", "adversarial", ".", "--phase", "archaeologist"], python).done(),
        "behaviour.yaml is committed",
    );
    repo.write("tests/test_red.py", "def test_red():\n    assert False\n");
    assert_has(refusal("verify"), "the tests fail before anything is mutated");
    repo.append("double.py.spec.md", "More.\n");
    assert_has(refusal("cover"), "double.py is stale");
    repo.remove("double.py");
    assert_has(refusal("verify"), "no stamped code");
    assert_has(
        repo.play(&["start", "adversarial", "nothing.py", "--phase", "converge"], python).failed(),
        "no spec names it",
    );
}

fn proposing(kind: &str, ticket: &Value) -> Option<String> {
    match kind {
        "mutants" => Some("- {line: 3, original: echo, replacement: ': '}\n".to_owned()),
        "report" => Some(report(text(ticket, "brief"), "equivalent")),
        _ => script(kind, ticket),
    }
}

#[test]
fn after_a_build_the_saboteur_runs_on_its_own_and_holds_up_nothing() {
    let repo = Repo::for_scripts(&["a", "b"]);
    repo.configure(json!({"test_command": "sh run-tests", "adversarial": true}));
    repo.commit();
    let [first, second] = ["a.sh", "b.sh"].map(|file| repo.play(&["start", "sync", file], script).last);
    assert_has(text(&second, "instruction"), &format!("run next --run {}", text(&second, "sequel")));
    assert_has(repo.guard(&["run", "next", "--run", text(&first, "sequel")]).err, "there is no run");

    let played = repo.play(&["next"], proposing);
    assert_has(played.done(), "a.sh: kill rate 100% (1 of 1); 80% is needed.\nb.sh: kill rate 100%");
    assert_eq!((repo.git(&["status", "--porcelain"]), played.last["sequel"].clone()), (String::new(), Value::Null));

    repo.append("a.sh.spec.md", "More.\n");
    let overtaken = text(&repo.generate(script).last, "sequel").to_owned();
    only_ticket(&repo.run(&["next"]), "saboteur");
    repo.append("a.sh.spec.md", "Still more.\n");
    assert_has(repo.generate(script).done(), "Landed 1 of 1");
    let mut directive = repo.run(&["status", "--run", &overtaken]);
    while directive["next"] == "dispatch" {
        let mut ticket = only_ticket(&directive, "saboteur");
        ticket["brief"] = "".into();
        repo.hand_in(&ticket, &proposing);
        directive = repo.run(&["next", "--run", &overtaken]);
    }
    assert_has(text(&directive, "summary"), "this result was dropped");
}

#[test]
fn tests_may_not_mock_the_projects_own_modules() {
    let repo = Repo::for_python();
    repo.write("store.py", "def save():\n    pass\n");
    let first_complaint = |target: &str| {
        let tests = format!(
            "{WEAK}\n\ndef test_mock(monkeypatch):\n    monkeypatch.setattr('{target}', None, raising=False)\n"
        );
        let ticket = repo.ticket_for("mason", python);
        repo.hand_in(&ticket, &except(python, "tests", &tests));
        let brief = repo.guard(&["run", "brief", text(&repo.run(&["next"])["tickets"][0], "id")]).ok();
        repo.run(&["abort"]);
        brief.split_once("The tests mock").map(|(_, rest)| rest.lines().next().unwrap().to_owned())
    };
    assert_has(first_complaint("store.save").unwrap(), "the project's own code");
    assert_eq!(["double.time.sleep", "requests.get"].map(first_complaint), [None, None]);
    repo.write(".unslop/boundaries.json", "\u{feff}[\r\n  \"store\", // ours\r\n]");
    assert_has(first_complaint("requests.get").unwrap(), "not listed in boundaries.json");
    assert_eq!(["store.save", "os.getcwd"].map(first_complaint), [None, None]);
}

#[test]
fn a_takeover_without_tests_must_reach_the_threshold() {
    let repo = Repo::for_python();
    repo.configure(json!({"test_command": pytest(), "adversarial": true, "mutation_budget": 3}));
    repo.remove("double.py.spec.md");
    repo.write("double.py", CODE);
    let agents = |kind: &str, ticket: &Value| match (kind, text(ticket, "agent")) {
        ("report", "unslop:archaeologist") => Some("[]".to_owned()),
        ("tests", _) if !text(ticket, "brief").contains("case_1") => Some(WEAK.to_owned()),
        _ => troupe("weak_test", all_at_once)(kind, ticket),
    };
    let played = repo.interview(&["start", "takeover", "double.py"], &["approve"], agents);
    assert_has(played.done(), "(0%, then 100%)");
    assert_eq!(
        played.roles(),
        ["archaeologist", "architect", "archaeologist", "mason", "builder", "saboteur", "mason", "archaeologist"]
    );
}

#[test]
fn a_record_rests_on_the_test_files_that_caught_its_mutants_and_on_no_others() {
    let repo = built(WEAK, json!({}));
    let holds = || repo.guard(&["check", "--min-kill-rate", "1"]).code == 0;
    let verify = || repo.play(&["start", "verify", "double.py"], troupe("weak_test", useless)).done().to_owned();
    repo.write("tests/test_apart.py", useless());
    repo.write("tests/test_elsewhere.py", strong());
    verify();
    repo.append("tests/test_apart.py", "# more\n");
    assert!(holds());
    repo.write("tests/test_elsewhere.py", WEAK);
    assert!(!holds());

    repo.write("front.py", "from double import double as name\n");
    repo.write(
        "tests/test_apart.py",
        format!("from front import name\n\n\n{}", all_at_once().replace("double", "name")),
    );
    verify();
    assert!(holds());
    repo.remove("tests/test_apart.py");
    assert!(!holds());
}

#[test]
fn neither_a_small_sample_nor_the_saboteurs_word_makes_a_rate() {
    let repo = built(WEAK, json!({}));
    for command in ["verify", "adversarial"] {
        let played = repo.play(&["start", command, "double.py"], troupe("equivalent", useless));
        assert!(played.failed().contains("kill rate 0%") && played.roles() == ["saboteur"], "{}", played.last);
    }
    let played = repo.play(&["start", "cover", "double.py", "--budget", "1"], troupe("weak_test", all_at_once));
    assert_has(played.done(), "It is not recorded");
    assert_eq!(record(&repo)["mutants_total"], 6);
    assert_has(repo.guard(&["check", "--min-kill-rate", "0.5"]).out, "its kill rate is 0%");
}

#[test]
fn the_architect_may_only_add_to_the_behaviour_file() {
    let repo = built(WEAK, json!({}));
    let changed = BEHAVIOUR.replace("then: 4", "then: 40");
    let agents = except(troupe("spec_gap", all_at_once), "behaviour", &changed);
    assert_has(repo.play(&["start", "adversarial", "double.py"], agents).failed(), "constraints: given: 2, then: 4");
    assert_eq!(repo.read("double.py.behaviour.yaml"), BEHAVIOUR);
}
