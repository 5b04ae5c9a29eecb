//! Word expansion: braces, `~`, variables, substitutions, splitting and globs, in bash's order.

use shuck_ast::{
    BourneParameterExpansion, ParameterExpansion, ParameterExpansionSyntax, ParameterOp, Span, StmtSeq, VarRef, Word,
    WordPart, WordPartNode,
};

use super::interpreter::Interpreter;
use super::stream::Stream;
use super::world::World;
use super::{Arg, Effect, braces, glob};
use crate::project::home;

/// What `<(…)` and `>(…)` expand to.
pub const PIPE_PATH: &str = "/dev/fd/63";
/// Stands for an unknown value inside a text that is otherwise known. No real word holds it.
pub const UNKNOWN_TEXT: &str = "\u{f8ff}";

/// A word before its expansions are evaluated.
#[derive(Clone, Copy)]
pub enum Piece<'a> {
    /// Unquoted, and so perhaps special.
    Bare(char),
    Quoted(char),
    /// A pair of quotes, which makes a word exist even if it is empty.
    Quotes,
    Expansion {
        node: &'a WordPartNode,
        is_quoted: bool,
    },
}

/// A field under construction: its text, and the same as a glob with the quoted characters escaped.
#[derive(Default)]
struct Field {
    text: String,
    pattern: String,
    is_glob: bool,
    exists: bool,
}

impl Field {
    fn push(&mut self, c: char, is_quoted: bool) {
        self.exists = true;
        self.text.push(c);
        if c == '\\' || (is_quoted && "*?[]!^-".contains(c)) {
            self.pattern.push('\\');
        }
        self.pattern.push(c);
        self.is_glob |= !is_quoted && "*?[".contains(c);
    }
}

