//! Building the plan's open features, each as soon as those that it depends on have shipped.

use super::building::{self, Ending};
use super::plan::{self, Feature, Plan, Status};
use super::{issues, refuse};
use crate::project::config::Ship;
use crate::project::text::{counted, head};
use crate::run::Checkpoint;
use crate::run::script::{Ended, Flow, Script};
use crate::workflow::crew::{self, MAX_DEVELOPERS, bullets, inspection};
use crate::workflow::summary::failed_if;

/// After this many blocked features in a row, no other is begun.
const MAX_BLOCKED_IN_A_ROW: usize = 3;

struct Finish {
    feature: Feature,
    moment: usize,
    ending: Ending,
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
        None => build(script, Some(feature)),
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
    build(script, None)
}

impl Finish {
    fn has_shipped(&self) -> bool {
        matches!(self.ending, Ending::Shipped(..))
    }

    fn is_withdrawn(&self) -> bool {
        matches!(self.ending, Ending::Withdrawn)
    }
}

/// Why no further feature is begun.
fn halt<'a>(finished: impl Iterator<Item = &'a Finish>) -> Option<String> {
    let mut finished: Vec<&Finish> = finished.filter(|finish| !finish.is_withdrawn()).collect();
    finished.sort_by_key(|finish| finish.moment);
    if finished.iter().any(|finish| matches!(&finish.ending, Ending::Blocked(setback) if setback.is_breach)) {
        return Some("a hard block stopped the batch".to_owned());
    }
    let is_streak = |some: &[&Finish]| !some.iter().any(|finish| finish.has_shipped());
    finished
        .windows(MAX_BLOCKED_IN_A_ROW)
        .any(is_streak)
        .then(|| format!("{MAX_BLOCKED_IN_A_ROW} features in a row were blocked"))
}

/// The first of its dependencies that is not shipped.
fn lacking<'a>(feature: &Feature, plan: &[Feature], finished: impl Iterator<Item = &'a Finish> + Clone) -> Option<u32> {
    let has_shipped = |other: &Feature| {
        other.status == Status::Shipped
            || finished.clone().any(|finish| finish.has_shipped() && finish.feature.is(other))
    };
    feature
        .depends_on
        .iter()
        .copied()
        .find(|number| !plan.iter().any(|other| other.number == *number && has_shipped(other)))
}

/// Builds what can be built of `open`, as the plan stood when it was read.
fn pass(
    script: &mut Script<'_>,
    plan: &[Feature],
    open: &[&Feature],
    earlier: &[Finish],
    (settings, model): &(Ship, String),
) -> Flow<Vec<Finish>> {
    let width = if settings.parallel_features { MAX_DEVELOPERS } else { 1 };
    let may_start = |at: usize, ended: &[Ended<Finish>]| {
        let finished = ended.iter().flatten().flatten();
        lacking(open[at], plan, finished.clone()).is_none() && halt(earlier.iter().chain(finished)).is_none()
    };
    let ended = script.in_turn("feature", open.len(), width, may_start, |script, at| {
        let needed: Vec<&Feature> =
            open.iter().copied().filter(|other| open[at].depends_on.contains(&other.number)).collect();
        let ending = building::feature(script, open[at], &needed, settings, model)?;
        Ok(Finish { feature: open[at].clone(), moment: script.moment("ended")?, ending })
    })?;
    ended.into_iter().flatten().collect::<Result<_, _>>().or_else(refuse)
}

pub fn build(script: &mut Script<'_>, only: Option<&Feature>) -> Flow<String> {
    let settings: (Ship, String) = script
        .once("settings", |context| Ok((context.config.ship.clone(), context.config.models.developer.clone())))?;
    let is_wanted = |feature: &&Feature| feature.status != Status::Shipped && only.is_none_or(|only| feature.is(only));
    crew::write(script, "reopen", |context, changeset| {
        let all = Plan::open(context.project)?.features;
        plan::mark(context.project, changeset, &all.iter().filter(is_wanted).collect::<Vec<_>>(), Status::Pending)
    })?;
    let skeleton = building::scaffold(&mut script.within("scaffold"))?;

    // The person may edit the plan meanwhile, so it is read again until nothing more can be begun.
    let (mut finished, mut passes) = (Vec::<Finish>::new(), 0);
    let skipped: Vec<(Feature, String)> = loop {
        let script = &mut script.within(format_args!("pass {passes}"));
        let plan: Vec<Feature> = script.once("plan", |context| Ok(Plan::open(context.project)?.features))?;
        let is_new = |feature: &&Feature| !finished.iter().any(|finish| finish.feature.is(feature));
        let open: Vec<&Feature> = plan.iter().filter(is_wanted).filter(is_new).collect();
        let more = pass(script, &plan, &open, &finished, &settings)?;
        if more.is_empty() {
            let cause = |feature: &Feature| {
                let lack =
                    lacking(feature, &plan, std::iter::empty()).map(|needed| format!("it depends on Feature {needed}"));
                lack.or_else(|| halt(finished.iter())).unwrap_or_default()
            };
            break open.into_iter().map(|feature| (feature.clone(), cause(feature))).collect();
        }
        finished.extend(more.into_iter().filter(|finish| !finish.is_withdrawn()));
        passes += 1;
    };
    if !skipped.is_empty() {
        let rows: Vec<_> = skipped.iter().map(|(feature, cause)| (feature, "skipped", cause.clone())).collect();
        crew::write(script, "skipped", |context, changeset| issues::log(context, changeset, &rows))?;
    }
    summary(skeleton, &finished, &skipped, &settings.0.issue_log)
}

fn summary(skeleton: Option<String>, finished: &[Finish], skipped: &[(Feature, String)], log: &str) -> Flow<String> {
    let (shipped, all) =
        (finished.iter().filter(|finish| finish.has_shipped()).count(), finished.len() + skipped.len());
    let (mut lines, mut unproven) = (vec![format!("Shipped {shipped} of {}.", counted(all, "feature"))], Vec::new());
    lines.extend(skeleton);
    for Finish { feature, ending, .. } in finished {
        match ending {
            Ending::Shipped(verdict, delivered) => {
                unproven.extend(&delivered.unproven);
                lines.push(format!("shipped  {feature}: {verdict}{}", bullets(&delivered.remarks)));
            }
            Ending::Blocked(setback) => lines.push(format!("blocked  {feature}: {}", setback.reason)),
            Ending::Withdrawn => {}
        }
    }
    lines.extend(skipped.iter().map(|(feature, cause)| format!("skipped  {feature}: {cause}")));
    lines.extend(inspection::remark(unproven));
    lines.extend((shipped < all).then(|| format!("See {log}. Once the cause is mended, /unslop:ship tries again.")));
    failed_if(shipped < all, lines.join("\n"))
}
