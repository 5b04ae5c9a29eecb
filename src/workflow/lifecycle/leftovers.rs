//! What `weed` mentions in passing, because it has outlived its reason.

use anyhow::Result;
use serde::Deserialize;

use crate::header::Product;
use crate::project::text::{counted, flat};
use crate::project::{PRINCIPLES_FILE, SKILLS_DIR, files};
use crate::run::Context;
use crate::spec::front::Parts;
use crate::workflow::facts::read_text;
use crate::workflow::overlap;

/// Overrides of principles that are gone, skills whose specs are gone, and edited tests.
pub fn notes(context: &Context<'_>) -> Result<String> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    struct Skill {
        #[serde(alias = "crystallized_from")]
        crystallized_from: Vec<std::collections::BTreeMap<String, String>>,
    }
    let (project, survey) = (context.project, context.survey()?);
    let (principles, mut notes) = (read_text(project, PRINCIPLES_FILE).unwrap_or_default(), String::new());
    for spec in &survey.catalog.specs {
        for stale in spec
            .fields
            .constitutional_overrides
            .iter()
            .filter(|entry| !overlap::mentions(&principles, &entry.principle))
        {
            notes += &format!(
                "\n{} overrides \"{}\", which is no longer among the principles.",
                spec.path,
                flat(&stale.principle)
            );
        }
    }
    for name in files::names_in(&project.path(SKILLS_DIR)) {
        let text = read_text(project, format!("{SKILLS_DIR}/{name}/SKILL.md")).unwrap_or_default();
        let sources =
            Parts::split("", &text).and_then(|parts| parts.fields::<Skill>("")).unwrap_or_default().crystallized_from;
        let gone = sources
            .iter()
            .filter_map(|source| source.get("spec"))
            .filter(|spec| survey.catalog.spec_index(spec).is_none())
            .count();
        if gone > 0 && (sources.len() - gone) * 100 < sources.len() * context.config.skill_adherence_threshold as usize
        {
            notes += &format!(
                "\nThe skill {} came from {}, of which {gone} are gone.",
                flat(&name),
                counted(sources.len(), "spec")
            );
        }
    }
    for tests in survey.findings.iter().filter(|file| file.kind == Product::Tests && file.edited) {
        notes += &format!(
            "\n{} holds generated tests with a hand edit; move your tests to a file of their own.",
            tests.path
        );
    }
    Ok(notes)
}
