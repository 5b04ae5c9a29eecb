//! The discovery gate: a requirement that the spec lacks enters it by a person's word, or not at all.

use anyhow::Result;

use super::work::Work;
use crate::project::{self, text};
use crate::run::Checkpoint;
use crate::spec::Approval;
use crate::spec::edit::Editor;
use crate::spec::front::{Parts, Question};

const SECTION: &str = "Discovered Requirements";

fn flat(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn sentences(discovery: &Question) -> (String, String) {
    (
        flat(discovery.observation.as_deref().unwrap_or_default()),
        flat(discovery.question.as_deref().unwrap_or_default()),
    )
}

pub fn checkpoint(work: &Work, job: usize, subject: &str) -> Option<Checkpoint> {
    let discovery = work.discoveries.first()?;
    let (observation, question) = sentences(discovery);
    let question = format!("Discovery in {}: {}\n{observation}\n{question}", work.spec_path, flat(&discovery.title));
    let options = [("promote", "Yes, add it to the spec"), ("dismiss", "No, build without it")];
    Some(Checkpoint::new(job, subject, question, &options, work.spec.as_bytes()))
}

/// `wording` is the person's own text for a promoted requirement.
pub fn settle(work: &mut Work, option: &str, wording: Option<&str>) -> Result<()> {
    let discovery = work.discoveries.remove(0);
    let is_promoted = option == "promote";
    let (fields, normal) = (work.fields()?, text::decode("", work.spec.as_bytes())?);
    let mut editor = Editor::open(work.spec_path.as_str(), work.spec.as_bytes())?;
    if is_promoted {
        let (observation, question) = sentences(&discovery);
        let rule = wording.map_or_else(|| format!("{observation} {question} Yes."), flat);
        editor.add_bullet(SECTION, &format!("**{}**: {}", flat(&discovery.title), rule.trim()))?;
        // The person has just approved the only change.
        if Approval::of(&fields, Parts::split("", &normal)?.body) == Approval::Holds {
            editor.approve(&project::now())?;
        }
        work.is_code_current = false;
        work.tests.iter_mut().for_each(|tests| tests.needs_writing = tests.is_masons);
    }
    let clears_field = work.discoveries.is_empty() && !fields.discovered.is_empty();
    if clears_field {
        editor.remove("discovered")?;
    }
    if is_promoted || clears_field {
        work.spec = editor.finish()?;
    }
    work.answered.push((discovery.title.trim().to_owned(), is_promoted));
    Ok(())
}
