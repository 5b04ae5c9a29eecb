//! `move`: a managed file gets a new name, and its spec, sidecars, tests and references follow. Nothing is committed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use rayon::prelude::*;

use super::imports::Move;
use super::renames::{self, Renames};
use super::subject::Subject;
use crate::freshness::verification::{self, Record};
use crate::freshness::{Finding, State, stamping};
use crate::project::RepoPath;
use crate::project::text::{self, listed};
use crate::run::Context;
use crate::run::script::{Flow, Script};
use crate::spec::edit::edited;
use crate::spec::{Catalog, Spec, names};
use crate::workflow::callers;
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::read_text;

#[derive(clap::Args)]
pub struct Arguments {
    from: PathBuf,
    /// The new name, or a folder
    to: PathBuf,
}

pub fn play(script: &mut Script<'_>, cwd: &Path, arguments: &Arguments) -> Flow<String> {
    let (from, renames): (RepoPath, Renames) =
        script.once("names", |context| renames::plan(context, cwd, &arguments.from, &arguments.to))?;
    script
        .land("move", |context| Mover { context, from: &from, renames: &renames }.changeset()?.into_landing(&from))?;
    let mentions: Vec<RepoPath> =
        script.once("mentions", |context| importers(context, &Move { from: &from, to: &renames[&from] }))?;
    let mut lines: Vec<String> = renames.iter().map(|(old, new)| format!("Moved {old} to {new}")).collect();
    lines.extend((!mentions.is_empty()).then(|| format!("These may still import the old name: {}", listed(mentions))));
    Ok(lines.join("\n"))
}

struct Mover<'a> {
    context: &'a Context<'a>,
    from: &'a RepoPath,
    renames: &'a Renames,
}

impl<'a> Mover<'a> {
    fn new_name<'p>(&'p self, path: &'p RepoPath) -> &'p RepoPath {
        self.renames.get(path).unwrap_or(path)
    }

    fn renamed(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Option<Vec<String>> {
        let paths: Vec<&RepoPath> = paths.into_iter().collect();
        let is_affected = paths.iter().any(|path| self.renames.contains_key(*path));
        is_affected.then(|| paths.iter().map(|path| self.new_name(path).as_str().to_owned()).collect())
    }

    fn changeset(&self) -> Result<Changeset<'a>> {
        let (survey, mut changeset) = (self.context.survey()?, Changeset::uncommitted(self.context));
        let mut drafts = self.rewritten_specs(&changeset)?;
        let is_stamped = |path: &RepoPath| survey.finding(path).is_some_and(|file| file.generated.is_some());
        for (old, new) in self.renames.iter().filter(|(old, _)| !is_stamped(old) && survey.snapshot.has(old)) {
            let text = drafts.remove(old).flatten().map_or_else(|| changeset.read(old), Ok)?;
            drafts.extend([(old.clone(), None), (new.clone(), Some(text))]);
        }
        drafts.iter().for_each(|(path, text)| changeset.set(path, text.clone()));

        let moved = self.context.with_drafts(drafts.clone()).snapshot()?;
        let after = Catalog::load(&moved);
        let owner = survey.catalog.spec_for(self.from).context("its spec is gone")?;
        for (index, (spec, files)) in survey.catalog.specs.iter().zip(survey.findings_by_spec()).enumerate() {
            let now = after.spec_index(self.new_name(&spec.path).as_str()).map(|index| &after.specs[index]);
            let now = now.with_context(|| format!("{} would be lost", spec.path))?;
            if let Some(problem) = now.problems.first().filter(|_| spec.problems.is_empty()) {
                bail!("after the move, {problem}");
            }
            let is_rewritten = std::iter::once(&spec.path)
                .chain(survey.catalog.providers(spec).keys())
                .any(|path| drafts.contains_key(path));
            let is_affected = is_rewritten || index == owner || spec.dependencies.contains(&owner);
            for file in files.into_iter().filter(|file| is_affected && file.generated.is_some() && !file.edited) {
                let inputs = stamping::inputs(&moved, &after, now, file.kind);
                self.restamp(&mut changeset, file, inputs)?;
            }
        }
        self.renames.iter().for_each(|(old, new)| changeset.keep_mode(old, new));
        self.carry_record(&mut changeset)?;
        Ok(changeset)
    }

    /// A kill rate that held before the move holds after it.
    fn carry_record(&self, changeset: &mut Changeset<'_>) -> Result<()> {
        let (snapshot, old_place) = (&self.context.survey()?.snapshot, verification::path_for(self.from));
        if snapshot.has(&old_place) {
            changeset.set(&old_place, None);
        }
        let Some(record) = Record::current(snapshot, self.from) else { return Ok(()) };
        let moved = |path: &RepoPath| {
            let path = self.new_name(path);
            changeset.read(path).map(|text| (path.clone(), verification::hash_of(path, text.as_bytes())))
        };
        let ((managed_path, source_hash), (spec_path, spec_hash)) =
            (moved(&record.managed_path)?, moved(&record.spec_path)?);
        let tests_hashes = record.tests_hashes.keys().map(moved).collect::<Result<_>>()?;
        changeset.set_record(&Record { managed_path, source_hash, spec_path, spec_hash, tests_hashes, ..record })
    }

