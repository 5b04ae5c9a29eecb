//! The result of `check` for CI: GitHub's workflow commands, and SARIF.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::findings::Checked;
use crate::freshness::{Finding, State};

const URI_UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

const WEAKLY_TESTED: &str = "weakly-tested";

struct Annotation {
    rule: &'static str,
    level: &'static str,
    /// From the top of the repository.
    file: String,
    line: usize,
    message: String,
}

fn annotations(checked: &Checked) -> impl Iterator<Item = Annotation> {
    let annotate = |finding: &Finding| {
        // A file that does not exist cannot carry an annotation.
        let subject = if finding.state == State::Structural { &finding.spec } else { &finding.path };
        let (file, line) =
            finding.problems.first().map_or((subject.as_str(), 1), |problem| (&problem.file, problem.line));
        let fix = finding.fix.as_ref().filter(|_| finding.state != State::Error).map(|fix| format!(" Fix: {fix}"));
        Annotation {
            rule: if finding.state.is_settled() { WEAKLY_TESTED } else { finding.state.name() },
            level: if finding.fails(&checked.allowed) { "error" } else { "warning" },
            file: checked.prefix.child(file).as_str().to_owned(),
            line,
            message: format!(
                "{} ({}): {}.{}",
                finding.path,
                finding.state,
                finding.reasons.join("; "),
                fix.unwrap_or_default()
            ),
        }
    };
    checked.findings.iter().filter(|finding| finding.needs_attention()).map(annotate)
}

pub fn write_github(checked: &Checked, out: &mut impl Write) -> io::Result<()> {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    for Annotation { rule, level, file, line, message } in annotations(checked) {
        let file = data(&file).replace(':', "%3A").replace(',', "%2C");
        writeln!(out, "::{level} file={file},line={line},title=unslop {rule}::{}", data(&message))?;
    }
    Ok(())
}

pub fn write_sarif(checked: &Checked, out: &mut impl Write) -> io::Result<()> {
    let states = State::ALL.into_iter().filter(|state| !state.is_settled());
    let rules: Vec<_> = states
        .map(|state| (state.name(), state.meaning()))
        .chain([(WEAKLY_TESTED, "the kill rate is too low, or not known")])
        .map(|(id, meaning)| json!({"id": id, "shortDescription": {"text": meaning}}))
        .collect();
    let result = |Annotation { rule, level, file, line, message }: Annotation| {
        // In a message, brackets make links and braces make placeholders.
        let text =
            message.replace("\\", "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
        let uri = utf8_percent_encode(&file, URI_UNSAFE).to_string();
        let place = json!({"physicalLocation": {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}, "region": {"startLine": line}}});
        json!({"ruleId": rule, "level": level, "message": {"text": text}, "locations": [place]})
    };
    let driver = json!({"name": "unslop-guard", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    let run = json!({"tool": {"driver": driver}, "results": annotations(checked).map(result).collect::<Vec<_>>()});
    super::json_line(
        out,
        &json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}),
    )
}
