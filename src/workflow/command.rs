//! Every workflow by name, with its arguments.

use std::path::Path;

use clap::{CommandFactory, Parser};

use super::generate::Request;
use super::lifecycle::{
    absorb, change, coherence, crystallize, distill, elicit, exude, harden, moving, promote, takeover, weed,
};
use super::sdd::{adding, brainstorm, ideas, implementing, planning};
use super::ship::{self, grade, quick};
use super::tdd;
use super::verify::{self, converge, cover};
use crate::run::script::{Flow, Script};

#[derive(Parser)]
#[command(name = "unslop-guard run start", disable_help_subcommand = true)]
pub enum Command {
    /// Build every spec that is new or has changed
    Generate(Request),
    /// The same, going on past specs that are blocked
    Sync(Request),
    /// Show a file's spec, or draft one
    Spec(elicit::Arguments),
    /// Create, amend or review a spec in an interview
    Elicit(elicit::Arguments),
    /// Propose a spec for existing code
    Distill(distill::Arguments),
    /// Give existing code a spec, and rebuild it from that alone
    Takeover(takeover::Arguments),
    /// Record a change, or make it now
    Change(change::Arguments),
    /// Find where code and spec differ, and keep hand edits
    Weed(weed::Arguments),
    /// Suggest rules that a spec lacks
    Harden(harden::Arguments),
    /// Describe the current code in a lasting concrete spec
    Promote(promote::Arguments),
    /// Look for contradictions between specs
    Coherence(coherence::Arguments),
    /// Merge specs into a unit spec
    Absorb(absorb::Arguments),
    /// Split a unit spec
    Exude(exude::Arguments),
    /// Propose skills for patterns that recur
    Crystallize(crystallize::Arguments),
    /// Measure the tests with mutants, and have the Saboteur judge the code
    Verify(verify::Arguments),
    /// Add a test for each mutant that survives
    Cover(cover::Arguments),
    /// Strengthen the tests, and at need the spec, until 80% of the mutants die
    Adversarial(converge::Arguments),
    /// Build a feature by strict TDD
    Tdd(tdd::Arguments),
    /// Write a draft task
    AddTask(adding::Arguments),
    /// Analyse a task, design it, and cut it into steps
    PlanTask(planning::Arguments),
    /// Build a planned task, with a review of each phase
    ImplementTask(implementing::Arguments),
    /// Think an idea through, into a draft task
    Brainstorm(brainstorm::Arguments),
    /// Give six ideas on a topic
    CreateIdeas(ideas::Arguments),
    /// Plan features, and build, grade and commit each
    Ship(ship::Arguments),
    /// Make and commit a change to at most three files
    Quick(quick::Arguments),
    /// Grade a commit
    Grade(grade::Arguments),
    /// Rename a managed file with all that belongs to it
    Move(moving::Arguments),
}

impl Command {
    pub fn parse(name: &str, arguments: &[String]) -> Result<Self, clap::Error> {
        let parse = |words: Vec<&str>| Self::try_parse_from(["unslop-guard run start", name].into_iter().chain(words));
        let mut command = parse(arguments.iter().map(String::as_str).collect())
            .or_else(|error| with_request_last(name, arguments).and_then(|words| parse(words).ok()).ok_or(error))?;
        if let Self::Sync(request) = &mut command {
            request.is_sync = true;
        }
        Ok(command)
    }

    pub fn play(&self, script: &mut Script<'_>, cwd: &Path) -> Flow<String> {
        match self {
            Self::Generate(request) | Self::Sync(request) => change::apply_recorded(script, cwd, request),
            Self::Spec(arguments) => elicit::spec(script, cwd, arguments),
            Self::Elicit(arguments) => elicit::play(script, cwd, arguments),
            Self::Distill(arguments) => distill::play(script, cwd, arguments),
            Self::Takeover(arguments) => takeover::play(script, cwd, arguments),
            Self::Change(arguments) => change::play(script, cwd, arguments),
            Self::Weed(arguments) => weed::play(script, cwd, arguments),
            Self::Harden(arguments) => harden::play(script, cwd, arguments),
            Self::Promote(arguments) => promote::play(script, cwd, arguments),
            Self::Coherence(arguments) => coherence::play(script, cwd, arguments),
            Self::Absorb(arguments) => absorb::play(script, cwd, arguments),
            Self::Exude(arguments) => exude::play(script, cwd, arguments),
            Self::Crystallize(arguments) => crystallize::play(script, cwd, arguments),
            Self::Verify(arguments) => verify::play(script, cwd, arguments),
            Self::Cover(arguments) => cover::play(script, cwd, arguments),
            Self::Adversarial(arguments) => converge::play(script, cwd, arguments),
            Self::Tdd(arguments) => tdd::play(script, arguments),
            Self::AddTask(arguments) => adding::play(script, arguments),
            Self::PlanTask(arguments) => planning::play(script, arguments),
            Self::ImplementTask(arguments) => implementing::play(script, arguments),
            Self::Brainstorm(arguments) => brainstorm::play(script, arguments),
            Self::CreateIdeas(arguments) => ideas::play(script, arguments),
            Self::Ship(arguments) => ship::play(script, arguments),
            Self::Quick(arguments) => quick::play(script, arguments),
            Self::Grade(arguments) => grade::play(script, arguments),
            Self::Move(arguments) => moving::play(script, cwd, arguments),
        }
    }
}

/// A request may speak of options, as in "add a --verbose flag". One that stands alone at either end is taken for a typo.
fn with_request_last<'a>(name: &str, arguments: &'a [String]) -> Option<Vec<&'a str>> {
    let all = Command::command();
    let command = all.find_subcommand(name)?;
    // Anything before the request names a file.
    let place = command.get_positionals().position(|one| one.get_id() == "request")?;
    let (mut options, mut words, mut rest) = (Vec::new(), Vec::new(), arguments.iter().map(String::as_str));
    while let Some(word) = rest.next() {
        let name = word.strip_prefix("--").and_then(|option| option.split('=').next());
        match command.get_arguments().find(|known| name.is_some() && known.get_long() == name) {
            Some(known) if known.get_action().takes_values() && !word.contains('=') => {
                options.extend([word, rest.next()?])
            }
            Some(_) => options.push(word),
            None => words.push(word),
        }
    }
    let is_typo = |word: &&str| word.starts_with('-') && !word.contains(' ') && word.parse::<f64>().is_err();
    let has_typo = words.iter().take(place + 1).chain(words.last()).any(is_typo);
    (!has_typo).then(|| [options, vec!["--"], words].concat())
}
