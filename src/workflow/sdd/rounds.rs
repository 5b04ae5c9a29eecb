//! Making and judging until the score is enough. The judge never learns what that is, and the person decides on what never gets there.

use std::fmt;

use super::options::Options;
use super::task::Task;
use crate::project::text::{counted, flat, head};
use crate::project::{self, files};
use crate::run::Checkpoint;
use crate::run::script::{Flow, Halt, Script};
use crate::workflow::crew::bullets;
use crate::workflow::crew::prose::key;
use crate::workflow::crew::rubric::{Finding, Form, Priority, Report};

const REPORTS: &str = ".specs/reports";
const DEFAULT_ROUNDS: usize = 3;
/// Below this, nothing is let through.
pub const FLOOR: f64 = 3.0;

#[derive(Clone, Copy)]
pub struct Bar {
    pub target: f64,
    /// The least that is let through when only small things are wrong.
    pub floor: Option<f64>,
    pub rounds: usize,
    /// The person looks at each result.
    pub is_watched: bool,
}

#[derive(Clone, Default)]
pub struct Assessment {
    /// `None` where a check either holds or does not.
    pub score: Option<f64>,
    pub report: Report,
    /// What no score makes up for.
    pub faults: Vec<String>,
}

/// Why something is made again.
#[derive(Default)]
pub struct Redo {
    pub assessment: Assessment,
    pub words: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ruling {
    Passed(Option<f64>),
    /// Below the target, with only small things wrong.
    Tolerated(f64),
    /// Failed, and accepted by the person.
    Waived(Option<f64>),
    Unjudged,
}

pub struct Finished<T> {
    pub made: T,
    pub ruling: Ruling,
    /// The person wants the run to end once this is saved.
    pub is_last: bool,
}

impl Bar {
    pub fn new(options: &Options, target: f64, floor: f64, is_watched: bool) -> Self {
        Self {
            target,
            floor: (!options.strict).then_some(floor),
            rounds: options.max_iterations.unwrap_or(DEFAULT_ROUNDS),
            is_watched,
        }
    }

    fn rule(&self, Assessment { score, report, faults }: &Assessment) -> Option<Ruling> {
        let worst = report.findings.iter().map(|finding| finding.priority).max();
        let is_small =
            worst <= Some(Priority::Medium) && report.findings.iter().all(|finding| !finding.breaks_requirement);
        let is_grave = |finding: &Finding| {
            finding.priority == Priority::Critical || (finding.priority == Priority::High && finding.breaks_requirement)
        };
        // Scores are shown to two places, and judged as shown.
        match score.map(|score| (score * 100.0).round() / 100.0) {
            _ if !faults.is_empty() || report.findings.iter().any(is_grave) => None,
            Some(score) if score < self.target => {
                self.floor.filter(|floor| score >= *floor && is_small).map(|_| Ruling::Tolerated(score))
            }
            score => Some(Ruling::Passed(score)),
        }
    }
}

fn scored(score: Option<f64>) -> String {
    score.map(|score| format!(" with {score:.2}")).unwrap_or_default()
}

impl fmt::Display for Ruling {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Passed(score) => write!(formatter, "passed{}", scored(score)),
            Self::Tolerated(score) => {
                write!(formatter, "below the target with {score:.2}, and let through as only small things are wrong")
            }
            Self::Waived(score) => write!(formatter, "FAILED{}, and you accepted it", scored(score)),
            Self::Unjudged => formatter.write_str("not judged"),
        }
    }
}

impl Assessment {
    fn has_only_nits(&self) -> bool {
        self.report.findings.iter().map(|finding| finding.priority).max() == Some(Priority::Low)
    }

    /// All that is wrong.
    pub fn complaints(&self) -> Vec<String> {
        let unmet = self.report.unmet().map(|(name, evidence)| format!("{name} is not met: {evidence}"));
        let findings = self.report.findings.iter().map(ToString::to_string);
        let mut all: Vec<String> = self.faults.iter().cloned().chain(unmet).chain(findings).collect();
        all.dedup();
        all
    }
}

impl Redo {
    /// For the end of a task.
    pub fn briefing(&self, complaints: Vec<String>) -> String {
        let words = self.words.iter().map(|words| format!("\n\nThe user asks for this: {words}"));
        let complaints =
            (!complaints.is_empty()).then(|| format!("\n\nThe judge sends it back:{}", bullets(complaints)));
        complaints.into_iter().chain(words).collect()
    }
}

/// A report that the judge of a task must write again.
pub fn read(form: &Form, ticket: &crate::run::Ticket) -> Result<Report, String> {
    let report = form.read(ticket)?;
    if !report.scores.is_empty() && report.scores.values().all(|(score, _)| *score == 5.0) {
        return Err("A report of nothing but 5s is not accepted. Look again for what could be better, and score that."
            .to_owned());
    }
    let said = key(&[report.lines(), report.findings.iter().map(ToString::to_string).collect()].concat().concat());
    match ["passthreshold", "passingthreshold", "qualitythreshold", "scorethreshold", "verdictpass", "verdictfail"]
        .iter()
        .any(|words| said.contains(words))
    {
        true => Err("Say nothing of a threshold or a verdict. Those are the binary's.".to_owned()),
        false => Ok(report),
    }
}

