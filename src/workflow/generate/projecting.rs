//! The Archaeologist's ticket: one spec projected into a strategy and a behaviour contract.

use anyhow::Result;

use super::job::{Review, Stage};
use super::work::Work;
use super::{strategy, surgical};
use crate::policy::Role;
use crate::project::text::{self, one_line};
use crate::project::{RepoPath, yaml};
use crate::run::{Context, FileKind, Order, Ticket};
use crate::spec::front::{Parts, Question};
use crate::spec::{names, sections};
use crate::workflow::facts::{self, loose, read_text};
use crate::workflow::overlap;

const CONCRETE_FORMAT: &str = "The concrete spec, for the Builder. Markdown with `## Strategy` (required) and `## Type Sketch`; \
    add `## Pattern` or `## Lowering Notes` if they help. Open it with frontmatter that holds `complexity: low`, `medium` or `high`.";
pub const BEHAVIOUR_FORMAT: &str = "The behaviour file, for Mason, who will see nothing else. Valid YAML; quote any value that holds `: ` or `#`, \
    or starts with a backtick or bracket. Keys: `behaviour` (one sentence), `interface` (how to import each public name, with its \
    full signature), `constraints` (a list of `given`, `when`, `then`), and optionally `errors`, `invariants`, `properties` and `notes`. Below these keys, any clear shape will do.";
const DISCOVERED_FORMAT: &str = "Optional, and usually not needed. A YAML list of `title`, `observation` and `question`: each a \
    requirement that correct code needs and the spec does not state. In `observation`, state the gap. Make `question` a yes-or-no \
    question that proposes one rule. If you write this file, skip the others: the user answers, and the spec is then projected afresh.";

pub fn order(context: &Context<'_>, work: &Work) -> Result<Order> {
    let (project, survey) = (context.project, context.survey()?);
    let targets: Vec<RepoPath> = work.sources.iter().map(|source| source.path.clone()).collect();
    let mut inputs = vec![loose(
        FileKind::Spec,
        work.spec_path.name(),
        format!("The spec, {}.", work.spec_path),
        Some(work.spec.clone()),
    )];
    inputs.extend(facts::dependencies(survey, &work.spec_path));
    let lasting = strategy::lasting(context, work)?;
    let about = "The project's concrete spec for this code, with what it inherits. Keep to it where the spec allows.";
    inputs.extend(lasting.map(|text| loose(FileKind::Impl, "existing.impl.md", about, Some(text))));
    // Without it, each projection could settle an open point differently from the code that exists.
    let about = "The behaviour file of the last build. Keep its interface and its decisions wherever the spec still allows them.";
    let earlier = read_text(project, &work.behaviour_path).filter(|_| !work.is_first_build());
    inputs.extend(earlier.map(|text| loose(FileKind::Behaviour, "earlier.behaviour.yaml", about, Some(text))));
    inputs.extend(facts::guidance(project, &targets));
    inputs.push(facts::file_names(survey, &work.spec_path));

    let name = names::subject(&work.spec_path).name().to_owned();
    let mut outputs = vec![
        loose(FileKind::Impl, &format!("{name}{}", names::CONCRETE), CONCRETE_FORMAT, work.concrete.clone()),
        loose(FileKind::Behaviour, &format!("{name}{}", names::BEHAVIOUR), BEHAVIOUR_FORMAT, work.behaviour.clone()),
        loose(FileKind::Discovered, "discovered.yaml", DISCOVERED_FORMAT, None),
    ];
    if let Some(changes) = surgical::briefing(work) {
        inputs.push(loose(
            FileKind::Changes,
            "changes.md",
            "The code exists already. This says what changed, and names its symbols.",
            Some(changes),
        ));
        outputs.push(loose(FileKind::Scope, "scope.yaml", surgical::SCOPE_FORMAT, None));
    }
    Ok(Order::new(Role::Archaeologist, &context.config.models.archaeologist, task(context, work)?)
        .about("", inputs, outputs))
}

fn task(context: &Context<'_>, work: &Work) -> Result<String> {
    let mut parts = vec!["Project the spec into a concrete spec and a behaviour file. The code will be:".to_owned()];
    parts.extend(work.sources.iter().map(|source| facts::target_line(context.project, &source.path)));
    parts.push(format!(
        "\nIts tests will be in {}. {}",
        text::listed(work.tests.iter().map(|tests| format!("`{}`", tests.path))),
        facts::runner_line(context)
    ));
    parts.push(
        "The two files must agree on every public name and signature, and must share no sentence of the strategy."
            .to_owned(),
    );
    let non_goals = work.fields()?.non_goals();
    if !non_goals.is_empty() {
        parts.push(
            "\nQuote each non-goal word for word, twice: in the concrete spec under `## Exclusions`, and in the behaviour file as an entry of `invariants` that starts `MUST NOT`."
                .to_owned(),
        );
        parts.extend(non_goals.iter().map(|goal| format!("- {goal}")));
    }
    for (title, is_promoted) in &work.answered {
        let outcome = if *is_promoted {
            "accepted it, and it is now in the spec"
        } else {
            "dismissed it: leave it out of both files"
        };
        parts.push(format!(
            "\nThe discovery \"{}\" is settled. The user {outcome}. Do not raise it again.",
            one_line(title)
        ));
    }
    Ok(parts.join("\n"))
}

