//! Mason adds a test for each case. Each is tried alone, and kept only if it passes on the code and fails on its
//! mutant. Old tests are never rewritten, and no feedback quotes a test run.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::measuring::{self, Measurement};
use super::saboteur::Judged;
use super::specimen::Specimen;
use crate::freshness::stamping;
use crate::header::{self, Header, Product, hash};
use crate::mutation::{Mutant, Obstacle, Verdict};
use crate::policy::Role;
use crate::project::text;
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context, FileKind, Order, TRIES, Ticket};
use crate::syntax::{self, Symbols};
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::{self, loose};
use crate::workflow::mocking;

/// How many cases one agent gets.
const MAX_CASES: usize = 25;

/// The tests and the behaviour file as they grow.
#[derive(Clone, Serialize, Deserialize)]
pub struct Growth {
    pub behaviour: String,
    tests: String,
    pub added: usize,
}

#[derive(Serialize, Deserialize)]
struct Tried {
    growth: Growth,
    killed: Vec<Mutant>,
    /// By the place of its case: a test that was not kept, and why.
    faults: Vec<(usize, Option<String>, String)>,
}

struct Case {
    judged: Judged,
    draft: Option<String>,
    fault: Option<String>,
}

impl Growth {
    pub fn start(script: &mut Script<'_>, specimen: &Specimen) -> Flow<Self> {
        let behaviour =
            specimen.behaviour.text.clone().map_or_else(|| super::contract::project(script, specimen), Ok)?;
        Ok(Self { behaviour, tests: specimen.suite.text.clone().unwrap_or_default(), added: 0 })
    }

    /// Gives each case up to three tries, and notes in the measurement what the new tests catch.
    pub fn extend(
        &mut self,
        script: &mut Script<'_>,
        specimen: &Specimen,
        measurement: &mut Measurement,
        cases: &[Judged],
    ) -> Flow<()> {
        for (batch, cases) in cases.chunks(MAX_CASES).enumerate() {
            let mut cases: Vec<Case> =
                cases.iter().map(|judged| Case { judged: judged.clone(), draft: None, fault: None }).collect();
            for attempt in 0..TRIES {
                cases.retain(|case| measurement.open().any(|open| open.mutant == case.judged.mutant));
                if cases.is_empty() {
                    break;
                }
                let open: Vec<Mutant> = measurement.open().map(|one| one.mutant.clone()).collect();
                let tried: Tried = script.agent(
                    &format!("tests {batch}.{attempt}"),
                    |context| Ok(self.order(context, specimen, &cases)),
                    |context, ticket| self.review(context, specimen, &cases, open, ticket),
                )?;
                measurement.note_killed(&tried.killed);
                let again = |(place, draft, fault): (usize, _, _)| Case {
                    judged: cases[place].judged.clone(),
                    draft,
                    fault: Some(fault),
                };
                (cases, *self) = (tried.faults.into_iter().map(again).collect(), tried.growth);
            }
        }
        Ok(())
    }

    fn order(&self, context: &Context<'_>, specimen: &Specimen, cases: &[Case]) -> Order {
        let (path, is_new) = (&specimen.suite.path, self.tests.is_empty());
        let mut inputs =
            vec![loose(FileKind::Behaviour, "behaviour.yaml", "What the code promises.", Some(self.behaviour.clone()))];
        inputs.extend((!is_new).then(|| {
            loose(FileKind::Tests, path.name(), format!("Your tests so far, in {path}."), Some(self.tests.clone()))
        }));
        let output = |(number, case): (usize, &Case)| {
            let fault =
                case.fault.as_ref().map(|fault| format!(" Your last try was not kept: {fault}")).unwrap_or_default();
            loose(
                FileKind::Tests,
                &format!("case_{number}.{}", path.extension()),
                format!("A test that: {}{fault}", case.judged.case),
                case.draft.clone(),
            )
        };
        let mut outputs: Vec<_> = (1..).zip(cases).map(output).collect();
        let about =
            format!("How `{path}` starts: its imports and any package line, and no test. Write them for that place.");
        outputs
            .extend(is_new.then(|| loose(FileKind::Preamble, &format!("preamble.{}", path.extension()), about, None)));
        let assembly = if is_new {
            format!(
                "`{path}` does not exist yet. It will be made of your preamble and then each of your tests, so put the imports in the \
                 preamble alone, and give each test a name of its own."
            )
        } else {
            format!(
                "Each of your files is appended to your tests so far, so write only the new test, under a name that is not taken, and \
                 repeat no import that is there already. The whole will be `{path}`."
            )
        };
        let task = format!(
            "Each `case_` file under \"Write\" names a case that no test checks yet, and that counts as part of the behaviour file. \
             Write one test in each. The code under test is:\n{}\n\n{} {assembly}",
            facts::target_line(context.project, &specimen.path),
            facts::runner_line(context),
        );
        Order::new(Role::Mason, &context.config.models.mason, task).about(&specimen.path, inputs, outputs)
    }

