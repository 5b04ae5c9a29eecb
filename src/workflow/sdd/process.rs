//! A task's Implementation Process: the table of steps, the phases, and their marks.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::criteria::Criteria;
use super::options::Tier;
use crate::project::text::pattern;
use crate::project::{Problem, RepoPath};
use crate::workflow::crew::in_a_cycle;
use crate::workflow::crew::markdown::{Heading, Page, Part, Row};
use crate::workflow::crew::prose::{key, plain, without_asides};

pub const DONE: &str = "[DONE]";
pub const REVIEWED: &str = "[REVIEWED]";
pub const UNREVIEWED: &str = "[REVIEWED-SKIPPED]";
const MAX_STEPS: usize = 500;
const COLUMNS: [&str; 5] = ["step", "phase", "model", "dependson", "subtask"];
const PHASE_FIELDS: [&str; 4] = ["Steps", "Reviewer model", "Checklist items", "Rubrics"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    pub phase: u32,
    pub model: Tier,
    pub is_writing: bool,
    /// By place in the table.
    pub depends_on: Vec<usize>,
    pub file: RepoPath,
    pub is_done: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Phase {
    pub number: u32,
    pub reviewer: Option<Tier>,
    /// What is due, as the criteria spell it.
    pub checklist: Vec<String>,
    pub rubric: Vec<String>,
    /// A step that is reopened by hand reopens its phase.
    pub is_reviewed: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Process {
    pub steps: Vec<Step>,
    /// In order.
    pub phases: Vec<Phase>,
}

fn first_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

fn has_mark(text: &str, mark: &str) -> bool {
    text.to_uppercase().contains(mark)
}

fn name_in(row: &Row<'_>) -> String {
    let cell = row.get("step");
    let unmarked = cell
        .to_ascii_uppercase()
        .find(DONE)
        .map_or(cell.to_owned(), |at| [&cell[..at], &cell[at + DONE.len()..]].concat());
    plain(unmarked.split('`').nth(1).unwrap_or(&unmarked))
}

/// The cell may be a path or a link, from the project's root or from the task.
fn file_in(row: &Row<'_>) -> Option<RepoPath> {
    let cell = row.get("subtask").replace('\\', "/");
    let below = cell.rsplit_once("sub-tasks/")?.1.split_inclusive(".md").next()?;
    RepoPath::new(&format!(".specs/sub-tasks/{below}"))
        .ok()
        .filter(|path| path.is_within(".specs/sub-tasks") && path.extension() == "md")
}

/// The step that a name, a file's stem or a number means, if it means just one.
fn step_called(steps: &[Step], written: &str) -> Option<usize> {
    let opening = |name: &str| key(name.trim_start_matches("Step ").split(['-', ' ', ':']).next().unwrap_or(name));
    let only = |is_meant: &dyn Fn(&str) -> bool| {
        let mut found = steps.iter().enumerate().filter(|(_, step)| is_meant(&step.name) || is_meant(step.file.stem()));
        found.next().filter(|_| found.next().is_none()).map(|(index, _)| index)
    };
    only(&|name| key(name) == key(written))
        .or_else(|| only(&|name| opening(name) == key(written.trim_start_matches("Step "))))
}

fn names_in(list: &str) -> Vec<String> {
    let list = without_asides(list).replace("` and `", ",").replace("` `", ",").replace("<br>", ",");
    list.split([',', ';', '+']).map(plain).filter(|name| !["", "none", "na"].contains(&key(name).as_str())).collect()
}

fn rows(page: &Page) -> Result<Vec<Row<'_>>, Problem> {
    let whole = page.whole();
    let rows = whole.table(&COLUMNS).filter(|rows| !rows.is_empty());
    rows.ok_or_else(|| {
        whole.problem(
            "the task has no table of Step, Phase, Model, Depends on and Sub-Task File",
            "run /unslop:plan-task",
        )
    })
}

fn steps(page: &Page) -> Result<Vec<Step>, Problem> {
    let (whole, rows, mut steps) = (page.whole(), rows(page)?, Vec::<Step>::new());
    let fault = |row: &Row<'_>, message: String, hint: &str| whole.problem_at(row.line.number, message, hint);
    for row in &rows {
        let name = name_in(row);
        if steps.len() == MAX_STEPS {
            return Err(fault(row, format!("the task is past the limit of {MAX_STEPS} steps"), "split it"));
        } else if name.is_empty() || steps.iter().any(|step| key(&step.name) == key(&name)) {
            return Err(fault(row, format!("the step `{name}` has no name of its own"), "rename it"));
        }
        steps.push(Step {
            phase: first_number(row.get("phase"))
                .ok_or_else(|| fault(row, format!("`{name}` has no phase"), "write `Phase 1`"))?,
            model: Tier::in_text(row.get("model"))
                .ok_or_else(|| fault(row, format!("`{name}` has no known model"), "write haiku, sonnet or opus"))?,
            is_writing: row.get("agent").contains("writer"),
            depends_on: Vec::new(),
            file: file_in(row).ok_or_else(|| {
                fault(row, format!("`{name}` has no sub-task file"), "give its path in .specs/sub-tasks/")
            })?,
            is_done: has_mark(row.line.text, DONE),
            name,
        });
    }
    for (index, row) in rows.iter().enumerate() {
        for written in names_in(row.get("dependson")) {
            let needed = step_called(&steps, &written).ok_or_else(|| {
                fault(row, format!("`{written}` is not a step of the table"), "name steps, or write None")
            })?;
            if steps[needed].phase > steps[index].phase {
                return Err(fault(
                    row,
                    format!("`{}` depends on `{written}`, of a later phase", steps[index].name),
                    "phases run in order; move one of them",
                ));
            }
            steps[index].depends_on.push(needed);
        }
    }
    match in_a_cycle(&steps.iter().map(|step| step.depends_on.clone()).collect::<Vec<_>>()) {
        Some(index) => Err(fault(
            &rows[index],
            format!("`{}` depends on itself, directly or not", steps[index].name),
            "remove a dependency",
        )),
        None => Ok(steps),
    }
}

fn number_of(heading: &Heading<'_>) -> Option<u32> {
    let title = key(&heading.title);
    title
        .strip_prefix("phase")
        .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        .and(first_number(&heading.title))
}

fn phase_parts(page: &Page) -> Vec<(u32, Part<'_>)> {
    let whole = page.whole();
    let Some(overview) =
        whole.heading("Phase Overview").map(|heading| whole.under(&heading, |next| number_of(next).map(|_| false)))
    else {
        return Vec::new();
    };
    overview
        .headings()
        .filter_map(|heading| {
            Some((number_of(&heading)?, overview.under(&heading, |next| number_of(next).map(|_| true))))
        })
        .collect()
}

/// What a field lists, on its own line or as items below it, each with its line.
fn listed_under<'a>(phase: &Part<'a>, name: &str) -> Vec<(usize, &'a str)> {
    let Some((first, value)) = phase.field(name) else { return Vec::new() };
    let is_field = |line: &crate::workflow::crew::markdown::Line<'_>| {
        line.label().is_some_and(|(label, _)| PHASE_FIELDS.iter().any(|known| key(known) == label))
    };
    let below = phase.from(&first, |line| {
        is_field(line) || (line.item().is_none() && !line.text.is_empty() && !line.text.starts_with([' ', '/']))
    });
    let items = below.lines.into_iter().skip(1).filter_map(|line| Some((line.number, line.item()?)));
    std::iter::once((first.number, value))
        .chain(items)
        .filter(|(_, text)| !names_in(text).is_empty() && !key(text).starts_with("none"))
        .collect()
}

