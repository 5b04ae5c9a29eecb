//! Mason's ticket: tests from the behaviour file alone. No feedback here may quote a test run,
//! since a traceback quotes source.

use anyhow::Result;

use super::green;
use super::job::{Review, Stage};
use super::staging::Code;
use super::work::Work;
use crate::gate::{Exit, Outcome, TestReport};
use crate::header::Product;
use crate::policy::Role;
use crate::project::text::{listed, one_line};
use crate::run::{Context, FileKind, Order, Output, Ticket, checks, readiness};
use crate::syntax;
use crate::workflow::facts::{self, loose};
use crate::workflow::{callers, mocking};

pub fn order(context: &Context<'_>, work: &Work) -> Result<Order> {
    let mut inputs =
        vec![loose(FileKind::Behaviour, "behaviour.yaml", "All that you know of the code.", work.behaviour.clone())];
    let mut outputs = Vec::new();
    for tests in work.tests.iter().filter(|tests| tests.needs_writing) {
        let about =
            format!("Your earlier tests in {}. Keep those that the behaviour file still calls for.", tests.path);
        // A hand edit was made by someone who has seen the source.
        let is_own = context
            .survey()?
            .finding(&tests.path)
            .is_some_and(|finding| !finding.edited && finding.generated.is_some());
        inputs.extend(
            tests.old.clone().filter(|_| is_own).map(|old| loose(FileKind::Tests, tests.path.name(), about, Some(old))),
        );
        let about = format!(
            "The tests of {}. This file will be `{}` in the project; write its imports for that place.",
            listed(&tests.subjects),
            tests.path
        );
        let document = loose(FileKind::Tests, tests.path.name(), about, tests.draft.clone());
        outputs.push(Output { document, becomes: Some((tests.path.clone(), work.header(Product::Tests))) });
    }
    let targets: Vec<String> =
        work.sources.iter().map(|source| facts::target_line(context.project, &source.path)).collect();
    let task = format!(
        "Write tests for the behaviour file. The code under test is:\n{}\n\n{} \
         The tests must fail while that code is missing, and pass on any code that behaves as described. \
         Do not write a header comment; one is added for you.",
        targets.join("\n"),
        facts::runner_line(context),
    );
    Ok(Order { inputs, outputs, ..Order::new(Role::Mason, &context.config.models.mason, task) })
}

pub fn review(context: &Context<'_>, work: &mut Work, ticket: &Ticket) -> Result<Review> {
    let mut complaints = Vec::new();
    for (tests, file) in work.tests.iter_mut().filter(|tests| tests.needs_writing).zip(ticket.outputs(FileKind::Tests))
    {
        tests.draft = file.required_text().map_err(|complaint| complaints.push(complaint)).ok();
        let line = tests.draft.as_deref().and_then(|text| syntax::error_line(tests.path.extension(), text));
        complaints.extend(line.map(|line| green::syntax_complaint(tests.path.name(), line)));
    }
    for (tests, draft) in work.tests.iter().filter_map(|tests| Some((tests, tests.draft.as_ref()?))) {
        complaints.extend(mocking::fault(context, &tests.path, draft, draft)?);
    }
    if !complaints.is_empty() {
        return Ok(Review::TurnedDown(complaints.join("\n")));
    }
    let formatted = format(context, work)?;

    let review = if work.is_first_build() {
        must_fail_first(context, work)?
    } else if work.is_code_current || work.keeps_code {
        match green::failures_as_it_is(context, work)? {
            None => Review::Accepted(Stage::Landing),
            Some(failed) if work.keeps_code => Review::TurnedDown(mismatch(work, &failed)),
            Some(_) => Review::Accepted(Stage::Building),
        }
    } else {
        Review::Accepted(Stage::Building)
    };
    // Only an accepted text is replaced by the formatter's, which is not Mason's to read.
    if matches!(review, Review::Accepted(_)) {
        formatted.into_iter().for_each(|(index, text)| work.tests[index].draft = Some(text));
    }
    Ok(review)
}

/// A test's name may hold values that came from the code, so only the words that Mason wrote itself are given.
fn mismatch(work: &Work, failed: &[String]) -> String {
    let drafts: String = work.tests.iter().filter_map(|tests| tests.draft.as_deref()).collect();
    let (own, failed) = (callers::identifiers(&drafts), failed.join(" "));
    let is_test =
        |word: &&str| own.contains(word) && word.to_lowercase().contains("test") && word.len() > "tests".len();
    let names: Vec<&str> = callers::identifiers(&failed).into_iter().filter(is_test).collect();
    let which = if names.is_empty() { String::new() } else { format!(" ({})", listed(names)) };
    format!(
        "The code exists already and will not be changed, and your tests do not all run and pass on it{which}. Check their \
         imports, and drop any guess that the behaviour file does not state. Leave a test that it does call for as it is."
    )
}

/// A formatter that fails on the tests leaves them as they are.
fn format(context: &Context<'_>, work: &Work) -> Result<Vec<(usize, String)>> {
    let mut formatted = Vec::new();
    for (index, tests) in work.tests.iter().enumerate().filter(|_| context.config.format_command.is_some()) {
        let Some(draft) = &tests.draft else { continue };
        let mut contents = work.contents(context, Code::AsItIs)?;
        contents.changed.insert(tests.path.clone(), Some(draft.clone().into_bytes()));
        formatted
            .extend(checks::format(context, &contents, &tests.path)?.and_then(Result::ok).map(|text| (index, text)));
    }
    Ok(formatted)
}

fn must_fail_first(context: &Context<'_>, work: &mut Work) -> Result<Review> {
    let baseline = green::baseline(context, work)?;
    if let Some(reason) = readiness::unusable(context, &baseline) {
        return Ok(Review::Hopeless(reason));
    }
    let report = checks::test(context, &work.contents(context, Code::Absent)?)?;
    Ok(Review::TurnedDown(match report.outcome(&baseline) {
        Outcome::Green => "The tests pass although the code does not exist yet, so they do not test it. Import the real code; do not define, mock or skip it.".to_owned(),
        Outcome::NoneRan => "The test command ran none of your tests. Name and declare them so that the runner finds them, and skip none.".to_owned(),
        // What stops the runner may be another test that waits for this code.
        Outcome::CutShort => return Ok(Review::Accepted(Stage::Building)),
        Outcome::Red if report.exit == Exit::TimedOut => "The tests did not finish in time, even without the code.".to_owned(),
        Outcome::Red => match foreign_import(work, &report, &baseline) {
            Some(module) => format!("The tests import `{}`, which is neither installed nor the code under test.", one_line(module)),
            None => {
                work.has_failed_first = true;
                return Ok(Review::Accepted(Stage::Building));
            }
        },
    }))
}

/// A module that the tests name and that is missing for some other reason than that the code is.
fn foreign_import<'a>(work: &Work, report: &'a TestReport, baseline: &TestReport) -> Option<&'a str> {
    let is_target = |module: &str| {
        let last = module.rsplit('/').next().unwrap_or(module);
        let name = if module.contains('/') { last.split('.').next() } else { last.rsplit('.').next() }.unwrap_or(last);
        name.is_empty()
            || work.sources.iter().any(|source| source.path.as_str().split(['/', '.']).any(|part| part == name))
    };
    let is_named =
        |module: &str| work.tests.iter().filter_map(|tests| tests.draft.as_deref()).any(|text| text.contains(module));
    report
        .missing_modules
        .iter()
        .map(String::as_str)
        .find(|module| !is_target(module) && is_named(module) && !baseline.missing_modules.contains(*module))
}
