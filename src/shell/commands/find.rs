//! `find`: its tests are evaluated on the real tree, to learn what its actions reach.

use std::cmp::Ordering;
use std::path::PathBuf;
use std::rc::Rc;

use regex::bytes::Regex;
use walkdir::{DirEntry, WalkDir};

use super::{Call, or_here};
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::expand::UNKNOWN_TEXT;
use crate::shell::interpreter::Interpreter;
use crate::shell::pattern::{Dialect, Pattern};
use crate::shell::status::Status;
use crate::shell::stream::Stream;
use crate::shell::world::World;
use crate::shell::{Arg, Effect, Interest, glob};

const MAX_TERMS: usize = 256;

enum Term {
    Name {
        pattern: String,
        folds_case: bool,
        whole_path: bool,
    },
    Type(String),
    Always(bool),
    Regex(Regex),
    /// A test whose outcome can change before `find` gets to the file.
    Measure(Measure),
    /// A test on owners, modes and the like, which is not evaluated.
    Unknown,
    Not(Box<Term>),
    All(Vec<Term>),
    Any(Vec<Term>),
    Prune,
    /// An index into [`Expression::actions`].
    Act(usize),
}

/// `-size`, `-mtime` and their like: a number of units, and how the file's must compare with it.
struct Measure {
    of_age: bool,
    unit: u64,
    wanted: (Ordering, u64),
}

impl Measure {
    fn parse(test: &str, value: &str) -> Option<Self> {
        let order =
            [('+', Ordering::Greater), ('-', Ordering::Less)].into_iter().find(|(sign, _)| value.starts_with(*sign));
        let value = value.trim_start_matches(['+', '-']);
        let (digits, suffix) = value.split_at(value.find(|c: char| !c.is_ascii_digit()).unwrap_or(value.len()));
        let unit = match (test, suffix) {
            ("-mtime", "") => 86_400,
            ("-mmin", "") => 60,
            ("-size", "c") => 1,
            ("-size", "") => 512,
            ("-size", "k") => 1 << 10,
            ("-size", "M") => 1 << 20,
            _ => return None,
        };
        let wanted = (order.map_or(Ordering::Equal, |(_, order)| order), digits.parse().ok()?);
        Some(Self { of_age: test != "-size", unit, wanted })
    }

    /// Sizes round up and ages down.
    fn holds(&self, entry: &DirEntry) -> Option<bool> {
        let metadata = entry.metadata().ok()?;
        let units = if self.of_age {
            metadata.modified().ok()?.elapsed().ok()?.as_secs() / self.unit
        } else {
            metadata.len().div_ceil(self.unit)
        };
        Some(units.cmp(&self.wanted.1) == self.wanted.0)
    }
}

#[derive(PartialEq)]
enum Action {
    Print(char),
    PrintOther,
    Delete,
    Run { command: Vec<Arg>, is_batch: bool, in_folder: bool },
}

struct Expression {
    root: Term,
    actions: Vec<Action>,
    depths: (usize, usize),
}

/// The entries that each action reaches.
struct Reached {
    by_action: Vec<Vec<(String, bool)>>,
    /// Some entry's fate hung on a test that is not evaluated.
    is_partial: bool,
}

/// Runs an `-exec … ;` on one entry.
type Exec<'a> = &'a mut dyn FnMut(&Action, &str) -> Status;

