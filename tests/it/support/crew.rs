//! What the agents of SDD and ship write, worked out from their briefs alone.

use serde_json::{Value, json};

use super::play::{pytest, text};
use super::{Repo, TOOLS};

/// The path of a file that the ticket's brief lists.
pub fn listed<'a>(ticket: &'a Value, name: &str) -> Option<&'a str> {
    let mut paths = text(ticket, "brief").lines().filter_map(|line| line.strip_prefix("- /").map(|_| &line[2..]));
    paths.find(|path| path.ends_with(&format!("/{name}")))
}

pub fn content(ticket: &Value, name: &str) -> String {
    listed(ticket, name).and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default()
}

pub fn told(ticket: &Value, words: &str) -> bool {
    text(ticket, "brief").contains(words)
}

/// The judge's form, with 4 or `true` for all but the `exceptions`.
pub fn filled(ticket: &Value, exceptions: &[(&str, Value)], findings: Value) -> String {
    let form: Value = serde_yaml::from_str(&content(ticket, "report.yaml")).unwrap();
    let mut report = json!({"findings": findings});
    for (group, field, usual) in [("scores", "score", json!(4)), ("checks", "met", json!(true))] {
        for name in form[group].as_object().into_iter().flat_map(|asked| asked.keys()) {
            let exception = exceptions.iter().find(|(known, _)| known == name || *known == group);
            let value = exception.map_or(&usual, |(_, value)| value);
            report[group][name] = json!({field: value, "evidence": "Seen in the code."});
        }
    }
    report.to_string()
}

pub fn finding(step: Option<&str>) -> Value {
    json!([{"priority": "high", "description": "MENDWORD", "breaks_requirement": true, "step": step}])
}

/// A module that gives its name, and its test.
pub fn module(name: &str) -> Value {
    json!({
        format!("{name}.py"): format!("def {name}() -> str:\n    return \"{name}\"\n"),
        format!("test_{name}.py"): format!("from {name} import {name}\n\n\ndef test_{name}() -> None:\n    assert {name}() == \"{name}\"\n"),
    })
}

pub fn with(mut edits: Value, path: &str, text: &str) -> Value {
    edits[path] = text.into();
    edits
}

impl Repo {
    /// A committed Python project with one passing test. Neither Ruff nor mypy is installed.
    pub fn for_crew() -> Self {
        let repo = Self::bare();
        repo.configure(json!({"test_command": pytest()}));
        repo.write("pyproject.toml", "[project]\nname = \"sample\"\n");
        module("old").as_object().unwrap().iter().for_each(|(path, text)| repo.write(path, text.as_str().unwrap()));
        repo.commit();
        repo
    }

    pub fn install_tool(&self, name: &str) {
        self.install(name, &TOOLS.join("venv/bin").join(name));
    }

    pub fn subjects(&self) -> Vec<String> {
        self.git(&["log", "--reverse", "--format=%s"]).lines().skip(1).map(str::to_owned).collect()
    }
}
