//! Finding text that was carried over from one document into another.

use std::collections::HashSet;

use crate::syntax::Symbols;

/// This many words in a row are taken for a copy. Case, punctuation and line breaks do not count.
pub const PASSAGE_WORDS: usize = 12;

/// Each word, with its line.
fn words(text: &str) -> Vec<(String, usize)> {
    let in_line = |(index, line): (usize, &str)| {
        let words = line.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        words.map(|word| (word.to_lowercase(), index + 1)).collect::<Vec<_>>()
    };
    text.lines().enumerate().flat_map(in_line).collect()
}

fn passages(text: &str) -> impl Iterator<Item = (String, usize)> {
    let words = words(text);
    (0..words.len().saturating_sub(PASSAGE_WORDS - 1)).map(move |start| {
        (
            words[start..start + PASSAGE_WORDS].iter().map(|(word, _)| word.as_str()).collect::<Vec<_>>().join(" "),
            words[start].1,
        )
    })
}

/// The first line of `text` that starts a passage of `secret`. One that is made only of the words of `public`, as
/// the rows of a table are, tells nothing new.
pub fn first_shared_line(text: &str, secret: &str, public: &str) -> Option<usize> {
    let known: HashSet<String> = words(public).into_iter().map(|(word, _)| word).collect();
    let is_telling = |passage: &String| passage.split(' ').any(|word| word.len() > 1 && !known.contains(word));
    let forbidden: HashSet<String> = passages(secret).map(|(passage, _)| passage).filter(is_telling).collect();
    passages(text).find(|(passage, _)| forbidden.contains(passage)).map(|(_, line)| line)
}

fn squeezed(text: &str) -> String {
    text.replace(char::is_whitespace, "")
}

/// The numbers of the lines of code that the text repeats, other than declarations and those too short to tell anything.
pub fn copied_lines(text: &str, code: &str) -> Vec<usize> {
    const TELLING_LENGTH: usize = 14;
    const DECLARING: &str =
        "def class fn pub func function export async type interface struct enum trait impl import from use package >>>";
    let is_telling = |line: &str| {
        let first = line.split_whitespace().next().unwrap_or_default();
        let is_constant = first.len() > 1 && first.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        // Parameters and rows of data end in a comma.
        line.split_whitespace().count() >= 3
            && !line.ends_with(',')
            && !is_constant
            && !DECLARING.split(' ').any(|word| word == first)
    };
    let text = squeezed(text);
    let lines =
        code.lines().map(|line| line.trim().trim_start_matches(['#', '/', '*', '"']).trim_end_matches('"').trim());
    let is_copied =
        |line: &str| is_telling(line) && squeezed(line).len() >= TELLING_LENGTH && text.contains(&squeezed(line));
    (1..).zip(lines).filter(|(_, line)| is_copied(line)).map(|(number, _)| number).collect()
}

/// Words, and each mark on its own, with a space on both sides of all.
fn tokens(text: &str) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let spaced: String = text.chars().map(|c| if is_in_word(c) { c.to_string() } else { format!(" {c} ") }).collect();
    spaced.split_whitespace().fold(" ".to_owned(), |all, token| all + token + " ")
}

/// The line, each statement on it, what those test or give, and its comment.
fn pieces(line: &str) -> Vec<&str> {
    const OPENINGS: [&str; 7] = ["else if", "elif", "if", "while", "return", "yield", "assert"];
    let (code, comment) = line.split_once(" # ").or(line.split_once(" // ")).unwrap_or((line, ""));
    let statements = std::iter::once(code).chain(code.split([';', '{', '}']).flat_map(|part| part.split(": ")));
    let mut pieces = vec![comment];
    for statement in
        statements.map(|part| part.trim().trim_end_matches([':', ';', '{']).trim_start_matches(['#', '/']).trim())
    {
        let inner =
            OPENINGS.iter().find_map(|word| statement.strip_prefix(word).filter(|rest| rest.starts_with([' ', '('])));
        let inner = inner.unwrap_or_default().trim();
        pieces.extend([
            statement,
            inner,
            inner.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or_default(),
        ]);
    }
    pieces
}

/// A value is a result that a caller sees, and a few plain words such as `return 0` are also speech.
fn is_telling_code(piece: &str) -> bool {
    const TELLING_LENGTH: usize = 9;
    const VALUES: [&str; 8] = ["none", "null", "nil", "undefined", "true", "false", "ok", "some"];
    let unquoted: String = piece.split(['"', '\'', '`']).step_by(2).collect();
    let is_name = |(word, _): &(String, usize)| {
        !word.starts_with(|c: char| c.is_ascii_digit()) && !VALUES.contains(&word.as_str())
    };
    let operates =
        unquoted.contains(|c| "=+-*/%<>!&|^([.".contains(c)) && tokens(piece).split_whitespace().count() >= 3;
    words(&unquoted).iter().any(is_name)
        && (squeezed(piece).len() >= TELLING_LENGTH || (operates && !piece.starts_with("return")))
}

