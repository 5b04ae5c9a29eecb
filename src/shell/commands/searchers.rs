//! grep and ripgrep, which are judged by the files that they can reach.

use std::path::PathBuf;

use regex::bytes::{Regex, RegexBuilder};

use super::{Call, lines, or_here};
use crate::project::files;
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::interpreter::Interpreter;
use crate::shell::stream::Stream;
use crate::shell::{Arg, Effect, Search};

/// The largest file for which the outcome of `grep -q` is worked out.
const TESTED_BYTES: u64 = 1 << 20;

impl Interpreter {
    pub(super) fn grep(&mut self, call: &Call<'_>) -> Option<Stream> {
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

    pub(super) fn ripgrep(&mut self, call: &Call<'_>) -> Option<Stream> {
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

    fn search(&mut self, call: &Call<'_>, filter: Search, is_recursive: bool) -> Option<Stream> {
        let options = &call.options;
        let lists_files = call.name == "rg" && options.flags.iter().any(|(flag, _)| flag == "--files");
        let (patterns, named): (Vec<&Arg>, _) = match options.operands.split_first() {
            Some((pattern, named)) if !lists_files && !options.has("-e --regexp -f --file") => (vec![pattern], named),
            _ => (options.values("-e --regexp").collect(), &options.operands[..]),
        };
        let matcher = Matcher::new(call, &patterns);
        let filters_pipe = named.is_empty() && (!is_recursive || (call.name == "rg" && call.stdin.is_piped()));
        if filters_pipe {
            let matcher =
                matcher.filter(|_| options.flags.iter().all(|(flag, _)| "-v -i -E -F -e".contains(flag.as_str())))?;
            let inverts = options.has("-v");
            return Some(call.stdin.map(move |text| {
                let regex = matcher.compile()?;
                Some(lines(
                    text.lines().filter(|line| regex.is_match(line.as_bytes()) != inverts).map(str::to_owned),
                    '\n',
                ))
            }));
        }

        let mut searches = Vec::new();
        for word in or_here(named).iter().filter(|word| word.as_deref() != Some("-")) {
            let Some(root) = self.affect(call.world, word, Effect::List) else {
                searches.push(None);
                continue;
            };
            let search = Search { root: root.clone(), ..filter.clone() };
            match root.is_dir() {
                _ if lists_files => {}
                true if !is_recursive => continue,
                true => self.record(Effect::Search(search.clone())),
                false => self.record(Effect::Read(root.clone())),
            }
            let shown = PathBuf::from(if named.is_empty() { "" } else { word.as_deref().unwrap_or_default() });
            searches.push((!self.disk.is_disturbed(&root)).then_some((shown, search)));
        }

        let searches: Vec<_> = searches.into_iter().collect::<Option<_>>()?;
        let only_tests =
            options.has("-q") && options.flags.iter().all(|(flag, _)| "-q -s -i -E -F -e".contains(flag.as_str()));
        if let ([(_, only)], Some(matcher)) = (&searches[..], &matcher)
            && only_tests
            && self.analysis.unknown_writes.is_none()
        {
            let text = files::read_head(&only.root, TESTED_BYTES)
                .ok()
                .filter(|text| (1..TESTED_BYTES).contains(&(text.len() as u64)));
            self.program_status =
                text.and_then(|text| Some(matcher.compile()?.is_match(text.strip_suffix(b"\n").unwrap_or(&text))));
        }
        let prints_names = options.flags.iter().any(|(flag, _)| flag == "-l" || flag == "--files-with-matches");
        if !(lists_files || prints_names && matcher.is_some())
            || options.has("-v --invert-match -w -x -q -c -L -d -U -z")
        {
            return None;
        }
        let ending = if options.has("-Z -0 --null") { '\0' } else { '\n' };
        Some(Stream::lazy(move || matching_files(&searches, matcher.as_ref().filter(|_| !lists_files), ending)))
    }
}

/// The files that `-l` would print.
fn matching_files(searches: &[(PathBuf, Search)], matcher: Option<&Matcher>, ending: char) -> Option<String> {
    const MAX_SEARCHED_BYTES: usize = 256 << 20;
    let regex = matcher.map(Matcher::compile);
    let (mut names, mut searched) = (Vec::new(), 0);
    for (shown, search) in searches {
        for (count, file) in search.files().enumerate() {
            if count > MAX_ENTRIES || searched > MAX_SEARCHED_BYTES {
                return None;
            }
            if let Some(regex) = &regex {
                let text = files::read(&file).ok()?;
                searched += text.len();
                if !regex.as_ref()?.is_match(&text) {
                    continue;
                }
            }
            let below = file.strip_prefix(&search.root).ok()?;
            names.push(shown.components().chain(below.components()).collect::<PathBuf>().to_str()?.to_owned());
        }
    }
    names.sort();
    Some(lines(names, ending))
}

/// A search pattern that means the same to the regex crate, compiled only if it is needed.
pub(super) struct Matcher {
    source: String,
    ignores_case: bool,
}

impl Matcher {
    pub(super) fn new(call: &Call<'_>, patterns: &[&Arg]) -> Option<Self> {
        let options = &call.options;
        let is_extended = call.name != "grep" || options.has("-E --extended-regexp");
        let translate = |pattern: &&Arg| {
            let pattern = pattern.as_deref().filter(|pattern| pattern.len() < 1024 && !pattern.contains('\n'))?;
            if call.name == "fgrep" || options.has("-F --fixed-strings") {
                return Some(regex::escape(pattern));
            }
            let alternatives: Vec<_> = pattern.split(if is_extended { "|" } else { "\\|" }).collect();
            let is_shared_syntax = |part: &&str| {
                let part = part.replace("\\.", "").replace("\\b", "");
                !part.starts_with('*') && part.chars().all(|c| c.is_alphanumeric() || " _-=/:,@#'\".*^$".contains(c))
            };
            alternatives.iter().all(is_shared_syntax).then(|| alternatives.join("|"))
        };
        let sources: Vec<_> = patterns.iter().map(translate).collect::<Option<_>>()?;
        let is_followed = !sources.is_empty() && !options.has("-f -P -S --smart-case --word-regexp --line-regexp");
        is_followed.then(|| Self { source: sources.join("|"), ignores_case: options.has("-i --ignore-case") })
    }

    pub(super) fn compile(&self) -> Option<Regex> {
        RegexBuilder::new(&self.source).multi_line(true).case_insensitive(self.ignores_case).build().ok()
    }
}
