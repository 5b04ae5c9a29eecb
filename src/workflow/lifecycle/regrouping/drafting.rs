//! The Architect's ticket: the new specs, with nothing of the old ones lost.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Regrouping;
use crate::policy::Role;
use crate::project::RepoPath;
use crate::project::text::listed;
use crate::run::{Context, FileKind, Order, Ticket};
use crate::spec::edit::Editor;
use crate::spec::sections;
use crate::workflow::facts::{self, loose};
use crate::workflow::lifecycle::subject::Subject;
use crate::workflow::lifecycle::vetting;

const PLACEMENT_FORMAT: &str = "Needed only if a `## ` heading of an old spec is in no new one. A YAML list of `section` (that heading), and \
    either `into` (the heading that now holds its content) or `discarded` (the reason).";

#[derive(Serialize, Deserialize)]
pub struct Placement {
    pub section: String,
    into: Option<String>,
    pub discarded: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Drafts {
    pub texts: Vec<String>,
    pub placements: Vec<Placement>,
    pub dropped_fields: Vec<String>,
}

/// The title of a heading that may be given with its marks.
fn title_in(heading: &str) -> &str {
    heading.trim().trim_matches('#').trim()
}

impl Regrouping {
    pub(super) fn order(&self, context: &Context<'_>, task: String, earlier: Option<&Drafts>) -> Order {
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
             and each `depends-on` entry that does not name a spec being replaced. Their other fields are carried over for you. Each spec is {}",
            vetting::SPEC_FORMAT
        );
        Order::new(Role::Architect, &context.config.models.architect, task).about(&self.new[0].spec, inputs, outputs)
    }

    pub(super) fn review(&self, context: &Context<'_>, ticket: &Ticket) -> Result<Result<Drafts, String>> {
        let handed = || {
            let files = self.new.iter().zip(ticket.outputs(FileKind::Spec));
            let mut texts: Vec<String> = files
                .map(|(new, file)| vetting::with_lineage(&new.spec, "", &file.required_text()?))
                .collect::<Result<_, _>>()?;
            let dropped_fields = self.carry_fields(&mut texts).map_err(|error| format!("{error:#}"))?;
            Ok(Drafts { texts, dropped_fields, placements: ticket.optional_list(FileKind::Report, "placement")? })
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
            let titles = sections::split(editor.body()?)
                .into_iter()
                .filter(|section| !section.content.is_empty())
                .map(|section| section.title);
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
            // A marker or a symbol must be spelled as the code spells it.
            let is_prose = matches!(kind, "section" | "non-goal");
            let is_same =
                |known: &str| if is_prose { known.eq_ignore_ascii_case(name) } else { known.trim() == name.trim() };
            kept.iter().any(|(other, known)| *other == kind && is_same(known))
        };
        let is_placed = |title: &str| {
            let mut entries = drafts.placements.iter().filter(|one| title_in(&one.section).eq_ignore_ascii_case(title));
            entries.any(|one| {
                one.into.as_deref().is_some_and(|into| has("section", title_in(into)))
                    || one.discarded.as_deref().is_some_and(|why| !why.trim().is_empty())
            })
        };
        let catalog = &context.survey()?.catalog;
        let mut depended_on = Vec::new();
        for (new, text) in self.new.iter().zip(&drafts.texts) {
            for written in Editor::open("", text.as_bytes())?.fields()?.depends_on {
                depended_on.extend(
                    [RepoPath::default(), new.spec.parent()].iter().flat_map(|base| base.join_written(&written)),
                );
            }
        }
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
            let dropped = outside.filter(|&path| !depended_on.contains(path));
            faults.extend(dropped.map(|path| format!("No new spec has {path} in `depends-on`.")));
        }
        Ok(faults)
    }
}
