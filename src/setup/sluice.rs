//! Taking over the settings in `.sluice/config.yaml`.

use anyhow::Result;
use serde_json::{Value, json};

use super::settings;
use crate::project::config::Config;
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

/// The value in a form that the setting accepts. sluice takes `"5"` and `5.0` for 5, and a text for a list of one.
fn fitted(value: &Value, setting: &str) -> Option<Value> {
    let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let number = as_text(value).trim().parse::<f64>().ok().filter(|number| number.is_finite());
    let whole = number.filter(|number| number.fract() == 0.0).map(|number| json!(number as i64));
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let list = items.iter().filter(|item| !item.is_null()).map(as_text).collect();
    let is_accepted = |form: &Value| {
        let config = setting.rsplit('.').fold(form.clone(), |inner, key| json!({key: inner}));
        Config::parse(config.to_string().as_bytes()).is_ok()
    };
    [Some(value.clone()), whole, number.map(Value::from), Some(list)].into_iter().flatten().find(is_accepted)
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == json!([]) || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Sets what the config lacks, or with `overwrites` all that the file has. Gives lines on that.
pub fn import(project: &Project, overwrites: bool) -> Result<Vec<String>> {
    let Some(bytes) = files::read_optional(&project.path(FILE))? else { return Ok(Vec::new()) };
    let theirs: Value = yaml::parse(FILE, &text::decode(FILE, &bytes)?)?;
    let (path, mut imported, mut invalid) = (project.path(CONFIG_FILE), Vec::new(), Vec::new());
    let ours = settings::read(&path)?;
    for (from, to) in KEYS.into_iter().filter(|(_, to)| overwrites || look_up(&ours, to).is_none_or(Value::is_null)) {
        match look_up(&theirs, from).filter(|value| !is_blank(value)).map(|value| fitted(value, to)) {
            Some(Some(value)) => {
                settings::set_in_config(project, to, &value)?;
                imported.push(to);
            }
            Some(None) => invalid.push(from),
            None => {}
        }
    }
    let lines = [(format!("Imported from {FILE}"), imported), ("Left out, as not valid".to_owned(), invalid)];
    let lines = lines.into_iter().filter(|(_, keys)| !keys.is_empty());
    Ok(lines.map(|(what, keys)| format!("{what}: {}", keys.join(", "))).collect())
}
