//! Playing a run from outside, by writing the files that its tickets name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Repo, TOOLS};

// Each text holds one word that is found nowhere else, so a leak shows wherever it lands.
pub const SPEC: &str = "# double\n\n## Behaviour\n`double(n)` gives twice `n`. SPECWORD\n";
pub const STRATEGY: &str = "## Strategy\nAdd the number to itself. PLANWORD\n";
pub const BEHAVIOUR: &str =
    "behaviour: Doubles a number RULEWORD\ninterface: double(n)\nconstraints:\n  - given: 2\n    then: 4\n";
pub const TESTS: &str = "from double import double\n\n\ndef test_double():\n    assert double(3) == 6\n";
pub const SOURCE: &str = "def double(n):\n    return n + n  # CODEWORD\n";

pub const DISCOVERY: &str = "- title: Empty input\n  observation: The spec is silent.\n  question: Should it fail?\n";

/// A test runner that starts in a millisecond. Each `tests/*.sh` is one test; the report is in pytest's form.
const RUNNER: &str = r#"passed=0 failed=0
for test in tests/*.sh; do
    [ -f "$test" ] || continue
    if sh "$test"; then passed=$((passed + 1)); else failed=$((failed + 1)); echo "FAILED $test.py::test"; fi
done
echo "$failed failed, $passed passed in 0.01s"
[ $failed = 0 ] && [ $passed != 0 ]
"#;

pub fn pytest() -> String {
    format!("{} -m pytest -q -p no:cacheprovider", TOOLS.join("venv/bin/python").display())
}

pub fn tickets(directive: &Value) -> Vec<Value> {
    assert_eq!(directive["next"], "dispatch", "{directive:#}");
    directive["tickets"].as_array().unwrap().clone()
}

#[track_caller]
pub fn only_ticket(directive: &Value, role: &str) -> Value {
    let [ticket] = <[Value; 1]>::try_from(tickets(directive)).unwrap();
    assert_eq!(ticket["agent"], format!("unslop:{role}"), "{directive:#}");
    ticket
}

pub fn paths<'a>(ticket: &'a Value, side: &str, kind: &str) -> Vec<&'a str> {
    ticket[side]
        .as_array()
        .unwrap()
        .iter()
        .filter(|file| file["kind"] == kind)
        .map(|file| file["path"].as_str().unwrap())
        .collect()
}

pub fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_else(|| panic!("no {key} in {value:#}"))
}

/// The copy of the project that a brief names.
pub fn copy_in(brief: &str) -> Option<&Path> {
    brief.split_once("## Your copy of the project\n")?.1.lines().next().map(Path::new)
}

/// For a role that edits its copy, the agents give the kind `edits` as a JSON object from paths to texts.
pub fn edits_of(ticket: &Value, agents: &impl Fn(&str, &Value) -> Option<String>) -> Vec<(PathBuf, String)> {
    let may_edit = matches!(ticket["agent"].as_str(), Some("unslop:tester" | "unslop:developer"));
    let Some((copy, edits)) = ticket["brief"]
        .as_str()
        .and_then(copy_in)
        .filter(|_| may_edit)
        .and_then(|copy| Some((copy, agents("edits", ticket)?)))
    else {
        return Vec::new();
    };
    serde_json::from_str::<BTreeMap<String, String>>(&edits)
        .unwrap()
        .into_iter()
        .map(|(path, text)| (copy.join(path), text))
        .collect()
}

/// What the agents write for `double.py`.
pub fn python(kind: &str, _: &Value) -> Option<String> {
    let texts = [("impl", STRATEGY), ("behaviour", BEHAVIOUR), ("tests", TESTS), ("source", SOURCE)];
    texts.into_iter().find(|(known, _)| *known == kind).map(|(_, text)| text.to_owned())
}

/// What they write for any `NAME.sh`, which must print its own name.
pub fn script(kind: &str, ticket: &Value) -> Option<String> {
    let subject = text(ticket, "subject");
    match kind {
        "tests" => Some(format!("[ \"$(sh {subject})\" = {subject} ]\n")),
        "source" => Some(format!("echo {subject}\n")),
        _ => python(kind, ticket),
    }
}

/// `agents`, except that it writes `text` for one kind of file.
pub fn except(
    agents: impl Fn(&str, &Value) -> Option<String>,
    changed: &str,
    text: &str,
) -> impl Fn(&str, &Value) -> Option<String> {
    move |kind, ticket| if kind == changed { Some(text.to_owned()) } else { agents(kind, ticket) }
}

/// A run as far as it went.
pub struct Played {
    pub last: Value,
    /// Each ticket in turn, with its brief under `brief` and the text of all its reads under `seen`.
    pub tickets: Vec<Value>,
    /// Those that were answered.
    pub questions: Vec<String>,
}

impl Played {
    pub fn roles(&self) -> Vec<&str> {
        self.tickets.iter().map(|ticket| text(ticket, "agent").trim_start_matches("unslop:")).collect()
    }

    #[track_caller]
    pub fn done(&self) -> &str {
        assert_eq!(self.last["next"], "done", "{:#}", self.last);
        text(&self.last, "summary")
    }

    #[track_caller]
    pub fn failed(&self) -> &str {
        assert_eq!(self.last["next"], "failed", "{:#}", self.last);
        text(&self.last, "reason")
    }

    #[track_caller]
    pub fn question(&self) -> &str {
        assert_eq!(self.last["next"], "ask", "{:#}", self.last);
        text(&self.last, "question")
    }

    /// All that the role's last agent was told or could read.
    #[track_caller]
    pub fn shown_to(&self, role: &str) -> String {
        let ticket = self.tickets.iter().rfind(|ticket| ticket["agent"] == format!("unslop:{role}")).unwrap();
        format!("{}\n{}", text(ticket, "brief"), text(ticket, "seen"))
    }
}

impl Repo {
    /// A committed project with `double.py.spec.md`, tested by pytest.
    pub fn for_python() -> Self {
        let repo = Self::bare();
        repo.configure(json!({"test_command": pytest()}));
        repo.write("double.py.spec.md", SPEC);
        repo.commit();
        repo
    }

    /// A committed project with a spec for each `NAME.sh`. An entry is `NAME` or `NAME:DEPENDENCY,…`.
    pub fn for_scripts(entries: &[&str]) -> Self {
        let repo = Self::bare();
        repo.configure(json!({"test_command": "sh run-tests"}));
        repo.write("run-tests", RUNNER);
        for entry in entries {
            let (name, dependencies) = entry.split_once(':').unwrap_or((entry, ""));
            let dependencies: Vec<_> =
                dependencies.split_terminator(',').map(|name| format!("{name}.sh.spec.md")).collect();
            repo.write(
                format!("{name}.sh.spec.md"),
                format!("---\ndepends-on: [{}]\n---\nIt prints its name.\n", dependencies.join(", ")),
            );
        }
        repo.commit();
        repo
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Value {
        self.guard(&[&["run"], arguments].concat()).json()
    }

    pub fn hand_in(&self, ticket: &Value, agents: &impl Fn(&str, &Value) -> Option<String>) {
        for file in ticket["writes"].as_array().unwrap() {
            agents(text(file, "kind"), ticket).into_iter().for_each(|written| self.write(text(file, "path"), written));
        }
        edits_of(ticket, agents).into_iter().for_each(|(path, written)| self.write(path, written));
    }

    /// Plays tickets until the run asks for something else, or for the role `until`.
    pub fn play_until(
        &self,
        until: &str,
        mut directive: Value,
        agents: impl Fn(&str, &Value) -> Option<String>,
    ) -> Played {
        let mut played = Vec::new();
        while directive["next"] == "dispatch"
            && tickets(&directive).iter().all(|ticket| ticket["agent"] != format!("unslop:{until}"))
        {
            for mut ticket in tickets(&directive) {
                ticket["brief"] = self.guard(&["run", "brief", text(&ticket, "id")]).ok().into();
                ticket["seen"] = ticket["reads"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|file| self.read(text(file, "path")))
                    .collect::<String>()
                    .into();
                self.hand_in(&ticket, &agents);
                played.push(ticket);
            }
            assert!(played.len() < 100, "the run does not end");
            directive = self.run(&["next"]);
        }
        Played { last: directive, tickets: played, questions: Vec::new() }
    }

    /// Gives a `run` command, and plays what follows.
    pub fn play(&self, arguments: &[&str], agents: impl Fn(&str, &Value) -> Option<String>) -> Played {
        self.play_until("", self.run(arguments), agents)
    }

    pub fn generate(&self, agents: impl Fn(&str, &Value) -> Option<String>) -> Played {
        self.play(&["start", "generate"], agents)
    }

    /// Starts a generate, and gives the role's first ticket.
    pub fn ticket_for(&self, role: &str, agents: impl Fn(&str, &Value) -> Option<String>) -> Value {
        only_ticket(&self.play_until(role, self.run(&["start", "generate"]), agents).last, role)
    }

    /// Like [`Self::play`], giving each answer in turn. An answer is an option, and then any words of the person's.
    pub fn interview(
        &self,
        arguments: &[&str],
        answers: &[&str],
        agents: impl Fn(&str, &Value) -> Option<String>,
    ) -> Played {
        let mut played = self.play(arguments, &agents);
        for answer in answers {
            played.questions.push(played.question().to_owned());
            let words: Vec<&str> =
                answer.split_once(' ').map_or(vec![answer], |(option, text)| vec![option, "--text", text]);
            let more = self.play(&[&["answer"], &words[..]].concat(), &agents);
            played.tickets.extend(more.tickets);
            played.last = more.last;
        }
        played
    }

    pub fn committed_files(&self) -> Vec<String> {
        self.git(&["show", "--name-only", "--format=", "HEAD"]).lines().map(str::to_owned).collect()
    }
}
