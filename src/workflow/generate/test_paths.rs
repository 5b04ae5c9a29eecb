//! Where a spec's tests are, or are to be.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};

use crate::freshness::{State, Survey};
use crate::header::Product;
use crate::project::{RepoPath, config::Config};
use crate::run::Context;
use crate::spec::{Spec, names};

/// Each test file, with the targets that it is for. There is one for each language among the targets.
pub fn choose(context: &Context<'_>, spec: &Spec, writes_anew: bool) -> Result<Vec<(RepoPath, Vec<RepoPath>)>> {
    let survey = context.survey()?;
    let mut by_language: BTreeMap<&str, Vec<RepoPath>> = BTreeMap::new();
    for target in &spec.targets {
        by_language.entry(test_extension(target, &context.config)).or_default().push(target.clone());
    }
    let mut stamped: Vec<&RepoPath> = (survey.findings_of(&spec.path))
        .filter(|finding| finding.kind == Product::Tests && finding.state != State::Orphaned)
        .map(|finding| &finding.path)
        .collect();

    let mut chosen = Vec::new();
    let is_only_language = by_language.len() == 1;
    for (extension, targets) in by_language {
        let own: Vec<_> = stamped.extract_if(.., |path| is_only_language || path.extension() == extension).collect();
        if !own.is_empty() {
            chosen.extend(own.into_iter().map(|path| (path.clone(), targets.clone())));
            continue;
        }
        let naming = Naming::new(survey, &context.config, spec, &targets, extension);
        let by_person =
            naming.conventional().into_iter().find(|path| survey.snapshot.has(path) && survey.finding(path).is_none());
        if by_person.is_none() || writes_anew {
            let is_free = |path: &RepoPath| {
                // pytest cannot import two test files of one name from folders that are no packages.
                let has_namesake =
                    extension == "py" && survey.snapshot.listing.files.iter().any(|file| file.name() == path.name());
                !has_namesake
                    && !survey.snapshot.has(path)
                    && survey.finding(path).is_none()
                    && !survey.snapshot.escapes(path)
            };
            let fresh = ["", "_spec", "_unslop"].into_iter().filter_map(|suffix| naming.new_file(suffix)).find(is_free);
            chosen.push((
                fresh.with_context(|| format!("no free place for the tests of {}; check `test_path`", spec.path))?,
                targets.clone(),
            ));
        }
        chosen.extend(by_person.map(|path| (path, targets)));
    }
    chosen.extend(stamped.into_iter().map(|path| (path.clone(), spec.targets.clone())));
    Ok(chosen)
}

/// A program is tested in its own language; data and markup in that of the project's test runner.
fn test_extension<'a>(target: &'a RepoPath, config: &Config) -> &'a str {
    let command = config.test_command().unwrap_or_default();
    let runners = [
        ("pytest", "py"),
        ("unittest", "py"),
        ("cargo", "rs"),
        ("go test", "go"),
        ("npm", "js"),
        ("yarn", "js"),
        ("node", "js"),
        ("jest", "js"),
        ("vitest", "js"),
        ("python", "py"),
        ("python3", "py"),
        ("pnpm", "js"),
        ("npx", "js"),
    ];
    match target.extension() {
        own if names::is_program(target) => own,
        _ => runners
            .into_iter()
            .find(|(runner, _)| crate::workflow::overlap::mentions(command, runner))
            .map_or("sh", |(_, extension)| extension),
    }
}

struct Naming<'a> {
    survey: &'a Survey,
    target: &'a RepoPath,
    /// The target's stem, and the same with its folders in front if another target shares it.
    stem: String,
    unique_stem: String,
    extension: &'a str,
    configured: Option<RepoPath>,
}

