//! `status --html`: one page that needs no other file. The tables are written here; the script filters them and draws
//! the graph.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::io::{self, Write};

use super::graph::{Filter, Graph};
use crate::freshness::verification::{Record, Survivor, percent};
use crate::freshness::{Finding, State, Survey};
use crate::project::text::{counted, printable};
use crate::run::refusals::Refusal;

const SHOWN_REFUSALS: usize = 100;

/// Anyone's text, as text.
struct Text<T>(T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&quick_xml::escape::escape(printable(&self.0.to_string())))
    }
}

pub fn write(survey: &Survey, refusals: &[Refusal], out: &mut impl Write) -> io::Result<()> {
    let mut page = Vec::new();
    let name = Text(survey.snapshot.project.root().file_name().unwrap_or_default().to_string_lossy());
    let (specs, files) = (counted(survey.catalog.specs.len(), "spec"), counted(survey.findings.len(), "file"));
    let failing = survey.findings.iter().filter(|finding| finding.fails(&[])).count();
    let verdict = if failing == 0 { "passes".to_owned() } else { format!("fails on {failing}") };
    write!(
        page,
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name}: unslop status</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>{name}</h1>
<p>{specs} and {files}; <code>check</code> {verdict}. As of {now}.</p>
</header>
<form id="filters" role="search">
<input id="search" type="search" placeholder="Filter by path" aria-label="Filter by path" autocomplete="off">
"#,
        style = include_str!("page.css"),
        now = crate::project::now(),
    )?;
    for state in State::ALL.into_iter().rev() {
        let count = survey.findings.iter().filter(|finding| finding.state == state).count();
        if count > 0 {
            let (input, meaning) = (format!(r#"<input type="checkbox" value="{state}">"#), state.meaning());
            writeln!(page, r#"<label class="state {state}" title="{meaning}">{input} {count} {state}</label>"#)?;
        }
    }
    writeln!(page, "</form>\n<main>")?;
    write_files(survey, &mut page)?;
    let graph = Graph::of(survey, &Filter { scope: None, stale_only: false, no_code: false });
    writeln!(
        page,
        r#"<section><h2>Graph</h2><div class="split"><div class="frame"><svg id="map" role="img" aria-label="Specs, each below what it depends on"></svg></div>
<aside id="focus" class="frame" aria-live="polite"><p class="quiet">Each spec lies below what it depends on. Pick one, here or in a table, to follow its links.</p></aside></div></section>
<script id="graph" type="application/json">{}</script>"#,
        // Only `<` can end a script.
        serde_json::to_string(&graph)?.replace('<', "\\u003c").replace('\u{7f}', "\\u007f")
    )?;
    write_kill_rates(survey, &mut page)?;
    write_refusals(refusals, &mut page)?;
    writeln!(page, "</main>\n<script type=\"module\">{}</script>\n</body>\n</html>", include_str!("page.js"))?;
    out.write_all(&page)
}

fn write_table(
    out: &mut Vec<u8>,
    id: &str,
    title: &str,
    columns: &[&str],
    rows: &[String],
    if_empty: &str,
) -> io::Result<()> {
    write!(out, r#"<section id="{id}"><h2>{title} <output class="quiet"></output></h2>"#)?;
    if rows.is_empty() {
        return writeln!(out, r#"<p class="quiet">{if_empty}</p></section>"#);
    }
    let head: String = columns.iter().map(|column| format!("<th>{column}</th>")).collect();
    let rows = rows.join("\n");
    writeln!(
        out,
        r#"<div class="frame" tabindex="0"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div></section>"#
    )
}

/// A row that the filters apply to. `cells` follow the path.
fn row_of(finding: &Finding, cells: &str) -> String {
    let (state, spec, path) = (finding.state, Text(finding.spec.as_str()), Text(&finding.path));
    format!(r#"<tr data-state="{state}" data-spec="{spec}"><td><button type="button">{path}</button></td>{cells}</tr>"#)
}

fn write_files(survey: &Survey, out: &mut Vec<u8>) -> io::Result<()> {
    let row = |finding: &Finding| {
        let causes = finding.reasons.iter().map(|reason| format!("<p>{}</p>", Text(reason)));
        let fix = finding.fix.iter().map(|fix| format!("Fix: {fix}"));
        let asides =
            finding.notes.iter().cloned().chain(fix).map(|aside| format!(r#"<p class="quiet">{}</p>"#, Text(aside)));
        let (state, about) = (finding.state, causes.chain(asides).collect::<String>());
        row_of(finding, &format!(r#"<td><span class="state {state}">{state}</span></td><td>{about}</td>"#))
    };
    let mut findings: Vec<&Finding> = survey.findings.iter().collect();
    findings.sort_by_key(|finding| Reverse(finding.state));
    let rows: Vec<String> = findings.into_iter().map(row).collect();
    write_table(out, "files", "Files", &["File", "State", "Cause"], &rows, "There is no spec yet.")
}

fn write_kill_rates(survey: &Survey, out: &mut Vec<u8>) -> io::Result<()> {
    let survivor = |Survivor { line, original, mutated, class, description }: &Survivor| {
        let [original, mutated, description] = [original, mutated, description].map(Text);
        format!("<li>Line {line}, {class}: {description}<del>{original}</del><ins>{mutated}</ins></li>")
    };
    let row = |(finding, record): &(&Finding, Record)| {
        let mut about = String::new();
        if let Some(changed) = finding.verification.as_ref().and_then(|verified| verified.outdated_by.as_ref()) {
            about += &format!("<p>Outdated: {} has changed since.</p>", Text(changed));
        }
        for broken in &record.constitutional_violations {
            about += &format!("<p>Breaks “{}”: {}</p>", Text(&broken.principle), Text(&broken.violation));
        }
        if !record.surviving_mutants.is_empty() {
            let count = counted(record.surviving_mutants.len(), "survivor");
            let items: String = record.surviving_mutants.iter().map(survivor).collect();
            about += &format!("<details><summary>{count}</summary><ul>{items}</ul></details>");
        }
        let (rate, killed) = (record.kill_rate, record.mutants_killed);
        let meter = format!(r#"<meter value="{rate}" low="0.5" high="0.8" optimum="1"></meter>"#);
        let measured = format!("{meter} {} ({killed} of {})", percent(rate), killed + record.mutants_survived);
        row_of(finding, &format!("<td>{measured}</td><td>{about}</td>"))
    };
    let measured = survey.findings.iter().filter(|finding| finding.verification.is_some());
    let mut records: Vec<_> =
        measured.filter_map(|row| Some((row, Record::load(&survey.snapshot, &row.path)?))).collect();
    records.sort_by(|(_, one), (_, other)| one.kill_rate.total_cmp(&other.kill_rate));
    let (rows, if_empty) =
        (records.iter().map(row).collect::<Vec<_>>(), "None is measured yet; <code>/unslop:verify</code> does that.");
    write_table(out, "kill-rates", "Kill rates", &["File", "Killed", "Findings"], &rows, if_empty)
}

fn write_refusals(refusals: &[Refusal], out: &mut Vec<u8>) -> io::Result<()> {
    let row = |Refusal { time, caller, tool, decision, rule, reason, .. }: &Refusal| {
        let [time, caller, tool, rule, reason] = [time, caller, tool, rule, reason].map(Text);
        format!(
            r#"<tr><td>{caller}: {tool}<p class="quiet">{time}</p></td><td>{decision}<p class="quiet">{rule}</p></td><td>{reason}</td></tr>"#
        )
    };
    let rows: Vec<String> = refusals.iter().rev().take(SHOWN_REFUSALS).map(row).collect();
    write_table(out, "refusals", "Recent refusals", &["Call", "Verdict", "Reason"], &rows, "Nothing has been refused.")
}
