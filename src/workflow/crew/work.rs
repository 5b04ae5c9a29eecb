//! A Developer's work on one assignment, in a copy of its own, until it passes the gates and the hard blocks.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::changes::Changes;
use super::inspection::Inspection;
use super::{bullets, guidance, hard_blocks, indented, rules, without_plans};
use crate::freshness::stamping;
use crate::gate::stacks;
use crate::policy::{Role, Side};
use crate::project::RepoPath;
use crate::project::text::{flat, head, listed};
use crate::run::edits::{Edits, contents_with, drop_leftovers};
use crate::run::script::{Flow, Halt, Script};
use crate::run::{Checkpoint, Content, Contents, Context, Document, Order, Ticket, rebase};
use crate::syntax;
use crate::workflow::{editing, escalation_file};

const BREACH: &str = "Hard blocks:";
const ESCALATION: &str = "Only if you cannot finish: YAML with `reason`. It interrupts the user. If the work cannot be done without \
    breaking an enforced rule, make that change, finish the rest, and say here why it is needed.";

/// What a Developer works from, as it stands when that one starts.
pub type Documents<'a> = &'a dyn Fn(&Context<'_>) -> Result<Vec<Document>>;

#[derive(Clone)]
pub struct Assignment<'a> {
    pub subject: String,
    pub model: String,
    pub task: String,
    pub documents: Documents<'a>,
    pub max_files: Option<usize>,
    pub may_change_nothing: bool,
}

/// Work as far as it has come.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub edits: Edits,
    pub inspection: Inspection,
    /// The breaches that the person has allowed.
    pub allowed: Vec<String>,
    /// A sentence on each change that does not count.
    pub dropped: Vec<String>,
    /// What the next Developer is told.
    pub news: String,
}

/// Why an assignment was not done.
pub struct Setback {
    pub reason: String,
    pub is_breach: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Standing {
    Sound(Work),
    Faulty(Work),
    /// Its files have changed meanwhile, in the same places.
    Overtaken(Work),
}

#[derive(Deserialize)]
struct Escalation {
    reason: String,
}

impl From<String> for Setback {
    fn from(reason: String) -> Self {
        Self { is_breach: reason.contains(BREACH), reason }
    }
}

impl<'a> Assignment<'a> {
    pub fn new(subject: impl ToString, model: &str, task: String, documents: Documents<'a>) -> Self {
        let (subject, model) = (subject.to_string(), model.to_owned());
        Self { subject, model, task, documents, max_files: None, may_change_nothing: false }
    }

    /// One Developer's tries. Gives its reason too, if it has escalated.
    pub(super) fn attempt(&self, script: &mut Script<'_>, start: &Work) -> Flow<(Standing, Option<String>)> {
        script.agent(
            "build",
            |context| self.order(context, start),
            |context, ticket| self.review(context, ticket, start),
        )
    }

    fn order(&self, context: &Context<'_>, start: &Work) -> Result<Order> {
        let limit =
            self.max_files.map(|count| format!(" Change at most {count} files, tests included.")).unwrap_or_default();
        let allowed =
            (!start.allowed.is_empty()).then(|| format!("For this work, the user allows:{}", bullets(&start.allowed)));
        let parts = [
            Some(format!("{}{limit} The gates must show no new failure.", self.task)),
            Some(start.news.clone()),
            Some(rules::briefing(context.project)),
            allowed,
        ];
        let task = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        let inputs = (self.documents)(context)?.into_iter().chain(guidance(context)).collect();
        let escalation = escalation_file::document(ESCALATION);
        let (mut edits, behind) = rebase::onto_project(context, &start.edits)?;
        edits.extend(behind);
        Ok(Order {
            tree: Some(without_plans(context, Contents::default())),
            editing: Some((editing::rule(context, Side::Both, &[])?, edits)),
            ..Order::new(Role::Developer, &self.model, task).about(&self.subject, inputs, vec![escalation])
        })
    }

    fn review(
        &self,
        context: &Context<'_>,
        ticket: &Ticket,
        start: &Work,
    ) -> Result<Result<(Standing, Option<String>), String>> {
        let escalation = escalation_file::handed_in::<Escalation>(ticket);
        let harvest = ticket.harvest(context.project)?;
        let (edits, dropped) = (harvest.kept.clone(), harvest.ignored.clone());
        let work = Work { edits, dropped, allowed: start.allowed.clone(), ..Work::default() };
        Ok(match (escalation, self.examine(context, work)?) {
            (Err(fault), _) | (Ok(None), Standing::Faulty(Work { news: fault, .. })) => {
                Err(editing::feedback(&fault, &harvest))
            }
            (Ok(escalation), standing) => Ok((standing, escalation.map(|escalation| flat(&escalation.reason)))),
        })
    }

