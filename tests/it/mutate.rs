//! `mutate`, with real test runners.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use unslop_guard::gate::Site;
use unslop_guard::mutation::{Mutant, Proposal, Trial, Verdict};
use unslop_guard::project::config::Config;
use unslop_guard::project::{Project, RepoPath, files};

use crate::support::play::pytest;
use crate::support::{BINARY, Repo, TOOLS, assert_has, assert_lacks, header, real_program};

const ADULT: &str = "def is_adult(age):\n    return age >= 18\n";
const ADULT_TESTS: &str = "from age import *\ndef test_edge():\n    assert is_adult(18) and not is_adult(17)\n";

impl Repo {
    fn for_mutants(command: &str, source: &str, tests: &str) -> Self {
        let repo = Self::bare();
        // The one place outside their copy where the tests may leave a trace.
        repo.write(repo.home.join("traces/log"), "");
        repo.configure(json!({"test_command": command, "sandbox": {"write": ["~/traces"]}}));
        repo.write("age.py", source);
        repo.write("test_age.py", tests);
        repo
    }

    #[track_caller]
    fn mutate(&self, file: &str, options: &[&str]) -> Value {
        self.guard(&[&["mutate", file, "--format", "json"], options].concat()).json()
    }

    /// Empties the tests' log, and gives its lines.
    fn take_traces(&self) -> Vec<String> {
        let log = self.read(self.home.join("traces/log"));
        self.write(self.home.join("traces/log"), "");
        log.lines().map(str::to_owned).collect()
    }

    fn workspaces(&self) -> PathBuf {
        self.home.join(".cache/unslop-workspaces")
    }

    fn copies(&self) -> usize {
        files::names_in(&self.workspaces()).len()
    }
}

/// The replacement of each mutant with that verdict.
fn with_verdict<'a>(result: &'a Value, verdict: &str) -> Vec<&'a str> {
    let mutants = result["mutants"].as_array().unwrap().iter().filter(|mutant| mutant["verdict"] == verdict);
    mutants.map(|mutant| mutant["replacement"].as_str().unwrap()).collect()
}

/// `tests` has `CHECK` where its assertion goes. The project has no `.unslop/`, so the test command is detected.
fn tells_strong_from_weak(repo: &Repo, file: &str, tests: (&str, &str), checks: [&str; 2], unviable: &[&str]) {
    for (check, rate) in checks.into_iter().zip([1.0, 0.0]) {
        repo.write(tests.0, tests.1.replace("CHECK", check));
        repo.commit();
        let result = repo.mutate(file, &[]);
        assert_eq!(
            (&result["kill_rate"], with_verdict(&result, "unviable")),
            (&json!(rate), unviable.into()),
            "{result:#}"
        );
        assert_eq!((repo.git(&["status", "--porcelain", "--ignored=no"]), repo.copies()), (String::new(), 0));
    }
}

fn with_node() -> Repo {
    let repo = Repo::bare();
    ["node", "npm"].iter().for_each(|name| repo.install(name, &real_program(name)));
    repo
}

#[test]
fn python() {
    let mut repo = Repo::bare();
    repo.variables.push(("PATH".into(), format!("{}/venv/bin:/usr/bin:/bin", TOOLS.display())));
    repo.write("age.py", ADULT);
    let tests = ("test_age.py", "from age import *\ndef test_edge():\n    CHECK\n");
    tells_strong_from_weak(&repo, "age.py", tests, ["assert is_adult(18) and not is_adult(17)", "is_adult(18)"], &[]);
}

#[test]
fn javascript() {
    let repo = with_node();
    repo.write("package.json", json!({"scripts": {"test": "node --test"}}).to_string());
    repo.write("age.js", "exports.isAdult = (age) => age >= 18;\n");
    let tests =
        ("age.test.js", "const { isAdult } = require('./age');\nrequire('node:test')('edge', () => { CHECK });\n");
    tells_strong_from_weak(
        &repo,
        "age.js",
        tests,
        ["require('assert')(isAdult(18) && !isAdult(17))", "isAdult(18)"],
        &[],
    );
}

