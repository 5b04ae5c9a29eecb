//! Programs that rewrite files in place. Those of sed and awk can name more files.

use super::tokens::{self, Token};
use super::{Call, filters};
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::interpreter::Interpreter;
use crate::shell::stream::Stream;
use crate::shell::{Arg, Effect, Search, expand};

impl Interpreter {
    pub(super) fn sed(&mut self, call: &Call<'_>) -> Option<Stream> {
        let options = &call.options;
        let mut operands = &options.operands[..];
        // BSD's `sed -i '' …`.
        if options.has("-i") && operands.first().is_some_and(|first| first.as_deref() == Some("")) {
            operands = &operands[1..];
        }
        let (scripts, files): (Vec<&Arg>, _) = match operands.split_first() {
            Some((script, files)) if !options.has("-e --expression -f --file") => (vec![script], files),
            _ => (options.values("-e --expression").collect(), operands),
        };
        let script =
            scripts.into_iter().map(Option::as_deref).collect::<Option<Vec<_>>>().map(|parts| parts.join("\n"));
        match script.as_deref().and_then(sed_files) {
            Some(named) => {
                named.into_iter().for_each(|(file, effect)| drop(self.affect(call.world, &Some(file), effect)))
            }
            None => self.doubt("the `sed` script may run a command or name a file"),
        }
        let inputs: Vec<_> = files.iter().map(|file| self.read(call.world, file)).collect();
        if options.has("-i --in-place") {
            self.rewrite_in_place(call, files, options.value("-i --in-place").flatten());
        }
        // `sed -n 1,3p FILE` is `head`.
        let ([Some(file)], true) = (&inputs[..], options.has("-n") && options.has_only("-n")) else { return None };
        let last = script
            .as_deref()?
            .strip_suffix('p')
            .map(|range| if range == "1" { Some(range) } else { range.strip_prefix("1,") })??;
        let count = last.parse().ok().filter(|&count| count > 0)?;
        Some(filters::one_end(&self.file_stream(file.clone()), count, false))
    }

    /// ed and vi rewrite their files, unless they are given commands and none of those saves.
    pub(super) fn editor(&mut self, call: &Call<'_>) {
        let options = &call.options;
        let (started, files): (Vec<Arg>, Vec<Arg>) = options
            .operands
            .iter()
            .cloned()
            .partition(|word| word.as_deref().is_some_and(|word| word.starts_with('+')));
        let given = options.values("-c --cmd").cloned().chain(started).flatten();
        let commands: Vec<String> = given.chain(call.stdin.text()).collect();
        let saves = |command: &str| {
            let verb = command.trim_start_matches(|c: char| !c.is_alphabetic());
            verb.starts_with(['w', 'x']) || verb.starts_with("up") || command.contains("ZZ")
        };
        let only_shows = !commands.is_empty() && !commands.iter().flat_map(|text| text.split(['\n', '|'])).any(saves);
        if !only_shows && !options.has("-R -M") {
            self.affect_all(call.world, &files, Effect::Write);
        }
    }

    pub(super) fn rewrite_in_place(&mut self, call: &Call<'_>, files: &[Arg], backup_suffix: Option<String>) {
        for file in files {
            // They put a new file in the place of a symlink, and leave its target alone.
            let is_link = file.as_deref().and_then(|file| call.world.path(file)).is_some_and(|path| path.is_symlink());
            let is_replaced = is_link && !call.options.has("--follow-symlinks");
            self.affect(call.world, file, if is_replaced { Effect::Remove } else { Effect::Write });
        }
        match backup_suffix.filter(|suffix| !suffix.is_empty()) {
            Some(suffix) if suffix.contains(['*', '/']) => self.doubt("its backups go to a place that is not followed"),
            Some(suffix) => {
                let backups: Vec<Arg> = files.iter().map(|file| Some(format!("{}{suffix}", file.as_ref()?))).collect();
                self.affect_all(call.world, &backups, Effect::Write);
            }
            None => {}
        }
    }

    /// A formatter or the like, which rewrites the files that it is given.
    pub(super) fn reformat(&mut self, call: &Call<'_>) {
        let expressions = match call.name {
            "sd" => 2,
            "rename" => 1,
            _ => 0,
        };
        let operands = &call.options.operands[expressions.min(call.options.operands.len())..];
        let is_glob = |word: &str| matches!(call.name, "prettier" | "eslint") && word.contains(['*', '{']);
        let excludes =
            operands.iter().flatten().any(|word| word.starts_with('!')) || call.options.has("--ignore-pattern");
        for operand in operands {
            match (operand.as_deref(), &call.world.cwd) {
                // These two expand globs themselves, and may then spare a file by their own ignore list.
                (Some(glob), Some(cwd))
                    if is_glob(glob) && !excludes && !cwd.join(format!(".{}ignore", call.name)).exists() =>
                {
                    for file in Search::of_glob(cwd, glob).iter().flat_map(Search::files).take(MAX_ENTRIES) {
                        self.record(Effect::Write(file));
                    }
                }
                _ => drop(self.affect(call.world, operand, Effect::Write)),
            }
        }
    }

