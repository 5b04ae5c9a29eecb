//! Finding a header in a file, and judging the text that it covers.

use std::ops::Range;

use bstr::ByteSlice;
use percent_encoding::percent_decode_str;

use super::{Header, hash, preamble};
use crate::project::text::BOM;

/// How much of a file is searched for a header when no spec is known to claim it.
pub const HEAD_BYTES: u64 = 16 << 10;

/// How far below its marker a line of hashes is still taken to have been torn from it.
const STRAYED_LINES: usize = 200;

const MARKERS: [&str; 2] = ["@unslop-managed", "@prunejuice-managed"];
const CLOSERS: [&str; 14] =
    ["*/ ?>", "*/}}", "*/}", "*/", "-->", "--}}", "--%>", "*)", "#}", "}}", "%>", "*@", "{% endcomment %}", "?>"];

/// A header, and where it lies in its file.
#[derive(Clone, Debug)]
pub struct Located {
    pub header: Header,
    /// The header's lines. Empty for a stamp that is kept outside the file.
    pub lines: Range<usize>,
    /// Other text was put above the header.
    pub is_displaced: bool,
    /// The header's own lines were edited: split, wrapped, or shared with code. It cannot be replaced safely.
    pub is_damaged: bool,
    /// Where a `managed-end-line` of its own line starts. One tool hashed that line with the body.
    end_line_offset: Option<usize>,
}

impl Located {
    /// A stamp from the stamp file, which covers the whole text.
    pub fn outside(header: Header) -> Self {
        Self { header, lines: 0..0, is_displaced: false, is_damaged: false, end_line_offset: None }
    }

    /// The first header in the text. Away from the top, a marker line counts only above its hashes.
    pub fn find(name: &str, text: &[u8]) -> Option<Self> {
        let mut searched = 0;
        while let Some(hit) = text[searched..].find("-managed") {
            let hit = searched + hit;
            let line_start = text[..hit].rfind_byteset(b"\r\n").map_or(0, |at| at + 1);
            if let Some(mut found) = Self::read_from(text, line_start) {
                let top = preamble::length(name, text).min(found.lines.start);
                found.is_displaced = !text[top..found.lines.start].trim_ascii().is_empty();
                if !found.is_displaced || found.header.spec_hash.is_some() {
                    return Some(found);
                }
            }
            searched = next_line(text, hit).end;
        }
        None
    }

    fn read_from(text: &[u8], start: usize) -> Option<Self> {
        let start = if start == 0 && text.starts_with(BOM) { BOM.len() } else { start };
        let mut line = next_line(text, start);
        let first = text[line.clone()].to_str_lossy();
        let after_marker = MARKERS.iter().find_map(|marker| uncomment(&first)?.strip_prefix(marker))?;
        let named = after_marker.split_once("Edit ").and_then(|(_, rest)| rest.rsplit_once(" instead"));
        let spec = named.map(|(spec, _)| decode(spec.trim())).unwrap_or_default();
        let mut found = Self { lines: line.clone(), ..Self::outside(Header { spec, ..Header::default() }) };
        let is_bare = after_marker.is_empty() || after_marker.trim_start().starts_with(['-', '—']);
        if named.is_none() && !found.take_fields(after_marker) && !is_bare {
            return None;
        }
        found.is_damaged = !is_whole_comment(&first);
        loop {
            line = next_line(text, line.end);
            let content = text[line.clone()].to_str_lossy();
            let lacks_hashes = found.header.spec_hash.is_none();
            // Markdown formatters put a blank line between two comments.
            if lacks_hashes && content.trim().is_empty() && is_hash_line(&text[next_line(text, line.end)]) {
                continue;
            }
            let Some(fields) = uncomment(&content).filter(|fields| found.take_fields(fields)) else {
                found.is_damaged |= lacks_hashes && text[line.start..].lines().take(STRAYED_LINES).any(is_hash_line);
                return Some(found);
            };
            if fields.starts_with("managed-end-line:") {
                found.end_line_offset = Some(line.start);
            }
            found.is_damaged |= !is_whole_comment(&content);
            found.lines.end = line.end;
        }
    }

    pub(super) fn is_field_line(line: &[u8]) -> bool {
        uncomment(&line.to_str_lossy()).is_some_and(|fields| Self::outside(Header::default()).take_fields(fields))
    }

    /// Records a line's fields. `false` if it is not a header line, or repeats one and so belongs to the body.
    fn take_fields(&mut self, line: &str) -> bool {
        let header = &mut self.header;
        if let Some(entries) = line.strip_prefix("concrete-manifest:").filter(|_| header.concrete_manifest.is_empty()) {
            let entries = entries.split(',').filter_map(|entry| entry.trim().rsplit_once(':'));
            header.concrete_manifest = entries.map(|(path, hash)| (decode(path), hash.to_owned())).collect();
            return true;
        }
        if let Some(time) = line.strip_prefix("Generated from spec at ").filter(|_| header.generated.is_none()) {
            header.generated = Some(time.to_owned());
            return true;
        }
        let mut is_header_line = false;
        for word in line.split_whitespace() {
            let (key, value) = word.split_once(':').unwrap_or_default();
            let slot = match key {
                "spec-hash" => &mut header.spec_hash,
                "output-hash" => &mut header.output_hash,
                "tests-hash" => &mut header.tests_hash,
                "principles-hash" => &mut header.principles_hash,
                "preamble-hash" => &mut header.preamble_hash,
                "concrete-deps-hash" => &mut header.concrete_deps_hash,
                "generated" => &mut header.generated,
                "managed-end-line" if header.managed_end_line.is_none() => {
                    header.managed_end_line = value.parse().ok();
                    is_header_line = true;
                    continue;
                }
                _ if is_header_line => continue,
                _ => return false,
            };
            if slot.is_some() && !is_header_line {
                return false;
            }
            *slot = Some(value.to_owned());
            is_header_line = true;
        }
        is_header_line
    }

