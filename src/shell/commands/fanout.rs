//! Programs that run a command on each of many names: xargs, GNU parallel and fd.

use std::path::Path;

use super::{Call, lines, or_here};
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::interpreter::Interpreter;
use crate::shell::options::Options;
use crate::shell::pattern::{Dialect, Pattern};
use crate::shell::stream::Stream;
use crate::shell::world::World;
use crate::shell::{Arg, Interest, Search, expand, glob};

/// What parallel and fd replace, in the order of [`parts`].
const PLACEHOLDERS: [&str; 5] = ["{}", "{.}", "{/}", "{/.}", "{//}"];

impl Interpreter {
    /// Whether the command, with unknown file names in it, does nothing that the caller judges.
    /// If so, the names need not be worked out.
    pub(super) fn is_idle_on_any_file(&mut self, command: &[Arg], world: &World) -> bool {
        if self.interest == Interest::ReadsAndWrites {
            return false;
        }
        let (analysis, disk) = (std::mem::take(&mut self.analysis), std::mem::take(&mut self.disk));
        self.capture(|this| this.program(command, world, &Stream::UNKNOWN));
        let trial = std::mem::replace(&mut self.analysis, analysis);
        self.disk = disk;
        let is_idle = trial.is_read_only() && trial.effects.is_empty();
        if is_idle {
            self.doubt_reads("it reads files that another command names");
        }
        is_idle
    }

    pub(super) fn xargs(&mut self, call: &Call<'_>) {
        let options = &call.options;
        let command =
            if options.operands.is_empty() { vec![Some("echo".to_owned())] } else { options.operands.clone() };
        let placeholder = options.has("-I -i --replace").then(|| {
            options
                .value("-I -i --replace")
                .flatten()
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| "{}".to_owned())
        });
        let filled = |items: &[Arg]| match &placeholder {
            None => [&command, items].concat(),
            Some(placeholder) => (command.iter().map(|word| match word {
                Some(word) if word.contains(placeholder) => Some(word.replace(placeholder, items[0].as_deref()?)),
                _ => word.clone(),
            }))
            .collect(),
        };
        if self.is_idle_on_any_file(&filled(&[None]), call.world) {
            return;
        }
        let items = piped_items(call, placeholder.is_some()).unwrap_or_else(|| vec![None]);
        let count = options
            .value("-n --max-args -L -l --max-lines")
            .flatten()
            .map(|count| count.parse().unwrap_or(1))
            .filter(|&n| n > 0);
        let batch = if placeholder.is_some() { 1 } else { count.unwrap_or(items.len().max(1)) };
        if items.is_empty() && placeholder.is_none() && !options.has("-r --no-run-if-empty") {
            self.program(&command, call.world, &Stream::UNKNOWN);
        }
        for items in items.chunks(batch) {
            self.program(&filled(items), call.world, &Stream::UNKNOWN);
        }
    }

    /// parallel joins its command into a script. Each placeholder becomes one of that script's arguments.
    pub(super) fn parallel(&mut self, call: &Call<'_>) -> Option<()> {
        let options = &call.options;
        let mut groups = options.operands.split(|word| word.as_deref().is_some_and(|word| word.starts_with(":::")));
        let (command, listed) = (groups.next()?, groups.next());
        let names_files = options.operands.contains(&Some("::::".to_owned()));
        if command.is_empty() || groups.next().is_some() || names_files || options.has("--dry-run -I --colsep") {
            return None;
        }
        let mut script = expand::joined(with_placeholder(command))?;
        for (index, placeholder) in PLACEHOLDERS.iter().enumerate() {
            script = script.replace(placeholder, &format!("\"${}\"", index + 1));
        }
        let shell = ["sh", "-c", &script, "sh"].map(|word| Some(word.to_owned()));
        let filled = |item: &Arg| {
            let arguments = item.as_deref().map_or([const { None }; 5], |name| parts(name).map(Some));
            [&shell[..], &arguments].concat()
        };
        if !self.is_idle_on_any_file(&filled(&None), call.world) {
            for item in listed.map(<[Arg]>::to_vec).or_else(|| piped_items(call, true))? {
                self.program(&filled(&item), call.world, &Stream::UNKNOWN);
            }
        }
        None
    }

    pub(super) fn fd(&mut self, call: &Call<'_>) -> Option<Stream> {
        let starts_command = |word: &Arg| matches!(word.as_deref(), Some("-x" | "--exec" | "-X" | "--exec-batch"));
        let (before, rest) = call.words.split_at(call.words.iter().take_while(|word| !starts_command(word)).count());
        let mut sides = rest.get(1..).unwrap_or_default().splitn(2, |word| word.as_deref() == Some(";"));
        let (command, after) = (sides.next()?, sides.next().unwrap_or_default());
        let options = Options::parse(call.options.row, &[before, after].concat());
        let found = FdQuery::new(&options, call.world)?;
        if command.is_empty() {
            let ending = if options.has("-0 --print0") { '\0' } else { '\n' };
            return Some(Stream::lazy(move || Some(lines(found.names()?, ending))).loose());
        }
        let command = with_placeholder(command);
        // A batch does to its names what as many single calls would.
        if !self.is_idle_on_any_file(&fill(&command, None), call.world) {
            for name in found.names()? {
                self.program(&fill(&command, Some(&name)), call.world, &Stream::UNKNOWN);
            }
        }
        None
    }
}

