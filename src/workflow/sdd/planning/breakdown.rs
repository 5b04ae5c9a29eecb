//! The tech lead's steps. The binary writes the table, the phases and the sub-task files from them, so that those agree.

use serde::Deserialize;

use crate::project::RepoPath;
use crate::project::text::{flat, listed};
use crate::project::yaml::{self, Value, one_or_many};
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::prose::{key, verbatim};
use crate::workflow::crew::{self, bullets};
use crate::workflow::sdd::criteria::Criteria;
use crate::workflow::sdd::options::Tier;
use crate::workflow::sdd::process::Process;
use crate::workflow::sdd::task::{Folder, Task};
use crate::workflow::slugs;

#[derive(Deserialize)]
struct Written {
    phases: Vec<Phase>,
}

#[derive(Deserialize)]
struct Phase {
    title: String,
    #[serde(alias = "reviewer_model")]
    reviewer: String,
    #[serde(default, deserialize_with = "one_or_many")]
    checklist: Vec<String>,
    #[serde(default, alias = "rubric", deserialize_with = "one_or_many")]
    rubrics: Vec<String>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    name: String,
    model: String,
    #[serde(default)]
    agent: String,
    #[serde(default, deserialize_with = "one_or_many")]
    depends_on: Vec<String>,
    goal: String,
    description: String,
    #[serde(deserialize_with = "one_or_many")]
    expected_output: Vec<Value>,
    #[serde(deserialize_with = "one_or_many")]
    success_criteria: Vec<Value>,
    #[serde(default, deserialize_with = "one_or_many")]
    subtasks: Vec<Value>,
    #[serde(default, deserialize_with = "one_or_many")]
    risks: Vec<Value>,
}

pub struct Breakdown {
    /// The body of the Implementation Process.
    pub section: String,
    pub files: Vec<(RepoPath, String)>,
}

/// A step's name without its number.
pub fn slug(name: &str) -> String {
    let words = slugs::words(name, |c| c.is_ascii_alphanumeric());
    let is_number = |word: &String| {
        word.starts_with(|c: char| c.is_ascii_digit())
            && word.len() <= 3
            && word.trim_start_matches(char::is_numeric).len() <= 1
    };
    words.into_iter().skip_while(is_number).collect::<Vec<_>>().join("-").chars().take(60).collect()
}

fn coded<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| format!("`{}`", flat(name))).collect();
    if names.is_empty() { "None".to_owned() } else { names.join(", ") }
}

fn items(mark: &str, values: &[Value]) -> String {
    if values.is_empty() {
        "\nNone.".to_owned()
    } else {
        bullets(values.iter().map(|value| format!("{mark}{}", yaml::prose(value))))
    }
}