#[test]
fn typescript() {
    let repo = with_node();
    repo.write(".gitignore", "node_modules\n");
    repo.shell(&format!(
        "mkdir node_modules && cd {}/node_modules && cp -a .bin [a-z]* @[b-z]* \"$OLDPWD/node_modules\"",
        TOOLS.display()
    ))
    .ok();
    repo.write("package.json", json!({"type": "module", "scripts": {"test": "vitest"}}).to_string());
    let options = json!({"strict": true, "types": [], "lib": ["es5"], "skipLibCheck": true});
    repo.write("tsconfig.json", json!({"compilerOptions": options, "files": ["age.ts"]}).to_string());
    repo.write("age.ts", "const limit: 18 = 18;\nexport const isAdult = (age: number): boolean => age >= limit;\n");
    let tests =
        "import { expect, test } from 'vitest';\nimport { isAdult } from './age';\ntest('edge', () => { CHECK });\n";
    let checks = ["expect(isAdult(18) && !isAdult(17)).toBe(true)", "isAdult(18)"];
    tells_strong_from_weak(&repo, "age.ts", ("age.test.ts", tests), checks, &["19"]);
}

#[test]
fn rust() {
    let mut repo = Repo::bare();
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().display();
    repo.variables.push(("PATH".into(), format!("{toolchain}:/usr/bin:/bin")));
    let manifest =
        "[package]\nname = \"age\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\ntest = false\n";
    repo.write("Cargo.toml", manifest);
    repo.write("src/lib.rs", "pub const OLDEST: u8 = 255;\npub fn is_adult(age: u8) -> bool {\n    age >= 18\n}\n");
    let tests = ("tests/age.rs", "use age::*;\n#[test]\nfn edge() {\n    CHECK;\n}\n");
    tells_strong_from_weak(
        &repo,
        "src/lib.rs",
        tests,
        ["assert!(is_adult(18) && !is_adult(17))", "is_adult(18)"],
        &["256"],
    );
}

#[test]
fn go() {
    let repo = Repo::bare();
    repo.install("go", &real_program("go"));
    repo.write("go.mod", "module example.invalid/age\n\ngo 1.19\n");
    repo.write(
        "age.go",
        "package age\n\nconst Oldest uint8 = 255\n\nfunc IsAdult(age int) bool {\n\treturn age >= 18\n}\n",
    );
    let tests = ("age_test.go", "package age\n\nimport \"testing\"\n\nfunc TestEdge(t *testing.T) {\n\tCHECK\n}\n");
    let checks = ["if !IsAdult(18) || IsAdult(17) { t.Fail() }", "IsAdult(18)"];
    tells_strong_from_weak(&repo, "age.go", tests, checks, &["256"]);
}

#[test]
fn a_proposed_mutant_runs_in_any_language() {
    let repo = Repo::bare();
    let (path, text) = (&RepoPath::new("age.sh").unwrap(), "[ \"$1\" -ge 18 ]\n");
    let propose = |replacement: &str| {
        let proposal = Proposal { line: 1, original: "-ge 18".into(), replacement: replacement.into() };
        Mutant::proposed(path, text, 0, &proposal).unwrap()
    };
    let config = &Config { test_command: Some("sh age.sh 18".into()), ..Config::default() };
    let (project, mutants) = (&Project::at(repo.root.clone()), &["-gt 18", "-ge 17", "(("].map(propose));
    let copy = |_| {
        let (top, scratch) = (repo.base.join("copy"), repo.base.join("scratch"));
        Ok(Site { root: top.clone(), top, scratch, shared: Vec::new(), targets: Vec::new() })
    };
    let trial = Trial { project, config, path, text, mutants, jobs: 1, is_plain: false, progress: &|_| () };
    assert_eq!(trial.run(&copy).unwrap(), Ok(vec![Verdict::Killed, Verdict::Survived, Verdict::Unviable]));
}

