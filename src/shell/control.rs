//! Lists, pipelines, branches and loops. A branch that may run is followed.

use shuck_ast::{
    BinaryCommand, BinaryOp, BuiltinCommand, CaseCommand, CaseTerminator, Command, CompoundCommand, ForCommand,
    IfCommand, Stmt, StmtSeq,
};

use super::interpreter::Interpreter;
use super::status::Status;
use super::stream::Stream;
use super::world::World;
use super::{Arg, Interest};

/// Turns of a loop of unknown length after which its worlds must have settled.
const SETTLING_TURNS: usize = 4;

impl Interpreter {
    pub fn binary(&mut self, binary: &BinaryCommand, world: World, stdin: &Stream) -> Vec<World> {
        // The parser nests a chain to the left, as deep as it is long.
        let is_pipe = |op| matches!(op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let (mut first, mut rest) = (&*binary.left, vec![(binary.op, &*binary.right)]);
        while let Command::Binary(inner) = &first.command
            && is_pipe(inner.op) == is_pipe(binary.op)
            && first.redirects.is_empty()
            && !first.negated
        {
            rest.push((inner.op, &inner.right));
            first = &inner.left;
        }
        rest.reverse();
        if is_pipe(binary.op) {
            let stages = std::iter::once(first).chain(rest.into_iter().map(|(_, stage)| stage));
            let status = self.pipeline(stages, &world, stdin);
            return vec![world.with_status(status)];
        }
        let mut worlds = self.statement(first, world, stdin);
        for (op, next) in rest {
            let (go_on, mut stop) = self.split(worlds, op == BinaryOp::And);
            stop.append(&mut self.in_each(go_on, |this, world| this.statement(next, world, stdin)));
            worlds = self.merged(stop);
        }
        worlds
    }

    fn pipeline<'a>(&mut self, stages: impl Iterator<Item = &'a Stmt>, world: &World, stdin: &Stream) -> Status {
        /// Each stage's text is worked out by a call to the stage before.
        const LONGEST_TRACKED: usize = 32;
        let (mut flow, mut earlier, mut status) = (stdin.clone(), self.disk.reliances()..0, Status::Unknown);
        for (index, stage) in stages.enumerate() {
            earlier.end = self.disk.reliances();
            let input = if index < LONGEST_TRACKED { flow } else { Stream::UNKNOWN };
            let (ended, printed) =
                self.capture(|this| this.isolated(|this| this.statement(stage, world.clone(), &input)));
            // A world that left a compound command by `exit` is not among those that ended.
            let is_simple = matches!(&stage.command, Command::Simple(simple) if !self.functions.contains_key(simple.name.span.slice(&self.source)));
            status = match &ended[..] {
                [only] if is_simple => only.status.clone(),
                _ => Status::Unknown,
            };
            flow = printed.piped();
        }
        // The stages run at once, so a later one can change what an earlier one sees.
        if self.disk.has_undermined(earlier) {
            self.doubt("one stage of a pipeline in it changes what another looks at");
        }
        self.output.push(flow);
        if self.may_fail_pipes && status != Status::Unknown {
            if self.interest == Interest::ReadsAndWrites {
                return Status::Unknown;
            }
            // The last stage is still the best guess, and the audit covers a wrong one.
            self.doubt("with `pipefail`, any stage of a pipeline in it may fail it");
        }
        status
    }

    /// The worlds whose status may be `wanted`, and those whose status may be the other.
    fn split(&mut self, worlds: Vec<World>, wanted: bool) -> (Vec<World>, Vec<World>) {
        let decided: Vec<_> = worlds.iter().map(|world| (world, world.status.succeeded())).collect();
        let having = |status: bool| -> Vec<World> {
            let possible = decided.iter().filter(|(_, succeeded)| *succeeded != Some(!status));
            possible.map(|&(world, _)| world.clone().with_status(Some(status))).collect()
        };
        let (chosen, others) = (having(wanted), having(!wanted));
        if !chosen.is_empty() && !others.is_empty() {
            self.output.push(Stream::UNKNOWN);
        }
        (chosen, others)
    }

