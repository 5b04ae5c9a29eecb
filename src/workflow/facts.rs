//! What roles that may not read source still need to know about a project: how its code is
//! imported, and what guidance applies.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::lifecycle::subject::Code;
use crate::freshness::Survey;
use crate::policy::Kind;
use crate::project::git::Git;
use crate::project::yaml::one_or_many;
use crate::project::{PRINCIPLES_FILE, Project, RepoPath, SKILLS_DIR, files, home, text, walk};
use crate::run::{Context, Document, FileKind, Place};
use crate::spec::Spec;
use crate::spec::front::Parts;

pub fn read_text(project: &Project, path: impl AsRef<std::path::Path>) -> Option<String> {
    text::decode("", &files::read(&project.path(path)).ok()?).ok()
}

/// Whether a file is as it was found, but for what an editor changes in saving: line endings, and blanks at their ends.
pub fn still_reads(project: &Project, path: &RepoPath, found: Option<&str>) -> bool {
    let lines = |saved: &[u8]| -> Vec<Vec<u8>> {
        let normal = text::normalise(saved);
        let lines = normal.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
        lines.filter(|line| !line.is_empty()).map(<[u8]>::to_vec).collect()
    };
    files::read_optional(&project.path(path))
        .is_ok_and(|now| now.as_deref().map(lines) == found.map(str::as_bytes).map(lines))
}

/// Refuses a place where a file would be neither checked nor committed.
pub fn require_in_sight(context: &Context<'_>, path: &RepoPath) -> Result<()> {
    let (root, snapshot) = (context.project.root(), &context.survey()?.snapshot);
    let excluded = walk::exclusions(root, &context.config.exclude_patterns)?;
    let mut folders = std::iter::successors(Some(path.parent()), |folder| (!folder.is_root()).then(|| folder.parent()));
    let is_skipped = |folder: RepoPath| {
        walk::is_never_scanned(&folder)
            || snapshot.listing.nested.contains(&folder)
            || snapshot.listing.symlinks.contains(&folder)
    };
    anyhow::ensure!(
        !(folders.any(is_skipped)
            || excluded.matched_path_or_any_parents(path, false).is_ignore()
            || Git(root).ignores(path.as_str())),
        "git or unslop ignores {path}, so nothing can be managed there"
    );
    Ok(())
}

pub fn loose(kind: FileKind, name: &str, about: impl Into<String>, text: Option<String>) -> Document {
    Document { kind, about: about.into(), place: Place::Loose { name: name.to_owned(), text } }
}

pub fn in_tree(kind: FileKind, path: &RepoPath, about: impl Into<String>) -> Document {
    Document { kind, about: about.into(), place: Place::InTree(path.clone()) }
}

pub fn spec_document(path: &RepoPath, text: &str) -> Document {
    loose(FileKind::Spec, path.name(), format!("The spec, {path}."), Some(text.to_owned()))
}

pub fn code_document(code: &Code) -> Document {
    loose(FileKind::Source, code.path.name(), format!("The code, {}.", code.path), Some(code.text.clone()))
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

/// The nearest manifest above the target: its folder and its text.
fn manifest(project: &Project, target: &RepoPath, name: &str) -> Option<(RepoPath, String)> {
    let mut folders =
        std::iter::successors(Some(target.parent()), |folder| (!folder.is_root()).then(|| folder.parent()));
    folders.find_map(|folder| read_text(project, folder.child(name)).map(|text| (folder, text)))
}

/// One line on the target and how a test reaches it, from manifests and names alone.
pub fn target_line(project: &Project, target: &RepoPath) -> String {
    let import = match target.extension() {
        "py" => Some(format!("the Python module `{}`", python_module(project, target))),
        "rs" => rust_path(project, target),
        "go" => Some(go_package(project, target)),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" => node_setup(project, target),
        _ => None,
    };
    format!("- `{target}`{}", import.map(|import| format!(": {}", text::one_line(&import))).unwrap_or_default())
}

pub fn python_module(project: &Project, target: &RepoPath) -> String {
    // A `src` folder is an import root only in a project that is installed or configured so.
    let is_packaged =
        ["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|name| manifest(project, target, name).is_some());
    let path = format!("/{}", target.as_str());
    let below = path
        .rsplit_once("/src/")
        .filter(|_| is_packaged && !project.path("src/__init__.py").exists())
        .map_or(&path[1..], |(_, below)| below);
    below.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".")
}

fn rust_path(project: &Project, target: &RepoPath) -> Option<String> {
    let (folder, toml) = manifest(project, target, "Cargo.toml")?;
    let name_in = |table: &str| {
        let entries =
            toml.lines().skip_while(|line| line.trim() != table).skip(1).take_while(|line| !line.starts_with('['));
        entries
            .filter_map(|line| line.split_once('='))
            .find(|(key, _)| key.trim() == "name")?
            .1
            .split(['"', '\''])
            .nth(1)
    };
    let package = name_in("[lib]").or_else(|| name_in("[package]"))?.replace('-', "_");
    let module =
        target.as_str().strip_prefix(folder.child("src/").as_str())?.trim_end_matches(".rs").trim_end_matches("/mod");
    Some(match module {
        "lib" => format!("the root of the crate `{package}`"),
        "main" => format!("the binary of the package `{package}`"),
        _ => format!("the module `{package}::{}`", module.replace('/', "::")),
    })
}

fn go_package(project: &Project, target: &RepoPath) -> String {
    let folder = target.parent();
    let siblings = files::names_in(&project.path(&folder))
        .into_iter()
        .filter(|name| name.ends_with(".go") && !name.ends_with("_test.go"));
    let clause = |name: String| {
        Some(
            read_text(project, folder.child(&name))?
                .lines()
                .find_map(|line| line.strip_prefix("package "))?
                .split_whitespace()
                .next()?
                .to_owned(),
        )
    };
    let module = || {
        Some(
            manifest(project, target, "go.mod")?
                .1
                .lines()
                .find_map(|line| line.strip_prefix("module "))?
                .rsplit('/')
                .next()?
                .trim()
                .to_owned(),
        )
    };
    let name = siblings
        .filter_map(clause)
        .next()
        .or_else(|| folder.is_root().then(module).flatten())
        .unwrap_or_else(|| folder.name().to_owned());
    format!("in the Go package `{}`", name.replace(['-', '.'], ""))
}

fn node_setup(project: &Project, target: &RepoPath) -> Option<String> {
    let package: serde_json::Value = serde_json::from_str(&manifest(project, target, "package.json")?.1).ok()?;
    let uses = |name: &&str| ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some());
    let runner = ["vitest", "jest", "mocha", "ava"].into_iter().find(uses).unwrap_or("node:test");
    let is_module = package["type"] == "module" || matches!(target.extension(), "mjs" | "mts" | "ts" | "tsx");
    Some(format!(
        "{}, tested with {runner}",
        if is_module && target.extension() != "cjs" {
            "an ES module, imported by a relative path"
        } else {
            "a CommonJS module"
        }
    ))
}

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
