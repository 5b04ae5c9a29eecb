//! Building a file that exists already.

use serde_json::json;

use crate::support::play::{Played, except, paths, python, script, text};
use crate::support::{Repo, assert_has, assert_lacks};

const OLD: &str = "def double(n):\n    return n + n\n\n\n# OLDWORD\ndef half(n):\n    return n / 2\n";
const TESTS: &str = "from double import double\n\n\ndef test_double():\n    assert double(-3) == 0\n";

fn changed_spec(old: &str) -> Repo {
    let repo = Repo::for_python();
    repo.generate(except(python, "source", old)).done();
    repo.append("double.py.spec.md", "\n## Negatives\nThey give 0.\n");
    repo
}

fn rebuild(repo: &Repo, arguments: &[&str], source: &str) -> Played {
    let agents = except(except(except(python, "tests", TESTS), "scope", "[double]"), "source", source);
    repo.play(&[&["start", "generate"], arguments].concat(), agents)
}

#[test]
fn only_the_symbols_in_scope_may_change() {
    let repo = changed_spec(OLD);
    assert_eq!(repo.states(), ["double.py stale", "tests/test_double.py test-drifted"]);
    let new = OLD.replace("n + n", "floor(n + n)") + "\n\ndef floor(n):\n    return max(n, 0)\n";
    for overstep in [
        new.replace("n / 2", "n/2"),
        new.replace("# OLDWORD\n", ""),
        new.replace("half", "halve"),
        format!("{new}half = abs\n"),
    ] {
        assert_has(rebuild(&repo, &[], &overstep).failed(), "outside the scope but changed or went: half.");
    }
    let played = rebuild(&repo, &[], &format!("import math\n{new}"));
    assert_has(played.done(), "updated surgically");
    assert_eq!(played.roles(), ["archaeologist", "mason", "builder"]);
    ["Changed sections: Negatives\n", "Unchanged sections: Behaviour", "+They give 0.", "- double\n- half\n"]
        .iter()
        .for_each(|part| assert_has(played.shown_to("archaeologist"), part));
    assert_lacks(played.shown_to("archaeologist") + &played.shown_to("mason"), "OLDWORD");
    assert_has(played.shown_to("mason"), "double(3) == 6");
    assert_has(played.shown_to("builder"), "you may change only: double.");
}

#[test]
fn in_full_mode_no_copy_of_the_old_text_is_in_the_workspace() {
    let repo = changed_spec(OLD);
    repo.shell(
        "cp double.py double.py.orig; mkdir keep __pycache__; cp double.py keep/; cp double.py __pycache__/double.pyc",
    )
    .ok();
    let ticket = &repo.play_until("builder", repo.run(&["start", "generate", "--refactor"]), python).last["tickets"][0];
    assert!(!repo.has(paths(ticket, "writes", "source")[0]));
    assert_eq!(repo.shell(&format!("grep -rlE 'OLDWORD|RULEWORD' ~/.cache/*/{}", text(ticket, "id"))).out, "");
    assert_has(repo.play(&["status"], python).done(), "regenerated in full");
}

#[test]
fn a_language_without_a_grammar_must_keep_half_its_lines() {
    let repo = Repo::for_scripts(&["a"]);
    repo.generate(except(script, "source", "a=1\nb=2\nc=3\necho a.sh\n")).done();
    repo.append("a.sh.spec.md", "More.\n");
    let agents = |source| except(except(script, "scope", "[]"), "source", source);
    assert_has(repo.generate(agents("echo a.sh\n")).failed(), "lost 3 of its 4 lines");
    repo.generate(agents("a=1\nb=3\nc=3\necho a.sh\n")).done();
}

#[test]
fn a_protected_tail_and_the_saved_form_come_back_verbatim() {
    let tail = "if __name__ == '__main__':\n    print(double(2))  \n";
    let repo = Repo::for_python();
    repo.write("double.py.impl.md", "---\nprotected-regions:\n  - marker: if __name__\n    position: tail\n---\n");
    repo.generate(except(python, "source", &format!("{OLD}{tail}"))).done();
    repo.write("double.py", repo.read("double.py").replace('\n', "\r\n") + "# mine\r\n");
    assert_eq!(repo.state("double.py"), "fresh");

    let new = OLD.replace("n + n", "max(n + n, 0)");
    repo.append("double.py.spec.md", "More.\n");
    assert_has(rebuild(&repo, &[], &format!("{new}{}", tail.replace('2', "3"))).failed(), "protected end");
    for (arguments, source) in [(&[][..], format!("{new}{tail}# mine\n")), (&["--refactor"], new.clone())] {
        repo.append("double.py.spec.md", "More.\n");
        rebuild(&repo, arguments, &source).done();
        assert!(repo.read("double.py").ends_with(&format!("{new}{tail}# mine\n").replace('\n', "\r\n")));
        repo.append("double.py", "# also mine\r\n");
        assert_eq!(repo.state("double.py"), "fresh");
        repo.replace("double.py", "# also mine\r\n", "");
    }
}

#[test]
fn drifted_tests_go_back_to_mason_and_the_code_stays_if_it_passes() {
    let repo = changed_spec(OLD);
    repo.guard(&["stamp", "double.py"]).ok();
    let played = repo.generate(python);
    assert_eq!(played.roles(), ["archaeologist", "mason"]);
    assert_eq!(repo.states(), ["double.py fresh", "tests/test_double.py fresh"]);
    assert_eq!(
        rebuild(&repo, &["--regenerate-tests"], &OLD.replace("n + n", "max(n + n, 0)")).roles(),
        ["archaeologist", "mason", "builder"]
    );
}

#[test]
fn changed_principles_rebuild_the_code_against_the_same_tests() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write(".unslop/principles.md", "One.");
    repo.generate(script).done();
    repo.write(".unslop/principles.md", "Two.");
    let played = repo.generate(script);
    assert_eq!((played.roles(), repo.state("a.sh")), (vec!["archaeologist", "builder"], "fresh".into()));
    assert_has(played.shown_to("builder"), "Other causes: .unslop/principles.md changed");
}

#[test]
fn a_tracked_alignment_summary_is_committed() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write(".unslop/alignment-summary.md", "old");
    repo.configure(json!({"test_command": "sh run-tests"}));
    repo.commit();
    repo.generate(script).done();
    assert_eq!(
        (repo.committed_files(), repo.git(&["status", "--porcelain"])),
        (vec![".unslop/alignment-summary.md".to_owned()], String::new())
    );
}

#[test]
fn a_breaking_change_lands_only_if_its_dependents_change_too() {
    let repo = Repo::for_scripts(&["base", "user:base"]);
    let agents = |name: &'static str| {
        move |kind: &str, ticket: &serde_json::Value| match (kind, text(ticket, "subject")) {
            ("source", "base.sh") => Some(format!("{name}() {{ :; }}\n")),
            ("source", _) => Some(format!(". ./base.sh; {name}\n")),
            ("tests", "base.sh") => Some(format!(". ./base.sh; {name}\n")),
            ("tests", _) => Some("sh user.sh\n".to_owned()),
            _ => script(kind, ticket),
        }
    };
    repo.generate(agents("old_name")).done();
    repo.append("base.sh.spec.md", "Renamed.\n");
    assert_has(repo.generate(agents("new_name")).failed(), "These tests fail: tests/test_user.sh");
    repo.append("user.sh.spec.md", "Follows the rename.\n");
    assert_has(repo.generate(agents("new_name")).done(), "Landed 2 of 2");
    repo.shell("sh run-tests").ok();
}
