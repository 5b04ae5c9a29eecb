//! Stamped files that no spec claims: tests, orphans, and files that name their spec themselves.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::header::store::Stamps;
use crate::header::{HEAD_BYTES, Header, Located, Product};
use crate::project::{RepoPath, Snapshot};
use crate::spec::{Catalog, names};

pub(super) struct Stray {
    pub path: RepoPath,
    /// The spec that its header names.
    pub spec: RepoPath,
    pub kind: Product,
}

pub(super) fn find(snapshot: &Snapshot, stamps: &Stamps, catalog: &mut Catalog) -> Vec<Stray> {
    let claimed: HashSet<&RepoPath> = catalog.specs.iter().flat_map(|spec| &spec.targets).collect();
    let is_candidate = |path: &&RepoPath| !path.as_str().ends_with(names::SPEC) && !claimed.contains(path);
    let stray = |path: &RepoPath| {
        let found = match stamps.files.get(path) {
            Some(header) => Located::outside(header.clone()),
            None => Located::find(path.name(), &snapshot.read_head(path.as_str(), HEAD_BYTES).ok()?)?,
        };
        let (spec, kind) = (named_spec(path, &found.header, |spec| snapshot.has(spec)), product(path, &found.header));
        let is_nameless = found.header.spec.is_empty() && kind == Product::Tests;
        let spec = is_nameless.then(|| tested_spec(catalog, path, &found.header)).flatten().unwrap_or(spec);
        // Documents quote headers. Only a test's header has no other way to be found once displaced.
        let is_displaced_test = kind == Product::Tests && names::is_test(path) && snapshot.has(&spec);
        let is_adoptable = || catalog.spec_index(spec.as_str()).is_some_and(|at| can_adopt(snapshot, catalog, at));
        (!found.is_displaced || is_displaced_test || is_adoptable()).then(|| Stray { path: path.clone(), spec, kind })
    };
    let mut strays: Vec<Stray> = snapshot.listing.files.par_iter().filter(is_candidate).filter_map(stray).collect();

    strays.retain(|stray| match catalog.spec_index(stray.spec.as_str()) {
        Some(index) if stray.kind == Product::Source && can_adopt(snapshot, catalog, index) => {
            catalog.specs[index].targets = vec![stray.path.clone()];
            false
        }
        _ => true,
    });
    strays
}

/// For a test whose header names no spec: the one with its hash, or else the one for a file of its name.
fn tested_spec(catalog: &Catalog, tests: &RepoPath, header: &Header) -> Option<RepoPath> {
    let stem = tests.stem().trim_start_matches("test_").trim_end_matches("_test").trim_end_matches(".test");
    let by_hash = catalog.specs.iter().find(|spec| Some(&spec.hash) == header.spec_hash.as_ref());
    let by_name = || catalog.specs.iter().find(|spec| spec.targets.iter().any(|target| target.stem() == stem));
    by_hash.or_else(by_name).map(|spec| spec.path.clone())
}

/// `types.spec.md` names no file of its own, and a broken spec names none that we can read.
fn can_adopt(snapshot: &Snapshot, catalog: &Catalog, index: usize) -> bool {
    let spec = &catalog.specs[index];
    let subject = names::subject(&spec.path);
    let names_nothing = spec.fields.managed_file.is_none() && subject.extension().is_empty() && !snapshot.has(&subject);
    spec.targets.is_empty() || (names_nothing && spec.targets == [subject])
}

/// The spec that a header names, from the root or from the file's folder.
pub fn named_spec(file: &RepoPath, header: &Header, exists: impl Fn(&RepoPath) -> bool) -> RepoPath {
    let candidates = [RepoPath::default(), file.parent()].map(|base| base.join_written(&header.spec).ok());
    let mut candidates = candidates.into_iter().flatten().filter(|path| !path.is_root()).peekable();
    let first = candidates.peek().cloned();
    candidates.find(|path| exists(path)).or(first).unwrap_or_else(|| file.with_suffix(names::SPEC))
}

/// What an unclaimed file is, going by its header and its name.
pub fn product(file: &RepoPath, header: &Header) -> Product {
    let has_test_form = header.output_hash.is_none() && (header.spec_hash.is_some() || header.tests_hash.is_some());
    if has_test_form || names::is_test(file) { Product::Tests } else { Product::Source }
}
