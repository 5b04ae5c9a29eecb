//! The copies of the project in which a job's tests run and its Builder works.

use anyhow::Result;

use super::work::Work;
use crate::freshness::State;
use crate::header::hash;
use crate::project::RepoPath;
use crate::run::{Contents, Context};

/// Which version of the targets a copy of the project holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code {
    AsItIs,
    Absent,
    Drafted,
}

impl Work {
    /// The project without this job's tests, against which their effect is measured.
    pub fn contents_before(&self, context: &Context<'_>, code: Code) -> Result<Contents> {
        let mut contents = Contents {
            targets: self.sources.iter().map(|source| source.path.clone()).collect(),
            ..Contents::default()
        };
        let survey = context.survey()?;
        // A crate that declares a module does not build until the module's file exists.
        let placeholder = |path: &RepoPath| (path.extension() == "rs").then(Vec::new);
        let pending = survey
            .findings
            .iter()
            .filter(|finding| finding.state == State::Pending && finding.path.extension() == "rs");
        contents.changed.extend(pending.map(|finding| (finding.path.clone(), placeholder(&finding.path))));
        contents.changed.extend(
            self.tests.iter().map(|tests| &tests.path).chain(&self.deferred_tests).map(|path| (path.clone(), None)),
        );
        for source in self.sources.iter().filter(|_| code != Code::AsItIs) {
            let drafted =
                (code == Code::Drafted).then(|| super::delivery::source_text(context.project, self, source)).flatten();
            contents
                .changed
                .insert(source.path.clone(), drafted.map(|stamped| stamped.text).or_else(|| placeholder(&source.path)));
        }
        Ok(contents)
    }

    /// The project with this job's tests and spec, and without stray copies of its targets.
    pub fn contents(&self, context: &Context<'_>, code: Code) -> Result<Contents> {
        let mut contents = self.contents_before(context, code)?;
        for tests in &self.tests {
            match super::delivery::tests_text(context.project, self, tests) {
                Some(stamped) => drop(contents.changed.insert(tests.path.clone(), Some(stamped.text))),
                None => drop(contents.changed.remove(&tests.path)),
            }
        }
        contents.changed.insert(self.spec_path.clone(), Some(self.spec.clone().into_bytes()));
        let copies = context.survey()?.findings_of(&self.spec_path).filter(|finding| finding.state == State::Orphaned);
        contents.changed.extend(copies.filter(|_| code != Code::AsItIs).map(|copy| (copy.path.clone(), None)));
        for source in self.sources.iter().filter(|_| self.takes_over() && code != Code::AsItIs) {
            contents.changed.extend(unstamped_copies(context, &source.path)?.into_iter().map(|copy| (copy, None)));
        }
        Ok(contents)
    }
}

/// Files such as `build/lib/NAME` and `NAME.old` that hold the same text as a person's file.
fn unstamped_copies(context: &Context<'_>, original: &RepoPath) -> Result<Vec<RepoPath>> {
    let snapshot = &context.survey()?.snapshot;
    let wanted = hash::of(&snapshot.read(original.as_str())?);
    let namesakes =
        snapshot.listing.files.iter().filter(|path| *path != original && path.name().contains(original.stem()));
    Ok(namesakes
        .filter(|path| snapshot.read(path.as_str()).is_ok_and(|text| hash::of(&text) == wanted))
        .cloned()
        .collect())
}
