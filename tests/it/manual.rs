//! Every command that the manual shows is run, with each of its options.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::client::installed;
use crate::support::client::conduct;
use crate::support::model::{Model, say};
use crate::support::play::script;
use crate::support::{REPOSITORY, Repo};

/// What the manual's placeholders stand for.
const SAMPLES: &str = "FILE=a.sh PATH=a.sh OLD=a.sh NEW=c.sh SPEC=a.sh.spec.md FOLDER=lib UNIT=lib/lib.unit.spec.md \
    WORDS=more TOPIC=more TEXT=more TASK=more DRAFT=more SLUG=more N=2 R=0.8 P=mason STATE=stale COMMIT=HEAD \
    COMMAND=generate ARGS=--dry-run CALLER=mason TOOL=Read INPUT=a.sh URL#REV=https://example.com/unslop.git#v1 age.py=a.sh";

/// Each command line, once without its optional parts and once with each of them.
fn shown() -> BTreeSet<String> {
    let pages = fs::read_dir(format!("{REPOSITORY}/docs")).unwrap().map(|page| page.unwrap().path());
    let mut lines = BTreeSet::new();
    for page in pages.chain([format!("{REPOSITORY}/README.md").into()]) {
        for (number, part) in fs::read_to_string(page).unwrap().replace("\\|", "|").split("```").enumerate() {
            let spans: Vec<&str> = match part.strip_prefix("sh\n") {
                Some(block) => block.lines().filter_map(|line| line.split("  #").next()).collect(),
                None => part.split('`').skip(1).step_by(2).filter(|_| number % 2 == 0).collect(),
            };
            let commands =
                spans.into_iter().filter(|span| span.starts_with("unslop-guard ") || span.starts_with("/unslop:"));
            lines.extend(commands.filter(|span| !span.ends_with(':') && !span.ends_with(" …")).flat_map(spellings));
        }
    }
    lines
}

fn spellings(synopsis: &str) -> Vec<String> {
    let mut parts = synopsis.split('[').map(|part| part.replace([']', '…'], ""));
    let required = parts.next().unwrap();
    let choices = |option: String| match option.split_once(' ').filter(|(flag, _)| flag.starts_with('-')) {
        Some((flag, values)) => values.split('|').map(|value| format!("{flag} {value}")).collect(),
        None => option.split('|').map(str::to_owned).collect::<Vec<_>>(),
    };
    let lines = parts.flat_map(choices).chain([String::new()]).map(|option| format!("{required} {option}"));
    lines.map(|line| line.split_whitespace().map(filled).collect::<Vec<_>>().join(" ")).collect()
}

fn filled(word: &str) -> String {
    let mut samples = SAMPLES.split_whitespace().filter_map(|sample| sample.split_once('='));
    let sample = samples.find(|(name, _)| word.rsplit('=').next() == Some(name));
    sample.map_or(word.to_owned(), |(name, value)| word.replace(name, value))
}

/// Gives each line a project with two built specs, as it was at first.
fn each_in_a_project(lines: impl IntoIterator<Item = String>, test: impl Fn(&Repo, &str)) {
    let repo = installed(Repo::for_scripts(&["a", "b:a"]));
    repo.generate(script).done();
    repo.shell(
        "cp -a . ../saved; cd; mkdir -p .local/share/bash-completion/completions .zfunc .config/fish/completions",
    )
    .ok();
    for line in lines {
        test(&repo, &line);
        repo.shell("find . -mindepth 1 -delete; cp -a ../saved/. .").ok();
    }
}

/// The name of a slash command that starts a run.
fn workflow(line: &str) -> Option<&str> {
    let name = line.strip_prefix("/unslop:")?.split(' ').next()?;
    let markdown = fs::read_to_string(format!("{REPOSITORY}/commands/{name}.md")).expect(line);
    markdown.contains("unslop-guard run start").then_some(name)
}

#[test]
fn the_binary_takes_every_command_line() {
    /// What these lack is a run or a language, not a right spelling.
    const PRECONDITIONS: [&str; 4] =
        ["not waiting for an answer", "no open ticket", "there is no run", "cannot mutate"];
    let lines: Vec<String> =
        shown().into_iter().filter(|line| !line.starts_with('/') || workflow(line).is_some()).collect();
    assert!(lines.len() > 80, "{lines:#?}");
    each_in_a_project(lines, |repo, line| {
        let done = repo.shell(&line.replace("/unslop:", "unslop-guard run start "));
        let lacks_something = PRECONDITIONS.iter().any(|words| done.err.contains(words));
        assert!(matches!(done.code, 0 | 1 | 20) || lacks_something, "{line}: {}", done.err);
    });
}

#[test]
fn every_workflow_starts_in_claude_code_without_a_permission_prompt() {
    let lines = shown();
    let one_each: BTreeMap<_, _> = lines.iter().filter_map(|line| Some((workflow(line)?, line.clone()))).collect();
    let markdown = fs::read_dir(format!("{REPOSITORY}/commands"))
        .unwrap()
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    assert_eq!(one_each.len(), markdown.filter(|text| text.contains("unslop-guard run start")).count());

    let model = Model::start(|request| match request.news() {
        news if news.contains("\"instruction\":") || news.contains("is not finished") => say("A directive came."),
        _ => conduct(request, false),
    });
    each_in_a_project(one_each.into_values(), |repo, line| {
        assert_eq!(repo.converse(&model, line, &[]).trim(), "A directive came.", "{line}");
    });
}
