//! Taking over the settings in `.sluice/config.yaml`.

use anyhow::Result;
use jsonc_parser::cst::CstInputValue;
use serde_json::Value;

use super::settings;
use crate::project::{CONFIG_FILE, Project, files, text, yaml};

const FILE: &str = ".sluice/config.yaml";
/// Each of its keys, and ours.
const KEYS: [(&str, &str); 9] = [
    ("test.command", "test_command"),
    ("test.paths", "test_globs"),
    ("models.gherkin", "models.analyst"),
    ("models.testgen", "models.tester"),
    ("models.implement", "models.developer"),
    ("budgets.max_turns_per_loop", "budgets.max_turns_per_loop"),
    ("budgets.max_coverage_iterations", "budgets.max_coverage_iterations"),
    ("budgets.max_cost_usd", "budgets.max_cost_usd"),
    ("budgets.max_wall_clock_minutes", "budgets.max_wall_clock_minutes"),
];

fn look_up<'a>(settings: &'a Value, key: &str) -> Option<&'a Value> {
    let step = |within: &'a Value, name: &str| {
        Some(within.as_object()?.iter().find(|(written, _)| text::canonical_key(written, '_') == name)?.1)
    };
    key.split('.').try_fold(settings, step)
}

fn input(value: &Value) -> Option<CstInputValue> {
    match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.as_str().into()),
        Value::Number(number) => Some(CstInputValue::Number(number.to_string())),
        Value::Array(items) if !items.is_empty() => {
            Some(CstInputValue::Array(items.iter().filter_map(input).collect()))
        }
        _ => None,
    }
}

/// Sets what the config lacks, or with `overwrites` all that the file has. Gives a line on that.
pub fn import(project: &Project, overwrites: bool) -> Result<Option<String>> {
    let Some(bytes) = files::read_optional(&project.path(FILE))? else { return Ok(None) };
    let theirs: Value = yaml::parse(FILE, &text::decode(FILE, &bytes)?)?;
    let (path, mut imported) = (project.path(CONFIG_FILE), Vec::new());
    let ours = settings::read(&path)?;
    for (from, to) in KEYS.into_iter().filter(|(_, to)| overwrites || look_up(&ours, to).is_none_or(Value::is_null)) {
        if let Some(value) = look_up(&theirs, from).and_then(input) {
            settings::set(&path, &to.split('.').collect::<Vec<_>>(), value)?;
            imported.push(to);
        }
    }
    Ok((!imported.is_empty()).then(|| format!("Imported from {FILE}: {}", imported.join(", "))))
}