/// The error is feedback for the tech lead.
pub fn render(task: &Task, text: &str, criteria: &Criteria) -> Result<Breakdown, String> {
    let Written { phases } = yaml::parse("steps.yaml", text).map_err(|problem| problem.to_string())?;
    let steps: Vec<(usize, &Step)> =
        phases.iter().zip(1..).flat_map(|(phase, number)| phase.steps.iter().map(move |step| (number, step))).collect();
    let slugs: Vec<String> = steps.iter().map(|(_, step)| slug(&step.name)).collect();
    let names: Vec<String> = slugs.iter().zip(1..).map(|(slug, number)| format!("{number:02}-{slug}")).collect();
    let place =
        |name: &String| slugs.iter().position(|known| *known == slug(name)).ok_or(format!("`{name}` is not a step."));
    let mut needs = Vec::new();
    for (index, (_, step)) in steps.iter().enumerate() {
        if slugs[index].is_empty()
            || place(&step.name) != Ok(index)
            || step.expected_output.is_empty()
            || step.success_criteria.is_empty()
        {
            return Err(format!(
                "`{}` needs a name of its own in Latin letters, an expected output and a success criterion.",
                step.name
            ));
        }
        needs
            .push(step.depends_on.iter().filter(|name| key(name) != "none").map(place).collect::<Result<Vec<_>, _>>()?);
    }
    let is_due =
        |name: &str, list: fn(&Phase) -> &Vec<String>| phases.iter().flat_map(list).any(|due| key(due) == key(name));
    let items_left = criteria.checklist.iter().map(|item| &item.id).filter(|id| !is_due(id, |phase| &phase.checklist));
    let left: Vec<&String> = items_left
        .chain(criteria.rubric.iter().map(|(name, _)| name).filter(|name| !is_due(name, |phase| &phase.rubrics)))
        .collect();
    if !left.is_empty() || phases.iter().any(|phase| phase.steps.is_empty() || Tier::in_text(&phase.reviewer).is_none())
    {
        return Err(format!(
            "Each phase needs steps, and haiku, sonnet or opus as its reviewer. These are due in no phase: {}.",
            if left.is_empty() { "none".to_owned() } else { listed(left) }
        ));
    }

    let edges =
        (0..steps.len()).flat_map(|step| needs[step].iter().copied().chain([step]).map(move |other| (step, other)));
    let graph = petgraph::graph::DiGraph::<(), (), usize>::from_edges(edges);
    let follows =
        |one: usize, other: usize| petgraph::algo::has_path_connecting(&graph, one.into(), other.into(), None);
    let (mut diagram, mut table, mut files) = (String::new(), String::new(), Vec::new());
    for (index, (phase, step)) in steps.iter().enumerate() {
        let beside = (0..steps.len())
            .filter(|&other| steps[other].0 == *phase && !follows(index, other) && !follows(other, index));
        let (depends_on, parallel) =
            (coded(needs[index].iter().map(|&other| &names[other])), coded(beside.map(|other| &names[other])));
        let model = Tier::in_text(&step.model)
            .ok_or(format!("The model of `{}` must be haiku, sonnet or opus.", step.name))?
            .name();
        let agent = if step.agent.contains("writer") { "tech-writer" } else { "developer" };
        let (name, file) = (&names[index], task.sub_tasks().child(&format!("{}.md", names[index])));
        diagram += &format!("    s{index}[\"{name}, phase {phase}\"]\n");
        diagram.extend(needs[index].iter().map(|other| format!("    s{other} --> s{index}\n")));
        table += &format!("| `{name}` | Phase {phase} | {model} | {agent} | {depends_on} | {parallel} | `{file}` |\n");
        let description = step.description.trim();
        let description = if description.lines().any(|line| line.starts_with('#')) {
            verbatim(description)
        } else {
            description.to_owned()
        };
        let text = format!(
            "# Step {name}\n\n**Task File:** `{}`\n**Phase:** Phase {phase}\n**Model:** {model}\n**Agent:** {agent}\n**Depends on:** {depends_on}\n\
             **Parallel with:** {parallel}\n**Note:** None\n\n**Goal:** {}\n\n{description}\n\n#### Expected Output\n{}\n\n#### Success Criteria\n{}\n\n\
             #### Subtasks\n{}\n\n#### Blockers & Risks\n{}\n",
            task.path_in(Folder::Todo),
            flat(&step.goal),
            items("", &step.expected_output),
            items("[ ] ", &step.success_criteria),
            items("[ ] ", &step.subtasks),
            items("", &step.risks)
        );
        files.push((file, text));
    }
    let overview = |(phase, number): (&Phase, usize)| {
        let own = coded(steps.iter().zip(&names).filter(|((of, _), _)| *of == number).map(|(_, name)| name));
        format!(
            "\n#### Phase {number}: {}\n\n- Steps: {own}\n- Reviewer model: `{}`\n- Checklist items: {}\n- Rubrics:{}\n",
            flat(&phase.title).replace('[', "("),
            Tier::in_text(&phase.reviewer).map_or("", Tier::name),
            coded(&phase.checklist),
            if phase.rubrics.is_empty() {
                " None".to_owned()
            } else {
                phase.rubrics.iter().map(|name| format!("\n  - `{}`", flat(name))).collect()
            }
        )
    };
    let section = format!(
        "### Parallelization Overview\n\n```mermaid\nflowchart TD\n{diagram}```\n\n| Step | Phase | Model | Agent | Depends on | Parallel with | Sub-Task File |\n\
         |---|---|---|---|---|---|---|\n{table}\n### Phase Overview\n{}",
        phases.iter().zip(1..).map(overview).collect::<String>()
    );
    Process::parse(&Page::new(crew::path("steps.yaml"), section.clone()), criteria)
        .map_err(|problem| format!("{} ({}).", problem.message, problem.hint))?;
    Ok(Breakdown { section, files })
}
