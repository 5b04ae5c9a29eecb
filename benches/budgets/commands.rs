//! The commands that people and CI give.

use crate::support::{BINARY, Repo};
use crate::timing::{SIZES, compare, floor, milliseconds, project};

const FILE: &str = "src/p0/m0/f0.py";
const MOVED: &str = "src/p0/m0/moved.py";

pub fn check() {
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

pub fn scale() {
    let (small, large) = (project(10_000), project(100_000));
    for verb in ["check", "graph"] {
        let time = |repo: &Repo| milliseconds(repo.command(BINARY).arg(verb));
        compare(&format!("100,000 specs: {verb}"), 5, || time(&large), "10,000 specs", || time(&small));
    }
}

/// All but `hook`, `mutate` and those that play a run, which have benchmarks of their own.
pub fn every() {
    for specs in SIZES {
        let repo = project(specs);
        repo.guard(&["init"]).ok();
        repo.commit();
        let time = |line: &str| milliseconds(repo.command(BINARY).args(line.split(' ')));
        let timed = |line: &str, afterwards: &dyn Fn()| {
            let ours = || (time(line), afterwards()).0;
            compare(&format!("{specs} specs: {line}"), 7, ours, "/bin/true", || floor(&repo));
        };
        let reading = [
            "check",
            "check --staged",
            "check --format sarif",
            "check --format github",
            "status",
            "status --html",
            "graph --format mermaid",
            "order",
            "ripple src/p0",
            "explain main Bash ls",
            "log",
            "run status",
            "run start generate --dry-run",
            "tdd status",
            "schema",
            "completions bash",
            "init",
            "doctor",
        ];
        reading.iter().for_each(|line| timed(line, &|| ()));
        let restore = || drop(repo.shell("git reset --hard && git clean -fd").ok());
        timed(&format!("stamp {FILE}"), &restore);
        timed(&format!("release {FILE}"), &restore);
        timed(&format!("move {FILE} {MOVED}"), &restore);
        timed("uninstall", &|| _ = time("init"));
    }
}