/// Asserts that forks and plain runs agree. Gives the result, and how often pytest started for the former.
#[track_caller]
fn both_ways(source: &str, tests: &str, conftest: &str) -> (Value, usize) {
    let repo = Repo::for_mutants(&pytest(), source, tests);
    let count_start = "import os\nprint('start', file=open(os.path.expanduser('~/traces/log'), 'a'))\n";
    repo.write("conftest.py", format!("{count_start}{conftest}"));
    let forked = repo.mutate("age.py", &["--budget", "0", "--jobs", "1"]);
    let starts = repo.take_traces().len();
    assert_eq!(forked, repo.mutate("age.py", &["--budget", "0", "--plain"]));
    (forked, starts)
}

#[test]
fn forks_agree_with_plain_runs_on_code_that_is_cached_or_runs_early_or_elsewhere() {
    let source = "\
import functools
LIMIT = 10
def early(): yield 20
@functools.cache
def cached(): yield_ = 30; return (yield_,)[0]
def outer(n):
    def inner(): yield n + 1
    return inner
closure = outer(*[LIMIT])
def in_child(): yield 40
";
    let tests = "\
import subprocess, sys, pytest, age
def test_fills_cache(): age.cached()
def test_reads_cache(): assert age.cached() == 30
@pytest.mark.parametrize('n', age.early())
def test_collected(n): assert n == 20
def test_closure(): assert next(age.closure()) > 10
def test_fixture(limit): assert limit == 10
def test_child(): subprocess.run([sys.executable, '-c', 'import age; assert next(age.in_child()) == 40'], check=True)
";
    let conftest = "import pytest\nfrom age import LIMIT\n@pytest.fixture\ndef limit(): return LIMIT\n";
    let (result, starts) = both_ways(source, tests, conftest);
    assert_eq!((with_verdict(&result, "survived"), starts), (vec!["2"], 1));
}

#[test]
fn a_test_that_fails_only_out_of_order_kills_nothing() {
    let tests = "import age\nseen = []\ndef test_first(): seen.append(1)\ndef test_second(): age.used(); assert seen\n";
    let (result, starts) = both_ways("def used(): return 1\ndef unused(): return 5\n", tests, "");
    assert_eq!((with_verdict(&result, "survived"), starts), (vec!["2", "6"], 1));
}

#[test]
fn a_directly_called_test_fails_and_skips_as_under_pytest() {
    let source = "import logging, warnings\ndef logs(): logging.error(*('%d' * 1, 0))\ndef skips(): return 5\n\
        def warns(): warnings.warn(*[UserWarning()] * 1) if SKIP > 7 else None\nSKIP = len([None] * 7)\n";
    let tests = "import pytest, age\ndef test_logs(): age.logs()\ndef test_warns(): age.warns()\n\
        def test_skips():\n    if age.skips() != 5: pytest.skip()\n";
    let conftest = "def pytest_configure(config): config.addinivalue_line('filterwarnings', 'error')\n";
    let (result, _) = both_ways(source, tests, conftest);
    assert!(
        with_verdict(&result, "survived").contains(&"6") && with_verdict(&result, "killed").contains(&">="),
        "{result:#}"
    );
}

#[test]
fn code_that_cannot_be_swapped_or_a_process_that_cannot_fork_takes_a_slower_way() {
    let source = "def steps():\n    yield\n    yield 1\nrunning = steps()\nfor _ in running: break\n";
    let tests = "import age\ndef test_resumed(): assert list(age.running) == [1]\n";
    assert_eq!(both_ways(source, tests, "").0["kill_rate"], 1.0);

    let conftest = "import concurrent.futures as f\npool = f.ThreadPoolExecutor()\npool.submit(int).result()\n";
    let tests = "import age, conftest\ndef test_pooled(): conftest.pool.submit(age.one).result()\n";
    assert_eq!(both_ways("def one(): return 1\n", tests, conftest).0["survived"], 1);
}

