//! Taking an assignment from the first try to its landing. Until then, the project has none of it.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::changes::Changes;
use super::inspection::Inspection;
use super::markdown::key;
use super::work::{Assignment, Setback, Standing, Work};
use crate::project::text::listed;
use crate::project::{FAILURES_DIR, RepoPath, files};
use crate::run::edits::{Edit, Edits, contents_with};
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Contents, Context, TRIES, committed, rebase};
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

/// The work is committed if `message` gives one. `mark` adds to the same landing.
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
    let (mut overtakings, mut refusals) = (0, 0);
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
                script.once("alone", |context| {
                    message(context, work).map_or(Ok(()), |_| require_sound_commit(context, &work.edits))
                })?;
                match land(script, assignment, work, &message, &mark) {
                    Err(Halt::Failed(refusal)) if refusals + 1 < TRIES => {
                        (refusals, work.news) = (refusals + 1, format!("{EARLIER} It did not land. {refusal}"))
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
        work.edits.iter().for_each(|(path, edit)| landing.apply(context.project, path, edit, edit.found.clone()));
        let own_parts = if is_committed { own_parts(context, &work.edits) } else { BTreeMap::new() };
        own_parts.into_iter().for_each(|(path, text)| landing.commit_without_writing(&path, text));
        Ok(Some(landing))
    };
    let mut remarks = script.land("land", landing)?;
    remarks.extend(work.allowed.iter().map(|breach| format!("you allowed that {breach}")));
    Ok(Delivered { files: work.edits.keys().cloned().collect(), unproven: work.inspection.unproven.clone(), remarks })
}

/// What to commit for each file in which the person has uncommitted edits, where the two changes can be told apart.
fn own_parts(context: &Context<'_>, edits: &Edits) -> BTreeMap<RepoPath, String> {
    let own_part = |(path, edit): (&RepoPath, &Edit)| {
        let committed = committed::bytes(context.project, path)?;
        let present = files::read(&context.project.path(path)).ok().filter(|present| *present != committed)?;
        Some((path.clone(), rebase::merged(context, &present, &edit.bytes()?, &committed)?))
    };
    edits.iter().filter_map(own_part).collect()
}

/// The work has passed beside the person's uncommitted changes. Its commit will lack those, and must pass too.
fn require_sound_commit(context: &Context<'_>, edits: &Edits) -> Result<()> {
    let uncommitted = Changes::since(context, "HEAD")?;
    if uncommitted.0.is_empty() {
        return Ok(());
    }
    let (before, mut after) = (uncommitted.before(Contents::default()), contents_with(edits));
    after.changed.extend(own_parts(context, edits).into_iter().map(|(path, text)| (path, Some(text.into_bytes()))));
    after.changed = before.changed.clone().into_iter().chain(after.changed).collect();
    let failed = Inspection::of(context, before, after, &[])?.failed;
    ensure!(
        failed.is_empty(),
        "It passes only with your uncommitted changes ({}), so its commit would not. Commit those first.\n{}",
        listed(uncommitted.0.keys()),
        failed.join("\n")
    );
    Ok(())
}

/// Saves work that will not land, as a patch. Gives its place.
fn keep(context: &Context<'_>, subject: &str, edits: &Edits) -> Result<Option<String>> {
    if edits.is_empty() {
        return Ok(None);
    }
    let name = format!("{}.patch", key(subject).chars().take(50).collect::<String>());
    files::write(
        &context.project.private_dir(FAILURES_DIR)?.join(&name),
        Changes::of_edits(context, edits).patch().as_bytes(),
    )?;
    Ok(Some(format!("{FAILURES_DIR}/{name}")))
}
