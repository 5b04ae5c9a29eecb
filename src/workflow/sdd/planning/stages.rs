//! The five stages: what each author is asked, and what its judge weighs.

use crate::workflow::crew::prose::key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Stage {
    Research,
    Codebase,
    Business,
    Architecture,
    Decomposition,
}

pub struct Charge {
    pub number: &'static str,
    pub name: &'static str,
    pub task: &'static str,
    /// The name of the file to write, and its format.
    pub output: (&'static str, &'static str),
    /// Each criterion, its weight, and what it asks.
    pub rubric: &'static [(&'static str, f64, &'static str)],
}

const CHARGES: [Charge; 5] = [
    Charge {
        number: "2a",
        name: "research",
        task: "Research what a developer must know for this task and may not: the libraries, standards and techniques that it involves, in the \
            versions that this project uses. Search the web if you can, and mark what is only from memory. Write it as a skill that later tasks \
            can use too. Keep it in proportion: a small task needs half a page.",
        output: (
            "skill.md",
            "Markdown without frontmatter: one sentence on when to use it; then sources, patterns with short examples, pitfalls, and how it bears on this task.",
        ),
        rubric: &[
            ("resources", 0.30, "Are the sources that matter named, and right for this project's versions?"),
            ("patterns", 0.25, "Are the patterns correct, and concrete enough to apply?"),
            ("pitfalls", 0.20, "Are the real traps named, with how to avoid each?"),
            ("reuse", 0.15, "Would it serve another task of this kind?"),
            ("link to task", 0.10, "Does it say how it bears on this task?"),
        ],
    },
    Charge {
        number: "2b",
        name: "codebase analysis",
        task: "Find what this task touches in the project. Follow the code; name only files and symbols that you have seen, and mark those to be \
            created as new. Do not design the solution.",
        output: (
            "analysis.md",
            "Markdown: the files to change or add, with why; the interfaces involved, with signatures; where the change joins what exists, and the patterns and helpers to reuse; the risks.",
        ),
        rubric: &[
            ("files", 0.35, "Are the affected files all there, and do those said to exist really exist?"),
            ("interfaces", 0.25, "Are the signatures involved given, and right?"),
            ("integration points", 0.25, "Are callers, patterns and reusable code found?"),
            ("risks", 0.15, "Are the risks real and specific?"),
        ],
    },
    Charge {
        number: "2c",
        name: "business analysis",
        task: "Say what the user needs from this task and how anyone can tell that it is done. Keep every decision that the task already holds. \
            Where it is silent, take the plainest reading and state it as an assumption. Add nothing that was not asked for, and do not design \
            the solution. Keep it in proportion: a small task needs about eight checklist items.",
        output: (
            "sections.md",
            "Two sections. `## Description`: the need, what is in and out of scope, and the main, alternative and error scenarios. \
             `## Acceptance Criteria`, with these bold labels in order, each on a line of its own. `**Checklist:**` a table of ID (CK-1, CK-2, …), Question (yes or \
             no), Category (hard_rule or principle) and Importance (essential, important, optional, or pitfall for a question whose yes is bad). \
             `**Regular Checks:**` checkboxes, each with one command in backticks that works in this project, and that must exit with 0 from its root when the task is \
             done; the binary runs them. `**Rubric:**` a table of Criterion and Weight; the weights add up to 1. `**Rubric Score Definitions:**` \
             for each criterion, an example of a 2 and of a 4. `**Test Strategy:**` how critical it is, a matrix of kinds of test, and cases for \
             each CK. `**Definition of Done:**` checkboxes that can be seen to hold from the project's files and tests alone.",
        ),
        rubric: &[
            ("clarity", 0.18, "Can the description be read in only one way?"),
            ("criteria", 0.22, "Is each checklist item one fact that can be checked?"),
            ("scenarios", 0.12, "Are the main, alternative and error paths there?"),
            ("scope", 0.09, "Is it clear what is left out, and is nothing added?"),
            ("rubric", 0.13, "Do the criteria and their examples tell good work from poor?"),
            ("coverage", 0.13, "Does all that the user asked for appear in the criteria?"),
            ("test strategy", 0.13, "Does each item have a case, with real values?"),
        ],
    },
    Charge {
        number: "3",
        name: "architecture synthesis",
        task: "Decide how this task is to be built: one solution, the simplest that meets the criteria and fits the project. Use the analyses, \
            and check what they say against the code. Fix the interfaces, since different developers will build on either side of each.",
        output: (
            "sections.md",
            "One section, `## Architecture Overview`, with `### Solution Strategy` (the choice, and why), `### Expected Changes` (each file), and only such further `###` views as this task needs: components, runtime, data, contracts.",
        ),
        rubric: &[
            ("strategy", 0.30, "Is one solution chosen, with reasons, and will it meet the criteria?"),
            ("use of references", 0.20, "Does it build on the analyses and the existing code?"),
            ("relevance", 0.25, "Is every part needed, and is nothing needed missing?"),
            ("expected changes", 0.25, "Are the files and interfaces complete and exact?"),
        ],
    },
    Charge {
        number: "4",
        name: "decomposition",
        task: "Cut the work into steps, and the steps into phases. A step is done by one developer, who sees only the task and that step. It \
            includes its own tests, and may bring no new failure of lint, types or tests. Steps that do not depend on each other run at the same \
            time, so keep them out of each other's files. Phases run one after another, and each ends in a review of something that works. Use \
            as few steps and phases as the task needs: a small one is one phase of one to three steps.",
        output: (
            "steps.yaml",
            "YAML with `phases`, a list. A phase has `title`, `reviewer` (a model, usually one above its steps'), `checklist` (the CK IDs that hold \
             by its end), `rubrics` (the criteria's exact names, likewise) and `steps`. Every ID and criterion is due in some phase. A step has \
             `name` (a-few-words), `model` (haiku for one obvious change to one file; opus for shared contracts, open design, or risk to security \
             or data; else sonnet), `agent` (developer or tech-writer), `depends_on` (names of steps), `goal` (a sentence), `description`, and the lists \
             `expected_output` (each opening with a file's path), `success_criteria`, `subtasks` and `risks`. Quote every text, or use `|`. The binary writes the \
             task's tables and the sub-task files from this.",
        ),
        rubric: &[
            ("steps", 0.15, "Is each step clear, and of a size for one developer?"),
            ("testability", 0.12, "Can each step be seen to be done, by tests of its own?"),
            ("risks", 0.10, "Are the real risks named?"),
            ("completeness", 0.15, "Do the steps cover the whole architecture and every criterion?"),
            ("dependencies", 0.15, "Does each step depend on all that it needs, and no more?"),
            ("parallelism", 0.10, "Does independent work run at once, without sharing files?"),
            ("agent and model choice", 0.08, "Does each step have the model that it needs?"),
            ("phases", 0.15, "Does each phase end in something that works, with the right criteria due?"),
        ],
    },
];