    pub(super) fn awk(&mut self, call: &Call<'_>) -> Option<Stream> {
        let options = &call.options;
        let (program, rest) = match options.operands.split_first() {
            Some((program, rest)) if !options.has("-f --file -e --source") => (program.as_deref(), rest),
            _ => (None, &options.operands[..]),
        };
        let is_setting = |word: &&Arg| {
            word.as_deref()
                .and_then(|word| word.split_once('='))
                .is_some_and(|(name, _)| shuck_ast::is_shell_variable_name(name))
        };
        let files: Vec<Arg> = rest.iter().filter(|word| !is_setting(word)).cloned().collect();
        files.iter().for_each(|file| drop(self.read(call.world, file)));
        if options
            .values("-i --include")
            .any(|library| library.as_deref().is_some_and(|name| name.starts_with("inplace")))
        {
            self.rewrite_in_place(call, &files, None);
        }

        // Regex literals make awk hard to tokenise, so any of these signs anywhere is reason to doubt.
        let Some(program) = program else {
            self.doubt("the `awk` program is not known");
            return None;
        };
        let after_print = program.find("print").map_or("", |at| &program[at..]);
        if ["system", "getline", "ARGV", "ENVIRON", "SYMTAB", "@", expand::UNKNOWN_TEXT]
            .iter()
            .any(|sign| program.contains(sign))
            || after_print.replace("||", "").contains(['>', '|'])
        {
            self.doubt("the `awk` program may run a command or name a file");
        }
        for statement in tokens::scan(program, '#').split(|token| matches!(token, Token::Mark(';' | '{' | '}' | '\n')))
        {
            let prints = statement.iter().any(|token| matches!(token, Token::Name("print" | "printf")));
            if let (true, [.., Token::Mark('>'), Token::Text(file)]) = (prints, statement) {
                self.affect(call.world, &Some(file.clone()), Effect::Write);
            }
        }
        let separator = options.value("-F").map_or(Some(None), |separator| separator?.parse().ok().map(Some))?;
        filters::awk_field(call.stdin, program, separator).filter(|_| rest.is_empty() && options.has_only("-F"))
    }
}

type NamedFile = (String, fn(std::path::PathBuf) -> Effect);

/// The files that a sed script reads and writes. `None` if it runs a command or is not understood.
fn sed_files(script: &str) -> Option<Vec<NamedFile>> {
    let mut named: Vec<NamedFile> = Vec::new();
    let mut rest = script;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || ";,$!~+{}IM".contains(c));
        let Some(command) = rest.chars().next() else { return Some(named) };
        rest = &rest[command.len_utf8()..];
        let (line, below) = rest.split_once('\n').unwrap_or((rest, ""));
        rest = match command {
            '/' => skip_delimited(rest, '/', true)?,
            's' | 'y' => {
                let delimiter = rest.chars().next()?;
                let replacement = skip_delimited(&rest[delimiter.len_utf8()..], delimiter, command == 's')?;
                // A `w` flag reads like the command, and so does `e`.
                skip_delimited(replacement, delimiter, false)?
                    .trim_start_matches(|c: char| c.is_ascii_digit() || "gpiImM".contains(c))
            }
            'w' | 'W' | 'r' | 'R' => {
                named.push((
                    line.trim_start().to_owned(),
                    if "wW".contains(command) { Effect::Write } else { Effect::Read },
                ));
                below
            }
            'a' | 'i' | 'c' => {
                let end = rest
                    .match_indices('\n')
                    .find(|(at, _)| rest[..*at].chars().rev().take_while(|&c| c == '\\').count() % 2 == 0);
                end.map_or("", |(at, _)| &rest[at..])
            }
            '#' => below,
            ':' | 'b' | 't' | 'T' => {
                rest.trim_start_matches(' ').trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
            }
            'p' | 'P' | 'd' | 'D' | 'n' | 'N' | 'g' | 'G' | 'h' | 'H' | 'x' | 'l' | 'q' | 'Q' | 'z' | '=' | 'F' => rest,
            _ => return None,
        };
    }
}

/// The text after the closing delimiter. seds differ on a delimiter inside brackets.
fn skip_delimited(text: &str, delimiter: char, is_regex: bool) -> Option<&str> {
    let (mut chars, mut bracket_start) = (text.char_indices(), None);
    while let Some((at, c)) = chars.next() {
        match c {
            _ if c == delimiter => return bracket_start.is_none().then(|| &text[at + c.len_utf8()..]),
            '\\' if bracket_start.is_none() => drop(chars.next()),
            '[' if is_regex && bracket_start.is_none() => bracket_start = Some(at),
            ']' if bracket_start.is_some_and(|start| !matches!(&text[start..at], "[" | "[^"))
                && !text[..at].ends_with(':') =>
            {
                bracket_start = None;
            }
            _ => {}
        }
    }
    None
}
