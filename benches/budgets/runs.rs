//! The steps of a run.

use crate::support::play::{script, text, tickets};
use crate::support::{BINARY, Repo};
use crate::timing::{compare, floor, milliseconds, report};

pub fn steps() {
    // With how often each step runs the project's tests.
    let steps = [("after the Archaeologist", 0.0), ("after Mason", 2.0), ("after the Builder", 1.0)];
    for (setting, has_staged) in [("", false), (", beside staged work", true)] {
        let mut pairs = [const { Vec::new() }; 3];
        for _ in 0..60 {
            let repo = Repo::for_scripts(&["a"]);
            if has_staged {
                repo.shell("echo note > notes && git add notes").ok();
            }
            repo.run(&["start", "generate"]);
            for ((_, test_runs), pairs) in steps.iter().zip(&mut pairs) {
                repo.hand_in(&tickets(&repo.run(&["status"]))[0], &script);
                let whole = milliseconds(repo.command(BINARY).args(["run", "next"]));
                let tests = milliseconds(repo.command("sh").args(["-c", "sh run-tests"]));
                pairs.push((whole - tests * test_runs, floor(&repo)));
            }
        }
        for ((name, _), pairs) in steps.iter().zip(pairs) {
            report(&format!("run next {name}{setting}"), pairs, "/bin/true");
        }
    }
}

pub fn workspace() {
    let repo = Repo::for_scripts(&["a"]);
    (0..10_000).for_each(|number| {
        repo.write(format!("src/p{}/f{number}.py", number / 20), format!("x = {number}\n").repeat(400))
    });
    // With a person's tests there is no Mason, so the step that opens the Builder's workspace runs no tests.
    repo.write("tests/test_a.sh", "sh a.sh");
    repo.commit();
    let open = || {
        repo.hand_in(&repo.ticket_for("archaeologist", script), &script);
        let time = milliseconds(repo.command(BINARY).args(["run", "next"]));
        repo.run(&["abort"]);
        time
    };
    let worktree = || {
        let time = milliseconds(repo.command("git").args(["worktree", "add", "--quiet", "--detach", "../linked"]));
        repo.git(&["worktree", "remove", "../linked"]);
        time
    };
    compare("run next, opening a 10,000-file workspace", 7, open, "git worktree add", worktree);
}

/// Taking up a run of ship, whose script is played again from its start, and the commands of its Developer.
pub fn script_run() {
    for features in [3, 1000] {
        let repo = Repo::for_scripts(&[]);
        let brief = |number: usize| {
            format!("## Feature {number}: A part\n**Status:** pending\n{}\n", "- It holds.\n".repeat(40))
        };
        repo.write(".ship/plan.md", (1..=features).map(brief).collect::<String>());
        let ticket = tickets(&repo.run(&["start", "ship"])).remove(0);
        let id = text(&ticket, "id");
        for arguments in
            [&["run", "start", "ship"][..], &["run", "brief", id], &["gate", id], &["exec", id, "--", "/bin/true"]]
        {
            let name = format!("{features} features: {}", arguments.join(" ").replace(id, "TICKET"));
            compare(&name, 20, || milliseconds(repo.command(BINARY).args(arguments)), "/bin/true", || floor(&repo));
        }
    }
}
