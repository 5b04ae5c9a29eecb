//! `change`: from a request to an amended spec and its code.

use serde_json::Value;

use crate::support::play::{except, script, text};
use crate::support::{Repo, assert_has, assert_lacks};

const AMENDED: &str = "It prints its name, quietly.\n";

pub fn built(entries: &[&str]) -> Repo {
    let repo = Repo::for_scripts(entries);
    repo.generate(script).done();
    repo
}

pub fn amending(kind: &str, ticket: &Value) -> Option<String> {
    match kind {
        "spec" => Some(AMENDED.to_owned()),
        "source" => Some(format!("echo {} # quietly\n", text(ticket, "subject"))),
        _ => script(kind, ticket),
    }
}

#[test]
fn a_tactical_change_takes_one_approval_and_lands_in_one_commit() {
    let repo = built(&["a", "b:a"]);
    let played =
        repo.interview(&["start", "change", "a.sh", "Be", "quiet. ASKWORD", "--tactical"], &["approve"], amending);
    assert_has(played.done(), "flagged needs-review: b.sh.spec.md");
    assert_eq!(played.roles(), ["architect", "archaeologist", "mason", "builder"]);
    ["will need review: b.sh.spec.md", "+It prints its name, quietly."]
        .iter()
        .for_each(|part| assert_has(&played.questions[0], part));
    assert_lacks(played.shown_to("architect"), "echo a.sh");
    ["archaeologist", "mason", "builder"].iter().for_each(|role| assert_lacks(played.shown_to(role), "ASKWORD"));
    assert_eq!(repo.committed_files(), ["a.sh", "a.sh.spec.md", "b.sh.spec.md", "tests/test_a.sh"]);
    assert_eq!((repo.state("a.sh"), repo.git(&["status", "--porcelain"])), ("fresh".into(), String::new()));
    assert_has(repo.read("a.sh.spec.md"), "operation: change-tactical");
    assert_has(repo.generate(script).question(), "b.sh.spec.md needs review");
}

#[test]
fn a_change_whose_build_fails_leaves_the_spec_alone_and_resumes_without_asking_again() {
    let repo = built(&["a"]);
    let before = repo.read("a.sh.spec.md");
    repo.interview(
        &["start", "change", "a.sh", "Quiet", "--tactical"],
        &["approve"],
        except(amending, "source", "false\n"),
    )
    .failed();
    assert_eq!((repo.read("a.sh.spec.md"), repo.git(&["status", "--porcelain"])), (before, String::new()));
    assert_eq!(repo.play(&["start", "sync", "--resume"], amending).roles(), ["archaeologist", "mason", "builder"]);
    assert!(repo.read("a.sh.spec.md").ends_with(AMENDED) && repo.state("a.sh") == "fresh");
}

#[test]
fn a_spec_that_is_edited_after_its_amendment_was_drafted_is_not_overwritten() {
    for answers in [&[][..], &["approve"]] {
        let repo = built(&["a"]);
        repo.play(&["start", "change", "a.sh", "Quiet", "--tactical"], amending).question();
        answers.iter().for_each(|answer| drop(repo.run(&["answer", answer])));
        repo.append("a.sh.spec.md", "MINE\n");
        let played = repo.play(if answers.is_empty() { &["answer", "approve"] } else { &["status"] }, amending);
        assert_has(played.failed(), "while its amendment was under way");
        assert!(repo.read("a.sh.spec.md").ends_with("MINE\n"));
        assert_has(played.failed(), ".unslop/last-failure/a.sh.spec.md.approved");
        assert!(repo.read(".unslop/last-failure/a.sh.spec.md.approved").ends_with(AMENDED));
    }
}

#[test]
fn a_recorded_change_waits_for_the_next_build() {
    let repo = built(&["a", "b:a"]);
    let recorded = repo.play(&["start", "change", "a.sh.spec.md", "Be quiet. ASKWORD"], script);
    assert!(recorded.roles().is_empty() && recorded.done().contains("will need review: b.sh.spec.md"));
    assert_has(repo.row("a.sh")["notes"].to_string(), "1 pending change");
    assert_has(repo.play(&["start", "generate", "--dry-run"], script).done(), "a.sh.spec.md has recorded changes");

    assert_has(
        repo.interview(&["start", "generate"], &["reject"], amending).done(),
        "its request stays in a.sh.change.md",
    );
    let played = repo.interview(&["start", "generate"], &["approve"], amending);
    assert_has(played.shown_to("architect"), "ASKWORD");
    assert_has(repo.read("a.sh.spec.md"), "operation: change-pending");
    assert_eq!(
        (repo.has("a.sh.change.md"), repo.state("a.sh"), repo.git(&["status", "--porcelain"])),
        (false, "fresh".into(), String::new())
    );
}

