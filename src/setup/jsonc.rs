//! Edits to JSON with comments. Each one splices the text, so every other byte stays.

use std::ops::Range;

use anyhow::{Context, Result};
use jsonc_parser::ast::{Object, ObjectProp};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseResult, parse_to_ast};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use crate::project::text::line_ending;

const BLANKS: [char; 2] = [' ', '\t'];

fn parse(text: &str) -> Result<ParseResult<'_>> {
    let options = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    Ok(parse_to_ast(text, &options, &Default::default())?)
}

fn is_comment(token: &TokenAndRange) -> bool {
    matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}

/// Whether it is an object with neither an entry nor a comment.
pub fn is_bare(text: &str) -> bool {
    text.split_whitespace().collect::<String>() == "{}"
}

fn spliced(text: &str, range: Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..];
    &line[..line.len() - line.trim_start_matches(BLANKS).len()]
}

/// Sets the value at a path of keys.
pub fn set(text: &str, keys: &[&str], value: &Value) -> Result<String> {
    let (parsed, newline) = (parse(text)?, line_ending(text.as_bytes()));
    let Some(root) = &parsed.value else {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
        return set(&format!("{text}{gap}{{}}{newline}"), keys, value);
    };
    let first = root.as_object().and_then(|top| top.properties.first());
    let step = first.map(|first| indent_at(text, first.start())).filter(|step| !step.is_empty()).unwrap_or("  ");
    let layout = Layout { text, newline, step };
    let mut within = root;
    for (depth, key) in keys.iter().enumerate() {
        let object = within
            .as_object()
            .with_context(|| format!("`{}` has no place, since a value above it is not an object", keys.join(".")))?;
        // Of a key that is written twice, the last counts.
        let Some(entry) = object.properties.iter().rfind(|entry| entry.name.as_str() == *key) else {
            let nested = keys[depth + 1..].iter().rfold(value.clone(), |inner, key| json!({*key: inner}));
            return layout.append(parsed.tokens.as_deref().unwrap_or_default(), object, key, &nested);
        };
        within = &entry.value;
    }
    Ok(spliced(text, within.start()..within.end(), &layout.render(value, indent_at(text, within.start()))?))
}

/// A text, and how it breaks and indents its lines.
struct Layout<'a> {
    text: &'a str,
    newline: &'a str,
    step: &'a str,
}

impl Layout<'_> {
    fn render(&self, value: &Value, indent: &str) -> Result<String> {
        let mut bytes = Vec::new();
        value.serialize(&mut Serializer::with_formatter(
            &mut bytes,
            PrettyFormatter::with_indent(self.step.as_bytes()),
        ))?;
        Ok(String::from_utf8(bytes)?.replace('\n', &format!("{}{indent}", self.newline)))
    }

    fn append(&self, tokens: &[TokenAndRange], object: &Object, key: &str, value: &Value) -> Result<String> {
        let (Self { text, newline, step }, key, close) = (self, json!(key), object.end() - 1);
        let (outer, last) = (indent_at(text, object.start()), object.properties.last());
        let indent = last.map_or_else(|| format!("{outer}{step}"), |last| indent_at(text, last.start()).to_owned());
        let on_own_line = format!("{newline}{indent}{key}: {}", self.render(value, &indent)?);
        if is_bare(&text[object.start()..object.end()]) {
            return Ok(spliced(text, object.start() + 1..close, &format!("{on_own_line}{newline}{outer}")));
        }
        let before = || tokens.iter().take_while(|token| token.start() < close);
        let end = before().last().map_or(close, Ranged::end);
        let (at, entry) = match text[end..close].find(['\r', '\n']) {
            Some(blanks) => (end + blanks, on_own_line),
            None => (end, format!(" {key}: {value}")),
        };
        let has_comma = before().filter(|token| !is_comment(token)).last().is_some_and(|end| end.token == Token::Comma);
        let longer = spliced(text, at..at, &format!("{entry}{}", if has_comma { "," } else { "" }));
        Ok(match last.filter(|_| !has_comma) {
            Some(last) => spliced(&longer, last.end()..last.end(), ","),
            None => longer,
        })
    }
}

/// The first wanted entry at a path of keys, with the object that holds it.
fn find<'a>(
    object: &'a Object<'a>,
    keys: &[&str],
    is_wanted: &dyn Fn(&ObjectProp) -> bool,
) -> Option<(&'a Object<'a>, &'a ObjectProp<'a>)> {
    let (key, below) = keys.split_first()?;
    object.properties.iter().filter(|entry| entry.name.as_str() == *key).find_map(|entry| match below {
        [] => is_wanted(entry).then_some((object, entry)),
        _ => find(entry.value.as_object()?, below, is_wanted),
    })
}

/// Removes each entry at a path of keys whose value's text is wanted. Comments stay, also those inside it.
pub fn remove(text: &str, keys: &[&str], is_wanted: fn(&str) -> bool) -> Result<String> {
    let parsed = parse(text)?;
    let top = parsed.value.as_ref().and_then(|root| root.as_object());
    let found = top.and_then(|top| find(top, keys, &|entry| is_wanted(&text[entry.value.start()..entry.end()])));
    let Some((object, entry)) = found else { return Ok(text.to_owned()) };
    let tokens = parsed.tokens.as_deref().unwrap_or_default();
    let code = || tokens.iter().filter(|token| !is_comment(token));
    let is_comma = |token: &&TokenAndRange| token.token == Token::Comma;
    let comma_after = code().find(|token| token.start() >= entry.end()).filter(is_comma);
    let is_last = object.properties.last().is_some_and(|last| last.start() == entry.start());
    let comma_before = code()
        .rfind(|token| token.end() <= entry.start())
        .filter(is_comma)
        .filter(|_| is_last && comma_after.is_none());

    let span = entry.start()..comma_after.map_or(entry.end(), Ranged::end);
    let inside: Vec<_> = tokens.iter().filter(|token| span.contains(&token.start())).collect();
    let runs = inside.split(|token| is_comment(token)).filter_map(|run| Some(run.first()?.start()..run.last()?.end()));
    let mut shorter = runs.rev().fold(text.to_owned(), |text, run| spliced(&text, with_blanks(&text, run), ""));
    if let Some(comma) = comma_before {
        shorter.remove(comma.start());
    }
    let rest = object.start()..object.end() - (text.len() - shorter.len());
    if is_bare(&shorter[rest.clone()]) {
        shorter.replace_range(rest, "{}");
    }
    remove(&shorter, keys, is_wanted)
}

/// The range with the blanks on one side of it, or with its lines if it has them to itself.
fn with_blanks(text: &str, range: Range<usize>) -> Range<usize> {
    let (before, after) = (text[..range.start].trim_end_matches(BLANKS), text[range.end..].trim_start_matches(BLANKS));
    match after.strip_prefix("\r\n").or_else(|| after.strip_prefix('\n')) {
        Some(below) if before.ends_with('\n') => before.len()..text.len() - below.len(),
        None if before.ends_with(['\n', '{']) => range.start..text.len() - after.len(),
        _ => before.len()..range.end,
    }
}
