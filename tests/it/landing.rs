//! Nothing of the user's is lost, whatever happens to a run.

use std::os::unix::process::CommandExt;

use serde_json::Value;

use crate::support::play::{except, script, text, tickets};
use crate::support::{BINARY, Done, Repo, assert_has, real_program};

/// A project with a staged change, an unstaged one on top of it, and an untracked file.
fn busy(entries: &[&str]) -> Repo {
    let repo = Repo::for_scripts(entries);
    repo.shell("echo one > notes && git add notes && git commit -qm Notes && echo two >> notes && git add notes && echo three >> notes && echo x > loose").ok();
    repo
}

/// The same with nothing staged, where a landing hands its own index over to the user.
fn unstaged(entries: &[&str]) -> Repo {
    let repo = busy(entries);
    repo.git(&["reset", "--quiet"]);
    repo
}

const KINDS: [fn(&[&str]) -> Repo; 2] = [busy, unstaged];

fn status(repo: &Repo) -> String {
    repo.git(&["status", "--porcelain"])
}

/// All that a user can see of their project, less the times.
fn picture(repo: &Repo) -> String {
    let script = "git status --porcelain --untracked-files=all; git diff --cached; git diff; git log --format=%s --patch; ls .git/*.lock; unslop-guard check";
    repo.shell(&format!(
        "({script}) 2>&1 | sed -E 's/generated:[^ ]*//; /^index /d; /T[0-9:]*Z/d; s/spec-hash:[^ ]*//'"
    ))
    .out
}

fn ready_to_land(repo: &Repo) {
    repo.hand_in(&repo.ticket_for("builder", script), &script);
}

#[test]
fn only_the_runs_files_are_committed_and_hooks_run() {
    let repo = busy(&["a"]);
    repo.write_script(
        ".git/hooks/pre-commit",
        "git diff --cached --name-only > ../seen && unslop-guard check --staged",
    );
    repo.generate(script).done();
    assert_eq!(repo.read("../seen"), "a.sh\na.sh.behaviour.yaml\ntests/test_a.sh\n");
    assert_eq!(status(&repo), "MM notes\n?? loose");
    assert_eq!(repo.git(&["show", ":notes"]), "one\ntwo");
}

#[test]
fn a_refused_commit_is_undone_whole_and_the_work_is_kept() {
    for hook in ["echo No thanks; exit 1", "echo '# tidied' >> a.sh; echo No thanks; exit 1"] {
        let repo = busy(&["a"]);
        repo.write_script(".git/hooks/pre-commit", hook);
        let before = picture(&repo);
        assert_has(repo.generate(script).failed(), "No thanks");
        assert!(picture(&repo) == before && !repo.has("tests"), "{}", picture(&repo));
        assert_has(repo.read(".unslop/last-failure/a.sh.spec.md.drafts/a.sh.draft"), "echo a.sh\n");
    }
}

#[test]
fn a_target_written_during_the_run_is_left_alone() {
    let repo = Repo::for_scripts(&["a"]);
    ready_to_land(&repo);
    repo.write("a.sh", "mine\n");
    assert_has(text(&repo.run(&["next"]), "reason"), "a.sh was changed while the run was going");
    assert_eq!((repo.read("a.sh"), status(&repo)), ("mine\n".into(), "?? a.sh".into()));
}

#[test]
fn a_spec_edited_during_the_run_keeps_its_edit_and_shows_as_stale() {
    let repo = Repo::for_scripts(&["a"]);
    repo.append("a.sh.spec.md", "Before.\n");
    ready_to_land(&repo);
    repo.append("a.sh.spec.md", "During.\n");
    assert_has(text(&repo.run(&["next"]), "summary"), "edited during the run");
    assert!(
        repo.git(&["show", "HEAD:a.sh.spec.md"]).ends_with("Before.")
            && repo.read("a.sh.spec.md").ends_with("During.\n")
    );
    assert_eq!((repo.state("a.sh"), status(&repo)), ("stale".into(), " M a.sh.spec.md".into()));
}

#[test]
fn it_lands_in_a_repository_without_commits_and_around_ignored_files() {
    let repo = Repo::for_scripts(&["a"]);
    repo.shell("rm -rf .git && git init -q && echo '*.behaviour.yaml' > .gitignore").ok();
    repo.generate(script).done();
    assert_eq!(repo.committed_files(), ["a.sh", "a.sh.spec.md", "tests/test_a.sh"]);
}

