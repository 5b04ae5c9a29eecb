//! Times the binary beside each budget's baseline. Every figure is a ratio of medians from one interleaved run.
//!
//! `cargo bench` runs all groups; `cargo bench -- hook` runs one of hook, check, scale, run and workspace.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/support/mod.rs"]
mod support;

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};
use support::play::{paths, script, text, tickets};
use support::{BINARY, Repo, header};

fn milliseconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).status().unwrap();
    assert!(matches!(status.code(), Some(0 | 1)), "{command:?}: {status}");
    start.elapsed().as_secs_f64() * 1e3
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn report(name: &str, pairs: Vec<(f64, f64)>, baseline: &str) {
    let (ours, theirs): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
    let (ours, theirs) = (median(ours), median(theirs));
    println!("{name:44} {ours:9.2} ms {:6.2} x {baseline}", ours / theirs);
}

fn compare(name: &str, rounds: usize, mut ours: impl FnMut() -> f64, baseline: &str, mut theirs: impl FnMut() -> f64) {
    report(name, (0..rounds).map(|_| (ours(), theirs())).collect(), baseline);
}

/// Specs of about 1.5 KB with up to three dependencies, and files of 2 to 20 KB. One in ten is stale or edited.
fn project(specs: usize) -> Repo {
    let (repo, mut rng) = (Repo::for_scripts(&[]), fastrand::Rng::with_seed(1));
    let name = |number: usize| format!("src/p{}/m{}/f{number}.py", number / 100, number / 10 % 10);
    for number in 0..specs {
        let dependencies: String =
            (0..rng.usize(..4).min(number)).map(|_| format!("  - {}.spec.md\n", name(rng.usize(..number)))).collect();
        let spec = format!(
            "---\nintent: Scale {number}\ndepends-on:\n{dependencies}---\n## Behaviour\n{}",
            "- A step scales its input by a factor.\n".repeat(rng.usize(10..60))
        );
        let body = "def step(x: int) -> int:\n    return x * 7\n".repeat(rng.usize(50..480));
        let change = |chosen: usize| if number % 20 == chosen { "changed\n" } else { "" };
        repo.write(name(number), header("#", &format!("{}.spec.md", name(number)), &spec, &body) + &body + change(1));
        repo.write(format!("{}.spec.md", name(number)), spec + change(2));
    }
    repo
}

fn hook() {
    let repo = project(10_000);
    repo.write("a.sh.spec.md", "It prints its name.");
    let ticket = tickets(&repo.play_until("builder", repo.run(&["start", "sync", "a.sh"]), script).last).remove(0);
    let (managed, target) = (repo.path("src/p0/m0/f0.py"), paths(&ticket, "writes", "source")[0]);
    repo.write(target, "echo a.sh\n");
    let call = |event: &str, agent: Option<&str>, tool: &str, input: Value| json!({"hook_event_name": event, "session_id": "s", "tool_use_id": "t", "cwd": repo.root, "agent_id": agent, "agent_type": agent, "tool_name": tool, "tool_input": input});
    let before = |agent, tool, input| call("PreToolUse", agent, tool, input);
    let shell = |event, command: &str| call(event, None, "Bash", json!({"command": command}));
    let time = |program: &str, event: &Value| {
        repo.write("../event.json", event.to_string());
        // With an argument, /bin/true loads a locale, and would be too easy to beat.
        let arguments = (program == BINARY).then_some("hook");
        milliseconds(repo.command(program).args(arguments).stdin(File::open(repo.path("../event.json")).unwrap()))
    };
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
        compare(&format!("hook: {name}"), 200, || time(BINARY, event), "/bin/true", || time("/bin/true", event));
    }
    let audited = || {
        time(BINARY, &shell("PreToolUse", "cargo test"));
        time(BINARY, &shell("PostToolUse", "cargo test"))
    };
    compare("hook: audit of 10,000 files", 50, audited, "/bin/true", || time("/bin/true", &Value::Null));
}

fn check() {
    let repo = project(10_000);
    let cat = || milliseconds(repo.command("find").args([".", "-type", "f", "-exec", "cat", "{}", "+"]));
    for arguments in [&["check"][..], &["check", "--format", "json"], &["status"], &["graph"], &["ripple", "src/p0"]] {
        compare(
            &format!("10,000 specs: {}", arguments.join(" ")),
            11,
            || milliseconds(repo.command(BINARY).args(arguments)),
            "find + cat",
            cat,
        );
    }
}

fn scale() {
    let (small, large) = (project(10_000), project(100_000));
    for verb in ["check", "graph"] {
        let time = |repo: &Repo| milliseconds(repo.command(BINARY).arg(verb));
        compare(&format!("100,000 specs: {verb}"), 5, || time(&large), "10,000 specs", || time(&small));
    }
}

fn run() {
    // With how often each step runs the project's tests.
    let steps = [("after the Archaeologist", 0.0), ("after Mason", 2.0), ("after the Builder", 1.0)];
    let mut pairs = [const { Vec::new() }; 4];
    for _ in 0..40 {
        let repo = Repo::for_scripts(&["a"]);
        repo.run(&["start", "generate"]);
        for ((_, test_runs), pairs) in steps.iter().zip(&mut pairs) {
            repo.hand_in(&tickets(&repo.run(&["status"]))[0], &script);
            let whole = milliseconds(repo.command(BINARY).args(["run", "next"]));
            let tests = milliseconds(repo.command("sh").args(["-c", "sh run-tests"]));
            pairs.push((whole - tests * test_runs, milliseconds(&mut repo.command("/bin/true"))));
        }
        ["one", "two", "tests/three"].iter().for_each(|name| repo.write(name, name));
        let by_hand = [&["add", "."][..], &["commit", "--quiet", "--message", "By hand"]];
        let commit: f64 = by_hand.iter().map(|arguments| milliseconds(repo.command("git").args(*arguments))).sum();
        let (landing, floor) = pairs[2][pairs[2].len() - 1];
        pairs[3].push((landing - commit, floor));
    }
    let names = steps.iter().map(|(name, _)| *name).chain(["the same, less git add and commit"]);
    names.zip(pairs).for_each(|(name, pairs)| report(&format!("run next {name}"), pairs, "/bin/true"));
}

fn workspace() {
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

fn main() {
    let groups: [(&str, fn()); 5] =
        [("hook", hook), ("check", check), ("scale", scale), ("run", run), ("workspace", workspace)];
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    groups
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
        .for_each(|(_, group)| group());
}
