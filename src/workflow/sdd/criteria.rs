//! A task's Acceptance Criteria.

use serde::{Deserialize, Serialize};

use super::task::{self, CRITERIA};
use crate::gate::stacks::{Check, Purpose, Stack};
use crate::project::{Problem, RepoPath};
use crate::workflow::crew::markdown::{Page, Part, Row};
use crate::workflow::crew::prose::{key, plain};

pub const REGULAR_CHECKS: &str = "Regular Checks";
pub const DONE: &str = "Definition of Done";
pub const BLOCKS: [&str; 6] =
    ["Checklist", REGULAR_CHECKS, "Rubric", "Rubric Score Definitions", "Test Strategy", DONE];
/// Weights are written to two places.
const WEIGHT_TOLERANCE: f64 = 0.0101;
/// Code in backticks is taken for a command if it starts one of these.
const RUNNERS: &str = "npm npx pnpm yarn bun deno node tsc eslint vitest jest python python3 pytest ruff mypy uv poetry tox cargo go make just \
    mvn gradle dotnet swift bundle mix sh bash shellcheck";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Importance {
    Essential,
    Important,
    Optional,
    Pitfall,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub question: String,
    pub importance: Importance,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Criteria {
    pub checklist: Vec<Item>,
    pub rubric: Vec<(String, f64)>,
    pub regular_checks: Vec<String>,
    pub done: Vec<String>,
}

pub fn block<'a>(page: &'a Page, name: &str) -> Option<Part<'a>> {
    task::section(page, CRITERIA)?.block(name, &BLOCKS)
}

fn item(part: &Part<'_>, row: &Row<'_>) -> Result<Item, Problem> {
    let kinds = [
        ("pitfall", Importance::Pitfall),
        ("essential", Importance::Essential),
        ("important", Importance::Important),
        ("optional", Importance::Optional),
    ];
    let is_named = |word: &str| {
        key(row.get("importance")).starts_with(word) || (word == "pitfall" && key(row.get("category")) == word)
    };
    let importance = kinds.into_iter().find(|(word, _)| is_named(word)).map(|(_, importance)| importance);
    let unknown = || {
        part.problem_at(
            row.line.number,
            "the item has no known importance",
            "write essential, important, optional or pitfall",
        )
    };
    Ok(Item {
        id: plain(row.get("id")),
        question: row.get("question").to_owned(),
        importance: importance.ok_or_else(unknown)?,
    })
}

fn weighted(part: &Part<'_>, row: &Row<'_>) -> Result<(String, f64), Problem> {
    let written = plain(row.get("weight")).replace(',', ".");
    let weight =
        written.trim_end_matches(['%', ' ']).parse::<f64>().ok().filter(|weight| *weight > 0.0 && weight.is_finite());
    let weight = weight.ok_or_else(|| {
        part.problem_at(row.line.number, format!("`{written}` is no weight"), "write a number such as 0.25")
    })?;
    Ok((plain(row.get("criteri")), if written.ends_with('%') { weight / 100.0 } else { weight }))
}