#[test]
fn it_waits_out_a_merge_and_a_locked_index() {
    for (obstacle, message) in [(".git/MERGE_HEAD", "merge is under way"), (".git/index.lock", "run next")] {
        for repo in KINDS.map(|kind| kind(&["a"])) {
            let before = status(&repo);
            ready_to_land(&repo);
            repo.write(obstacle, "");
            assert_has(repo.guard(&["run", "next"]).err, message);
            repo.remove(obstacle);
            assert_eq!(repo.run(&["next"])["next"], "done");
            assert_eq!((status(&repo), repo.git(&["rev-list", "--count", "HEAD"])), (before, "3".into()));
        }
    }
}

#[test]
fn every_form_of_index_keeps_what_it_held() {
    let forms = [
        "true",
        "git add --intent-to-add loose",
        "touch empty && git add empty && git commit -qm Empty && git rm -q --cached empty && git add --intent-to-add empty",
        "git update-index --skip-worktree notes",
        "git update-index --assume-unchanged notes",
        "git update-index --split-index",
        "git update-index --index-version 4 --untracked-cache",
        "git update-index --chmod=+x run-tests",
        "git rm --quiet --cached run-tests",
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module && git config diff.ignoreSubmodules all",
        "rm -rf .git && git init -q --object-format=sha256 && git add run-tests .unslop *.md && git commit -qm Anew",
    ];
    for form in forms {
        let repo = unstaged(&["a"]);
        repo.shell(form).ok();
        let entries =
            || repo.shell("git ls-files --stage -v | grep -v -e a.sh$ -e behaviour; git diff --name-status").ok();
        let before = entries();
        repo.generate(script).done();
        assert_eq!(entries(), before, "{form}");
        assert_eq!(repo.committed_files(), ["a.sh", "a.sh.behaviour.yaml", "tests/test_a.sh"], "{form}");
    }
}

#[test]
fn an_index_that_the_environment_names_is_the_users() {
    let mut repo = unstaged(&["a"]);
    repo.shell("cp .git/index .git/other").ok();
    repo.variables.push(("GIT_INDEX_FILE".into(), repo.path(".git/other").display().to_string()));
    repo.git(&["add", "loose"]);
    repo.generate(script).done();
    assert_eq!((status(&repo), repo.committed_files().len()), ("A  loose\n M notes".into(), 3));
}

#[test]
fn what_the_user_stages_during_the_commit_stays_staged_and_out_of_it() {
    let repo = unstaged(&["a"]);
    repo.write_script(".git/hooks/pre-commit", "env -u GIT_INDEX_FILE git add loose");
    repo.generate(script).done();
    assert_eq!((status(&repo), repo.committed_files().len()), ("A  loose\n M notes".into(), 3));
}

#[test]
fn killing_git_too_in_mid_commit_can_be_resumed_or_aborted() {
    let undisturbed = busy(&["a"]);
    let before = picture(&undisturbed);
    undisturbed.generate(script).done();
    for (hook, step, expected) in [
        ("pre-commit", "next", picture(&undisturbed)),
        ("post-commit", "next", picture(&undisturbed)),
        ("pre-commit", "abort", before),
    ] {
        let repo = busy(&["a"]);
        ready_to_land(&repo);
        repo.write_script(format!(".git/hooks/{hook}"), "rm \"$0\"; kill -9 0");
        assert_eq!(repo.command(BINARY).args(["run", "next"]).process_group(0).output().unwrap().status.code(), None);
        repo.run(&[step]);
        assert_eq!(picture(&repo), expected, "{hook} {step}");
    }
}

/// Runs a step under strace, which sends SIGKILL on entering the `nth` call of one system call.
fn killed_at(repo: &Repo, step: &[&str], call: &str, nth: usize) -> Option<Value> {
    let mut strace = repo.command(real_program("strace"));
    strace.args([
        "--follow-forks",
        "--detach-on=execve",
        "-o",
        "/dev/null",
        "-e",
        &format!("trace=?{call}"),
        "-e",
        &format!("inject=?{call}:signal=KILL:when={nth}"),
        BINARY,
        "run",
    ]);
    let done = Done::from(strace.args(step).output().unwrap());
    (done.code == 0).then(|| done.json())
}

