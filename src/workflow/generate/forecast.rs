//! What a sync would do with each spec, as data.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::gates::Standing;
use super::job::Stage;
use super::{Plan, Request, in_scope};
use crate::run::Context;

#[derive(Clone)]
pub enum Forecast {
    Current,
    LeftOut(String),
    /// It waits only for specs of earlier waves.
    Built {
        wave: usize,
    },
}

/// The index of each spec that the request reaches, in build order.
pub fn forecast(context: &Context<'_>, cwd: &Path, request: &Request) -> Result<Vec<(usize, Forecast)>> {
    let (survey, plan) = (context.survey()?, Plan::select(context, cwd, request, &[])?);
    let mut by_spec = BTreeMap::new();
    for job in &plan.jobs {
        let mut forecast = Forecast::Built { wave: 0 };
        for earlier in job.after.iter().map(|&earlier| &plan.jobs[earlier]) {
            match (&mut forecast, &by_spec[&earlier.spec]) {
                (Forecast::Built { wave }, Forecast::Built { wave: before }) => *wave = (before + 1).max(*wave),
                (Forecast::Built { .. }, _) => {
                    forecast = Forecast::LeftOut(format!("it depends on {}", earlier.subject))
                }
                _ => {}
            }
        }
        if let Stage::Failed(reason) = &job.stage {
            forecast = Forecast::LeftOut(reason.clone());
        }
        by_spec.insert(&job.spec, forecast);
    }
    let (is_reached, findings) = (in_scope(context, cwd, request)?, survey.findings_by_spec());
    let of = |index: usize| {
        let spec = &survey.catalog.specs[index];
        by_spec.get(&spec.path).cloned().unwrap_or_else(|| match Standing::of(survey, spec, &findings[index], false) {
            Standing::Unmanaged(note) => Forecast::LeftOut(note),
            _ => Forecast::Current,
        })
    };
    Ok(survey
        .catalog
        .build_order()
        .into_iter()
        .filter(|&index| is_reached[index])
        .map(|index| (index, of(index)))
        .collect())
}