impl Criteria {
    /// As much as implementing needs.
    pub fn parse(page: &Page) -> Result<Self, Problem> {
        let missing = |what: &str| {
            let place = task::section(page, CRITERIA).unwrap_or_else(|| page.whole());
            place.problem(format!("the Acceptance Criteria have no {what}"), "add it, or run /unslop:plan-task")
        };
        let table = |name: &str, columns: &[&str], what: &str| {
            block(page, name)
                .and_then(|part| Some((part.table(columns).filter(|rows| !rows.is_empty())?, part)))
                .ok_or_else(|| missing(what))
        };
        let (rows, part) = table(
            "Checklist",
            &["id", "question", "importance"],
            "**Checklist:** with a table of ID, Question, Category and Importance",
        )?;
        let checklist: Vec<Item> = rows.iter().map(|row| item(&part, row)).collect::<Result<_, _>>()?;
        require_distinct(&part, &rows, checklist.iter().map(|item| item.id.as_str()))?;

        let (mut rows, part) =
            table("Rubric", &["criteri", "weight"], "**Rubric:** with a table of Criterion and Weight")?;
        rows.retain(|row| !["total", "sum"].contains(&key(row.get("criteri")).as_str()));
        let rubric: Vec<(String, f64)> = rows.iter().map(|row| weighted(&part, row)).collect::<Result<_, _>>()?;
        require_distinct(&part, &rows, rubric.iter().map(|(name, _)| name.as_str()))?;
        let sum: f64 = rubric.iter().map(|(_, weight)| weight).sum();
        if (sum - 1.0).abs() > WEIGHT_TOLERANCE {
            return Err(part.problem(format!("the rubric's weights add up to {sum:.2}"), "make them add up to 1"));
        }

        let boxes = |name| {
            block(page, name)
                .iter()
                .flat_map(Part::checkboxes)
                .map(|checkbox| checkbox.text.to_owned())
                .collect::<Vec<_>>()
        };
        let done = Some(boxes(DONE))
            .filter(|done| !done.is_empty())
            .ok_or_else(|| missing("**Definition of Done:** with checkboxes"))?;
        Ok(Self { checklist, rubric, regular_checks: boxes(REGULAR_CHECKS), done })
    }

    /// What an agent writes must have every block, in order.
    pub fn parse_whole(page: &Page) -> Result<Self, Problem> {
        let (criteria, mut last) = (Self::parse(page)?, 0);
        for name in BLOCKS {
            let found = block(page, name).filter(|part| part.span.start >= last && !part.body().is_empty());
            let hint = || format!("write {}, in that order", BLOCKS.map(|name| format!("**{name}:**")).join(", "));
            last = found
                .ok_or_else(|| page.whole().problem(format!("**{name}:** is missing, empty or out of order"), hint()))?
                .span
                .start;
        }
        match criteria
            .checklist
            .iter()
            .find(|item| item.id.strip_prefix("CK-").is_none_or(|number| number.parse::<u32>().is_err()))
        {
            Some(item) => {
                Err(page.whole().problem(format!("`{}` is no checklist ID", item.id), "write CK-1, CK-2 and so on"))
            }
            None => Ok(criteria),
        }
    }

    /// The regular checks that the binary runs, and those that a judge must see to.
    pub fn split_checks(&self) -> (Vec<Check>, Vec<&String>) {
        let (mut commands, mut others) = (Vec::new(), Vec::new());
        for text in &self.regular_checks {
            let check = |command: &str| Check {
                stack: Stack::Other,
                folder: RepoPath::default(),
                purpose: Purpose::Task,
                command: Ok(command.to_owned()),
            };
            let found: Vec<Check> =
                text.split('`').skip(1).step_by(2).filter(|code| is_command(code)).map(check).collect();
            if found.is_empty() { others.push(text) } else { commands.extend(found) }
        }
        (commands, others)
    }
}

/// A bare `ruff` names a tool, and `<file>` is for a reader to fill in.
fn is_command(code: &str) -> bool {
    let words: Vec<&str> =
        code.rsplit("&&").next().unwrap_or(code).split_whitespace().skip_while(|word| word.contains('=')).collect();
    let is_runner = words
        .first()
        .and_then(|word| word.rsplit('/').next())
        .is_some_and(|name| RUNNERS.split(' ').any(|known| known == name));
    let is_template = words.iter().any(|word| word.contains('<') && word.contains('>'));
    is_runner && !is_template && (words.len() > 1 || ["pytest", "tox"].contains(&words[0]))
}

fn require_distinct<'a>(
    part: &Part<'_>,
    rows: &[Row<'_>],
    names: impl Iterator<Item = &'a str>,
) -> Result<(), Problem> {
    let mut seen = std::collections::BTreeSet::from([String::new()]);
    match names.zip(rows).find(|(name, _)| !seen.insert(key(name))) {
        Some((name, row)) => Err(part.problem_at(
            row.line.number,
            format!("`{name}` is empty, or stands twice"),
            "give each row a name of its own",
        )),
        None => Ok(()),
    }
}
