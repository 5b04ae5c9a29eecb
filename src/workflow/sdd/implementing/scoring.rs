//! The form of a phase's review, and the score that follows from it.

use std::collections::BTreeMap;

use crate::workflow::crew::prose::key;
use crate::workflow::crew::rubric::{Form, Priority, Report};
use crate::workflow::sdd::criteria::{Criteria, Importance, Item};
use crate::workflow::sdd::process::Phase;

/// Each criterion, its weight, and what it asks.
const QUALITY: [(&str, f64, &str); 6] = [
    ("duplication", 0.20, "Is each piece of logic written once, and what exists reused?"),
    ("naming", 0.15, "Do the names say what things are?"),
    ("architecture", 0.20, "Does it keep to the task's architecture and the project's layers?"),
    ("control flow and errors", 0.20, "Is the flow plain, and is no error lost?"),
    ("economy", 0.15, "Is there no more code than the job needs?"),
    ("data flow", 0.10, "Is it clear where data comes from, and what changes it?"),
];
const PER_PITFALL: f64 = 0.25;

/// The criteria that are due in one phase.
pub struct Due<'a> {
    items: Vec<&'a Item>,
    rubric: Vec<&'a (String, f64)>,
    /// The regular checks that only a judge can see to.
    checks: Vec<(String, String)>,
}

impl<'a> Due<'a> {
    pub fn new(criteria: &'a Criteria, phase: &Phase, is_last: bool) -> Self {
        let unrun = criteria.split_checks().1.into_iter().filter(|_| is_last);
        Self {
            items: criteria.checklist.iter().filter(|item| phase.checklist.contains(&item.id)).collect(),
            rubric: criteria.rubric.iter().filter(|(name, _)| phase.rubric.contains(name)).collect(),
            checks: unrun.zip(1..).map(|(text, number)| (format!("regular check {number}"), text.clone())).collect(),
        }
    }

    /// A criterion of the task's that has the name of a general one stands for both.
    fn quality(&self) -> impl Iterator<Item = (&str, f64, &str)> {
        QUALITY.into_iter().map(|(name, weight, question)| {
            (self.rubric.iter().find(|(own, _)| key(own) == key(name)).map_or(name, |(own, _)| own), weight, question)
        })
    }

    pub fn form(&self, steps: Vec<String>) -> Form {
        let own = self
            .rubric
            .iter()
            .map(|(name, _)| (name.clone(), "As the task's Rubric Score Definitions say.".to_owned()));
        let general = self.quality().filter(|(name, ..)| self.rubric.iter().all(|(own, _)| own != name));
        let question = |item: &&Item| {
            let sense = if item.importance == Importance::Pitfall {
                "A pitfall: `met` is true if it was avoided. "
            } else {
                ""
            };
            (item.id.clone(), format!("{sense}{}", item.question))
        };
        Form {
            scores: own.chain(general.map(|(name, _, question)| (name.to_owned(), question.to_owned()))).collect(),
            checks: self.items.iter().map(question).chain(self.checks.clone()).collect(),
            steps,
        }
    }

    /// The mean of how well it meets the task and how good the code is, less each kind of waste.
    pub fn score(&self, report: &Report, is_red: bool) -> f64 {
        let is_unmet = |name: &String| report.checks.get(name).is_some_and(|(is_met, _)| !is_met);
        let missed =
            |importance| self.items.iter().filter(|item| item.importance == importance && is_unmet(&item.id)).count();
        let pitfalls = PER_PITFALL * missed(Importance::Pitfall) as f64;
        let cap = if missed(Importance::Essential) > 0 {
            1.0
        } else if missed(Importance::Important) > 0 {
            2.0
        } else {
            5.0
        };
        let general = report.mean(self.quality().map(|(name, weight, _)| (name, weight))).unwrap_or(1.0);
        let has_failed =
            is_red || missed(Importance::Essential) > 0 || self.checks.iter().any(|(name, _)| is_unmet(name));
        let spec = if has_failed {
            1.0
        } else {
            report.mean(self.rubric.iter().map(|(name, weight)| (name.as_str(), *weight))).unwrap_or(general)
        };

        let mut wastes: BTreeMap<&String, Priority> = BTreeMap::new();
        for (kind, priority) in
            report.findings.iter().filter_map(|finding| Some((finding.waste.as_ref()?, finding.priority)))
        {
            wastes.entry(kind).and_modify(|worst| *worst = priority.max(*worst)).or_insert(priority);
        }
        let waste: f64 = wastes.values().map(|priority| [0.05, 0.10, 0.25, 0.50][*priority as usize]).sum();
        (((spec - pitfalls).max(1.0) + (general.min(cap) - pitfalls).max(1.0)) / 2.0 - waste).max(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::crew::rubric::Finding;

    #[test]
    fn the_score_follows_from_the_due_rows_the_misses_and_the_waste() {
        let kinds = [Importance::Essential, Importance::Important, Importance::Optional, Importance::Pitfall];
        let checklist = kinds
            .map(|importance| Item { id: format!("{importance:?}"), question: String::new(), importance })
            .to_vec();
        let rubric = vec![("A".to_owned(), 0.1), ("B".to_owned(), 0.3), ("Later".to_owned(), 0.6)];
        let criteria = Criteria { checklist, rubric, ..Criteria::default() };
        let ids = criteria.checklist.iter().map(|item| item.id.clone()).collect();
        let phase = Phase {
            number: 1,
            reviewer: None,
            checklist: ids,
            rubric: vec!["A".into(), "B".into()],
            is_reviewed: false,
        };
        let due = Due::new(&criteria, &phase, false);
        let score = |missed: &str, wastes: &[(&str, Priority)], is_red: bool| {
            let form = due.form(Vec::new());
            let waste = |(kind, priority): &(&str, Priority)| Finding {
                priority: *priority,
                description: String::new(),
                breaks_requirement: false,
                step: None,
                waste: Some((*kind).to_owned()),
            };
            let report = Report {
                scores: form
                    .scores
                    .into_iter()
                    .map(|(name, _)| (name.clone(), (if name == "A" { 2.0 } else { 4.0 }, String::new())))
                    .collect(),
                checks: form
                    .checks
                    .into_iter()
                    .map(|(name, _)| (name.clone(), (name != missed, String::new())))
                    .collect(),
                findings: wastes.iter().map(waste).collect(),
            };
            (due.score(&report, is_red) * 100.0).round() / 100.0
        };
        assert_eq!(
            ["", "Optional", "Pitfall", "Important", "Essential"].map(|missed| score(missed, &[], false)),
            [3.75, 3.75, 3.5, 2.75, 1.0]
        );
        assert_eq!(score("", &[], true), 2.5);
        assert_eq!(
            score("", &[("motion", Priority::Low), ("motion", Priority::High), ("defects", Priority::Medium)], false),
            3.4
        );
    }
}
