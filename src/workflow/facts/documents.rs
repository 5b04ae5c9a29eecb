//! The documents that go with a brief.

use crate::freshness::Survey;
use crate::policy::Kind;
use crate::project::{RepoPath, text};
use crate::run::{Document, FileKind, Place};
use crate::spec::Spec;

pub fn loose(kind: FileKind, name: &str, about: impl Into<String>, text: Option<String>) -> Document {
    Document { kind, about: about.into(), place: Place::Loose { name: name.to_owned(), text } }
}

pub fn in_tree(kind: FileKind, path: &RepoPath, about: impl Into<String>) -> Document {
    Document { kind, about: about.into(), place: Place::InTree(path.clone()) }
}

pub fn spec_document(path: &RepoPath, text: &str) -> Document {
    loose(FileKind::Spec, path.name(), format!("The spec, {path}."), Some(text.to_owned()))
}

/// The specs that a spec depends on.
pub fn dependencies(survey: &Survey, spec: &RepoPath) -> Vec<Document> {
    let specs = &survey.catalog.specs;
    let own = survey.catalog.spec_index(spec.as_str()).map_or(&[][..], |index| &specs[index].dependencies);
    let document = |&index: &usize| {
        let Spec { path, targets, .. } = &specs[index];
        let about = format!("The spec of {}, which this code may use.", text::listed(targets));
        Some(loose(
            FileKind::Spec,
            path.name(),
            about,
            Some(text::decode("", &survey.snapshot.read(path.as_str()).ok()?).ok()?),
        ))
    };
    own.iter().filter_map(document).collect()
}

pub fn file_names(survey: &Survey, near: &RepoPath) -> Document {
    /// The list is cut to the nearest.
    const LISTED_FILES: usize = 2000;
    let mut names: Vec<&RepoPath> =
        survey.snapshot.listing.files.iter().filter(|path| Kind::of(path) != Kind::Instructions).collect();
    let shared_length =
        |path: &RepoPath| path.as_str().bytes().zip(near.as_str().bytes()).take_while(|(a, b)| a == b).count();
    names.sort_by_key(|path| std::cmp::Reverse(shared_length(path)));
    names.truncate(LISTED_FILES);
    names.sort();
    let list = names.iter().map(|name| format!("{name}\n")).collect();
    loose(FileKind::Files, "files.txt", "The names of the project's files.", Some(list))
}
