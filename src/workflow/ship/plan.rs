//! `.ship/plan.md`: a brief, a status and dependencies for each feature.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context as _, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::project::text::{flat, pattern};
use crate::project::{Problem, Project};
use crate::workflow::changeset::Changeset;
use crate::workflow::crew::markdown::{Heading, Line, Page, Part};
use crate::workflow::crew::prose::{key, plain, unclosed, without_asides};
use crate::workflow::crew::{self, in_a_cycle};

pub const FILE: &str = ".ship/plan.md";
const DEPENDS_ON: &str = "Depends on";
const MAX_FEATURES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Pending,
    InProgress,
    Shipped,
    Blocked,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Feature {
    pub number: u32,
    pub title: String,
    namesakes_above: usize,
    pub status: Status,
    /// By number.
    pub depends_on: Vec<u32>,
}

pub struct Plan {
    pub page: Page,
    pub features: Vec<Feature>,
}

impl Status {
    const WORDS: [(Self, &str); 4] = [
        (Self::Pending, "pending"),
        (Self::InProgress, "in-progress"),
        (Self::Shipped, "shipped"),
        (Self::Blocked, "blocked"),
    ];

    fn word(self) -> &'static str {
        Self::WORDS[self as usize].1
    }
}

impl std::fmt::Display for Feature {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Feature {}: {}", self.number, crate::project::text::one_line(&self.title))
    }
}

impl Feature {
    /// Numbers may be changed during a run, so a feature is known by its title.
    pub fn is(&self, other: &Self) -> bool {
        (&self.title, self.namesakes_above) == (&other.title, other.namesakes_above)
    }
}

/// The number and title of a feature's heading.
fn named(heading: &Heading<'_>) -> Option<(u32, String)> {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^[\W_]*feature\W*?(\d+)[*_]*[\s:.–—-]*(?:\*\*\s)?(.*)"));
    let found = NAMED.captures(heading.line.text)?;
    let title = unclosed(&found[2]);
    let is_closing_bold = title.matches("**").count() == 1;
    Some((found[1].parse().ok()?, flat(title.strip_suffix("**").filter(|_| is_closing_bold).unwrap_or(title))))
}

/// The numbers in `Feature 1, 2 and #4 (why)`, `Features 1 to 3` or `Feature 2: its title`. `None` if a number may mean something else.
pub fn numbers_in(written: &str) -> Option<Vec<u32>> {
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^\W*(\d+\b(?:(?:[-–]|\s*(?:[,;&+/、]|and|to|through)[\s,]*(?:and\s)?)#?\d+\b)*)(.*)")
    });
    let text = without_asides(&plain(written)).to_lowercase().replace("features", "feature");
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    if ["", "none", "nothing", "na"].contains(&key(text.split([' ', ',']).next()?).as_str()) && !has_digit(&text) {
        return Some(Vec::new());
    }
    let mut numbers = Vec::new();
    for piece in text.split("feature").filter(|piece| has_digit(piece)) {
        let found = LIST.captures(piece)?;
        let is_title = found[2].trim_start().starts_with([':', '-', '–', '—']);
        if (has_digit(&found[2]) && !is_title) || text.starts_with("no") {
            return None;
        }
        let list = found[1].replace("through", "-").replace("to", "-").replace('–', "-").replace([' ', '#'], "");
        for item in list.split(|c: char| !c.is_ascii_digit() && c != '-').filter(|item| !item.is_empty()) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            numbers.extend((first.parse::<u32>().ok()?..=last.parse().ok()?).take(MAX_FEATURES));
        }
    }
    Some(numbers).filter(|numbers| !numbers.is_empty())
}

/// Each feature's number, title and text.
pub fn sections(page: &Page) -> Vec<(u32, String, Part<'_>)> {
    let whole = page.whole();
    let section = |heading: Heading<'_>| {
        let (number, title) = named(&heading)?;
        Some((number, title, whole.under(&heading, |next| named(next).map(|_| true))))
    };
    whole.headings().filter_map(section).collect()
}

