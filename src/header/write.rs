//! Putting a header into a file's text, and taking it out.

use std::fmt::Write;

use bstr::ByteSlice;

use super::comment::{self, Comment};
use super::{Header, Located, Product, hash, preamble};
use crate::project::text;

/// A file's new text and its header.
pub struct Stamped {
    pub text: Vec<u8>,
    pub header: Header,
    /// The format has no comments, so the header belongs in the stamp file.
    pub is_outside: bool,
}

/// The text without its header.
pub fn strip(name: &str, text: &[u8]) -> Vec<u8> {
    match Located::find(name, text) {
        Some(found) => [&text[..found.lines.start], &text[found.lines.end..]].concat(),
        None => text.to_vec(),
    }
}

/// Stamps `plain`, a text without a header. `inputs` holds everything but the hashes of the text
/// itself; `tail_length` is the number of bytes at the end that people may edit.
pub fn stamp(name: &str, plain: &[u8], product: Product, inputs: &Header, tail_length: Option<usize>) -> Stamped {
    let syntax = comment::for_file(name, plain.strip_prefix(text::BOM).unwrap_or(plain));
    let ending = text::line_ending(plain);
    let (above, body) = plain.split_at(if syntax.is_some() { preamble::length(name, plain) } else { 0 });
    let has_preamble = !text::normalise(above).is_empty();
    let above = [above, if has_preamble && !above.ends_with(b"\n") { ending.as_bytes() } else { b"" }].concat();
    // gofmt wants a blank line below build constraints.
    let lacks_gap = name.ends_with(".go") && above.lines().next_back().is_some_and(|last| last.starts_with(b"//"));
    let above = [&above[..], if lacks_gap { ending.as_bytes() } else { b"" }].concat();
    // Without a blank line, Go takes the header for the package's documentation, prose runs into
    // it, and a first line that looks like a field becomes one.
    let is_sensitive = [".go", ".rst", ".mdx"].iter().any(|extension| name.ends_with(extension));
    let needs_gap = syntax.is_some()
        && body.lines().next().is_some_and(|line| !line.is_empty() && (is_sensitive || Located::is_field_line(line)));
    let body = [if needs_gap { ending.as_bytes() } else { b"" }, body].concat();
    let managed_length = tail_length.and_then(|tail| body.len().checked_sub(tail)).filter(|&length| length > 0);
    let managed = &body[..managed_length.unwrap_or(body.len())];

    let mut header = inputs.clone();
    let body_hash = Some(hash::of(managed));
    (header.output_hash, header.tests_hash) = match product {
        Product::Source => (body_hash, None),
        Product::Tests => (None, body_hash),
    };
    header.preamble_hash = has_preamble.then(|| hash::of(&above));
    let header_lines = syntax.map_or(0, |_| 3 + usize::from(!header.concrete_manifest.is_empty()));
    header.managed_end_line = managed_length
        .map(|_| above.lines().count() * usize::from(has_preamble))
        .map(|lines_above| lines_above + header_lines + managed.lines().count() + 1);

    let Some(mut syntax) = syntax else { return Stamped { text: plain.to_vec(), header, is_outside: true } };
    let is_php = name.ends_with(".php") || name.ends_with(".phtml");
    if is_php && syntax.open == "//" && !text::normalise(&above).lines().any(preamble::opens_php) {
        syntax = comment::PHP_OUTSIDE_CODE;
    }
    let text = [&above, render(&header, syntax, ending).as_bytes(), &body].concat();
    Stamped { text, header, is_outside: false }
}

fn render(header: &Header, syntax: Comment, ending: &str) -> String {
    let dash = if syntax.is_xml { "—" } else { "--" };
    let fields = [
        ("spec-hash", &header.spec_hash),
        ("output-hash", &header.output_hash),
        ("principles-hash", &header.principles_hash),
        ("generated", &header.generated),
        ("tests-hash", &header.tests_hash),
        ("preamble-hash", &header.preamble_hash),
    ];
    let fields: Vec<_> = fields.iter().filter_map(|(key, value)| Some(format!("{key}:{}", value.as_ref()?))).collect();
    let mut lines = vec![
        format!("@unslop-managed {dash} do not edit directly. Edit {} instead.", encode(&header.spec, "")),
        fields.join(" "),
    ];
    if !header.concrete_manifest.is_empty() {
        let entries = header.concrete_manifest.iter().map(|(path, hash)| format!("{}:{hash}", encode(path, ",")));
        lines.push(format!("concrete-manifest:{}", entries.collect::<Vec<_>>().join(",")));
    }
    lines.extend(header.managed_end_line.map(|line| format!("managed-end-line:{line}")));

    let gap = if syntax.close.is_empty() { "" } else { " " };
    lines.iter().map(|line| format!("{} {line}{gap}{}{ending}", syntax.open, syntax.close)).collect()
}

/// Percent-encodes whatever could end a comment or mean something inside one, such as `*/`, `--`,
/// Java's `\u` or Python's `coding:`.
fn encode(path: &str, also: &str) -> String {
    let mut encoded = String::new();
    for c in path.chars() {
        let is_risky = c.is_control() || "%\\*?<>{}\":=\u{2028}\u{2029}".contains(c) || also.contains(c);
        if is_risky || (c == '-' && encoded.ends_with('-')) {
            for byte in c.to_string().bytes() {
                write!(encoded, "%{byte:02X}").expect("writing to a string cannot fail");
            }
        } else {
            encoded.push(c);
        }
    }
    encoded
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inputs() -> Header {
        Header { spec: "a-b--c.spec.md".into(), spec_hash: Some("s".into()), ..Header::default() }
    }

    #[test]
    fn a_blank_line_keeps_the_header_from_what_would_run_into_it() {
        let cases = [
            ("a.go", "package a\n", true),
            ("a.go", "\npackage a\n", false),
            ("a.py", "# generated:by-hand\n", true),
            ("a.py", "x = 1\n", false),
        ];
        for (name, plain, has_gap) in cases {
            let stamped = stamp(name, plain.as_bytes(), Product::Source, &inputs(), None);
            assert_eq!(strip(name, &stamped.text), ["\n".repeat(has_gap.into()), plain.to_owned()].concat().as_bytes());
        }
    }

    #[test]
    fn the_tail_is_found_again_below_any_preamble_and_header() {
        let inherited = Header { concrete_manifest: [("b.impl.md".into(), "h".into())].into(), ..inputs() };
        for (above, inputs) in [("", inputs()), ("#!/bin/sh\n", inputs()), ("\u{feff}", inherited)] {
            let plain = format!("{above}own\ntail\n");
            let text = stamp("a.sh", plain.as_bytes(), Product::Source, &inputs, Some("tail\n".len())).text;
            let start = Located::find("a.sh", &text).unwrap().tail_start(&text).unwrap();
            assert_eq!(text[start..].as_bstr(), "tail\n", "{plain}");
        }
        assert_eq!(stamp("a.sh", b"all\n", Product::Source, &inputs(), Some(4)).header.managed_end_line, None);
    }

    #[test]
    fn of_dashes_only_a_second_in_a_row_is_encoded() {
        assert_eq!(encode(&inputs().spec, ""), "a-b-%2Dc.spec.md");
    }
}