    /// Judges the work as it would apply to the project now.
    pub(super) fn examine(&self, context: &Context<'_>, work: Work) -> Result<Standing> {
        let (edits, conflicting) = rebase::onto_project(context, &work.edits)?;
        rebase::keep_present_texts(context, &edits)?;
        let mut work = Work { edits, inspection: Inspection::default(), news: String::new(), ..work };
        if !conflicting.is_empty() {
            work.news = format!(
                "Your earlier work is in the copy, except in {}, which others have changed meanwhile. Make your change there again, and keep theirs. It was:\n\n{}",
                listed(conflicting.keys()),
                indented(&head(&Changes::of_edits(context, &conflicting).diff(), 400))
            );
            return Ok(Standing::Overtaken(work));
        }
        let mut faults = self.faults_in_files(context, &work.edits)?;
        if faults.is_empty() {
            work.inspection = Inspection::of(context, Contents::default(), contents_with(&work.edits), &[])?;
            drop_leftovers(&mut work.edits, |path| work.inspection.leftovers.contains(path) && !is_lock(path));
            faults = self.faults_in_extent(&work.edits).into_iter().chain(work.inspection.failed.clone()).collect();
        }
        let runner = editing::rule(context, Side::Both, &[])?.runner;
        let is_bare = stacks::are_none(&stacks::detect(context.project.root(), &Default::default(), &context.config)?);
        let is_new = |folder: &RepoPath| is_bare || !context.project.path(folder).exists();
        let breaches = &mut work.inspection.breaches;
        breaches.extend(hard_blocks::breaches(&Changes::of_edits(context, &work.edits), is_new, &runner));
        breaches.retain(|breach| !work.allowed.contains(breach));
        breaches.sort();
        breaches.dedup();
        faults.extend((!breaches.is_empty()).then(|| format!("{BREACH}{}", head(&bullets(&*breaches), 60))));
        work.news = faults.join("\n");
        Ok(if faults.is_empty() { Standing::Sound(work) } else { Standing::Faulty(work) })
    }

    fn faults_in_files(&self, context: &Context<'_>, edits: &Edits) -> Result<Vec<String>> {
        let (catalog, mut faults) = (&context.survey()?.catalog, Vec::new());
        for (path, edit) in edits {
            let Some(Content::Text(text)) = &edit.content else { continue };
            let was_unreadable = || {
                let old = crate::workflow::facts::read_text(context.project, path);
                old.is_some_and(|old| syntax::file_error_line(path, &old).is_some())
            };
            let is_claimed =
                catalog.specs.iter().any(|spec| spec.targets.contains(path)) && !context.project.path(path).exists();
            if is_claimed || stamping::locate(context.project, path, text.as_bytes()).is_some() {
                faults.push(format!("{path} is for /unslop:generate to write, from a spec. Remove it."));
            } else if let Some(line) =
                syntax::file_error_line(path, text.trim_start_matches('\u{feff}')).filter(|_| !was_unreadable())
            {
                faults.push(format!("{path}:{line} has a syntax error."));
            }
        }
        Ok(faults)
    }

    fn faults_in_extent(&self, edits: &Edits) -> Option<String> {
        let counted: Vec<&RepoPath> = edits.keys().filter(|path| !is_lock(path)).collect();
        match self.max_files {
            _ if counted.is_empty() && !self.may_change_nothing => Some("No file of the copy was changed.".to_owned()),
            Some(limit) if counted.len() > limit => Some(format!(
                "The limit is {limit} files, and these are changed: {}. If the task needs more, escalate.",
                listed(counted)
            )),
            _ => None,
        }
    }

    /// Puts an escalation to the person if it is about a hard block. Gives the work to go on from.
    pub(super) fn escalate(&self, script: &mut Script<'_>, mut work: Work, reason: &str) -> Flow<Work> {
        let breaches = std::mem::take(&mut work.inspection.breaches);
        if breaches.is_empty() {
            return Err(Halt::Failed(format!("The Developer gave up: {reason}")));
        }
        let listing = bullets(&breaches);
        let question = format!(
            "{} would break a hard block. Allow it, for this work only?{}\nThe Developer says: {}",
            self.subject,
            head(&listing, 60),
            head(reason, 1)
        );
        let options = [("allow", "Allow these"), ("refuse", "No; it must find another way"), ("stop", "No; stop")];
        let answer = script
            .ask("hard block", |_| Ok(Checkpoint::new(0, &self.subject, question, &options, listing.as_bytes())))?;
        let words = answer.relayed().unwrap_or_default();
        match answer.option.as_str() {
            "allow" => work.allowed.extend(breaches),
            "refuse" => {
                work.news =
                    format!("The user does not allow this. Undo it, and find another way.{words}\n{}", work.news)
            }
            _ => return Err(Halt::Failed(format!("{reason}\n{BREACH}{listing}"))),
        }
        Ok(work)
    }
}

fn is_lock(path: &RepoPath) -> bool {
    path.extension() == "lock" || ["package-lock.json", "pnpm-lock.yaml", "go.sum"].contains(&path.name())
}
