//! The scenarios: drafted by an agent that changes nothing, read by a Gherkin parser, approved by the person.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::feature::{Feature, Phase};
use crate::policy::Role;
use crate::project::text::{flat, head};
use crate::project::{Project, RepoPath, files};
use crate::run::landing::archive;
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Checkpoint, Contents, Context, Document, FileKind, Order, Ticket};
use crate::workflow::facts::{loose, read_text};

const TASK: &str = "Write the Gherkin scenarios for the task. Look at the project first, so that they use its words and fit what exists. \
    Give each scenario one behaviour that a test can observe and that the code does not have yet, under a name of its own, with concrete \
    values. Cover the errors and limits that the task implies, and nothing that it does not ask for. Name no function, class or file \
    unless callers use it. Open with a comment of two to four lines on your reasoning.";

/// The text of each `.feature` file, by its name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scenarios(pub BTreeMap<String, String>);

pub struct Scenario {
    /// The file's stem, a colon, and the name.
    pub id: String,
    pub name: String,
    pub file: String,
}

impl Scenarios {
    fn on_disk(project: &Project, feature: &Feature) -> Self {
        let names =
            files::names_in(&feature.path(project, "gherkin")).into_iter().filter(|name| name.ends_with(".feature"));
        Self(
            names
                .filter_map(|name| Some((name.clone(), read_text(project, feature.place(&format!("gherkin/{name}")))?)))
                .collect(),
        )
    }

    /// Writes the files that differ from `replaced`. Gives a remark on each that the person had edited meanwhile.
    pub fn save(&self, project: &Project, feature: &Feature, replaced: &Self) -> Result<Vec<String>> {
        let (on_disk, mut remarks) = (Self::on_disk(project, feature), Vec::new());
        for (name, text) in self.0.iter().filter(|(name, text)| replaced.0.get(*name) != Some(text)) {
            let file = format!("gherkin/{name}");
            if let Some(theirs) = on_disk.0.get(name).filter(|old| *old != text && replaced.0.get(name) != Some(old)) {
                let place = archive(project, &RepoPath::new(&feature.place(&file))?, theirs.as_bytes())?;
                remarks.push(format!("{name} was replaced while it held edits of yours; that text is in {place}."));
            }
            feature.write(project, &file, text)?;
        }
        Ok(remarks)
    }

    pub fn remark_on_edits(&self, project: &Project, feature: &Feature) -> Option<String> {
        let (on_disk, place) = (Self::on_disk(project, feature), feature.place("gherkin/"));
        (on_disk != *self && !on_disk.0.is_empty()).then(|| {
            format!("The scenarios in {place} were edited after you approved them; no test covers those edits.")
        })
    }

    /// The error names the file and the line.
    pub fn parse(&self) -> Result<Vec<Scenario>, String> {
        let mut all: Vec<Scenario> = Vec::new();
        for (file, text) in &self.0 {
            let feature = gherkin::Feature::parse(text, gherkin::GherkinEnv::default())
                .map_err(|error| format!("{file} is not Gherkin: {}", flat(&error.to_string())))?;
            for scenario in feature.scenarios.iter().chain(feature.rules.iter().flat_map(|rule| &rule.scenarios)) {
                let (name, line) = (flat(&scenario.name), scenario.position.line);
                if name.is_empty()
                    || scenario.steps.is_empty()
                    || all.iter().any(|known| known.file == *file && known.name.eq_ignore_ascii_case(&name))
                {
                    return Err(format!("{file}:{line}: each scenario needs steps, and a name of its own."));
                }
                all.push(Scenario {
                    id: format!("{}:{name}", file.trim_end_matches(".feature")),
                    name,
                    file: file.clone(),
                });
            }
        }
        Some(all).filter(|all| !all.is_empty()).ok_or("There is no scenario.".to_owned())
    }

