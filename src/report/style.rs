use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::freshness::State;

/// A state's colour on a terminal, and its fill in a diagram.
pub fn colours(state: State) -> (AnsiColor, &'static str) {
    match state {
        State::Fresh => (AnsiColor::Green, "#c8e6c9"),
        State::Pending => (AnsiColor::Blue, "#bbdefb"),
        State::Stale | State::OldFormat => (AnsiColor::Yellow, "#fff3b0"),
        State::GhostStale | State::TestDrifted => (AnsiColor::Cyan, "#b2ebf2"),
        State::Modified => (AnsiColor::Magenta, "#e1bee7"),
        State::Unmanaged | State::Orphaned => (AnsiColor::BrightBlack, "#e0e0e0"),
        State::Structural | State::Conflict | State::Error => (AnsiColor::Red, "#ffcdd2"),
    }
}

fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn in_state(state: State, text: impl Display) -> String {
    styled(colours(state).0.on_default().bold(), text)
}

pub fn dim(text: impl Display) -> String {
    styled(Style::new().dimmed(), text)
}

pub fn diff_line(line: &str) -> String {
    match line.as_bytes().first() {
        Some(b'+') => styled(AnsiColor::Green.on_default(), line),
        Some(b'-') => styled(AnsiColor::Red.on_default(), line),
        _ => line.to_owned(),
    }
}
