//! The commit that puts the new specs in the place of the old, and the shelf on which those wait.

use anyhow::Result;

use super::{Direction, Regrouping};
use crate::freshness::State;
use crate::header::{Product, hash};
use crate::project::text::{counted, listed};
use crate::project::{self, RepoPath, files};
use crate::run::Context;
use crate::run::landing::Landing;
use crate::run::script::{Flow, Script};
use crate::spec::Spec;
use crate::spec::edit::edited;
use crate::spec::front::Provenance;
use crate::workflow::changeset::Changeset;
use crate::workflow::generate::behaviour_path;

impl Regrouping {
    fn heir_of(&self, target: &RepoPath) -> &RepoPath {
        &self.new.iter().find(|new| new.targets.contains(target)).unwrap_or(&self.new[0]).spec
    }

    pub(super) fn landing(
        &self,
        context: &Context<'_>,
        direction: &Direction,
        texts: &[String],
    ) -> Result<Option<Landing>> {
        let (survey, time) = (context.survey()?, project::now());
        let (catalog, subject) = (&survey.catalog, listed(self.old.iter().map(|old| &old.spec)));
        let mut changeset = Changeset::committed(context, &format!("{} {subject}", direction.verb), "");
        let mut sources = Vec::new();
        for old in &self.old {
            changeset.replace(&old.spec, None, old.hash());
            let shelf = RepoPath::new(direction.shelf)?;
            let is_free = |path: &RepoPath| changeset.read(path).is_err();
            let names = [
                old.spec.name().to_owned(),
                old.spec.as_str().replace('/', "--"),
                format!("{}.{}", old.spec.name(), time.replace(':', "")),
            ];
            if let Some(place) = names.iter().map(|name| shelf.child(name)).find(is_free) {
                changeset.replace(&place, old.found.clone(), None);
            }
            sources.push(Provenance {
                path: old.spec.as_str().to_owned(),
                hash: Some(hash::of(old.text().as_bytes())),
                ..Provenance::default()
            });
            let Some(spec) = catalog.spec_index(old.spec.as_str()).map(|index| &catalog.specs[index]) else { continue };
            self.hand_over(context, &mut changeset, spec)?;
        }
        for (new, text) in self.new.iter().zip(texts) {
            // A missing file with active provenance could never be built.
            let is_built = new.targets.iter().all(|target| survey.snapshot.has(target));
            let text = edited(new.spec.as_str(), text, |editor| {
                editor.set("intent-approved", "false")?;
                if is_built {
                    sources.iter().try_for_each(|source| editor.push(direction.field, source))
                } else {
                    editor.log_provenance(direction.field, &sources, &time)
                }
            })?;
            changeset.set(&new.spec, Some(text));
        }
        for spec in catalog.specs.iter().filter(|spec| !self.is_old(&spec.path)) {
            let (moved, kept): (Vec<&RepoPath>, Vec<&RepoPath>) =
                spec.dependencies.iter().map(|&index| &catalog.specs[index].path).partition(|path| self.is_old(path));
            if !moved.is_empty() {
                let paths: Vec<String> = kept
                    .into_iter()
                    .chain(self.new.iter().map(|new| &new.spec))
                    .map(|path| path.as_str().to_owned())
                    .collect();
                changeset.edit(&spec.path, |editor| editor.set_paths("depends-on", &paths))?;
                changeset.flag_for_review(std::slice::from_ref(&spec.path), &texts[0])?;
            }
        }
        changeset.into_landing(subject)
    }

    /// Points an old spec's files, tests and concrete specs at the spec that takes them over.
    fn hand_over(&self, context: &Context<'_>, changeset: &mut Changeset<'_>, old: &Spec) -> Result<()> {
        let (survey, first_heir) = (context.survey()?, self.heir_of(&old.targets[0]));
        for file in
            survey.findings_of(&old.path).filter(|file| file.generated.is_some() && file.state != State::Orphaned)
        {
            let heir = if file.kind == Product::Source {
                self.heir_of(&file.path)
            } else if self.new.iter().any(|new| new.spec == old.path) {
                &old.path
            } else {
                first_heir
            };
            anyhow::ensure!(!file.edited, "{} was edited while the run was going", file.path);
            changeset.restamp(file, &file.path, &changeset.read(&file.path)?, |header| {
                header.spec = heir.as_str().to_owned()
            })?;
        }
        for concrete in survey.catalog.concretes_of(old) {
            changeset.edit(&concrete.path, |editor| editor.set("source-spec", &serde_json::to_string(first_heir)?))?;
        }
        let behaviour = behaviour_path(survey, old);
        if survey.snapshot.has(&behaviour) && self.new.iter().all(|new| new.spec != old.path) {
            changeset.set(&behaviour, None);
        }
        Ok(())
    }
}

/// Removes the shelved specs that no unapproved spec still comes from.
pub fn clean_up(script: &mut Script<'_>, direction: &Direction) -> Flow<String> {
    let (spent, waiting): (Vec<RepoPath>, Vec<RepoPath>) = script.once("shelf", |context| {
        let specs = &context.survey()?.catalog.specs;
        let unapproved = specs.iter().filter(|spec| spec.approval.needs_person());
        let sources = unapproved.flat_map(|spec| {
            spec.fields.absorbed_from.iter().chain(&spec.fields.exuded_from).chain(&spec.fields.provenance_history)
        });
        let needed: Vec<&str> = sources.map(|source| source.path.rsplit('/').next().unwrap_or_default()).collect();
        let shelf = RepoPath::new(direction.shelf)?;
        let shelved = files::names_in(&context.project.path(&shelf)).into_iter().map(|name| shelf.child(&name));
        Ok(shelved.partition(|path| !needed.iter().any(|name| path.name().contains(name))))
    })?;
    script.land("remove", |context| {
        let mut changeset = Changeset::committed(context, "Remove specs whose successors are approved", "");
        spent.iter().for_each(|path| changeset.set(path, None));
        changeset.into_landing(direction.shelf)
    })?;
    let rest = if waiting.is_empty() {
        String::new()
    } else {
        format!(" Kept until their successors are approved: {}.", listed(waiting))
    };
    Ok(format!("Removed {} from {}.{rest}", counted(spent.len(), "spec"), direction.shelf))
}
