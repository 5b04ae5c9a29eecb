//! What users put in their CI and their shells. The workflows' own steps run here; GitHub's do not.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::play::python;
use crate::support::{BINARY, Done, REPOSITORY, Repo, TOOLS, assert_has};

/// A cargo that notes its arguments, and puts the binary under test where it was asked to install.
fn with_cargo(repo: &Repo) {
    let body = format!("echo \"$@\" >> ~/cargo.log; mkdir -p \"$4/bin\"; ln -s '{BINARY}' \"$4/bin/\"");
    repo.write_script(repo.home.join("bin/cargo"), &body);
}

/// Runs the shell steps as a runner would, and gives the last or the first that fails.
fn run_steps(repo: &Repo, steps: &Value, variables: &Value) -> Done {
    let mut last = None;
    for step in steps.as_array().unwrap().iter().filter(|step| step["run"].is_string()) {
        let mut command = repo.command("bash");
        command.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]);
        command.envs(variables.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
        let done = Done::from(
            command.current_dir(repo.path(step["working-directory"].as_str().unwrap_or("."))).output().unwrap(),
        );
        if done.code != 0 {
            return done;
        }
        last = Some(done);
    }
    last.unwrap()
}

fn monorepo() -> Repo {
    let repo = Repo::bare();
    repo.write("my app/.unslop/config.json", "{}");
    repo.write("my app/a.py.spec.md", "A.");
    repo.write("my app/a.py", "A = 1\n");
    repo.guard(&["stamp", "my app/a.py"]).ok();
    with_cargo(&repo);
    repo
}

#[test]
fn the_workflow_that_init_writes_is_valid_and_fails_on_a_hand_edit() {
    let (repo, name) = (monorepo(), ".github/workflows/unslop-my app.yml");
    assert_has(repo.guard(&["-C", "my app", "init", "--ci=file:///unslop#v1"]).ok(), name);
    assert_has(repo.guard(&["init", "--ci"]).ok(), "UNSLOP_SOURCE");
    Done::from(repo.command(TOOLS.join("actionlint/bin/actionlint")).output().unwrap()).ok();

    let workflow: Value = serde_yaml::from_str(&repo.read(name)).unwrap();
    let run = || run_steps(&repo, &workflow["jobs"]["check"]["steps"], &workflow["env"]);
    run().ok();
    repo.append("my app/a.py", "B = 2\n");
    let failed = run();
    assert_has(&failed.out, "::error file=my app/a.py");
    let installs = repo.read(repo.home.join("cargo.log"));
    assert_has(&installs, "--git file:///unslop --rev v1 unslop-guard");
    assert_eq!((failed.code, installs.lines().count()), (1, 1));

    repo.append(name, "# MINE\n");
    assert_has(repo.guard(&["-C", "my app", "init", "--ci"]).ok(), ".yml (kept)");
    assert_has(repo.read(name), "MINE");
}

#[test]
fn the_action_builds_itself_and_passes_its_inputs_on() {
    let (repo, action) = (monorepo(), serde_yaml::from_str::<Value>(include_str!("../../action.yml")).unwrap());
    let run = |arguments: &str| {
        let variables = json!({
            "GITHUB_ACTION_PATH": REPOSITORY, "GITHUB_OUTPUT": repo.home.join("output"), "GITHUB_PATH": repo.home.join("path"),
            "BINARY": "", "FOLDER": "my app", "ARGS": arguments,
        });
        run_steps(&repo, &action["runs"]["steps"], &variables)
    };
    repo.append("my app/a.py.spec.md", " More.");
    assert_eq!(run("").code, 1);
    assert_has(run("--allow stale").ok(), "::warning file=my app/a.py");
    assert_has(repo.read(repo.home.join("output")), "hash=");
}

#[test]
fn the_pre_commit_hook_refuses_a_hand_edit_and_lets_a_build_land() {
    let repo = Repo::for_python();
    repo.install("pre-commit", &TOOLS.join("venv/bin/pre-commit"));
    let definitions = Path::new(REPOSITORY).join(".pre-commit-hooks.yaml");
    let publish = format!(
        "git init -q ~/hooks; cd ~/hooks; cp '{}' .; git add .; git commit -qm Hooks; git rev-parse HEAD",
        definitions.display()
    );
    let hooks = ["unslop-check", "unslop-check-all"].map(|id| json!({"id": id, "language": "system"}));
    let config =
        json!({"repos": [{"repo": repo.home.join("hooks"), "rev": repo.shell(&publish).ok().trim(), "hooks": hooks}]});
    repo.write(".pre-commit-config.yaml", config.to_string());
    repo.commit();
    repo.shell("pre-commit install").ok();

    repo.generate(python).done();
    repo.append("double.py", "X = 1\n");
    assert_has(repo.shell("git commit -qam Edit").err, "modified     double.py");
    repo.shell("echo > notes; git add notes; git commit -qm Notes").ok();
    assert_eq!(repo.shell("pre-commit run --all-files --hook-stage manual").code, 1);
}

#[test]
fn bash_completes_commands_and_their_values() {
    let repo = Repo::bare();
    let complete = |words: &str| {
        let script = format!(
            "source <(unslop-guard completions bash); COMP_WORDS=(unslop-guard {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             $(complete -p unslop-guard | grep -o '_unslop[^ ]*') unslop-guard ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        repo.shell(&script).ok()
    };
    assert_eq!(
        [complete("unin"), complete("check --format sa"), complete("run ab")],
        ["uninstall\n", "sarif\n", "abort\n"]
    );
    for shell in ["zsh", "fish"] {
        assert_has(repo.guard(&["completions", shell]).ok(), "min-kill-rate");
    }
}

#[test]
fn projects_whose_names_look_alike_each_get_a_workflow() {
    let (repo, folders) = (Repo::bare(), ["a/b", "a-b", "a-b-2", "a"]);
    for is_repeated in [false, true] {
        for folder in folders {
            repo.write(format!("{folder}/pyproject.toml"), "");
            let said = repo.guard(&["-C", folder, "init", "--ci"]).ok();
            assert_eq!(said.contains(".yml (kept)"), is_repeated, "{said}");
        }
    }
    let checked = repo.shell("cat .github/workflows/* | grep working-directory").ok();
    assert_eq!(checked.lines().count(), folders.len());
    folders.iter().for_each(|folder| assert_has(&checked, &format!("\"{folder}\"")));
}
