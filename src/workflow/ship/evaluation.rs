//! The judge's five scores, and the verdict that follows from them.

use std::fmt;

use anyhow::Result;

use crate::policy::Role;
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context, Document};
use crate::workflow::crew::changes::Changes;
use crate::workflow::crew::inspection::Inspection;
use crate::workflow::crew::rubric::{Form, Report, asked};
use crate::workflow::crew::{self, bullets, rules};

const TASK: &str = "Grade a change. Your copy of the project has it; the diff shows it. Look hardest for what its author would rather you \
    missed: a requirement that is not met, tests that assert little or mock the project's own code, assertions that were weakened, inputs that \
    are special-cased, and breaches of the advisory rules. A 3 is sound work as the form describes it; 2 needs mending; 1 is wrong at the root, \
    and better begun again; 4 and 5 are better than was asked.";
const DIMENSIONS: [(&str, &str); 5] = [
    ("correctness", "3: it meets every requirement."),
    ("design", "3: it follows the project's existing patterns."),
    ("code quality", "3: it is easy to read."),
    ("test quality", "3: the normal paths and the basic errors are tested."),
    ("security", "3: it has no weakness that you know of."),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Reject,
    Revise,
    Ship,
}

pub struct Grade(Report);

impl Grade {
    pub fn verdict(&self) -> Verdict {
        match self.0.scores.values().map(|(score, _)| *score).fold(f64::MAX, f64::min) {
            ..2.0 => Verdict::Reject,
            ..3.0 => Verdict::Revise,
            _ => Verdict::Ship,
        }
    }

    pub fn findings(&self) -> String {
        bullets(&self.0.findings)
    }

    /// The evidence too.
    pub fn in_full(&self) -> String {
        bullets(self.0.lines()) + &self.findings()
    }

    /// The scores, with praise if they earn it.
    pub fn scores(&self) -> String {
        let score = |(name, _): &(&str, &str)| Some(format!("{name} {}", self.0.scores.get(*name)?.0));
        let is_excellent =
            self.verdict() == Verdict::Ship && self.0.mean(DIMENSIONS.map(|(name, _)| (name, 1.0))) >= Some(4.0);
        DIMENSIONS.iter().filter_map(score).collect::<Vec<_>>().join(", ")
            + if is_excellent { "; excellent work" } else { "" }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// `exhibit` gives what was asked for, the change, and the project with that change.
pub fn grade(
    script: &mut Script<'_>,
    subject: &str,
    inspection: &Inspection,
    exhibit: impl FnOnce(&Context<'_>) -> Result<(Vec<Document>, Changes, Contents)>,
) -> Flow<Grade> {
    let form = Form { scores: asked(DIMENSIONS), ..Form::default() };
    let order = |context: &Context<'_>| {
        let (mut inputs, changes, copy) = exhibit(context)?;
        inputs.push(changes.document("The change, and nothing else."));
        inputs.extend(crew::guidance(context));
        let task = format!("{TASK}\n\n{}\n\n{}", inspection.briefing(), rules::briefing(context.project));
        Ok(crew::study(context, Role::Judge, &context.config.models.judge, task, copy).about(
            subject,
            inputs,
            vec![form.document()],
        ))
    };
    script.agent("grade", order, |_, ticket| Ok(form.read(ticket))).map(Grade)
}
