//! `.unslop/config.json`. The doc comments here become the descriptions in the JSON schema.

use jsonc_parser::common::Ranged;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{CONFIG_FILE, Problem, Project, files, text};

/// Settings of an unslop project. A key may also be spelled with `-` or in camel case. Unknown keys are kept and ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// Runs the project's tests through `sh`, from the project's root.
    pub test_command: Option<String>,
    /// For SDD and ship: replaces the lint command that is detected for the project's root.
    pub lint_command: Option<String>,
    /// The same for the type check.
    pub types_command: Option<String>,
    /// Formats one generated file before it is stamped. The file's path replaces `{file}`, or is appended.
    pub format_command: Option<String>,
    /// Opens the subject of each commit, as in `feat: `, for projects whose hooks ask for a convention.
    pub commit_prefix: Option<String>,
    /// The folder for generated tests, in place of each language's convention.
    pub test_path: Option<String>,
    /// Seconds after which a test or format command is stopped.
    pub test_timeout: u64,
    /// Paths to leave out of every scan, in `.gitignore` syntax.
    pub exclude_patterns: Vec<String>,
    /// Frameworks that the briefs name.
    pub frameworks: Vec<String>,
    pub models: Models,
    pub sandbox: Sandbox,
    /// The complexity from which a concrete spec is kept after its build.
    #[serde(rename = "promote-threshold", alias = "promote_threshold")]
    pub promote_threshold: Complexity,
    /// Whether the Saboteur runs after a build.
    pub adversarial: bool,
    /// Rounds of stronger tests before the spec is hardened.
    pub adversarial_max_iterations: u32,
    /// The least gain in kill rate that counts as progress.
    pub entropy_threshold: f64,
    /// Mutants per file, or 0 for all.
    pub mutation_budget: u32,
    /// Edge cases that the Saboteur probes.
    pub edge_case_budget: u32,
    /// Seconds after which a verification starts no further batch of 40 mutants.
    pub verification_timeout: u64,
    /// How many specs must share a pattern for it to become a skill.
    pub crystallize_threshold: u32,
    /// `weed` names a skill once less than this percentage of the specs that it came from is left.
    pub skill_adherence_threshold: u32,
    pub preflight: Preflight,
    /// For TDD: tests whose names do not say that they are, as folders or globs.
    pub test_globs: Vec<String>,
    pub budgets: Budgets,
    pub gates: Gates,
    pub ship: Ship,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            test_command: None,
            lint_command: None,
            types_command: None,
            format_command: None,
            commit_prefix: None,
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
            mutation_budget: 20,
            edge_case_budget: 10,
            verification_timeout: 300,
            crystallize_threshold: 3,
            skill_adherence_threshold: 50,
            preflight: Preflight::default(),
            test_globs: Vec::new(),
            budgets: Budgets::default(),
            gates: Gates::default(),
            ship: Ship::default(),
        }
    }
}

/// Limits on a run that is played unattended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Budgets {
    /// Turns of one agent.
    pub max_turns_per_loop: u32,
    /// Tries at covering every scenario with a failing test. This one also holds in a conversation.
    pub max_coverage_iterations: u8,
    pub max_cost_usd: f64,
    /// Time spent waiting for a person does not count.
    pub max_wall_clock_minutes: f64,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { max_turns_per_loop: 40, max_coverage_iterations: 5, max_cost_usd: 10.0, max_wall_clock_minutes: 120.0 }
    }
}

/// What work must pass in SDD and ship. `false` turns a gate off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gates {
    pub lint: bool,
    pub types: bool,
    pub tests: bool,
    /// The main conversation may not push while features are being shipped.
    pub no_push: bool,
}

impl Default for Gates {
    fn default() -> Self {
        Self { lint: true, types: true, tests: true, no_push: true }
    }
}

/// How `/unslop:ship` works.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ship {
    /// Whether features that do not depend on each other are built at once.
    pub parallel_features: bool,
    /// Rounds of building and grading before a feature is blocked.
    pub max_eval_rounds: u8,
    /// Whether to ask before going on with an existing plan.
    pub confirm_resume: bool,
    /// Where blocked features are logged.
    pub issue_log: String,
}

impl Default for Ship {
    fn default() -> Self {
        Self { parallel_features: true, max_eval_rounds: 3, confirm_resume: false, issue_log: ".ship/issues.md".into() }
    }
}

/// The model of each role.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Models {
    pub architect: String,
    pub archaeologist: String,
    pub archaeologist_distill: String,
    pub mason: String,
    pub builder: String,
    pub saboteur: String,
    pub analyst: String,
    pub tester: String,
    pub developer: String,
    pub judge: String,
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
            analyst: "opus".into(),
            tester: "sonnet".into(),
            developer: "sonnet".into(),
            judge: "opus".into(),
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

/// Sizes at which, before a takeover, splitting a file is suggested or required.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Preflight {
    pub suggest_split_lines: u32,
    pub require_split_lines: u32,
    pub suggest_split_symbols: u32,
    pub require_split_symbols: u32,
    pub suggest_split_tokens: u32,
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
        let json = with_snake_case_keys(text::decode(CONFIG_FILE, bytes)?);
        Ok(parse_json::<Option<Self>>(CONFIG_FILE, json.as_bytes())?.unwrap_or_default())
    }

    pub fn test_command(&self) -> Option<&str> {
        self.test_command.as_deref().map(str::trim).filter(|command| !command.is_empty())
    }

    /// `action` starts with a capital, which it loses after a prefix.
    pub fn commit_subject(&self, action: &str) -> String {
        match (self.commit_prefix.as_deref().map(str::trim), action.split_at_checked(1)) {
            (Some(prefix), Some((initial, rest))) if !prefix.is_empty() => {
                format!("{prefix} {}{rest}", initial.to_lowercase())
            }
            _ => action.to_owned(),
        }
    }

    pub fn schema() -> String {
        format!("{:#}\n", schemars::schema_for!(Self).as_value())
    }
}

/// Respells the keys in the text itself, so that a fault is still reported with its line.
fn with_snake_case_keys(mut json: String) -> String {
    let parsed = jsonc_parser::parse_to_ast(&json, &Default::default(), &Default::default());
    let (mut keys, mut pending) = (Vec::new(), Vec::from_iter(parsed.ok().and_then(|parsed| parsed.value)));
    while let Some(value) = pending.pop() {
        if let jsonc_parser::ast::Value::Object(object) = value {
            keys.extend(object.properties.iter().map(|entry| (entry.name.start(), entry.name.end())));
            pending.extend(object.properties.into_iter().map(|entry| entry.value));
        }
    }
    keys.sort_unstable();
    for (start, end) in keys.into_iter().rev() {
        json.replace_range(start..end, &text::canonical_key(&json[start..end], '_'));
    }
    json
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
        let saved = "\u{feff}{\r\n  // ours\r\n  \"test-command\": \"pytest\",\r\n  \"test_command_note\": \"x\",\r\n  \"promoteThreshold\": \"low\",\r\n}";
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