    /// A file that was fresh stays so, and one that was not does not become so.
    fn restamp(&self, changeset: &mut Changeset<'_>, file: &Finding, inputs: crate::header::Header) -> Result<()> {
        let (path, saved) = (self.new_name(&file.path), changeset.read(&file.path)?);
        let moved = Move { from: self.from, to: self.new_name(self.from) };
        let text = moved.follow(self.context.project, &Move { from: &file.path, to: path }, &saved);
        changeset.restamp(file, path, &text, |header| {
            header.spec = inputs.spec;
            if file.state == State::Fresh {
                (header.spec_hash, header.concrete_manifest) = (inputs.spec_hash, inputs.concrete_manifest);
            }
        })
    }

    /// The specs and concrete specs that name a moved file, under their old names.
    fn rewritten_specs(&self, changeset: &Changeset<'_>) -> Result<BTreeMap<RepoPath, Option<String>>> {
        let (catalog, mut drafts) = (&self.context.survey()?.catalog, BTreeMap::new());
        for spec in &catalog.specs {
            let dependencies = || spec.dependencies.iter().map(|&index| &catalog.specs[index].path);
            // An entry may be written from the spec's own folder.
            let is_owner = spec.targets.contains(self.from);
            let own = is_owner.then(|| dependencies().map(|path| path.as_str().to_owned()).collect::<Vec<_>>());
            if let Some(paths) = self.renamed(dependencies()).or(own) {
                let saved = if is_owner { self.retargeted(spec)? } else { changeset.read(&spec.path)? };
                let text = edited(spec.path.as_str(), &saved, |editor| {
                    if paths == spec.fields.depends_on { Ok(()) } else { editor.set_paths("depends-on", &paths) }
                })?;
                drafts.insert(spec.path.clone(), Some(text));
            }
        }
        for concrete in &catalog.concretes {
            let source = concrete.source.map(|index| &catalog.specs[index].path);
            let named = || source.into_iter().chain(&concrete.providers).chain(&concrete.targets);
            if self.renamed(named()).is_none() {
                continue;
            }
            let text = edited(concrete.path.as_str(), &changeset.read(&concrete.path)?, |editor| {
                for (key, path) in [("source-spec", source), ("extends", concrete.parent.as_ref())] {
                    path.map(|path| editor.set(key, &serde_json::to_string(self.new_name(path))?)).transpose()?;
                }
                let others = concrete.providers.iter().filter(|path| Some(*path) != concrete.parent.as_ref());
                editor.set_paths(
                    "concrete-dependencies",
                    &others.map(|path| self.new_name(path).as_str().to_owned()).collect::<Vec<_>>(),
                )?;
                let targets = editor
                    .entry_text("targets")?
                    .map(|entry| text::replace_word(entry, self.from.as_str(), self.new_name(self.from).as_str()));
                editor.set_entry("targets", &targets.unwrap_or_default())
            })?;
            drafts.insert(concrete.path.clone(), Some(text));
        }
        Ok(drafts)
    }

    /// The moved file's spec, naming it in its new place.
    fn retargeted(&self, spec: &Spec) -> Result<String> {
        let (subject, to) = (Subject::for_path(self.context, &spec.path)?, self.new_name(self.from));
        if spec.is_unit() {
            let [old, new] = [self.from, to].map(|path| format!("`{}`", path.relative_to(&spec.path.parent())));
            ensure!(subject.text().contains(&old), "{} does not list the file as {old}", spec.path);
            return Ok(subject.saved(&subject.with_accepted(&subject.text().replace(&old, &new), "move")?));
        }
        edited(spec.path.as_str(), subject.found.as_deref().unwrap_or_default(), |editor| {
            match spec.fields.managed_file.is_some() || !self.renames.contains_key(&spec.path) {
                true if spec.targets.len() == 1 => editor.set("managed-file", &serde_json::to_string(to)?),
                _ => Ok(()),
            }
        })
    }
}

/// The programs that may still import the old name.
fn importers(context: &Context<'_>, moved: &Move<'_>) -> Result<Vec<RepoPath>> {
    let (project, files) = (context.project, context.snapshot()?.listing.files);
    let programs =
        files.par_iter().filter(|path| path.extension() == moved.from.extension() || names::is_program(path));
    let name = callers::import_name(moved.from);
    let is_missed = |path: &&RepoPath| {
        read_text(project, path).is_some_and(|text| {
            (text.contains(&name) || text.contains(moved.from.stem())) && moved.is_missed_in(project, path, &text)
        })
    };
    Ok(programs.filter(is_missed).cloned().collect())
}