impl Stage {
    pub const ALL: [Self; 5] =
        [Self::Research, Self::Codebase, Self::Business, Self::Architecture, Self::Decomposition];

    pub fn charge(self) -> &'static Charge {
        &CHARGES[self as usize]
    }

    /// By number, name or first word. `2` is all three analyses.
    pub fn list(written: &str) -> Result<Vec<Self>, String> {
        let mut stages = Vec::new();
        for name in written.split(',').map(key).filter(|name| !name.is_empty()) {
            let is_meant = |stage: &Self| {
                let Charge { number, name: own, .. } = stage.charge();
                [*number, &number[..1], &key(own), own.split(' ').next().unwrap_or(own)].contains(&name.as_str())
            };
            let known = stages.len();
            stages.extend(Self::ALL.into_iter().filter(is_meant));
            if stages.len() == known {
                let all = Self::ALL.map(|stage| format!("{} ({})", stage.charge().name, stage.charge().number));
                return Err(format!("`{name}` is no stage. They are: {}.", all.join(", ")));
            }
        }
        Ok(stages)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_judges_weights_add_up_to_one() {
        for charge in &CHARGES {
            assert!(
                (charge.rubric.iter().map(|(_, weight, _)| weight).sum::<f64>() - 1.0).abs() < 1e-9,
                "{}",
                charge.name
            );
        }
    }
}
