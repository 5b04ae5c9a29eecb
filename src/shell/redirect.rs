//! Redirections, and the text that here-documents carry.

use std::path::PathBuf;

use shuck_ast::{Heredoc, HeredocBodyPart, Redirect, RedirectKind, RedirectTarget, Stmt, Word};

use super::interpreter::Interpreter;
use super::stream::Stream;
use super::world::World;
use super::{Arg, Effect, expand};
use crate::project::files;

/// Where a command's standard streams go.
struct Wiring {
    stdin: Stream,
    /// `Some` if standard output leaves the pipe, with the file that it replaces if there is one.
    stdout: Option<Option<PathBuf>>,
    /// A file may fail to open, in which case the command does not run.
    may_fail: bool,
}

impl Interpreter {
    pub fn redirected(&mut self, statement: &Stmt, world: World, stdin: &Stream) -> Vec<World> {
        if statement.redirects.is_empty() {
            return self.command(&statement.command, world, stdin);
        }
        let mut wiring = Wiring { stdin: stdin.clone(), stdout: None, may_fail: false };
        statement.redirects.iter().for_each(|redirect| self.redirect(redirect, &world, &mut wiring));
        let skipped = wiring.may_fail.then(|| world.clone().with_status(Some(false)));
        let (mut worlds, printed) = self.capture(|this| this.command(&statement.command, world, &wiring.stdin));
        match wiring.stdout {
            None if wiring.may_fail => self.output.push(Stream::UNKNOWN),
            None => self.output.push(printed),
            Some(Some(file)) => self.disk.record_text(&file, printed),
            Some(None) => self.output.push(Stream::UNKNOWN),
        }
        worlds.extend(skipped);
        worlds
    }

    fn redirect(&mut self, redirect: &Redirect, world: &World, wiring: &mut Wiring) {
        let is_stdin = redirect.fd.is_none_or(|fd| fd == 0);
        let is_stdout = redirect.fd.is_none_or(|fd| fd == 1);
        if redirect.fd_var.is_some() {
            self.doubt("it keeps a file descriptor in a variable");
        }
        let word = match &redirect.target {
            RedirectTarget::Word(word) => word,
            RedirectTarget::Heredoc(heredoc) => {
                // The parser can miss what a line's second here-document runs.
                let (source, at) = (&self.source, redirect.span.start.offset());
                if source
                    .get(..at)
                    .and_then(|before| before.rsplit('\n').next())
                    .is_some_and(|line| line.contains("<<"))
                {
                    self.doubt("a line in it has two here-documents");
                }
                let text = self.heredoc(heredoc, world);
                if is_stdin {
                    wiring.stdin = Stream::of(text);
                }
                return;
            }
        };
        let mut input = None;
        match redirect.kind {
            RedirectKind::HereString => input = Some(Stream::of(self.unsplit(word, world).map(|text| text + "\n"))),
            RedirectKind::DupOutput | RedirectKind::DupInput if is_descriptor(word, &self.source) => {
                if redirect.kind == RedirectKind::DupInput {
                    input = Some(Stream::UNKNOWN);
                } else if is_stdout {
                    wiring.stdout = Some(None);
                }
            }
            RedirectKind::Input | RedirectKind::DupInput => {
                input = Some(self.substituted_input(word, world).unwrap_or_else(|| {
                    let name = self.file_name(word, world);
                    let path = self.affect(world, &name, Effect::Read);
                    wiring.may_fail |= name.as_deref() != Some("/dev/null");
                    path.map_or(Stream::UNKNOWN, |path| self.file_stream(path))
                }));
            }
            kind => {
                let name = self.file_name(word, world);
                if kind == RedirectKind::ReadWrite {
                    self.affect(world, &name, Effect::Read);
                    input = Some(Stream::UNKNOWN);
                }
                let effect = if kind == RedirectKind::Append { Effect::Append } else { Effect::Write };
                let path = self.affect(world, &name, effect);
                wiring.may_fail |= name.as_deref() != Some("/dev/null");
                if is_stdout {
                    wiring.stdout = Some(path);
                }
            }
        }
        if let Some(input) = input.filter(|_| is_stdin) {
            wiring.stdin = input;
        }
    }

    /// The one word that a redirection names. bash refuses several.
    fn file_name(&mut self, word: &Word, world: &World) -> Arg {
        <[Arg; 1]>::try_from(self.fields(word, world)).ok().and_then(|[name]| name)
    }

    /// What reading a file gives, as far as that is known.
    pub fn file_stream(&mut self, path: PathBuf) -> Stream {
        if !self.disk.is_disturbed(&path) {
            let limit = super::MAX_COMMAND_BYTES as u64 + 1;
            return Stream::lazy(move || String::from_utf8(files::read_head(&path, limit).ok()?).ok());
        }
        let text = self.disk.written_text(&path);
        if text.is_some() {
            self.doubt("it uses a file that it writes itself");
        }
        Stream::of(text)
    }

    fn heredoc(&mut self, heredoc: &Heredoc, world: &World) -> Arg {
        let source = self.source.clone();
        let raw = heredoc.body.span.slice(&source);
        let text = if !heredoc.delimiter.expands_body || !raw.contains(['$', '`', '\\']) {
            Some(raw.to_owned())
        } else {
            let (mut text, mut substitutions) = (String::new(), 0);
            for (part, span) in heredoc.body.parts_with_spans() {
                substitutions += usize::from(matches!(part, HeredocBodyPart::CommandSubstitution { .. }));
                let value = match part {
                    HeredocBodyPart::Literal(literal) => {
                        let written = literal.syntax_str(&source, span);
                        if expand::hides_command(written) {
                            self.doubt("a here-document in it may run a command");
                        }
                        Some(expand::unescape(written, "$`\\"))
                    }
                    HeredocBodyPart::Variable(name) => self.scalar(name, world),
                    HeredocBodyPart::Parameter(parameter) => self.parameter(parameter, world).and_then(expand::joined),
                    HeredocBodyPart::CommandSubstitution { body, .. } => self.substitute(body, span, world),
                    HeredocBodyPart::ArithmeticExpansion { .. } => self.calculate(span, world),
                };
                // A script with one unknown word still shows what else it does.
                text.push_str(value.as_deref().unwrap_or(expand::UNKNOWN_TEXT));
            }
            if substitutions == 0 && expand::hides_command(raw) {
                self.doubt("a here-document in it may run a command");
            }
            Some(text)
        };
        let strip = |text: String| text.split_inclusive('\n').map(|line| line.trim_start_matches('\t')).collect();
        if heredoc.delimiter.strip_tabs { text.map(strip) } else { text }
    }
}

fn is_descriptor(word: &Word, source: &str) -> bool {
    word.try_static_text(source).is_some_and(|text| text.trim_end_matches('-').bytes().all(|b| b.is_ascii_digit()))
}
