//! The formats and options of `check` and `status`.

use crate::support::{Repo, assert_has, assert_lacks};

fn with_edit(name: &str) -> Repo {
    let repo = Repo::new();
    repo.managed(name, "Spec.\n", "A = 1\n");
    repo.managed("other.py", "Spec.\n", "A = 1\n");
    repo.commit();
    repo.append(name, "B = 2\n");
    repo
}

#[test]
fn text_gives_the_cause_and_the_command_that_mends_it() {
    let done = with_edit("my file.py").guard(&["check"]);
    assert_has(&done.out, "modified     my file.py\n             the file was edited by hand\n");
    assert_has(&done.out, "unslop-guard stamp 'my file.py'");
    assert_has(&done.out, "2 files: 1 fresh, 1 modified");
    assert_lacks(&done.out, "\x1b");
}

#[test]
fn allow_and_paths_narrow_what_fails() {
    let repo = with_edit("a.py");
    let code = |arguments: &[&str]| repo.guard(&[&["check"], arguments].concat()).code;
    assert_eq!(
        [code(&["--allow", "modified"]), code(&["--allow", "stale,old_format"]), code(&["--allow", "nonsense"])],
        [0, 1, 2]
    );
    assert_eq!([code(&["other.py"]), code(&["a.py.spec.md"]), code(&["missing.py"])], [0, 1, 2]);
}

#[test]
fn a_file_name_cannot_forge_an_annotation() {
    let repo = Repo::new();
    repo.write("a,b:%\n::error::x.py.spec.md", "Spec.");
    repo.write("a,b:%\n::error::x.py", "A = 1");
    let github = repo.guard(&["check", "--format", "github"]).out;
    assert!(
        github.starts_with("::error file=a%2Cb%3A%25%0A%3A%3Aerror%3A%3Ax.py,line=1,") && github.lines().count() == 1,
        "{github}"
    );
    assert!(!repo.guard(&["check"]).out.lines().any(|line| line.trim_start().starts_with("::")));
}

#[test]
fn sarif_places_each_finding() {
    let repo = with_edit("my file.py");
    repo.write("bad.py.spec.md", "---\nintent: x\ndepends-on: [gone.spec.md]\n---\n");
    let sarif = repo.guard(&["check", "--format", "sarif", "--allow", "modified"]).json();
    let describe = |result: &serde_json::Value| {
        let place = &result["locations"][0]["physicalLocation"];
        format!(
            "{} {} {} {}",
            result["ruleId"], result["level"], place["artifactLocation"]["uri"], place["region"]["startLine"]
        )
        .replace('"', "")
    };
    let results: Vec<_> = sarif["runs"][0]["results"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(results, ["error error bad.py.spec.md 3", "modified warning my%20file.py 1"]);
    assert_eq!(sarif["version"], "2.1.0");
}

#[test]
fn staged_judges_the_index_and_only_what_the_commit_affects() {
    let repo = with_edit("a.py");
    let staged = || repo.guard(&["check", "--staged"]).code;
    assert_eq!(staged(), 0, "the edit is not staged");
    repo.git(&["add", "a.py"]);
    repo.replace("a.py", "B = 2\n", "");
    assert_eq!((staged(), repo.guard(&["check"]).code), (1, 0), "the edit is only staged");
    repo.git(&["commit", "--quiet", "--message", "Edit"]);
    repo.write("notes.txt", "x");
    repo.git(&["add", "notes.txt"]);
    assert_eq!(staged(), 0, "the commit is unrelated");
    repo.git(&["rm", "--quiet", "--cached", "other.py.spec.md"]);
    assert_has(repo.guard(&["check", "--staged"]).out, "orphaned     other.py");
}

#[test]
fn status_shows_a_hand_edit_as_a_diff_even_once_it_is_committed() {
    let repo = with_edit("a.py");
    repo.commit();
    assert_has(repo.guard(&["status", "--diff"]).ok(), " A = 1\n+B = 2\n");
    assert_lacks(repo.guard(&["status"]).ok(), "+B = 2");
}

#[test]
fn status_is_in_colour_on_a_terminal() {
    assert_has(
        with_edit("a.py").shell("TERM=xterm script --quiet --command 'unslop-guard status' /dev/null").ok(),
        "\x1b[35m",
    );
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    assert_eq!(with_edit("a.py").shell("set -o pipefail; (sleep 0.1; unslop-guard check) | true").code, 1);
}

#[test]
fn outside_a_project_or_with_a_broken_config_it_cannot_run() {
    let repo = Repo::bare();
    let outside = repo.guard(&["check"]);
    repo.write(".unslop/config.json", "{\n  \"test_command\": [\n");
    let broken = repo.guard(&["check"]);
    assert_eq!((outside.code, broken.code), (2, 2));
    assert_has(outside.err, "unslop-guard init");
    assert_has(broken.err, ".unslop/config.json:2:");
}
