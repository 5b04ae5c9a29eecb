//! The planner's briefs: what and why, never how. They are added to whatever the plan holds.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::interview::{self, DRAFT};
use super::plan::{self, Feature, Plan, Status};
use super::refuse;
use crate::gate::stacks;
use crate::policy::Role;
use crate::project::RepoPath;
use crate::project::text::{counted, flat, head, listed};
use crate::run::landing::archive;
use crate::run::script::{Flow, Script};
use crate::run::{Checkpoint, Contents, Context, Document, FileKind, Ticket};
use crate::workflow::changeset::Changeset;
use crate::workflow::crew::markdown::{Page, Part};
use crate::workflow::crew::{self, bullets, rules};
use crate::workflow::facts::{loose, read_text};

pub const PRIOR_ART: &str = ".ship/prior-art.md";
const MAX_PRIOR_ART_WORDS: usize = 400;
const SECTIONS: [&str; 5] = ["Goal", "Requirements", "Quality bar", "Acceptance criteria", "Decisions"];

const TASK: &str = "Plan what the user asks for, as a brief for each feature. A developer will get one brief and the project, and nothing else; a \
    judge will then hold the result against that brief. So say what is wanted and why, completely, with every decision of the user's that bears on \
    it. Leave the how to the developer: name no source file, and write no code and no steps. Each feature includes its own tests. Let one depend \
    on another only if it must, since independent ones are built at the same time. Before you finish, look for gaps, contradictions, work that \
    nobody asked for, and sentences that can be read in two ways.";
const PRIOR_ART_FORMAT: &str = "At most 400 words, under `## Closest matches`, `## Pitfalls` and `## Implications`: how existing software solves this, \
    and what follows for the plan. Search the web if you can; if not, say that it is from memory.";

#[derive(Clone, Default, Serialize, Deserialize)]
struct Briefs {
    text: String,
    titles: Vec<String>,
    prior_art: Option<String>,
}

fn format(first: u32) -> String {
    format!(
        "For each feature, numbered from {first}: the heading `## Feature N: Title`; the lines `**Status:** pending` and `**Depends on:**` \
         (`none`, or `Feature 1, Feature 2`); then `### Goal`, `### Requirements`, `### Decisions` (the user's, and what you assumed, marked as such), `### Quality bar` and \
         `### Acceptance criteria` (conditions that a test can check, with real values)."
    )
}

fn fault_in(part: &Part<'_>) -> Option<String> {
    let is_empty = |name: &&&str| part.block(name, &SECTIONS).is_none_or(|block| block.body().is_empty());
    let is_source = |word: &&str| {
        let path = RepoPath::new(word.trim_matches(|c: char| !c.is_alphanumeric()));
        word.contains('/') && !word.contains("://") && path.is_ok_and(|path| crate::spec::names::is_program(&path))
    };
    let text = part.text();
    (SECTIONS[..4].iter().find(is_empty).map(|name| format!("`### {name}` is missing or empty")))
        .or_else(|| {
            ["TBD", "TODO:", "FIXME", "???"]
                .iter()
                .find(|mark| text.contains(**mark))
                .map(|mark| format!("`{mark}` is a placeholder; decide"))
        })
        .or_else(|| text.contains("```").then(|| "a brief holds no code block".to_owned()))
        .or_else(|| {
            text.split_whitespace().find(is_source).map(|path| format!("a brief names no source file, as in {path}"))
        })
}

