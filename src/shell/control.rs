//! Lists, pipelines, branches and loops. A branch that may run is followed.

use shuck_ast::{
    BinaryCommand, BinaryOp, BuiltinCommand, Command, CompoundCommand, ConditionalExpr, ForCommand, IfCommand, Stmt,
    StmtSeq,
};

use super::Arg;
use super::interpreter::Interpreter;
use super::stream::Stream;
use super::world::World;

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
            self.pipeline(std::iter::once(first).chain(rest.into_iter().map(|(_, stage)| stage)), &world, stdin);
            return vec![world.with_status(None)];
        }
        let mut worlds = self.statement(first, world, stdin);
        for (op, next) in rest {
            let (go_on, mut stop) = self.split(worlds, op == BinaryOp::And);
            stop.append(&mut self.in_each(go_on, |this, world| this.statement(next, world, stdin)));
            worlds = self.merged(stop);
        }
        worlds
    }

    fn pipeline<'a>(&mut self, stages: impl Iterator<Item = &'a Stmt>, world: &World, stdin: &Stream) {
        /// Each stage's text is worked out by a call to the stage before.
        const LONGEST_TRACKED: usize = 32;
        let mut flow = stdin.clone();
        for (index, stage) in stages.enumerate() {
            let input = if index < LONGEST_TRACKED { flow } else { Stream::UNKNOWN };
            flow = self.capture(|this| this.isolated(|this| this.statement(stage, world.clone(), &input))).1.piped();
        }
        self.output.push(flow);
    }

    /// The worlds whose status may be `wanted`, and those whose status may be the other.
    fn split(&mut self, worlds: Vec<World>, wanted: bool) -> (Vec<World>, Vec<World>) {
        let having = |status: bool| -> Vec<World> {
            let possible = worlds.iter().filter(|world| world.status != Some(!status));
            possible.map(|world| world.clone().with_status(Some(status))).collect()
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
                    this.broke.extend(tested.clone());
                    this.sequence(&command.body, tested, stdin)
                });
            }
            CompoundCommand::ArithmeticFor(command) => {
                let source = self.source.clone();
                let header = command.span.slice(&source).split("))").next().unwrap_or_default();
                self.arithmetic(header.trim_start_matches("for"), &mut world);
                return self.repeat(world, |this, worlds| this.sequence(&command.body, worlds, stdin));
            }
            CompoundCommand::Case(command) => {
                self.unsplit(&command.word, &world);
                self.output.push(Stream::UNKNOWN);
                let (mut worlds, mut fell_through) = (vec![world.clone()], Vec::new());
                for case in &command.cases {
                    case.patterns.iter().for_each(|pattern| self.inert(pattern.span));
                    fell_through.push(world.clone());
                    let ended = self.sequence(&case.body, std::mem::take(&mut fell_through), stdin);
                    if case.terminator != shuck_ast::CaseTerminator::Break {
                        fell_through = [ended.clone(), worlds.clone()].concat();
                    }
                    worlds.extend(ended);
                }
                return self.merged(worlds.into_iter().map(|world| world.with_status(None)));
            }
            CompoundCommand::Time(timed) => {
                if let Some(statement) = &timed.command {
                    return self.statement(statement, world, stdin);
                }
            }
            CompoundCommand::Subshell(body) => self.isolated(|this| this.sequence(body, vec![world.clone()], stdin)),
            CompoundCommand::Arithmetic(command) => {
                self.arithmetic(command.span.slice(&self.source.clone()), &mut world)
            }
            CompoundCommand::Conditional(command) => self.condition(&command.expression, &world),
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
        let outer_broke = std::mem::take(&mut self.broke);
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
            let mut jumped = std::mem::take(&mut self.broke);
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
            this.broke.extend(tested.clone());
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
        let outer_broke = std::mem::take(&mut self.broke);
        let mut worlds = vec![world.with_status(None)];
        for count in 1..=SETTLING_TURNS {
            let effects_before = self.analysis.effects.len();
            let after = [worlds.clone(), turn(self, worlds.clone()), std::mem::take(&mut self.broke)].concat();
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

    pub fn jump(&mut self, jump: &BuiltinCommand, world: World) -> Vec<World> {
        let (argument, span) = match jump {
            BuiltinCommand::Break(command) => (&command.depth, command.span),
            BuiltinCommand::Continue(command) => (&command.depth, command.span),
            BuiltinCommand::Return(command) => (&command.code, command.span),
            BuiltinCommand::Exit(command) => (&command.code, command.span),
        };
        self.inert(span);
        self.output.push(Stream::UNKNOWN);
        match jump {
            BuiltinCommand::Exit(_) => return Vec::new(),
            BuiltinCommand::Return(_) => self.returned.push(world.clone()),
            _ if argument.is_some() => self.doubt("it leaves several loops at once"),
            _ => self.broke.push(world.clone()),
        }
        // Outside a loop or function these do nothing, so what follows may run.
        vec![world.with_status(None)]
    }

    fn condition(&mut self, expression: &ConditionalExpr, world: &World) {
        let text = expression.span().slice(&self.source);
        let is_arithmetic = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"].iter().any(|op| text.contains(op));
        let mut pending = vec![expression];
        while let Some(expression) = pending.pop() {
            match expression {
                ConditionalExpr::Binary(both) => pending.extend([&*both.left, &*both.right]),
                ConditionalExpr::Unary(unary) => pending.push(&unary.expr),
                ConditionalExpr::Parenthesized(inner) => pending.push(&inner.expr),
                ConditionalExpr::Word(word) => {
                    let value = self.unsplit(word, world);
                    // bash evaluates such an operand as arithmetic, which can run commands.
                    if is_arithmetic && value.is_none_or(|value| value.parse::<i64>().is_err()) {
                        self.doubt_reads("it compares numbers that are not known until it runs");
                    }
                }
                other => self.inert(other.span()),
            }
        }
    }
}
