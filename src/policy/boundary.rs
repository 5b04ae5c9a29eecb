//! One caller's limits, and the verdicts that they give.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Decision, Editing, GuardCall, Kind, Verdict, managed};
use crate::project::text::one_line;
use crate::project::{Project, resolve};
use crate::shell::{Effect, Search};

/// The most files that a limited caller's search may reach.
const MAX_SEARCHED_FILES: usize = 100_000;

/// The files that one ticket opens. All paths are resolved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grant {
    pub ticket: String,
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
    /// A copy of the project, less what the role may not see.
    pub tree: Option<PathBuf>,
    /// Installed dependencies that the copy links to.
    pub shared: Vec<PathBuf>,
    /// The project's root in the copy, and which files below it may be changed.
    pub editing: Option<(Project, Editing)>,
}

#[derive(Clone, Debug)]
pub enum Scope {
    Anything,
    Kinds(&'static [Kind]),
    /// Project-relative globs. The last that matches decides, and `!` excludes.
    Globs(Vec<String>),
    Ticket(Box<Grant>),
    /// An agent that should hold a ticket, and does not.
    Unbound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    None,
    /// Commands whose every read and write is known.
    Understood,
    Any,
}

#[derive(Clone, Debug)]
pub struct Boundary {
    /// How messages name the caller.
    pub title: String,
    pub reads: Scope,
    pub writes: Scope,
    pub lists_names: bool,
    /// Edit's error messages reveal a file's text before any hook runs.
    pub may_edit: bool,
    /// A published copy of the project may hold what a role must not read.
    pub may_browse: bool,
    pub shell: Shell,
}

impl Boundary {
    /// The main conversation's, and that of any agent without a role.
    pub const OPEN: Self = Self {
        title: String::new(),
        reads: Scope::Anything,
        writes: Scope::Anything,
        lists_names: true,
        may_edit: true,
        may_browse: true,
        shell: Shell::Any,
    };

    pub fn limits_reads(&self) -> bool {
        !matches!(self.reads, Scope::Anything)
    }

    pub fn is_limited(&self) -> bool {
        self.limits_reads() || !matches!(self.writes, Scope::Anything) || self.shell != Shell::Any
    }

    pub fn grant(&self) -> Option<&Grant> {
        if let Scope::Ticket(grant) = &self.reads { Some(grant) } else { None }
    }

    pub(super) fn judge(&self, home: Option<&Project>, effect: &Effect) -> Verdict {
        match effect {
            Effect::Read(path) if self.limits_reads() => self.read(home, &resolve::follow(path)),
            Effect::Search(search) if self.limits_reads() => self.search(home, search),
            Effect::List(path) if self.limits_reads() => self.list(home, &resolve::follow(path)),
            _ if matches!(self.writes, Scope::Anything) => Verdict::PASS,
            Effect::Remove(path) => {
                let path = resolve::follow_parent(path);
                let below = Search::of_tree(path.clone());
                let files = below.files().filter(|_| !path.is_symlink()).map(|file| self.write(home, &file));
                Verdict::strictest(std::iter::once(self.write(home, &path)).chain(files))
            }
            _ => effect.changed_path().map_or(Verdict::PASS, |path| self.write(home, &resolve::follow(path))),
        }
    }

    fn read(&self, home: Option<&Project>, path: &Path) -> Verdict {
        let is_in_scope = match &self.reads {
            Scope::Ticket(grant) => {
                let is_own = grant.reads.iter().chain(&grant.writes).any(|own| own == path);
                if is_own || grant.tree.as_ref().is_some_and(|tree| path.starts_with(tree)) {
                    return Verdict::allow("ticket-file", "The file belongs to the agent's ticket.");
                }
                // An installed copy of the project holds its targets' old text.
                grant.shared.iter().any(|shared| path.starts_with(shared)) && !managed::has_header(path)
            }
            scope => {
                if scope.covers(home, path) && resolve::has_other_names(path) {
                    let reason = format!("{} is a hard link, so its name does not say what it is.", shown(home, path));
                    return Verdict::deny("read-boundary", reason);
                }
                scope.covers(home, path)
            }
        };
        if is_in_scope {
            return Verdict::pass("read-boundary");
        }
        let kind =
            home.and_then(|home| home.relative(path)).map(|path| format!(", which is {}", Kind::of(&path).described()));
        let reason = format!("{} may not read {}{}.", self.subject(), shown(home, path), kind.unwrap_or_default());
        Verdict::deny("read-boundary", format!("{reason} {}", self.way_forward()))
    }