#[test]
fn a_change_is_refused_where_it_would_lose_work_or_mean_nothing() {
    let repo = built(&["a"]);
    let refusal =
        |arguments: &[&str]| repo.play(&[&["start", "change"], arguments].concat(), |_, _| None).failed().to_owned();
    assert_has(refusal(&["other.sh", "x"]), "has no spec");
    assert_has(refusal(&["a.sh", "x", "--tactical"]), "The draft is unchanged");
    repo.append("a.sh", "# mine\n");
    assert_has(refusal(&["a.sh", "x", "--tactical"]), "a.sh is modified");
    repo.append("a.sh.spec.md", "More.\n");
    assert_has(refusal(&["a.sh", "x"]), "a.sh is conflict");
    assert_eq!(repo.guard(&["run", "start", "change", "a.sh"]).code, 2);
}

#[test]
fn an_approved_draft_outlasts_a_mere_saving_of_the_spec_and_is_kept_after_a_real_edit() {
    let starts = [&["start", "change", "a.sh", "Quiet", "--tactical"][..], &["start", "elicit", "a.sh", "Quiet"]];
    for start in starts {
        let repo = built(&["a"]);
        repo.play(start, amending).question();
        repo.write("a.sh.spec.md", repo.read("a.sh.spec.md").replace('\n', " \r\n") + "\r\n");
        let directive = repo.run(&["answer", "approve"]);
        repo.append("a.sh.spec.md", "\n");
        repo.play_until("", directive, amending).done();
        assert_has(repo.git(&["show", "HEAD:a.sh.spec.md"]), "quietly");
    }
    let repo = built(&["a"]);
    repo.play(starts[1], amending).question();
    repo.append("a.sh.spec.md", "MINE\n");
    assert_has(repo.play(&["answer", "approve"], amending).failed(), "a.sh.spec.md.approved");
    assert!(repo.read(".unslop/last-failure/a.sh.spec.md.approved").ends_with(AMENDED));
}

#[test]
fn nobody_is_asked_to_approve_a_recorded_change_that_could_not_be_built() {
    let repo = built(&["edited"]);
    repo.append("edited.sh", "# mine\n");
    ["new.sh.spec.md", "theirs.sh.spec.md", "theirs.sh"].iter().for_each(|path| repo.write(path, "true\n"));
    for file in ["edited.sh", "theirs.sh"] {
        assert_has(repo.play(&["start", "change", file, "Quiet"], amending).done(), "It waits, since");
    }
    repo.play(&["start", "change", "new.sh", "Quiet"], amending).done();
    let played = repo.interview(&["start", "generate"], &["approve", "skip"], amending);
    assert_has(&played.questions[0], "Approve new.sh.spec.md");
    assert_has(played.done(), "The change recorded for theirs.sh.spec.md waits, since theirs.sh is unmanaged");
    assert!(repo.read("new.sh.spec.md").ends_with(AMENDED));
    assert_eq!(["new", "edited", "theirs"].map(|name| repo.has(&format!("{name}.sh.change.md"))), [false, true, true]);
}

#[test]
fn a_request_may_speak_of_options() {
    let repo = built(&["a"]);
    for words in [&["add", "a", "--verbose", "flag"][..], &["--quiet is the default"], &["fail", "with", "-1"]] {
        repo.play(&[&["start", "change", "a.sh"], words].concat(), script).done();
        assert_has(repo.read("a.sh.change.md"), &format!("> {}\n", words.join(" ")));
    }
    repo.play(&["start", "change", "a.sh", "no", "-v", "here", "--tactical"], amending).question();
    assert_eq!(repo.guard(&["run", "start", "change", "a.sh", "Quiet", "--tactcal"]).code, 2);
}
