//! Making and running a file's mutants, and what the result comes to.

use std::time::Instant;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::saboteur::{self, Findings, Judged};
use super::specimen::Specimen;
use super::witnesses::{self, Hearing, Witness};
use crate::freshness::verification::{self, Class, Record, Status, Survivor};
use crate::header::hash;
use crate::mutation::{self, Mutant, Obstacle, Shard, Tally, Verdict};
use crate::project;
use crate::project::text::{counted, flat};
use crate::run::mutating::{self, Request};
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context, checks};
use crate::workflow::changeset::Changeset;

const THRESHOLD: f64 = 0.8;
/// The record holds them all.
const SHOWN_SURVIVORS: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Measurement {
    tally: Tally,
    /// Mutants for which `verification_timeout` left no time.
    unrun: usize,
    /// `--budget` made the sample smaller than the project's own, so its rate proves nothing.
    is_partial: bool,
    witnesses: Vec<Witness>,
    pub findings: Findings,
}

/// A verdict for each mutant that there was time for.
pub fn run(
    context: &Context<'_>,
    specimen: &Specimen,
    contents: &Contents,
    mutants: &[Mutant],
) -> Result<Result<Vec<Option<Verdict>>, Obstacle>> {
    /// The time is looked at after each batch. Each is spread over the whole file.
    const BATCH: usize = 40;
    let (start, batches) = (Instant::now(), mutants.len().div_ceil(BATCH));
    let mut verdicts = vec![None; mutants.len()];
    for batch in
        (0..batches).take_while(|&batch| batch == 0 || start.elapsed().as_secs() < context.config.verification_timeout)
    {
        let mutants: &Vec<Mutant> = &mutants.iter().skip(batch).step_by(batches).cloned().collect();
        let request = Request {
            path: &specimen.path,
            text: &specimen.text,
            mutants,
            jobs: 0,
            is_plain: false,
            progress: &|_| (),
        };
        match mutating::judge(context, contents, request)? {
            Ok(found) => verdicts
                .iter_mut()
                .skip(batch)
                .step_by(batches)
                .zip(found)
                .for_each(|(slot, verdict)| *slot = Some(verdict)),
            Err(obstacle) => return Ok(Err(obstacle)),
        }
    }
    Ok(Ok(verdicts))
}

pub fn measure(script: &mut Script<'_>, specimen: &Specimen, budget: Option<usize>) -> Flow<Measurement> {
    let (made, budget, is_partial): (Option<Vec<Mutant>>, usize, bool) = script.once("mutants", |context| {
        let usual = context.config.mutation_budget as usize;
        let (all, budget) = (mutation::mutants(&specimen.path, &specimen.text, specimen.tail), budget.unwrap_or(usual));
        let is_partial =
            budget != 0 && (usual == 0 || budget < usual) && all.as_ref().is_none_or(|all| budget < all.len());
        Ok((all.map(|all| mutation::sample(all, budget, Shard::WHOLE)), budget, is_partial))
    })?;
    let mutants = made.map_or_else(|| saboteur::propose(script, specimen, budget), Ok)?;
    let (verdicts, witnesses): Hearing = script.slowly("verdicts", |context| {
        witnesses::hear(context, specimen, &mutants)?.map_err(|obstacle| {
            let output =
                if let Obstacle::RedBaseline(output) = &obstacle { checks::quoted(output) } else { String::new() };
            anyhow!("{}", format!("it cannot be measured: {obstacle}.\n{output}").trim_end())
        })
    })?;
    let survivors = mutants.iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Some(Verdict::Survived));
    let findings = saboteur::judge(script, specimen, &survivors.map(|(mutant, _)| mutant.clone()).collect::<Vec<_>>())?;
    let tally = Tally::of(verdicts.into_iter().flatten());
    Ok(Measurement { unrun: mutants.len() - tally.total, is_partial, witnesses, tally, findings })
}

impl Measurement {
    /// The survivors that a test could catch.
    pub fn open(&self) -> impl Iterator<Item = &Judged> {
        self.findings.survivors.iter().filter(|survivor| survivor.class != Class::Equivalent)
    }

    fn equivalent(&self) -> usize {
        self.findings.survivors.len() - self.open().count()
    }

    /// Tests that caught nothing earn nothing, whatever is said of the survivors.
    pub fn rate(&self) -> f64 {
        self.tally.kill_rate(self.equivalent()).unwrap_or(if self.equivalent() == 0 { 1.0 } else { 0.0 })
    }

    /// Whether the rate is short, and a test could raise it.
    pub fn wants_tests(&self) -> bool {
        self.rate() < THRESHOLD && self.open().next().is_some()
    }

    pub fn passes(&self) -> bool {
        self.rate() >= THRESHOLD && self.findings.violations.is_empty()
    }

