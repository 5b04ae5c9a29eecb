//! One stage: its author, its judge, and putting the result in its place.

use anyhow::Result;

use super::breakdown::{self, slug};
use super::refining::comment_in;
use super::skill;
use super::stages::Stage;
use crate::gate::stacks;
use crate::policy::Role;
use crate::project::git::Git;
use crate::project::text::flat;
use crate::project::{Project, RepoPath, files};
use crate::run::landing::archive;
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context, Document, FileKind};
use crate::workflow::changeset::Changeset;
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::rubric::{Form, asked};
use crate::workflow::crew::{self, bullets, rules};
use crate::workflow::facts::{loose, read_text};
use crate::workflow::sdd::criteria::Criteria;
use crate::workflow::sdd::options::Tier;
use crate::workflow::sdd::process;
use crate::workflow::sdd::rounds::{self, Assessment, Bar, FLOOR, Finished, Redo};
use crate::workflow::sdd::task::{self, ANALYSES, ARCHITECTURE, CRITERIA, DESCRIPTION, PROCESS, Task};

const JUDGE: &str = "Judge one part of a task's plan. Check what it says against the project. A 1 is wrong or absent; a 2 would mislead; a 3 does the job with gaps; a 4 does all that was \
    asked, in proportion to the task; a 5 could not be bettered, and is rare. Length earns nothing. Its author was asked this:";

pub struct Commission<'a> {
    pub task: &'a Task,
    pub stage: Stage,
    pub tier: Tier,
    /// A poor first result brings in a stronger model.
    pub may_raise: bool,
    pub is_judged: bool,
    pub bar: Bar,
    /// What the person has changed, if they are refining.
    pub briefing: &'a str,
}

fn sections_of(stage: Stage) -> &'static [&'static str] {
    match stage {
        Stage::Research | Stage::Codebase => &[],
        Stage::Business => &[DESCRIPTION, CRITERIA],
        Stage::Architecture => &[ARCHITECTURE],
        Stage::Decomposition => &[PROCESS],
    }
}

fn sub_task_files(project: &Project, task: &Task) -> Vec<RepoPath> {
    let names = files::names_in(&project.path(task.sub_tasks()));
    names.iter().filter(|name| name.ends_with(".md")).map(|name| task.sub_tasks().child(name)).collect()
}

/// Whether the stage's result is there.
pub fn is_present(project: &Project, task: &Task, page: &Page, stage: Stage) -> bool {
    match stage {
        Stage::Research => skill::text(project, task, &page.text).is_some(),
        Stage::Codebase => project.path(task.notes("analysis")).exists(),
        _ => sections_of(stage).iter().all(|name| task::has(page, name)),
    }
}

/// Keeps a text that is about to be replaced, unless git has it.
fn keep(project: &Project, page: &Page) -> Result<()> {
    let is_in_git = Git(project.root()).show("", page.path.as_str()).is_ok_and(|stored| stored == page.text.as_bytes());
    (page.exists() && !is_in_git).then(|| archive(project, &page.path, page.text.as_bytes())).transpose().map(drop)
}

