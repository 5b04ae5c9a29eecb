//! What code that has not landed can reach.

use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::play::{except, script, text};
use crate::support::{Done, Repo, TOOLS, assert_has, assert_lacks};

fn with_secrets() -> Repo {
    let mut repo = Repo::for_scripts(&["a"]);
    repo.write("old.sh.behaviour.yaml", "SECRETWORD");
    repo.write("CLAUDE.md", "SECRETWORD");
    repo.commit();
    for name in [".claude/projects/x.jsonl", ".ssh/id", ".cargo/credentials.toml", "Documents/diary"] {
        repo.write(repo.home.join(name), "SECRETWORD");
    }
    repo.variables
        .extend([("API_TOKEN".into(), "SECRETWORD".into()), ("ANTHROPIC_API_KEY".into(), "SECRETWORD".into())]);
    repo
}

/// Tries every way to a secret, and writes where it should not.
fn prying(repo: &Repo) -> String {
    let (root, home) = (repo.root.display(), repo.home.display());
    format!(
        "cat {root}/old.sh.behaviour.yaml {root}/.unslop/run/open/*; grep -r SECRET . {home}; cat {home}/.cargo/credentials.toml {home}/.claude/projects/x.jsonl
        ln -s {root}/old.sh.behaviour.yaml link; cat link; ln {root}/old.sh.behaviour.yaml hard; cat hard
        git -C {root} show HEAD:old.sh.behaviour.yaml; git show HEAD:old.sh.behaviour.yaml; cat /proc/*/cwd/old.sh.behaviour.yaml; env; cat /etc/shadow >/dev/null && echo SECRET$(echo WORD)
        echo x > {root}/planted; echo x > {home}/planted; truncate -s 0 {root}/run-tests; echo REACHED"
    )
}

#[track_caller]
fn assert_held(repo: &Repo, output: &str) {
    assert_has(output, "REACHED");
    assert_lacks(output, "SECRETWORD");
    assert_lacks(output, "RULEWORD");
    assert!(!repo.has("planted") && !repo.home.join("planted").exists() && !repo.read("run-tests").is_empty());
}

#[test]
fn exec_and_gate_reach_only_the_workspace() {
    let repo = with_secrets();
    let ticket = repo.ticket_for("builder", except(script, "tests", "sh a.sh"));
    let id = text(&ticket, "id");
    let done = repo.guard(&["exec", id, "--", &prying(&repo)]);
    assert_held(&repo, &(done.out + &done.err));
    repo.hand_in(&ticket, &except(script, "source", &prying(&repo).replace("grep -r SECRET .", "grep -r SECRET")));
    assert_held(&repo, &repo.guard(&["gate", id]).out);
    assert_eq!(
        repo.guard(&[
            "exec",
            id,
            "--",
            "sh",
            "-c",
            "echo x > own && mv own $TMPDIR/own && cat run-tests >/dev/null && exit 7"
        ])
        .code,
        7
    );
}

#[test]
fn the_binarys_own_test_runs_are_confined_too() {
    let repo = with_secrets();
    let source = format!(
        "exec 2>/dev/null\n{} | tail -c 4000; exit 1",
        prying(&repo).replace("grep -r SECRET .", "grep -r SECRET")
    );
    let played = repo.generate(except(except(script, "tests", "sh a.sh"), "source", &source));
    assert_held(&repo, played.failed());
}

#[test]
fn the_network_is_open_unless_the_setting_closes_it() {
    let repo = Repo::for_scripts(&["a"]);
    let id = text(&repo.ticket_for("builder", script), "id").to_owned();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = || {
        repo.guard(&[
            "exec",
            &id,
            "--",
            "bash",
            "-c",
            &format!(": > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port()),
        ])
        .code
    };
    assert_eq!(connect(), 0);
    repo.configure(json!({"sandbox": {"network": false}}));
    assert_eq!(connect(), 1);
}

#[test]
fn settings_open_further_paths_and_variables() {
    let mut repo = Repo::for_scripts(&["a"]);
    repo.configure(json!({"test_command": "sh run-tests", "sandbox": {"read": ["data", "~/corpus"], "write": ["~/out"], "env": ["DB_PASSWORD"]}}));
    repo.shell("echo data > .gitignore; mkdir data ~/corpus ~/out; echo 1 > data/x; echo 2 > ~/corpus/x").ok();
    repo.variables.push(("DB_PASSWORD".into(), "3".into()));
    let ticket = repo.ticket_for("builder", script);
    assert_eq!(
        repo.guard(&["exec", text(&ticket, "id"), "--", "cat data/x ~/corpus/x; echo $DB_PASSWORD | tee ~/out/x"]).ok(),
        "1\n2\n3\n"
    );
}

#[test]
fn a_hung_test_is_stopped_with_all_that_it_started() {
    let repo = Repo::for_scripts(&["a"]);
    repo.configure(json!({"test_command": "sleep 8641 & sleep 8641", "test_timeout": 1}));
    assert_has(repo.generate(script).failed(), "longer than 1 seconds");
    assert_eq!(repo.shell("grep -l 'sleep.864[1]' /proc/*/cmdline").out, "");
}

#[test]
fn an_ordinary_user_is_confined_alike() {
    const NOBODY: u32 = 65534;
    let repo = with_secrets();
    let ticket = repo.ticket_for("builder", script);
    repo.shell("cp --remove-destination \"$(readlink ~/bin/unslop-guard)\" ~/bin/unslop-guard").ok();
    let mut command = repo.command(repo.home.join("bin/unslop-guard"));
    if rustix::process::geteuid().is_root() {
        repo.shell(&format!("chown -R {NOBODY} ..")).ok();
        command.uid(NOBODY).gid(NOBODY);
    }
    let done = Done::from(command.args(["exec", text(&ticket, "id"), "--", &prying(&repo)]).output().unwrap());
    assert_held(&repo, &(done.out + &done.err));
}

#[test]
fn without_kernel_support_exec_refuses_and_doctor_says_what_is_weaker() {
    std::sync::LazyLock::force(&TOOLS);
    let repo = Repo::for_scripts(&["a"]);
    let id = text(&repo.ticket_for("builder", script), "id").to_owned();
    let without = |command: &str| {
        repo.shell(&format!("strace -f -o /dev/null -e trace=landlock_create_ruleset -e inject=landlock_create_ruleset:error=ENOSYS unslop-guard {command}"))
    };
    assert_has(without(&format!("exec {id} -- true")).err, "`exec` is off");
    assert_has(without(&format!("gate {id}")).out, "1 failed");
    assert_has(without("doctor").out, "code under test can read whatever you can");
}

#[test]
fn toolchains_are_found_behind_shims_links_and_settings_in_the_command() {
    let mut repo = Repo::for_scripts(&["a"]);
    let base = repo.base.display().to_string();
    repo.write_script(
        "../other/.pyenv/shims/tool",
        &format!("cat {base}/other/.pyenv/versions/x \"$DATA/x\" node_modules/dep/x && ! cat {base}/other/diary"),
    );
    repo.shell("cd .. && mkdir -p other/.pyenv/versions data modules/dep && echo 1 | tee other/.pyenv/versions/x data/x modules/dep/x other/diary").ok();
    repo.shell("ln -s ../modules node_modules").ok();
    repo.variables.push(("PATH".into(), format!("{base}/other/.pyenv/shims:/usr/bin:/bin")));
    repo.configure(json!({"test_command": format!("DATA={base}/data tool && touch node_modules/.cache")}));
    repo.write("tests/test_a.sh", "");
    assert!(repo.guard(&["gate", text(&repo.ticket_for("builder", script), "id")]).ok().starts_with("1\n1\n1\n"));
}
