//! The real Claude Code in a terminal, where agents always run in the background and a person can be asked.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::installed;
use crate::support::client::{CLIENT, KEY, bash, conduct, troupe, work};
use crate::support::model::Model;
use crate::support::play::{DISCOVERY, except, script};
use crate::support::{Done, Repo, assert_has, real_program};

struct Terminal<'a>(&'a Repo);

impl<'a> Terminal<'a> {
    fn open(repo: &'a Repo, model: &Model) -> Self {
        let trusted = json!({repo.root.to_str().unwrap(): {"hasTrustDialogAccepted": true}});
        let state = json!({"hasCompletedOnboarding": true, "theme": "dark", "projects": trusted, "customApiKeyResponses": {"approved": [&KEY[KEY.len() - 20..]]}});
        repo.write(repo.home.join(".claude.json"), state.to_string());
        let terminal = Terminal(repo);
        let mut start = repo.against(model, real_program("tmux"));
        start
            .arg("-S")
            .arg(repo.base.join("tmux"))
            .args(["new-session", "-d", "-x", "200", "-y", "80"])
            .arg(&*CLIENT)
            .args(["--permission-mode", "default"]);
        Done::from(start.output().unwrap()).ok();

        terminal.wait_for("for shortcuts");
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> Done {
        self.0
            .command(real_program("tmux"))
            .arg("-S")
            .arg(self.0.base.join("tmux"))
            .args(arguments)
            .output()
            .unwrap()
            .into()
    }

    fn wait_for(&self, text: &str) {
        let (start, screen) = (Instant::now(), || self.tmux(&["capture-pane", "-p", "-J"]).out);
        while !screen().contains(text) {
            assert!(start.elapsed() < Duration::from_secs(180), "{text:?} never appeared:\n{}", screen());
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// The client takes keys that come hard on each other, or on a new dialog, for a paste.
    fn press(&self, keys: &str) {
        std::thread::sleep(Duration::from_secs(1));
        self.tmux(&["send-keys", keys]).ok();
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn a_run_asks_the_person_once_and_needs_no_permission_prompt() {
    let repo = installed(Repo::for_scripts(&["a"]));
    let recorder =
        json!([{"matcher": "AskUserQuestion", "hooks": [{"type": "command", "command": "cat > ../recorded.json"}]}]);
    repo.write(".claude/settings.local.json", json!({"hooks": {"PostToolUse": recorder}}).to_string());

    let model = troupe(true, Vec::new(), except(script, "discovered", DISCOVERY));
    let terminal = Terminal::open(&repo, &model);
    terminal.press("/unslop:generate ");
    terminal.press("Enter");
    terminal.wait_for("Yes, add it to the spec");
    terminal.press("Enter");
    terminal.wait_for("Landed 1 of 1");
    assert_has(repo.git(&["show", "HEAD:a.sh.spec.md"]), "**Empty input**");
    assert_eq!(repo.guard(&["log"]).ok(), "Nothing has been refused.\n");

    if let Ok(copy) = std::env::var("KEEP_RECORDED_PAYLOAD") {
        std::fs::write(copy, repo.read("../recorded.json").replace(repo.base.to_str().unwrap(), "")).unwrap();
    }
    let response = |text: &str| serde_json::from_str::<Value>(text).unwrap()["tool_response"].clone();
    assert_eq!(
        response(&repo.read("../recorded.json")),
        response(include_str!("../payloads/PostToolUse.AskUserQuestion.json"))
    );
}

#[test]
fn words_typed_into_a_question_count_as_the_persons_answer() {
    let repo = installed(Repo::for_scripts(&[]));
    let model = Model::start(|request| match request.news() {
        _ if !request.role().is_empty() => work(request, &[], &except(script, "spec", "It greets.\n")),
        news if news.contains("=\"Say OWNWORD\"") => bash("unslop-guard run answer describe --text 'Say OWNWORD'"),
        news if news.contains("=\"Approve\"") => bash("unslop-guard run answer approve"),
        _ => conduct(request, true),
    });
    let terminal = Terminal::open(&repo, &model);
    ["/unslop:elicit a.sh ", "Enter"].into_iter().for_each(|keys| terminal.press(keys));
    terminal.wait_for("I will say it in my own words");
    ["Down", "Down", "Say OWNWORD", "Enter"].into_iter().for_each(|keys| terminal.press(keys));
    terminal.wait_for("Reject, and change nothing");
    terminal.press("Enter");
    terminal.wait_for("a.sh.spec.md is committed");
    assert_has(model.sent_for("architect"), "Say OWNWORD");
    assert_eq!(repo.guard(&["log"]).ok(), "Nothing has been refused.\n");
}