    /// Where the protected tail starts, if the header declares one below itself.
    pub fn tail_start(&self, text: &[u8]) -> Option<usize> {
        let lines_above = self.header.managed_end_line?.checked_sub(1)?;
        let offset = text.lines_with_terminator().take(lines_above).map(<[u8]>::len).sum();
        (offset > self.lines.end).then_some(offset)
    }

    /// Whether the text that the header covers is as it was stamped.
    pub fn is_intact(&self, text: &[u8]) -> bool {
        let preamble_is_intact = |stored: &String| hash::matches(stored, &text[..self.lines.start]);
        if self.is_displaced || self.is_damaged || !self.header.preamble_hash.as_ref().is_none_or(preamble_is_intact) {
            return false;
        }
        let Some(stored) = self.header.body_hash() else { return true };
        let end = self.tail_start(text).unwrap_or(text.len());
        let body = &text[self.lines.end..end];
        // One tool left out the blank line below the header, and trimmed nothing else.
        let below_blank = body.strip_prefix(b"\n").or(body.strip_prefix(b"\r\n"));
        hash::matches(stored, body)
            || below_blank.is_some_and(|rest| hash::exact(&crate::project::text::normalise(rest)) == stored)
            || self.end_line_offset.is_some_and(|start| hash::matches(stored, &text[start..end]))
    }
}

/// The line that starts at or runs through `start`, with its ending.
fn next_line(text: &[u8], start: usize) -> Range<usize> {
    let end = text[start..].find_byteset(b"\r\n").map_or(text.len(), |at| {
        let at = start + at;
        at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 }
    });
    start..end
}

/// What a comment line says. `None` for any other line.
fn uncomment(line: &str) -> Option<&str> {
    let line = line.trim();
    let wordy_opener = ["@REM", "REM ", "<?php /*", "{% comment %}", "@*"].iter().find_map(|o| line.strip_prefix(o));
    let content = wordy_opener.unwrap_or_else(|| line.trim_start_matches(|c| "#/<!-*;%({'\".\\".contains(c)));
    let closed = CLOSERS.iter().find_map(|closer| content.strip_suffix(closer));
    (content.len() < line.len()).then(|| closed.unwrap_or(content).trim())
}

fn is_hash_line(line: &[u8]) -> bool {
    uncomment(&line.to_str_lossy()).is_some_and(|fields| fields.starts_with("spec-hash:"))
}

/// Whether a comment that needs closing is closed at the end of its line, and no sooner.
fn is_whole_comment(line: &str) -> bool {
    let line = line.trim();
    let needs_closer = ["/*", "<", "(*", "{", "@*"].iter().any(|opener| line.starts_with(opener));
    let ends_early = |content: &str| ["*/", "-->", "*)", "%>", "#}"].iter().any(|closer| content.contains(closer));
    !needs_closer || (CLOSERS.iter().any(|closer| line.ends_with(closer)) && !uncomment(line).is_some_and(ends_early))
}

fn decode(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// Whether git left conflict markers in the text.
pub fn has_merge_conflict(text: &[u8]) -> bool {
    let has_line = |marker: &str| text.find_iter(marker).any(|at| at == 0 || text[at - 1] == b'\n');
    has_line("<<<<<<< ") && has_line("=======") && has_line(">>>>>>> ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const MARKER: &str = "# @unslop-managed -- Edit a.py.spec.md instead\n";

    /// The header, and the text below it.
    fn read(lines: &str) -> (Header, String) {
        let text = format!("{MARKER}{lines}");
        let found = Located::find("a.py", text.as_bytes()).unwrap();
        (found.header, text[found.lines.end..].to_owned())
    }

    #[test]
    fn a_header_ends_at_a_line_that_is_no_field_or_repeats_one() {
        let lines = "# spec-hash:a unheard-of:x output-hash:b generated:now managed-end-line:9\n";
        for body in ["# see generated:then\n", "# generated:then\n", "# managed-end-line:3\n", "tests-hash:c\n"] {
            let (header, below) = read(&format!("{lines}{body}"));
            let fields = (header.output_hash.as_deref(), header.generated.as_deref(), header.managed_end_line);
            assert_eq!((fields, below.as_str()), ((Some("b"), Some("now"), Some(9)), body));
        }
        assert_eq!(read("# spec-hash:a\n# see generated:then\n").1, "# see generated:then\n");
        assert_eq!(read("# spec-hash:a spec-hash:b\nx").1, "x");
    }

    #[test]
    fn a_tail_cannot_take_the_whole_body() {
        let tail = |line: usize| {
            let text = format!("{MARKER}# spec-hash:a managed-end-line:{line}\none\ntwo\n");
            Located::find("a.py", text.as_bytes()).unwrap().tail_start(text.as_bytes()).map(|at| text[at..].to_owned())
        };
        assert_eq!([tail(3), tail(4)], [None, Some("two\n".to_owned())]);
    }

    #[test]
    fn a_merge_conflict_has_all_three_markers_at_the_start_of_a_line() {
        let lines = ["<<<<<<< a\n", "=======\n", ">>>>>>> b\n"];
        assert!(has_merge_conflict(lines.concat().as_bytes()));
        for line in lines {
            assert!(!has_merge_conflict(lines.concat().replace(line, &format!(" {line}")).as_bytes()), "{line}");
        }
    }
}