    pub fn compound(&mut self, compound: &CompoundCommand, mut world: World, stdin: &Stream) -> Vec<World> {
        match compound {
            CompoundCommand::BraceGroup(body) => return self.sequence(body, vec![world], stdin),
            CompoundCommand::If(command) => return self.branches(command, world, stdin),
            CompoundCommand::For(command) => return self.for_loop(command, world, stdin),
            CompoundCommand::While(command) => return self.while_loop(&command.condition, &command.body, world, stdin),
            CompoundCommand::Until(command) => {
                return self.repeat(world, |this, worlds| {
                    let tested = this.sequence(&command.condition, worlds, stdin);
                    this.broke.get_or_insert_default().extend(tested.clone());
                    this.sequence(&command.body, tested, stdin)
                });
            }
            CompoundCommand::ArithmeticFor(command) => {
                let source = self.source.clone();
                let header = command.span.slice(&source).split("))").next().unwrap_or_default();
                self.arithmetic(header.trim_start_matches("for"), &mut world);
                return self.repeat(world, |this, worlds| this.sequence(&command.body, worlds, stdin));
            }
            CompoundCommand::Case(command) => return self.cases(command, world, stdin),
            CompoundCommand::Time(timed) => {
                if let Some(statement) = &timed.command {
                    return self.statement(statement, world, stdin);
                }
            }
            CompoundCommand::Subshell(body) => {
                drop(self.isolated(|this| this.sequence(body, vec![world.clone()], stdin)))
            }
            CompoundCommand::Arithmetic(command) => {
                self.arithmetic(command.span.slice(&self.source.clone()), &mut world)
            }
            CompoundCommand::Conditional(command) => {
                let status = self.condition(&command.expression, &world);
                return vec![world.with_status(status)];
            }
            _ => self.doubt("it uses `select`, `coproc` or syntax of another shell"),
        }
        vec![world.with_status(None)]
    }

    fn branches(&mut self, command: &IfCommand, world: World, stdin: &Stream) -> Vec<World> {
        let arms = command.elif_branches.iter().map(|(condition, body)| (condition, body));
        let (mut undecided, mut ended) = (vec![world], Vec::new());
        for (condition, body) in std::iter::once((&command.condition, &command.then_branch)).chain(arms) {
            let tested = self.sequence(condition, undecided, stdin);
            let taken;
            (taken, undecided) = self.split(tested, true);
            ended.append(&mut self.sequence(body, taken, stdin));
        }
        if let Some(body) = &command.else_branch {
            undecided = self.sequence(body, undecided, stdin);
        }
        self.merged(ended.into_iter().chain(undecided).map(|world| world.with_status(None)))
    }

    fn cases(&mut self, command: &CaseCommand, world: World, stdin: &Stream) -> Vec<World> {
        let value = self.unsplit(&command.word, &world);
        self.output.push(Stream::UNKNOWN);
        if command.cases.iter().any(|case| case.terminator != CaseTerminator::Break) {
            self.doubt("a `case` in it falls through");
        }
        let (mut ended, mut unmatched) = (Vec::new(), Some(world));
        for case in &command.cases {
            let outcomes: Vec<_> = case.patterns.iter().map(|pattern| self.matches(&value, pattern)).collect();
            if outcomes.iter().any(|outcome| *outcome != Some(false)) {
                ended.append(&mut self.sequence(&case.body, unmatched.iter().cloned().collect(), stdin));
            }
            unmatched.take_if(|_| outcomes.contains(&Some(true)));
        }
        self.merged(ended.into_iter().chain(unmatched).map(|world| world.with_status(None)))
    }

    fn for_loop(&mut self, command: &ForCommand, world: World, stdin: &Stream) -> Vec<World> {
        let items: Vec<Arg> = match &command.words {
            Some(words) => words.iter().flat_map(|word| self.fields(word, &world)).collect(),
            None => world.arguments.as_ref().map_or(vec![None], |all| all.iter().skip(1).cloned().collect()),
        };
        let name = command.targets.first().and_then(|target| target.name.as_deref()).unwrap_or_default();
        self.for_each(name, items, &command.body, world, stdin)
    }

    fn for_each(&mut self, name: &str, items: Vec<Arg>, body: &StmtSeq, world: World, stdin: &Stream) -> Vec<World> {
        self.guard_variable(name);
        let outer_broke = self.broke.replace(Vec::new());
        let (mut worlds, mut left) = (vec![world], Vec::new());
        for item in items {
            let mut turn = |this: &mut Self, mut worlds: Vec<World>| {
                worlds.iter_mut().for_each(|world| world.set(name, vec![item.clone()]));
                this.sequence(body, worlds, stdin)
            };
            worlds = match item {
                Some(_) => turn(self, worlds),
                None => self.in_each(worlds, |this, world| this.repeat(world, &mut turn)),
            };
            // `break` and `continue` are not told apart: such a world both goes on and leaves.
            let mut jumped = self.take_broke();
            worlds.extend(jumped.clone());
            jumped.iter_mut().for_each(|world| world.set(name, vec![None]));
            left = self.merged(left.into_iter().chain(jumped));
        }
        self.broke = outer_broke;
        self.merged(worlds.into_iter().chain(left).map(|world| world.with_status(None)))
    }