fn piped_items(call: &Call<'_>, by_line: bool) -> Option<Vec<Arg>> {
    let options = &call.options;
    let text = call.stdin.text()?;
    if options.has("-a --arg-file -s -E -e --max-chars --eof") || options.may_hide_flags {
        return None;
    }
    // `-L` batches by line, which matters only if a line holds several names.
    if options.has("-L -l --max-lines") && text.contains([' ', '\t']) {
        return None;
    }
    let items: Vec<&str> = match options.value("-d --delimiter").flatten().as_deref() {
        _ if options.has("-0 --null") => text.split_terminator('\0').collect(),
        Some("\n" | "\\n") => text.lines().collect(),
        None if text.contains(['"', '\'', '\\', '\0']) => return None,
        None if by_line => text.lines().map(str::trim_start).filter(|line| !line.is_empty()).collect(),
        None => text.split_ascii_whitespace().collect(),
        Some(_) => return None,
    };
    Some(items.into_iter().map(expand::known).collect())
}

/// A path whole, without its extension, its last name with and without that, and its folder.
fn parts(path: &str) -> [String; 5] {
    let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
    let extension = Path::new(name).extension().map_or(0, |extension| extension.len() + 1);
    let stem = |text: &str| text.get(..text.len() - extension).unwrap_or(text).to_owned();
    [path.to_owned(), stem(path), name.to_owned(), stem(name), folder.to_owned()]
}

fn has_placeholder(word: &str) -> bool {
    PLACEHOLDERS.iter().any(|placeholder| word.contains(placeholder))
}

/// A command that has no placeholder gets the name at its end.
fn with_placeholder(command: &[Arg]) -> Vec<Arg> {
    let lacks_one = !command.iter().flatten().any(|word| has_placeholder(word));
    command.iter().cloned().chain(lacks_one.then(|| Some(PLACEHOLDERS[0].to_owned()))).collect()
}

fn fill(command: &[Arg], name: Option<&str>) -> Vec<Arg> {
    let filled = |word: &Arg| match word {
        Some(word) if has_placeholder(word) => {
            let values = PLACEHOLDERS.iter().zip(parts(name?));
            Some(values.fold(word.clone(), |word, (placeholder, value)| word.replace(placeholder, &value)))
        }
        _ => word.clone(),
    };
    command.iter().map(filled).collect()
}

/// The files that fd finds. The folders that it finds are left out.
struct FdQuery {
    /// Each search, with its folder as it was typed.
    searches: Vec<(String, Search)>,
    name_glob: Option<String>,
    name_pattern: Option<Pattern>,
    extensions: Vec<String>,
    max_depth: usize,
}

impl FdQuery {
    fn new(options: &Options, world: &World) -> Option<Self> {
        const FOLLOWED: &str = "-e --extension -t --type -E --exclude -d --max-depth -g --glob -F --fixed-strings \
            -H --hidden -I --no-ignore -u --unrestricted -0 --print0 -j --threads -s --case-sensitive -i --ignore-case";
        let all = |names| options.values(names).cloned().collect::<Option<Vec<String>>>();
        let types = all("-t --type")?;
        if !options.has_only(FOLLOWED) || !types.iter().all(|kind| kind == "f" || kind == "file") {
            return None;
        }
        let (pattern, folders) = match options.operands.split_first() {
            Some((pattern, folders)) => (pattern.as_deref()?, folders),
            None => ("", &[][..]),
        };
        let excluded: Vec<_> = all("-E --exclude")?.iter().map(|glob| format!("!{glob}")).collect();
        let search = |folder: &Arg| {
            let root = world.path(folder.as_deref()?)?;
            let search = Search {
                base: root.clone(),
                globs: excluded.clone(),
                skips_hidden: !options.has("-H --hidden -u --unrestricted"),
                honours_ignore_files: !options.has("-I --no-ignore -u --unrestricted"),
                ..Search::of_tree(root)
            };
            Some((folder.clone()?, search))
        };
        let is_glob = options.has("-g --glob");
        let dialect = if options.has("-F --fixed-strings") { Dialect::Fixed } else { Dialect::Native };
        let ignores_case = options.has("-i --ignore-case")
            || !(options.has("-s --case-sensitive") || pattern.contains(char::is_uppercase));
        Some(Self {
            searches: or_here(folders).iter().map(search).collect::<Option<_>>()?,
            name_glob: is_glob.then(|| pattern.to_owned()),
            name_pattern: if is_glob {
                None
            } else {
                Some(Pattern::any_of(&[pattern], dialect)?.ignoring_case(ignores_case))
            },
            extensions: all("-e --extension")?.iter().map(|end| format!(".{}", end.trim_start_matches('.'))).collect(),
            max_depth: options.value("-d --max-depth").map_or(Some(usize::MAX), |depth| depth?.parse().ok())?,
        })
    }

    fn names(&self) -> Option<Vec<String>> {
        let regex = self.name_pattern.as_ref().map_or(Some(None), |pattern| pattern.compile().map(Some))?;
        let mut names = Vec::new();
        for (folder, search) in &self.searches {
            for (count, file) in search.files().enumerate() {
                let below = file.strip_prefix(&search.root).ok().filter(|_| count < MAX_ENTRIES)?;
                let name = file.file_name()?.to_str()?;
                if below.components().count() <= self.max_depth
                    && regex.as_ref().is_none_or(|regex| regex.is_match(name.as_bytes()))
                    && self.name_glob.as_ref().is_none_or(|pattern| glob::matches(pattern, name))
                    && (self.extensions.is_empty() || self.extensions.iter().any(|end| name.ends_with(end)))
                {
                    names.push(Path::new(folder).join(below).to_str()?.to_owned());
                }
            }
        }
        Some(names)
    }
}
