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
use crate::spec::edit::edited;
use crate::spec::front::Provenance;
use crate::spec::{Spec, changes, names};
use crate::workflow::changeset::Changeset;
use crate::workflow::generate::{behaviour_path, keep_approved};
use crate::workflow::{facts, overlap};

impl Regrouping {
    fn heir_of(&self, target: &RepoPath) -> &RepoPath {
        &self.new.iter().find(|new| new.targets.contains(target)).unwrap_or(&self.new[0]).spec
    }

    /// The heir of the target that a text names, by the longest stem, or else of the old spec as a whole.
    fn heir_named_in<'a>(&'a self, old: &'a Spec, text: &str) -> &'a RepoPath {
        let words = |text: &str| overlap::flat(&text.replace('_', " "));
        // A stem such as `a` is also a word of any sentence.
        let is_telling = |stem: &str| stem.len() > 2 || !text.contains(' ');
        let has_stem = |stem: &str| is_telling(stem) && words(text).contains(&words(stem));
        let named = old.targets.iter().filter(|target| text.contains(target.name()) || has_stem(target.stem()));
        match named.max_by_key(|target| (text.contains(target.name()), target.stem().len())) {
            Some(target) => self.heir_of(target),
            None if self.new.iter().any(|new| new.spec == old.path) => &old.path,
            None => self.heir_of(&old.targets[0]),
        }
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
        if let Some(changed) = self.old.iter().find(|old| !old.is_unchanged(context.project)) {
            let kept = self.new.iter().zip(texts).map(|(new, text)| keep_approved(context.project, &new.spec, text));
            let kept = kept.collect::<Result<Vec<_>>>()?.join(" ");
            anyhow::bail!("{} was changed while the run was going, and nothing was replaced. {kept}", changed.spec);
        }
        let mut sources = Vec::new();
        for old in &self.old {
            changeset.set(&old.spec, None);
            let shelf = RepoPath::new(direction.shelf)?;
            let is_free = |path: &RepoPath| changeset.read(path).is_err();
            let places = [
                old.spec.name().to_owned(),
                old.spec.as_str().replace('/', "--"),
                format!("{}.{}", old.spec.name(), time.replace(':', "")),
            ];
            if let Some(place) = places.iter().map(|name| shelf.child(name)).find(is_free) {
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
        let survey = context.survey()?;
        for file in
            survey.findings_of(&old.path).filter(|file| file.generated.is_some() && file.state != State::Orphaned)
        {
            let heir = if file.kind == Product::Source {
                self.heir_of(&file.path)
            } else {
                self.heir_named_in(old, file.path.stem())
            };
            anyhow::ensure!(!file.edited, "{} was edited while the run was going", file.path);
            changeset.restamp(file, &file.path, &changeset.read(&file.path)?, |header| {
                header.spec = heir.as_str().to_owned()
            })?;
        }
        for concrete in survey.catalog.concretes_of(old) {
            let heir = self.heir_named_in(old, concrete.path.name());
            changeset.edit(&concrete.path, |editor| editor.set("source-spec", &serde_json::to_string(heir)?))?;
        }
        self.forward_requests(changeset, old);
        let behaviour = behaviour_path(survey, old);
        if survey.snapshot.has(&behaviour) && self.new.iter().all(|new| new.spec != old.path) {
            changeset.set(&behaviour, None);
        }
        Ok(())
    }

    /// Changes that are recorded under a file's name are found under any spec. Those under the spec's name must follow.
    fn forward_requests(&self, changeset: &mut Changeset<'_>, old: &Spec) {
        let sidecar = |spec: &RepoPath| names::subject(spec).with_suffix(names::CHANGES);
        let (own, is_a_files) = (sidecar(&old.path), old.targets.contains(&names::subject(&old.path)));
        let Some(text) = facts::read_text(changeset.project(), &own).filter(|_| !is_a_files) else { return };
        let mut moved = changes::requests(&text);
        moved.retain(|request| *self.heir_named_in(old, request) != old.path);
        for request in &moved {
            let place = sidecar(self.heir_named_in(old, request));
            let text = changes::with_entry(changeset.read(&place).ok().as_deref(), request);
            changeset.set(&place, Some(text));
        }
        if !moved.is_empty() {
            changeset.set(&own, changes::without(&text, &moved));
        }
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
