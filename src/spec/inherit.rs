//! Flattening a concrete spec and those that it `extends` into one text.

use pulldown_cmark::HeadingLevel;

use super::sections::{self, Section};
use super::{Catalog, Concrete};
use crate::project::RepoPath;

/// The most files in a chain, the child included.
pub const MAX_CHAIN: usize = 3;

/// Sections that describe one implementation, and so are never inherited.
const CHILD_ONLY: [&str; 9] = [
    "Strategy",
    "Type Sketch",
    "Representation Invariants",
    "Safety Contracts",
    "Concurrency Model",
    "State Machine",
    "Migration Notes",
    "Error Taxonomy",
    "Test Seams",
];

/// The parent, its parent and so on, whether or not they exist. Endless in a cycle.
pub fn ancestors<'a>(catalog: &'a Catalog, child: &'a Concrete) -> impl Iterator<Item = &'a RepoPath> {
    std::iter::successors(child.parent.as_ref(), |path| catalog.concrete(path)?.parent.as_ref())
}

pub fn chain_is_too_long(catalog: &Catalog, child: &Concrete) -> bool {
    ancestors(catalog, child).nth(MAX_CHAIN - 1).is_some()
}

/// Merges a child's body over the body that it inherits.
pub fn merge(parent: &str, child: &str) -> String {
    let is_named = |section: &Section, title: &str| section.title.eq_ignore_ascii_case(title);
    let mut inherited = sections::split(parent);
    inherited.retain(|section| !section.title.is_empty() && !CHILD_ONLY.iter().any(|title| is_named(section, title)));

    let mut merged = sections::split(child);
    for section in &mut merged {
        let parts: Vec<_> = inherited.extract_if(.., |old| is_named(old, &section.title)).map(|s| s.content).collect();
        if is_named(section, "Pattern") {
            let entries = overlay(pattern_entries(&parts.join("\n")), pattern_entries(&section.content));
            section.content = entries.into_iter().map(|entry| entry.content).collect::<Vec<_>>().join("\n");
        } else if is_named(section, "Lowering Notes") {
            let blocks = |notes: &str| sections::split_at_level(notes, HeadingLevel::H3);
            let mut blocks = overlay(blocks(&parts.join("\n")), blocks(&section.content));
            // Notes for every language must not end up under one language's heading.
            blocks.sort_by_key(|block| !block.title.is_empty());
            section.content = sections::join(&blocks, "###").trim_end().to_owned();
        }
    }
    merged.append(&mut inherited);
    sections::join(&merged, "##")
}

/// The child's entries replace the parent's of the same title, in the parent's order. Untitled ones add up.
fn overlay(mut entries: Vec<Section>, child: Vec<Section>) -> Vec<Section> {
    for entry in child {
        match entries.iter_mut().find(|old| !old.title.is_empty() && old.title.eq_ignore_ascii_case(&entry.title)) {
            Some(old) => *old = entry,
            None => entries.push(entry),
        }
    }
    entries
}

/// Each `- **Key**: value` bullet with the lines that continue it, and the prose between them.
fn pattern_entries(content: &str) -> Vec<Section> {
    let mut entries: Vec<Section> = Vec::new();
    for line in content.lines() {
        let bullet = line.strip_prefix(['-', '*', '+']).filter(|rest| rest.starts_with(' '));
        let key = bullet.and_then(|rest| rest.trim_start().strip_prefix("**")?.split_once("**"));
        let continues =
            |last: &Section| line.starts_with([' ', '\t']) || line.is_empty() || !last.content.ends_with('\n');
        match entries.last_mut() {
            Some(last) if bullet.is_none() && continues(last) => last.content.extend(["\n", line]),
            _ => {
                let title = key.map_or("", |(key, _)| key.trim_end_matches(':').trim());
                entries.push(Section { title: title.to_owned(), content: line.to_owned() });
            }
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARENT: &str = "## Strategy\nparent plan\n\n## Pattern\nShared prose.\n- **Queue**: bounded,\n  and fair\n\
        - **Retry**: none,\n  at all\n\n## Lowering Notes\nFor all.\n### Python\nasyncio\n### Go\nchannels\n\n## Logging\nquiet\n";

    #[test]
    fn each_section_follows_its_own_rule() {
        let child = "## Pattern\n- **Retry:** twice\n- **Cache**: lru\n\n## Lowering Notes\nMine.\n### Python\ntrio\n";
        let expected = "## Pattern\nShared prose.\n- **Queue**: bounded,\n  and fair\n- **Retry:** twice\n- **Cache**: lru\n\n\
            ## Lowering Notes\nFor all.\n\nMine.\n\n### Python\ntrio\n\n### Go\nchannels\n\n## Logging\nquiet\n";
        assert_eq!(merge(PARENT, child), expected);
    }

    #[test]
    fn the_nearest_definition_of_any_other_section_wins() {
        let merged = merge(PARENT, "## Strategy\nmine\n## Logging\nloud\n");
        assert!(merged.contains("mine") && merged.contains("loud") && merged.contains("asyncio"));
        assert!(!merged.contains("parent plan") && !merged.contains("quiet"));
    }
}