/// Kills the step at each change of state in turn, and plays on from there. Gives the number of kills.
fn survives_every_kill(repo: &Repo, step: &[&str], expected: &str) -> usize {
    let save = "rm -rf ../saved; mkdir ../saved; cp -a . ../saved/project; cp -a ~/.cache ../saved/";
    let restore = "rm -rf ~/.cache; find . -mindepth 1 -delete; cp -a ../saved/project/. .; cp -a ../saved/.cache ~";
    let leftovers = "find ~/.cache -mindepth 2; ls .unslop/run/tickets .unslop/run/open | grep json";
    let users_own = || repo.git(&["show", ":notes"]) + &repo.read("notes") + &repo.read("loose");
    let (mut kills, before) = (0, users_own());
    repo.shell(save).ok();
    // Every change of state ends in one of these calls, or is a git command that is waited for.
    for call in ["rename", "renameat", "renameat2", "unlink", "unlinkat", "linkat", "wait4"] {
        for nth in (1..).take_while(|&nth| killed_at(repo, step, call, nth).is_none()) {
            kills += 1;
            assert_eq!(users_own(), before);
            repo.play(step, script).done();
            assert_eq!(
                (picture(repo).as_str(), repo.shell(leftovers).out.as_str()),
                (expected, ""),
                "killed in {step:?} at {call} {nth}"
            );
            repo.shell(restore).ok();
        }
        repo.shell(restore).ok();
    }
    kills
}

fn built_once() -> Repo {
    let repo = busy(&["a"]);
    repo.generate(except(script, "source", "printf a.sh\n")).done();
    repo
}

#[test]
fn sigkill_at_every_state_changing_step_changes_nothing_in_the_end() {
    let [repo, undisturbed] = [(); 2].map(|()| built_once());
    [&repo, &undisturbed].iter().for_each(|repo| repo.append("a.sh.spec.md", "More.\n"));
    undisturbed.generate(script).done();
    let (expected, mut kills) = (picture(&undisturbed), 0);
    for step in [&["start", "generate"][..], &["next"], &["next"], &["next"]] {
        kills += survives_every_kill(&repo, step, &expected);
        let directive = repo.run(step);
        if directive["next"] == "dispatch" {
            tickets(&directive).iter().for_each(|ticket| repo.hand_in(ticket, &script));
        }
    }
    assert!(kills > 60 && picture(&repo) == expected, "{kills}");
}

#[test]
fn sigkill_while_the_index_is_handed_over_changes_nothing_in_the_end() {
    let [repo, undisturbed] = [(); 2].map(|()| unstaged(&["a"]));
    undisturbed.generate(script).done();
    ready_to_land(&repo);
    assert!(survives_every_kill(&repo, &["next"], &picture(&undisturbed)) > 15);
}

#[test]
fn sigkill_while_a_script_lands_its_build_changes_nothing_in_the_end() {
    let [repo, undisturbed] = [(); 2].map(|()| {
        let repo = built_once();
        repo.play(&["start", "change", "a.sh", "More", "--tactical"], except(script, "spec", "More.\n")).question();
        repo.hand_in(&repo.play_until("builder", repo.run(&["answer", "approve"]), script).last["tickets"][0], &script);
        repo
    });
    undisturbed.play(&["next"], script).done();
    assert!(survives_every_kill(&repo, &["next"], &picture(&undisturbed)) > 15);
}

#[test]
fn a_stamped_edit_that_was_never_committed_is_archived() {
    let repo = Repo::for_scripts(&["a"]);
    repo.generate(script).done();
    repo.shell("echo '# HANDWORD' >> a.sh && unslop-guard stamp a.sh").ok();
    repo.play(&["start", "sync", "a.sh", "--refactor"], script).done();
    assert_has(repo.shell("cat .unslop/archive/a.sh.*").ok(), "HANDWORD");
}

#[test]
fn a_prefix_satisfies_a_commit_convention() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write_script(".git/hooks/commit-msg", "grep -q '^feat: generate a.sh$' \"$1\"");
    repo.generate(script).failed();
    repo.configure(serde_json::json!({"test_command": "sh run-tests", "commit_prefix": "feat:"}));
    repo.generate(script).done();
}

#[test]
fn a_staged_version_that_is_superseded_is_archived() {
    let repo = Repo::for_scripts(&["a"]);
    repo.write(".git/info/attributes", "*.md filter=one-way\n");
    repo.shell("git config filter.one-way.clean cat && git config filter.one-way.required true").ok();
    repo.shell("echo STAGEDWORD >> a.sh.spec.md && git add . && sed -i s/STAGEDWORD/Later/ a.sh.spec.md").ok();
    assert_has(repo.generate(script).done(), "the staged version of a.sh.spec.md is in .unslop/archive/");
    assert_has(repo.shell("cat .unslop/archive/*").ok(), "STAGEDWORD");
    assert_eq!(status(&repo), "");
}

