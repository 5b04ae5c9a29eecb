//! Taking an assignment from the first try to its landing. Until then, the project has none of it.

use std::collections::BTreeMap;

use anyhow::Result;

use super::changes::Changes;
use super::commit;
use super::prose::key;
use super::work::{Assignment, Setback, Standing, Work};
use crate::project::text::listed;
use crate::project::{FAILURES_DIR, RepoPath, files};
use crate::run::edits::Edits;
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Context, TRIES};
use crate::workflow::changeset::Changeset;

/// How often work is done again because other work landed first.
const MAX_OVERTAKINGS: u8 = 8;

/// What a reviewer makes of work that has passed the gates. The texts are for the next Developer.
pub enum Review {
    Accept,
    Revise(String),
    StartOver(String),
}

pub struct Delivered {
    pub files: Vec<RepoPath>,
    pub unproven: Vec<String>,
    pub remarks: Vec<String>,
}

/// The work is committed if `message` gives one. `mark` adds to the same landing, though not to the commit.
pub fn complete(
    script: &mut Script<'_>,
    assignment: &Assignment<'_>,
    review: impl FnMut(&mut Script<'_>, &Work) -> Flow<Review>,
    message: impl Fn(&Context<'_>, &Work) -> Option<String>,
    mark: impl Fn(&Context<'_>, &mut Changeset<'_>) -> Result<()>,
) -> Flow<Result<Delivered, Setback>> {
    let mut work = Work::default();
    match until_landed(script, assignment, &mut work, review, message, mark) {
        Err(Halt::Failed(reason)) => {
            let place = script.once("keep", |context| keep(context, &assignment.subject, &work.edits))?;
            Ok(Err(Setback::from(
                reason + &place.map(|place| format!("\nIts last work is in {place}.")).unwrap_or_default(),
            )))
        }
        other => other.map(Ok),
    }
}

fn until_landed(
    script: &mut Script<'_>,
    assignment: &Assignment<'_>,
    work: &mut Work,
    mut review: impl FnMut(&mut Script<'_>, &Work) -> Flow<Review>,
    message: impl Fn(&Context<'_>, &Work) -> Option<String>,
    mark: impl Fn(&Context<'_>, &mut Changeset<'_>) -> Result<()>,
) -> Flow<Delivered> {
    let (mut overtakings, mut refusals) = (0, Vec::<(Edits, String)>::new());
    for number in 1.. {
        let script = &mut script.within(format_args!("try {number}"));
        let (mut standing, escalation) = assignment.attempt(script, work)?;
        if let (Some(reason), Standing::Sound(so_far) | Standing::Faulty(so_far)) = (escalation, &standing) {
            *work = so_far.clone();
            *work = assignment.escalate(script, so_far.clone(), &reason)?;
            let is_refused = work.allowed == so_far.allowed;
            if is_refused {
                continue;
            }
            standing = script.once("allowed", |context| assignment.examine(context, work.clone()))?;
        }
        if let Standing::Sound(sound) = standing {
            *work = sound;
            if let Some((_, refusal)) = refusals.iter().find(|(edits, _)| *edits == work.edits) {
                return Err(Halt::Failed(refusal.clone()));
            }
            match review(script, work)? {
                Review::Accept => {
                    standing = script.once("current", |context| assignment.examine(context, work.clone()))?
                }
                Review::Revise(news) => {
                    work.news = news;
                    continue;
                }
                Review::StartOver(news) => {
                    *work = Work { news, allowed: work.allowed.clone(), ..Work::default() };
                    continue;
                }
            }
        }
        match standing {
            Standing::Sound(sound) => {
                *work = sound;
                if script.once("is committed", |context| Ok(message(context, work).is_some()))? {
                    commit::vet(script, &assignment.subject, &work.edits)?;
                }
                match land(script, assignment, work, &message, &mark) {
                    Err(Halt::Failed(refusal)) if refusals.len() + 1 < TRIES.into() => {
                        work.news = format!(
                            "{EARLIER} It did not land. Mend that if you can; if not, change nothing. {refusal}"
                        );
                        refusals.push((work.edits.clone(), refusal));
                    }
                    landed => return landed,
                }
            }
            Standing::Faulty(faulty) => {
                *work = Work {
                    news: format!("{EARLIER} With the project as it is now, it is turned down:\n{}", faulty.news),
                    ..faulty
                };
                overtakings += 1;
            }
            Standing::Overtaken(overtaken) => (*work, overtakings) = (overtaken, overtakings + 1),
        }
        if overtakings > MAX_OVERTAKINGS {
            break;
        }
    }
    Err(Halt::Failed(format!("Other changes got in its way {MAX_OVERTAKINGS} times.")))
}

const EARLIER: &str = "Your earlier work is in the copy.";

fn land(
    script: &mut Script<'_>,
    assignment: &Assignment<'_>,
    work: &Work,
    message: impl Fn(&Context<'_>, &Work) -> Option<String>,
    mark: impl Fn(&Context<'_>, &mut Changeset<'_>) -> Result<()>,
) -> Flow<Delivered> {
    let landing = |context: &Context<'_>| {
        let message = message(context, work);
        let is_committed = message.is_some();
        let mut changeset = match message {
            Some(message) => Changeset::with_message(context, message),
            None => Changeset::uncommitted(context),
        };
        mark(context, &mut changeset)?;
        let mut landing = changeset.finish(0, &assignment.subject)?;
        landing.leave_uncommitted();
        work.edits.iter().for_each(|(path, edit)| landing.apply(context.project, path, edit, edit.found.clone()));
        let own_parts = if is_committed { commit::own_parts(context, &work.edits) } else { BTreeMap::new() };
        own_parts.into_iter().for_each(|(path, text)| landing.commit_without_writing(&path, text));
        Ok(Some(landing))
    };
    let mut remarks = script.land("land", landing)?;
    remarks.extend(work.allowed.iter().map(|breach| format!("you allowed that {breach}")));
    remarks
        .extend((!work.dropped.is_empty()).then(|| format!("these changes were dropped: {}", listed(&work.dropped))));
    Ok(Delivered { files: work.edits.keys().cloned().collect(), unproven: work.inspection.unproven.clone(), remarks })
}

/// Saves work that will not land, as a patch. Gives its place.
fn keep(context: &Context<'_>, subject: &str, edits: &Edits) -> Result<Option<String>> {
    if edits.is_empty() {
        return Ok(None);
    }
    let name = format!("{}.patch", key(subject).chars().take(50).collect::<String>());
    files::write(&context.project.private_dir(FAILURES_DIR)?.join(&name), &Changes::of_edits(context, edits).patch()?)?;
    Ok(Some(format!("{FAILURES_DIR}/{name}")))
}