    fn while_loop(&mut self, condition: &StmtSeq, body: &StmtSeq, world: World, stdin: &Stream) -> Vec<World> {
        if let Some((name, items)) = self.items_read(condition, stdin) {
            let mut worlds = self.for_each(&name, items, body, world, &Stream::UNKNOWN);
            worlds.iter_mut().for_each(|world| world.set(&name, vec![None]));
            return worlds;
        }
        self.repeat(world, |this, worlds| {
            let tested = this.sequence(condition, worlds, &Stream::UNKNOWN);
            this.broke.get_or_insert_default().extend(tested.clone());
            this.sequence(body, tested, &Stream::UNKNOWN)
        })
    }

    /// For `while read NAME` on known input: the name, and the value that it takes on each turn.
    fn items_read(&mut self, condition: &StmtSeq, stdin: &Stream) -> Option<(String, Vec<Arg>)> {
        let [Stmt { command: Command::Simple(read), redirects, negated: false, .. }] = condition.as_slice() else {
            return None;
        };
        let words = std::iter::once(&read.name).chain(&read.args).map(|word| word.try_static_text(&self.source));
        let words: Vec<_> = words.collect::<Option<_>>()?;
        let (separator, name) = match words.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..] {
            ["read", name] | ["read", "-r", name] => ('\n', name),
            ["read", "-r", "-d", "", name] | ["read", "-d", "", "-r", name] | ["read", "-d" | "-rd", "", name] => {
                ('\0', name)
            }
            _ => return None,
        };
        let is_plain =
            redirects.is_empty() && read.assignments.iter().all(|set| set.span.slice(&self.source) == "IFS=");
        let text = stdin.text().filter(|_| is_plain && shuck_ast::is_shell_variable_name(name))?;
        let item = |line: &str| super::expand::known(line).filter(|_| line.trim() == line && !line.contains('\\'));
        Some((name.to_owned(), text.split_terminator(separator).map(item).collect()))
    }

    /// Runs `turn` any number of times, none included.
    fn repeat(&mut self, world: World, mut turn: impl FnMut(&mut Self, Vec<World>) -> Vec<World>) -> Vec<World> {
        self.output.push(Stream::UNKNOWN);
        let outer_broke = self.broke.replace(Vec::new());
        let mut worlds = vec![world.with_status(None)];
        for count in 1..=SETTLING_TURNS {
            let effects_before = self.analysis.effects.len();
            let after = [worlds.clone(), turn(self, worlds.clone()), self.take_broke()].concat();
            let after = self.merged(after.into_iter().map(|world| world.with_status(None)));
            // A turn that changed files must be followed by another, which sees the changes.
            let is_settled = after == worlds && (count > 1 || effects_before == self.analysis.effects.len());
            worlds = after;
            if is_settled {
                break;
            }
            if count == SETTLING_TURNS {
                self.doubt("a loop in it keeps changing its variables or folder");
            }
        }
        self.broke = outer_broke;
        worlds
    }

    fn take_broke(&mut self) -> Vec<World> {
        self.broke.as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn jump(&mut self, jump: &BuiltinCommand, world: World) -> Vec<World> {
        let (argument, span) = match jump {
            BuiltinCommand::Break(command) => (&command.depth, command.span),
            BuiltinCommand::Continue(command) => (&command.depth, command.span),
            BuiltinCommand::Return(command) => (&command.code, command.span),
            BuiltinCommand::Exit(command) => (&command.code, command.span),
        };
        self.inert(span);
        self.output.push(Stream::UNKNOWN);
        let jumped = match jump {
            BuiltinCommand::Exit(_) => return Vec::new(),
            BuiltinCommand::Return(_) => &mut self.returned,
            _ => {
                if argument.is_some() {
                    self.doubt("it leaves several loops at once");
                }
                &mut self.broke
            }
        };
        match jumped {
            Some(jumped) => {
                let code = argument.as_ref().and_then(|code| code.try_static_text(&self.source)?.parse::<u8>().ok());
                jumped.push(world.with_status(code.map(|code| code == 0)));
            }
            // Outside a loop or function these do nothing.
            None => return vec![world.with_status(None)],
        }
        Vec::new()
    }
}
