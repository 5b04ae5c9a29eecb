//! The Builder's ticket: code from the spec, the strategy and the tests. The binary runs the tests itself.

use anyhow::Result;
use bstr::ByteSlice;

use super::job::Review;
use super::staging::Code;
use super::work::{Source, Work};
use super::{failure, green, originals, strategy, surgical};
use crate::header::Product;
use crate::policy::Role;
use crate::project::RepoPath;
use crate::project::text::{self, one_line};
use crate::run::{Context, FileKind, Order, Output, Ticket, checks};
use crate::spec::front::Target;
use crate::spec::{inherit, names};
use crate::workflow::facts::{self, in_tree, loose};

fn normal_tail(source: &Source) -> Option<String> {
    source.tail.as_ref().map(|tail| text::normalise(tail.as_bytes()).to_str_lossy().into_owned())
}

pub fn order(context: &Context<'_>, work: &Work) -> Result<Order> {
    let (project, catalog) = (context.project, &context.survey()?.catalog);
    let mut tree = work.contents(context, Code::Absent)?;
    tree.changed.extend(originals::near_copies(context, work)?.into_iter().map(|copy| (copy, None)));
    // The Builder gets its concrete spec resolved, and no other form of it.
    for concrete in strategy::existing(context, work)? {
        let chain =
            std::iter::once(&concrete.path).chain(inherit::ancestors(catalog, concrete).take(inherit::MAX_CHAIN));
        tree.changed.extend(chain.map(|path| (path.clone(), None)));
    }

    let name = format!("{}{}", names::subject(&work.spec_path).name(), names::CONCRETE);
    let mut inputs = vec![
        in_tree(FileKind::Spec, &work.spec_path, "The spec. It outranks everything else here."),
        loose(
            FileKind::Impl,
            &name,
            "The concrete spec: how to build it.",
            Some(strategy::for_builder(context, work)?),
        ),
    ];
    inputs
        .extend(work.tests.iter().map(|tests| in_tree(FileKind::Tests, &tests.path, "Tests that the code must pass.")));
    for (path, text) in strategy::neighbours(context, work)? {
        inputs.push(loose(
            FileKind::Impl,
            path.name(),
            format!("{path}, a concrete spec that yours builds on."),
            Some(text),
        ));
    }
    inputs.extend(facts::guidance(project, &tree.targets));
    inputs.extend(
        surgical::briefing(work)
            .map(|text| loose(FileKind::Changes, "changes.md", "What changed since the code was built.", Some(text))),
    );
    let last_failure = failure::report_for(project, work, Role::Builder);
    inputs.extend(
        last_failure.map(|text| loose(FileKind::Failure, "last-failure.md", "Why an earlier run failed.", Some(text))),
    );

    let mut outputs = Vec::new();
    for source in &work.sources {
        let start = source.draft.as_ref().or(source.old.as_ref().filter(|_| source.is_surgical)).cloned();
        if start.is_some() || source.tail.is_some() {
            let text = start.unwrap_or_default() + &normal_tail(source).unwrap_or_default();
            tree.changed.insert(source.path.clone(), Some(text.into_bytes()));
        }
        if source.is_surgical {
            let about = format!("{} as it was before this ticket, to restore from.", source.path);
            inputs.push(loose(FileKind::Source, source.path.name(), about, source.old.clone()));
        }
        let document = in_tree(FileKind::Source, &source.path, about_target(context, work, source)?);
        outputs.push(Output { document, becomes: Some((source.path.clone(), work.header(Product::Source))) });
    }
    Ok(Order {
        inputs,
        outputs,
        tree: Some(tree),
        ..Order::new(Role::Builder, &context.config.models.builder, task(context, work)?)
    })
}

fn about_target(context: &Context<'_>, work: &Work, source: &Source) -> Result<String> {
    let mut about = if source.is_surgical { "It exists. Edit it in place." } else { "Write it whole." }.to_owned();
    if let Some(first) =
        normal_tail(source).as_deref().and_then(|tail| tail.lines().find(|line| !line.trim().is_empty()))
    {
        about += &format!(
            " Its end, from `{}` on, belongs to people: put your code above it and leave it as it is.",
            one_line(first.trim())
        );
    }
    for target in strategy::existing(context, work)?.iter().flat_map(|concrete| &concrete.fields.targets) {
        if let Target::Described { path, language, notes } = target
            && RepoPath::default().join_written(path).is_ok_and(|path| path == source.path)
        {
            about.extend(
                language.iter().chain(notes).map(|text| format!(" {}.", one_line(text.trim().trim_end_matches('.')))),
            );
        }
    }
    Ok(about)
}