#[test]
fn a_staged_version_that_exists_elsewhere_is_not_archived() {
    let repo = Repo::for_scripts(&["a"]);
    for change in ["echo More >> a.sh.spec.md && git add .", "touch HEAD && echo Later >> a.sh.spec.md"] {
        repo.shell(change).ok();
        repo.generate(script).done();
        assert!(!repo.has(".unslop/archive"), "{change}");
    }
}

#[test]
fn a_spec_committed_during_the_run_is_not_reverted() {
    let repo = Repo::for_scripts(&["a"]);
    ready_to_land(&repo);
    repo.append("a.sh.spec.md", "During.\n");
    repo.commit();
    assert_has(text(&repo.run(&["next"]), "summary"), "stale again");
    assert!(repo.git(&["show", "HEAD:a.sh.spec.md"]).ends_with("During."));
    assert_eq!((repo.state("a.sh"), status(&repo)), ("stale".into(), String::new()));
}

#[test]
fn after_a_switch_of_branch_the_person_says_where_to_commit() {
    for (answer, branch) in [("back", "main"), ("move", "other")] {
        let repo = Repo::for_scripts(&["a"]);
        ready_to_land(&repo);
        repo.git(&["switch", "--quiet", "--create", "other"]);
        assert_has(text(&repo.run(&["next"]), "question"), "began on `main`, and you are now on `other`");
        assert_eq!(repo.run(&["answer", "back"])["next"], "ask");
        repo.git(&["switch", "--quiet", branch]);
        assert_eq!(repo.run(&["answer", answer])["next"], "done");
        assert_eq!(repo.git(&["branch", "--contains", "HEAD"]), format!("* {branch}"));
    }
}

#[test]
fn nothing_lands_for_a_spec_that_was_moved_or_pointed_elsewhere() {
    let changes = [
        ("git mv a.sh.spec.md b.sh.spec.md", "moved or deleted"),
        ("sed -i '1a managed-file: b.sh' a.sh.spec.md", "other files"),
    ];
    for (change, reason) in changes {
        let repo = Repo::for_scripts(&["a"]);
        ready_to_land(&repo);
        repo.shell(change).ok();
        assert_has(text(&repo.run(&["next"]), "reason"), reason);
        assert_eq!(repo.states(), ["b.sh pending"]);
    }
}

#[test]
fn a_file_that_a_hook_stages_is_known_to_the_index() {
    for name in ["VERSION", "run-tests"] {
        for repo in KINDS.map(|kind| kind(&["a"])) {
            let before = status(&repo);
            repo.write_script(".git/hooks/pre-commit", &format!("echo >> {name}; git add {name}"));
            assert_has(repo.generate(script).done(), &format!("a git hook added {name} to the commit"));
            assert_eq!(status(&repo), before);
        }
    }
}

#[test]
fn what_a_hook_reformats_is_tested_and_stamped() {
    let tidy = "grep -q 'echo a' a.sh || exit 0; sed -i 's/echo a/echo  a/' a.sh; sed -i 's/It prints/It  prints/' a.sh.spec.md";
    for ending in ["git add a.sh a.sh.spec.md", "true", "exit 1"] {
        let repo = busy(&["a"]);
        repo.write_script(".git/hooks/pre-commit", &format!("{tidy}; {ending}"));
        assert_has(repo.generate(script).done(), "a git hook reformatted a.sh, a.sh.spec.md");
        assert_eq!((repo.guard(&["check"]).code, status(&repo)), (0, "MM notes\n?? loose".into()));
        assert!(repo.read("a.sh").ends_with("echo  a.sh\n"));
    }
    for spoiler in ["echo '#' >> a.sh", "sed -i 's/echo a/echo b/' a.sh"] {
        let repo = Repo::for_scripts(&["a"]);
        repo.write_script(".git/hooks/pre-commit", &format!("{spoiler}; git add a.sh"));
        assert_has(repo.generate(script).failed(), "a git hook changed a.sh");
        assert_eq!(repo.state("a.sh"), "modified");
    }
}

#[test]
fn a_restamp_leaves_edits_in_a_protected_tail_uncommitted() {
    let repo = Repo::for_scripts(&["a"]);
    repo.replace("a.sh.spec.md", "depends-on", "protected-regions: ['# Mine']\ndepends-on");
    repo.generate(except(script, "source", "echo a.sh\n# Mine\n")).done();
    repo.append("a.sh", "# UNFINISHED\n");
    repo.replace("a.sh.spec.md", "depends-on", "uncertain: [x]\ndepends-on");
    assert_has(repo.generate(script).done(), "restamped");
    assert_eq!(repo.shell("git diff | grep '^[+-]#'; unslop-guard check > /dev/null").ok(), "+# UNFINISHED\n");
}
