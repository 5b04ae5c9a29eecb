//! The tools that say what a sync would build.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Place;
use crate::freshness::{Finding, State};
use crate::project::RepoPath;
use crate::run::Context;
use crate::workflow::{Forecast, Request, forecast};

#[derive(Deserialize, JsonSchema)]
struct Sync {
    #[serde(flatten)]
    place: Place,
    /// Also plan to replace files that were edited by hand.
    #[serde(default)]
    force: bool,
}

/// A sync's files, sorted by what becomes of them.
#[derive(Default)]
struct Sorted {
    /// Each spec that is built, in order, with its wave and its files. The specs of one wave need none of each other.
    built: Vec<(RepoPath, usize, Vec<Value>)>,
    skipped: Vec<Value>,
    fresh: usize,
}

impl Sorted {
    fn of(sync: &Sync, request: &Request) -> Result<Self> {
        let (project, cwd, mut sorted) = (sync.place.project()?, sync.place.folder()?, Self::default());
        let context = Context::for_new_run(&project)?;
        let survey = context.survey()?;
        let (findings, named) = (survey.findings_by_spec(), survey.specs_named(&cwd, &request.paths)?);
        for (index, forecast) in forecast(&context, &cwd, request)? {
            let entry = |row: &&Finding| {
                let cause = match row.state {
                    State::GhostStale => "ghost-stale",
                    _ if named.as_ref().is_none_or(|named| named.contains(&index)) => "direct",
                    _ => "transitive",
                };
                json!({"managed": row.path, "spec": row.spec, "state": row.state, "cause": cause})
            };
            let mut files: Vec<Value> = findings[index].iter().map(entry).collect();
            let mut skip = |reason: &str| {
                files.iter_mut().for_each(|file| file["reason"] = reason.into());
                sorted.skipped.append(&mut files);
            };
            match forecast {
                Forecast::Current => sorted.fresh += files.len(),
                Forecast::LeftOut(reason) => skip(&reason),
                Forecast::Built { .. } if !sync.force && findings[index].iter().any(|row| row.edited) => {
                    skip("it was edited by hand, so a sync asks before replacing it");
                }
                Forecast::Built { wave } => sorted.built.push((survey.catalog.specs[index].path.clone(), wave, files)),
            }
        }
        Ok(sorted)
    }

    fn files(&self) -> Vec<&Value> {
        self.built.iter().flat_map(|(.., files)| files).collect()
    }

    /// What both plans have.
    fn common(&self) -> Value {
        let order: Vec<&RepoPath> = self.built.iter().map(|(spec, ..)| spec).collect();
        let stats = json!({"toRegenerate": self.files().len(), "skippedNeedConfirm": self.skipped.len(), "freshSkipped": self.fresh});
        json!({"skipped": self.skipped, "stats": stats, "buildOrder": order})
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Deep {
    #[serde(flatten)]
    sync: Sync,
    /// A spec, or a file that it manages.
    file_path: PathBuf,
}

pub(super) fn deep(input: Deep) -> Result<Value> {
    let mut request = Request::parse_from(["sync", "--deep"]);
    request.paths.push(input.file_path.clone());
    let sorted = Sorted::of(&input.sync, &request)?;
    let mut plan = sorted.common();
    (plan["trigger"], plan["plan"]) = (json!(input.file_path), json!(sorted.files()));
    plan["stats"]["totalAffected"] = (sorted.files().len() + sorted.skipped.len() + sorted.fresh).into();
    Ok(plan)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bulk {
    #[serde(flatten)]
    sync: Sync,
    /// The most specs in one batch. Default: 8.
    max_batch_size: Option<NonZeroUsize>,
}

pub(super) fn bulk(input: Bulk) -> Result<Value> {
    let request = Request::parse_from(["sync"]);
    let sorted = Sorted::of(&input.sync, &request)?;
    let mut by_wave: Vec<_> = sorted.built.iter().collect();
    by_wave.sort_by_key(|(_, wave, _)| wave);
    let size = input.max_batch_size.unwrap_or(request.max_batch).get();
    let batches = by_wave.chunk_by(|one, next| one.1 == next.1).flat_map(|wave| wave.chunks(size));
    let describe = |(number, specs): (usize, &[&(_, _, Vec<Value>)])| {
        let files: Vec<&Value> = specs.iter().flat_map(|(.., files)| files).collect();
        json!({"batchIndex": number, "size": files.len(), "files": files})
    };
    let batches: Vec<Value> = batches.enumerate().map(describe).collect();
    let mut plan = sorted.common();
    plan["stats"]["totalStale"] = (sorted.files().len() + sorted.skipped.len()).into();
    plan["stats"]["totalBatches"] = batches.len().into();
    plan["batches"] = batches.into();
    Ok(plan)
}
