//! The Saboteur's tickets: judging the mutants that survived, and proposing mutants where the binary cannot.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::specimen::Specimen;
use crate::freshness::verification::{Class, EdgeCase, Violation};
use crate::mutation::{Mutant, Proposal};
use crate::policy::Role;
use crate::project::text::{flat, listed};
use crate::project::yaml;
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context, Document, FileKind, Order, Ticket};
use crate::spec::edit::Editor;
use crate::workflow::facts::{self, in_tree, loose, read_text};
use crate::workflow::overlap;

const CALIBRATION_FILE: &str = ".unslop/saboteur-calibration.md";
/// For a language without a table, when the budget is "all".
const MAX_PROPOSALS: usize = 60;

const REPORT_FORMAT: &str = "YAML; quote every text. `survivors`: a list with one entry for each survivor, holding `id`, `class`, `reason` \
    (one sentence for the user) and, unless it is equivalent, `case`: a call of the public interface and what the real code does for it, \
    chosen so that the mutant does something else. `case` goes to someone who must not see the code, so give only inputs and results. \
    `violations`: a list of `principle`, `location`, `violation` and `required`. `edge_cases`: a list of `input`, `expected`, `actual`, \
    `severity` (low, medium or high) and `spec_gap` (true or false). Any list may be `[]`.";

#[derive(Clone, Serialize, Deserialize)]
pub struct Judged {
    pub mutant: Mutant,
    pub class: Class,
    pub reason: String,
    /// Behaviour that tells the mutant from the code. It quotes neither.
    pub case: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub survivors: Vec<Judged>,
    pub violations: Vec<Violation>,
    pub edge_cases: Vec<EdgeCase>,
}

#[derive(Deserialize)]
struct Report {
    #[serde(default, deserialize_with = "yaml::one_or_many")]
    survivors: Vec<Entry>,
    #[serde(default, alias = "constitutional_violations", deserialize_with = "yaml::one_or_many")]
    violations: Vec<Violation>,
    #[serde(default, alias = "edge-cases", alias = "edge_case_findings", deserialize_with = "yaml::one_or_many")]
    edge_cases: Vec<EdgeCase>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(deserialize_with = "yaml::unquoted")]
    id: usize,
    #[serde(alias = "classification")]
    class: Class,
    reason: String,
    #[serde(default, deserialize_with = "yaml::as_prose")]
    case: Option<String>,
}

/// The Saboteur works in a copy of the project, so that it can try its inputs.
fn order(
    context: &Context<'_>,
    specimen: &Specimen,
    task: String,
    extra: Vec<Document>,
    output: Document,
) -> Result<Order> {
    let concretes = context.survey()?.catalog.concretes.iter().map(|concrete| (concrete.path.clone(), None));
    let mut tree =
        Contents { changed: concretes.collect(), targets: vec![specimen.path.clone()], ..Contents::default() };
    tree.changed.insert(specimen.path.clone(), Some(specimen.text.clone().into_bytes()));
    let mut inputs = vec![
        in_tree(FileKind::Source, &specimen.path, "The code."),
        facts::spec_document(&specimen.subject.spec, &specimen.subject.text()),
    ];
    inputs.extend(specimen.tests.iter().map(|tests| in_tree(FileKind::Tests, tests, "Its tests.")));
    inputs.extend(extra);
    let order =
        Order::new(Role::Saboteur, &context.config.models.saboteur, task).about(&specimen.path, inputs, vec![output]);
    Ok(Order { tree: Some(tree), ..order })
}

pub fn propose(script: &mut Script<'_>, specimen: &Specimen, budget: usize) -> Flow<Vec<Mutant>> {
    let most = if budget == 0 { MAX_PROPOSALS } else { budget };
    let task = format!(
        "Propose up to {most} mutants of the code: small slips that a programmer could make, such as a wrong comparison, limit, operator or \
         constant, or a lost statement. Spread them over the whole file, whether or not the tests would notice. Each must still be valid code. \
         Do not run them; that is done for you."
    );
    let format = "A YAML list of `line` (counting any header), `original` (quoted text that starts on that line, once) and `replacement`.";
    script.agent(
        "propose",
        |context| order(context, specimen, task, Vec::new(), loose(FileKind::Mutants, "mutants.yaml", format, None)),
        |_, ticket| {
            Ok(ticket.list(FileKind::Mutants, "mutants").and_then(|proposals: Vec<Proposal>| {
                let mut mutants = Vec::new();
                for proposal in proposals.iter().take(most) {
                    let mutant = Mutant::proposed(&specimen.path, &specimen.text, specimen.tail, proposal)
                        .map_err(|error| error.to_string())?;
                    mutants.extend((!mutants.contains(&mutant)).then_some(mutant));
                }
                Some(mutants).filter(|mutants| !mutants.is_empty()).ok_or("Propose at least one mutant.".to_owned())
            }))
        },
    )
}

/// Classes each survivor, checks the principles and probes edge cases.
pub fn judge(script: &mut Script<'_>, specimen: &Specimen, survivors: &[Mutant]) -> Flow<Findings> {
    let (has_principles, probes): (bool, u32) = script.once("duties", |context| {
        let has_principles = !facts::binding_guidance(context.project, &specimen.path).is_empty();
        Ok((has_principles, context.config.edge_case_budget))
    })?;
    if survivors.is_empty() && !has_principles && probes == 0 {
        return Ok(Findings::default());
    }
    let mut duties = Vec::from_iter(has_principles.then(|| "Report each place where the code breaks a principle, unless the spec's `constitutional-overrides` allows it.".to_owned()));
    duties.extend((!has_principles).then(|| "The project has no principles, so there are no violations.".to_owned()));
    duties.extend((probes > 0).then(|| format!("Try up to {probes} awkward inputs on the real code, and report under `edge_cases` only those whose result contradicts the spec, or is harmful where it is silent.")));
    let listing: Vec<(&Mutant, Option<&str>)> = survivors.iter().map(|mutant| (mutant, None)).collect();
    classify(script, specimen, &listing, &duties.join("\n"))
}

