//! The rules that every brief carries: the hard blocks, and the prohibitions in the user's own instructions.

use std::path::PathBuf;

use super::markdown::Page;
use super::prose::plain;
use super::{bullets, path};
use crate::project::{Project, home};
use crate::workflow::facts::read_text;

pub const FILE: &str = ".ship/HARD_BLOCKS.md";
const INSTRUCTIONS: [&str; 4] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"];
const MAX_RULES: usize = 100;

const HARD_BLOCKS: [&str; 6] = [
    "Never push.",
    "Never commit with `--no-verify`.",
    "No new lint or type suppression, such as `noqa`, `eslint-disable`, `#[allow]`, `@ts-ignore` or `any`.",
    "Never delete, rename or skip a test.",
    "Never change the settings of the linter, the type checker or the test runner.",
    "Never commit with failing tests.",
];

/// A rule is enforced only if it says nothing more than one of these does: its words are one of the first list,
/// and otherwise of the second, or [`FILLER`].
const ENFORCED: [(&str, &str); 5] = [
    ("push pushing pushes", "git force remote origin main master directly branch changes commits automatically"),
    ("no-verify", "git commit committing commits bypass skip hook hooks pre-commit flag pass"),
    (
        "suppression suppressions suppress noqa eslint-disable ts-ignore ts-nocheck ts-expect-error nolint any",
        "lint linter linting type types typescript errors error warnings rules allow ignore comments comment silence as",
    ),
    (
        "delete deleting skip skipping remove removing disable disabling failing",
        "test tests rename commit committing existing make pass suite",
    ),
    ("settings", "change linter type checker test runner"),
];
const FILLER: &str = "never no not do don't dont must should you ever a an the to or and nor with in of on use using add adding new run such as e g";

/// What a new `.ship/HARD_BLOCKS.md` says.
pub fn first_text() -> String {
    format!(
        "# Hard blocks\n\nThe binary enforces these, whether or not they stand here. Rules that you add reach every brief as advisory.\n{}\n",
        bullets(HARD_BLOCKS)
    )
}

fn words(rule: &str) -> Vec<String> {
    let lowered = rule.to_lowercase().replace('’', "'");
    let words = lowered.split(|c: char| !c.is_alphanumeric() && !"-'".contains(c));
    words.map(|word| word.trim_matches(['-', '\'']).to_owned()).filter(|word| !word.is_empty()).collect()
}

fn is_enforced(rule: &str) -> bool {
    let (words, has) = (words(rule), |list: &str, word: &String| list.split(' ').any(|known| known == word));
    let is_about_tests = words.iter().any(|word| word.starts_with("test"));
    ENFORCED.iter().any(|(subjects, others)| {
        words.iter().any(|word| has(subjects, word))
            && (is_about_tests || !others.starts_with("test"))
            && words.iter().all(|word| [subjects, others, &FILLER].iter().any(|list| has(list, word)))
    })
}

fn forbids(text: &str) -> bool {
    let words = words(text);
    words.first().is_some_and(|word| word == "no")
        || words.iter().any(|word| {
            ["never", "don't", "dont", "mustn't", "avoid", "forbidden", "prohibited"].contains(&word.as_str())
        })
        || words.windows(2).any(|pair| pair[1] == "not" && ["do", "must", "should", "may"].contains(&pair[0].as_str()))
}

/// Each paragraph and item that forbids something, or that stands under a heading which does.
fn prohibitions(text: String, takes_every_item: bool) -> Vec<String> {
    let (page, mut passages) = (Page::new(path("rules.md"), text), Vec::<(String, bool)>::new());
    let (mut opening, mut is_open) = (None, false);
    for line in page.whole().lines {
        let text = plain(line.item().unwrap_or(line.text));
        match passages.last_mut() {
            _ if line.text.starts_with('#') => {
                (opening, is_open) = (forbids(&text).then(|| plain(text.trim_matches(['#', ':']))), false)
            }
            _ if text.is_empty() => is_open = false,
            Some((last, _)) if is_open && line.item().is_none() => *last += &format!(" {text}"),
            _ => {
                let under = opening.as_ref().filter(|_| line.item().is_some() && !forbids(&text));
                passages
                    .push((under.map_or(text.clone(), |opening| format!("{opening}: {text}")), line.item().is_some()));
                is_open = true;
            }
        }
    }
    passages
        .into_iter()
        .filter(|(text, is_item)| if takes_every_item { *is_item } else { forbids(text) })
        .map(|(text, _)| text)
        .collect()
}

/// A section of a brief. The user's private instructions are read each time, and copied into no file of the project.
pub fn briefing(project: &Project) -> String {
    let personal = home::claude().ok().map(|folder| folder.join("CLAUDE.md"));
    let sources = std::iter::once(FILE).chain(INSTRUCTIONS).map(PathBuf::from).chain(personal);
    let mut rules: Vec<(String, bool)> = HARD_BLOCKS.iter().map(|rule| ((*rule).to_owned(), true)).collect();
    for source in sources {
        for rule in prohibitions(read_text(project, &source).unwrap_or_default(), source.ends_with(FILE)) {
            if rules.iter().all(|(known, _)| words(known) != words(&rule)) {
                rules.push((crate::project::text::head(&rule, 1), is_enforced(&rule)));
            }
        }
    }
    let marked = |(rule, is_enforced): &(String, bool)| {
        format!("[{}] {rule}", if *is_enforced { "enforced" } else { "advisory" })
    };
    let more =
        rules.len().checked_sub(MAX_RULES + 1).map(|_| "[advisory] The rest of the user's instructions.".to_owned());
    format!(
        "## Rules\nThe binary checks those marked enforced. The advisory ones are the user's, and are left to agents.{}",
        bullets(rules.iter().take(MAX_RULES).map(marked).chain(more))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_called_enforced_only_if_all_of_it_is() {
        for rule in ["NEVER push to main", "Don’t use `any` or @ts-ignore", "Do not skip tests", "no --no-verify"] {
            assert!(is_enforced(rule), "{rule}");
        }
        for rule in
            ["Never push secrets to the logs", "Do not add any dependency", "Never delete", "Never use mocks in tests"]
        {
            assert!(!is_enforced(rule), "{rule}");
        }
    }

    #[test]
    fn prohibitions_are_found_in_paragraphs_items_and_under_headings() {
        let text = "Use tabs.\n\nYou must not\nprint.\n- Prefer maps\n- No globals\n```\nnever this\n```\n## Don't\n- touch the schema\n";
        assert_eq!(
            prohibitions(text.to_owned(), false),
            ["You must not print.", "No globals", "Don't: touch the schema"]
        );
    }
}
