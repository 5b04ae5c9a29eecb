//! Trying the installed hook and the kernel's confinement for real, on a scratch project.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::gate::{Gate, Site};
use crate::header::{self, Header, Product};
use crate::project::config::Config;
use crate::project::{CONFIG_FILE, Project, files};

struct Scratch {
    _folder: tempfile::TempDir,
    base: PathBuf,
    project: Project,
}

impl Scratch {
    fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let base = folder.path().canonicalize()?;
        let project = Project::at(base.join("project"));
        let inputs =
            Header { spec: "a.py.spec.md".to_owned(), spec_hash: Some(header::hash::of(b"spec")), ..Header::default() };
        files::replace(&project.path("a.py"), &header::stamp("a.py", b"A = 1\n", Product::Source, &inputs, None).text)?;
        files::replace(&project.path("a.py.spec.md"), b"spec")?;
        files::replace(&project.path(CONFIG_FILE), b"{}")?;
        Ok(Self { _folder: folder, base, project })
    }

    /// Starts the event's first hook the way that Claude Code would.
    fn fire(&self, plugin: &Path, hooks: &Value, name: &str, input: &str) -> Result<Output> {
        let hook = &hooks["hooks"][name][0]["hooks"][0];
        let variables = [
            ("CLAUDE_PLUGIN_ROOT", plugin),
            ("CLAUDE_PLUGIN_DATA", &self.base.join("data")),
            ("CLAUDE_PROJECT_DIR", self.project.root()),
        ];
        let filled = |word: &Value| {
            let fill = |word: String, (name, value): &(&str, &Path)| {
                word.replace(&format!("${{{name}}}"), &value.to_string_lossy())
            };
            word.as_str().map(|word| variables.iter().fold(word.to_owned(), fill))
        };
        let mut command =
            Command::new(filled(&hook["command"]).with_context(|| format!("hooks.json has no {name} hook"))?);
        command
            .args(hook["args"].as_array().into_iter().flatten().filter_map(filled))
            .envs(variables)
            .current_dir(self.project.root());
        // The probe must not renew or rely on the user's own copy of the plugin.
        command.env("XDG_DATA_HOME", &self.base).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("the {name} hook does not start"))?;
        // A hook that reads nothing is caught by its answer.
        let _ = child.stdin.take().context("the hook has no input")?.write_all(input.as_bytes());
        Ok(child.wait_with_output()?)
    }
}

pub fn hook(plugin: &Path) -> Result<String> {
    let hooks: Value =
        serde_json::from_slice(&files::read(&plugin.join("hooks/hooks.json")).context("cannot read hooks.json")?)
            .context("hooks.json does not parse, which turns every hook off")?;
    let scratch = Scratch::new()?;
    let root = scratch.project.root();
    scratch.fire(
        plugin,
        &hooks,
        "SessionStart",
        &json!({"hook_event_name": "SessionStart", "cwd": root}).to_string(),
    )?;

    let call = |agent: Option<&str>, tool: &str, input: Value| {
        json!({"hook_event_name": "PreToolUse", "cwd": root, "agent_id": agent, "agent_type": agent, "tool_name": tool, "tool_input": input}).to_string()
    };
    let probes = [
        (
            "an edit of a managed file",
            call(None, "Write", json!({"file_path": root.join("a.py"), "content": ""})),
            "deny",
        ),
        ("a shell edit of one", call(None, "Bash", json!({"command": "sed -i s/1/2/ a.py"})), "deny"),
        (
            "Mason's read of a spec",
            call(Some("unslop:mason"), "Read", json!({"file_path": root.join("a.py.spec.md")})),
            "deny",
        ),
        (
            "an edit of a spec",
            call(None, "Write", json!({"file_path": root.join("a.py.spec.md"), "content": ""})),
            "pass",
        ),
        ("a damaged event", "{".to_owned(), "block"),
    ];
    for (what, input, expected) in &probes {
        let done = scratch.fire(plugin, &hooks, "PreToolUse", input)?;
        let reply: Value = serde_json::from_slice(&done.stdout).unwrap_or_default();
        let got = if done.status.code() == Some(2) {
            "block"
        } else {
            reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("pass")
        };
        ensure!(
            got == *expected,
            "{what} got `{got}`, not `{expected}`. {}",
            String::from_utf8_lossy(&done.stderr).trim()
        );
    }
    Ok(format!("{} probes through the installed hook got the right verdicts", probes.len()))
}

pub fn confinement() -> Result<String> {
    let scratch = Scratch::new()?;
    let top = scratch.base.join("workspace");
    files::replace(&top.join("own"), b"")?;
    let site =
        Site { root: top.clone(), top, scratch: scratch.base.join("scratch"), shared: Vec::new(), targets: Vec::new() };
    let gate = Gate { project: &scratch.project, config: &Config::default(), site: &site };
    let works = |command: &str| gate.capture(command).map(|(exit, _)| exit.is_success());
    ensure!(works("cat own && touch other")?, "a confined command cannot use its own workspace");
    ensure!(!works("cat ../project/a.py")?, "a confined command read the checkout");
    ensure!(!works("touch ../project/new")?, "a confined command wrote in the checkout");
    Ok("a confined command could use its workspace, and could neither read nor write the checkout".to_owned())
}