fn due_items(phase: &Part<'_>, criteria: &Criteria) -> Result<Vec<String>, Problem> {
    static IDS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"([A-Za-z]+-)(\d+)(?:`?\s*(?:\.\.\.?|…|–|to|through)\s*`?(?:[A-Za-z]+-)?(\d+))?"));
    let mut due = Vec::new();
    for (line, text) in listed_under(phase, "Checklist items") {
        // What follows a dash or a colon repeats the question, which may name other items.
        let text = without_asides(
            [" — ", " - ", ": ", "— "].iter().fold(text, |text, end| text.split(end).next().unwrap_or(text)),
        );
        let mut ids = Vec::new();
        for found in IDS.captures_iter(&text) {
            let [first, last] =
                [2, 3].map(|group| found.get(group).and_then(|digits| digits.as_str().parse::<u32>().ok()));
            let more = (first.unwrap_or(0).saturating_add(1)..=last.unwrap_or(0)).take(criteria.checklist.len());
            ids.extend(
                std::iter::once(format!("{}{}", &found[1], &found[2]))
                    .chain(more.map(|number| format!("{}{number}", &found[1]))),
            );
        }
        if ids.is_empty() && key(&text).starts_with("all") {
            ids.extend(criteria.checklist.iter().map(|item| item.id.clone()));
        }
        for id in if ids.is_empty() { vec![plain(&text)] } else { ids } {
            let item = criteria.checklist.iter().find(|item| key(&item.id) == key(&id));
            due.push(
                item.ok_or_else(|| {
                    phase.problem_at(line, format!("`{id}` is not in the checklist"), "correct the ID")
                })?
                .id
                .clone(),
            );
        }
    }
    Ok(criteria.checklist.iter().map(|item| item.id.clone()).filter(|id| due.contains(id)).collect())
}

fn due_rubric(phase: &Part<'_>, criteria: &Criteria) -> Result<Vec<String>, Problem> {
    // A longer name may hold a shorter one.
    let mut names: Vec<&String> = criteria.rubric.iter().map(|(name, _)| name).collect();
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let mut due = Vec::new();
    for (line, text) in listed_under(phase, "Rubrics") {
        let (mut rest, known) = (key(text), due.len());
        for name in &names {
            if rest.contains(&key(name)) || key(text) == "all" {
                rest = rest.replace(&key(name), " ");
                due.push((*name).clone());
            }
        }
        if due.len() == known {
            return Err(phase.problem_at(line, format!("`{}` is not in the rubric", plain(text)), "correct the name"));
        }
    }
    Ok(criteria.rubric.iter().map(|(name, _)| name.clone()).filter(|name| due.contains(name)).collect())
}

