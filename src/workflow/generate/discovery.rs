//! The discovery gate: a requirement that the spec lacks enters it by a person's word, or not at all.

use anyhow::Result;

use super::work::Work;
use crate::project;
use crate::project::text::{self, flat};
use crate::run::Checkpoint;
use crate::spec::Approval;
use crate::spec::edit::Editor;
use crate::spec::front::{Parts, Question};

pub const SECTION: &str = "Discovered Requirements";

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

/// A rule that was promoted on another version of the spec may no longer be wanted, so the person is asked.
pub fn offer_again(work: &mut Work) {
    let spec = flat(&work.spec);
    for (title, rule) in work.promoted.iter().filter(|(_, rule)| !spec.contains(*rule)) {
        work.discoveries.retain(|open| open.title.trim() != title);
        work.discoveries.push(Question {
            title: title.clone(),
            observation: Some(format!("In an earlier run you added this rule, which the spec now lacks: {rule}")),
            question: Some("Add it again?".to_owned()),
        });
    }
}

/// `wording` is the person's own text for a promoted requirement.
pub fn settle(work: &mut Work, option: &str, wording: Option<&str>) -> Result<()> {
    let discovery = work.discoveries.remove(0);
    let is_promoted = option == "promote";
    let (fields, normal) = (work.fields()?, text::decode("", work.spec.as_bytes())?);
    let mut editor = Editor::open(work.spec_path.as_str(), work.spec.as_bytes())?;
    if is_promoted {
        let (observation, question) = sentences(&discovery);
        let earlier = work.promoted.get(discovery.title.trim()).cloned();
        let rule = wording.map(flat).or(earlier).unwrap_or_else(|| format!("{observation} {question} Yes."));
        work.promoted.insert(discovery.title.trim().to_owned(), rule.trim().to_owned());
        editor.add_bullet(SECTION, &format!("**{}**: {}", flat(&discovery.title), rule.trim()))?;
        // The person has just approved the only change.
        if Approval::of(&fields, Parts::split("", &normal)?.body) == Approval::Holds {
            editor.approve(&project::now())?;
        }
        work.is_code_current = false;
        work.tests.iter_mut().for_each(|tests| tests.needs_writing = tests.is_masons);
    }
    work.promoted.retain(|title, _| is_promoted || title != discovery.title.trim());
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
