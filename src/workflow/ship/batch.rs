//! Building the plan's open features, each as soon as those that it depends on have shipped.

use anyhow::{Result, ensure};

use super::evaluation::{self, Verdict};
use super::plan::{self, Feature, Status};
use super::planning::PRIOR_ART;
use super::refuse;
use crate::gate::stacks::{self, Stack};
use crate::project::config::Ship;
use crate::project::text::{counted, head, listed};
use crate::project::{self, CONFIG_FILE, RepoPath};
use crate::run::edits::contents_with;
use crate::run::script::{Ended, Flow, Halt, Script};
use crate::run::{Checkpoint, Context};
use crate::spec::names;
use crate::workflow::changeset::Changeset;
use crate::workflow::crew::changes::Changes;
use crate::workflow::crew::markdown::{Page, cell};
use crate::workflow::crew::work::{self, Assignment, Setback, Work};
use crate::workflow::crew::{self, Delivered, MAX_DEVELOPERS, Review, bullets, inspection};
use crate::workflow::facts::read_text;
use crate::workflow::summary::failed_if;

/// After this many blocked features in a row, no other is begun.
const MAX_BLOCKED_IN_A_ROW: usize = 3;

const BUILD: &str = "Build the feature in the brief, with tests. How is yours to decide. The gates must pass, and a judge will then grade \
    correctness, design, code quality, test quality and security. Others may be building other features at the same time, so change no more than yours needs.";
const SCAFFOLD: &str = "This repository has no code yet. Set up the smallest skeleton on which the plan can be built: the manifest, the folders, a \
    `.gitignore`, the settings for lint, types and tests, and one test that passes. Build none of the features. Use only tools that are installed.";

struct Ending {
    moment: usize,
    result: Result<(String, Delivered), Setback>,
}

pub fn one(script: &mut Script<'_>, features: &[Feature], number: u32) -> Flow<String> {
    let is_open =
        |number: &&u32| features.iter().any(|other| other.number == **number && other.status != Status::Shipped);
    let Some(feature) = features.iter().find(|feature| feature.number == number) else {
        return refuse(format!("{} has no Feature {number}.", plan::FILE));
    };
    match feature.depends_on.iter().find(is_open) {
        _ if feature.status == Status::Shipped => Ok(format!("{feature} is shipped already.")),
        Some(needed) => refuse(format!(
            "Feature {number} depends on Feature {needed}, which is not shipped. /unslop:ship builds them in order."
        )),
        None => build(script, features, Some(number)),
    }
}

pub fn resume(script: &mut Script<'_>, features: &[Feature]) -> Flow<String> {
    if script.once("confirms", |context| Ok(context.config.ship.confirm_resume))? {
        let open = features.iter().filter(|feature| feature.status != Status::Shipped);
        let question = format!("Go on with these features?{}", head(&bullets(open), 100));
        let options = [("yes", "Yes, build them"), ("no", "No, stop")];
        if script.ask("resume", |_| Ok(Checkpoint::new(0, "the plan", question, &options, b"")))?.option == "no" {
            return Ok("Nothing was built.".to_owned());
        }
    }
    build(script, features, None)
}

fn mark(context: &Context<'_>, changeset: &mut Changeset<'_>, numbers: &[u32], status: Status) -> Result<()> {
    let page = plan::marked(context.project, numbers, status)?;
    page.exists().then(|| page.save(changeset));
    Ok(())
}

