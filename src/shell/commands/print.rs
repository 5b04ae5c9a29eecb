//! Programs whose output can be worked out, because later commands may use it as names or code.

use super::{Call, lines, or_here};
use crate::project::{files, resolve};
use crate::shell::interpreter::Interpreter;
use crate::shell::stream::Stream;
use crate::shell::{Effect, expand};

impl Interpreter {
    pub(super) fn print(&mut self, call: &Call<'_>) -> Stream {
        if call.name == "printf"
            && call.words.first().is_some_and(|first| first.as_deref().is_none_or(|f| f.starts_with("-v")))
        {
            self.doubt("`printf` may set a variable");
        }
        if matches!(call.name, "realpath" | "readlink") {
            self.affect_all(call.world, &call.options.operands, Effect::List);
        }
        let Some(words) = call.words.iter().map(Option::as_deref).collect::<Option<Vec<&str>>>() else {
            return Stream::UNKNOWN;
        };
        Stream::of(match (call.name, &words[..]) {
            ("echo", ["-n", rest @ ..]) => echo(rest),
            ("echo", ["-e", rest @ ..]) => echo(rest).and_then(|text| unescape(&text)).map(|text| text + "\n"),
            ("echo", all) => echo(all).map(|text| text + "\n"),
            ("printf", ["--", format, values @ ..] | [format, values @ ..]) => printf(format, values),
            ("realpath", [path]) | ("readlink", ["-f", path]) if !path.starts_with('-') => {
                let path = call.world.path(path).filter(|path| path.exists() && !self.disk.is_disturbed(path));
                path.and_then(|path| Some(format!("{}\n", resolve::follow(&path).to_str()?)))
            }
            ("basename", [path]) if !path.starts_with('-') && !path.ends_with('/') => {
                path.rsplit('/').next().map(|name| format!("{name}\n"))
            }
            ("dirname", [path]) if !path.starts_with('-') && !path.ends_with('/') => match path.rsplit_once('/') {
                None => Some(".\n".to_owned()),
                Some((folder, _)) => (!folder.is_empty()).then(|| format!("{folder}\n")),
            },
            _ => None,
        })
    }

    pub(super) fn tee(&mut self, call: &Call<'_>) -> Stream {
        let effect = if call.options.has("-a --append") { Effect::Append } else { Effect::Write };
        for operand in &call.options.operands {
            if let Some(path) = self.affect(call.world, operand, effect) {
                self.disk.record_text(&path, call.stdin.clone());
            }
        }
        call.stdin.clone()
    }

    pub(super) fn ls(&mut self, call: &Call<'_>) -> Option<Stream> {
        let operands = or_here(&call.options.operands);
        self.affect_all(call.world, operands, Effect::List);
        let names: Vec<String> = operands.iter().cloned().collect::<Option<_>>()?;
        let paths: Vec<_> = names.iter().map(|name| call.world.path(name)).collect::<Option<_>>()?;
        let is_plain = call.options.has_only("-1 -d");
        if !is_plain || paths.iter().any(|path| self.disk.is_disturbed(path)) {
            return None;
        }
        let keeps_folders = call.options.has("-d");
        let listing = Stream::lazy(move || match &paths[..] {
            [folder] if folder.is_dir() && !keeps_folders => {
                Some(lines(files::names_in(folder).into_iter().filter(|name| !name.starts_with('.')), '\n'))
            }
            _ => {
                let mut sorted = names.clone();
                sorted.sort();
                paths.iter().all(|path| path.is_file() || (keeps_folders && path.is_dir())).then(|| lines(sorted, '\n'))
            }
        });
        Some(listing.loose())
    }
}

fn echo(words: &[&str]) -> Option<String> {
    let is_option =
        |word: &&str| word.strip_prefix('-').is_some_and(|f| !f.is_empty() && f.chars().all(|c| "neE".contains(c)));
    (!words.first().is_some_and(is_option)).then(|| words.join(" "))
}

/// Handles `%s` and the common escapes.
fn printf(format: &str, values: &[&str]) -> Option<String> {
    let format = unescape(format)?;
    let parts: Vec<&str> = format.split("%s").collect();
    if format.starts_with("-v") || parts.iter().any(|part| part.contains('%')) {
        return None;
    }
    let (mut text, mut values) = (String::new(), values.iter());
    loop {
        text.push_str(parts[0]);
        parts[1..].iter().for_each(|part| text.extend([values.next().unwrap_or(&""), *part]));
        if parts.len() == 1 || values.len() == 0 {
            return Some(text);
        }
        if text.len() > crate::shell::MAX_COMMAND_BYTES {
            return Some(expand::UNKNOWN_TEXT.to_owned());
        }
    }
}

pub(super) fn unescape(text: &str) -> Option<String> {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        plain.push(match if c == '\\' { Some(chars.next()?) } else { None } {
            None => c,
            Some('n') => '\n',
            Some('t') => '\t',
            Some('\\') => '\\',
            Some('0') if !chars.peek().is_some_and(char::is_ascii_digit) => '\0',
            Some(_) => return None,
        });
    }
    Some(plain)
}
