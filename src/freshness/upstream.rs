//! Ghost staleness: the spec is unchanged, but the strategy that the file inherited is not.

use std::collections::BTreeSet;

use super::{Finding, State};
use crate::header::{Header, hash};
use crate::project::{Problem, RepoPath, Snapshot};
use crate::spec::{Catalog, Concrete, Spec, front};

/// What the three tools wrote for a provider that was missing at the time.
pub const MISSING: [&str; 3] = ["missing00000", "000000000000", "unreadabl000"];

pub(super) fn judge(snapshot: &Snapshot, catalog: &Catalog, spec: &Spec, header: &Header, finding: &mut Finding) {
    let own = catalog.concretes_of(spec);
    if !spec.concrete.is_empty() && own.clone().all(Concrete::is_ephemeral) {
        return;
    }
    let providers = catalog.providers(spec);
    let mut report = |provider: &str, change: &str| {
        let through = providers.get(provider).filter(|direct| direct.as_str() != provider);
        let through = through.map(|direct| format!(" (inherited through {direct})")).unwrap_or_default();
        finding.raise(State::GhostStale, format!("upstream {provider} {change}{through}"));
        finding.upstream.push(provider.to_owned());
    };

    let mut recorded = BTreeSet::new();
    for (written, stored) in &header.concrete_manifest {
        let path = RepoPath::default().join_written(written).unwrap_or_default();
        if catalog.concrete(&path).is_some_and(|provider| provider.hash == *stored) {
            recorded.insert(path);
            continue;
        }
        match snapshot.read(path.as_str()) {
            Ok(text) if hash::matches(stored, &text) => {}
            Ok(_) => report(path.as_str(), "changed"),
            Err(_) if MISSING.contains(&stored.as_str()) => continue,
            Err(_) => report(written, "is missing"),
        }
        recorded.insert(path);
    }
    for direct in own.flat_map(|concrete| &concrete.providers).filter(|&direct| !recorded.contains(direct)) {
        if !snapshot.has(direct) {
            report(direct.as_str(), "is missing");
        } else if !header.concrete_manifest.is_empty() {
            report(direct.as_str(), "is a new provider");
        }
    }
    if let Some(stored) = header.concrete_deps_hash.as_ref().filter(|_| header.concrete_manifest.is_empty())
        && !legacy_hashes(catalog, spec).contains(stored)
    {
        providers.keys().for_each(|provider| report(provider.as_str(), "or another provider changed"));
    }
}

/// `concrete-deps-hash` with the providers in depth-first order, and sorted: tools differed.
fn legacy_hashes(catalog: &Catalog, spec: &Spec) -> [String; 2] {
    let mut pending: Vec<_> = catalog.concretes_of(spec).flat_map(|concrete| &concrete.providers).collect();
    pending.reverse();
    let (mut seen, mut lines) = (BTreeSet::new(), Vec::new());
    while let Some(path) = pending.pop() {
        if seen.insert(path) {
            let provider = catalog.concrete(path);
            lines.push(format!("{}:{}", path.as_str(), provider.map_or("missing", |provider| &provider.hash)));
            pending.extend(provider.into_iter().flat_map(|provider| provider.providers.iter().rev()));
        }
    }
    let depth_first = hash::exact(lines.join("\n").as_bytes());
    lines.sort();
    [depth_first, hash::exact(lines.join("\n").as_bytes())]
}

/// A fault for each provider that the spec's own concrete specs name and that does not exist.
pub(super) fn missing<'a>(
    snapshot: &'a Snapshot,
    catalog: &'a Catalog,
    spec: &'a Spec,
) -> impl Iterator<Item = Problem> + 'a {
    catalog.concretes_of(spec).flat_map(move |concrete| {
        concrete.providers.iter().filter(|provider| !snapshot.has(provider)).map(move |provider| {
            let text = snapshot.read(concrete.path.as_str()).unwrap_or_default();
            let key = if concrete.parent.as_ref() == Some(provider) { "extends" } else { "concrete-dependencies" };
            let line = front::line_of(&String::from_utf8_lossy(&text), key, provider.as_str());
            let message = format!("the concrete spec `{provider}` is missing");
            Problem::new(concrete.path.as_str(), line, message, "restore it, or correct the path")
        })
    })
}
