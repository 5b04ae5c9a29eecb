//! Putting together what a script says at its end.

use std::fmt::Display;

use crate::run::script::{Flow, Halt};

/// A line for each branch. The whole has failed if any has.
pub fn of_each(names: impl IntoIterator<Item = impl Display>, results: Vec<Result<String, String>>) -> Flow<String> {
    failed_if(results.iter().any(Result::is_err), lines(names, results))
}

pub fn lines(names: impl IntoIterator<Item = impl Display>, results: Vec<Result<String, String>>) -> String {
    let line =
        |(name, result): (_, Result<String, String>)| format!("{name}: {}", result.unwrap_or_else(|reason| reason));
    names.into_iter().zip(results).map(line).collect::<Vec<_>>().join("\n")
}

pub fn failed_if(has_failed: bool, text: String) -> Flow<String> {
    if has_failed { Err(Halt::Failed(text)) } else { Ok(text) }
}

fn reworded(result: Flow<String>, reword: impl FnOnce(String) -> String) -> Flow<String> {
    match result {
        Ok(summary) => Ok(reword(summary)),
        Err(Halt::Failed(reason)) => Err(Halt::Failed(reword(reason))),
        halted => halted,
    }
}

/// What was done before a last part is said whether or not that part fails.
pub fn after(earlier: &str, result: Flow<String>) -> Flow<String> {
    reworded(result, |text| format!("{earlier}\n{text}").trim().to_owned())
}

pub fn followed_by(result: Flow<String>, notes: &str) -> Flow<String> {
    reworded(result, |text| text + notes)
}
