//! Finding a file's mutants: one walk over its syntax tree, steered by the language's table.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::Mutant;
use super::Operator::{self, Arithmetic, Boundary, Comparison, Condition, Constant, Logic, Return, Statement};
use super::languages::{Language, lists};
use crate::project::RepoPath;
use crate::syntax;

/// The largest file that is mutated.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Code nested deeper in the syntax tree is left alone.
const MAX_DEPTH: usize = 200;
/// Of a longer literal only the first and last entries are mutated, or its data would crowd the logic out of a sample.
const MAX_TABLE_ENTRIES: usize = 8;
/// Types, names of keys and tuple fields, and the module that an export comes from.
const SKIPPED_FIELDS: &str = "type return_type result field key source";

/// Each `old:new` is one mutant of that token.
const SWAPS: [(Operator, &str); 4] = [
    (Comparison, "==:!= !=:== <:>= <=:> >:<= >=:<"),
    (Boundary, "<:<= <=:< >:>= >=:> ..=:.."),
    (
        Arithmetic,
        "+:- -:+ *:/ /:* //:* %:/ **:* <<:>> >>:<< &:| |:& ^:& ++:-- --:++ \
         +=:-= -=:+= *=:/= /=:*= //=:*= %=:/= <<=:>>= >>=:<<= &=:|= |=:&= ^=:&=",
    ),
    (Logic, "&&:|| ||:&& and:or or:and &&=:||= ||=:&&="),
];

/// Every mutant of the text, in its order. `None` for a language without a table.
/// `tail` is the length of the protected tail, in bytes.
pub fn mutants(path: &RepoPath, text: &str, tail: usize) -> Option<Vec<Mutant>> {
    let (language, tree) = (Language::of(path)?, syntax::parse(path.extension(), text)?);
    let mut walk = Walk { language, text, tree: &tree, found: Vec::new() };
    walk.visit(tree.root_node(), Place::default());
    let mut found = walk.found;
    found.retain(|mutant| mutant.range.end <= text.len().saturating_sub(tail));
    found.sort_by(|one, other| identity(one).cmp(&identity(other)));
    found.dedup_by(|one, other| identity(one) == identity(other));
    Some(found)
}

fn identity(mutant: &Mutant) -> (usize, usize, &str) {
    (mutant.range.start, mutant.range.end, &mutant.replacement)
}

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    depth: usize,
    function: Option<Node<'a>>,
    is_message: bool,
}

struct Walk<'a> {
    language: &'static Language,
    text: &'a str,
    tree: &'a Tree,
    found: Vec<Mutant>,
}

fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

impl<'a> Walk<'a> {
    fn source(&self, node: Node<'_>) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn starts_with_any(&self, node: Node<'_>, starts: &[&str]) -> bool {
        // A file or a block starts with the text of its first statement.
        let is_body = lists("module program source_file block statement_list", node.kind());
        !is_body && starts.iter().any(|start| self.source(node).starts_with(start))
    }

    fn add(&mut self, operator: Operator, node: Node<'_>, replacement: &str) {
        let range: Range<usize> = node.byte_range();
        if self.source(node) != replacement && !node.has_error() {
            self.found.push(Mutant {
                line: node.start_position().row + 1,
                operator,
                original: self.source(node).to_owned(),
                replacement: replacement.to_owned(),
                symbol: syntax::symbol_at(self.tree, self.text, range.start),
                range,
            });
        }
    }

    fn visit(&mut self, node: Node<'a>, outer: Place<'a>) {
        let (language, kind) = (self.language, node.kind());
        if outer.depth > MAX_DEPTH || self.is_skipped(node, outer) {
            return;
        }
        let place = Place {
            depth: outer.depth + 1,
            function: if lists(language.functions, kind) { Some(node) } else { outer.function },
            is_message: outer.is_message || self.is_message(node),
        };
        self.swap_operators(node);
        self.drop_unary(node);
        self.change_constant(node, place);
        self.force_condition(node);
        self.empty_return(node, place);
        self.drop_statement(node, place);

        let mut children = parts(node);
        if lists(language.tables, kind) && children.len() > MAX_TABLE_ENTRIES {
            children.drain(1..children.len() - 1);
        }
        let skipped: Vec<Node<'_>> =
            SKIPPED_FIELDS.split(' ').filter_map(|name| node.child_by_field_name(name)).collect();
        let mut is_inline_test = false;
        for child in children.into_iter().filter(|child| !skipped.contains(child)) {
            if child.kind() == "attribute_item" {
                is_inline_test |= marks_test(self.source(child));
            } else if !std::mem::take(&mut is_inline_test) {
                self.visit(child, place);
            }
        }
    }

