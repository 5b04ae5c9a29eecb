//! Verdicts on shell commands.

use serde_json::json;
use unslop_guard::policy::{self, Access, Boundary, Role, Scope};
use unslop_guard::project::Project;

use crate::boundaries::sample;
use crate::support::assert_has;

#[test]
fn every_labelled_command_gets_its_verdict() {
    let repo = sample();
    let project = Project::at(repo.root.clone());
    let (mut heading, mut wrong, mut count) = (("", ""), Vec::new(), 0);
    for line in include_str!("shell_cases.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(next) = line.strip_prefix("== ") {
            heading = next.split_once(' ').unwrap();
            continue;
        }
        let boundary =
            Role::from_agent_type(heading.1).map_or(Boundary::OPEN, |role| role.boundary(Scope::Kinds(role.reads())));
        let judgement = policy::judge(
            &boundary,
            Some(&project),
            &Access::Shell { command: &line.replace('␤', "\n"), cwd: &repo.root },
        );
        let asks = judgement.guard_calls.iter().any(|(call, _)| call.needs_person());
        let got = if asks { "ask".to_owned() } else { judgement.verdict.decision.to_string() };
        if got != heading.0 {
            wrong.push(format!("{line}\n    expected {}, got {got}: {}", heading.0, judgement.verdict.reason));
        }
        count += 1;
    }
    assert!(wrong.is_empty() && count > 250, "{}", wrong.join("\n"));
}

#[test]
fn monitor_is_a_shell_too_and_cannot_tell_points_to_exec() {
    let repo = sample();
    repo.call("", "Monitor", json!({"command": "rm src/gen.py"})).is("deny");
    assert_has(repo.bash("unslop:builder", "make").is("deny"), "unslop-guard exec");
}

#[test]
fn commands_past_the_limits_get_a_verdict_in_bounded_memory() {
    let repo = sample();
    let nested = |open: &str, close: &str| format!("{}x{}", open.repeat(20_000), close.repeat(20_000));
    let cases = [
        (nested("$(", ")"), "pass"),
        (nested("( ", " )"), "pass"),
        (format!("echo {}x{}", "${a:-".repeat(500), "}".repeat(500)), "pass"),
        (format!("echo $(({}))", nested("(", ")")), "pass"),
        (format!("echo $(({}1))", "-".repeat(200_000)), "pass"),
        (format!("echo $(({}1))", "1+".repeat(200_000)), "pass"),
        (format!("[[ {} ]]", nested("! ( ", " )")), "pass"),
        (nested("if ", "; then :; fi"), "pass"),
        (format!("{}x", "time ".repeat(12_000)), "pass"),
        (format!("{}x", "coproc ".repeat(12_000)), "pass"),
        (format!("echo $(({}1))", "a=".repeat(200_000)), "pass"),
        (format!("echo $(({}1))", "1?1:".repeat(200_000)), "pass"),
        (format!("(({}1))", "2**".repeat(200_000)), "pass"),
        (format!("echo ${{a[{}1]}}", "~".repeat(200_000)), "pass"),
        (format!("{}x", "time\t".repeat(12_000)), "pass"),
        (format!("{}x", "function f ".repeat(50_000)), "pass"),
        (format!("[[ {}a ]]", "-n ".repeat(200_000)), "pass"),
        (format!("{}x", "env ".repeat(100_000)), "pass"),
        (format!("{}rm src/gen.py", "true && ".repeat(20_000)), "deny"),
        (format!("{}cat", "cat | ".repeat(20_000)), "pass"),
        (format!("echo {}", "{a,b}".repeat(200)), "pass"),
        (format!("a=xx; {} echo $a", "a=$a$a$a$a;".repeat(100)), "pass"),
        ("f() { f; f; f; }; f".to_owned(), "pass"),
        ("for a in {1..9999}; do for b in {1..9999}; do touch $a$b; done; done".to_owned(), "pass"),
        (format!("cat > docs/big.md <<'EOF'\n{}EOF", "| a line of (long) text |\n".repeat(20_000)), "pass"),
        (format!("echo {}", "x".repeat(2 << 20)), "deny"),
        ("(".repeat(200_000), "deny"),
    ];
    for (command, expected) in cases {
        repo.write(
            "../event.json",
            json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}})
                .to_string(),
        );
        let reply = repo.shell("ulimit -v 4000000; unslop-guard hook < ../event.json");
        assert_eq!(
            (reply.code, if reply.out.contains("\"deny\"") { "deny" } else { "pass" }),
            (0, expected),
            "{command:.40}: {}",
            reply.err
        );
    }
}
