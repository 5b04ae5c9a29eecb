//! The rules that give one file its state.

use std::io::ErrorKind;

use anyhow::{Context, Result};

use super::strays::Stray;
use super::{Finding, State, upstream};
use crate::header::store::Stamps;
use crate::header::{self, Located, Product, hash};
use crate::project::{PRINCIPLES_FILE, Problem, RepoPath, STAMPS_FILE, Snapshot, files};
use crate::spec::{Catalog, Spec, front, names};

pub(super) struct Judge<'a> {
    snapshot: &'a Snapshot,
    catalog: &'a Catalog,
    stamps: &'a Stamps,
    principles: Option<(String, Vec<u8>)>,
}

fn read_if_present(snapshot: &Snapshot, path: &str) -> Result<Option<Vec<u8>>> {
    match snapshot.read(path) {
        Err(error) if files::is_absent(&error) => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {path}")),
    }
}

pub(super) fn stored_stamps(snapshot: &Snapshot) -> Result<Stamps> {
    Stamps::parse(read_if_present(snapshot, STAMPS_FILE)?.as_deref())
}

impl<'a> Judge<'a> {
    pub fn new(snapshot: &'a Snapshot, catalog: &'a Catalog, stamps: &'a Stamps) -> Result<Self> {
        let principles = read_if_present(snapshot, PRINCIPLES_FILE)?.map(|text| (hash::of(&text), text));
        Ok(Self { snapshot, catalog, stamps, principles })
    }

    /// A row for each of the spec's files. A spec too broken to name any gets one all the same.
    pub fn spec(&self, spec: &Spec) -> Vec<Finding> {
        let stand_in = [if spec.is_unit() { spec.path.clone() } else { names::subject(&spec.path) }];
        let targets = if spec.targets.is_empty() { &stand_in } else { spec.targets.as_slice() };
        let providers = self.catalog.providers(spec);
        let concretes =
            self.catalog.concretes_of(spec).chain(providers.keys().filter_map(|p| self.catalog.concrete(p)));
        let mut problems: Vec<_> = spec.problems.iter().chain(concretes.flat_map(|found| &found.problems)).collect();
        problems.dedup_by_key(|problem| &problem.message);

        let row = |target: &RepoPath| {
            let mut finding = Finding::new(target, &spec.path, Product::Source);
            problems.iter().for_each(|&problem| finding.raise_problem(problem.clone()));
            if *target != spec.path {
                self.source(spec, &mut finding);
            }
            if finding.state != State::GhostStale && finding.upstream.is_empty() {
                upstream::missing(self.snapshot, self.catalog, spec).for_each(|problem| finding.raise_problem(problem));
            }
            finding
        };
        targets.iter().map(row).collect()
    }

    fn source(&self, spec: &Spec, finding: &mut Finding) {
        let path = finding.path.clone();
        let in_spec = |message: String, hint: &str| {
            let text = self.snapshot.read(spec.path.as_str()).unwrap_or_default();
            let line = front::line_of(&String::from_utf8_lossy(&text), "managed-file", "");
            Problem::new(spec.path.as_str(), line, message, hint)
        };
        if self.snapshot.escapes(&path) {
            let message = format!("{path} leaves the project through a symlink");
            return finding.raise_problem(in_spec(message, "name a file inside the project"));
        }
        let text = match self.snapshot.read(path.as_str()) {
            Ok(text) => text,
            Err(error) if files::is_absent(&error) => {
                return match spec.fields.active_provenance() {
                    Some(field) => {
                        finding.raise(State::Structural, format!("the file is gone, and the spec is `{field}` it"))
                    }
                    None if finding.problems.is_empty() => {
                        finding.raise(State::Pending, "it has not been generated yet")
                    }
                    None => {}
                };
            }
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                let hint = "name the file in `managed-file`, or make this a unit spec";
                return finding.raise_problem(in_spec(format!("{path} is a folder"), hint));
            }
            Err(error) => return finding.raise_problem(unreadable(&path, &error)),
        };
        let Some(found) = self.locate(&path, &text) else {
            return finding.raise(State::Unmanaged, "the file has a spec but no stamp");
        };
        let header = &found.header;
        finding.generated.clone_from(&header.generated);
        let (Some(spec_hash), Some(_)) = (&header.spec_hash, header.body_hash()) else {
            if found.is_damaged {
                note_edit(&found, &text, finding);
            } else if !merge_conflict(&text, finding) {
                finding.raise(State::OldFormat, "the header lacks the two hashes");
            }
            return;
        };