fn handed_in(ticket: &Ticket, known: &[Feature], has_prior_art: bool) -> Result<Briefs, String> {
    let page = Page::new(crew::path("plan.md"), ticket.text(FileKind::Plan)?);
    let plan = Plan::parse(page, known).map_err(|problem| problem.to_string())?;
    let sections = plan::sections(&plan.page);
    if sections.is_empty()
        || plan.features.iter().any(|feature| feature.status != Status::Pending || feature.title.is_empty())
    {
        return Err(
            "Write at least one feature, each under `## Feature N: Title` and with the status `pending`.".to_owned()
        );
    }
    let faults: Vec<String> = sections
        .iter()
        .filter_map(|(number, _, part)| Some(format!("Feature {number}: {}.", fault_in(part)?)))
        .collect();
    let prior_art = has_prior_art.then(|| ticket.text(FileKind::Notes)).transpose()?;
    let words = prior_art
        .as_deref()
        .unwrap_or_default()
        .split_whitespace()
        .filter(|word| word.contains(char::is_alphanumeric))
        .count();
    let excess = (words > MAX_PRIOR_ART_WORDS)
        .then(|| format!("The prior art has {words} words, and may have {MAX_PRIOR_ART_WORDS}."));
    if !faults.is_empty() || excess.is_some() {
        return Err(faults.into_iter().chain(excess).collect::<Vec<_>>().join("\n"));
    }
    let text = sections.iter().map(|(.., part)| part.text().trim()).collect::<Vec<_>>().join("\n\n") + "\n";
    Ok(Briefs { text, titles: plan.features.iter().map(Feature::to_string).collect(), prior_art })
}

/// With `earlier`, prior art is wanted too, and both start from that.
fn draft(
    script: &mut Script<'_>,
    known: &[Feature],
    request: Document,
    demand: &str,
    earlier: Option<&Briefs>,
    check: impl Fn(&Briefs) -> Result<(), String>,
) -> Flow<Briefs> {
    let order = |context: &Context<'_>| {
        let first = known.iter().map(|feature| feature.number).max().unwrap_or(0) + 1;
        let so_far = read_text(context.project, plan::FILE).filter(|_| !known.is_empty());
        let so_far = so_far.map(|text| {
            loose(
                FileKind::Plan,
                "so-far.md",
                "The features that are planned already. Yours may depend on them.",
                Some(text),
            )
        });
        let inputs = [request].into_iter().chain(so_far).chain(crew::guidance(context)).collect();
        let text = earlier.map(|briefs| briefs.text.clone()).filter(|text| !text.is_empty());
        let prior_art =
            earlier.map(|briefs| loose(FileKind::Notes, "prior-art.md", PRIOR_ART_FORMAT, briefs.prior_art.clone()));
        let outputs = [loose(FileKind::Plan, "plan.md", format(first), text)].into_iter().chain(prior_art).collect();
        let task = format!("{TASK}{demand}\n\n{}", rules::briefing(context.project));
        Ok(crew::study(context, Role::Analyst, &context.config.models.analyst, task, Contents::default())
            .about("the plan", inputs, outputs))
    };
    script.agent("planner", order, |_, ticket| {
        Ok(handed_in(ticket, known, earlier.is_some()).and_then(|briefs| check(&briefs).map(|()| briefs)))
    })
}

fn save(context: &Context<'_>, changeset: &mut Changeset<'_>, briefs: &Briefs) -> Result<()> {
    let project = context.project;
    let mut page = Page::open(project, &crew::path(plan::FILE))?;
    if page.text.trim().is_empty() {
        page.append("# Plan");
    }
    page.append(&briefs.text);
    Plan::parse(page, &[])?.page.save(changeset);
    if !project.path(rules::FILE).exists() {
        changeset.set(&crew::path(rules::FILE), Some(rules::first_text()));
    }
    if let Some(prior_art) = &briefs.prior_art {
        for path in [PRIOR_ART, DRAFT] {
            read_text(project, path).map(|old| archive(project, &crew::path(path), old.as_bytes())).transpose()?;
        }
        changeset.set(&crew::path(PRIOR_ART), Some(prior_art.clone()));
        changeset.set(&crew::path(DRAFT), None);
    }
    Ok(())
}