impl Interpreter {
    /// The arguments that a word becomes.
    pub fn fields(&mut self, word: &Word, world: &World) -> Vec<Arg> {
        let source = self.source.clone();
        let raw = word.span.slice(&source);
        if !raw.is_empty() && raw.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./=:,+%@".contains(&byte)) {
            return vec![Some(raw.to_owned())];
        }
        let pieces = self.pieces(word, &source);
        let Some(alternatives) = braces::expand(pieces) else {
            self.doubt("its braces expand to too many words");
            return vec![None];
        };
        let mut arguments = Vec::new();
        for pieces in alternatives {
            match self.evaluate(&pieces, world, true) {
                Some(fields) => fields.into_iter().for_each(|field| arguments.extend(self.globbed(field, world))),
                None => arguments.push(None),
            }
        }
        arguments
    }

    /// A word's value where bash neither splits nor globs, as in an assignment.
    pub fn unsplit(&mut self, word: &Word, world: &World) -> Arg {
        let source = self.source.clone();
        let pieces = self.pieces(word, &source);
        joined(self.evaluate(&pieces, world, false)?.into_iter().map(|field| known(&field.text)).collect())
    }

    fn pieces<'a>(&mut self, word: &'a Word, source: &str) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        self.push_pieces(&word.parts, source, false, &mut pieces);
        pieces
    }

    fn push_pieces<'a>(&mut self, parts: &'a [WordPartNode], source: &str, is_quoted: bool, out: &mut Vec<Piece<'a>>) {
        for node in parts {
            match &node.kind {
                WordPart::Literal(literal) => {
                    let written = literal.syntax_str(source, node.span);
                    if hides_command(written) {
                        self.doubt("it has a substitution that the parser passed over");
                    }
                    if is_quoted {
                        out.extend(unescape(written, "$`\"\\").chars().map(Piece::Quoted));
                        continue;
                    }
                    let mut chars = written.chars();
                    while let Some(c) = chars.next() {
                        match c {
                            '\\' => out.extend(chars.next().filter(|&next| next != '\n').map(Piece::Quoted)),
                            '(' | '"' | '\'' => {
                                self.doubt("it uses an extended glob, or quotes that are hard to follow")
                            }
                            _ => out.push(Piece::Bare(c)),
                        }
                    }
                }
                WordPart::SingleQuoted { value, dollar } => {
                    let written = node.span.slice(source);
                    if *dollar && written.split('\\').skip(1).any(|escape| !escape.starts_with(['n', 't', '\''])) {
                        self.doubt("it spells a word with escape codes");
                    }
                    out.push(Piece::Quotes);
                    out.extend(value.slice(source).chars().map(Piece::Quoted));
                }
                WordPart::DoubleQuoted { parts, .. } => {
                    // `"$@"` with no arguments is no word at all.
                    if !matches!(&parts[..], [only] if only.span.slice(source).contains('@')) {
                        out.push(Piece::Quotes);
                    }
                    self.push_pieces(parts, source, true, out);
                }
                _ => out.push(Piece::Expansion { node, is_quoted }),
            }
        }
    }

    /// `None` if any part is unknown. Every part is still evaluated, for its effects.
    fn evaluate(&mut self, mut pieces: &[Piece<'_>], world: &World, splits: bool) -> Option<Vec<Field>> {
        let (mut done, mut field, mut is_known) = (Vec::new(), Field::default(), self.can_afford(pieces.len()));
        if let [Piece::Bare('~'), rest @ ..] = pieces {
            let home = self.scalar("HOME", world).filter(|_| matches!(rest, [] | [Piece::Bare('/'), ..]));
            is_known &= home.is_some();
            home.unwrap_or_default().chars().for_each(|c| field.push(c, true));
            pieces = rest;
        }
        // bash also expands `of=~/x`.
        is_known &= !pieces.windows(2).any(|pair| matches!(pair, [Piece::Bare('='), Piece::Bare('~')]));
        for piece in pieces {
            let (values, is_quoted) = match *piece {
                Piece::Bare(c) | Piece::Quoted(c) => {
                    field.push(c, matches!(piece, Piece::Quoted(_)));
                    continue;
                }
                Piece::Quotes => (Some(vec![Some(String::new())]), true),
                Piece::Expansion { node, is_quoted } => (self.expansion(node, world), is_quoted),
            };
            let values = values.and_then(|values| values.into_iter().collect::<Option<Vec<_>>>());
            let Some(values) =
                values.filter(|values| self.can_afford(values.iter().map(|value| value.len() + 1).sum()))
            else {
                is_known = false;
                continue;
            };
            for (index, value) in values.iter().enumerate() {
                if index > 0 {
                    done.push(std::mem::take(&mut field));
                }
                field.exists |= is_quoted;
                for c in value.chars() {
                    if splits && !is_quoted && matches!(c, ' ' | '\t' | '\n') {
                        done.push(std::mem::take(&mut field));
                    } else {
                        field.push(c, is_quoted);
                    }
                }
            }
        }
        done.push(field);
        done.retain(|field| field.exists);
        is_known.then_some(done)
    }

    fn globbed(&mut self, field: Field, world: &World) -> Vec<Arg> {
        if !field.is_glob || !glob::is_pattern(&field.pattern) || field.text.contains(UNKNOWN_TEXT) {
            return vec![known(&field.text)];
        }
        let base = world.cwd.as_deref().or(field.text.starts_with('/').then_some("/".as_ref()));
        let Some(found) = base.and_then(|base| glob::expand(&field.pattern, base)) else { return vec![None] };
        let mut names: Vec<Arg> = found.names.into_iter().map(Some).collect();
        let is_affordable = self.can_afford(found.entries_seen * 16);
        if names.is_empty() {
            names.push(Some(field.text));
        }
        if !is_affordable || found.folders.iter().any(|folder| self.disk.is_disturbed(folder)) {
            // First, so that no name is trusted to be `$1` or `$2`.
            names.insert(0, None);
        }
        found.folders.into_iter().for_each(|folder| self.record(Effect::List(folder)));
        names
    }

    /// The words that one expansion gives before splitting.
    fn expansion(&mut self, node: &WordPartNode, world: &World) -> Option<Vec<Arg>> {
        match &node.kind {
            WordPart::Variable(name) if name.as_str() == "@" => positional(world),
            WordPart::Variable(name) => Some(vec![self.scalar(name, world)]),
            WordPart::Parameter(parameter) => self.parameter(parameter, world),
            WordPart::CommandSubstitution { body, .. } => Some(vec![self.substitute(body, node.span, world)]),
            WordPart::ArithmeticExpansion { .. } => Some(vec![self.calculate(node.span, world)]),
            WordPart::ProcessSubstitution { body, .. } => {
                self.subshell_output(body, world);
                Some(vec![Some(PIPE_PATH.to_owned())])
            }
            _ => {
                self.doubt("it uses an expansion that is not followed");
                None
            }
        }
    }

    pub fn scalar(&mut self, name: &str, world: &World) -> Arg {
        if let Some(values) = world.variables.get(name) {
            return values.first().cloned().unwrap_or(Some(String::new()));
        }
        match (name, name.parse::<usize>()) {
            ("PWD", _) => Some(world.cwd.as_ref()?.to_str()?.to_owned()),
            ("HOME", _) => Some(home::home()?.to_str()?.to_owned()),
            ("?" | "$" | "#" | "!" | "RANDOM" | "*", _) => None,
            (_, Ok(index)) => {
                let arguments = world.arguments.as_ref()?;
                // An unknown argument may be several, which moves all that follow it.
                let is_aligned = arguments.iter().take(index).skip(1).all(Option::is_some);
                arguments.get(index).cloned().unwrap_or(Some(String::new())).filter(|_| is_aligned)
            }
            _ => {
                self.doubt_reads(format!("it reads ${name} from the environment"));
                None
            }
        }
    }

    pub fn parameter(&mut self, parameter: &ParameterExpansion, world: &World) -> Option<Vec<Arg>> {
        let source = self.source.clone();
        let written = parameter.span.slice(&source);
        let value = match &parameter.syntax {
            ParameterExpansionSyntax::Bourne(BourneParameterExpansion::Access { reference }) => {
                return self.elements(reference, written, world);
            }
            ParameterExpansionSyntax::Bourne(BourneParameterExpansion::Operation { reference, operator, .. })
                if reference.subscript.is_none() && !matches!(**operator, ParameterOp::AssignDefault) =>
            {
                self.inert(parameter.span);
                let operation = written.get(2 + reference.name.len()..written.len().saturating_sub(1))?;
                operate(&self.scalar(&reference.name, world)?, operation)
            }
            ParameterExpansionSyntax::Bourne(BourneParameterExpansion::Length { .. }) if !written.contains('(') => None,
            _ => {
                self.doubt("it uses an expansion that is not followed");
                None
            }
        };
        Some(vec![value])
    }

    fn elements(&mut self, reference: &VarRef, written: &str, world: &World) -> Option<Vec<Arg>> {
        let name = reference.name.as_str();
        let Some((_, subscript)) = written.trim_end_matches("]}").split_once('[') else {
            return if name == "@" { positional(world) } else { Some(vec![self.scalar(name, world)]) };
        };
        match (world.variables.get(name), subscript.parse::<usize>()) {
            (Some(values), _) if subscript == "@" => Some(values.clone()),
            (Some(values), Ok(index)) if !values.contains(&None) => {
                Some(values.get(index).cloned().into_iter().collect())
            }
            _ => {
                self.doubt("it uses an array that is not followed");
                None
            }
        }
    }

    fn subshell_output(&mut self, body: &StmtSeq, world: &World) -> Stream {
        self.capture(|this| this.isolated(|this| this.sequence(body, vec![world.clone()], &Stream::UNKNOWN))).1
    }

    pub fn substitute(&mut self, body: &StmtSeq, span: Span, world: &World) -> Arg {
        let written = span.slice(&self.source);
        // Backticks take one level of backslashes away, and the parser misses nested ones.
        if written.starts_with('`') && written.contains('\\') {
            self.doubt("it has backslashes inside backticks");
        }
        let reads_file = written_is_redirect(body, &self.source);
        let text = self.subshell_output(body, world).text().filter(|_| !reads_file)?;
        Some(text.trim_end_matches('\n').replace('\0', ""))
    }

    /// The text of `< <(command)`.
    pub fn substituted_input(&mut self, word: &Word, world: &World) -> Option<Stream> {
        let [WordPartNode { kind: WordPart::ProcessSubstitution { body, is_input: true }, .. }] = &word.parts[..]
        else {
            return None;
        };
        Some(self.subshell_output(body, world))
    }

    /// `$((…))`. The number is never worked out.
    pub fn calculate(&mut self, span: Span, world: &World) -> Arg {
        let mut after = world.clone();
        self.arithmetic(span.slice(&self.source.clone()).trim_start_matches("$(("), &mut after);
        if after != *world {
            self.doubt("it assigns inside arithmetic");
        }
        None
    }

    /// Forgets each variable that the expression may assign.
    pub fn arithmetic(&mut self, expression: &str, world: &mut World) {
        if expression.contains('[') || hides_command(expression) {
            self.doubt("its arithmetic may run a command");
        }
        let assigns = ["=", "++", "--"].iter().any(|operator| expression.contains(operator));
        let names = expression.split(|c: char| !c.is_alphanumeric() && c != '_');
        for name in names.filter(|name| shuck_ast::is_shell_variable_name(name)) {
            match world.variables.get(name).map(Vec::as_slice) {
                Some([Some(value)]) if value.parse::<i64>().is_ok() => {}
                Some([Some(_)]) => self.doubt("it evaluates text as arithmetic"),
                _ => self.doubt_reads("it evaluates a value as arithmetic that is not known until it runs"),
            }
            if assigns {
                self.guard_variable(name);
                world.set(name, vec![None]);
            }
        }
    }

    /// For text that is not evaluated here, and so must not run anything.
    pub fn inert(&mut self, span: Span) {
        let text = span.slice(&self.source);
        if hides_command(text)
            || text.contains("<(")
            || text.contains(">(")
            || text.get(2..).is_some_and(|t| t.contains("${"))
        {
            self.doubt("it has a substitution in a place that is not followed");
        } else if text.get(2..).is_some_and(|rest| rest.replace("$?", "").contains('$')) {
            self.doubt_reads("it has a variable in a place that is not followed");
        }
    }
}