#[test]
fn an_endless_mutant_times_out_and_takes_its_children_with_it() {
    let tests = "import age, os, subprocess\ndef test_waits():\n    if age.N:\n        child = subprocess.Popen(['sleep', '600'])\n        \
        print(child.pid, file=open(os.path.expanduser('~/traces/log'), 'a'), flush=True)\n        child.wait()\n    assert age.M == 5\n";
    let repo = Repo::for_mutants(&pytest(), "N = 0\nM = 5\n", tests);
    for way in ["--jobs=1", "--plain"] {
        let result = repo.mutate("age.py", &[way]);
        assert_eq!([&result["timeout"], &result["killed"], &result["kill_rate"]], [&json!(1), &json!(1), &json!(1.0)]);
        let child = repo.take_traces().pop().unwrap();
        wait_until(|| !repo.shell(&format!("ps -o args= -p {child}")).out.contains("sleep 600"));
    }
}

#[test]
fn a_busy_loop_times_out_without_ending_the_warm_process() {
    // The rest puts the limit on the clock far past that on processor time, whatever else the machine is doing.
    let tests = "import age, time\ndef test_ends():\n    while age.is_busy(): pass\ndef test_rests(): time.sleep(3)\n";
    let (result, starts) = both_ways("def is_busy(): return False\n", tests, "");
    assert_eq!((with_verdict(&result, "timeout"), starts), (vec!["True"], 1));
}

#[test]
fn tests_that_cannot_run_side_by_side_are_run_one_at_a_time() {
    // The second copy always loses, as it would to a port that the first one holds.
    let command = format!("{ONLY_LOADS} && case $PWD in */1/tree/*) false;; esac");
    let repo = Repo::for_mutants(&command, ADULT, "");
    assert_eq!(repo.mutate("age.py", &["--jobs", "2"])["survived"], 4);
}

#[test]
fn a_mutant_that_spoils_its_copy_does_not_kill_the_next() {
    let tests = "import age, os\ndef test_spoils():\n    assert not os.path.exists('spoilt')\n    \
        if age.N:\n        os.mkdir('spoilt')\n        assert False\n";
    let repo = Repo::for_mutants(&pytest(), "N = 0\nM = 5\n", tests);
    assert_eq!(with_verdict(&repo.mutate("age.py", &["--jobs", "1"]), "survived"), ["6"]);
}

#[test]
fn no_score_is_given_when_it_would_mislead() {
    let elsewhere = format!("import sys; sys.path.insert(0, 'installed')\n{ADULT_TESTS}");
    for (tests, reason) in [
        ("def test_red(): assert False\n", "FAILED test_age.py::test_red"),
        ("import age\n", "runs no test"),
        ("import age, pytest\ndef test_skipped(): pytest.skip()\n", "runs no test"),
        (&elsewhere, "never load it"),
    ] {
        let repo = Repo::for_mutants(&pytest(), ADULT, tests);
        repo.write("installed/age.py", ADULT);
        let done = repo.guard(&["mutate", "age.py", "--format", "json"]);
        assert_eq!((done.code, done.out.as_str()), (2, ""));
        assert_has(done.err, reason);
    }
}

/// Starts in milliseconds, and checks nothing.
const ONLY_LOADS: &str = "python3 -S age.py";

