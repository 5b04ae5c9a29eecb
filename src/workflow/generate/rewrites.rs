//! Git hooks that reformat what is being committed. Their text is the one that the project wants, so it is
//! tested, stamped and landed in its turn.

use anyhow::Result;

use super::green;
use super::staging::Code;
use super::work::{Source, Work};
use crate::gate::Outcome;
use crate::header;
use crate::project::{RepoPath, text};
use crate::run::landing::{Landed, current_hash};
use crate::run::{Context, checks};

/// The rewritten files that a stamp covers.
pub fn spoiled<'a>(work: &Work, landed: &'a Landed) -> Vec<&'a RepoPath> {
    let is_covered = |path: &&RepoPath| {
        work.sources.iter().any(|source| source.path == **path) || work.tests.iter().any(|tests| tests.path == **path)
    };
    landed.rewritten.keys().filter(is_covered).collect()
}

/// Takes over the hooks' texts, once. Says whether the job should land again.
pub fn adopt(context: &Context<'_>, work: &mut Work, landed: &Landed) -> Result<bool> {
    let (project, is_committed) = (context.project, landed.refusal.is_none());
    let spec = landed.rewritten.get(&work.spec_path).and_then(|text| String::from_utf8(text.clone()).ok());
    let spec = spec.filter(|spec| differs_only_in_layout(spec, &work.spec));
    let is_worth_it =
        spec.is_some() || !spoiled(work, landed).is_empty() || (!is_committed && !landed.rewritten.is_empty());
    if !is_worth_it || !work.reformatted.is_empty() {
        return Ok(false);
    }

    let plain = |path: &RepoPath| text::decode("", &header::strip(path.name(), landed.rewritten.get(path)?)).ok();
    let regions = work.regions.clone();
    for source in &mut work.sources {
        if let Some(saved) = landed.rewritten.get(&source.path)
            && let Ok((own, tail)) = Source::split(project, &source.path, saved, &regions.iter().collect::<Vec<_>>())
        {
            (source.draft, source.tail) = (Some(own), tail);
        }
    }
    work.tests.iter_mut().for_each(|tests| tests.draft = plain(&tests.path).or(tests.draft.take()));
    work.behaviour = plain(&work.behaviour_path).or(work.behaviour.take());
    work.spec = spec.unwrap_or_else(|| work.spec.clone());
    work.reformatted = landed.rewritten.keys().map(|path| (path.clone(), plain(path).unwrap_or_default())).collect();
    if is_committed {
        work.is_committed = true;
        let landed_files = work.found.iter_mut().filter(|(path, _)| !work.is_spec_edited || **path != work.spec_path);
        landed_files.for_each(|(path, found)| *found = current_hash(project, path));
    }
    work.remarks.push(format!("a git hook reformatted {}", text::listed(landed.rewritten.keys())));

    let report = checks::test(context, &work.contents(context, Code::Drafted)?)?;
    Ok(report.outcome(&green::baseline(context, work)?) != Outcome::Red)
}

/// A formatter changes white space, list marks, emphasis and quotes. Anything more is a new spec.
fn differs_only_in_layout(one: &str, other: &str) -> bool {
    let substance = |text: &str| text.replace(|c: char| c.is_whitespace() || "*_-+\\'\"|".contains(c), "");
    substance(one) == substance(other)
}
