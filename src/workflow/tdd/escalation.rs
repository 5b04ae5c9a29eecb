//! The only way to change a frozen file: the developer asks, it is logged, and the person decides.

use serde::{Deserialize, Serialize};

use super::feature::{Feature, Phase};
use super::scenarios::Scenarios;
use crate::project::text::{diff, flat, head};
use crate::project::{self, RepoPath};
use crate::run::script::{Flow, Script};
use crate::run::{Checkpoint, Document, Ticket};
use crate::workflow::escalation_file;

const FORMAT: &str = "Only to escalate, which interrupts the user. YAML with `file` (the frozen file's path in the project), `reason` (why no \
    correct code can do without the change) and `change` (what should change, exactly).";

#[derive(Clone, Serialize, Deserialize)]
pub struct Escalation {
    pub file: RepoPath,
    reason: String,
    change: String,
    /// As they would be afterwards.
    pub scenarios: Scenarios,
}

#[derive(Deserialize)]
struct Written {
    #[serde(alias = "test_file")]
    file: String,
    reason: String,
    #[serde(alias = "proposed_diff")]
    change: String,
}

pub fn documents(scenarios: &Scenarios) -> Vec<Document> {
    let mut documents = vec![escalation_file::document(FORMAT)];
    documents.extend(
        scenarios
            .documents("A copy of the scenarios. Edit it only with an escalation, if a scenario itself must change."),
    );
    documents
}

impl Escalation {
    pub fn handed_in(ticket: &Ticket, scenarios: &Scenarios) -> Result<Option<Self>, String> {
        let Some(Written { file, reason, change }) = escalation_file::handed_in(ticket)? else { return Ok(None) };
        let root = ticket.site.as_ref().map(|site| format!("{}/", site.root.display())).unwrap_or_default();
        let file = RepoPath::default()
            .join_written(file.trim_start_matches(&root))
            .map_err(|_| "`file` must be a path in the project.".to_owned())?;
        Ok(Some(Self { file, reason, change, scenarios: scenarios.handed_in(ticket)? }))
    }

    pub fn describe(&self) -> String {
        let change: String = self.change.trim().lines().map(|line| format!("    {line}\n")).collect();
        format!("File: {}\nReason: {}\nChange:\n{change}", self.file, flat(&self.reason))
    }

    /// Whether the person approves, and a sentence on that for the developer.
    pub fn decide(
        &self,
        script: &mut Script<'_>,
        feature: &Feature,
        before: &Scenarios,
        number: usize,
    ) -> Flow<(bool, String)> {
        let amendment = diff("scenarios", &before.text(), "amended", &self.scenarios.text());
        let text = format!(
            "{}\n{}",
            self.describe(),
            if amendment.is_empty() { "The scenarios stay as they are.\n" } else { &amendment }
        );
        let report = format!(".tdd/reports/escalation_{number}.md");
        let log = |decision: &str| format!("# Escalation {number}\n\n{text}\n{decision} ({})\n", project::now());
        script.once("log", |context| feature.write(context.project, &report, &log("Awaiting a decision")))?;
        feature.enter(script, Phase::Escalated)?;

        let question =
            format!("Escalation {number} of {}: may {} be changed?\n{}", feature.slug, self.file, head(&text, 200));
        let options =
            [("approve", "Yes; amend the tests, in a new red commit"), ("reject", "No; the code must meet them")];
        let answer = script
            .ask("escalation", |_| Ok(Checkpoint::new(0, super::ESCALATION, question, &options, text.as_bytes())))?;
        let is_approved = answer.option == "approve";
        let outcome = if is_approved { "approved, and has been made" } else { "rejected; do not ask for it again" };
        let words = answer.relayed().unwrap_or_default();
        let ruling = format!("The change to {} was {outcome}.{words}", self.file);
        script.once("ruling", |context| feature.write(context.project, &report, &log(&ruling)))?;
        Ok((is_approved, ruling))
    }
}
