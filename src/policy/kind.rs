use crate::project::RepoPath;
use crate::spec::names;

/// What a project's file is, going by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Spec,
    Concrete,
    Behaviour,
    ChangeRequest,
    /// The principles and the project's skills.
    Principles,
    Config,
    Tests,
    Source,
    /// What Claude Code loads into an agent's context by itself.
    Instructions,
    /// The top-level folders that builds usually fill.
    BuildOutput,
    /// Another form of some file's text: git objects, bytecode, backups, the archive, a run's state.
    Copy,
}

impl Kind {
    /// Letter case is ignored, because some disks ignore it.
    pub fn of(path: &RepoPath) -> Self {
        let lowered = path.as_str().to_ascii_lowercase();
        let name = lowered.rsplit('/').next().unwrap_or_default();
        let has_folder = |wanted: &[&str]| lowered.split('/').any(|folder| wanted.contains(&folder));
        let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
        if let Some((_, own)) = lowered.split_once(".unslop/").filter(|_| has_folder(&[".unslop"])) {
            return match own {
                "principles.md" | "saboteur-calibration.md" => Self::Principles,
                "config.json" | "boundaries.json" => Self::Config,
                _ if own.starts_with("skills/") => Self::Principles,
                _ => Self::Copy,
            };
        }
        let is_yaml = name.contains(".yaml") || name.contains(".yml");
        match () {
            () if has_folder(&[".git", ".prunejuice", "__pycache__"]) => Self::Copy,
            () if is_yaml && name.split('.').any(|part| matches!(part, "behaviour" | "behavior")) => Self::Behaviour,
            () if ends(&[".pyc", ".orig", ".rej", ".bak", ".swp", "~"]) => Self::Copy,
            () if has_folder(&[".claude"]) || matches!(name, "claude.md" | "claude.local.md" | "agents.md") => {
                Self::Instructions
            }
            () if ends(&[names::SPEC, names::DRAFT]) => Self::Spec,
            () if ends(&[names::CONCRETE]) => Self::Concrete,
            () if ends(&[names::CHANGES]) => Self::ChangeRequest,
            () if ["target", "dist", "build"].iter().any(|folder| path.is_within(folder)) => Self::BuildOutput,
            () if names::is_test(path) => Self::Tests,
            () => Self::Source,
        }
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::Spec => "a spec",
            Self::Concrete => "a concrete spec",
            Self::Behaviour => "a behaviour file",
            Self::ChangeRequest => "a change request",
            Self::Principles => "the project's principles",
            Self::Config => "the project's config",
            Self::Tests => "a test",
            Self::Source => "source",
            Self::Instructions => "instructions for the main conversation",
            Self::BuildOutput => "build output",
            Self::Copy => "history, state or a copy of other files",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_its_kind() {
        let cases = [
            (".unslop/skills/style/SKILL.md", Kind::Principles),
            ("a.behavior.yml.orig", Kind::Behaviour),
            ("behaviour.py", Kind::Source),
            ("ci.yaml", Kind::Source),
            ("src/a.py.bak", Kind::Copy),
            ("dist/a.js", Kind::BuildOutput),
            ("src/dist/a.js", Kind::Source),
        ];
        cases.into_iter().for_each(|(path, kind)| assert_eq!(Kind::of(&RepoPath::new(path).unwrap()), kind, "{path}"));
    }
}
