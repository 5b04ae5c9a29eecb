//! grep and ripgrep, which are judged by the files that they can reach.

use std::path::PathBuf;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::{Call, Outcome, lines, or_here};
use crate::project::files;
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::expand::UNKNOWN_TEXT;
use crate::shell::interpreter::Interpreter;
use crate::shell::pattern::{Dialect, Pattern};
use crate::shell::status::Status;
use crate::shell::stream::Stream;
use crate::shell::{Arg, Effect, Search};

/// The options whose bearing on the status and the output is known.
const FOLLOWED: &str = "-e --regexp -E --extended-regexp -F --fixed-strings -P -i --ignore-case -w --word-regexp \
    -x --line-regexp -v --invert-match -q --quiet -s -n --line-number -H -l --files-with-matches \
    --files-without-match -0 --null --include --exclude --exclude-dir -g --glob -t --type -T --type-not --hidden \
    --no-ignore --files --color --no-heading";
/// Letters that mean something else to ripgrep.
const FOLLOWED_IN_GREP: &str = "-r -R --recursive -L -Z -h -I";

impl Interpreter {
    pub(super) fn grep(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let options = &call.options;
        let known = |value: &Option<Arg>| value.clone().flatten();
        let names = options.flags.iter().filter_map(|(flag, value)| match flag.as_str() {
            flag if flag.starts_with("--inc") => Some((true, known(value)?)),
            "--exclude" => Some((false, known(value)?)),
            _ => None,
        });
        let folders = options.flags.iter().filter(|(flag, _)| flag == "--exclude-dir");
        let filter = Search {
            names: names.collect(),
            skipped_folders: folders.filter_map(|(_, value)| known(value)).collect(),
            follows_links: options.has("-R --dereference-recursive"),
            ..Search::default()
        };
        let is_recursive = options.has("-r -R --recursive --dereference-recursive -d --directories");
        self.search(call, filter, is_recursive)
    }

    pub(super) fn ripgrep(&mut self, call: &Call<'_>) -> Option<Outcome> {
        let options = &call.options;
        let given = |names: &'static str| {
            let exact = options.flags.iter().filter(move |(flag, _)| names.split(' ').any(|name| name == flag));
            exact.filter_map(|(_, value)| value.clone().flatten())
        };
        // These change what the other filters mean, so none is trusted.
        let is_plain = !options.has("--iglob --glob-case-insensitive")
            && given("--type-add --type-clear --ignore-file").count() == 0;
        let selected = given("-t --type").map(|name| (true, name));
        let is_unrestricted = options
            .flags
            .iter()
            .any(|(flag, _)| flag == "-u" || flag.starts_with("--no-ig") || flag.starts_with("--unr"));
        let filter = Search {
            base: call.world.cwd.clone().unwrap_or_default(),
            globs: given("-g --glob").filter(|_| is_plain).collect(),
            types: selected.chain(given("-T --type-not").map(|name| (false, name))).filter(|_| is_plain).collect(),
            follows_links: options.has("-L --follow"),
            skips_hidden: is_plain && !is_unrestricted && !options.has("-. --hidden"),
            honours_ignore_files: is_plain && !is_unrestricted,
            ..Search::default()
        };
        self.search(call, filter, true)
    }

    fn search(&mut self, call: &Call<'_>, filter: Search, is_recursive: bool) -> Option<Outcome> {
        let options = &call.options;
        let lists_files = call.name == "rg" && options.has_exactly("--files");
        let (patterns, named): (Vec<&Arg>, _) = match options.operands.split_first() {
            Some((pattern, named)) if !lists_files && !options.has("-e --regexp -f --file") => (vec![pattern], named),
            _ => (options.values("-e --regexp").collect(), &options.operands[..]),
        };
        let lists_unmatched = options.has_exactly("-L --files-without-match");
        let filters_pipe = named.is_empty() && (!is_recursive || (call.name == "rg" && call.stdin.is_piped()));
        let is_followed =
            options.has_only(&[FOLLOWED, if call.name == "rg" { "" } else { FOLLOWED_IN_GREP }].join(" "));
        let matcher = is_followed.then(|| Matcher::new(call, &patterns)).flatten();
        if filters_pipe && !lists_files {
            let matcher = matcher.filter(|_| !lists_unmatched)?;
            let is_plain = !options.has("-q --quiet -n --line-number -H -l --files-with-matches");
            return Some(Outcome {
                status: matcher.status(call.stdin),
                printed: is_plain.then(|| matcher.filter(call.stdin)),
            });
        }

        let mut searches = Vec::new();
        for word in or_here(named) {
            let Some(root) =
                (word.as_deref() != Some("-")).then(|| self.affect(call.world, word, Effect::List)).flatten()
            else {
                searches.push(None);
                continue;
            };
            let search = Search { root: root.clone(), ..filter.clone() };
            match root.is_dir() {
                _ if lists_files => {}
                // `-L` names a folder that it does not enter.
                true if !is_recursive => {
                    searches.extend(lists_unmatched.then_some(None));
                    continue;
                }
                true => self.record(Effect::Search(search.clone())),
                false => self.record(Effect::Read(root.clone())),
            }
            let shown = PathBuf::from(if named.is_empty() { "" } else { word.as_deref().unwrap_or_default() });
            searches.push((!self.disk.is_disturbed(&root)).then_some((shown, search)));
        }

        let searches: Vec<_> = searches.into_iter().collect::<Option<_>>()?;
        let status = match (&searches[..], &matcher) {
            ([(_, only)], Some(matcher)) if named.len() == 1 && filter.names.is_empty() && !lists_unmatched => {
                matcher.status(&self.file_stream(only.root.clone()))
            }
            _ => Status::Unknown,
        };
        let has_many = named.len() != 1 || searches.iter().any(|(_, search)| search.root.is_dir());
        let shows = match () {
            () if options.has("-q --quiet") => return Some(Outcome { printed: None, status }),
            () if lists_files || options.has_exactly("-l --files-with-matches") => Shows::Names { with_match: true },
            () if lists_unmatched => Shows::Names { with_match: false },
            () => Shows::Lines {
                with_name: options.has("-H") || (has_many && !options.has("-h")),
                with_number: options.has("-n --line-number"),
            },
        };
        let ending = if options.has("-Z -0 --null") { '\0' } else { '\n' };
        let matcher = if lists_files && is_followed { None } else { Some(matcher?) };
        let printed = Stream::lazy(move || Some(lines(found(&searches, matcher.as_ref(), shows)?, ending)));
        Some(Outcome { printed: Some(printed.loose()), status })
    }
}