    /// New tests were seen to catch these survivors.
    pub fn note_killed(&mut self, killed: &[Mutant]) {
        self.findings.survivors.retain(|survivor| !killed.contains(&survivor.mutant));
        self.tally.killed += self.tally.survived - self.findings.survivors.len();
        self.tally.survived = self.findings.survivors.len();
    }

    /// Adds the record, for the spec and tests as the changeset leaves them.
    pub fn record(&self, context: &Context<'_>, changeset: &mut Changeset<'_>, specimen: &Specimen) -> Result<()> {
        let survivor = |Judged { mutant, class, reason, .. }: &Judged| Survivor {
            line: mutant.line,
            original: mutant.original.clone(),
            mutated: mutant.replacement.clone(),
            class: *class,
            description: reason.clone(),
        };
        let survey = context.survey()?;
        let written = |path| changeset.written(path).map(|text| verification::hash_of(path, text.as_bytes()));
        let suite = written(&specimen.suite.path).map(|hash| (specimen.suite.path.clone(), hash));
        let record = Record {
            managed_path: specimen.path.clone(),
            spec_path: specimen.subject.spec.clone(),
            timestamp: project::now(),
            status: if self.passes() { Status::Pass } else { Status::Fail },
            source_hash: verification::hash_of(&specimen.path, specimen.text.as_bytes()),
            spec_hash: written(&specimen.subject.spec).unwrap_or_else(|| hash::of(specimen.subject.text().as_bytes())),
            tests_hashes: self
                .witnesses
                .iter()
                .map(|one| (one.path.clone(), one.hash(survey)))
                .chain(suite.clone())
                .collect(),
            mutants_total: self.tally.total - self.tally.unviable,
            mutants_killed: self.tally.caught(),
            mutants_survived: self.open().count(),
            mutants_equivalent: self.equivalent(),
            mutants_errored: self.tally.unviable,
            kill_rate: self.rate(),
            surviving_mutants: self.findings.survivors.iter().map(survivor).collect(),
            constitutional_violations: self.findings.violations.clone(),
            edge_case_findings: self.findings.edge_cases.clone(),
        };
        // What was measured before still holds, since the tests have only been added to.
        if let Some((tests, hash)) = suite {
            let measured = survey.findings.iter().filter(|file| file.verification.is_some());
            for mut other in measured.filter_map(|file| Record::current(&survey.snapshot, &file.path)) {
                let is_sibling = other.spec_path == record.spec_path;
                if is_sibling {
                    other.spec_hash.clone_from(&record.spec_hash);
                }
                if is_sibling || other.tests_hashes.contains_key(&tests) {
                    other.tests_hashes.insert(tests.clone(), hash.clone());
                    changeset.set_record(&other)?;
                }
            }
        }
        if self.is_partial { Ok(()) } else { changeset.set_record(&record) }
    }

    pub fn describe(&self, specimen: &Specimen) -> String {
        let (caught, open) = (self.tally.caught(), self.open().count());
        let mut lines = vec![match caught + open {
            0 if self.equivalent() > 0 => {
                "kill rate 0%: the tests caught no mutant, and all were called equivalent.".to_owned()
            }
            0 => "no mutant counts, so there is no kill rate to fall short.".to_owned(),
            counted => format!(
                "kill rate {} ({caught} of {counted}); {} is needed.",
                verification::percent(self.rate()),
                verification::percent(THRESHOLD)
            ),
        }];
        lines.extend(
            (self.unrun > 0)
                .then(|| format!("{} did not run within `verification_timeout`.", counted(self.unrun, "mutant"))),
        );
        lines.extend(
            self.is_partial.then(|| "It is not recorded, since `--budget` is below `mutation_budget`.".to_owned()),
        );
        let short = |code: &str| flat(code).chars().take(80).collect::<String>();
        for Judged { mutant, class, reason, .. } in self.findings.survivors.iter().take(SHOWN_SURVIVORS) {
            let change = format!("`{}` to `{}`", short(&mutant.original), short(&mutant.replacement));
            lines.push(format!("- {class}, line {}, {change}: {}", mutant.line, flat(reason)));
        }
        let more = self.findings.survivors.len().saturating_sub(SHOWN_SURVIVORS);
        lines.extend((more > 0).then(|| format!("- {more} more, in {}", verification::path_for(&specimen.path))));
        for found in &self.findings.violations {
            lines.push(format!(
                "- breaks the principle \"{}\": {} /unslop:elicit settles that.",
                flat(&found.principle),
                flat(&found.violation)
            ));
        }
        for edge in &self.findings.edge_cases {
            let [input, expected, actual] =
                [&edge.input, &edge.expected, &edge.actual].map(|text| text.as_deref().unwrap_or("?"));
            lines.push(format!("- edge case, for information: {input} gives {actual}; expected: {expected}"));
        }
        crate::project::text::printable(&lines.join("\n  ")).into_owned()
    }
}
