//! Walks a parsed command as bash would run it, and records what it would do.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use shuck_ast::{AssignmentValue, Command, RedirectKind, SimpleCommand, Stmt, StmtSeq, StmtTerminator};
use shuck_parser::parser::Parser;

use super::disk::Disk;
use super::stream::Stream;
use super::world::World;
use super::{Analysis, Arg, Effect, Interest};

/// Commands evaluated, counting each turn of a loop.
const MAX_STEPS: usize = 50_000;
/// Commands within commands.
const MAX_DEPTH: usize = 48;
const MAX_WORLDS: usize = 16;
const MAX_EFFECTS: usize = 200_000;
/// Text that expansions may produce or scripts may be parsed from, in all.
const MAX_EXPANDED_BYTES: usize = 32 << 20;

pub struct Interpreter {
    pub interest: Interest,
    pub analysis: Analysis,
    pub disk: Disk,
    /// The text that the spans of the syntax tree refer to.
    pub source: Rc<str>,
    pub functions: HashMap<String, (Rc<str>, Rc<Stmt>)>,
    /// What has gone to the current standard output.
    pub output: Vec<Stream>,
    /// Worlds that left by `break` or `continue`, and by `return`. `None` outside a loop or function.
    pub broke: Option<Vec<World>>,
    pub returned: Option<Vec<World>>,
    /// Some script has mentioned `pipefail`, with which any stage can make a pipeline fail.
    pub may_fail_pipes: bool,
    started: Instant,
    steps: usize,
    depth: usize,
    expanded_bytes: usize,
}

impl Interpreter {
    pub fn new(interest: Interest) -> Self {
        Self {
            interest,
            analysis: Analysis::default(),
            disk: Disk::default(),
            source: Rc::from(""),
            functions: HashMap::new(),
            output: Vec::new(),
            broke: None,
            returned: None,
            may_fail_pipes: false,
            started: Instant::now(),
            steps: 0,
            depth: 0,
            expanded_bytes: 0,
        }
    }

    /// The command may read and write anything.
    pub fn doubt(&mut self, why: impl Into<String>) {
        let why = why.into();
        self.doubt_reads(why.as_str());
        self.analysis.unknown_writes.get_or_insert(why);
    }

    pub fn doubt_reads(&mut self, why: impl Into<String>) {
        self.analysis.unknown_reads.get_or_insert_with(|| why.into());
    }

    pub fn record(&mut self, effect: Effect) {
        if self.analysis.effects.len() >= MAX_EFFECTS {
            return self.doubt("it touches too many files");
        }
        if let Some(path) = effect.changed_path() {
            self.disk.record_change(path);
        } else if self.interest == Interest::Writes
            && !matches!(effect, Effect::Guard { .. } | Effect::Claude(_) | Effect::Git(_))
        {
            return;
        }
        self.analysis.effects.push(effect);
    }

    /// Records an effect on the file that `word` names, and gives its path.
    pub fn affect(&mut self, world: &World, word: &Arg, effect: fn(PathBuf) -> Effect) -> Option<PathBuf> {
        let is_change = effect(PathBuf::new()).changed_path().is_some();
        let give_up = |this: &mut Self, why| if is_change { this.doubt(why) } else { this.doubt_reads(why) };
        let Some(path) = word.as_deref().and_then(|word| world.path(word)) else {
            give_up(self, "a file name in it is not known until it runs");
            return None;
        };
        let is_stream =
            matches!(path.to_str(), Some("/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr" | "/dev/tty"));
        if is_stream || word.as_deref() == Some("") || word.as_deref() == Some(super::expand::PIPE_PATH) {
            return None;
        }
        if path.starts_with("/proc") || path.starts_with("/dev") {
            give_up(self, "it names a device or a process's files");
        }
        if let Some(elsewhere) = self.disk.detour(&path) {
            give_up(self, "it uses a name that it links or moves");
            if let Some(target) = elsewhere.filter(|_| !matches!(effect(PathBuf::new()), Effect::Remove(_))) {
                self.record(effect(target));
            }
        }
        self.record(effect(path.clone()));
        Some(path)
    }

