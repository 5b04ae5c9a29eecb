//! Taking over the settings of sluice and of ship-code.

use anyhow::Result;
use serde_json::{Value, json};

use super::plan::Plan;
use super::settings;
use crate::project::config::{Config, parse_json};
use crate::project::{CONFIG_FILE, Project, files, text, yaml};

/// Each of its keys, and ours.
const SLUICE: [(&str, &str); 9] = [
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
const SHIP_CODE: [(&str, &str); 8] = [
    ("gates.tests", "gates.tests"),
    ("gates.lint", "gates.lint"),
    ("gates.types", "gates.types"),
    ("gates.no_push", "gates.no_push"),
    ("issue_log", "ship.issue_log"),
    ("workflow.parallel_features", "ship.parallel_features"),
    ("workflow.max_eval_rounds", "ship.max_eval_rounds"),
    ("workflow.confirm_resume", "ship.confirm_resume"),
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
    [
        Some(value.clone()),
        whole,
        as_text(value).parse::<bool>().ok().map(Value::from),
        number.map(Value::from),
        Some(list),
    ]
    .into_iter()
    .flatten()
    .find(is_accepted)
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == json!([]) || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Sets what the config lacks, or with `overwrites` all that their files have. Gives lines on that.
pub fn run(plan: &mut Plan, project: &Project, overwrites: bool) -> Result<Vec<String>> {
    let (sluice, ship_code) = (".sluice/config.yaml", ".ship/config.json");
    let read = |file: &str| Ok::<_, anyhow::Error>(files::read_optional(&project.path(file))?.unwrap_or_default());
    let of_sluice: Value = yaml::parse(sluice, &text::decode(sluice, &read(sluice)?)?)?;
    let of_ship_code = parse_json::<Option<Value>>(ship_code, &read(ship_code)?)?.unwrap_or_default();
    let mut lines = import_from(plan, project, sluice, &of_sluice, &SLUICE, overwrites)?;
    lines.extend(import_from(plan, project, ship_code, &of_ship_code, &SHIP_CODE, overwrites)?);
    if look_up(&of_ship_code, "workflow.skip_permissions") == Some(&Value::Bool(true)) {
        lines.push(
            "`skip_permissions` is left out: agents work in confined copies, under your own permissions.".to_owned(),
        );
    }
    Ok(lines)
}

fn import_from(
    plan: &mut Plan,
    project: &Project,
    file: &str,
    theirs: &Value,
    keys: &[(&str, &str)],
    overwrites: bool,
) -> Result<Vec<String>> {
    let (path, mut imported, mut invalid) = (project.path(CONFIG_FILE), Vec::new(), Vec::new());
    let ours = settings::read_planned(plan, &path)?;
    for (from, to) in keys.iter().copied().filter(|(_, to)| overwrites || look_up(&ours, to).is_none_or(Value::is_null))
    {
        match look_up(theirs, from).filter(|value| !is_blank(value)).map(|value| fitted(value, to)) {
            Some(Some(value)) => {
                settings::set_in_config(plan, project, to, &value)?;
                imported.push(to);
            }
            Some(None) => invalid.push(from),
            None => {}
        }
    }
    let lines = [(format!("Imported from {file}"), imported), ("Left out, as not valid".to_owned(), invalid)];
    let lines = lines.into_iter().filter(|(_, keys)| !keys.is_empty());
    Ok(lines.map(|(what, keys)| format!("{what}: {}", keys.join(", "))).collect())
}