/// Adds a row to the issue log for each feature, issue and cause.
fn log(context: &Context<'_>, changeset: &mut Changeset<'_>, rows: &[(&Feature, &str, String)]) -> Result<()> {
    let path = RepoPath::new(&context.config.ship.issue_log)?;
    ensure!(path.extension() == "md", "`ship.issue_log` in {CONFIG_FILE} must name a Markdown file");
    let mut page = Page::open(context.project, &path)?;
    let columns = ["date", "feature", "issue"];
    if page.whole().table(&columns).is_none() {
        let title = if page.text.trim().is_empty() { "# Issues\n\n" } else { "" };
        page.append(&format!("{title}| Date | Feature | Issue | Root Cause | Resolution |\n|---|---|---|---|---|"));
    }
    let whole = page.whole();
    let last_row = whole.table(&columns).and_then(|rows| rows.last().map(|row| row.line));
    let rule = || whole.lines.iter().rfind(|line| line.text.contains('|') && line.text.contains("--")).copied();
    let end = last_row.or_else(rule).map_or(page.text.len(), |line| line.end());
    let date = &project::now()[.."YYYY-MM-DD".len()];
    let row = |(feature, issue, cause): &(&Feature, &str, String)| {
        format!("\n| {date} | {} | {issue} | {} | open |", cell(&feature.to_string()), head(&cell(cause), 1))
    };
    page.replace([(end..end, rows.iter().map(row).collect())]);
    page.save(changeset);
    Ok(())
}