impl Process {
    pub fn parse(page: &Page, criteria: &Criteria) -> Result<Self, Problem> {
        let (steps, mut phases) = (steps(page)?, Vec::<Phase>::new());
        for (number, part) in phase_parts(page) {
            if phases.iter().any(|phase| phase.number == number) {
                return Err(part.problem(format!("there are two of Phase {number}"), "give each a number of its own"));
            }
            for (line, list) in listed_under(&part, "Steps") {
                // The line may also hold prose, such as "all of the above".
                for name in names_in(list).into_iter().filter(|name| {
                    name.starts_with(|c: char| c.is_ascii_digit()) || step_called(&steps, name).is_some()
                }) {
                    let found =
                        step_called(&steps, &name).or_else(|| step_called(&steps, name.split([' ', '–']).next()?));
                    let message = match found.map(|index| &steps[index]) {
                        None => format!("`{name}` is not a step of the table"),
                        Some(step) if step.phase != number => {
                            format!("the table puts `{}` in Phase {}", step.name, step.phase)
                        }
                        Some(_) => continue,
                    };
                    return Err(part.problem_at(line, message, "make the two agree"));
                }
            }
            if steps.iter().all(|step| step.phase != number) {
                return Err(
                    part.problem(format!("the table has no step of Phase {number}"), "add one, or remove the phase")
                );
            }
            let is_built = steps.iter().all(|step| step.phase != number || step.is_done);
            phases.push(Phase {
                number,
                reviewer: part.field("Reviewer model").and_then(|(_, value)| Tier::in_text(value)),
                checklist: due_items(&part, criteria)?,
                rubric: due_rubric(&part, criteria)?,
                is_reviewed: is_built && [REVIEWED, UNREVIEWED].iter().any(|mark| has_mark(part.lines[0].text, mark)),
            });
        }
        if let Some((step, row)) =
            steps.iter().zip(rows(page)?).find(|(step, _)| phases.iter().all(|phase| phase.number != step.phase))
        {
            let message = format!("Phase {} is not under `Phase Overview`", step.phase);
            return Err(page.whole().problem_at(row.line.number, message, "add a heading for it there"));
        }
        phases.sort_by_key(|phase| phase.number);
        // What no phase lists is due at the end, so that nothing goes unreviewed.
        let is_listed =
            |name: &String, list: fn(&Phase) -> &Vec<String>| phases.iter().any(|phase| list(phase).contains(name));
        let items: Vec<String> = criteria
            .checklist
            .iter()
            .map(|item| item.id.clone())
            .filter(|id| !is_listed(id, |phase| &phase.checklist))
            .collect();
        let rubric: Vec<String> = criteria
            .rubric
            .iter()
            .map(|(name, _)| name.clone())
            .filter(|name| !is_listed(name, |phase| &phase.rubric))
            .collect();
        if let Some(last) = phases.last_mut() {
            last.checklist.extend(items);
            last.rubric.extend(rubric);
        }
        Ok(Self { steps, phases })
    }

    pub fn steps_of(&self, phase: &Phase) -> Vec<usize> {
        (0..self.steps.len()).filter(|&index| self.steps[index].phase == phase.number).collect()
    }
}

pub fn finished_steps(page: &Page) -> Vec<String> {
    rows(page).unwrap_or_default().iter().filter(|row| has_mark(row.line.text, DONE)).map(name_in).collect()
}

/// Passes over a step that the person has removed meanwhile.
pub fn mark_done(page: &mut Page, step: &str) {
    let row =
        rows(page).unwrap_or_default().into_iter().find(|row| name_in(row) == step && !has_mark(row.line.text, DONE));
    let end = row.and_then(|row| row.span("step")).map(|cell| cell.end);
    page.replace(end.map(|end| (end..end, format!(" {DONE}"))));
}

/// `None` takes the mark away.
pub fn mark_phase(page: &mut Page, number: u32, mark: Option<&str>) {
    let change = |(_, part): (u32, Part<'_>)| -> (Range<usize>, String) {
        let line = part.lines[0];
        let old = [REVIEWED, UNREVIEWED]
            .iter()
            .find_map(|mark| Some((line.text.to_ascii_uppercase().find(mark)?, mark.len())));
        let span = old.map_or(line.end()..line.end(), |(at, length)| {
            line.start + line.text[..at].trim_end().len()..line.start + at + length
        });
        (span, mark.map(|mark| format!(" {mark}")).unwrap_or_default())
    };
    let change = phase_parts(page).into_iter().find(|(own, _)| *own == number).map(change);
    page.replace(change);
}
