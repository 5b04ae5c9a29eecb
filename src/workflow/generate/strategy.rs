//! The concrete spec of a job: what the project has, what the Archaeologist wrote, and which of it lasts.

use anyhow::Result;

use super::work::Work;
use crate::freshness::stamping;
use crate::header::hash;
use crate::project::RepoPath;
use crate::run::Context;
use crate::spec::edit::Editor;
use crate::spec::front::{Flag, Parts};
use crate::spec::{Concrete, inherit, names, sections};
use crate::workflow::facts::read_text;

fn body(text: &str) -> &str {
    Parts::split("", text).map_or(text, |parts| parts.body)
}

/// The concrete specs that the project has for the job's spec.
pub fn existing<'a>(context: &'a Context<'_>, work: &Work) -> Result<Vec<&'a Concrete>> {
    let catalog = &context.survey()?.catalog;
    Ok(catalog
        .spec_index(work.spec_path.as_str())
        .into_iter()
        .flat_map(|index| catalog.concretes_of(&catalog.specs[index]))
        .collect())
}

fn parse(context: &Context<'_>, path: RepoPath, text: &str) -> Result<Concrete> {
    let snapshot = &context.survey()?.snapshot;
    Ok(Concrete::read(path, Ok(text.as_bytes().to_vec()), |provider| snapshot.has(provider)))
}

fn drafted(context: &Context<'_>, work: &Work) -> Result<Option<Concrete>> {
    work.concrete.as_deref().map(|text| parse(context, names::concrete_beside(&work.spec_path), text)).transpose()
}

/// `own_body` over all that `concrete` inherits.
fn resolve(context: &Context<'_>, concrete: &Concrete, own_body: &str) -> Result<String> {
    let ancestors = inherit::ancestors(&context.survey()?.catalog, concrete).take(inherit::MAX_CHAIN);
    let texts: Vec<String> = ancestors.filter_map(|path| read_text(context.project, path)).collect();
    let inherited = texts.iter().rev().fold(String::new(), |inherited, text| inherit::merge(&inherited, body(text)));
    Ok(inherit::merge(&inherited, own_body))
}

/// The project's own concrete specs for the job, resolved.
pub fn lasting(context: &Context<'_>, work: &Work) -> Result<Option<String>> {
    let resolved = |concrete: &Concrete| {
        resolve(context, concrete, body(&read_text(context.project, &concrete.path).unwrap_or_default()))
    };
    let texts = existing(context, work)?.into_iter().map(resolved).collect::<Result<Vec<_>>>()?;
    Ok((!texts.is_empty()).then(|| texts.join("\n")))
}

/// The project's one concrete spec for the job, with its text, if an agent wrote it and no person has changed it.
fn replaceable<'a>(context: &'a Context<'_>, work: &Work) -> Result<Option<(&'a Concrete, String)>> {
    let [only] = existing(context, work)?[..] else { return Ok(None) };
    let is_untouched = |text: &String| {
        only.fields.generated_hash.as_deref().is_some_and(|stored| hash::matches(stored, body(text).as_bytes()))
    };
    Ok(read_text(context.project, &only.path).filter(is_untouched).map(|text| (only, text)))
}

/// The one text that the Builder gets. It holds no `extends`.
pub fn for_builder(context: &Context<'_>, work: &Work) -> Result<String> {
    let draft = body(work.concrete.as_deref().unwrap_or_default());
    match (replaceable(context, work)?, lasting(context, work)?, drafted(context, work)?) {
        (Some((concrete, _)), ..) => resolve(context, concrete, draft),
        (None, Some(lasting), _) => {
            Ok(format!("# The project's concrete spec\n\n{lasting}\n# Notes for this build\n\n{}\n", draft.trim()))
        }
        (None, None, Some(concrete)) => resolve(context, &concrete, draft),
        (None, None, None) => Ok(String::new()),
    }
}