pub fn review(context: &Context<'_>, work: &mut Work, ticket: &Ticket) -> Result<Review> {
    let mut complaints = Vec::new();
    let mut text_of = |kind, is_required: bool| {
        let file = ticket.outputs(kind).next()?;
        let text = if is_required { file.required_text().map(Some) } else { file.text() };
        text.map_err(|complaint| complaints.push(complaint)).ok()?
    };
    let (concrete, behaviour) = (text_of(FileKind::Impl, true), text_of(FileKind::Behaviour, true));
    let (discovered, scope) = (text_of(FileKind::Discovered, false), text_of(FileKind::Scope, false));

    let discoveries = discovered.map_or(Ok(Vec::new()), |text| discoveries(work, &text)).unwrap_or_else(|complaint| {
        complaints.push(complaint);
        Vec::new()
    });
    if !discoveries.is_empty() {
        // Either answer means projecting again, so these files are not judged.
        (work.discoveries, work.concrete, work.behaviour) = (discoveries, None, None);
        return Ok(Review::Accepted(Stage::Discovering));
    }
    if let Some((concrete, behaviour)) = concrete.as_deref().zip(behaviour.as_deref()) {
        complaints.extend(strategy::fault(context, concrete)?);
        complaints.extend(behaviour_faults(work, concrete, behaviour)?);
        match surgical::scope(work, scope.as_deref(), concrete) {
            Ok(scope) => work.scope = scope,
            Err(complaint) => complaints.push(complaint),
        }
    }
    (work.concrete, work.behaviour) = (concrete, behaviour);
    if !complaints.is_empty() {
        return Ok(Review::TurnedDown(complaints.join("\n")));
    }
    strategy::record_providers(context, work)?;
    Ok(Review::Accepted(if work.needs_mason() { Stage::Testing } else { Stage::Building }))
}

fn discoveries(work: &Work, text: &str) -> Result<Vec<Question>, String> {
    let mut found: Vec<Question> =
        yaml::list("discovered.yaml", text, "discovered").map_err(|problem| problem.to_string())?;
    if found.iter().any(|one| one.title.trim().is_empty() || one.question.is_none()) {
        return Err("Each entry of discovered.yaml needs `title`, `observation` and `question`.".to_owned());
    }
    found.retain(|one| !work.answered.iter().any(|(title, _)| title.eq_ignore_ascii_case(one.title.trim())));
    Ok(found)
}

/// A complaint for each part that a behaviour file needs and lacks.
pub fn lacking_keys(behaviour: &yaml::Value) -> Vec<String> {
    let required: [&[&str]; 3] =
        [&["behaviour", "behavior"], &["interface"], &["constraints", "errors", "invariants", "properties"]];
    let is_empty =
        |keys: &&&[&str]| keys.iter().filter_map(|key| behaviour.get(key)).all(|value| yaml::prose(value).is_empty());
    required
        .iter()
        .filter(is_empty)
        .map(|keys| format!("The behaviour file needs a top-level `{}`.", keys[0]))
        .collect()
}

fn behaviour_faults(work: &Work, concrete: &str, behaviour: &str) -> Result<Vec<String>> {
    let value: yaml::Value = match yaml::parse("the behaviour file", behaviour) {
        Ok(value) => value,
        Err(problem) => return Ok(vec![problem.to_string()]),
    };
    let mut faults = lacking_keys(&value);
    let words = yaml::prose(&value);
    for goal in work.fields()?.non_goals() {
        let lacking = [("concrete spec", concrete), ("behaviour file", &words)]
            .into_iter()
            .filter(|(_, text)| !overlap::mentions(text, &goal));
        faults.extend(lacking.map(|(file, _)| format!("The {file} does not quote the non-goal \"{goal}\".")));
    }

    // Both sides must know the spec's words and the signatures, so those are no leak.
    let public = format!("{}\n{}", work.spec, value.get("interface").map(yaml::prose).unwrap_or_default());
    let body = Parts::split("", concrete).map_or(concrete, |parts| parts.body);
    let strategy: String = sections::split(body)
        .into_iter()
        .filter(|section| section.title.eq_ignore_ascii_case("Strategy"))
        .map(|section| section.content)
        .collect();
    let source: String = work.sources.iter().filter_map(|source| source.old.as_deref()).collect();
    for (secret, what, public) in [(strategy, "the strategy", &work.spec), (source, "the existing code", &public)] {
        if let Some(line) = overlap::first_shared_line(behaviour, &secret, public) {
            faults.push(format!(
                "From line {line}, the behaviour file shares {} or more words in a row with {what}. \
                 Say there what a caller can observe, in other words.",
                overlap::PASSAGE_WORDS
            ));
        }
    }
    Ok(faults)
}