fn task(context: &Context<'_>, work: &Work) -> Result<String> {
    let mut parts = vec!["Write the code that the spec describes, so that the tests pass:".to_owned()];
    parts.extend(work.sources.iter().map(|source| facts::target_line(context.project, &source.path)));
    parts.push(format!(
        "\n{} Write no tests. The guard puts a header comment on your files; neither write one nor mind it.",
        facts::runner_line(context)
    ));
    if work.is_surgical() {
        parts.push(format!("\n{}", surgical::permission(work)));
    }
    let catalog = &context.survey()?.catalog;
    for permit in
        catalog.spec_index(work.spec_path.as_str()).into_iter().flat_map(|index| catalog.permits(&catalog.specs[index]))
    {
        let field = |value: &Option<String>| one_line(value.as_deref().unwrap_or("not given").trim()).into_owned();
        let (symbol, reason) = (one_line(&permit.symbol), field(&permit.reason));
        parts.push(format!(
            "\nYou may deviate from the spec on this one point: {}. It is blocked by `{symbol}` ({reason}), until: {}. \
             Mark the place with the comment `blocked-by: {symbol} -- {reason}`.",
            field(&permit.affects),
            field(&permit.resolution),
        ));
    }
    Ok(parts.join("\n"))
}

pub fn review(context: &Context<'_>, work: &mut Work, ticket: &Ticket) -> Result<Review> {
    let mut complaints = Vec::new();
    for (index, file) in (0..work.sources.len()).zip(ticket.outputs(FileKind::Source)) {
        match file.required_text().and_then(|text| without_tail(&work.sources[index], text)) {
            Ok(text) => {
                work.sources[index].draft = Some(originals::with_first_lines(work, &work.sources[index], text));
                complaints.extend(originals::dropped_names(context, work, &work.sources[index])?);
            }
            Err(complaint) => complaints.push(complaint),
        }
    }
    for index in 0..work.sources.len() {
        if complaints.is_empty() {
            complaints.extend(format_within_scope(context, work, index)?);
        }
    }
    if !complaints.is_empty() {
        return Ok(Review::TurnedDown(complaints.join("\n")));
    }

    green::judge(context, work)
}

/// The Builder's own part of a file. The protected tail may be left out, but not changed.
fn without_tail(source: &Source, text: String) -> Result<String, String> {
    let Some(tail) = normal_tail(source).filter(|tail| !tail.trim().is_empty()) else { return Ok(text) };
    let opening = tail.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let openings = |text: &str| text.lines().filter(|line| *line == opening).count();
    match text.trim_end().strip_suffix(tail.trim_end()) {
        Some(own) if own.trim().is_empty() => Err(format!("{} holds nothing above its protected end.", source.path)),
        Some(own) if own.ends_with('\n') => Ok(own.to_owned()),
        _ if openings(&text) > openings(source.old.as_deref().unwrap_or_default()) => Err(format!(
            "The protected end of {} was changed, or is no longer last. It has been put back; leave it as it is.",
            source.path
        )),
        _ => Ok(if text.ends_with('\n') { text } else { text + "\n" }),
    }
}

/// Formats a draft, unless that would reformat symbols outside the scope. Gives any complaint.
fn format_within_scope(context: &Context<'_>, work: &mut Work, index: usize) -> Result<Option<String>> {
    let source = &work.sources[index];
    let draft = source.draft.clone().unwrap_or_default();
    if context.config.format_command.is_some() {
        let mut contents = work.contents(context, Code::Drafted)?;
        contents.changed.insert(source.path.clone(), Some(draft.clone().into_bytes()));
        match checks::format(context, &contents, &source.path)? {
            Some(Err(complaint)) => return Ok(Some(complaint)),
            Some(Ok(formatted)) if surgical::violation(work, source, &formatted).is_none() => {
                // A formatter drops the blank lines that set a protected tail apart.
                let gap = if source.tail.is_some() {
                    &draft[draft.trim_end().len()..]
                } else {
                    &formatted[formatted.trim_end().len()..]
                };
                work.sources[index].draft = Some([formatted.trim_end(), gap].concat());
                return Ok(None);
            }
            _ => {}
        }
    }
    Ok(surgical::violation(work, source, &draft))
}
