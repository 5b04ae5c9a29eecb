//! Every event of the hook.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::play::{paths, script, text, tickets};
use crate::support::{BINARY, Done, REPOSITORY, Repo, real_program};
use crate::timing::{SIZES, compare, floor, milliseconds, project};

const PEER: &str = "cc-safety-net@2.4.5";

pub fn events() {
    SIZES.into_iter().for_each(events_among);
}

fn time(repo: &Repo, program: &str, event: &Value) -> f64 {
    repo.write("../event.json", event.to_string());
    // With an argument, /bin/true loads a locale, and would be too easy to beat.
    let arguments: &[&str] = match program {
        _ if program.ends_with("unslop-guard") => &["hook"],
        "/bin/true" => &[],
        _ => &["hook", "--claude-code"],
    };
    milliseconds(repo.command(program).args(arguments).stdin(File::open(repo.path("../event.json")).unwrap()))
}

fn beside_floor(repo: &Repo, name: &str, event: &Value) {
    compare(name, 200, || time(repo, BINARY, event), "/bin/true", || time(repo, "/bin/true", event));
}

fn command(repo: &Repo, command: &str) -> Value {
    json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "t", "cwd": repo.root, "tool_name": "Bash", "tool_input": {"command": command}})
}

fn events_among(specs: usize) {
    let repo = project(specs);
    repo.write("a.sh.spec.md", "It prints its name.");
    let ticket = tickets(&repo.play_until("builder", repo.run(&["start", "sync", "a.sh"]), script).last).remove(0);
    let (managed, target) = (repo.path("src/p0/m0/f0.py"), paths(&ticket, "writes", "source")[0]);
    repo.write(target, "echo a.sh\n");
    let call = |event: &str, agent: Option<&str>, tool: &str, input: Value| json!({"hook_event_name": event, "session_id": "s", "tool_use_id": "t", "cwd": repo.root, "agent_id": agent, "agent_type": agent, "tool_name": tool, "tool_input": input});
    let before = |agent, tool, input| call("PreToolUse", agent, tool, input);
    let shell = |event, command: &str| call(event, None, "Bash", json!({"command": command}));
    let time = |program: &str, event: &Value| time(&repo, program, event);
    let other = |name: &str| json!({"hook_event_name": name, "session_id": "other", "cwd": repo.root, "agent_id": "a", "agent_type": "Explore", "source": "clear"});
    let typed = json!({"hook_event_name": "UserPromptExpansion", "session_id": "s", "cwd": repo.root, "command_name": "unslop:status"});
    let (builder, search) = (Some("unslop:builder"), "cd src && grep -rn step . | head -5 && git status --short");
    let events = [
        ("Read", before(None, "Read", json!({"file_path": managed}))),
        ("Edit, passed", before(None, "Edit", json!({"file_path": repo.path("run-tests")}))),
        ("Edit, refused", before(None, "Edit", json!({"file_path": managed}))),
        ("Bash, understood", shell("PreToolUse", search)),
        ("after read-only Bash", shell("PostToolUse", search)),
        ("Bash, refused", shell("PreToolUse", "sed -i s/7/8/ src/p0/m0/*.py")),
        ("Bash, cannot tell", shell("PreToolUse", "cargo test")),
        ("Bash, inline Python", shell("PreToolUse", "python3 - <<'E'\nimport os\nprint(open('run-tests').read())\nE")),
        ("dispatch", before(None, "Agent", json!({"subagent_type": builder, "prompt": ticket["prompt"]}))),
        ("Builder's Read", before(builder, "Read", json!({"file_path": target}))),
        (
            "Builder's gate",
            before(builder, "Bash", json!({"command": format!("unslop-guard gate {}", text(&ticket, "id"))})),
        ),
        ("stamp after its Write", call("PostToolUse", builder, "Write", json!({"file_path": target}))),
        ("after failed Bash", shell("PostToolUseFailure", search)),
        ("SessionStart", other("SessionStart")),
        ("SubagentStart", other("SubagentStart")),
        ("SubagentStop", other("SubagentStop")),
        ("SessionEnd", other("SessionEnd")),
        ("a typed command", typed),
        ("Stop", json!({"hook_event_name": "Stop", "session_id": "other", "background_tasks": []})),
        (
            "Bash, 100 KB here-document",
            shell("PreToolUse", &format!("cat > notes <<'E'\n{}E", "a line (of text)\n".repeat(6000))),
        ),
        (
            "Write of 5 MB",
            before(None, "Write", json!({"file_path": repo.path("big"), "content": "a line\n".repeat(700_000)})),
        ),
    ];
    for (name, event) in &events {
        beside_floor(&repo, &format!("hook, {specs} specs: {name}"), event);
    }
    let audited = || {
        time(BINARY, &shell("PreToolUse", "cargo test"));
        time(BINARY, &shell("PostToolUse", "cargo test"))
    };
    compare(&format!("hook, {specs} specs: audit"), 50, audited, "/bin/true", || time("/bin/true", &Value::Null));
}

/// The binaries that `INSTALLED` lists, as `PATH` would, and this build. Each is started through a link, as the plugin starts it.
pub fn installed() {
    let Some(binaries) = std::env::var_os("INSTALLED") else { return };
    for binary in std::env::split_paths(&binaries).chain([BINARY.into()]) {
        let repo = project(SIZES[0]);
        let link = repo.base.join("unslop-guard");
        std::os::unix::fs::symlink(&binary, &link).unwrap();
        let way = binary.ancestors().nth(2).and_then(Path::file_name).unwrap().display();
        for line in ["ls src && git status --short", "cargo test", "sed -i s/7/8/ src/p0/m0/*.py"] {
            let event = command(&repo, line);
            let ours = || time(&repo, link.to_str().unwrap(), &event);
            compare(&format!("hook, from the {way}: {line}"), 200, ours, "/bin/true", || {
                time(&repo, "/bin/true", &event)
            });
        }
    }
}

pub fn peer() {
    let folder = Path::new(REPOSITORY).join("target/peers");
    let install = ["install", "--no-audit", "--no-fund", "--ignore-scripts", PEER, "--prefix"];
    Done::from(Command::new("npm").args(install).arg(&folder).output().unwrap()).ok();
    let (repo, peer) = (project(SIZES[0]), folder.join("node_modules/.bin/cc-safety-net"));
    repo.install("node", &real_program("node"));
    for line in ["ls src && git status --short", "cargo test", "rm -rf src"] {
        let event = command(&repo, line);
        let theirs = || time(&repo, peer.to_str().unwrap(), &event);
        compare(&format!("{PEER}: {line}"), 30, theirs, "our hook", || time(&repo, BINARY, &event));
    }
}

/// A run of a thousand specs, with 100,000 lines in its journal.
pub fn long_run() {
    let repo = project(SIZES[1]);
    let run = repo.run(&["start", "sync", "--force"]);
    let journal = format!(".unslop/run/journal/{}.jsonl", text(&run, "run"));
    repo.write(&journal, format!("{}\n", repo.read(&journal).lines().next().unwrap()).repeat(100_000));
    let stop = json!({"hook_event_name": "Stop", "session_id": "s", "cwd": repo.root, "stop_hook_active": true});
    for line in ["ls", "git push", "unslop-guard run next"] {
        beside_floor(&repo, &format!("hook, long run: {line}"), &command(&repo, line));
    }
    beside_floor(&repo, "hook, long run: Stop", &stop);
    let status = || milliseconds(repo.command(BINARY).args(["run", "status"]));
    compare("long run: run status", 20, status, "/bin/true", || floor(&repo));
}