    fn search(&self, home: Option<&Project>, search: &Search) -> Verdict {
        let root = resolve::follow(&search.root);
        if self.grant().and_then(|grant| grant.tree.as_ref()).is_some_and(|tree| root.starts_with(tree))
            && !search.follows_links
        {
            return self.read(home, &root);
        }
        let verdicts = search.files().enumerate().map(|(count, file)| {
            let verdict = self.read(home, &resolve::follow(&file));
            if count < MAX_SEARCHED_FILES && verdict.decision != Decision::Deny {
                return verdict;
            }
            // The file is not named, since names can be secret too.
            let reason = format!("A search of {} reaches files that {} may not read.", shown(home, &root), self.title);
            Verdict::deny("search-boundary", format!("{reason} Narrow its path or filter. {}", self.way_forward()))
        });
        Verdict::strictest(verdicts)
    }

    fn list(&self, home: Option<&Project>, path: &Path) -> Verdict {
        let as_read = self.read(home, path);
        let in_project =
            home.and_then(|home| home.relative(path)).is_some_and(|path| Kind::of(&path.child("x")) != Kind::Copy);
        match as_read.decision {
            Decision::Deny if self.lists_names && in_project => Verdict::pass("file-names"),
            Decision::Deny => Verdict::deny(
                "file-names",
                format!("{} may not list {}. {}", self.subject(), shown(home, path), self.way_forward()),
            ),
            _ => as_read,
        }
    }

    fn write(&self, home: Option<&Project>, path: &Path) -> Verdict {
        let way_forward = match &self.writes {
            Scope::Ticket(grant) if grant.writes.iter().any(|own| own == path) => {
                return Verdict::allow("ticket-file", "The file belongs to the agent's ticket.");
            }
            Scope::Ticket(grant) if let Some((copy, editing)) = &grant.editing => {
                let Some(name) = copy.relative(path) else {
                    return Verdict::deny(
                        "write-boundary",
                        format!(
                            "{} may change only its copy of the project, {}.",
                            self.subject(),
                            copy.root().display()
                        ),
                    );
                };
                let other_name = || resolve::has_other_names(path).then_some("is a hard link");
                let generated = || managed::has_header(path).then_some("is generated from a spec");
                return match editing.objection(&name).or_else(other_name).or_else(generated) {
                    None => Verdict::allow("ticket-file", "The file belongs to the agent's ticket."),
                    Some(why) => Verdict::deny(
                        "frozen-file",
                        format!(
                            "{name} {why}, so {} may not change it. Your brief says what to do instead.",
                            self.title
                        ),
                    ),
                };
            }
            scope if scope.covers(home, path) && !resolve::has_other_names(path) => {
                return Verdict::pass("write-boundary");
            }
            Scope::Ticket(grant) => {
                format!("Write only {}.", crate::project::text::listed(grant.writes.iter().map(|own| own.display())))
            }
            Scope::Globs(_) => "Its globs are in .unslop/roles.yaml.".to_owned(),
            _ => "A role writes only the files of a ticket, which a command such as /unslop:generate opens.".to_owned(),
        };
        Verdict::deny(
            "write-boundary",
            format!("{} may not change {}. {way_forward}", self.subject(), shown(home, path)),
        )
    }