impl Commission<'_> {
    /// If the person edits the stage's sections meanwhile, it is done again from their text.
    pub fn carry_out(&self, script: &mut Script<'_>) -> Flow<Finished<String>> {
        let own_text = |context: &Context<'_>| {
            let page = self.task.open(context.project)?;
            Ok(sections_of(self.stage)
                .iter()
                .filter_map(|name| task::section(&page, name))
                .map(|part| flat(part.text()))
                .collect::<String>())
        };
        let mut briefing = self.briefing.to_owned();
        for attempt in 0.. {
            let script = &mut script.within(format_args!("attempt {attempt}"));
            let before = script.once("before", own_text)?;
            let finished = Commission { briefing: &briefing, ..*self }.until_passed(script)?;
            if script.once("after", own_text)? == before {
                crew::write(script, self.stage.charge().name, |context, changeset| {
                    self.save(context, changeset, &finished.made)
                })?;
                return Ok(finished);
            }
            briefing =
                format!("{}\n\nThe user has just edited your part of the task. Keep what they wrote.", self.briefing);
        }
        unreachable!("the attempts never end")
    }

    fn until_passed(&self, script: &mut Script<'_>) -> Flow<Finished<String>> {
        let (charge, mut tier, mut draft, mut is_first) = (self.stage.charge(), self.tier, None, true);
        let form = Form {
            scores: asked(charge.rubric.iter().map(|(name, _, question)| (*name, *question))),
            ..Form::default()
        };
        let round = |script: &mut Script<'_>, redo: Option<&Redo>| {
            let text = self.write(script, tier, draft.take(), redo)?;
            let report = self.is_judged.then(|| self.judge(script, tier, &form, &text)).transpose()?;
            let score = report
                .as_ref()
                .and_then(|report| report.mean(charge.rubric.iter().map(|(name, weight, _)| (*name, *weight))));
            if std::mem::take(&mut is_first) && self.may_raise && score.is_some_and(|score| score < FLOOR) {
                tier = tier.raised();
            }
            draft = Some(text.clone());
            Ok((text, report.map(|report| Assessment { score, report, faults: Vec::new() })))
        };
        rounds::until_passed(script, (self.task, charge.name), &self.bar, round, String::clone)
    }

    /// The task, and what earlier stages found.
    fn inputs(&self, context: &Context<'_>) -> Result<Vec<Document>> {
        let (project, page) = (context.project, self.task.open(context.project)?);
        let notes = [
            ("research.md", "What the researcher found.", skill::text(project, self.task, &page.text)),
            ("analysis.md", "What the task touches in the project.", read_text(project, self.task.notes("analysis"))),
        ];
        let notes = notes.into_iter().filter(|(.., text)| self.stage >= Stage::Architecture && text.is_some());
        let mut inputs = vec![loose(FileKind::Plan, "task.md", "The task, as far as it is planned.", Some(page.text))];
        inputs.extend(
            notes.map(|(name, about, text)| loose(FileKind::Notes, name, about, text)).chain(crew::guidance(context)),
        );
        Ok(inputs)
    }

    fn write(&self, script: &mut Script<'_>, tier: Tier, draft: Option<String>, redo: Option<&Redo>) -> Flow<String> {
        let charge = self.stage.charge();
        let order = |context: &Context<'_>| {
            let (project, mut inputs, mut task) = (context.project, self.inputs(context)?, charge.task.to_owned());
            if self.stage == Stage::Business {
                let gates = stacks::detect(project.root(), &Default::default(), &context.config)?;
                let gates = bullets(gates.iter().filter(|gate| gate.command.is_ok()));
                task.extend((!gates.is_empty()).then(|| format!("\n\nThe binary runs these gates after each step, and excuses what failed before. They need no regular check:{gates}")));
            } else if self.stage == Stage::Decomposition {
                let earlier = |path: RepoPath| {
                    loose(
                        FileKind::Plan,
                        path.name(),
                        "A step as it was planned before. If its work stays the same, keep its every word.",
                        read_text(project, &path),
                    )
                };
                inputs.extend(sub_task_files(project, self.task).into_iter().map(earlier));
            }
            task += self.briefing;
            task.extend(redo.map(|redo| {
                format!(
                    "\n\nYour draft is under \"Write\"; read it, and improve it.{}",
                    redo.briefing(redo.assessment.complaints())
                )
            }));
            task.extend((self.stage >= Stage::Architecture).then(|| format!("\n\n{}", rules::briefing(project))));
            let output = loose(FileKind::Plan, charge.output.0, charge.output.1, draft);
            Ok(crew::study(context, Role::Analyst, tier.name(), task, Contents::default()).about(
                charge.name,
                inputs,
                vec![output],
            ))
        };
        script.agent("author", order, |context, ticket| match ticket.text(FileKind::Plan) {
            Ok(text) => Ok(self.fault_in(context, &text)?.map_or(Ok(text), Err)),
            Err(complaint) => Ok(Err(complaint)),
        })
    }

    fn fault_in(&self, context: &Context<'_>, text: &str) -> Result<Option<String>> {
        let page = Page::new(crew::path(self.stage.charge().output.0), text.to_owned());
        let sections = sections_of(self.stage);
        Ok(match self.stage {
            Stage::Research => skill::fault_in(text),
            Stage::Codebase => None,
            Stage::Decomposition => {
                breakdown::render(self.task, text, &Criteria::parse(&self.task.open(context.project)?)?).err()
            }
            _ if let Some(name) = sections.iter().find(|name| !task::has(&page, name)) => {
                Some(format!("`## {name}` is missing or empty."))
            }
            _ if let Some(line) = page.whole().lines.iter().find(|line| comment_in(line).is_some()) => Some(format!(
                "Line {} has a `//`, which is for the user's comments. Remove it, or put it in backticks.",
                line.number
            )),
            _ if sections.iter().filter_map(|name| task::section(&page, name)).map(|part| part.span.end).max()
                < Some(text.len()) =>
            {
                Some(format!("Write only {}. Any heading within has at least three `#`.", sections.join(" and ")))
            }
            Stage::Business => Criteria::parse_whole(&page).err().map(|problem| problem.to_string()),
            Stage::Architecture => ["Solution Strategy", "Expected Changes"]
                .into_iter()
                .find(|name| page.whole().heading(name).is_none())
                .map(|name| format!("`### {name}` is missing.")),
        })
    }

    fn judge(&self, script: &mut Script<'_>, tier: Tier, form: &Form, text: &str) -> Flow<crew::rubric::Report> {
        let charge = self.stage.charge();
        let order = |context: &Context<'_>| {
            let mut inputs = self.inputs(context)?;
            inputs.push(loose(
                FileKind::Notes,
                charge.output.0,
                format!("The {}, which you judge. Its form has been checked.", charge.name),
                Some(text.to_owned()),
            ));
            let task = format!("{JUDGE}\n\n> {}", charge.task);
            Ok(crew::study(context, Role::Judge, tier.name(), task, Contents::default()).about(
                charge.name,
                inputs,
                vec![form.document()],
            ))
        };
        script.agent("judge", order, |_, ticket| Ok(rounds::read(form, ticket)))
    }

    fn save(&self, context: &Context<'_>, changeset: &mut Changeset<'_>, text: &str) -> Result<()> {
        let project = context.project;
        if let Stage::Research | Stage::Codebase = self.stage {
            project.private_dir(ANALYSES)?;
            let path = self.task.notes(if self.stage == Stage::Research { "research" } else { "analysis" });
            keep(project, &Page::open(project, &path)?)?;
            changeset.set(&path, Some(text.to_owned()));
            return Ok(());
        }
        let mut page = self.task.open(project)?;
        if sections_of(self.stage).iter().any(|name| task::has(&page, name)) {
            keep(project, &page)?;
        }
        if self.stage == Stage::Decomposition {
            self.save_steps(project, changeset, &mut page, text)?;
        } else {
            let written = Page::new(page.path.clone(), text.to_owned());
            for name in sections_of(self.stage) {
                task::set_section(&mut page, name, task::section(&written, name).map_or("", |part| part.body()));
            }
        }
        page.save(changeset);
        Ok(())
    }

    /// A step that was done stays done, with its ticks, if its work is word for word the same.
    fn save_steps(&self, project: &Project, changeset: &mut Changeset<'_>, page: &mut Page, text: &str) -> Result<()> {
        let breakdown = breakdown::render(self.task, text, &Criteria::parse(page)?).map_err(anyhow::Error::msg)?;
        let done: Vec<String> = process::finished_steps(page).iter().map(|name| slug(name)).collect();
        task::set_section(page, PROCESS, &breakdown.section);
        let mut finished = Vec::new();
        for path in sub_task_files(project, self.task) {
            let old = Page::open(project, &path)?;
            keep(project, &old)?;
            changeset.set(&path, None);
            finished.extend(done.contains(&slug(path.stem())).then_some(old.text));
        }
        let work = |text: &str| text.find("**Goal:**").unwrap_or(0);
        for (path, mut text) in breakdown.files {
            let is_same = |old: &&String| flat(&old[work(old)..].replace("[x]", "[ ]")) == flat(&text[work(&text)..]);
            if let Some(old) = finished.iter().find(is_same) {
                text.replace_range(work(&text).., &old[work(old)..]);
                process::mark_done(page, path.stem());
            }
            changeset.set(&path, Some(text));
        }
        Ok(())
    }
}
