//! The behaviour file in a verification: writing one where none exists, and closing its gaps.

use anyhow::Result;

use super::saboteur::Judged;
use super::specimen::Specimen;
use crate::freshness::verification::Class;
use crate::policy::Role;
use crate::project::yaml;
use crate::run::script::{Flow, Script};
use crate::run::{Context, FileKind, Order, Ticket};
use crate::workflow::facts::{self, loose};
use crate::workflow::generate::{BEHAVIOUR_FORMAT, lacking_keys};

fn handed_in(ticket: &Ticket) -> Result<String, String> {
    let text = ticket.text(FileKind::Behaviour)?;
    let faults = lacking_keys(&yaml::parse("the behaviour file", &text).map_err(|problem| problem.to_string())?);
    if faults.is_empty() { Ok(text) } else { Err(faults.join("\n")) }
}

/// An entry of the old value that the new one has dropped or changed. Only a text outside a list may grow.
fn first_loss(old: &yaml::Value, new: &yaml::Value) -> Option<String> {
    let items = |value: &yaml::Value| value.as_sequence().map_or_else(|| vec![value.clone()], Vec::clone);
    match old {
        yaml::Value::Mapping(entries) => entries.iter().find_map(|(key, old)| {
            first_loss(old, new.get(key).unwrap_or(&yaml::Value::Null))
                .map(|lost| format!("{}: {lost}", yaml::prose(key)))
        }),
        yaml::Value::Sequence(entries) => {
            let kept = items(new);
            let is_kept = |old: &yaml::Value| kept.iter().any(|new| new == old || yaml::prose(new) == yaml::prose(old));
            entries.iter().find(|old| !is_kept(old)).map(yaml::prose)
        }
        yaml::Value::String(_) => Some(yaml::prose(old)).filter(|old| !yaml::prose(new).contains(old)),
        _ => (!old.is_null() && old != new).then(|| yaml::prose(old)),
    }
}

/// A behaviour file from the spec alone.
pub fn project(script: &mut Script<'_>, specimen: &Specimen) -> Flow<String> {
    let subject = &specimen.subject;
    let order = |context: &Context<'_>| {
        let mut inputs = vec![facts::spec_document(&subject.spec, &subject.text())];
        inputs.extend(facts::dependencies(context.survey()?, &subject.spec));
        let targets: Vec<String> =
            subject.targets.iter().map(|target| facts::target_line(context.project, target)).collect();
        let task = format!(
            "Project the spec into a behaviour file, and nothing else. The code exists already, as:\n{}",
            targets.join("\n")
        );
        let outputs = vec![loose(
            FileKind::Behaviour,
            specimen.behaviour.path.name(),
            BEHAVIOUR_FORMAT,
            specimen.behaviour.text.clone(),
        )];
        Ok(Order::new(Role::Archaeologist, &context.config.models.archaeologist, task).about(
            &specimen.path,
            inputs,
            outputs,
        ))
    };
    script.agent("behaviour", order, |_, ticket| Ok(handed_in(ticket)))
}

/// The Architect writes into the behaviour file the gaps that it finds intended. Gives the cases that are left for Mason.
pub fn enrich(
    script: &mut Script<'_>,
    specimen: &Specimen,
    behaviour: &mut String,
    mut cases: Vec<Judged>,
) -> Flow<Vec<Judged>> {
    let gaps = || (1..).zip(&cases).filter(|(_, one)| one.class == Class::SpecGap);
    if gaps().next().is_none() {
        return Ok(cases);
    }
    let order = |context: &Context<'_>| {
        let task = format!(
            "The code does these things, on which its spec is silent, and no test pins them down. Add each to the behaviour file as a \
             constraint, if it follows from what the spec intends. Decline one that looks like an accident, or that callers should not rely on.\n{}",
            gaps().map(|(number, one)| format!("\n{number}. {}", one.case)).collect::<String>()
        );
        let outputs = vec![
            loose(
                FileKind::Behaviour,
                specimen.behaviour.path.name(),
                "The behaviour file. Read it, add to it in place, and keep it valid YAML.",
                Some(behaviour.clone()),
            ),
            loose(FileKind::Report, "declined.yaml", "Optional. A YAML list of the numbers that you decline.", None),
        ];
        let inputs = vec![facts::spec_document(&specimen.subject.spec, &specimen.subject.text())];
        Ok(Order::new(Role::Architect, &context.config.models.architect, task).about(&specimen.path, inputs, outputs))
    };
    let (text, declined): (String, Vec<String>) = script.agent("gaps", order, |_, ticket| {
        Ok(handed_in(ticket).and_then(|text| {
            let [old, new] = [&*behaviour, &text].map(|text| yaml::parse::<yaml::Value>("", text).unwrap_or_default());
            match first_loss(&old, &new) {
                Some(lost) => Err(format!("Only add to the behaviour file. Put this back as it was: {lost}")),
                None => Ok((text, ticket.optional_list(FileKind::Report, "declined")?)),
            }
        }))
    })?;
    *behaviour = text;
    let mut number = 0;
    cases.retain(|one| {
        number += 1;
        one.class != Class::SpecGap || !declined.contains(&number.to_string())
    });
    Ok(cases)
}