    pub(super) fn judge_doubt(&self, doubt: Option<&str>) -> Verdict {
        let Some(why) = doubt.filter(|_| self.shell == Shell::Understood) else { return Verdict::PASS };
        let way_forward = match self.grant() {
            Some(Grant { ticket, .. }) => format!(
                "Run the tests with `unslop-guard gate {ticket}`, and anything else with `unslop-guard exec {ticket} -- COMMAND`."
            ),
            None => "Use the file tools or plain commands; with a ticket, `unslop-guard exec` runs anything else."
                .to_owned(),
        };
        let reason = format!(
            "{} may run only commands that the guard fully understands, and {}.",
            self.subject(),
            one_line(why)
        );
        Verdict::deny("cannot-tell", format!("{reason} {way_forward}"))
    }

    pub(super) fn judge_guard_call(&self, call: &GuardCall) -> Verdict {
        match call {
            GuardCall::Confined { ticket, .. }
                if self.grant().is_some_and(|grant| Some(&grant.ticket) == ticket.as_ref()) =>
            {
                Verdict::pass("own-ticket")
            }
            GuardCall::Confined { .. } => {
                Verdict::deny("own-ticket", "`gate` and `exec` are for the agent that holds the ticket that they name.")
            }
            GuardCall::Hook => Verdict::deny(
                "forged-event",
                "Only Claude Code calls `unslop-guard hook`. To try a call, use `unslop-guard explain`.",
            ),
            GuardCall::Git(_) => Verdict::PASS,
            _ if self.limits_reads() => Verdict::deny(
                "own-ticket",
                format!("{} may call only `unslop-guard gate` and `unslop-guard exec`.", self.subject()),
            ),
            _ => Verdict::PASS,
        }
    }

    pub(super) fn refuse_tool(&self, tool: &str) -> Verdict {
        let reason = format!(
            "{} may not use {}, because the guard cannot tell what it reaches.",
            self.subject(),
            one_line(tool)
        );
        Verdict::deny("unknown-tool", format!("{reason} {}", self.way_forward()))
    }

    pub(super) fn refuse_shell(&self) -> Verdict {
        Verdict::deny("no-shell", format!("{} has no shell. {}", self.subject(), self.way_forward()))
    }

    pub(super) fn refuse_edit(&self) -> Verdict {
        Verdict::deny("no-edit", format!("{} may not use Edit. Write the whole file with Write.", self.subject()))
    }

    /// The title at the start of a sentence.
    fn subject(&self) -> String {
        self.title.strip_prefix("the ").map_or_else(|| self.title.clone(), |rest| format!("The {rest}"))
    }

    fn way_forward(&self) -> String {
        match &self.reads {
            Scope::Ticket(grant) => match &grant.tree {
                Some(tree) => format!("Work in your copy of the project, {}, with absolute paths.", tree.display()),
                None => "Work from the files that your brief lists.".to_owned(),
            },
            Scope::Unbound => {
                "Start by reading a file that your brief lists. If its ticket is closed, stop.".to_owned()
            }
            Scope::Kinds(kinds) => {
                format!("It reads only: {}.", kinds.iter().map(|kind| kind.described()).collect::<Vec<_>>().join(", "))
            }
            Scope::Globs(_) | Scope::Anything => "Its boundary is in .unslop/roles.yaml.".to_owned(),
        }
    }
}

impl Scope {
    fn covers(&self, home: Option<&Project>, path: &Path) -> bool {
        match (self, home.and_then(|home| home.relative(path))) {
            (Self::Anything, _) => true,
            (Self::Kinds(kinds), Some(path)) => kinds.contains(&Kind::of(&path)),
            (Self::Globs(globs), Some(path)) => Kind::of(&path) != Kind::Copy && super::custom::selects(globs, &path),
            _ => false,
        }
    }
}

/// A path as messages give it: from the project's root where it can be.
pub(super) fn shown(home: Option<&Project>, path: &Path) -> String {
    match home.and_then(|home| home.relative(path)) {
        Some(relative) if relative.is_root() => "the project".to_owned(),
        Some(relative) => relative.to_string(),
        None => one_line(&path.to_string_lossy()).into_owned(),
    }
}
