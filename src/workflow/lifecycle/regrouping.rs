//! What `absorb` and `exude` share: the same files, under other specs.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::approval::{REJECTED, Showing, until_approved};
use super::subject::Subject;
use super::vetting;
use crate::freshness::State;
use crate::header::{Product, hash};
use crate::policy::Role;
use crate::project::text::{counted, flat, listed};
use crate::project::{self, RepoPath, files};
use crate::run::landing::Landing;
use crate::run::script::{Flow, Script};
use crate::run::{Context, FileKind, Order, Ticket};
use crate::spec::edit::{Editor, edited};
use crate::spec::front::Provenance;
use crate::spec::{Spec, sections};
use crate::workflow::changeset::Changeset;
use crate::workflow::facts::{self, loose};
use crate::workflow::generate::behaviour_path;

pub struct Direction {
    pub verb: &'static str,
    /// The provenance field of the new specs.
    pub field: &'static str,
    /// Where the old specs wait until the new are approved.
    pub shelf: &'static str,
    pub task: &'static str,
}

const PLACEMENT_FORMAT: &str = "Needed only if a `## ` heading of an old spec is in no new one. A YAML list of `section` (that heading), and \
    either `into` (the heading that now holds its content) or `discarded` (the reason).";

#[derive(Serialize, Deserialize)]
pub struct Regrouping {
    pub old: Vec<Subject>,
    pub new: Vec<Subject>,
}

#[derive(Serialize, Deserialize)]
struct Placement {
    section: String,
    into: Option<String>,
    discarded: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Drafts {
    texts: Vec<String>,
    placements: Vec<Placement>,
}

impl Regrouping {
    /// Rewriting the header of an edited file would hide the edit.
    pub fn checked(self, context: &Context<'_>) -> Result<Self> {
        let survey = context.survey()?;
        if let Some(file) = self.old.iter().flat_map(|old| survey.findings_of(&old.spec)).find(|file| file.edited) {
            bail!("{} was edited by hand; /unslop:weed or `unslop-guard stamp` it first", file.path);
        }
        if let Some(taken) =
            self.new.iter().find(|new| !self.is_old(&new.spec) && context.project.path(&new.spec).exists())
        {
            bail!("{} exists already", taken.spec);
        }
        Ok(self)
    }

    fn is_old(&self, spec: &RepoPath) -> bool {
        self.old.iter().any(|old| old.spec == *spec)
    }

    pub fn play(&self, script: &mut Script<'_>, direction: &Direction) -> Flow<String> {
        let (old_names, new_names) =
            (listed(self.old.iter().map(|old| &old.spec)), listed(self.new.iter().map(|new| &new.spec)));
        let approved = until_approved::<Drafts>(script, |script, revision| {
            let order = |context: &Context<'_>| {
                Ok(self.order(context, direction.task.to_owned() + &revision.briefing(), revision.draft.as_ref()))
            };
            let drafts: Drafts = script.agent("draft", order, |context, ticket| self.review(context, ticket))?;
            let dropped = drafts.placements.iter().filter_map(|one| {
                Some(format!("\nDropped: {} ({})", flat(&one.section), flat(one.discarded.as_ref()?)))
            });
            let question =
                format!("Replace {old_names} with {new_names}? No code is built yet.{}", dropped.collect::<String>());
            let files = self
                .new
                .iter()
                .zip(&drafts.texts)
                .map(|(new, text)| (new.spec.clone(), String::new(), text.clone()))
                .collect();
            Ok((drafts, Showing { question, files }))
        })?;
        let Some(drafts) = approved else { return Ok(REJECTED.to_owned()) };
        let remarks = script.land("regroup", |context| self.landing(context, direction, &drafts.texts))?;
        Ok(format!(
            "Committed {new_names}, unapproved. The old text is in {}/, and dependents are repointed and flagged needs-review. \
             /unslop:elicit or /unslop:generate asks for the approval. {}",
            direction.shelf,
            remarks.join("; ")
        ).trim_end().to_owned())
    }

    fn order(&self, context: &Context<'_>, task: String, earlier: Option<&Drafts>) -> Order {
        let inputs = self.old.iter().map(|old| facts::spec_document(&old.spec, &old.text())).collect();
        let output = |(number, new): (usize, &Subject)| {
            let names = new
                .targets
                .iter()
                .map(|target| format!("`{}`", target.relative_to(&new.spec.parent())))
                .collect::<Vec<_>>()
                .join(", ");
            let role = match new.spec.as_str().ends_with(crate::spec::names::UNIT_SPEC) {
                true => format!(
                    "Under `## Files` it has a bullet for each of {names}, opening with that name in backticks."
                ),
                false => format!("It is for {} alone.", listed(&new.targets)),
            };
            loose(
                FileKind::Spec,
                new.spec.name(),
                format!("The new {}. {role}", new.spec),
                earlier.map(|drafts| drafts.texts[number].clone()),
            )
        };
        let mut outputs: Vec<_> = self.new.iter().enumerate().map(output).collect();
        outputs.push(loose(FileKind::Report, "placement.yaml", PLACEMENT_FORMAT, None));
        let task = format!(
            "{task}\n\nLose no rule, and keep the authors' words. Carry over every entry of `non-goals`, `protected-regions` and `blocked-by`, \
             and each `depends-on` entry that does not name a spec being replaced. Each spec is {}",
            vetting::SPEC_FORMAT
        );
        Order::new(Role::Architect, &context.config.models.architect, task).about(&self.new[0].spec, inputs, outputs)
    }

