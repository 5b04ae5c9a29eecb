//! What the project asks of all work: its test command, its principles and its skills.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{loose, read_text};
use crate::project::yaml::one_or_many;
use crate::project::{PRINCIPLES_FILE, Project, RepoPath, SKILLS_DIR, files, home, text};
use crate::run::{Context, Document, FileKind};
use crate::spec::front::Parts;

pub fn runner_line(context: &Context<'_>) -> String {
    let frameworks = match &context.config.frameworks[..] {
        [] => String::new(),
        named => format!(" The project uses {}.", text::one_line(&named.join(", "))),
    };
    format!(
        "The tests are run from the project's root with `{}`.{frameworks}",
        text::one_line(context.config.test_command().unwrap_or_default())
    )
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct SkillFields {
    enforcement: Option<String>,
    #[serde(alias = "applies_to", deserialize_with = "one_or_many")]
    applies_to: Vec<String>,
}

/// The principles, and the skills that apply to any of the targets.
pub fn guidance(project: &Project, targets: &[RepoPath]) -> Vec<Document> {
    applicable_guidance(project, targets, true)
}

/// The principles, and the skills that bind like them.
pub fn binding_guidance(project: &Project, target: &RepoPath) -> Vec<Document> {
    applicable_guidance(project, std::slice::from_ref(target), false)
}

fn applicable_guidance(project: &Project, targets: &[RepoPath], with_advice: bool) -> Vec<Document> {
    let principles = read_text(project, PRINCIPLES_FILE).map(|text| {
        loose(FileKind::Principles, "principles.md", "The project's principles. They bind all code.", Some(text))
    });

    // A user's own skill shadows the project's of the same name, and is only ever advice.
    let personal = home::home().map(|home| (home.join(".config/unslop/skills"), false));
    let mut skills = BTreeMap::new();
    for (folder, may_bind) in std::iter::once((project.path(SKILLS_DIR), true)).chain(personal) {
        let found = files::names_in(&folder).into_iter().filter_map(|name| {
            Some((name.clone(), (read_text(project, folder.join(name).join("SKILL.md"))?, may_bind)))
        });
        skills.extend(found);
    }
    let applicable = skills.into_iter().filter_map(|(name, (text, may_bind))| {
        let fields: SkillFields = Parts::split("", &text).and_then(|parts| parts.fields("")).unwrap_or_default();
        let selects = |glob: &String| {
            globset::Glob::new(glob)
                .is_ok_and(|glob| targets.iter().any(|target| glob.compile_matcher().is_match(target)))
        };
        let is_binding = may_bind && fields.enforcement.as_deref() == Some("constitutional");
        let about = if is_binding {
            "A project skill. It binds like a principle."
        } else {
            "A project skill. Follow it unless the spec says otherwise."
        };
        ((is_binding || with_advice) && (fields.applies_to.is_empty() || fields.applies_to.iter().any(selects)))
            .then(|| loose(FileKind::Skill, &format!("{name}.skill.md"), about, Some(text)))
    });
    principles.into_iter().chain(applicable).collect()
}
