//! `mutate`.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow};

use super::arguments::{Mutate, Plain};
use super::{Console, Status, ignoring_closed_pipe};
use crate::mutation::{self, Obstacle, Shard, Tally};
use crate::project::{Project, resolve};
use crate::report::json_line;
use crate::report::mutants::{CLEAR_LINE, Mutated, progress_bar};
use crate::run::mutating::{self, Request, Target};
use crate::run::{Contents, Context, checks};
use crate::setup::detect;

/// Without `.unslop/`, the nearest package stands in for the project.
fn project_of(file: &Path) -> Option<Project> {
    let is_package = |folder: &&Path| detect::MANIFESTS.iter().any(|name| folder.join(name).exists());
    Project::containing(file).or_else(|| Some(Project::at(file.ancestors().find(is_package)?.to_owned())))
}

pub fn mutate(console: &mut Console, arguments: Mutate) -> Result<Status> {
    let project = project_of(&resolve::follow(&console.cwd.join(&arguments.file)))
        .with_context(|| format!("{} is not in a git repository", arguments.file.display()))?;
    let path = &project.argument(&console.cwd, &arguments.file)?;
    let mut context = Context::for_new_run(&project)?;
    let configured = || context.config.test_command().map(str::to_owned);
    let detected = || detect::test_command(project.root(), [path.name()].into_iter());
    let command = arguments.test_command.or_else(configured).or_else(detected);
    context.config.test_command = Some(command.context("found no test command; give one with --test-command")?);

    let Target { text, tail } = &Target::read(&context, path)?;
    let all = mutation::mutants(path, text, *tail)
        .with_context(|| format!("cannot mutate {path}: it is not Python, JavaScript, TypeScript, Rust or Go"))?;
    let (available, budget) = (all.len(), arguments.budget.unwrap_or(context.config.mutation_budget as usize));
    let mutants = &mutation::sample(all, budget, arguments.shard.unwrap_or(Shard::WHOLE));

    let is_watched = std::io::stderr().is_terminal();
    let show = |line: &str| {
        if is_watched {
            eprint!("{CLEAR_LINE}{line}");
        }
    };
    let progress = &|tally: &Tally| show(&progress_bar(tally, mutants.len()));
    show("Running the unmutated tests");
    let (jobs, is_plain) = (arguments.jobs.map_or(0, usize::from), arguments.plain);
    let judged =
        mutating::judge(&context, &Contents::default(), Request { path, text, mutants, jobs, is_plain, progress });
    show("");
    let verdicts = judged?.map_err(|obstacle| {
        let output = if let Obstacle::RedBaseline(output) = &obstacle { checks::quoted(output) } else { String::new() };
        let command = context.config.test_command().unwrap_or_default();
        anyhow!("cannot measure {path}: {obstacle}\n{}", format!("    $ {command}\n{output}").trim_end())
    })?;

    let mutated = Mutated::new(path, text, available, mutants, &verdicts);
    ignoring_closed_pipe(match arguments.format {
        Plain::Text => mutated.write_text(&mut console.out),
        Plain::Json => json_line(&mut console.out, &mutated),
    })?;
    Ok(Status::unless(mutated.tally.survived > 0))
}