    pub fn documents(&self, about: &str) -> Vec<Document> {
        self.0
            .iter()
            .map(|(name, text)| {
                loose(FileKind::Scenarios, name, about, Some(text.clone()).filter(|text| !text.is_empty()))
            })
            .collect()
    }

    /// The same files, as the agent left them.
    pub fn handed_in(&self, ticket: &Ticket) -> Result<Self, String> {
        let texts = self
            .0
            .keys()
            .zip(ticket.outputs(FileKind::Scenarios))
            .map(|(name, file)| Ok((name.clone(), file.required_text()?)));
        let handed = Self(texts.collect::<Result<_, String>>()?);
        handed.parse().map(|_| handed)
    }

    pub fn text(&self) -> String {
        self.0.values().cloned().collect::<Vec<_>>().join("\n")
    }
}

pub fn task_document(task: &str) -> Document {
    loose(FileKind::Request, "task.md", "The task, in the user's words.", Some(task.to_owned()))
}

/// Gives the approved scenarios, and remarks for the summary.
pub fn agree(script: &mut Script<'_>, feature: &Feature, task: &str) -> Flow<(Scenarios, Vec<String>)> {
    let mut remarks = Vec::new();
    let mut scenarios: Scenarios = script.once("found", |context| Ok(Scenarios::on_disk(context.project, feature)))?;
    let (mut wishes, mut needs_draft) = (String::new(), scenarios.0.is_empty());
    if needs_draft {
        scenarios.0.insert(format!("{}.feature", feature.slug), String::new());
    }
    for version in 0.. {
        let script = &mut script.within(format_args!("scenarios {version}"));
        let fault = scenarios.parse().err().filter(|_| !needs_draft);
        if needs_draft || fault.is_some() {
            wishes.extend(fault.map(|fault| format!("\n- Mend this, and change nothing else: {fault}")));
            feature.enter(script, Phase::DraftingGherkin)?;
            let order = |context: &Context<'_>| {
                let wishes = if wishes.is_empty() {
                    String::new()
                } else {
                    format!("\n\nThe user read the draft under \"Write\", and asks for this:{wishes}")
                };
                let order = Order::new(Role::Analyst, &context.config.models.analyst, format!("{TASK}{wishes}"));
                Ok(Order {
                    tree: Some(Contents { is_committed: true, ..Contents::default() }),
                    ..order.about(
                        &feature.slug,
                        vec![task_document(task)],
                        scenarios.documents("The scenarios, in Gherkin."),
                    )
                })
            };
            let drafted: Scenarios = script.agent("draft", order, |_, ticket| Ok(scenarios.handed_in(ticket)))?;
            remarks.extend(script.once("save", |context| drafted.save(context.project, feature, &scenarios))?);
            scenarios = drafted;
        }
        feature.enter(script, Phase::AwaitingApproval)?;
        let count = scenarios.parse().map_err(Halt::Failed)?.len();
        let question = format!(
            "Approve these {count} scenarios for {}? They are in {}, where you may also edit them.\n\n{}",
            feature.slug,
            feature.place("gherkin/"),
            head(&scenarios.text(), 200)
        );
        let options = [("approve", "Approve, and write the tests"), ("revise", "Redraft them; I will say how")];
        let answer = script.ask("approval", |_| {
            Ok(Checkpoint::new(0, super::SCENARIOS, question, &options, scenarios.text().as_bytes())
                .with_free_text("revise"))
        })?;
        // An approval covers the text that was shown, so an edited one is shown in its turn.
        let now: Scenarios = script.once("edited", |context| Ok(Scenarios::on_disk(context.project, feature)))?;
        needs_draft = answer.option != "approve";
        if !needs_draft && (now == scenarios || now.0.is_empty()) {
            break;
        }
        wishes.extend(answer.text.filter(|_| needs_draft).map(|wish| format!("\n- {}", flat(&wish))));
        scenarios = if now.0.is_empty() { scenarios } else { now };
    }
    Ok((scenarios, remarks))
}
