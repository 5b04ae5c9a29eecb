//! One feature, from its brief to its commit; and the skeleton that an empty repository needs first.

use anyhow::{Result, ensure};

use super::evaluation::{self, Verdict};
use super::plan::{self, Feature, Plan, Status};
use super::planning::PRIOR_ART;
use super::{issues, refuse};
use crate::gate::stacks::{self, Stack};
use crate::project::Project;
use crate::project::config::Ship;
use crate::project::git::Git;
use crate::project::text::{listed, one_line};
use crate::run::edits::contents_with;
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Context, Document, FileKind};
use crate::spec::names;
use crate::workflow::changeset::Changeset;
use crate::workflow::crew::changes::Changes;
use crate::workflow::crew::work::{Assignment, Setback, Work};
use crate::workflow::crew::{self, Delivered, Review};
use crate::workflow::facts::{loose, read_text};

const BUILD: &str = "Build the feature in the brief, with tests. How is yours to decide. A judge will then grade \
    correctness, design, code quality, test quality and security. Others may be building other features at the same time, so change no more than yours needs.";
const SCAFFOLD: &str = "This repository has no code yet. Set up the smallest skeleton on which the plan can be built: the manifest, the folders, a \
    `.gitignore`, the settings for lint, types and tests, and one test that passes. Build none of the features. Use only tools that are installed.";

pub enum Ending {
    /// With the verdict.
    Shipped(String, Delivered),
    Blocked(Setback),
    /// The person has changed the plan, so that it is not to be built, or not yet.
    Withdrawn,
}

/// Gives a line on the skeleton, if the repository needed one.
pub fn scaffold(script: &mut Script<'_>) -> Flow<Option<String>> {
    let wanted = script.once("is empty", |context| {
        let checks = stacks::detect(context.project.root(), &Default::default(), &context.config)?;
        let has_code = context
            .survey()?
            .snapshot
            .listing
            .files
            .iter()
            .any(|file| names::is_program(file) || file.extension() == "sh");
        let is_empty = !has_code && stacks::are_none(&checks);
        Ok(read_text(context.project, plan::FILE)
            .filter(|_| is_empty)
            .map(|plan| (plan, context.config.models.developer.clone())))
    })?;
    let Some((plan, model)) = wanted else { return Ok(None) };
    let documents = |_: &Context<'_>| Ok(vec![loose(FileKind::Plan, "plan.md", "The plan.", Some(plan.clone()))]);
    let assignment = Assignment::new("the skeleton", &model, SCAFFOLD.to_owned(), &documents);
    let message = |context: &Context<'_>, work: &Work| {
        let checks = stacks::detect(context.project.root(), &contents_with(&work.edits).changed, &context.config)
            .unwrap_or_default();
        Some(format!(
            "chore(ship): scaffold {} skeleton",
            checks.first().map_or(Stack::Other, |check| check.stack).name()
        ))
    };
    match crew::complete(script, &assignment, |_, _| Ok(Review::Accept), message, |_, _| Ok(()))? {
        Ok(delivered) => Ok(Some(format!("The skeleton is committed: {}.", listed(delivered.files)))),
        Err(setback) => refuse(format!("The skeleton could not be made. {}", setback.reason)),
    }
}

fn subject_of_commit(feature: &Feature) -> String {
    format!("feat(ship): {}", one_line(&feature.title))
}

/// Whether the plan still has it open, and has all that it depends on shipped.
fn is_due(project: &Project, feature: &Feature) -> Result<bool> {
    let all = Plan::open(project)?.features;
    let is_shipped = |number: &u32| all.iter().any(|other| other.number == *number && other.status == Status::Shipped);
    Ok(all.iter().any(|now| now.is(feature) && now.status != Status::Shipped && now.depends_on.iter().all(is_shipped)))
}

/// What a brief asks for, without its number, status and dependencies.
fn substance(brief: &str) -> Vec<&str> {
    let is_bookkeeping = |line: &&str| {
        ["status", "depends on"]
            .iter()
            .any(|field| line.to_lowercase().trim_start_matches(['*', '-', ' ']).starts_with(field))
    };
    brief.lines().skip(1).filter(|line| !is_bookkeeping(line)).flat_map(str::split_whitespace).collect()
}