    fn is_skipped(&self, node: Node<'_>, outer: Place<'_>) -> bool {
        let field = |name| node.child_by_field_name(name).map_or("", |child| self.source(child));
        match node.kind() {
            // A docstring, or a directive such as "use strict".
            "expression_statement" if self.is_string(node.named_child(0)) => true,
            "function_definition" if outer.depth == 1 && field("name").starts_with("test_") => true,
            "class_definition" if field("superclasses").contains("TestCase") => true,
            "assignment" if field("type").ends_with("TypeAlias") => true,
            kind => {
                node.is_error()
                    || lists(self.language.skipped, kind)
                    || self.starts_with_any(node, self.language.skipped_starts)
            }
        }
    }

    fn is_string(&self, node: Option<Node<'_>>) -> bool {
        node.is_some_and(|node| lists(self.language.strings, node.kind()) || node.kind() == "concatenated_string")
    }

    fn is_message(&self, node: Node<'_>) -> bool {
        let is_expectation = node.kind() == "arguments"
            && [".expect", ".context"].iter().any(|method| self.text[..node.start_byte()].ends_with(method));
        is_expectation || self.starts_with_any(node, self.language.message_starts)
    }

    fn swap_operators(&mut self, node: Node<'_>) {
        if !lists(self.language.operations, node.kind()) {
            return;
        }
        // Arithmetic on text fails for its types alone, which tests nothing.
        let joins_text = parts(node).into_iter().any(|operand| self.is_string(Some(operand)));
        for token in node.children(&mut node.walk()).filter(|child| !child.is_named()) {
            let shared = SWAPS.iter().flat_map(|(operator, swaps)| {
                swaps.split(' ').filter_map(move |swap| Some((*operator, swap.split_once(':')?)))
            });
            let own = self.language.opposites.iter().map(|swap| (Comparison, *swap));
            // `a..` has no inclusive form.
            let inclusive = token.next_sibling().map(|_| (Boundary, ("..", "..=")));
            for (operator, (old, new)) in shared.chain(own).chain(inclusive) {
                if old == token.kind() && !(operator == Arithmetic && joins_text) {
                    self.add(operator, token, new);
                }
            }
        }
    }

    fn drop_unary(&mut self, node: Node<'_>) {
        if lists(self.language.unary, node.kind())
            && let (Some(token), Some(operand)) = (node.child(0), parts(node).pop())
        {
            match token.kind() {
                "!" | "not" => self.add(Logic, node, self.source(operand)),
                "-" | "~" => self.add(Arithmetic, node, self.source(operand)),
                _ => {}
            }
        }
    }

    fn change_constant(&mut self, node: Node<'_>, place: Place<'_>) {
        let (language, source) = (self.language, self.source(node));
        let changed = match node.kind() {
            "true" | "false" | "boolean_literal" => {
                Some(language.truth[usize::from(source == language.truth[0])].into())
            }
            kind if lists(language.numbers, kind) => another_number(source),
            kind if lists(language.strings, kind) && !place.is_message => another_string(source),
            _ => None,
        };
        if let Some(changed) = changed {
            self.add(Constant, node, &changed);
        }
    }

    fn force_condition(&mut self, node: Node<'_>) {
        let is_loop = lists(self.language.loops, node.kind());
        if !is_loop && !lists(self.language.branches, node.kind()) {
            return;
        }
        let condition = match node.kind() {
            "conditional_expression" => parts(node).get(1).copied(),
            "if_clause" => parts(node).pop(),
            _ => node.child_by_field_name("condition"),
        };
        let inside_brackets = |outer| parts(outer).pop().filter(|_| outer.kind() == "parenthesized_expression");
        let Some(condition) = condition.map(|outer| inside_brackets(outer).unwrap_or(outer)) else { return };
        let source = self.source(condition);
        // The code below needs the names that such a condition binds.
        let binds = lists("let_condition let_chain empty_statement", condition.kind()) || source.contains(":=");
        if !binds && !self.language.truth.contains(&source) {
            // A loop that never ends would only be a slow way to a timeout.
            for forced in &self.language.forced[usize::from(is_loop)..] {
                self.add(Condition, condition, &forced.replace("{}", source));
            }
        }
    }