impl Interpreter {
    pub(super) fn find(&mut self, call: &Call<'_>) -> Option<Stream> {
        let is_path = |word: &&Arg| word.as_deref().is_none_or(|word| !word.starts_with(['-', '(', '!']));
        let is_link_option = |word: &&Arg| matches!(word.as_deref(), Some("-L" | "-H" | "-P"));
        let words = &call.words[call.words.iter().take_while(is_link_option).count()..];
        if words.len() < call.words.len() {
            self.doubt("`find` may follow links");
        }
        let (starts, rest) = words.split_at(words.iter().take_while(is_path).count());
        let starts = or_here(starts);
        self.affect_all(call.world, starts, Effect::List);
        let Some(expression) = Parser::parse(rest).map(Rc::new) else {
            self.doubt("`find` has an expression that is not followed");
            return None;
        };
        let locate = |start: &Arg| Some((start.clone()?, call.world.path(start.as_deref()?)?));
        let starts: Option<Vec<(String, PathBuf)>> = starts.iter().map(locate).collect();
        let is_settled =
            starts.as_ref().is_some_and(|starts| starts.iter().all(|(_, path)| !self.disk.is_disturbed(path)));

        let mut needs_walk = false;
        for action in &expression.actions {
            needs_walk |= match action {
                Action::Run { command, .. } => !self.is_idle_on_any_file(&substitute(command, &[None]), call.world),
                action => *action == Action::Delete,
            };
        }
        if needs_walk {
            let mut exec = |action: &Action, name: &str| self.exec(action, &[name.to_owned()], call.world);
            let reached = starts.as_ref().and_then(|starts| expression.walk(starts, &mut exec));
            if !is_settled || reached.as_ref().is_none_or(|reached| reached.is_partial) {
                self.doubt("what `find` finds is not known until it runs");
            }
            for (action, entries) in expression.actions.iter().zip(reached?.by_action) {
                self.finish(action, entries, call.world);
            }
            return None;
        }
        let (starts, world) = (starts.filter(|_| is_settled)?, call.world.clone());
        Some(Stream::lazy(move || expression.printed(&starts, &world)).loose())
    }

    /// Does what is left of an action once all its entries are known.
    fn finish(&mut self, action: &Action, entries: Vec<(String, bool)>, world: &World) {
        match action {
            Action::Delete => {
                // `-delete` removes a folder only once it is empty.
                for (name, is_dir) in entries {
                    self.affect(world, &Some(name), if is_dir { Effect::Touch } else { Effect::Remove });
                }
            }
            Action::Run { is_batch: true, in_folder, .. } if !entries.is_empty() => {
                let names: Vec<String> = entries.into_iter().map(|(name, _)| name).collect();
                for batch in names.chunks(if *in_folder { 1 } else { names.len() }) {
                    self.exec(action, batch, world);
                }
            }
            _ => {}
        }
    }

    fn exec(&mut self, action: &Action, names: &[String], world: &World) -> Status {
        let Action::Run { command, in_folder, .. } = action else { return Status::Unknown };
        let (mut world, mut arguments): (_, Vec<Arg>) = (world.clone(), names.iter().cloned().map(Some).collect());
        if *in_folder && let Some((folder, base)) = names[0].rsplit_once('/') {
            (world.cwd, arguments) = (world.path(folder), vec![Some(format!("./{base}"))]);
        }
        self.program(&substitute(command, &arguments), &world, &Stream::UNKNOWN)
    }
}

fn substitute(command: &[Arg], names: &[Arg]) -> Vec<Arg> {
    let filled = command.iter().flat_map(|word| match word.as_deref() {
        Some(word) if word.contains("{}") => {
            names.iter().map(|name| Some(word.replace("{}", name.as_deref()?))).collect()
        }
        _ => vec![word.clone()],
    });
    filled.collect()
}

struct Visit<'a> {
    entry: &'a DirEntry,
    shown: &'a str,
    prunes: bool,
}

impl Expression {
    /// The output of an expression that changes nothing, and so can be run apart from the rest of the command.
    fn printed(&self, starts: &[(String, PathBuf)], world: &World) -> Option<String> {
        let mut apart = Interpreter::new(Interest::Writes);
        let reached = self.walk(starts, &mut |action, name| apart.exec(action, &[name.to_owned()], world))?;
        let (entries, last) = (reached.by_action.into_iter().next_back()?, self.actions.last()?);
        let (text, ending) = match *last {
            Action::Print(ending) => (super::lines(entries.into_iter().map(|(name, _)| name), ending), ending),
            Action::Run { .. } => {
                apart.finish(last, entries, world);
                let text = Stream::joined(apart.output).text()?;
                let ending = if text.ends_with('\0') { '\0' } else { '\n' };
                (text, ending)
            }
            _ => return None,
        };
        // Commands that ran apart did not see what the rest had changed.
        let is_whole = !reached.is_partial && matches!(self.actions[..], [Action::Print(_)]);
        Some(if is_whole { text } else { format!("{text}{UNKNOWN_TEXT}{ending}") })
    }

