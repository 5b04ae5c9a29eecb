//! Times the binary beside each budget's baseline. Every figure is a ratio of medians from one interleaved run.
//!
//! `cargo bench` runs all groups, and `cargo bench -- hook` runs one.

mod commands;
mod hook;
mod runs;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod timing;

const GROUPS: [(&str, fn()); 10] = [
    ("hook", hook::events),
    ("installed", hook::installed),
    ("peer", hook::peer),
    ("long-run", hook::long_run),
    ("check", commands::check),
    ("scale", commands::scale),
    ("commands", commands::every),
    ("run", runs::steps),
    ("script", runs::script_run),
    ("workspace", runs::workspace),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|one| one == name);
    GROUPS.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, group)| group());
}