impl<'a> Naming<'a> {
    fn new(survey: &'a Survey, config: &Config, spec: &'a Spec, targets: &'a [RepoPath], extension: &'a str) -> Self {
        let target = &targets[0];
        let stem_of = |spec: &Spec, target: &RepoPath| match spec.path.without_suffix(names::UNIT_SPEC) {
            Some(unit) => unit.name().to_owned(),
            None if matches!(target.stem(), "__init__" | "mod") && !target.parent().is_root() => {
                target.parent().name().to_owned()
            }
            None => target.stem().to_owned(),
        };
        let stem = stem_of(spec, target);
        // A person's `tests/test_util.py` may be for any `util.py`, with a spec or without.
        let others = survey.catalog.specs.iter().filter(|other| other.path != spec.path);
        let is_shared = others
            .flat_map(|other| other.targets.iter().map(move |target| (other, target)))
            .any(|(other, theirs)| test_extension(theirs, config) == extension && stem_of(other, theirs) == stem)
            || (!matches!(target.stem(), "__init__" | "mod")
                && survey
                    .snapshot
                    .listing
                    .files
                    .iter()
                    .any(|file| file.name() == target.name() && file != target && !names::is_test(file)));
        let whole = if target.extension() == extension { target.parent().child(target.stem()) } else { target.clone() };
        let unique_stem = if is_shared { whole.as_str().trim_start_matches("src/") } else { &stem };
        let unique_stem = unique_stem.replace(|c: char| !c.is_alphanumeric(), "_");
        let configured = config.test_path.as_deref().and_then(|folder| RepoPath::default().join_written(folder).ok());
        Self { survey, target, stem, unique_stem, extension, configured }
    }

    /// The nearest folder above the target that holds one of these files, or else the root.
    fn package(&self, manifests: &[&str]) -> RepoPath {
        let mut folders =
            std::iter::successors(Some(self.target.parent()), |folder| (!folder.is_root()).then(|| folder.parent()));
        folders
            .find(|folder| manifests.iter().any(|name| self.survey.snapshot.has(&folder.child(name))))
            .unwrap_or_default()
    }

    /// Where a person would have put tests for the target.
    fn conventional(&self) -> Vec<RepoPath> {
        let Self { stem, unique_stem, extension, .. } = self;
        let beside = self.target.parent();
        let near = [beside.clone(), beside.child("__tests__"), beside.child("tests")].map(|folder| (folder, stem));
        let far = [
            self.package(&["Cargo.toml", "package.json", "pyproject.toml"]).child("tests"),
            RepoPath::default().child("tests"),
            RepoPath::default().child("test"),
            self.package(&["package.json", "pyproject.toml", "setup.py"]),
        ];
        let far = self.configured.clone().into_iter().chain(far).map(|folder| (folder, unique_stem));
        let in_folder = |(folder, stem): (RepoPath, &String)| {
            let in_tests = (folder.name() == "tests" && *extension == "rs").then(|| stem.clone());
            let names =
                [format!("test_{stem}"), format!("{stem}_test"), format!("{stem}.test"), format!("{stem}.spec")];
            names.into_iter().chain(in_tests).map(move |name| folder.child(&format!("{name}.{extension}")))
        };
        far.chain(near).flat_map(in_folder).collect()
    }

    /// Where the language's usual runner finds a new file.
    fn new_file(&self, suffix: &str) -> Option<RepoPath> {
        let Self { stem, unique_stem, extension, .. } = self;
        let is_script = matches!(*extension, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts");
        let beside = if self.target.extension() == *extension { stem } else { self.target.name() };
        let (folder, name) = match (*extension, self.configured.clone()) {
            ("go", _) => (self.target.parent(), format!("{beside}{suffix}_test")),
            (_, None) if is_script => (self.target.parent(), format!("{beside}{suffix}.test")),
            (_, Some(folder)) if is_script => (folder, format!("{unique_stem}{suffix}.test")),
            ("rs", folder) => (
                folder.unwrap_or_else(|| self.package(&["Cargo.toml"]).child("tests")),
                format!("{unique_stem}{suffix}"),
            ),
            (_, folder) => {
                (folder.unwrap_or_else(|| RepoPath::default().child("tests")), format!("test_{unique_stem}{suffix}"))
            }
        };
        folder.join(&format!("{name}.{extension}")).ok()
    }
}