        note_edit(&found, &text, finding);
        if self.spec_changed(spec, spec_hash, &header.spec) {
            let state = if finding.edited { State::Conflict } else { State::Stale };
            finding.raise(state, format!("{} changed since the file was stamped", spec.path));
        }
        if let Some(stored) = &header.principles_hash {
            let change = match &self.principles {
                None => Some("is gone"),
                Some((current, text)) => (stored != current && !hash::matches(stored, text)).then_some("changed"),
            };
            if let Some(change) = change {
                finding.raise(State::Stale, format!("{PRINCIPLES_FILE} {change}"));
                finding.upstream.push(PRINCIPLES_FILE.to_owned());
            }
        }
        upstream::judge(self.snapshot, self.catalog, spec, header, finding);
    }

    fn locate(&self, path: &RepoPath, text: &[u8]) -> Option<Located> {
        match self.stamps.files.get(path) {
            Some(header) => Some(Located::outside(header.clone())),
            None => Located::find(path.name(), text),
        }
    }

    fn spec_changed(&self, spec: &Spec, stored: &str, named: &str) -> bool {
        // An unreadable spec has no hash, and is reported for that.
        !spec.hash.is_empty() && stored != spec.hash && self.input_changed(stored, spec.path.as_str(), named)
    }

    /// The TypeScript pipeline hashed a JSON artifact, named in the header, in place of the spec.
    fn input_changed(&self, stored: &str, spec: &str, named: &str) -> bool {
        let artifact = RepoPath::new(named).ok().filter(|path| path.is_within(".prunejuice"));
        let input = self.snapshot.read(artifact.as_ref().map_or(spec, RepoPath::as_str));
        !input.is_ok_and(|text| hash::matches(stored, &text))
    }

    pub fn stray(&self, stray: &Stray) -> Option<Finding> {
        let mut finding = Finding::new(&stray.path, &stray.spec, stray.kind);
        let text = match self.snapshot.read(stray.path.as_str()) {
            Ok(text) => text,
            Err(error) => {
                finding.raise_problem(unreadable(&stray.path, &error));
                return Some(finding);
            }
        };
        let found = self.locate(&stray.path, &text)?;
        let spec = self.catalog.spec_index(stray.spec.as_str()).map(|index| &self.catalog.specs[index]);
        let is_artifact = stray.spec.is_within(".prunejuice");
        if !self.snapshot.has(&stray.spec) {
            finding.raise(State::Orphaned, format!("its spec, {}, is gone", stray.spec));
        } else if spec.is_none() && !is_artifact {
            // The spec is excluded from the scan, and its files with it.
            return None;
        } else if stray.kind == Product::Source && !is_artifact {
            finding.raise(State::Orphaned, format!("{} does not name this file", stray.spec));
        }

        finding.generated.clone_from(&found.header.generated);
        let is_orphaned = finding.state == State::Orphaned;
        note_edit(&found, &text, &mut finding);
        match &found.header.spec_hash {
            _ if is_orphaned => finding.state = State::Orphaned,
            None if finding.edited || merge_conflict(&text, &mut finding) => {}
            None => finding.raise(State::OldFormat, "the header does not record the spec's hash"),
            Some(stored) if spec.is_some_and(|spec| spec.hash == *stored) => {}
            Some(stored) if self.input_changed(stored, stray.spec.as_str(), &found.header.spec) => {
                let state = match stray.kind {
                    _ if finding.edited => State::Conflict,
                    Product::Tests => State::TestDrifted,
                    Product::Source => State::Stale,
                };
                finding.raise(state, format!("{} changed since the file was stamped", stray.spec));
            }
            Some(_) => {}
        }
        Some(finding)
    }

    /// Faults in files that belong to no spec, each as a row of its own.
    pub fn homeless_problems(&self) -> Vec<Finding> {
        let concretes = self.catalog.concretes.iter().filter(|concrete| concrete.source.is_none());
        let problems = concretes.flat_map(|concrete| concrete.problems.first()).chain(&self.snapshot.listing.problems);
        problems.map(|problem| problem_row(problem.clone())).collect()
    }
}

pub(super) fn problem_row(problem: Problem) -> Finding {
    let path = RepoPath::new(&problem.file).unwrap_or_default();
    let mut finding = Finding::new(&path, &path, Product::Source);
    finding.raise_problem(problem);
    finding
}

fn unreadable(path: &RepoPath, error: &std::io::Error) -> Problem {
    Problem::new(path.as_str(), 1, format!("cannot read it: {error}"), "mend or remove the file")
}

fn note_edit(found: &Located, text: &[u8], finding: &mut Finding) {
    if found.is_intact(text) || merge_conflict(text, finding) {
        return;
    }
    finding.edited = true;
    let what = match () {
        () if found.is_damaged => "the header was split, wrapped, or shares a line with code",
        () if found.is_displaced => "text was added above the header",
        () => "the file was edited by hand",
    };
    finding.raise(State::Modified, what);
}

fn merge_conflict(text: &[u8], finding: &mut Finding) -> bool {
    let is_conflicted = header::has_merge_conflict(text);
    if is_conflicted {
        finding.edited = true;
        finding.raise(State::Conflict, "the file holds an unresolved merge conflict");
    }
    is_conflicted
}
