//! Tests whose outcome is plain, so that `[ "$f" = keep.py ] || rm "$f"` is not taken to remove `keep.py`.

use std::path::PathBuf;

use shuck_ast::{ConditionalBinaryOp, ConditionalExpr, Pattern};

use super::interpreter::Interpreter;
use super::world::World;
use super::{Arg, glob};

impl Interpreter {
    /// The outcome of `test` or `[` on two known strings, or on whether a file exists.
    pub fn test(&mut self, words: &[Arg], world: &World) -> Option<bool> {
        let words: Vec<&str> = words.iter().map(Option::as_deref).collect::<Option<_>>()?;
        let (["test", operands @ ..] | ["[", operands @ .., "]"]) = &words[..] else { return None };
        let exists = |kind: &str, name: &str| {
            let is_settled = |path: &PathBuf| {
                self.analysis.unknown_writes.is_none()
                    && !self.disk.is_disturbed(path)
                    && self.disk.detour(path).is_none()
            };
            let path = world.path(name).filter(|path| !name.is_empty() && is_settled(path))?;
            [("-e", path.exists()), ("-f", path.is_file()), ("-d", path.is_dir())]
                .into_iter()
                .find(|(known, _)| *known == kind)
                .map(|(_, holds)| holds)
        };
        match *operands {
            [left, "=" | "==", right] => Some(left == right),
            [left, "!=", right] => Some(left != right),
            ["!", kind, name] => exists(kind, name).map(|holds| !holds),
            [kind, name] => exists(kind, name),
            _ => None,
        }
    }

    /// Whether the value matches a pattern that has no expansions and is quoted wholly or not at all.
    pub fn matches(&mut self, value: &Arg, pattern: &Pattern) -> Option<bool> {
        self.inert(pattern.span);
        let (value, written) = (value.as_deref()?, pattern.span.slice(&self.source));
        let is_plain = |text: &str| !text.is_empty() && !text.contains(['$', '`', '"', '\'', '\\', '(', '[', '~']);
        let quoted = ['"', '\''].into_iter().find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
        match quoted {
            Some(text) => is_plain(text).then(|| text == value),
            None => is_plain(written).then(|| glob::matches(written, value)),
        }
    }

    /// Evaluates `[[ … ]]` for its effects, and gives its outcome if it is one plain comparison.
    pub fn condition(&mut self, expression: &ConditionalExpr, world: &World) -> Option<bool> {
        if let ConditionalExpr::Binary(both) = expression
            && let (ConditionalExpr::Word(left), ConditionalExpr::Pattern(right)) = (&*both.left, &*both.right)
        {
            let value = self.unsplit(left, world);
            return self.matches(&value, right).map(|matches| matches != (both.op == ConditionalBinaryOp::PatternNe));
        }
        let text = expression.span().slice(&self.source);
        let is_arithmetic = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"].iter().any(|op| text.contains(op));
        let mut pending = vec![expression];
        while let Some(expression) = pending.pop() {
            match expression {
                ConditionalExpr::Binary(both) => pending.extend([&*both.left, &*both.right]),
                ConditionalExpr::Unary(unary) => pending.push(&unary.expr),
                ConditionalExpr::Parenthesized(inner) => pending.push(&inner.expr),
                ConditionalExpr::Word(word) => {
                    // bash evaluates such an operand as arithmetic, which can run commands.
                    match self.unsplit(word, world).filter(|_| is_arithmetic) {
                        Some(value) if value.contains('[') => self.doubt("it evaluates text as arithmetic"),
                        Some(value) if value.parse::<i64>().is_ok() => {}
                        _ if is_arithmetic => self.doubt_reads("it compares numbers that are not known until it runs"),
                        _ => {}
                    }
                }
                other => self.inert(other.span()),
            }
        }
        None
    }
}
