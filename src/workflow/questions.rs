//! An agent's questions, each with the answer that it recommends, put to the person one at a time.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::facts::loose;
use crate::project::text::flat;
use crate::run::script::{Flow, Script};
use crate::run::{Checkpoint, Context, Document, FileKind, Ticket};

const MAX_QUESTIONS: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    #[serde(alias = "recommendation", alias = "recommended_answer", alias = "recommended-answer")]
    pub recommended: String,
}

pub struct Settled {
    pub question: String,
    pub answer: String,
    pub is_recommended: bool,
}

impl std::fmt::Display for Settled {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "- {}\n  Answer: {}", self.question, self.answer)
    }
}

/// `advice` is empty, or sentences that end in a space.
pub fn document(advice: &str) -> Document {
    let about = format!(
        "Optional. A YAML list of at most {MAX_QUESTIONS} entries, each with `question` and `recommended` (the answer that you advise, as a \
         full sentence). Ask only what the user alone can decide and would care about. {advice}With nothing to ask, do not write this file."
    );
    loose(FileKind::Questions, "questions.yaml", about, None)
}

pub fn handed_in(ticket: &Ticket) -> Result<Vec<Question>, String> {
    let questions: Vec<Question> = ticket.optional_list(FileKind::Questions, "questions")?;
    if questions.len() > MAX_QUESTIONS || questions.iter().any(|one| one.recommended.trim().is_empty()) {
        return Err(format!("Ask at most {MAX_QUESTIONS} questions at a time, each with a `recommended` answer."));
    }
    Ok(questions)
}

/// `keep` is called once for each answer, as soon as it is given.
pub fn relay(
    script: &mut Script<'_>,
    subject: &str,
    questions: &[Question],
    keep: impl Fn(&Context<'_>, &Settled) -> Result<()>,
) -> Flow<Vec<Settled>> {
    let (mut accepts_rest, mut all) = (false, Vec::new());
    for (number, Question { question, recommended }) in questions.iter().enumerate() {
        let (question, recommended) = (flat(question), flat(recommended));
        let checkpoint = |_: &Context<'_>| {
            let asked =
                format!("{subject}, {} of {}: {question}\nRecommended: {recommended}", number + 1, questions.len());
            let rest =
                (number + 1 < questions.len()).then_some(("accept-all", "Take this and the remaining recommendations"));
            let options =
                [Some(("accept", "Take the recommendation")), rest, Some(("own", "I will answer in my own words"))];
            let options: Vec<_> = options.into_iter().flatten().collect();
            Ok(Checkpoint::new(0, subject, asked, &options, b"").with_free_text("own"))
        };
        let answer = (!accepts_rest).then(|| script.ask(&format!("question {number}"), checkpoint)).transpose()?;
        accepts_rest |= answer.as_ref().is_some_and(|answer| answer.option == "accept-all");
        let own = answer.and_then(|answer| answer.text);
        let settled =
            Settled { question, is_recommended: own.is_none(), answer: own.map_or(recommended, |own| flat(&own)) };
        script.once(&format!("answer {number}"), |context| keep(context, &settled))?;
        all.push(settled);
    }
    Ok(all)
}