#[test]
fn a_file_gives_the_same_mutants_however_it_is_saved_or_named() {
    let spec = "---\nprotected-regions:\n  - marker: '# mine'\n    position: tail\n---\nAges.\n";
    let body = format!("{ADULT}# mine\nLIMIT = 99\n");
    let source = header("#", "age.py.spec.md", spec, ADULT) + &body;
    let repo = Repo::for_mutants(ONLY_LOADS, &source, "");
    repo.write("age.py.spec.md", spec);
    let clean = repo.mutate("age.py", &[]);
    assert_eq!(with_verdict(&clean, "survived"), ["None", "<", ">", "19"]);
    assert_has(clean["survivors"][2]["diff"].as_str().unwrap(), "-    return age >= 18\n+    return age > 18\n");

    repo.write("age.py", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    repo.write("sub/empty", "");
    assert_eq!(repo.mutate("../age.py", &["-C", "sub"]), clean);

    let done = repo.guard(&["mutate", "age.py", "--budget", "3", "--shard", "2/2"]);
    assert_eq!(done.code, 1);
    assert_has(&done.out, "age.py:4: survived in is_adult (comparison)");
    assert_has(&done.out, "Kill rate 0.0% from 1 mutant:");
    assert_lacks(done.err, "\r");
}

#[test]
fn a_file_that_cannot_be_mutated_says_why() {
    let repo = Repo::for_mutants(ONLY_LOADS, "# Nothing yet.\n", "");
    assert_eq!(repo.guard(&["mutate", "age.py"]).ok(), "age.py has nothing to mutate.\n");
    repo.write("age.rb", "");
    repo.write("big.py", "a = 1\n".repeat(200_000));
    repo.write("latin.py", b"a = '\xe9'\n");
    for (file, reason) in
        [("age.rb", "not Python"), ("big.py", "1 MiB"), ("latin.py", "UTF-8"), ("gone.py", "cannot read")]
    {
        let done = repo.guard(&["mutate", file]);
        assert_eq!(done.code, 2);
        assert_has(done.err, reason);
    }
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    assert!((0..3000).any(|_| holds() || (std::thread::sleep(Duration::from_millis(20)), false).1));
}

/// A `mutate` that stays inside its first mutant.
fn stuck(repo: &Repo) -> Child {
    let command = format!("{ONLY_LOADS} || exit; grep -q 0 age.py || {{ echo stuck >> ~/traces/log; sleep 600; }}");
    let mut mutate = repo.command(BINARY);
    mutate.args(["mutate", "age.py", "--test-command", &command]).stdout(Stdio::null()).process_group(0);
    let child = mutate.spawn().unwrap();
    wait_until(|| !repo.read(repo.home.join("traces/log")).is_empty());
    repo.take_traces();
    child
}

#[test]
fn an_interruption_leaves_the_tree_as_it_was_and_no_copies() {
    let repo = Repo::for_mutants(ONLY_LOADS, "N = 0\n", "");
    repo.commit();
    for signal in [Signal::INT, Signal::KILL] {
        let mut child = stuck(&repo);
        assert_eq!(repo.copies(), 1);
        kill_process_group(Pid::from_child(&child), signal).unwrap();
        assert!(!child.wait().unwrap().success());
        wait_until(|| repo.copies() == 0);
        assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
    }
}

#[test]
fn copies_in_use_are_left_alone_and_abandoned_ones_are_swept() {
    let repo = Repo::for_mutants(ONLY_LOADS, "N = 0\n", "");
    let mut child = stuck(&repo);
    let in_use = files::names_in(&repo.workspaces());
    repo.write(repo.workspaces().join("mutants-abandoned/0/file"), "");
    assert_eq!(repo.mutate("age.py", &["--budget", "1", "--shard", "2/2"])["total"], 0);
    assert_eq!(files::names_in(&repo.workspaces()), in_use);
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn a_project_that_is_copied_in_parallel_needs_no_second_core() {
    let repo = Repo::for_mutants(&pytest(), ADULT, ADULT_TESTS);
    (0..120).for_each(|number| repo.write(format!("data/{}/{number}", number % 3), ""));
    let on_one_core = "timeout 120 taskset -c \"$(taskset -cp $$ | grep -oE '[0-9]+$')\" unslop-guard mutate age.py";
    assert_has(repo.shell(on_one_core).out, "Kill rate 100.0%");
}