    fn review(&self, context: &Context<'_>, ticket: &Ticket) -> Result<Result<Drafts, String>> {
        let handed = || {
            let files = self.new.iter().zip(ticket.outputs(FileKind::Spec));
            let texts = files
                .map(|(new, file)| vetting::with_lineage(&new.spec, "", &file.required_text()?))
                .collect::<Result<_, _>>()?;
            Ok(Drafts { texts, placements: ticket.optional_list(FileKind::Report, "placement")? })
        };
        let drafts = match handed() {
            Ok(drafts) => drafts,
            complaint => return Ok(complaint),
        };
        let mut overlay: BTreeMap<_, _> = self.old.iter().map(|old| (old.spec.clone(), None)).collect();
        overlay.extend(self.new.iter().zip(&drafts.texts).map(|(new, text)| (new.spec.clone(), Some(text.clone()))));
        let mut faults = vetting::in_project(context, overlay, &self.new)?;
        if faults.is_empty() {
            faults = self.losses(context, &drafts)?;
        }
        Ok(if faults.is_empty() { Ok(drafts) } else { Err(faults.join("\n")) })
    }

    /// A complaint for each section or list entry of the old specs that is not accounted for.
    fn losses(&self, context: &Context<'_>, drafts: &Drafts) -> Result<Vec<String>> {
        let parts = |text: &str| -> Result<Vec<(&str, String)>> {
            let editor = Editor::open("", text.as_bytes())?;
            let fields = editor.fields()?;
            let titles = sections::split(editor.body()?).into_iter().map(|section| section.title);
            let titles = titles
                .filter(|title| !matches!(title.as_str(), "" | "Files" | "Changelog"))
                .map(|title| ("section", title));
            let goals = fields.non_goals().into_iter().map(|goal| ("non-goal", goal));
            let regions = fields.protected_regions.into_iter().map(|region| ("protected region", region.marker));
            Ok(titles
                .chain(goals)
                .chain(regions)
                .chain(fields.blocked_by.into_iter().map(|permit| ("`blocked-by` entry", permit.symbol)))
                .collect())
        };
        let kept = drafts.texts.iter().map(|text| parts(text)).collect::<Result<Vec<_>>>()?.concat();
        let has = |kind: &str, name: &str| {
            kept.iter()
                .any(|(other, known)| *other == kind && known.eq_ignore_ascii_case(name.trim_start_matches(['#', ' '])))
        };
        let is_placed = |title: &str| {
            let mut entries = drafts
                .placements
                .iter()
                .filter(|one| one.section.trim_start_matches(['#', ' ']).eq_ignore_ascii_case(title));
            entries.any(|one| {
                one.into.as_deref().is_some_and(|into| has("section", into))
                    || one.discarded.as_deref().is_some_and(|why| !why.trim().is_empty())
            })
        };
        let catalog = &context.survey()?.catalog;
        let mut faults = Vec::new();
        for old in &self.old {
            let lost = parts(&old.text())?
                .into_iter()
                .filter(|(kind, name)| !(has(kind, name) || (*kind == "section" && is_placed(name))));
            faults.extend(
                lost.map(|(kind, name)| format!("The {kind} \"{name}\" of {} is not accounted for.", old.spec)),
            );
            let dependencies =
                catalog.spec_index(old.spec.as_str()).into_iter().flat_map(|index| &catalog.specs[index].dependencies);
            let outside = dependencies.map(|&index| &catalog.specs[index].path).filter(|path| !self.is_old(path));
            let dropped = outside.filter(|path| drafts.texts.iter().all(|text| !text.contains(path.name())));
            faults.extend(dropped.map(|path| format!("No new spec has {path} in `depends-on`.")));
        }
        Ok(faults)
    }

    fn heir_of(&self, target: &RepoPath) -> &RepoPath {
        &self.new.iter().find(|new| new.targets.contains(target)).unwrap_or(&self.new[0]).spec
    }

    fn landing(&self, context: &Context<'_>, direction: &Direction, texts: &[String]) -> Result<Option<Landing>> {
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