fn require_commits(project: &Project, needed: &[&Feature]) -> Result<()> {
    for feature in needed {
        let search = ["log", "--max-count=1", "--format=%H", "--fixed-strings", "--grep", &subject_of_commit(feature)];
        ensure!(
            !Git(project.root()).line(&search)?.is_empty(),
            "The commit of {feature}, which it depends on, is not on this branch."
        );
    }
    Ok(())
}

fn brief_document(text: String) -> Document {
    loose(FileKind::Plan, "brief.md", "The feature's brief.", Some(text))
}

/// `needed` are those of its dependencies that this run has built.
pub fn feature(
    script: &mut Script<'_>,
    feature: &Feature,
    needed: &[&Feature],
    settings: &Ship,
    model: &str,
) -> Flow<Ending> {
    let mark = |context: &Context<'_>, changeset: &mut Changeset<'_>, status| {
        plan::mark(context.project, changeset, &[feature], status)
    };
    let present = |context: &Context<'_>| {
        is_due(context.project, feature)?.then(|| plan::brief(context.project, feature)).transpose()
    };
    let Some(mut brief) = script.once("brief", present)? else { return Ok(Ending::Withdrawn) };
    crew::write(script, "begin", |context, changeset| mark(context, changeset, Status::InProgress))?;

    let (subject, first) = (feature.to_string(), brief.clone());
    let documents = |context: &Context<'_>| {
        let prior_art = read_text(context.project, PRIOR_ART)
            .map(|text| loose(FileKind::Notes, "prior-art.md", "How others have solved this.", Some(text)));
        Ok([brief_document(plan::brief(context.project, feature).unwrap_or(first.clone()))]
            .into_iter()
            .chain(prior_art)
            .collect())
    };
    let (mut round, mut said, mut is_withdrawn) = (0, String::new(), false);
    let review = |script: &mut Script<'_>, work: &Work| {
        let exhibit = |context: &Context<'_>| {
            Ok((
                vec![brief_document(brief.clone())],
                Changes::of_edits(context, &work.edits),
                contents_with(&work.edits),
            ))
        };
        let grade = evaluation::grade(script, &subject, &work.inspection, exhibit)?;
        let Some(now) = script.once("brief", present)? else {
            is_withdrawn = true;
            return refuse(String::new());
        };
        if substance(&std::mem::replace(&mut brief, now.clone())) != substance(&now) {
            return Ok(Review::Revise(
                "Your earlier work is in the copy. The user has changed the brief since; read it again.".to_owned(),
            ));
        }
        let verdict = grade.verdict();
        said = format!("{verdict} in round {} ({})", round + 1, grade.scores());
        round += u8::from(verdict != Verdict::Ship);
        match verdict {
            Verdict::Ship => {
                script.once("needed", |context| require_commits(context.project, needed)).map(|()| Review::Accept)
            }
            _ if round >= settings.max_eval_rounds => {
                Err(Halt::Failed(format!("{said}. The brief probably needs rewriting.{}", grade.findings())))
            }
            Verdict::Revise => Ok(Review::Revise(format!(
                "Your earlier work is in the copy. The judge sends it back:{}",
                grade.in_full()
            ))),
            Verdict::Reject => Ok(Review::StartOver(format!(
                "An earlier attempt was rejected and thrown away. The judge said:{}",
                grade.in_full()
            ))),
        }
    };
    let assignment = Assignment::new(&subject, model, BUILD.to_owned(), &documents);
    let message = |_: &Context<'_>, _: &Work| Some(subject_of_commit(feature));
    match crew::complete(script, &assignment, review, message, |context, changeset| {
        mark(context, changeset, Status::Shipped)
    })? {
        Ok(delivered) => Ok(Ending::Shipped(said, delivered)),
        Err(_) if is_withdrawn => Ok(Ending::Withdrawn),
        Err(setback) => {
            crew::write(script, "blocked", |context, changeset| {
                mark(context, changeset, Status::Blocked)?;
                let issue = if setback.is_breach { "hard block" } else { "blocked" };
                issues::log(context, changeset, &[(feature, issue, setback.reason.clone())])
            })?;
            Ok(Ending::Blocked(setback))
        }
    }
}