/// `$(< file)` gives the file's text, though no command prints it.
fn written_is_redirect(body: &StmtSeq, source: &str) -> bool {
    body.first().is_some_and(|first| first.span.slice(source).trim_start().starts_with('<'))
}

fn positional(world: &World) -> Option<Vec<Arg>> {
    Some(world.arguments.as_ref()?.iter().skip(1).cloned().collect())
}

pub fn known(text: &str) -> Arg {
    (!text.contains(UNKNOWN_TEXT)).then(|| text.to_owned())
}

pub fn joined(values: Vec<Arg>) -> Arg {
    Some(values.into_iter().collect::<Option<Vec<_>>>()?.join(" "))
}

/// `${value%suffix}` and its relatives, for plain operands.
fn operate(value: &str, operation: &str) -> Arg {
    if operation.contains(['$', '"', '\'', '\\', '~', '&']) || value.len() > 4096 {
        return None;
    }
    if let Some(default) = operation.strip_prefix(":-") {
        return Some(if value.is_empty() { default } else { value }.to_owned());
    }
    if let Some(rest) = operation.strip_prefix('/').filter(|rest| !rest.contains(['*', '?', '[', '#', '%'])) {
        let (rest, count) = rest.strip_prefix('/').map_or((rest, 1), |rest| (rest, usize::MAX));
        let (from, to) = rest.split_once('/').unwrap_or((rest, ""));
        return (!from.is_empty()).then(|| value.replacen(from, to, count));
    }
    let (mark, pattern) =
        ["%%", "##", "%", "#"].iter().find_map(|mark| Some((*mark, operation.strip_prefix(mark)?)))?;
    let mut cuts: Vec<usize> = value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
    if matches!(mark, "%" | "##") {
        cuts.reverse();
    }
    let kept = cuts.into_iter().map(|at| value.split_at(at)).find_map(|(head, tail)| match mark {
        "%" | "%%" => glob::matches(pattern, tail).then_some(head),
        _ => glob::matches(pattern, head).then_some(tail),
    });
    Some(kept.unwrap_or(value).to_owned())
}

/// Whether the text has a command substitution that no backslash escapes.
pub fn hides_command(text: &str) -> bool {
    let mut bytes = text.bytes().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'`' => return true,
            b'$' if bytes.peek() == Some(&b'(') => return true,
            _ => {}
        }
    }
    false
}

/// Removes each backslash that stands before one of `special`, and escaped line breaks.
pub fn unescape(written: &str, special: &str) -> String {
    let (mut text, mut chars) = (String::with_capacity(written.len()), written.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && (next == '\n' || special.contains(next))) {
            Some('\n') => {}
            escaped => text.push(escaped.unwrap_or(c)),
        }
    }
    text
}