/// Writes the plan. Gives a sentence on it, and whether the person wants it built now.
pub fn from_draft(script: &mut Script<'_>, known: &[Feature], request: &str, may_build: bool) -> Flow<(String, bool)> {
    let (mut briefs, mut wishes) = (Briefs::default(), Vec::new());
    let is_wanted = loop {
        let script = &mut script.within(format_args!("plan {}", wishes.len()));
        let demand = if wishes.is_empty() {
            String::new()
        } else {
            format!("\n\nThe user read the plan under \"Write\", and asks for this:{}", bullets(&wishes))
        };
        briefs = draft(script, known, interview::document(request), &demand, Some(&briefs), |_| Ok(()))?;
        if !may_build {
            break false;
        }
        let checkpoint = |context: &Context<'_>| {
            let gates = stacks::detect(context.project.root(), &Default::default(), &context.config)?;
            let gates = gates
                .iter()
                .map(|gate| if gate.command.is_ok() { gate.to_string() } else { format!("missing: {gate}") });
            let question = format!(
                "Build {}?\n\n{}\n\nGates:{}",
                counted(briefs.titles.len(), "new feature"),
                head(&briefs.text, 200),
                bullets(gates)
            );
            let options = [
                ("yes", "Yes, build it"),
                ("edit", "Change the plan; I will say how"),
                ("no", "Save the plan, and stop"),
            ];
            Ok(Checkpoint::new(0, "the plan", question, &options, briefs.text.as_bytes()).with_free_text("edit"))
        };
        let answer = script.ask("build", checkpoint)?;
        match answer.text.filter(|_| answer.option == "edit") {
            Some(wish) => wishes.push(flat(&wish)),
            None => break answer.option == "yes",
        }
    };
    crew::write(script, "the plan", |context, changeset| save(context, changeset, &briefs))?;
    Ok((format!("{} has {}.", plan::FILE, counted(briefs.titles.len(), "new feature")), is_wanted))
}

pub fn add(script: &mut Script<'_>, known: &[Feature], words: &str) -> Flow<String> {
    if words.is_empty() {
        return refuse("Say what to add: `/unslop:ship add WORDS`.".to_owned());
    }
    let (mut needed, mut fault) = (Vec::new(), "");
    for round in (0..).take_while(|_| !known.is_empty()) {
        let question = format!("Which features must be shipped before this one?{fault}{}", head(&bullets(known), 100));
        let options = [("none", "None"), ("these", "I will give their numbers")];
        let answer = script.ask(&format!("dependencies {round}"), |_| {
            Ok(Checkpoint::new(0, "the plan", question, &options, b"").with_free_text("these"))
        })?;
        let numbers = plan::numbers_in(answer.text.as_deref().filter(|_| answer.option == "these").unwrap_or_default());
        match numbers
            .filter(|numbers| numbers.iter().all(|number| known.iter().any(|feature| feature.number == *number)))
        {
            Some(numbers) => needed = numbers,
            None => {
                fault = " Give numbers from this list, as in `1, 3`.";
                continue;
            }
        }
        break;
    }
    let value = if needed.is_empty() {
        "none".to_owned()
    } else {
        needed.iter().map(|number| format!("Feature {number}")).collect::<Vec<_>>().join(", ")
    };
    let request = loose(FileKind::Request, "request.md", "What the user asks for.", Some(words.to_owned()));
    let is_one =
        |briefs: &Briefs| if briefs.titles.len() == 1 { Ok(()) } else { Err("Write exactly one feature.".to_owned()) };
    let mut briefs =
        draft(script, known, request, &format!(" Write one feature. Its dependencies are: {value}."), None, is_one)?;

    // The dependencies are the person's, whatever the planner wrote.
    let mut page = Page::new(crew::path("plan.md"), briefs.text);
    let whole = page.whole();
    let written =
        whole.field("Depends on").map(|(line, _)| (line.start..line.end(), format!("**Depends on:** {value}")));
    let change = written.or_else(|| {
        whole.field("Status").map(|(line, _)| (line.end()..line.end(), format!("\n**Depends on:** {value}")))
    });
    page.replace(change);
    briefs.text = page.text;
    crew::write(script, "the plan", |context, changeset| save(context, changeset, &briefs))?;
    Ok(format!("Added to {}: {}. /unslop:ship builds it.", plan::FILE, listed(&briefs.titles)))
}