/// Asks for other cases, where those given before led to no test.
pub fn reconsider(script: &mut Script<'_>, specimen: &Specimen, findings: &mut Findings) -> Flow<()> {
    let (equivalent, open): (Vec<Judged>, Vec<Judged>) =
        std::mem::take(&mut findings.survivors).into_iter().partition(|one| one.class == Class::Equivalent);
    let listing: Vec<(&Mutant, Option<&str>)> = open.iter().map(|one| (&one.mutant, Some(one.case.as_str()))).collect();
    let again = classify(
        script,
        specimen,
        &listing,
        "Each has an earlier case, from which no test came that caught it. Check that case, and give a better one.",
    )?;
    findings.survivors = [again.survivors, equivalent].concat();
    Ok(())
}

fn classify(
    script: &mut Script<'_>,
    specimen: &Specimen,
    survivors: &[(&Mutant, Option<&str>)],
    duties: &str,
) -> Flow<Findings> {
    let make_order = |context: &Context<'_>| {
        let shown = |(id, (mutant, case)): (usize, &(&Mutant, Option<&str>))| {
            let diff: String = mutant
                .diff(&specimen.path, &specimen.text)
                .lines()
                .skip(2)
                .map(|line| format!("    {line}\n"))
                .collect();
            format!(
                "## Survivor {id}\n\n{diff}\n{}",
                case.map(|case| format!("Earlier case: {case}\n\n")).unwrap_or_default()
            )
        };
        let mut extra = facts::binding_guidance(context.project, &specimen.path);
        let calibration = read_text(context.project, CALIBRATION_FILE);
        extra.extend(calibration.map(|text| {
            loose(FileKind::Principles, "calibration.md", "How this project has judged survivors before.", Some(text))
        }));
        let listing = (!survivors.is_empty()).then(|| (1..).zip(survivors).map(shown).collect());
        extra.extend(listing.map(|text| {
            loose(FileKind::Mutants, "survivors.md", "The mutants that every test passed on.", Some(text))
        }));
        let classing = match survivors.len() {
            0 => "The tests caught every mutant, so there is no survivor to class.".to_owned(),
            count => format!(
                "Class each of the {count} survivors: `weak_test` if the spec decides an input on which it differs from the real code, \
                 `spec_gap` if they differ only where the spec is silent, or `equivalent` if no caller can tell them apart."
            ),
        };
        order(
            context,
            specimen,
            format!("{classing}\n{duties}"),
            extra,
            loose(FileKind::Report, "report.yaml", REPORT_FORMAT, None),
        )
    };
    script.agent("judge", make_order, |_, ticket| Ok(review(specimen, survivors, ticket)))
}

fn review(specimen: &Specimen, survivors: &[(&Mutant, Option<&str>)], ticket: &Ticket) -> Result<Findings, String> {
    let report: Report =
        yaml::parse("report.yaml", &ticket.text(FileKind::Report)?).map_err(|problem| problem.to_string())?;
    let (mut judged, mut faults, public) = (Vec::new(), Vec::new(), specimen.public_text());
    for (id, &(mutant, _)) in (1..).zip(survivors) {
        let entries: Vec<&Entry> = report.survivors.iter().filter(|entry| entry.id == id).collect();
        let [Entry { class, reason, case, .. }] = entries[..] else {
            faults.push(format!("Survivor {id} needs exactly one entry."));
            continue;
        };
        let case = case.clone().filter(|_| *class != Class::Equivalent).unwrap_or_default();
        if reason.trim().is_empty() || (case.is_empty() && *class != Class::Equivalent) {
            faults.push(format!("Survivor {id} needs a `reason` and, unless it is equivalent, a `case`."));
        }
        let quotes = [&specimen.text, &mutant.apply(&specimen.text)]
            .map(|code| overlap::quoted_code(&case, specimen.path.extension(), code, &public));
        if let Some(quote) = quotes.into_iter().flatten().next() {
            faults.push(format!(
                "The case of survivor {id} gives away code: `{}`. Give only inputs and results.",
                flat(&quote)
            ));
        }
        judged.push(Judged { mutant: mutant.clone(), class: *class, reason: reason.clone(), case });
    }
    let unknown: Vec<usize> =
        report.survivors.iter().map(|entry| entry.id).filter(|id| !(1..=survivors.len()).contains(id)).collect();
    faults.extend((!unknown.is_empty()).then(|| format!("There is no survivor {}.", listed(unknown))));
    if !faults.is_empty() {
        return Err(faults.join("\n"));
    }
    let overrides = Editor::open("", specimen.subject.text().as_bytes())
        .and_then(|editor| editor.fields())
        .unwrap_or_default()
        .constitutional_overrides;
    let mut violations = report.violations;
    violations.retain(|found| !overrides.iter().any(|allowed| overlap::mentions(&found.principle, &allowed.principle)));
    Ok(Findings { survivors: judged, violations, edge_cases: report.edge_cases })
}
