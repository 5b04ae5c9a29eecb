//! Taking an assignment from the first try to its landing. Until then, the project has none of it.

use anyhow::Result;

use super::changes::Changes;
use super::markdown::key;
use super::work::{Assignment, Setback, Standing, Work};
use crate::header::hash;
use crate::project::git::Git;
use crate::project::{FAILURES_DIR, RepoPath, files};
use crate::run::edits::Edits;
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Context, TRIES, rebase};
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
        let mut changeset = match &message {
            Some(message) => Changeset::with_message(context, message.clone()),
            None => Changeset::uncommitted(context),
        };
        for (path, edit) in &work.edits {
            changeset.replace(path, edit.text.clone(), edit.found.clone());
            let own_part = edit
                .text
                .as_ref()
                .filter(|_| message.is_some())
                .and_then(|text| without_persons_edits(context, path, text));
            own_part.into_iter().for_each(|text| changeset.commit_instead(path, text));
        }
        mark(context, &mut changeset)?;
        changeset.into_landing(&assignment.subject)
    };
    let mut remarks = script.land("land", landing)?;
    remarks.extend(work.allowed.iter().map(|breach| format!("you allowed that {breach}")));
    Ok(Delivered { files: work.edits.keys().cloned().collect(), unproven: work.inspection.unproven.clone(), remarks })
}

/// What to commit for a file in which the person has uncommitted edits, if the two changes can be told apart.
fn without_persons_edits(context: &Context<'_>, path: &RepoPath, text: &str) -> Option<String> {
    let committed = Git(context.project.root()).show("HEAD", path.as_str()).ok()?;
    let present =
        files::read(&context.project.path(path)).ok().filter(|present| hash::of(present) != hash::of(&committed))?;
    rebase::merged(context, &present, text.as_bytes(), &committed)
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
