//! What a person should know about a file, though it changes no state.

use super::judge::problem_row;
use super::{Finding, State};
use crate::header::Product;
use crate::project::text::{self, counted, listed};
use crate::project::{Problem, Snapshot};
use crate::spec::changes::Changes;
use crate::spec::{Approval, Catalog, Spec, names};

pub(super) fn add(snapshot: &Snapshot, catalog: &Catalog, findings: &mut Vec<Finding>) {
    let owners: Vec<Option<usize>> = findings
        .iter()
        .map(|finding| catalog.spec_index(finding.spec.as_str()).filter(|_| finding.kind == Product::Source))
        .collect();
    let mut states = vec![State::Fresh; catalog.specs.len()];
    for (finding, &owner) in findings.iter().zip(&owners) {
        if let Some(owner) = owner.filter(|_| finding.state != State::Orphaned) {
            states[owner] = states[owner].max(finding.state);
        }
    }

    let mut sidecars: std::collections::BTreeMap<_, _> = (snapshot.listing.files.iter())
        .filter_map(|path| Some((path.without_suffix(names::CHANGES)?, (path, false))))
        .collect();
    for (finding, owner) in findings.iter_mut().zip(owners) {
        let Some(spec) = owner.map(|index| &catalog.specs[index]) else { continue };
        finding.notes = about_spec(catalog, spec);
        let is_behind = |&&index: &&usize| matches!(states[index], State::Stale | State::Conflict);
        let behind: Vec<_> = spec.dependencies.iter().filter(is_behind).map(|&at| &catalog.specs[at].path).collect();
        if finding.state == State::Fresh && !behind.is_empty() {
            finding.notes.push(format!("a dependency is out of date: {}", listed(behind)));
        }
        if sidecars.is_empty() {
            continue;
        }
        let mut subjects = vec![finding.path.clone(), names::subject(&spec.path)];
        subjects.dedup();
        for subject in subjects {
            if let Some((sidecar, has_spec)) = sidecars.get_mut(&subject) {
                *has_spec = true;
                finding.notes.extend(about_changes(snapshot, sidecar.as_str()));
            }
        }
    }
    findings.extend(sidecars.into_values().filter(|(_, has_spec)| !has_spec).map(|(sidecar, _)| {
        let hint = "write the spec that it is about, or delete it";
        problem_row(Problem::new(sidecar.as_str(), 1, "the change request has no spec", hint))
    }));
}

fn about_spec(catalog: &Catalog, spec: &Spec) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(upstream) = spec.fields.open_review() {
        notes.push(format!("needs-review: a dependency's intent changed ({upstream})"));
    }
    match spec.approval {
        Approval::Void => notes.push("approval is void: the spec no longer matches its intent-hash".to_owned()),
        Approval::Withheld => notes.push("awaiting approval: intent-approved is false".to_owned()),
        Approval::Unrecorded | Approval::Holds => {}
    }
    for (field, questions) in [("discovered", &spec.fields.discovered), ("uncertain", &spec.fields.uncertain)] {
        if !questions.is_empty() {
            notes.push(format!("{field}: {}", listed(questions.iter().map(|question| &question.title))));
        }
    }
    for permit in catalog.permits(spec) {
        notes.push(format!(
            "blocked-by {}: {}",
            permit.symbol,
            permit.reason.as_deref().unwrap_or("no reason given").trim()
        ));
    }
    notes
}

fn about_changes(snapshot: &Snapshot, sidecar: &str) -> Vec<String> {
    let bytes = snapshot.read(sidecar).unwrap_or_default();
    let Changes { pending, unknown_tags } = Changes::parse(&String::from_utf8_lossy(&text::normalise(&bytes)));
    let pending = (!pending.is_empty())
        .then(|| format!("{} in {sidecar}: {}", counted(pending.len(), "pending change"), listed(&pending)));
    let unknown = (!unknown_tags.is_empty()).then(|| format!("{sidecar} has unknown tags: {}", listed(&unknown_tags)));
    pending.into_iter().chain(unknown).collect()
}