/// A line or a private name of the code that a short text repeats, and that is not public already.
pub fn quoted_code(text: &str, extension: &str, code: &str, public: &str) -> Option<String> {
    let (given, known) = (tokens(text), tokens(public));
    let mut lines = code.lines().flat_map(pieces);
    let is_repeated =
        |piece: &&str| is_telling_code(piece) && given.contains(&tokens(piece)) && !known.contains(&tokens(piece));
    let is_coined = |name: &&str| name.contains('_') || name.chars().skip(1).any(char::is_uppercase);
    let symbols = Symbols::of(extension, code).unwrap_or_default();
    let names = symbols.names().filter_map(|name| name.rsplit('.').next()).filter(is_coined);
    let private = names.into_iter().find(|name| mentions(text, name) && !mentions(public, name));
    lines.find(is_repeated).or(private).map(|quote| quote.trim().to_owned())
}

/// Whether the text holds the phrase's words in a row.
pub fn mentions(text: &str, phrase: &str) -> bool {
    flat(text).contains(&flat(phrase))
}

/// The words alone, each with a space on both sides.
pub fn flat(text: &str) -> String {
    words(text).into_iter().fold(" ".to_owned(), |flat, (word, _)| flat + &word + " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "Raise the value to the lower end, then cap it at the upper end.";

    #[test]
    fn a_reflowed_copy_is_found_unless_it_is_public() {
        let text = "a: 1\nnotes: >\n  RAISE the value to the\n  lower end; then cap it at the upper end\n";
        assert_eq!(first_shared_line(text, SECRET, ""), Some(3));
        assert_eq!(first_shared_line(text, SECRET, SECRET), None);
        let rules = "(r'(m)an$', r'en'), (r'(p)erson$', r'eople'), (r'(quiz)$', r'zes')";
        assert_eq!(first_shared_line(rules, rules, "| (quiz)$ | zes |\n| (m)an$ | en |\n| (p)erson$ | eople |"), None);
        assert_eq!(first_shared_line("cap it at the upper end", SECRET, ""), None);
    }

    #[test]
    fn a_line_of_code_is_found_however_it_is_spaced_and_a_signature_is_free() {
        let code = "def clamp(value, low, high):\n    # the ends may be swapped here\n    return min(max(value, low), high)\nx = 1\n";
        assert_eq!(
            copied_lines("`def clamp(value, low, high):` does `return min(max(value,low),high)`; x = 1", code),
            [3]
        );
        assert_eq!(copied_lines("- the ends may be\n  swapped here", code), [2]);
    }

    #[test]
    fn a_case_may_name_the_interface_and_nothing_else_of_the_code() {
        let code = "def _pick(n):\n    return max(n, 0) # SECRETWORD\n\ndef fee(n):\n    if n >= LIMIT + 1:\n        return 0\n";
        let quote = |case| quoted_code(case, "py", code, "fee(n)");
        assert_eq!(quote("fee(3) must return 0"), None);
        ["it does return max(n,0)", "when n >= LIMIT+1", "_pick gives 0", "SECRETWORD"]
            .iter()
            .for_each(|case| assert!(quote(case).is_some(), "{case}"));
    }

    #[test]
    fn a_short_statement_is_code_too_and_a_result_is_not() {
        let code = "def f(n):\n    n *= 2\n    while n<9: n+=1\n    if (n % 3) { i++; }\n    return -1\n    return 'unknown value'\n    return a+b\n";
        let quote = |case| quoted_code(case, "py", code, "f(n)");
        ["after n*=2", "as long as n < 9", "`n += 1`", "n % 3 decides", "then i++", "it is a + b"]
            .iter()
            .for_each(|case| assert!(quote(case).is_some(), "{case}"));
        ["f(3) must return -1", "f(4) gives 'unknown value'", "when < 90", "data+bytes"]
            .iter()
            .for_each(|case| assert_eq!(quote(case), None, "{case}"));
    }

    #[test]
    fn a_mention_is_whole_words() {
        assert!(mentions("MUST NOT: Retry\n  forever.", "retry forever"));
        assert!(!mentions("clamp_all", "clamp"));
    }
}