#[derive(Clone, Copy)]
enum Shows {
    Names { with_match: bool },
    Lines { with_name: bool, with_number: bool },
}

/// What a search prints. Without a matcher, that is every file's name.
fn found(searches: &[(PathBuf, Search)], matcher: Option<&Matcher>, shows: Shows) -> Option<Vec<String>> {
    let selector = matcher.map_or(Some(None), |matcher| matcher.compile().map(Some))?;
    // Matching lines are seldom used as names, and so are worth only a short search.
    let (max_files, max_bytes) =
        if matches!(shows, Shows::Lines { .. }) { (500, 4 << 20) } else { (MAX_ENTRIES, 256 << 20) };
    let (mut printed, mut searched) = (Vec::new(), 0);
    for (shown, search) in searches {
        for (count, file) in search.files().enumerate() {
            if count > max_files || searched > max_bytes || printed.len() > MAX_ENTRIES {
                return None;
            }
            let below = file.strip_prefix(&search.root).ok()?;
            let name = shown.components().chain(below.components()).collect::<PathBuf>().to_str()?.to_owned();
            let Some(selector) = &selector else {
                printed.push(name);
                continue;
            };
            let text = files::read(&file).ok()?;
            searched += text.len();
            match shows {
                Shows::Names { with_match } => {
                    printed.extend((selector.selects_any(&text) == with_match).then_some(name))
                }
                // What is said of a binary file differs between versions.
                Shows::Lines { .. } if text.contains(&0) => {
                    printed.extend(selector.selects_any(&text).then(|| UNKNOWN_TEXT.to_owned()));
                }
                Shows::Lines { with_name, with_number } => {
                    printed.extend(selector.selected(&text).map(|(number, line)| {
                        let (name, number) =
                            (with_name.then(|| format!("{name}:")), with_number.then(|| format!("{number}:")));
                        [&name.unwrap_or_default(), &number.unwrap_or_default(), &*line.to_str_lossy()].concat()
                    }))
                }
            }
        }
    }
    printed.sort();
    Some(printed)
}

/// The lines that a search asks for.
#[derive(Clone)]
pub(super) struct Matcher {
    pattern: Pattern,
    inverts: bool,
}

impl Matcher {
    /// `None` if the call has a pattern that is not followed.
    pub(super) fn new(call: &Call<'_>, patterns: &[&Arg]) -> Option<Self> {
        let options = &call.options;
        let dialect = match call.name {
            _ if call.name == "fgrep" || options.has("-F --fixed-strings") => Dialect::Fixed,
            _ if call.name == "rg" || options.has("-P") => Dialect::Native,
            _ if call.name == "egrep" || options.has("-E --extended-regexp") => Dialect::Extended,
            _ => Dialect::Basic,
        };
        let patterns: Vec<&str> = patterns.iter().map(|pattern| pattern.as_deref()).collect::<Option<_>>()?;
        let mut pattern = Pattern::any_of(&patterns, dialect)?.ignoring_case(options.has("-i --ignore-case"));
        if options.has("-x --line-regexp") {
            pattern = pattern.whole_line();
        } else if options.has("-w --word-regexp") {
            pattern = pattern.whole_words();
        }
        Some(Self { pattern, inverts: options.has("-v --invert-match") })
    }

    pub(super) fn compile(&self) -> Option<Selector> {
        Some(Selector { regex: self.pattern.compile()?, inverts: self.inverts })
    }

    fn status(&self, input: &Stream) -> Status {
        let (matcher, input) = (self.clone(), input.clone());
        Status::lazy(move || {
            let text = input.exact_text().filter(|text| !text.contains('\0'))?;
            Some(matcher.compile()?.selects_any(text.as_bytes()))
        })
    }

    fn filter(self, input: &Stream) -> Stream {
        input.map(move |text| {
            let selector = self.compile()?;
            let is_kept = |line: &&str| line.contains(UNKNOWN_TEXT) || selector.selects(line.as_bytes());
            Some(lines(text.split_terminator('\n').filter(is_kept).map(str::to_owned), '\n'))
        })
    }
}

pub(super) struct Selector {
    regex: Regex,
    inverts: bool,
}

impl Selector {
    fn selects(&self, line: &[u8]) -> bool {
        self.regex.is_match(line) != self.inverts
    }

    /// Each selected line with its number.
    fn selected<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (usize, &'a [u8])> {
        // Most files hold no match, and one search of the whole is quicker than one of each line.
        let text = if self.inverts || self.regex.is_match(text) { text } else { &[] };
        let lines = text.lines_with_terminator().map(|line| line.strip_suffix(b"\n").unwrap_or(line));
        (1..).zip(lines).filter(|(_, line)| self.selects(line))
    }

    pub(super) fn selects_any(&self, text: &[u8]) -> bool {
        self.selected(text).next().is_some()
    }
}
