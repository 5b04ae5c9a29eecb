//! `.unslop/config.json`. The doc comments here become the descriptions in the JSON schema.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{CONFIG_FILE, Problem, Project, files, text};

/// Settings of an unslop project. In a key, `_` and `-` mean the same. Unknown keys are kept and ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Runs the project's tests through `sh`, from the project's root.
    #[serde(alias = "test-command")]
    pub test_command: Option<String>,
    /// Formats one generated file before it is stamped. The file's path replaces `{file}`, or is appended.
    #[serde(alias = "format-command")]
    pub format_command: Option<String>,
    /// The folder for generated tests, in place of each language's convention.
    #[serde(alias = "test-path")]
    pub test_path: Option<String>,
    /// Seconds after which a test or format command is stopped.
    #[serde(alias = "test-timeout")]
    pub test_timeout: u64,
    /// Paths to leave out of every scan, in `.gitignore` syntax.
    #[serde(alias = "exclude-patterns")]
    pub exclude_patterns: Vec<String>,
    /// Frameworks that the briefs name.
    pub frameworks: Vec<String>,
    pub models: Models,
    pub sandbox: Sandbox,
    /// The complexity from which a concrete spec is kept after its build.
    #[serde(rename = "promote-threshold", alias = "promote_threshold")]
    pub promote_threshold: Complexity,
    /// Reserved for mutation testing: whether the Saboteur runs after a build.
    pub adversarial: bool,
    /// Reserved for mutation testing: rounds of convergence.
    #[serde(alias = "adversarial-max-iterations")]
    pub adversarial_max_iterations: u32,
    /// Reserved for mutation testing: the least gain in kill rate that counts as progress.
    #[serde(alias = "entropy-threshold")]
    pub entropy_threshold: f64,
    /// Reserved for mutation testing: what makes the mutants.
    #[serde(alias = "mutation-tool")]
    pub mutation_tool: String,
    /// Reserved for mutation testing: mutants per file, or 0 for all.
    #[serde(alias = "mutation-budget")]
    pub mutation_budget: u32,
    /// Reserved for mutation testing: edge cases to probe.
    #[serde(alias = "edge-case-budget")]
    pub edge_case_budget: u32,
    /// Reserved for mutation testing: seconds for one verification.
    #[serde(alias = "verification-timeout")]
    pub verification_timeout: u64,
    /// Reserved for skills: specs that must share a pattern.
    #[serde(alias = "crystallize-threshold")]
    pub crystallize_threshold: u32,
    /// Reserved for skills: the percentage of specs that must follow one.
    #[serde(alias = "skill-adherence-threshold")]
    pub skill_adherence_threshold: u32,
    pub preflight: Preflight,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            test_command: None,
            format_command: None,
            test_path: None,
            test_timeout: 540,
            exclude_patterns: Vec::new(),
            frameworks: Vec::new(),
            models: Models::default(),
            sandbox: Sandbox::default(),
            promote_threshold: Complexity::High,
            adversarial: true,
            adversarial_max_iterations: 3,
            entropy_threshold: 0.05,
            mutation_tool: "builtin".into(),
            mutation_budget: 20,
            edge_case_budget: 10,
            verification_timeout: 300,
            crystallize_threshold: 3,
            skill_adherence_threshold: 50,
            preflight: Preflight::default(),
        }
    }
}

/// The model of each role.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Models {
    pub architect: String,
    pub archaeologist: String,
    #[serde(alias = "archaeologist-distill")]
    pub archaeologist_distill: String,
    pub mason: String,
    pub builder: String,
    pub saboteur: String,
}

impl Default for Models {
    fn default() -> Self {
        Self {
            architect: "opus".into(),
            archaeologist: "sonnet".into(),
            archaeologist_distill: "opus".into(),
            mason: "sonnet".into(),
            builder: "sonnet".into(),
            saboteur: "sonnet".into(),
        }
    }
}

/// What code that has not landed may reach, beyond its workspace and the toolchains.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sandbox {
    /// `false` closes TCP.
    pub network: bool,
    /// Further readable paths. A relative one is a git-ignored path of the project, and appears in workspaces.
    pub read: Vec<String>,
    /// Further writable paths, absolute or starting with `~/`.
    pub write: Vec<String>,
    /// Environment variables to pass on although their names look like secrets.
    pub env: Vec<String>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self { network: true, read: Vec::new(), write: Vec::new(), env: Vec::new() }
    }
}

/// Reserved for takeover: sizes at which splitting a file is suggested or required.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Preflight {
    #[serde(alias = "suggest-split-lines")]
    pub suggest_split_lines: u32,
    #[serde(alias = "require-split-lines")]
    pub require_split_lines: u32,
    #[serde(alias = "suggest-split-symbols")]
    pub suggest_split_symbols: u32,
    #[serde(alias = "require-split-symbols")]
    pub require_split_symbols: u32,
    #[serde(alias = "suggest-split-tokens")]
    pub suggest_split_tokens: u32,
    #[serde(alias = "require-split-tokens")]
    pub require_split_tokens: u32,
}

impl Default for Preflight {
    fn default() -> Self {
        Self {
            suggest_split_lines: 1000,
            require_split_lines: 2000,
            suggest_split_symbols: 30,
            require_split_symbols: 60,
            suggest_split_tokens: 8000,
            require_split_tokens: 16000,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Complexity {
    #[serde(alias = "Low", alias = "LOW")]
    Low,
    #[serde(alias = "Medium", alias = "MEDIUM")]
    Medium,
    #[serde(alias = "High", alias = "HIGH")]
    High,
}

impl Config {
    pub fn load(project: &Project) -> anyhow::Result<Self> {
        Ok(Self::parse(&files::read_optional(&project.path(CONFIG_FILE))?.unwrap_or_default())?)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        Ok(parse_json::<Option<Self>>(CONFIG_FILE, bytes)?.unwrap_or_default())
    }

    pub fn test_command(&self) -> Option<&str> {
        self.test_command.as_deref().map(str::trim).filter(|command| !command.is_empty())
    }

    pub fn schema() -> String {
        format!("{:#}\n", schemars::schema_for!(Self).as_value())
    }
}

/// Parses JSON that a person keeps, which may have comments and trailing commas.
pub fn parse_json<T: DeserializeOwned>(file: &str, bytes: &[u8]) -> Result<T, Problem> {
    jsonc_parser::parse_to_serde_value(&text::decode(file, bytes)?, &Default::default()).map_err(|error| {
        Problem::new(file, error.line_display(), format!("bad JSON: {}", error.kind()), "correct that line")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let clean = br#"{"test_command": "pytest", "promote-threshold": "low"}"#;
        let saved = "\u{feff}{\r\n  // ours\r\n  \"test-command\": \"pytest\",\r\n  \"test_command_note\": \"x\",\r\n  \"promote_threshold\": \"low\",\r\n}";
        assert_eq!(Config::parse(saved.as_bytes()), Config::parse(clean));
        assert_eq!(Config::parse(clean).unwrap().test_command(), Some("pytest"));
        assert_eq!(Config::parse(b""), Ok(Config::default()));
    }

    #[test]
    fn a_wrong_value_is_reported_with_its_line() {
        let problem = Config::parse(b"{\n\"adversarial\": true,\n\"exclude_patterns\": 3\n}").unwrap_err();
        assert_eq!((problem.file.as_str(), problem.line), (CONFIG_FILE, 3));
    }

    #[test]
    fn the_committed_schema_is_current() {
        let committed = include_str!("../../docs/config.schema.json");
        assert_eq!(committed, Config::schema(), "run `cargo run -- schema > docs/config.schema.json`");
    }
}
