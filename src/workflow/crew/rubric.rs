//! The form that a judge fills in. It asks for scores and evidence; sums and verdicts are the binary's.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::prose::key;
use crate::project::text::{flat, listed};
use crate::project::yaml::{self, Value};
use crate::run::{Document, FileKind, Ticket};
use crate::workflow::facts::loose;

const MAX_REPORT_BYTES: usize = 40_000;
/// The ways in which work can be wasteful.
const WASTES: [&str; 7] =
    ["overproduction", "waiting", "transportation", "over-processing", "inventory", "motion", "defects"];

#[derive(Default)]
pub struct Form {
    /// Each name, and what it asks.
    pub scores: Vec<(String, String)>,
    pub checks: Vec<(String, String)>,
    /// The steps that a finding can be about. With any, a finding may also name a kind of waste.
    pub steps: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub priority: Priority,
    pub description: String,
    pub breaks_requirement: bool,
    pub step: Option<String>,
    pub waste: Option<String>,
}

/// By the form's names, each with its evidence.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub scores: BTreeMap<String, (f64, String)>,
    pub checks: BTreeMap<String, (bool, String)>,
    pub findings: Vec<Finding>,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", format!("{:?}", self.priority).to_lowercase(), self.description)
    }
}

fn entry<'a>(within: &'a Value, name: &str) -> Option<&'a Value> {
    within.as_mapping()?.iter().find(|(written, _)| key(&yaml::prose(written)) == key(name)).map(|(_, value)| value)
}

fn words(within: &Value, name: &str) -> Option<String> {
    entry(within, name).map(yaml::prose).filter(|text| !text.is_empty())
}

fn truth(written: &str) -> Option<bool> {
    [("true", true), ("yes", true), ("false", false), ("no", false)]
        .into_iter()
        .find(|(word, _)| *word == key(written))
        .map(|(_, is)| is)
}

/// The answers under one key of the report, which must be those that were asked for and no others.
fn answers<T>(
    report: &Value,
    (group, field, wanted): (&str, &str, &str),
    asked: &[(String, String)],
    read: impl Fn(&str) -> Option<T>,
) -> Result<BTreeMap<String, (T, String)>, String> {
    let given = entry(report, group).unwrap_or(&Value::Null);
    let names = given.as_mapping().into_iter().flatten().map(|(name, _)| yaml::prose(name));
    let extra: Vec<String> = names.filter(|name| asked.iter().all(|(known, _)| key(known) != key(name))).collect();
    if !extra.is_empty() {
        return Err(format!("Judge only what the form lists. These are not due: {}.", listed(extra)));
    }
    let answer = |(name, _): &(String, String)| {
        let found = entry(given, name).and_then(|one| Some((read(&words(one, field)?)?, words(one, "evidence")?)));
        Ok((
            name.clone(),
            found.ok_or(format!("`{name}`, under `{group}`, needs `{field}` ({wanted}) and `evidence`."))?,
        ))
    };
    asked.iter().map(answer).collect()
}

impl Form {
    pub fn document(&self) -> Document {
        let group = |name: &str, field: &str, asked: &[(String, String)]| {
            let entry = |(name, question): &(String, String)| {
                format!(
                    "  # {}\n  {}:\n    {field}:\n    evidence: >-\n",
                    flat(question),
                    serde_json::Value::from(name.as_str())
                )
            };
            if asked.is_empty() {
                String::new()
            } else {
                format!("{name}:\n{}", asked.iter().map(entry).collect::<String>())
            }
        };
        let template =
            group("scores", "score", &self.scores) + &group("checks", "met", &self.checks) + "findings: []\n";
        let of_steps = match &self.steps[..] {
            [] => String::new(),
            steps => format!(
                ", `step` (whose work must change: {}) and, only if it is a case of one, `waste` ({})",
                steps.join(", "),
                WASTES.join(", ")
            ),
        };
        let [scores, checks] = [
            (&self.scores, "Each `score` is a whole number from 1 to 5. "),
            (&self.checks, "Each `met` is true or false. "),
        ]
        .map(|(asked, sentence)| if asked.is_empty() { "" } else { sentence });
        let about = format!(
            "The form; read it, and fill it in. {scores}{checks}Each `evidence` is a \
             sentence or two on what you saw. Under `findings`, list what should change, each with `priority` (low, medium, high or \
             critical), `description` (where, what and how to mend it), `breaks_requirement` (true or false){of_steps}. Add nothing \
             else: the binary does the sums, and decides."
        );
        loose(FileKind::Report, "report.yaml", about, Some(template))
    }

