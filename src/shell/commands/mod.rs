//! Programs: from a row of the table and a command line to effects.

mod editors;
mod fanout;
mod filters;
mod find;
mod git;
mod patch;
mod print;
mod script;
mod searchers;
mod tokens;
mod transfer;
mod wrappers;

use std::path::PathBuf;

use super::interpreter::Interpreter;
use super::options::Options;
use super::status::Status;
use super::stream::Stream;
use super::table::{self, Does};
use super::world::World;
use super::{Arg, Effect, Search};

/// One program as it is started.
pub struct Call<'a> {
    pub name: &'a str,
    /// Everything after the name.
    pub words: &'a [Arg],
    pub options: Options,
    pub world: &'a World,
    pub stdin: &'a Stream,
}

/// What a program prints and how it ends, as far as they are known.
#[derive(Default)]
pub struct Outcome {
    pub printed: Option<Stream>,
    pub status: Status,
}

impl From<Option<Stream>> for Outcome {
    fn from(printed: Option<Stream>) -> Self {
        Self { printed, status: Status::Unknown }
    }
}

const SYSTEM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

impl Interpreter {
    pub fn program(&mut self, words: &[Arg], world: &World, stdin: &Stream) -> Status {
        let Outcome { printed, status } =
            self.nested(|this| this.start(words, world, stdin)).flatten().unwrap_or_default();
        self.output.push(printed.unwrap_or(Stream::UNKNOWN));
        status
    }

    fn start(&mut self, words: &[Arg], world: &World, stdin: &Stream) -> Option<Outcome> {
        let (first, words) = words.split_first()?;
        let Some(path) = first.as_deref() else {
            self.doubt("the name of a command in it is not known until it runs");
            return None;
        };
        let (folder, name) = path.rsplit_once('/').map_or((None, path), |(folder, name)| (Some(folder), name));
        let row = table::find(name);
        if row.is_none_or(|row| row.is_partial) || folder.is_some_and(|folder| !SYSTEM_FOLDERS.contains(&folder)) {
            self.doubt(format!("`{name}` may do anything"));
        }
        let Some(row) = row else {
            self.written_script(first, words, world);
            return None;
        };
        let call = Call { name, words, options: Options::parse(row, words), world, stdin };
        let options = &call.options;
        if options.has(row.opaque) || (options.may_hide_flags && !(row.opaque.is_empty() && row.writing.is_empty())) {
            self.doubt(format!("`{name}` may have an option that is not followed"));
        }
        if options.has(row.reads_more) || (options.may_hide_flags && !row.reading.is_empty()) {
            self.doubt_reads(format!("`{name}` may have an option that names more files"));
        }
        for file in options.values(row.reading) {
            self.read(world, file);
        }
        for file in options.values(row.writing).filter(|file| file.as_deref() != Some("-")) {
            self.affect(world, file, Effect::Write);
        }

        let operands = options.operands.as_slice();
        match row.does {
            Does::Nothing => {}
            Does::List => self.affect_all(world, or_here(operands), Effect::List),
            Does::Read => operands.iter().for_each(|file| drop(self.read(world, file))),
            Does::ReadAfterFirst => {
                let first = operands.first().map(|program| program.as_deref().unwrap_or("env"));
                if first.is_some_and(|program| ["env", "ENV", "import", "include"].iter().any(|w| program.contains(w)))
                {
                    self.doubt_reads(format!("the `{name}` program may read more than its input"));
                }
                operands.iter().skip(1).for_each(|file| drop(self.read(world, file)));
            }
            Does::ReadThenWrite => {
                if operands.is_empty() && name == "uniq" && options.flags.is_empty() {
                    // It drops only repeats.
                    return Some(Some(stdin.clone().loose()).into());
                }
                operands.iter().take(1).for_each(|file| drop(self.read(world, file)));
                let outputs = if operands.first() == Some(&None) { operands } else { operands.get(1..)? };
                self.affect_all(world, outputs, Effect::Write);
            }
            Does::Write => self.affect_all(world, operands, Effect::Write),
            Does::Touch => self.touch(&call),
            Does::Remove => self.remove(&call),
            Does::RewriteUnless(flags) if options.has(flags) => {}
            Does::RewriteUnless(_) => self.reformat(&call),
            Does::RewriteIf(flags) => {
                let formats = name == "ruff" && operands.first().is_some_and(|verb| verb.as_deref() == Some("format"));
                if (formats || options.has(flags)) && !options.has("--check --diff") {
                    self.reformat(&call);
                }
            }
            Does::Copy => self.copy(&call),
            Does::Move => self.rename(&call),
            Does::Link => self.link(&call),
            Does::Archive => self.archive(&call),
            Does::Dd => self.dd(&call),
            Does::Test => return Some(Outcome { printed: None, status: self.test(&call).into() }),
            Does::Tee => return Some(Some(self.tee(&call)).into()),
            Does::Print => return Some(Some(self.print(&call)).into()),
            Does::Filter => return Some(self.filter(&call).into()),
            Does::Ls => return Some(self.ls(&call).into()),
            Does::Grep => return self.grep(&call),
            Does::Ripgrep => return self.ripgrep(&call),
            Does::Find => return Some(self.find(&call).into()),
            Does::Fd => return Some(self.fd(&call).into()),
            Does::Wrap(own) => return self.wrap(&call, own),
            Does::WrapAfter(verbs) => self.wrap_after(&call, verbs),
            Does::Xargs => self.xargs(&call),
            Does::Parallel => self.parallel(&call)?,
            Does::Env => return self.env(&call),
            Does::Shell => return Some(self.shell(&call).into()),
            Does::Sed => return Some(self.sed(&call).into()),
            Does::Editor => self.editor(&call),
            Does::Awk => return Some(self.awk(&call).into()),
            Does::Script => self.inline_script(&call),
            Does::Patch => self.patch(&call),
            Does::Git => return Some(self.git(&call).into()),
            Does::Guard => self.record(Effect::Guard { cwd: world.cwd.clone(), words: words.to_vec() }),
            Does::Claude => self.record(Effect::Claude(words.to_vec())),
        }
        None
    }

    pub fn affect_all(&mut self, world: &World, words: &[Arg], effect: fn(PathBuf) -> Effect) {
        words.iter().for_each(|word| drop(self.affect(world, word, effect)));
    }

    /// Reads a file, or all that a folder holds. `-` is standard input.
    pub fn read(&mut self, world: &World, word: &Arg) -> Option<PathBuf> {
        fn whole(path: PathBuf) -> Effect {
            if path.is_dir() {
                Effect::Search(Search { follows_links: true, ..Search::of_tree(path) })
            } else {
                Effect::Read(path)
            }
        }
        if word.as_deref() == Some("-") { None } else { self.affect(world, word, whole) }
    }
}

/// The operands, or the current folder if there are none.
fn or_here(operands: &[Arg]) -> &[Arg] {
    static HERE: std::sync::LazyLock<[Arg; 1]> = std::sync::LazyLock::new(|| [Some(".".to_owned())]);
    if operands.is_empty() { &*HERE } else { operands }
}

/// Lines as a program prints them.
fn lines(items: impl IntoIterator<Item = String>, ending: char) -> String {
    items.into_iter().map(|item| format!("{item}{ending}")).collect()
}