/// A feature's status, and where that word stands.
fn status_in(part: &Part<'_>) -> Result<(Status, Range<usize>), Problem> {
    let hint = "write `**Status:**` and pending, in-progress, shipped or blocked";
    let (line, value) = part.field("Status").ok_or_else(|| part.problem("the feature has no status", hint))?;
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^[`*_\[]*((?:[^\w[:ascii:]]+\s*)?(pending|in.?progress|shipped|blocked|done))(?:\b|_)")
    });
    let found =
        WORD.captures(value).ok_or_else(|| part.problem_at(line.number, format!("`{value}` is no status"), hint))?;
    let status = Status::WORDS
        .into_iter()
        .find(|(_, word)| key(word) == key(&found[2]))
        .map_or(Status::Shipped, |(status, _)| status);
    Ok((status, line.span_of(found.get(1).map_or(value, |word| word.as_str()))))
}

/// The line that gives a feature's dependencies, which may be that of its status; and what it says, with any list below it.
fn dependencies_in<'a>(part: &Part<'a>) -> Option<(Line<'a>, String)> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(?:depends.on|dependencies)[*_]*\s*[:：][*_]*(.*?)(?:[|·]|\*\*\w[^*]*:\*\*|$)"));
    let is_head = |line: &&Line<'_>| {
        line.label().is_some_and(|(name, _)| ["dependson", "dependencies", "status"].contains(&name.as_str()))
    };
    let (line, found) = part.lines.iter().filter(is_head).find_map(|line| Some((*line, FIELD.captures(line.text)?)))?;
    let below =
        part.from(&line, |next| next.item().is_none_or(|item| item.starts_with("**")) && !next.text.trim().is_empty());
    let items = below.lines.iter().skip(1).filter_map(Line::item).filter(|_| found[1].trim().is_empty());
    Some((line, std::iter::once(&found[1]).chain(items).collect::<Vec<_>>().join(" ").replace("](", "] (")))
}

fn feature(number: u32, title: &str, part: &Part<'_>, above: &[Feature]) -> Result<Feature, Problem> {
    let unreadable = |line: Line<'_>| {
        part.problem_at(line.number, "the dependencies cannot be read", "write `none`, or `Feature 1, Feature 2`")
    };
    let depends_on =
        dependencies_in(part).map(|(line, value)| numbers_in(&value).ok_or_else(|| unreadable(line))).transpose()?;
    Ok(Feature {
        number,
        title: title.to_owned(),
        namesakes_above: above.iter().filter(|other| other.title == title).count(),
        status: status_in(part)?.0,
        depends_on: depends_on.unwrap_or_default(),
    })
}

impl Plan {
    /// Without features if there is no such file.
    pub fn open(project: &Project) -> Result<Self> {
        Ok(Self::parse(Page::open(project, &crew::path(FILE))?, &[])?)
    }

    /// The page's features may depend on `earlier` ones.
    pub fn parse(page: Page, earlier: &[Feature]) -> Result<Self, Problem> {
        let (sections, mut all) = (sections(&page), earlier.to_vec());
        for (number, title, part) in &sections {
            if all.iter().any(|known| known.number == *number) {
                return Err(part.problem(format!("there are two of Feature {number}"), "give each a number of its own"));
            } else if all.len() == MAX_FEATURES {
                return Err(part
                    .problem(format!("the plan is past the limit of {MAX_FEATURES} features"), "remove shipped ones"));
            }
            all.push(feature(*number, title, part, &all)?);
        }
        let owned: Vec<usize> = sections.iter().filter_map(|(.., part)| Some(dependencies_in(part)?.0.start)).collect();
        let whole = page.whole();
        let is_stray = |line: &&Line<'_>| {
            line.text.starts_with("**")
                && line.label().is_some_and(|(name, _)| name == key(DEPENDS_ON))
                && !owned.contains(&line.start)
        };
        if let Some(line) = whole.lines.iter().find(is_stray) {
            return Err(whole.problem_at(
                line.number,
                "this belongs to no feature",
                "put `## Feature N: Title` above it",
            ));
        }
        let part_of = |index: usize| &sections[index.saturating_sub(earlier.len())].2;
        let mut dependencies = Vec::new();
        for (index, Feature { number, depends_on, .. }) in all.iter().enumerate() {
            let place = |needed: &u32| {
                let unknown = || {
                    part_of(index).problem(
                        format!("Feature {number} depends on Feature {needed}, which is not in the plan"),
                        "correct the number",
                    )
                };
                all.iter().position(|other| other.number == *needed).ok_or_else(unknown)
            };
            dependencies.push(depends_on.iter().map(place).collect::<Result<Vec<_>, _>>()?);
        }
        if let Some(index) = in_a_cycle(&dependencies) {
            return Err(part_of(index).problem(
                format!("Feature {} depends on itself, directly or not", all[index].number),
                "remove a dependency",
            ));
        }
        Ok(Self { features: all.split_off(earlier.len()), page })
    }
}

/// A feature's text as it now stands.
pub fn brief(project: &Project, feature: &Feature) -> Result<String> {
    let page = Page::open(project, &crew::path(FILE))?;
    let found =
        sections(&page).into_iter().filter(|(_, title, _)| *title == feature.title).nth(feature.namesakes_above);
    Ok(found.with_context(|| format!("it is no longer in {FILE}"))?.2.text().trim().to_owned() + "\n")
}

/// Features that the person has removed meanwhile are passed over.
pub fn mark(project: &Project, changeset: &mut Changeset<'_>, features: &[&Feature], status: Status) -> Result<()> {
    let mut page = Page::open(project, &crew::path(FILE))?;
    let sections = sections(&page);
    let change = |feature: &&Feature| {
        let (.., part) =
            sections.iter().filter(|(_, title, _)| *title == feature.title).nth(feature.namesakes_above)?;
        status_in(part).ok().filter(|(old, _)| *old != status).map(|(_, span)| (span, status.word().to_owned()))
    };
    let changes: Vec<_> = features.iter().filter_map(change).collect();
    if !changes.is_empty() {
        page.replace(changes);
        page.save(changeset);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_are_read_as_people_write_them() {
        let cases: [(&str, &[u32]); 11] = [
            ("Feature 1 / Feature 2、Feature 3 und Feature 4", &[1, 2, 3, 4]),
            ("Features 1 to 2", &[1, 2]),
            ("Feature 2: Search and filter", &[2]),
            ("Feature 2 — needs 3 tables, not the UI", &[2]),
            ("[Feature 2] (#feature-2)", &[2]),
            ("None", &[]),
            ("—", &[]),
            ("`Feature 1` (OAuth 2), Feature 3: Add 2FA", &[1, 3]),
            ("Features 1–3 and #5", &[1, 2, 3, 5]),
            ("2", &[2]),
            ("none (stands alone)", &[]),
        ];
        cases
            .iter()
            .for_each(|(written, numbers)| assert_eq!(numbers_in(written).as_deref(), Some(*numbers), "{written}"));
        ["the login page", "none but Feature 2", "none, 2", "Feature 1 und 2"]
            .iter()
            .for_each(|written| assert_eq!(numbers_in(written), None, "{written}"));
    }
}
