//! `.ship/plan.md`: a brief, a status and dependencies for each feature.

use std::ops::Range;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use crate::project::{Problem, Project};
use crate::workflow::crew::markdown::{Heading, Line, Page, Part, key, plain, without_asides};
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

/// The number and title of a feature's heading.
fn named(heading: &Heading<'_>) -> Option<(u32, String)> {
    let (word, rest) =
        heading.title.trim_start_matches(|c: char| !c.is_alphanumeric()).split_at_checked("feature".len())?;
    let numbered = rest.trim_start_matches([' ', '#']);
    let title = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = numbered[..numbered.len() - title.len()].parse().ok().filter(|_| key(word) == "feature")?;
    Some((number, title.trim_start_matches([':', '.', '-', '–', '—', ' ']).to_owned()))
}

/// The numbers in `Feature 1, 2 and #4 (why)` or `Features 1-3`. `None` if it says something else.
pub fn numbers_in(written: &str) -> Option<Vec<u32>> {
    let text = without_asides(&plain(written)).to_lowercase().replace('–', "-").replace(" and ", ",");
    if ["", "none", "nothing", "na"].contains(&key(text.split([' ', ',']).next()?).as_str())
        && !text.contains("feature")
    {
        return Some(Vec::new()).filter(|_| !text.contains(|c: char| c.is_ascii_digit()));
    }
    let mut numbers = Vec::new();
    for piece in text.split([',', ';', '&', '+']).filter(|piece| !piece.trim().is_empty()) {
        let piece =
            piece.trim().trim_start_matches("features").trim_start_matches("feature").trim_start_matches([' ', '#']);
        let digits = piece.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.trim_end_matches('-');
        let (first, last) = digits.split_once('-').unwrap_or((digits, digits));
        numbers.extend((first.parse::<u32>().ok()?..=last.parse().ok()?).take(MAX_FEATURES));
    }
    Some(numbers)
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
    let value = value.split(" | ").next().unwrap_or(value);
    let known = Status::WORDS
        .into_iter()
        .chain([(Status::Shipped, "done")])
        .find(|(_, word)| key(value).starts_with(&key(word)));
    let (status, _) = known.ok_or_else(|| part.problem_at(line.number, format!("`{value}` is no status"), hint))?;
    Ok((status, line.span_of(value)))
}

fn feature(number: u32, title: String, part: &Part<'_>) -> Result<Feature, Problem> {
    let depends_on = match part.field(DEPENDS_ON).or_else(|| part.field("Dependencies")) {
        None => Vec::new(),
        Some((line, value)) => numbers_in(value).ok_or_else(|| {
            part.problem_at(line.number, "the dependencies cannot be read", "write `none`, or `Feature 1, Feature 2`")
        })?,
    };
    Ok(Feature { number, title, status: status_in(part)?.0, depends_on })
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
            all.push(feature(*number, title.clone(), part)?);
        }
        let owned: Vec<usize> =
            sections.iter().filter_map(|(.., part)| Some(part.field(DEPENDS_ON)?.0.start)).collect();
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
pub fn brief(project: &Project, number: u32) -> Result<String> {
    let page = Page::open(project, &crew::path(FILE))?;
    let found = sections(&page).into_iter().find(|(own, ..)| *own == number);
    Ok(found.with_context(|| format!("Feature {number} is no longer in {FILE}"))?.2.text().trim().to_owned() + "\n")
}

/// Features that the person has removed meanwhile are passed over.
pub fn marked(project: &Project, numbers: &[u32], status: Status) -> Result<Page> {
    let mut page = Page::open(project, &crew::path(FILE))?;
    let spans = sections(&page)
        .into_iter()
        .filter(|(number, ..)| numbers.contains(number))
        .filter_map(|(.., part)| status_in(&part).ok());
    let changes: Vec<_> =
        spans.filter(|(old, _)| *old != status).map(|(_, span)| (span, status.word().to_owned())).collect();
    page.replace(changes);
    Ok(page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_are_read_as_people_write_them() {
        let cases: [(&str, &[u32]); 6] = [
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
        ["the login page", "none but Feature 2", "none, 2"]
            .iter()
            .for_each(|written| assert_eq!(numbers_in(written), None, "{written}"));
    }
}