/// The concrete specs whose code this job's code works with, resolved.
pub fn neighbours(context: &Context<'_>, work: &Work) -> Result<Vec<(RepoPath, String)>> {
    let (catalog, drafted) = (&context.survey()?.catalog, drafted(context, work)?);
    let own = existing(context, work)?.into_iter().chain(&drafted);
    let mut paths: Vec<_> = own
        .flat_map(|concrete| concrete.providers.iter().filter(|path| Some(*path) != concrete.parent.as_ref()))
        .collect();
    paths.sort();
    paths.dedup();
    let resolved = |concrete: &Concrete| {
        Ok((
            concrete.path.clone(),
            resolve(context, concrete, body(&read_text(context.project, &concrete.path).unwrap_or_default()))?,
        ))
    };
    paths.into_iter().filter_map(|path| catalog.concrete(path)).map(resolved).collect()
}

/// What is wrong with a concrete spec that the Archaeologist wrote.
pub fn fault(context: &Context<'_>, text: &str) -> Result<Option<String>> {
    let (catalog, concrete) =
        (&context.survey()?.catalog, parse(context, RepoPath::default().child("the concrete spec"), text)?);
    let has_strategy = sections::split(body(text))
        .iter()
        .any(|section| section.title.eq_ignore_ascii_case("Strategy") && !section.content.is_empty());
    Ok(match (concrete.problems.first(), concrete.providers.iter().find(|path| catalog.concrete(path).is_none())) {
        (Some(problem), _) => Some(problem.to_string()),
        (None, Some(missing)) => Some(format!("The concrete spec builds on {missing}, which does not exist.")),
        _ if inherit::chain_is_too_long(catalog, &concrete) => {
            Some("The concrete spec's `extends` chain is too long.".to_owned())
        }
        _ => (!has_strategy).then(|| "The concrete spec needs a `## Strategy` section with text in it.".to_owned()),
    })
}

/// Whether the Archaeologist's text becomes the spec's first lasting concrete spec.
fn is_promoted(context: &Context<'_>, work: &Work, drafted: &Concrete) -> Result<bool> {
    let complexity = work.fields()?.complexity.or(drafted.fields.complexity);
    let is_wanted =
        drafted.fields.ephemeral == Some(Flag(false)) || complexity >= Some(context.config.promote_threshold);
    Ok(is_wanted && existing(context, work)?.is_empty() && !context.survey()?.snapshot.has(&drafted.path))
}

/// Adds what a concrete spec about to be kept builds on to the header's manifest.
pub fn record_providers(context: &Context<'_>, work: &mut Work) -> Result<()> {
    let survey = context.survey()?;
    if let Some(drafted) = drafted(context, work)?
        && is_promoted(context, work, &drafted)?
    {
        work.add_providers(stamping::manifest(
            &survey.snapshot,
            survey.catalog.upstream_of(drafted.providers.iter()).keys(),
        ));
    }
    Ok(())
}

/// The concrete spec to commit, if one is to last. One that a person wrote or changed is never replaced.
pub fn kept(context: &Context<'_>, work: &Work) -> Result<Option<(RepoPath, String)>> {
    let Some((draft, drafted)) = work.concrete.as_deref().zip(drafted(context, work)?) else { return Ok(None) };
    let (path, mut editor) = match replaceable(context, work)? {
        Some((concrete, old)) => {
            let frontmatter = &old[..old.len() - body(&old).len()];
            (
                concrete.path.clone(),
                Editor::open(concrete.path.as_str(), [frontmatter, body(draft)].concat().as_bytes())?,
            )
        }
        None if is_promoted(context, work, &drafted)? => {
            let mut editor = Editor::open(drafted.path.as_str(), draft.as_bytes())?;
            // Which files a spec owns, and what it may leave undone, is for people to say.
            ["targets", "blocked-by", "protected-regions"].into_iter().try_for_each(|key| editor.remove(key))?;
            editor.set("source-spec", &serde_json::to_string(&work.spec_path)?)?;
            editor.set("ephemeral", "false")?;
            (drafted.path, editor)
        }
        None => return Ok(None),
    };
    editor.set("generated-hash", &format!("\"{}\"", hash::of(body(draft).as_bytes())))?;
    Ok(Some((path, editor.finish()?)))
}
