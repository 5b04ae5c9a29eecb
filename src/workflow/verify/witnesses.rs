//! Which test files a kill rate rests on. Mutants meet the file's own tests first, and only the survivors meet more,
//! so a record need name no file that was absent when they died.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::measuring;
use super::specimen::Specimen;
use crate::freshness::{State, Survey, verification};
use crate::header::{self, Product, hash};
use crate::mutation::{Mutant, Obstacle, Verdict};
use crate::policy::Kind;
use crate::project::{RepoPath, text};
use crate::run::{Contents, Context};
use crate::spec::names;
use crate::workflow::facts::read_text;
use crate::workflow::{callers, overlap};

/// A test file as it was when the mutants ran.
#[derive(Clone, Serialize, Deserialize)]
pub struct Witness {
    pub path: RepoPath,
    hash: String,
    length: usize,
}

fn plain_text(survey: &Survey, path: &RepoPath) -> Option<Vec<u8>> {
    let stripped = header::strip(path.name(), &survey.snapshot.read(path.as_str()).ok()?);
    Some(text::normalise(&stripped).trim_ascii().to_vec())
}

impl Witness {
    fn at(survey: &Survey, path: &RepoPath) -> Option<Self> {
        plain_text(survey, path).map(|text| Self { path: path.clone(), hash: hash::of(&text), length: text.len() })
    }

    /// The hash to record. Generated tests that have only been added to meanwhile still catch what they caught.
    pub fn hash(&self, survey: &Survey) -> String {
        let is_generated = survey.finding(&self.path).is_some_and(|row| row.state == State::Fresh);
        let is_extended = |now: &Vec<u8>| now.get(..self.length).is_some_and(|start| hash::of(start) == self.hash);
        let now = plain_text(survey, &self.path).filter(|now| is_generated && is_extended(now));
        now.map_or_else(|| self.hash.clone(), |now| verification::hash_of(&self.path, &now))
    }
}

/// A verdict for each mutant that there was time for, and the test files that took part in the kills.
pub type Hearing = (Vec<Option<Verdict>>, Vec<Witness>);

pub fn hear(context: &Context<'_>, specimen: &Specimen, mutants: &[Mutant]) -> Result<Result<Hearing, Obstacle>> {
    let survey = context.survey()?;
    let is_masons = |path: &RepoPath| survey.finding(path).is_some_and(|row| row.kind == Product::Tests);
    let is_code =
        |path: &RepoPath| names::is_program(path) || path.extension() == specimen.path.extension() || holds_cases(path);
    let listed = survey.snapshot.listing.files.iter().filter(|path| **path != specimen.path);
    let mut all: Vec<&RepoPath> =
        listed.filter(|path| is_masons(path) || (Kind::of(path) == Kind::Tests && is_code(path))).collect();
    all.retain(|path| !specimen.tests.contains(path));
    all.extend(&specimen.tests);

    // Helpers and fixtures stay, since the file's own tests may need them.
    let is_other = |path: &&RepoPath| !specimen.tests.contains(path) && (is_masons(path) || holds_cases(path));
    let others: Vec<&RepoPath> = all.iter().copied().filter(is_other).collect();
    let module = callers::import_name(&specimen.path);
    let is_distant = |path: &&RepoPath| {
        !survey.finding(path).is_some_and(|row| specimen.subject.dependents.contains(&row.spec))
            && !read_text(context.project, path).is_some_and(|text| overlap::mentions(&text, &module))
    };
    let distant = others.iter().copied().filter(is_distant).collect();
    let mut absences = vec![others, distant, Vec::new()];
    absences.dedup();

    let (mut verdicts, mut unneeded) = (vec![None; mutants.len()], &absences[0]);
    let mut open: Vec<usize> = (0..mutants.len()).collect();
    for absent in &absences {
        let contents =
            Contents { changed: absent.iter().map(|&path| (path.clone(), None)).collect(), ..Contents::default() };
        let tried: Vec<Mutant> = open.iter().map(|&index| mutants[index].clone()).collect();
        let found = match measuring::run(context, specimen, &contents, &tried)? {
            Ok(found) => found,
            Err(obstacle) if absent.is_empty() => return Ok(Err(obstacle)),
            // The runner or the remaining tests need what was left out.
            Err(_) => continue,
        };
        if found.iter().any(|verdict| matches!(verdict, Some(Verdict::Killed | Verdict::Timeout))) {
            unneeded = absent;
        }
        open.iter().zip(found).for_each(|(&index, verdict)| verdicts[index] = verdict.or(verdicts[index]));
        open.retain(|&index| verdicts[index] == Some(Verdict::Survived));
    }
    let witnesses = all.iter().filter(|path| !unneeded.contains(path)).filter_map(|path| Witness::at(survey, path));
    Ok(Ok((verdicts, witnesses.collect())))
}

/// Going by its own name, and not by its folder's.
fn holds_cases(path: &RepoPath) -> bool {
    let is_named_so = path.stem() != "conftest" && names::is_test(&RepoPath::default().child(path.name()));
    if path.extension() == "rs" { path.parent().name() == "tests" } else { is_named_so }
}
