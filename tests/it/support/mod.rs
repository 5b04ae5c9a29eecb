//! A scratch git project with a home of its own, in which the binary runs with a bare environment.

pub mod client;
pub mod crew;
pub mod model;
pub mod play;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use unslop_guard::header::hash;

pub const BINARY: &str = env!("CARGO_BIN_EXE_unslop-guard");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// The pinned tools, installed on first use.
pub static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    assert!(Command::new(Path::new(REPOSITORY).join("scripts/install-tools")).status().unwrap().success());
    Path::new(REPOSITORY).join("target/tools")
});

pub fn real_program(name: &str) -> PathBuf {
    LazyLock::force(&TOOLS);
    unslop_guard::project::home::program(name).unwrap_or_else(|| panic!("{name} is not installed"))
}

pub struct Done {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Done {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Done {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("no JSON; exit {}: {}{}", self.code, self.out, self.err))
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self.out
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, wanted: &str) {
    assert!(text.as_ref().contains(wanted), "expected {wanted:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, unwanted: &str) {
    assert!(!text.as_ref().contains(unwanted), "did not expect {unwanted:?} in:\n{}", text.as_ref());
}

/// A header in the documented form, made without the code under test's writer.
pub fn header(comment: &str, spec_path: &str, spec: &str, body: &str) -> String {
    let hashes = format!(
        "spec-hash:{} output-hash:{}",
        hash::exact(spec.trim().as_bytes()),
        hash::exact(body.trim().as_bytes())
    );
    format!(
        "{comment} @unslop-managed -- do not edit directly. Edit {spec_path} instead.\n{comment} {hashes} generated:2026-03-20T14:32:00Z\n"
    )
}

pub struct Repo {
    _scratch: tempfile::TempDir,
    pub base: PathBuf,
    pub root: PathBuf,
    pub home: PathBuf,
    pub variables: Vec<(String, String)>,
}

impl Repo {
    /// A git repository that is not an unslop project.
    pub fn bare() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let repo = Self {
            _scratch: scratch,
            root: base.join("project"),
            home: base.join("home"),
            base,
            variables: Vec::new(),
        };
        fs::create_dir_all(&repo.root).unwrap();
        repo.write(
            repo.home.join(".gitconfig"),
            "[user]\nname = Sample\nemail = sample@example.invalid\n[init]\ndefaultBranch = main\n",
        );
        repo.install("unslop-guard", Path::new(BINARY));
        repo.git(&["init", "--quiet", "--template="]);
        repo
    }

    pub fn new() -> Self {
        let repo = Self::bare();
        repo.configure(json!({}));
        repo
    }

    /// Puts a program on this repository's `PATH`.
    pub fn install(&self, name: &str, program: &Path) {
        fs::create_dir_all(self.home.join("bin")).unwrap();
        std::os::unix::fs::symlink(program, self.home.join("bin").join(name)).unwrap();
    }

    /// Verification after a build is off unless a test asks for it.
    pub fn configure(&self, mut config: Value) {
        config.as_object_mut().into_iter().for_each(|keys| _ = keys.entry("adversarial").or_insert(false.into()));
        self.write(".unslop/config.json", config.to_string());
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn write_script(&self, name: impl AsRef<Path>, body: &str) {
        // Through a child process: a descriptor of ours, inherited by another test's fork, would make the file busy.
        self.write(&name, "");
        let script = "printf '#!/bin/sh\\n%s\\n' \"$2\" > \"$1\" && chmod +x \"$1\"";
        assert!(
            Command::new("sh").args(["-c", script, "sh"]).arg(self.path(name)).arg(body).status().unwrap().success()
        );
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(&name)).unwrap_or_else(|error| panic!("{}: {error}", name.as_ref().display()))
    }

    pub fn append(&self, name: &str, text: &str) {
        self.write(name, self.read(name) + text);
    }

    #[track_caller]
    pub fn replace(&self, name: &str, old: &str, new: &str) {
        assert_has(self.read(name), old);
        self.write(name, self.read(name).replacen(old, new, 1));
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).unwrap();
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// A fresh file with `#` comments, and its spec.
    pub fn managed(&self, name: &str, spec: &str, body: &str) {
        self.write(format!("{name}.spec.md"), spec);
        self.write(name, header("#", &format!("{name}.spec.md"), spec, body) + body);
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:/usr/bin:/bin", self.home.join("bin").display());
        command.current_dir(&self.root).env_clear().env("HOME", &self.home).env("PATH", path).env("LC_ALL", "C.UTF-8");
        command.envs(self.variables.iter().cloned()).stdin(Stdio::null());
        command
    }

    pub fn shell(&self, script: &str) -> Done {
        self.command("bash").args(["-c", script]).output().unwrap().into()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        Done::from(self.command("git").args(arguments).output().unwrap()).ok().trim_end().to_owned()
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "Work"]);
    }

    pub fn guard(&self, arguments: &[&str]) -> Done {
        self.command(BINARY).args(arguments).output().unwrap().into()
    }

    /// Runs a script of `tests/js`, which prints JSON.
    #[track_caller]
    pub fn node(&self, script: &str, arguments: &[&str]) -> Value {
        let mut command = self.command(real_program("node"));
        command.arg(Path::new(REPOSITORY).join("tests/js").join(script)).args(arguments);
        Done::from(command.env("NODE_PATH", TOOLS.join("node_modules")).output().unwrap()).json()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.guard(&["check", "--format", "json"]).json()["files"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn row(&self, path: &str) -> Value {
        let rows = self.rows();
        rows.iter().find(|row| row["path"] == path).cloned().unwrap_or_else(|| panic!("no row for {path} in {rows:#?}"))
    }

    #[track_caller]
    pub fn state(&self, path: &str) -> String {
        self.row(path)["state"].as_str().unwrap().to_owned()
    }

    /// Every row as `path state`.
    pub fn states(&self) -> Vec<String> {
        self.rows()
            .iter()
            .map(|row| format!("{} {}", row["path"].as_str().unwrap(), row["state"].as_str().unwrap()))
            .collect()
    }

    pub fn hook_raw(&self, input: &[u8]) -> Done {
        let mut command = self.command(BINARY);
        let mut child =
            command.arg("hook").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // An oversized event is refused before it is all read.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap().into()
    }

    /// Sends an event, and gives the reply or `Null`.
    #[track_caller]
    pub fn event(&self, name: &str, fields: Value) -> Value {
        let mut event = json!({"hook_event_name": name, "session_id": "s1", "cwd": self.root, "tool_use_id": "t1"});
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let reply = self.hook_raw(event.to_string().as_bytes()).ok();
        if reply.is_empty() { Value::Null } else { serde_json::from_str(&reply).unwrap() }
    }

    /// The verdict on a call. `caller` is empty for the main conversation, or `TYPE`, or `TYPE#ID`.
    #[track_caller]
    pub fn call(&self, caller: &str, tool: &str, input: Value) -> Ruling {
        let (agent_type, agent_id) =
            caller.split_once('#').unwrap_or((caller, if caller.is_empty() { "" } else { "a1" }));
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let fields = json!({"agent_type": given(agent_type), "agent_id": given(agent_id), "tool_name": tool, "tool_input": input});
        let reply = &self.event("PreToolUse", fields)["hookSpecificOutput"];
        let text = |key: &str| reply[key].as_str().map(str::to_owned);
        Ruling {
            decision: text("permissionDecision").unwrap_or("pass".to_owned()),
            reason: text("permissionDecisionReason").unwrap_or_default(),
            input: reply["updatedInput"].clone(),
        }
    }

    #[track_caller]
    pub fn file_call(&self, caller: &str, tool: &str, path: impl AsRef<Path>) -> Ruling {
        self.call(
            caller,
            tool,
            json!({"file_path": self.path(path), "content": "x", "old_string": "a", "new_string": "b"}),
        )
    }

    #[track_caller]
    pub fn bash(&self, caller: &str, command: &str) -> Ruling {
        self.call(caller, "Bash", json!({"command": command}))
    }
}

#[derive(Debug)]
pub struct Ruling {
    pub decision: String,
    pub reason: String,
    pub input: Value,
}

impl Ruling {
    #[track_caller]
    pub fn is(self, decision: &str) -> String {
        assert_eq!(self.decision, decision, "{}", self.reason);
        self.reason
    }
}
