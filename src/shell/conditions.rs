//! Tests whose outcome is plain, so that `[ "$f" = keep.py ] || rm "$f"` is not taken to remove `keep.py`.

use shuck_ast::{ConditionalBinaryExpr, ConditionalBinaryOp, ConditionalExpr, ConditionalUnaryOp, Pattern};

use super::commands::Call;
use super::interpreter::Interpreter;
use super::pattern::{self, Dialect};
use super::world::World;
use super::{Arg, glob};

impl Interpreter {
    /// The outcome of `test` or `[` on known strings, or on whether a file exists.
    pub fn test(&mut self, call: &Call<'_>) -> Option<bool> {
        // `test -v 'a[$(…)]'` runs the substitution.
        if call.words.iter().any(|word| word.as_deref().is_none_or(|word| word == "-v")) {
            self.doubt_reads("it tests something that is not known until it runs");
        }
        let words: Vec<&str> = call.words.iter().map(Option::as_deref).collect::<Option<_>>()?;
        match *if call.name == "[" { words.strip_suffix(&["]"])? } else { &words } {
            [left, "=" | "==", right] => Some(left == right),
            [left, "!=", right] => Some(left != right),
            ["!", kind, operand] => self.unary(kind, operand, call.world).map(|holds| !holds),
            [kind, operand] => self.unary(kind, operand, call.world),
            _ => None,
        }
    }

    fn unary(&self, kind: &str, operand: &str, world: &World) -> Option<bool> {
        let path = || {
            let path = world.path(operand).filter(|_| !operand.is_empty())?;
            (!self.disk.is_disturbed(&path) && self.disk.detour(&path).is_none()).then_some(path)
        };
        match kind {
            "-z" | "-n" => Some(operand.is_empty() == (kind == "-z")),
            "-e" => Some(path()?.exists()),
            "-f" => Some(path()?.is_file()),
            "-d" => Some(path()?.is_dir()),
            "-L" | "-h" => Some(path()?.is_symlink()),
            _ => None,
        }
    }

    /// Whether the value matches a pattern that has no expansions.
    pub fn matches(&mut self, value: &Arg, pattern: &Pattern) -> Option<bool> {
        self.inert(pattern.span);
        let (value, written) = (value.as_deref()?, pattern.span.slice(&self.source));
        let quote = if written.contains('"') { '"' } else { '\'' };
        let pieces: Vec<&str> = written.split(quote).collect();
        let is_plain = |(index, piece): (usize, &&str)| {
            let is_quoted = index % 2 == 1;
            !(piece.contains(['$', '`', '\'', '\\', '(', '[', '~']) || (is_quoted && piece.contains(['*', '?'])))
        };
        (!written.is_empty() && pieces.iter().enumerate().all(is_plain)).then(|| glob::matches(&pieces.concat(), value))
    }

    /// Evaluates `[[ … ]]` for its effects, and gives its outcome if that is plain.
    pub fn condition(&mut self, expression: &ConditionalExpr, world: &World) -> Option<bool> {
        self.nested(|this| match expression {
            ConditionalExpr::Parenthesized(inner) => this.condition(&inner.expr, world),
            ConditionalExpr::Binary(both) => this.comparison(both, world),
            ConditionalExpr::Unary(unary) if unary.op == ConditionalUnaryOp::Not => {
                this.condition(&unary.expr, world).map(|holds| !holds)
            }
            ConditionalExpr::Unary(unary) => {
                let operand = this.operand(&unary.expr, unary.op == ConditionalUnaryOp::VariableSet, world)?;
                this.unary(unary.op.as_str(), &operand, world)
            }
            _ => this.operand(expression, false, world).map(|text| !text.is_empty()),
        })?
    }

    fn comparison(&mut self, both: &ConditionalBinaryExpr, world: &World) -> Option<bool> {
        use ConditionalBinaryOp::{And, Or, PatternNe};
        if matches!(both.op, And | Or) {
            let decisive = both.op == Or;
            let sides = [&both.left, &both.right].map(|side| self.condition(side, world));
            return if sides.contains(&Some(decisive)) { Some(decisive) } else { sides[0].and(sides[1]) };
        }
        let is_arithmetic = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"].contains(&both.op.as_str());
        let left = self.operand(&both.left, is_arithmetic, world);
        if let ConditionalExpr::Pattern(pattern) = &*both.right {
            return self.matches(&left, pattern).map(|matches| matches != (both.op == PatternNe));
        }
        self.operand(&both.right, is_arithmetic, world);
        let ConditionalExpr::Regex(regex) = &*both.right else { return None };
        let written = regex.span.slice(&self.source);
        let left =
            left.filter(|left| !left.contains('\n') && !written.trim_end_matches('$').contains(['$', '`', '"', '\'']))?;
        Some(pattern::Pattern::any_of(&[written], Dialect::Extended)?.compile()?.is_match(left.as_bytes()))
    }

    fn operand(&mut self, expression: &ConditionalExpr, is_arithmetic: bool, world: &World) -> Arg {
        let ConditionalExpr::Word(word) = expression else {
            self.inert(expression.span());
            return None;
        };
        let value = self.unsplit(word, world);
        // bash evaluates such an operand as arithmetic, which can run commands.
        match &value {
            _ if !is_arithmetic => {}
            Some(value) if value.contains('[') => self.doubt("it evaluates text as arithmetic"),
            Some(value) if value.parse::<i64>().is_ok() => {}
            _ => self.doubt_reads("it compares numbers that are not known until it runs"),
        }
        value
    }
}
