//! The lines that only work at the very top of a file, and so stand above its header.

use bstr::ByteSlice;

use crate::project::text::BOM;

/// How many bytes at the start of a file must stay first. A BOM counts.
pub fn length(name: &str, text: &[u8]) -> usize {
    let name = super::comment::telling_name(name);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let start = if text.starts_with(BOM) { BOM.len() } else { 0 };
    if let Some(length) = front_matter(extension, &text[start..]) {
        return start + length + xml_declaration(&text[start + length..]).unwrap_or(0);
    }

    if let Some(length) = xml_declaration(&text[start..]) {
        return start + length;
    }

    let (mut end, mut offset) = (start, start);
    for (index, line) in text[start..].lines_with_terminator().enumerate() {
        let is_directly_below = offset == end;
        offset += line.len();
        let line = line.trim_ascii();
        // Python and Ruby honour a coding line below one other comment.
        let is_coding = index < 2 && is_coding_line(line) && text[start..].starts_with(b"#");
        let follows_comment = text[start..end].lines().next_back().is_some_and(|last| last.starts_with(b"//"));
        let ends_constraints = extension == "go" && line.is_empty() && follows_comment;
        if is_coding || (is_directly_below && (ends_constraints || must_be_first(&name, extension, index, line))) {
            end = offset;
        } else if index > 0 {
            break;
        }
    }
    end
}

fn must_be_first(name: &str, extension: &str, index: usize, line: &[u8]) -> bool {
    let starts = |prefix: &str| line.get(..prefix.len()).is_some_and(|s| s.eq_ignore_ascii_case(prefix.as_bytes()));
    let is_dockerfile = name.contains("dockerfile") || name.contains("containerfile");
    (index == 0 && starts("#!") && !starts("#!["))
        || (index == 0 && (starts("#cloud-config") || starts("#lang ") || starts("@charset ")))
        || (index == 0 && extension == "el" && starts(";") && line.contains_str("-*-"))
        || (index <= 1 && starts("<!doctype") && line.find_byte(b'>') == Some(line.len() - 1))
        || (index <= 1 && opens_php(line))
        || (extension == "go" && (starts("//go:build ") || starts("// +build ")))
        || (is_dockerfile && is_docker_directive(line))
}

/// Whether PHP code, and no string or comment, is open at the end of the line.
pub fn opens_php(line: &[u8]) -> bool {
    line.strip_prefix(b"<?php").is_some_and(|rest| {
        let rest = rest.trim_ascii();
        rest.is_empty() || ((rest.ends_with(b";") || rest.ends_with(b"{")) && !rest.contains_str("?>"))
    })
}

fn is_coding_line(line: &[u8]) -> bool {
    line.starts_with(b"#") && (line.contains_str("coding:") || line.contains_str("coding="))
}

fn is_docker_directive(line: &[u8]) -> bool {
    let key = line.strip_prefix(b"#").and_then(|rest| rest.split_once_str("="));
    key.is_some_and(|(key, _)| matches!(&key.trim_ascii().to_ascii_lowercase()[..], b"syntax" | b"escape" | b"check"))
}

fn front_matter(extension: &str, text: &[u8]) -> Option<usize> {
    // In these, a line of dashes is the language's own.
    let takes_front_matter = !matches!(extension, "yaml" | "yml" | "lua" | "sql" | "hs" | "rst" | "");
    let mut lines = text.lines_with_terminator();
    let opening = lines.next().filter(|line| takes_front_matter && matches!(line.trim_ascii_end(), b"---" | b"+++"))?;
    let mut length = opening.len();
    lines.find_map(|line| {
        length += line.len();
        (line.trim_ascii_end() == opening.trim_ascii_end()).then_some(length)
    })
}

/// Up to the end of the declaration, and of its line unless the document goes on there.
fn xml_declaration(text: &[u8]) -> Option<usize> {
    let end = text.starts_with(b"<?xml").then(|| text.find("?>"))?? + "?>".len();
    let rest_of_line = text[end..].lines_with_terminator().next().filter(|rest| rest.trim_ascii().is_empty());
    Some(end + rest_of_line.map_or(0, <[u8]>::len))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` marks where the header belongs.
    const CASES: &[(&str, &str)] = &[
        ("a.py", "|# A comment\nx\n"),
        ("a.py", "|x\n#!/bin/sh\n"),
        ("a.rs", "|#![no_std]\n"),
        ("a.py", "# coding=utf-8\n|x\n"),
        ("a.py", "# A comment\n# coding: utf-8\n|x\n"),
        ("a.py", "#!/bin/python\n# coding: utf-8\n|# coding: ascii\n"),
        ("a.py", "|x\n# coding: utf-8\n"),
        ("a.py", "#!/bin/python\n|x = 'coding: utf-8'\n"),
        ("a.py", "\u{feff}#!/bin/python\n|x\n"),
        ("a.yaml", "#cloud-config\n|#cloud-config\n"),
        ("a.rkt", "#lang racket\n|x\n"),
        ("a.css", "@charset \"utf-8\";\n|a {}\n"),
        ("a.el", ";;; a.el -*- lexical-binding: t -*-\n|;; -*- again -*-\n"),
        ("a.el", "|;;; a.el\n"),
        ("a.el", "|(message \"-*-\")\n"),
        ("a.lisp", "|;; -*- mode: lisp -*-\n"),
        ("a.html", "<!DOCTYPE html>\n|<p>\n"),
        ("a.html", "|<!doctype html><p>\n"),
        ("a.html", "|<!doctype html\n  public>\n"),
        ("a.html", "|<p>\n"),
        ("a.php", "#!/bin/php\n<?php\n|<?php\n"),
        ("a.php", "<?php declare(strict_types=1);\n|x;\n"),
        ("a.php", "<?php namespace A {\n|}\n"),
        ("a.php", "|<?php echo 'two\nlines';\n"),
        ("a.php", "|<?php a(); ?> b;\n"),
        ("a.go", "//go:build a\n// +build a\n\n|package a\n"),
        ("a.go", "|\npackage a\n"),
        ("a.go", "//go:build a\n|package a\n"),
        ("a.c", "|//go:build a\n\n"),
        ("Dockerfile", "# syntax=a\n# escape=`\n# Check = skip\n|# other=b\n"),
        ("Containerfile", "# syntax=a\n|FROM a\n"),
        ("Dockerfile", "|FROM a\n# syntax=a\n"),
        ("a.py", "|# syntax=a\n"),
        ("a.xml", "\u{feff}<?xml version=\"1.0\"?>\n|<a/>\n"),
        ("a.xml", "<?xml version=\"1.0\"?>|<a/>\n"),
        ("a.xml", "\u{feff}---\na: 1\n---\n<?xml version=\"1.0\"?>\n|<a/>\n"),
        ("a.md", "+++\na = 1\n+++\n|Text\n"),
    ];

    #[test]
    fn only_what_must_come_first_stands_above_the_header() {
        for (name, marked) in CASES {
            let text = marked.replace('|', "");
            let (above, below) = text.split_at(length(name, text.as_bytes()));
            assert_eq!(format!("{above}|{below}"), *marked, "{name}");
        }
    }
}
