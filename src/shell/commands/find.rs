//! `find`: its tests are evaluated on the real tree, to learn what its actions reach.

use std::path::PathBuf;
use std::rc::Rc;

use walkdir::{DirEntry, WalkDir};

use super::{Call, or_here};
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::interpreter::Interpreter;
use crate::shell::stream::Stream;
use crate::shell::world::World;
use crate::shell::{Arg, Effect, glob};

const MAX_TERMS: usize = 256;

enum Term {
    Name {
        pattern: String,
        folds_case: bool,
        whole_path: bool,
    },
    Type(String),
    Always(bool),
    /// A test on dates, sizes or owners, which is not evaluated.
    Unknown,
    Not(Box<Term>),
    All(Vec<Term>),
    Any(Vec<Term>),
    Prune,
    /// An index into [`Expression::actions`].
    Act(usize),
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

impl Interpreter {
    pub(super) fn find(&mut self, call: &Call<'_>) -> Option<Stream> {
        let is_path = |word: &&Arg| word.as_deref().is_none_or(|word| !word.starts_with(['-', '(', '!']));
        let (starts, rest) = call.words.split_at(call.words.iter().take_while(is_path).count());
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
            let reached = starts.as_ref().and_then(|starts| expression.walk(starts));
            if !is_settled || reached.as_ref().is_none_or(|reached| reached.is_partial) {
                self.doubt("what `find` finds is not known until it runs");
            }
            for (action, entries) in expression.actions.iter().zip(reached?.by_action) {
                self.act(action, entries, call.world);
            }
            return None;
        }
        let (starts, &[Action::Print(ending)]) = (starts.filter(|_| is_settled)?, &expression.actions[..]) else {
            return None;
        };
        Some(Stream::lazy(move || {
            let mut reached = expression.walk(&starts).filter(|reached| !reached.is_partial)?;
            Some(super::lines(reached.by_action.remove(0).into_iter().map(|(name, _)| name), ending))
        }))
    }

    fn act(&mut self, action: &Action, entries: Vec<(String, bool)>, world: &World) {
        match action {
            Action::Print(_) | Action::PrintOther => {}
            Action::Delete => {
                // `-delete` removes a folder only once it is empty.
                for (name, is_dir) in entries {
                    self.affect(world, &Some(name), if is_dir { Effect::Touch } else { Effect::Remove });
                }
            }
            Action::Run { command, is_batch: true, in_folder: false } if !entries.is_empty() => {
                let names: Vec<Arg> = entries.into_iter().map(|(name, _)| Some(name)).collect();
                self.program(&substitute(command, &names), world, &Stream::UNKNOWN);
            }
            Action::Run { command, in_folder, .. } => {
                for (mut name, _) in entries {
                    let mut world = world.clone();
                    if *in_folder && let Some((folder, base)) = name.rsplit_once('/') {
                        (world.cwd, name) = (world.path(folder), format!("./{base}"));
                    }
                    self.program(&substitute(command, &[Some(name)]), &world, &Stream::UNKNOWN);
                }
            }
        }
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
    fn walk(&self, starts: &[(String, PathBuf)]) -> Option<Reached> {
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
                self.evaluate(&self.root, &mut visit, &mut reached);
                if visit.prunes && entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            }
        }
        Some(reached)
    }

    fn evaluate(&self, term: &Term, visit: &mut Visit<'_>, reached: &mut Reached) -> Option<bool> {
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
            Term::Always(value) => Some(*value),
            Term::Unknown => None,
            Term::Not(inner) => self.evaluate(inner, visit, reached).map(|value| !value),
            Term::All(terms) | Term::Any(terms) => {
                let decisive = matches!(term, Term::Any(_));
                for (index, term) in terms.iter().enumerate() {
                    match self.evaluate(term, visit, reached) {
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
                    Action::Run { is_batch: false, .. } | Action::Delete => None,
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
            "-size" | "-mtime" | "-mmin" | "-ctime" | "-cmin" | "-atime" | "-amin" | "-newer" | "-newermt"
            | "-perm" | "-user" | "-group" | "-regex" | "-iregex" | "-links" => {
                self.words.next().map(|_| Term::Unknown)?
            }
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