/// `round` makes the thing, or makes it again, and judges it. `shown` is what the person sees of it.
pub fn until_passed<T>(
    script: &mut Script<'_>,
    (task, subject): (&Task, &str),
    bar: &Bar,
    mut round: impl FnMut(&mut Script<'_>, Option<&Redo>) -> Flow<(T, Option<Assessment>)>,
    shown: impl Fn(&T) -> String,
) -> Flow<Finished<T>> {
    let (mut redo, mut was_tolerable) = (None, false);
    for number in 1_usize.. {
        let script = &mut script.within(format_args!("round {number}"));
        let (made, assessment) = round(script, redo.as_ref())?;
        let (is_spent, text) = (number >= bar.rounds, shown(&made));
        let ruling = assessment.as_ref().map_or(Some(Ruling::Unjudged), |assessment| bar.rule(assessment));
        // What is let through first gets one more round, unless all that is wrong is of low priority.
        let has_only_nits = assessment.as_ref().is_some_and(Assessment::has_only_nits);
        let is_tolerable = matches!(ruling, Some(Ruling::Tolerated(_)));
        let ruling = ruling.filter(|_| !is_tolerable || was_tolerable || is_spent || has_only_nits);
        was_tolerable |= is_tolerable;

        let place = format!("{REPORTS}/{}-{}-{number}.md", task.name(), key(subject));
        if let Some(assessment) = &assessment {
            script.once("report", |context| {
                context.project.private_dir(REPORTS)?;
                let (scores, complaints) = (bullets(assessment.report.lines()), bullets(assessment.complaints()));
                let report = format!(
                    "# {subject}, round {number}{}\n\n{}\n{scores}\n\n## To mend\n{complaints}\n\n{text}\n",
                    scored(assessment.score),
                    project::now()
                );
                files::write(&context.project.path(&place), report.as_bytes())
            })?;
        }
        let assessment = assessment.unwrap_or_default();
        if let (Some(ruling), false) = (ruling, bar.is_watched) {
            return Ok(Finished { made, ruling, is_last: false });
        }
        let mut words = None;
        if bar.is_watched || is_spent {
            let (state, go_on) = match ruling {
                Some(ruling) => (ruling.to_string(), ("continue", "Go on")),
                None if is_spent => (
                    format!("has not passed after {}{}", counted(number, "round"), scored(assessment.score)),
                    ("retry", "Try once more"),
                ),
                None => (format!("has not passed yet{}", scored(assessment.score)), ("continue", "Go on, and mend it")),
            };
            let question = format!(
                "{subject} of {task}: {state}. What now?{}\n\n{}",
                head(&bullets(assessment.complaints()), 60),
                head(&text, 200)
            );
            let waiver = (ruling.is_none() && is_spent).then_some(("accept", "Accept it as it is"));
            let options =
                [Some(go_on), Some(("feedback", "Do it again; I will say how")), waiver, Some(("stop", "Stop here"))];
            let options: Vec<_> = options.into_iter().flatten().collect();
            let answer = script.ask("what now", |_| {
                Ok(Checkpoint::new(0, subject, question.trim_end().to_owned(), &options, text.as_bytes())
                    .with_free_text("feedback"))
            })?;
            match (answer.option.as_str(), ruling) {
                ("accept", _) => {
                    return Ok(Finished { made, ruling: Ruling::Waived(assessment.score), is_last: false });
                }
                (choice @ ("continue" | "stop"), Some(ruling)) => {
                    return Ok(Finished { made, ruling, is_last: choice == "stop" });
                }
                ("stop", None) => {
                    return Err(Halt::Failed(format!("{subject} {state}, and you stopped. See {place}.")));
                }
                _ => words = answer.text.map(|words| flat(&words)),
            }
        }
        redo = Some(Redo { assessment: if ruling.is_some() { Assessment::default() } else { assessment }, words });
    }
    unreachable!("the rounds never end")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_small_faults_are_let_through_below_the_target() {
        let ruled = |floor: Option<f64>, score: f64, priority: Priority, breaks_requirement: bool, is_red: bool| {
            let findings =
                vec![Finding { priority, description: String::new(), breaks_requirement, step: None, waste: None }];
            let faults = Vec::from_iter(is_red.then(String::new));
            let bar = Bar { target: 4.0, floor, rounds: 3, is_watched: false };
            bar.rule(&Assessment { score: Some(score), report: Report { findings, ..Report::default() }, faults })
        };
        assert!(ruled(None, 3.999, Priority::High, false, false) == Some(Ruling::Passed(Some(4.0))));
        assert!(ruled(Some(3.0), 3.0, Priority::Medium, false, false) == Some(Ruling::Tolerated(3.0)));
        let refused = [
            ruled(None, 3.9, Priority::Low, false, false),
            ruled(Some(3.0), 2.9, Priority::Low, false, false),
            ruled(Some(3.0), 3.9, Priority::High, false, false),
            ruled(Some(3.0), 3.9, Priority::Low, true, false),
            ruled(Some(3.0), 4.9, Priority::Low, false, true),
            ruled(Some(3.0), 4.9, Priority::High, true, false),
            ruled(Some(3.0), 4.9, Priority::Critical, false, false),
        ];
        assert!(refused.iter().all(Option::is_none));
    }
}
