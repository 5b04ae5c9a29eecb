//! Just enough tokenising of Python, JavaScript and their like to tell code from strings and comments.

use crate::shell::expand::UNKNOWN_TEXT;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    Name(&'a str),
    Text(String),
    Mark(char),
}

/// `comment` is `#`, or `/` for languages with `//` and `/* */`.
pub fn scan(code: &str, comment: char) -> Vec<Token<'_>> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let (mut tokens, mut rest, mut depth) = (Vec::new(), code, 0_usize);
    while let Some(c) = rest.chars().next() {
        let length = if (c == '#' && comment == '#') || (comment == '/' && rest.starts_with("//")) {
            rest.find('\n').unwrap_or(rest.len())
        } else if comment == '/' && rest.starts_with("/*") {
            rest.find("*/").map_or(rest.len(), |end| end + 2)
        } else if comment == '/' && c == '/' && matches!(tokens.last(), Some(Token::Mark('(' | ',' | '='))) {
            // A regex literal may hold a lone quote.
            tokens.push(Token::Text(UNKNOWN_TEXT.to_owned()));
            string(rest, c).1
        } else if is_name(c) {
            let name = &rest[..rest.find(|c| !is_name(c)).unwrap_or(rest.len())];
            let is_prefix =
                matches!(name, "r" | "b" | "f" | "u" | "rb" | "br") && rest[name.len()..].starts_with(['"', '\'']);
            if !is_prefix {
                tokens.push(Token::Name(name));
            }
            name.len()
        } else if matches!(c, '"' | '\'' | '`') {
            let (text, length) = string(rest, c);
            tokens.push(Token::Text(text));
            length
        } else {
            depth = depth.saturating_add_signed(isize::from("([".contains(c)) - isize::from(")]".contains(c)));
            if !c.is_whitespace() || (c == '\n' && depth == 0) {
                tokens.push(Token::Mark(c));
            }
            c.len_utf8()
        };
        rest = &rest[length..];
    }
    tokens
}

/// The value and length of the string literal that opens `code`.
fn string(code: &str, quote: char) -> (String, usize) {
    let triple = quote.to_string().repeat(3);
    let fence = if code.starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let (mut text, mut chars) = (String::new(), code.char_indices().skip(fence.len()));
    while let Some((at, c)) = chars.next() {
        match c {
            _ if code[at..].starts_with(fence) => return (text, at + fence.len()),
            '\n' if fence.len() == 1 && quote != '`' => return (text, at),
            '\\' => match chars.next() {
                Some((_, 'n')) => text.push('\n'),
                Some((_, escaped)) if !escaped.is_alphanumeric() => text.push(escaped),
                _ => text.push_str(UNKNOWN_TEXT),
            },
            _ => text.push(c),
        }
    }
    (text, code.len())
}
