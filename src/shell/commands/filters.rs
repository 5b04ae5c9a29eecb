//! Programs that pass on part of their input, which later commands may use as names, as code or in a test.

use super::{Call, lines};
use crate::shell::expand::UNKNOWN_TEXT;
use crate::shell::interpreter::Interpreter;
use crate::shell::options::Options;
use crate::shell::stream::Stream;

impl Interpreter {
    pub(super) fn filter(&mut self, call: &Call<'_>) -> Option<Stream> {
        let options = &call.options;
        if call.name == "tr" {
            return translated(call);
        }
        let mut inputs = Vec::new();
        for operand in &options.operands {
            inputs.push(match self.read(call.world, operand) {
                Some(path) => self.file_stream(path),
                None if operand.as_deref() == Some("-") => call.stdin.clone(),
                None => Stream::UNKNOWN,
            });
        }
        let input = if inputs.is_empty() { call.stdin.clone() } else { Stream::joined(inputs) };
        match call.name {
            "cat" if options.flags.is_empty() => Some(input),
            "sort" if options.has_only("-u -r") => Some(sorted(&input, options.has("-u"))),
            // With several files they print headings.
            "head" | "tail" if options.operands.len() <= 1 => {
                Some(one_end(&input, line_count(options)?, call.name == "tail"))
            }
            "cut" if options.has_only("-d -f") => {
                let delimiter = options.value("-d").map_or(Some('\t'), |delimiter| delimiter?.parse().ok())?;
                let index = options.value("-f")??.parse::<usize>().ok()?.checked_sub(1)?;
                Some(map_lines(&input, move |line| {
                    if line.contains(delimiter) { line.split(delimiter).nth(index) } else { Some(line) }
                }))
            }
            _ => None,
        }
    }
}

/// The order depends on the locale, so it is not claimed.
fn sorted(input: &Stream, is_unique: bool) -> Stream {
    let sort = move |text: String| {
        let mut sorted: Vec<_> = text.lines().map(str::to_owned).collect();
        sorted.sort();
        if is_unique {
            sorted.dedup();
        }
        Some(lines(sorted, '\n'))
    };
    input.map(sort).loose()
}

/// What `-n 3` or `-3` asks for.
fn line_count(options: &Options) -> Option<usize> {
    let digits: String = match &options.flags[..] {
        [] => return Some(10),
        [_] if options.has("-n --lines") => options.value("-n --lines")??,
        flags => flags.iter().map(|(flag, _)| &flag[1..]).collect(),
    };
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

pub(super) fn one_end(input: &Stream, count: usize, is_last: bool) -> Stream {
    let is_loose = input.is_loose();
    input.map(move |text| {
        let all: Vec<_> = text.split_inclusive('\n').collect();
        match all.len().saturating_sub(count) {
            0 => Some(text),
            _ if is_loose || text.contains(UNKNOWN_TEXT) => None,
            dropped if is_last => Some(all[dropped..].concat()),
            _ => Some(all[..count].concat()),
        }
    })
}

/// What `awk '{ print $2 }'` makes of its input, with the character that `-F` gives, if any.
pub(super) fn awk_field(input: &Stream, program: &str, separator: Option<char>) -> Option<Stream> {
    let statement = program.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
    let index = statement.strip_prefix("print $")?.parse::<usize>().ok()?.checked_sub(1)?;
    Some(map_lines(input, move |line| match separator.filter(|&separator| separator != ' ') {
        Some(separator) => line.split(separator).nth(index),
        None => line.split_ascii_whitespace().nth(index),
    }))
}

/// Keeps a part of each line. A line without that part becomes empty, and an unknown one stays unknown.
fn map_lines(input: &Stream, part: impl Fn(&str) -> Option<&str> + 'static) -> Stream {
    input.map(move |text| {
        let kept =
            text.split_terminator('\n').map(|line| if line.contains(UNKNOWN_TEXT) { Some(line) } else { part(line) });
        Some(lines(kept.map(|line| line.unwrap_or_default().to_owned()), '\n'))
    })
}

/// `tr` from one character to another, as when it changes what separates names.
fn translated(call: &Call<'_>) -> Option<Stream> {
    let [Some(from), Some(to)] = call.words else { return None };
    let single = |set: &str| super::print::unescape(set)?.parse::<char>().ok().filter(char::is_ascii);
    let (from, to) = (single(from)?, single(to)?.to_string());
    Some(call.stdin.map(move |text| Some(text.replace(from, &to))))
}