    fn review(
        &self,
        context: &Context<'_>,
        specimen: &Specimen,
        cases: &[Case],
        mut open: Vec<Mutant>,
        ticket: &Ticket,
    ) -> Result<Result<Tried, String>> {
        let mut tried = Tried { growth: self.clone(), killed: Vec::new(), faults: Vec::new() };
        let preamble = ticket.text(FileKind::Preamble).unwrap_or_default();
        for (place, (case, file)) in cases.iter().zip(ticket.outputs(FileKind::Tests)).enumerate() {
            if !open.contains(&case.judged.mutant) {
                continue;
            }
            let start = if tried.growth.tests.is_empty() { &preamble } else { &tried.growth.tests };
            let result = match file.required_text() {
                Ok(test) => {
                    let whole = appended(start, test.strip_prefix(self.tests.as_str()).unwrap_or(&test), specimen);
                    try_out(context, specimen, start, &whole, &case.judged.mutant, &open)?.map(|killed| (whole, killed))
                }
                Err(fault) => Err(fault),
            };
            match result {
                Ok((whole, killed)) => {
                    (tried.growth.tests, tried.growth.added) = (whole, tried.growth.added + 1);
                    open.retain(|mutant| !killed.contains(mutant));
                    tried.killed.extend(killed);
                }
                Err(fault) => tried.faults.push((place, file.text().ok().flatten(), fault)),
            }
        }
        Ok(Ok(tried))
    }

    /// Adds the files that have grown. `spec` is the text that the tests are stamped with.
    pub fn write(
        &self,
        context: &Context<'_>,
        changeset: &mut Changeset<'_>,
        specimen: &Specimen,
        spec: &str,
    ) -> Result<()> {
        let Specimen { suite, behaviour, subject, .. } = specimen;
        let in_saved_form = |changeset: &Changeset<'_>, path, normal| {
            text::saved_like(changeset.read(path).unwrap_or_default().as_bytes(), normal)
        };
        if behaviour.text.as_ref() != Some(&self.behaviour) {
            changeset.replace(
                &behaviour.path,
                Some(in_saved_form(changeset, &behaviour.path, &self.behaviour)),
                behaviour.found.clone(),
            );
        }
        if self.added > 0 {
            let survey = context.survey()?;
            let known = survey.catalog.spec_index(subject.spec.as_str()).map(|index| &survey.catalog.specs[index]);
            let inputs = known
                .map(|known| stamping::inputs(&survey.snapshot, &survey.catalog, known, Product::Tests))
                .unwrap_or_default();
            let header = Header { spec_hash: Some(hash::of(spec.as_bytes())), ..inputs };
            let formatted = crate::run::checks::format(context, &with_tests(specimen, &self.tests), &suite.path)?
                .and_then(Result::ok);
            let plain = in_saved_form(changeset, &suite.path, formatted.as_ref().unwrap_or(&self.tests));
            let text = changeset.text_of(
                &suite.path,
                header::stamp(suite.path.name(), plain.as_bytes(), Product::Tests, &header, None),
            )?;
            changeset.replace(&suite.path, Some(text), suite.found.clone());
        }
        Ok(())
    }
}

fn appended(start: &str, test: &str, specimen: &Specimen) -> String {
    let gap = if specimen.suite.path.extension() == "py" { "\n\n\n" } else { "\n\n" };
    [start.trim_end(), gap, test.trim_matches('\n'), "\n"].concat().trim_start_matches('\n').to_owned()
}

fn with_tests(specimen: &Specimen, tests: &str) -> Contents {
    Contents { changed: [(specimen.suite.path.clone(), Some(tests.into()))].into(), ..Contents::default() }
}

/// The open mutants that the longer text catches, or why its new test is not kept.
fn try_out(
    context: &Context<'_>,
    specimen: &Specimen,
    start: &str,
    whole: &str,
    own: &Mutant,
    open: &[Mutant],
) -> Result<Result<Vec<Mutant>, String>> {
    let (path, extension) = (&specimen.suite.path, specimen.suite.path.extension());
    if syntax::error_line(extension, whole).is_some() {
        return Ok(Err("it does not parse at the end of the file.".to_owned()));
    }
    let symbols = Symbols::of(extension, start).zip(Symbols::of(extension, whole));
    if let Some(taken) = symbols.as_ref().and_then(|(before, after)| before.changed_in(after).next()) {
        return Ok(Err(format!("the name `{}` is taken.", text::one_line(taken))));
    }
    if let Some(fault) = mocking::fault(context, path, &whole[start.trim_end().len().min(whole.len())..], whole)? {
        return Ok(Err(fault));
    }
    Ok(match measuring::run(context, specimen, &with_tests(specimen, whole), open)? {
        Err(Obstacle::RedBaseline(_)) => {
            Err("it does not build, or fails on the real code. Check its imports and what it expects.".to_owned())
        }
        Err(Obstacle::BaselineTimedOut | Obstacle::Flaky) => {
            Err("it must end quickly, and pass every time.".to_owned())
        }
        Err(obstacle) => anyhow::bail!("it cannot be measured: {obstacle}."),
        Ok(verdicts) => {
            let caught = open
                .iter()
                .zip(verdicts)
                .filter(|(_, verdict)| matches!(verdict, Some(Verdict::Killed | Verdict::Timeout)));
            let killed: Vec<Mutant> = caught.map(|(mutant, _)| mutant.clone()).collect();
            Some(killed)
                .filter(|killed| killed.contains(own))
                .ok_or("wrong code passes it too. Assert exactly what the case says.".to_owned())
        }
    })
}