    /// The error is feedback for the judge.
    pub fn read(&self, ticket: &Ticket) -> Result<Report, String> {
        self.parse(&ticket.text(FileKind::Report)?)
    }

    fn parse(&self, text: &str) -> Result<Report, String> {
        let size = MAX_REPORT_BYTES
            + self.scores.iter().chain(&self.checks).map(|(_, asked)| 500 + asked.len()).sum::<usize>();
        if text.len() > size {
            return Err(format!("The report is too long. Keep it under {size} bytes."));
        }
        let report: Value = yaml::parse("report.yaml", text).map_err(|problem| problem.to_string())?;
        let keys = report.as_mapping().into_iter().flatten().map(|(name, _)| key(&yaml::prose(name)));
        if let Some(extra) = keys.into_iter().find(|name| !["scores", "checks", "findings"].contains(&name.as_str())) {
            return Err(format!("Remove `{extra}`. Sums, thresholds and verdicts are the binary's."));
        }
        let score = |written: &str| {
            written.parse().ok().filter(|score: &f64| (1.0..=5.0).contains(score) && score.fract() == 0.0)
        };
        let findings = match entry(&report, "findings") {
            None | Some(Value::Null) => &[][..],
            Some(listed) => listed.as_sequence().ok_or("`findings` must be a list.")?,
        };
        let report = Report {
            scores: answers(&report, ("scores", "score", "a whole number from 1 to 5"), &self.scores, score)?,
            checks: answers(&report, ("checks", "met", "true or false"), &self.checks, truth)?,
            findings: findings.iter().map(|finding| self.finding(finding)).collect::<Result<_, _>>()?,
        };
        if report.findings.is_empty() && report.scores.values().any(|(score, _)| *score < 3.0) {
            return Err("A score below 3 needs a finding that says what to change.".to_owned());
        }
        Ok(report)
    }

    fn finding(&self, written: &Value) -> Result<Finding, String> {
        let priority = words(written, "priority").and_then(|name| Priority::deserialize(Value::from(key(&name))).ok());
        let (priority, description) = priority
            .zip(words(written, "description"))
            .ok_or("Each finding needs a `priority` (low, medium, high or critical) and a `description`.")?;
        let one_of = |field: &str, known: Vec<&str>| match words(written, field)
            .filter(|name| !self.steps.is_empty() && key(name) != "none")
        {
            None => Ok(None),
            Some(name) => match known.iter().find(|known| key(known) == key(&name)) {
                Some(known) => Ok(Some((*known).to_owned())),
                None => Err(format!(
                    "A finding's `{field}` is one of: {}. For more, write a finding each.",
                    known.join(", ")
                )),
            },
        };
        Ok(Finding {
            priority,
            description,
            breaks_requirement: words(written, "breaks_requirement").and_then(|is| truth(&is)).unwrap_or(false),
            step: one_of("step", self.steps.iter().map(String::as_str).collect())?,
            waste: one_of("waste", WASTES.to_vec())?,
        })
    }
}

impl Report {
    /// With the weights rescaled to 1. `None` without any.
    pub fn mean<'a>(&self, weights: impl IntoIterator<Item = (&'a str, f64)>) -> Option<f64> {
        let add = |(sum, total): (f64, f64), (name, weight): (&str, f64)| {
            self.scores.get(name).map_or((sum, total), |(score, _)| (sum + score * weight, total + weight))
        };
        let (sum, total) = weights.into_iter().fold((0.0, 0.0), add);
        (total > 0.0).then(|| sum / total)
    }

    pub fn unmet(&self) -> impl Iterator<Item = (&String, &String)> {
        self.checks.iter().filter(|(_, (is_met, _))| !is_met).map(|(name, (_, evidence))| (name, evidence))
    }

    /// Each score and unmet check with its evidence.
    pub fn lines(&self) -> Vec<String> {
        let scores = self.scores.iter().map(|(name, (score, evidence))| format!("{name} {score}: {evidence}"));
        scores.chain(self.unmet().map(|(name, evidence)| format!("{name} is not met: {evidence}"))).collect()
    }
}

pub fn asked<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<(String, String)> {
    pairs.into_iter().map(|(name, question)| (name.to_owned(), question.to_owned())).collect()
}