    fn walk(&self, starts: &[(String, PathBuf)], exec: Exec<'_>) -> Option<Reached> {
        let mut reached = Reached { by_action: self.actions.iter().map(|_| Vec::new()).collect(), is_partial: false };
        let mut seen = 0;
        for (shown, start) in starts {
            let walker = WalkDir::new(start).follow_root_links(false).max_depth(self.depths.1);
            let mut entries = walker.sort_by_file_name().into_iter();
            while let Some(entry) = entries.next() {
                let Some(entry) = entry.ok().filter(|entry| entry.depth() >= self.depths.0) else { continue };
                seen += 1;
                let below = entry.path().strip_prefix(start).ok()?.to_str().filter(|_| seen <= MAX_ENTRIES)?;
                let separator = if below.is_empty() || shown.ends_with('/') { "" } else { "/" };
                let mut visit = Visit { entry: &entry, shown: &[shown, separator, below].concat(), prunes: false };
                self.evaluate(&self.root, &mut visit, &mut reached, exec);
                if visit.prunes && entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            }
        }
        Some(reached)
    }

    fn evaluate(&self, term: &Term, visit: &mut Visit<'_>, reached: &mut Reached, exec: Exec<'_>) -> Option<bool> {
        match term {
            Term::Name { pattern, folds_case, whole_path } => {
                let base = visit.shown.trim_end_matches('/').rsplit('/').next();
                let text = base.filter(|_| !whole_path).unwrap_or(visit.shown);
                Some(if *folds_case {
                    glob::matches(&pattern.to_lowercase(), &text.to_lowercase())
                } else {
                    glob::matches(pattern, text)
                })
            }
            Term::Type(letters) => {
                let kind = visit.entry.file_type();
                let holds = [(kind.is_file(), 'f'), (kind.is_dir(), 'd'), (kind.is_symlink(), 'l')];
                Some(letters.contains(holds.into_iter().find(|(is, _)| *is)?.1))
            }
            Term::Regex(regex) => Some(regex.is_match(visit.shown.as_bytes())),
            Term::Measure(measure) => {
                reached.is_partial = true;
                measure.holds(visit.entry)
            }
            Term::Always(value) => Some(*value),
            Term::Unknown => None,
            Term::Not(inner) => self.evaluate(inner, visit, reached, exec).map(|value| !value),
            Term::All(terms) | Term::Any(terms) => {
                let decisive = matches!(term, Term::Any(_));
                for (index, term) in terms.iter().enumerate() {
                    match self.evaluate(term, visit, reached, exec) {
                        Some(value) if value == decisive => return Some(decisive),
                        Some(_) => {}
                        None => {
                            reached.is_partial |= index + 1 < terms.len();
                            return None;
                        }
                    }
                }
                Some(!decisive)
            }
            Term::Prune => {
                visit.prunes = !self.actions.contains(&Action::Delete);
                Some(true)
            }
            Term::Act(index) => {
                reached.by_action[*index].push((visit.shown.to_owned(), visit.entry.file_type().is_dir()));
                match &self.actions[*index] {
                    run @ Action::Run { is_batch: false, .. } => exec(run, visit.shown).succeeded(),
                    Action::Delete => None,
                    _ => Some(true),
                }
            }
        }
    }
}

struct Parser<'a> {
    words: std::iter::Peekable<std::slice::Iter<'a, Arg>>,
    actions: Vec<Action>,
    depths: (usize, usize),
}

