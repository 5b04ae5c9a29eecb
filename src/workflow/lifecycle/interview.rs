//! The Architect drafts and asks, the person answers, and the result is approved or dropped.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::approval::{Showing, until_approved};
use super::subject::{Code, Subject};
use super::vetting;
use crate::policy::Role;
use crate::project::{self, RepoPath};
use crate::run::script::{Flow, Script};
use crate::run::{Context, FileKind, Order, Ticket, TicketFile};
use crate::spec::edit::{Editor, differ_only_in_bookkeeping, edited};
use crate::workflow::facts::{self, loose};
use crate::workflow::questions::{self, Question, Settled};

/// After this many rounds of questions on one version, the Architect must decide.
const MAX_ROUNDS: usize = 5;

/// What the Architect is to do.
pub struct Commission<'a> {
    pub subject: &'a Subject,
    /// The text to start from, normalised.
    pub start: String,
    pub task: String,
    /// The person's own words.
    pub request: Option<String>,
    /// In a takeover, the code that the spec is to describe.
    pub code: &'a [Code],
    /// Specs that are being drafted at the same time, and that it may depend on.
    pub siblings: &'a [RepoPath],
    pub purpose: Purpose,
    /// As the spec's changelog will name it.
    pub operation: &'a str,
    /// What approving will set off.
    pub consequence: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// One thing is to change.
    Amend,
    /// The whole spec is gone through, which settles its doubts and flags.
    Review,
}

#[derive(Serialize, Deserialize)]
struct Drafted {
    text: String,
    questions: Vec<Question>,
    /// The text already follows the recommendations.
    is_ahead: bool,
}

impl Commission<'_> {
    /// The approved text, normalised. `None` if the person rejects it.
    pub fn negotiate(&self, script: &mut Script<'_>) -> Flow<Option<String>> {
        let (path, mut settled) = (&self.subject.spec, Vec::new());
        let approved = until_approved::<String>(script, |script, revision| {
            let mut text = revision.draft.clone().unwrap_or_else(|| self.start.clone());
            for round in 1.. {
                let script = &mut script.within(format_args!("round {round}"));
                let may_ask = round <= MAX_ROUNDS;
                let drafted = script.agent(
                    "draft",
                    |context| self.order(context, &text, &settled, &revision.briefing(), may_ask),
                    |context, ticket| self.review(context, ticket, &text),
                )?;
                text = drafted.text;
                let answers = questions::relay(script, path.as_str(), &drafted.questions, |_, _| Ok(()))?;
                let is_as_drafted = drafted.is_ahead && answers.iter().all(|answer| answer.is_recommended);
                settled.extend(answers.iter().map(Settled::to_string));
                if is_as_drafted {
                    break;
                }
            }
            let question = format!("Approve {path}? {}", self.consequence);
            let showing = Showing::of(question, path, self.subject.text(), &text);
            Ok((text, showing))
        })?;
        let ratify = |editor: &mut Editor| {
            let cleared =
                ["needs-review", "review-acknowledged"].into_iter().filter(|_| self.purpose == Purpose::Review);
            cleared.into_iter().try_for_each(|key| editor.remove(key))?;
            editor.ratify(self.operation, &project::now())
        };
        approved.map(|text| script.once("ratify", |_| edited(path.as_str(), &text, ratify))).transpose()
    }

    fn order(
        &self,
        context: &Context<'_>,
        text: &str,
        settled: &[String],
        wishes: &str,
        may_ask: bool,
    ) -> Result<Order> {
        let (survey, Subject { spec, targets, .. }) = (context.survey()?, self.subject);
        let mut inputs = Vec::from_iter(
            self.request.clone().map(|words| loose(FileKind::Request, "request.md", "What is asked for.", Some(words))),
        );
        inputs.extend(self.code.iter().map(Code::document));
        inputs.extend(facts::dependencies(survey, spec));
        inputs.extend(facts::guidance(context.project, targets));
        inputs.push(facts::file_names(survey, spec));

        let state =
            if text.is_empty() { "Write it." } else { "It holds the text so far; read it, and change it in place." };
        let about = format!("The draft of {spec}. {state} {}", vetting::SPEC_FORMAT);
        let mut outputs =
            vec![loose(FileKind::Spec, spec.name(), about, Some(text.to_owned()).filter(|text| !text.is_empty()))];
        outputs
            .extend(may_ask.then(|| questions::document("Write the draft as if each recommendation were accepted. ")));

        let files: String =
            targets.iter().map(|target| format!("\n{}", facts::target_line(context.project, target))).collect();
        let files = if files.is_empty() {
            "\nthe files that it lists under `## Files`, each as a bullet that opens with its name in backticks."
                .to_owned()
        } else {
            files
        };
        let answers = match settled {
            [] => String::new(),
            _ => format!(
                "\n\nThe user has answered. Put each answer into the draft, and do not ask again:\n{}",
                settled.join("\n")
            ),
        };
        let task = format!("{} The spec is for:{files}{answers}{wishes}", self.task);
        Ok(Order::new(Role::Architect, &context.config.models.architect, task).about(spec, inputs, outputs))
    }

    fn review(&self, context: &Context<'_>, ticket: &Ticket, before: &str) -> Result<Result<Drafted, String>> {
        let (draft, mut questions) = match handed_in(ticket) {
            Ok(handed) => handed,
            Err(complaint) => return Ok(Err(complaint)),
        };
        let Some(draft) = draft.filter(|draft| draft != before || questions.is_empty()) else {
            let drafted = Drafted { text: before.to_owned(), questions, is_ahead: false };
            return Ok(Some(drafted)
                .filter(|drafted| !drafted.questions.is_empty())
                .ok_or("The draft was not written, or is empty.".to_owned()));
        };
        let mut text = match vetting::spec(context, self.subject, &self.start, &draft, self.code, self.siblings)? {
            Ok(text) => text,
            Err(complaint) => return Ok(Err(complaint)),
        };
        if self.purpose == Purpose::Amend
            && questions.is_empty()
            && differ_only_in_bookkeeping(self.start.as_bytes(), text.as_bytes())
        {
            return Ok(Err(
                "The draft is unchanged. If the spec implies the request already, state it outright, with an example."
                    .to_owned(),
            ));
        }
        if self.purpose == Purpose::Review && questions.is_empty() {
            // Doubts that the Architect left standing go to the person as they are.
            text = edited(self.subject.spec.as_str(), &text, |editor| {
                questions.extend(editor.fields()?.uncertain.into_iter().map(|doubt| {
                    Question {
                        question: [Some(doubt.title + ":"), doubt.observation, doubt.question]
                            .into_iter()
                            .flatten()
                            .collect::<Vec<_>>()
                            .join(" "),
                        recommended: "Keep what the spec says.".to_owned(),
                    }
                }));
                editor.remove("uncertain")
            })?;
        }
        Ok(Ok(Drafted { text, questions, is_ahead: true }))
    }
}

fn handed_in(ticket: &Ticket) -> Result<(Option<String>, Vec<Question>), String> {
    let questions = questions::handed_in(ticket)?;
    Ok((ticket.outputs(FileKind::Spec).next().map_or(Ok(None), TicketFile::text)?, questions))
}