    fn empty_return(&mut self, node: Node<'_>, place: Place<'_>) {
        let Some(function) = place.function else { return };
        let declared = function.child_by_field_name("return_type").or(function.child_by_field_name("result"));
        let returned = match node.kind() {
            "return_statement" | "return_expression" => parts(node).pop(),
            "function_item" if declared.is_some() => {
                node.child_by_field_name("body").and_then(|body| parts(body).pop())
            }
            "arrow_function" | "lambda" => {
                node.child_by_field_name("body").filter(|body| body.kind() != "statement_block")
            }
            _ => None,
        };
        let Some(returned) = returned.filter(|value| !self.source(*value).ends_with(';')) else { return };
        if function.child_by_field_name("result").is_none() {
            return self.empty_value(returned, declared.map_or("", |declared| self.source(declared)));
        }
        // Go returns a list of values, each with a type of its own.
        let types = match declared {
            Some(list) if list.kind() == "parameter_list" => {
                parts(list).iter().filter_map(|entry| entry.child_by_field_name("type")).collect()
            }
            single => Vec::from_iter(single),
        };
        if types.len() == parts(returned).len() {
            for (value, declared) in parts(returned).into_iter().zip(types) {
                self.empty_value(value, self.source(declared));
            }
        }
    }

    fn empty_value(&mut self, value: Node<'_>, declared: &str) {
        const EMPTY: &str = "None nil null undefined () Ok(()) Vec::new() String::new() vec![] Self::default()";
        let source = self.source(value);
        let is_constant = self.language.truth.contains(&source)
            || lists(self.language.numbers, value.kind())
            || lists(self.language.strings, value.kind());
        let generics_start = declared.find('<').unwrap_or(0);
        let unqualified = declared[..generics_start].rfind("::").map_or(declared, |at| &declared[at + 2..]);
        let known = self.language.empty_values.iter().find(|(start, _)| unqualified.starts_with(start));
        if let Some((_, empty)) = known.filter(|_| !is_constant && !lists(EMPTY, source)) {
            // In `return(x)` nothing else parts the value from the keyword.
            let gap = if self.text[..value.start_byte()].ends_with("return") { " " } else { "" };
            self.add(Return, value, &format!("{gap}{}", empty.replace("{}", declared)));
        }
    }

    fn drop_statement(&mut self, node: Node<'_>, place: Place<'_>) {
        if !node.kind().ends_with("_statement") {
            return;
        }
        let inner = node.named_child(0).filter(|_| node.kind() == "expression_statement").unwrap_or(node);
        let is_early_return = lists("return return;", self.source(node))
            && node.parent().and_then(|body| body.parent()) != place.function;
        // Without the first assignment to a name, its next use fails whatever the tests assert.
        let is_definition = inner.kind().starts_with("assignment")
            && inner.child_by_field_name("left").is_some_and(|left| match place.function {
                None => true,
                Some(_) if inner.kind() != "assignment" || lists("attribute subscript", left.kind()) => false,
                Some(function) => self.text[function.start_byte()..node.start_byte()]
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .all(|word| word != self.source(left)),
            });
        let is_in_heading = node.parent().is_some_and(|parent| {
            parent.kind() == "for_clause" || parent.child_by_field_name("initializer") == Some(node)
        });
        if is_early_return || (lists(self.language.droppable, inner.kind()) && !is_definition && !is_in_heading) {
            self.add(Statement, node, self.language.empty_statement);
        }
    }
}

fn marks_test(attribute: &str) -> bool {
    let mut words = attribute.split('"').step_by(2).flat_map(|code| code.split(|c: char| !c.is_alphanumeric()));
    words.any(|word| lists("test rstest bench", word)) && !attribute.contains("not(") && !attribute.contains("cfg_attr")
}

/// One more than a decimal number; in another base, the number with its last bit flipped.
fn another_number(literal: &str) -> Option<String> {
    let is_hex = literal.starts_with("0x") || literal.starts_with("0X");
    if is_hex || ["0b", "0B", "0o", "0O"].iter().any(|prefix| literal.starts_with(prefix)) {
        let digits = literal[2..].split(|c: char| !c.is_ascii_hexdigit() && c != '_').next()?.trim_end_matches('_');
        let last = 2 + digits.len().checked_sub(1)?;
        let flipped = u8::from_str_radix(&literal[last..=last], 16).ok()? ^ 1;
        return Some(format!("{}{flipped:x}{}", &literal[..last], &literal[last + 1..]));
    }
    let (digits, rest) =
        literal.split_at(literal.find(|c: char| !c.is_ascii_digit() && c != '_').unwrap_or(literal.len()));
    Some(format!("{}{rest}", format!("0{}", digits.replace('_', "")).parse::<u128>().ok()?.checked_add(1)?))
}

/// Empties a string, or fills an empty one. Its prefix and quotes stay.
fn another_string(literal: &str) -> Option<String> {
    let opening = literal.find(['"', '\'', '`'])?;
    let quote = &literal[opening..=opening];
    let closing = literal.rfind(quote)?;
    let filling = if literal[opening..closing].replace(quote, "").is_empty() { "mutant" } else { "" };
    Some(format!("{}{filling}{}", &literal[..=opening], &literal[closing..]))
}

#[cfg(test)]
mod tests;