impl<'a> Parser<'a> {
    fn parse(words: &'a [Arg]) -> Option<Expression> {
        let mut parser = Self { words: words.iter().peekable(), actions: Vec::new(), depths: (0, usize::MAX) };
        let mut root = if words.len() <= MAX_TERMS { parser.alternatives()? } else { return None };
        if parser.actions.is_empty() {
            root = Term::All(vec![root, parser.action(Action::Print('\n'))]);
        }
        parser.words.next().is_none().then_some(Expression { root, actions: parser.actions, depths: parser.depths })
    }

    fn accept(&mut self, spellings: &[&str]) -> bool {
        self.words.next_if(|word| word.as_deref().is_some_and(|word| spellings.contains(&word))).is_some()
    }

    fn word(&mut self) -> Option<&'a str> {
        self.words.next()?.as_deref()
    }

    fn action(&mut self, action: Action) -> Term {
        self.actions.push(action);
        Term::Act(self.actions.len() - 1)
    }

    fn alternatives(&mut self) -> Option<Term> {
        let mut alternatives = Vec::new();
        loop {
            let mut terms = Vec::new();
            while self.words.peek().is_some_and(|word| !matches!(word.as_deref(), Some(")" | "-o" | "-or"))) {
                self.accept(&["-a", "-and"]);
                terms.push(self.term()?);
            }
            alternatives.push(Term::All(terms));
            if !self.accept(&["-o", "-or"]) {
                return Some(Term::Any(alternatives));
            }
        }
    }

    fn term(&mut self) -> Option<Term> {
        let word = self.word()?;
        Some(match word {
            "!" | "-not" => Term::Not(Box::new(self.term()?)),
            "(" => self.alternatives().filter(|_| self.accept(&[")"]))?,
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => match self.words.next()?.clone() {
                Some(pattern) if !pattern.contains("[:") => Term::Name {
                    pattern,
                    folds_case: word.starts_with("-i"),
                    whole_path: !matches!(word, "-name" | "-iname"),
                },
                _ => Term::Unknown,
            },
            "-type" => Term::Type(self.word()?.to_owned()),
            "-mindepth" | "-maxdepth" => {
                let depth = self.word()?.parse().ok()?;
                *(if word == "-mindepth" { &mut self.depths.0 } else { &mut self.depths.1 }) = depth;
                Term::Always(true)
            }
            "-true" | "-false" => Term::Always(word == "-true"),
            "-prune" => Term::Prune,
            "-empty" | "-readable" | "-writable" | "-executable" | "-xdev" | "-depth" | "-quit" => Term::Unknown,
            "-size" | "-mtime" | "-mmin" => {
                let value = self.words.next()?.as_deref();
                value.and_then(|value| Measure::parse(word, value)).map_or(Term::Unknown, Term::Measure)
            }
            "-regex" => {
                // Emacs's syntax is the basic one, but for these.
                let written = self.words.next()?.as_deref().filter(|written| !written.contains(['+', '?', '{']));
                let regex =
                    written.and_then(|written| Pattern::any_of(&[written], Dialect::Basic)?.whole_line().compile());
                regex.map_or(Term::Unknown, Term::Regex)
            }
            "-ctime" | "-cmin" | "-atime" | "-amin" | "-newer" | "-newermt" | "-perm" | "-user" | "-group"
            | "-iregex" | "-links" => self.words.next().map(|_| Term::Unknown)?,
            "-print" => self.action(Action::Print('\n')),
            "-print0" => self.action(Action::Print('\0')),
            "-ls" => self.action(Action::PrintOther),
            "-printf" => self.words.next().map(|_| self.action(Action::PrintOther))?,
            "-delete" => self.action(Action::Delete),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let mut command: Vec<Arg> = Vec::new();
                let is_batch = loop {
                    let word = self.words.next()?;
                    match word.as_deref() {
                        Some(";") => break false,
                        Some("+") if command.last().is_some_and(|last| last.as_deref() == Some("{}")) => break true,
                        _ => command.push(word.clone()),
                    }
                };
                self.action(Action::Run { command, is_batch, in_folder: word.ends_with("dir") })
            }
            _ => return None,
        })
    }
}
