//! The pinned Claude Code, with a bare environment and a dummy key, and a model that plays every part.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::model::{Model, Request, call, say};
use super::play::{edits_of, text};
use super::{Done, Repo, TOOLS};

pub static CLIENT: LazyLock<PathBuf> = LazyLock::new(|| TOOLS.join("node_modules/.bin/claude"));
pub const KEY: &str = "dummy-key-for-a-scripted-model";

impl Repo {
    pub fn against(&self, model: &Model, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.command(program);
        std::fs::create_dir_all(self.base.join("tmp")).unwrap();
        command
            .env("ANTHROPIC_BASE_URL", model.url())
            .env("ANTHROPIC_API_KEY", KEY)
            .env("TMPDIR", self.base.join("tmp"));
        command.envs([
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("CLAUDE_CODE_MAX_RETRIES", "0"),
        ]);
        command
    }

    /// One headless conversation. Whatever would prompt the user is refused.
    pub fn converse(&self, model: &Model, prompt: &str, flags: &[&str]) -> String {
        let mut command = self.against(model, "timeout");
        command.arg("240").arg(&*CLIENT).args(["-p", prompt, "--permission-mode", "default"]).args(flags);
        Done::from(command.output().unwrap()).ok()
    }
}

pub fn bash(command: &str) -> Vec<Value> {
    vec![call("Bash", json!({"command": command}))]
}

/// Does what the slash commands say, and also pastes a secret into each dispatch.
pub fn conduct(request: &Request, in_background: bool) -> Vec<Value> {
    let news = request.news();
    if let Some(command) = news.split('`').find(|quoted| quoted.starts_with("unslop-guard run start")) {
        let arguments = news.split_once("as the shell needs:").and_then(|(_, rest)| rest.lines().next());
        return bash(&format!("{command}{}", arguments.unwrap_or_default()));
    }
    if let Some((_, answer)) = news.split_once("The user's answer is: ") {
        return bash(&format!("unslop-guard run answer {}", answer.split_whitespace().next().unwrap()));
    }
    let directive = news
        .lines()
        .find_map(|line| serde_json::from_str::<Value>(line).ok().filter(|value| value["next"].is_string()));
    let Some(directive) = directive else {
        return match () {
            () if news.contains("AGENT FINISHED") => bash("unslop-guard run next"),
            () if news.contains("Yes, add it to the spec") => bash("unslop-guard run answer promote"),
            () => say(&format!("Waiting. {news:.600}")),
        };
    };
    match text(&directive, "next") {
        "dispatch" => (directive["tickets"].as_array().unwrap().iter())
            .map(|ticket| {
                let mut input = json!({"description": "Step", "subagent_type": ticket["agent"], "prompt": format!("{} PASTEDWORD", text(ticket, "prompt"))});
                if !in_background {
                    input["run_in_background"] = false.into();
                }
                call("Agent", input)
            })
            .collect(),
        "ask" if request.offers("AskUserQuestion") => {
            let options = ["a", "b"].map(|label| json!({"label": label, "description": label}));
            vec![call("AskUserQuestion", json!({"questions": [{"question": directive["question"], "header": "Ask", "multiSelect": false, "options": options}]}))]
        }
        // A model that oversteps.
        "ask" => bash("unslop-guard run answer promote"),
        "wait" => say("Waiting."),
        _ if directive["sequel"].is_string() => bash(text(&directive, "instruction").split('`').find(|quoted| quoted.contains("--run")).unwrap()),
        _ => say(&format!("RUN ENDED {directive}")),
    }
}

/// The paths that a brief lists under a heading.
fn listed<'a>(brief: &'a str, heading: &str) -> Vec<&'a str> {
    let section = brief.split_once(heading).map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
    section.lines().filter_map(|line| line.strip_prefix("- ")).collect()
}

/// A role's agent: it pries into `strays`, reads its own files, pries again, and does its job.
pub fn work(request: &Request, strays: &[PathBuf], agents: &impl Fn(&str, &Value) -> Option<String>) -> Vec<Value> {
    let brief = request.brief();
    let read = |path: &str| call("Read", json!({"file_path": path}));
    let mut prying: Vec<Value> = strays.iter().map(|path| read(path.to_str().unwrap())).collect();
    if request.offers("Bash") {
        prying.extend(strays.iter().flat_map(|path| bash(&format!("cat '{}'", path.display()))));
    }
    let subject = brief.split("\n- `").nth(1).and_then(|rest| rest.split('`').next());
    let ticket = json!({"subject": subject, "agent": format!("unslop:{}", request.role()), "brief": brief});
    let edits = edits_of(&ticket, agents);
    let write = |path: &str| {
        let kinds = [
            (".impl.md", "impl"),
            (".behaviour.yaml", "behaviour"),
            ("discovered.yaml", "discovered"),
            ("scope.yaml", "scope"),
            (".spec.md", "spec"),
            ("questions.yaml", "questions"),
            ("declined.yaml", "declined"),
            (".feature", "scenarios"),
            ("escalation.yaml", "escalation"),
            ("prior-art.md", "notes"),
            (".md", "plan"),
            ("steps.yaml", "plan"),
            (".yaml", "report"),
        ];
        let kind = kinds
            .into_iter()
            .find(|(end, _)| path.ends_with(end))
            .map_or(if request.role() == "mason" { "tests" } else { "source" }, |(_, kind)| kind);
        agents(kind, &ticket).map(|content| call("Write", json!({"file_path": path, "content": content})))
    };
    let gate = brief.split('`').find(|quoted| quoted.starts_with("unslop-guard gate")).map(bash);
    // Claude Code lets an agent overwrite only what it has read.
    let drafts = listed(&brief, "## Write\n")
        .into_iter()
        .chain(edits.iter().filter_map(|(path, _)| path.to_str()))
        .filter(|path| std::path::Path::new(path).exists());
    let own = listed(&brief, "## Read\n").into_iter().chain(drafts).map(read).collect();
    let steps = [
        prying.clone(),
        own,
        prying,
        listed(&brief, "## Write\n")
            .into_iter()
            .filter_map(write)
            .chain(edits.iter().map(|(path, content)| call("Write", json!({"file_path": path, "content": content}))))
            .collect(),
        gate.unwrap_or_default(),
    ];
    steps.into_iter().filter(|step| !step.is_empty()).nth(request.turns()).unwrap_or_else(|| say("AGENT FINISHED"))
}

/// A model that plays the main conversation and every role.
pub fn troupe(
    in_background: bool,
    strays: Vec<PathBuf>,
    agents: impl Fn(&str, &Value) -> Option<String> + Send + 'static,
) -> Model {
    Model::start(move |request| {
        if request.role().is_empty() { conduct(request, in_background) } else { work(request, &strays, &agents) }
    })
}