    /// Whether there is budget left to produce this much text.
    pub fn can_afford(&mut self, bytes: usize) -> bool {
        self.expanded_bytes += bytes;
        if self.expanded_bytes > MAX_EXPANDED_BYTES {
            self.doubt("it expands to too much text");
        }
        self.expanded_bytes <= MAX_EXPANDED_BYTES
    }

    /// Runs `work` one level deeper, unless that is too deep or the command too long.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.steps += 1;
        // A step can read a file or walk a tree, so counting steps does not bound the time.
        if self.steps > MAX_STEPS || self.depth >= MAX_DEPTH || self.started.elapsed() > super::MAX_TIME {
            self.doubt("it is too long or too deeply nested to follow");
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Some(result)
    }

    /// Runs `work`, and gives what it prints instead of printing it.
    pub fn capture<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Stream) {
        let outer = std::mem::take(&mut self.output);
        let result = work(self);
        (result, Stream::joined(std::mem::replace(&mut self.output, outer)))
    }

    pub fn script(&mut self, text: &str, world: World, stdin: &Stream) -> Vec<World> {
        if !self.can_afford(text.len()) {
            return vec![world];
        }
        let parsed = Parser::new(text).parse();
        if !parsed.is_ok() || text.contains(['\r', '\0']) {
            self.doubt("it does not parse as bash");
        }
        if self.depth == 0 {
            self.analysis.stands_alone = parsed.is_ok() && stands_alone(&parsed.file.body, text);
        }
        self.may_fail_pipes |= text.contains("pipefail");
        let outer = std::mem::replace(&mut self.source, Rc::from(text));
        let worlds = self.sequence(&parsed.file.body, vec![world], &stdin.clone().loose());
        self.source = outer;
        worlds
    }

    /// Runs a script that a program was given. Its variables are those that were exported, which is not tracked.
    pub fn child_script(&mut self, text: &str, world: World, stdin: &Stream) {
        // The stack was sized for the operators that are visible in the outermost text.
        if text.len() > self.source.len() + 1024 {
            return self.doubt("it runs a script that it computes");
        }
        self.isolated(|this| this.script(text, world, stdin));
    }

    /// Runs `work` as a subshell does: nothing that it defines or breaks out of reaches the caller.
    pub fn isolated<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (functions, broke, returned) = (self.functions.clone(), self.broke.take(), self.returned.take());
        let result = work(self);
        (self.functions, self.broke, self.returned) = (functions, broke, returned);
        result
    }

    pub fn sequence(&mut self, statements: &StmtSeq, mut worlds: Vec<World>, stdin: &Stream) -> Vec<World> {
        for statement in statements.iter() {
            worlds = self.merged(worlds.into_iter().map(|world| world.with_status(None)));
            worlds = self.in_each(worlds, |this, world| this.statement(statement, world, stdin));
        }
        worlds
    }

    pub fn in_each(&mut self, worlds: Vec<World>, mut work: impl FnMut(&mut Self, World) -> Vec<World>) -> Vec<World> {
        if worlds.len() > 1 {
            self.output.push(Stream::UNKNOWN);
        }
        let results: Vec<_> = worlds.into_iter().flat_map(|world| work(self, world)).collect();
        self.merged(results)
    }

    pub fn merged(&mut self, worlds: impl IntoIterator<Item = World>) -> Vec<World> {
        let mut distinct = Vec::new();
        for world in worlds {
            if distinct.contains(&world) {
                continue;
            }
            if distinct.len() == MAX_WORLDS {
                self.doubt("it has too many branches to follow");
                break;
            }
            distinct.push(world);
        }
        distinct
    }

    pub fn statement(&mut self, statement: &Stmt, world: World, stdin: &Stream) -> Vec<World> {
        let fallback = world.clone();
        let run = |this: &mut Self| {
            if matches!(statement.terminator, Some(StmtTerminator::Background(_))) {
                // It runs beside what follows, so the order of their effects is open.
                this.doubt("it leaves a job running in the background");
                this.isolated(|this| this.redirected(statement, world.clone(), stdin));
                return vec![world];
            }
            let mut worlds = this.redirected(statement, world, stdin);
            if statement.negated {
                worlds.iter_mut().for_each(|world| world.status = std::mem::take(&mut world.status).negated());
            }
            worlds
        };
        self.nested(run).unwrap_or_else(|| vec![fallback])
    }

    pub fn command(&mut self, command: &Command, world: World, stdin: &Stream) -> Vec<World> {
        match command {
            Command::Simple(simple) => self.simple(simple, world, stdin),
            Command::Builtin(jump) => self.jump(jump, world),
            Command::Decl(declaration) => self.declare(declaration, world),
            Command::Binary(binary) => self.binary(binary, world, stdin),
            Command::Compound(compound) => self.compound(compound, world, &stdin.clone().loose()),
            Command::Function(function) => {
                for name in function.header.entries.iter().filter_map(|entry| entry.static_name.as_ref()) {
                    // A definition on a branch not taken would hide the real command, or an earlier definition.
                    if self.depth > 1 || super::table::find(name).is_some() || super::builtins::is_builtin(name) {
                        self.doubt("it redefines a command");
                    }
                    self.functions.insert(name.to_string(), (self.source.clone(), Rc::new((*function.body).clone())));
                }
                vec![world]
            }
            Command::AnonymousFunction(_) => {
                self.doubt("it uses syntax of another shell");
                vec![world]
            }
        }
    }

    fn simple(&mut self, simple: &SimpleCommand, mut world: World, stdin: &Stream) -> Vec<World> {
        let words = std::iter::once(&simple.name).filter(|name| !name.span.slice(&self.source).is_empty());
        let words: Vec<_> = words.chain(&simple.args).collect();
        let arguments: Vec<Arg> = words.into_iter().flat_map(|word| self.fields(word, &world)).collect();
        if arguments.is_empty() {
            simple.assignments.iter().for_each(|assignment| self.assign(assignment, &mut world));
            return vec![world.with_status(None)];
        }
        for assignment in &simple.assignments {
            let name = assignment.target.name.as_str();
            if let AssignmentValue::Scalar(value) = &assignment.value {
                self.unsplit(value, &world);
            }
            if !(name == "IFS" && arguments[0].as_deref() == Some("read")) {
                self.export(name);
            }
        }
        match arguments[0].as_ref().and_then(|name| self.functions.get(name)).cloned() {
            Some((source, body)) => self.call(source, &body, arguments, world, stdin),
            None => self.builtin_or_program(&arguments, world, stdin),
        }
    }

    fn call(
        &mut self,
        source: Rc<str>,
        body: &Stmt,
        mut arguments: Vec<Arg>,
        world: World,
        stdin: &Stream,
    ) -> Vec<World> {
        let (outer_source, outer_arguments) = (std::mem::replace(&mut self.source, source), world.arguments.clone());
        let (outer_returned, outer_broke) = (self.returned.replace(Vec::new()), self.broke.take());
        arguments[0] = None;
        let mut worlds = self.statement(body, World { arguments: Some(Rc::new(arguments)), ..world }, stdin);
        worlds.extend(std::mem::replace(&mut self.returned, outer_returned).into_iter().flatten());
        (self.source, self.broke) = (outer_source, outer_broke);
        worlds.into_iter().map(|world| World { arguments: outer_arguments.clone(), ..world }).collect()
    }
}

fn stands_alone(statements: &StmtSeq, source: &str) -> bool {
    let [statement] = statements.as_slice() else { return false };
    let Command::Simple(simple) = &statement.command else { return false };
    let joins_streams = |redirect: &shuck_ast::Redirect| {
        redirect.kind == RedirectKind::DupOutput && redirect.word_target().is_some_and(|to| to.render(source) == "1")
    };
    !matches!(statement.terminator, Some(StmtTerminator::Background(_)))
        && statement.redirects.iter().all(joins_streams)
        && simple.assignments.is_empty()
        && simple.name.span.slice(source) == "unslop-guard"
        && simple.args.iter().all(|word| word.try_static_text(source).is_some())
}