/// Gives a line on the skeleton, if the repository needed one.
fn scaffold(script: &mut Script<'_>) -> Flow<Option<String>> {
    let wanted = script.once("is empty", |context| {
        let checks = stacks::detect(context.project.root(), &Default::default(), &context.config)?;
        let has_code = context
            .survey()?
            .snapshot
            .listing
            .files
            .iter()
            .any(|file| names::is_program(file) || file.extension() == "sh");
        let is_empty = !has_code && checks.iter().all(|check| check.stack == Stack::Other && check.command.is_err());
        Ok(read_text(context.project, plan::FILE)
            .filter(|_| is_empty)
            .map(|plan| (plan, context.config.models.developer.clone())))
    })?;
    let Some((plan, model)) = wanted else { return Ok(None) };
    let documents = [("plan.md".to_owned(), "The plan.".to_owned(), plan)];
    let assignment = Assignment {
        documents: &documents,
        may_configure: true,
        ..Assignment::new("the skeleton", &model, SCAFFOLD.to_owned())
    };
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

fn ship(script: &mut Script<'_>, feature: &Feature, settings: &Ship, model: &str) -> Flow<Ending> {
    let (number, subject) = (feature.number, feature.to_string());
    crew::write(script, "begin", |context, changeset| mark(context, changeset, &[number], Status::InProgress))?;
    let documents: Vec<(String, String, String)> = script.once("brief", |context| {
        let prior_art =
            read_text(context.project, PRIOR_ART).map(|text| ("prior-art.md", "How others have solved this.", text));
        let brief = ("brief.md", "The feature's brief.", plan::brief(context.project, number)?);
        Ok([brief]
            .into_iter()
            .chain(prior_art)
            .map(|(name, about, text)| (name.to_owned(), about.to_owned(), text))
            .collect())
    })?;
    let (mut round, mut said) = (0, String::new());
    let review = |script: &mut Script<'_>, work: &Work| {
        let exhibit = |context: &Context<'_>| {
            Ok((work::documents(&documents[..1]), Changes::of_edits(context, &work.edits), contents_with(&work.edits)))
        };
        let grade = evaluation::grade(script, &subject, &work.inspection, exhibit)?;
        let verdict = grade.verdict();
        said = format!("{verdict} in round {} ({})", round + 1, grade.scores());
        round += u8::from(verdict != Verdict::Ship);
        match verdict {
            Verdict::Ship => Ok(Review::Accept),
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
    let assignment = Assignment { documents: &documents, ..Assignment::new(&subject, model, BUILD.to_owned()) };
    let message = |_: &Context<'_>, _: &Work| Some(format!("feat(ship): {}", project::text::one_line(&feature.title)));
    let result = crew::complete(script, &assignment, review, message, |_, _| Ok(()))?;
    crew::write(script, "end", |context, changeset| match &result {
        Ok(_) => mark(context, changeset, &[number], Status::Shipped),
        Err(setback) => {
            mark(context, changeset, &[number], Status::Blocked)?;
            log(
                context,
                changeset,
                &[(feature, if setback.is_breach { "hard block" } else { "blocked" }, setback.reason.clone())],
            )
        }
    })?;
    Ok(Ending { moment: script.moment("ended")?, result: result.map(|delivered| (said, delivered)) })
}

/// Why no further feature is begun.
fn halt(ended: &[Ended<Ending>]) -> Option<String> {
    let mut endings: Vec<&Ending> = ended.iter().flatten().flatten().collect();
    endings.sort_by_key(|ending| ending.moment);
    if endings.iter().any(|ending| ending.result.as_ref().is_err_and(|setback| setback.is_breach)) {
        return Some("a hard block stopped the batch".to_owned());
    }
    let is_streak = |some: &[&Ending]| some.iter().all(|ending| ending.result.is_err());
    endings
        .windows(MAX_BLOCKED_IN_A_ROW)
        .any(is_streak)
        .then(|| format!("{MAX_BLOCKED_IN_A_ROW} features in a row were blocked"))
}

pub fn build(script: &mut Script<'_>, features: &[Feature], only: Option<u32>) -> Flow<String> {
    let is_wanted =
        |feature: &&Feature| feature.status != Status::Shipped && only.is_none_or(|number| feature.number == number);
    let open: Vec<&Feature> = features.iter().filter(is_wanted).collect();
    let (settings, model): (Ship, String) = script
        .once("settings", |context| Ok((context.config.ship.clone(), context.config.models.developer.clone())))?;
    let numbers: Vec<u32> = open.iter().map(|feature| feature.number).collect();
    crew::write(script, "reopen", |context, changeset| mark(context, changeset, &numbers, Status::Pending))?;
    let mut lines = Vec::from_iter(scaffold(&mut script.within("scaffold"))?);

    let lacks =
        |at: usize, ended: &[Ended<Ending>]| {
            let has_shipped = |other: usize| matches!(ended[other], Some(Ok(Ending { result: Ok(_), .. })));
            open[at].depends_on.iter().copied().find(|needed| {
                numbers.iter().position(|number| number == needed).is_some_and(|other| !has_shipped(other))
            })
        };
    let width = if settings.parallel_features { MAX_DEVELOPERS } else { 1 };
    let may_start = |at: usize, ended: &[Ended<Ending>]| lacks(at, ended).is_none() && halt(ended).is_none();
    let ended = script
        .in_turn("feature", open.len(), width, may_start, |script, at| ship(script, open[at], &settings, &model))?;

    let (mut skipped, mut unproven, mut shipped) = (Vec::new(), Vec::new(), 0);
    for (at, feature) in open.iter().enumerate() {
        lines.push(match &ended[at] {
            Some(Ok(Ending { result: Ok((said, delivered)), .. })) => {
                shipped += 1;
                unproven.extend(&delivered.unproven);
                format!("shipped  {feature}: {said}{}", bullets(&delivered.remarks))
            }
            Some(Ok(Ending { result: Err(Setback { reason, .. }), .. }) | Err(reason)) => {
                format!("blocked  {feature}: {reason}")
            }
            None => {
                let cause = lacks(at, &ended)
                    .map(|needed| format!("it depends on Feature {needed}"))
                    .or_else(|| halt(&ended))
                    .unwrap_or_default();
                skipped.push((*feature, "skipped", cause.clone()));
                format!("skipped  {feature}: {cause}")
            }
        });
    }
    if !skipped.is_empty() {
        crew::write(script, "skipped", |context, changeset| log(context, changeset, &skipped))?;
    }
    lines.insert(0, format!("Shipped {shipped} of {}.", counted(open.len(), "feature")));
    lines.extend(inspection::remark(unproven));
    lines.extend((shipped < open.len()).then(|| {
        format!("See {}. Mend the briefs in {}; /unslop:ship then tries again.", settings.issue_log, plan::FILE)
    }));
    failed_if(shipped < open.len(), lines.join("\n"))
}
