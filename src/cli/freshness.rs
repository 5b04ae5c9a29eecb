//! `check`, `status`, `stamp` and `release`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arguments::{Check, Format, StatusArguments};
use super::{Console, Status, ignoring_closed_pipe};
use crate::freshness::{State, Survey, roots, stamping};
use crate::project::git::Checkout;
use crate::project::{Project, RepoPath};
use crate::report::findings::Checked;
use crate::report::{annotations, page, status};
use crate::run::{consent, refusals};

/// The result, and the folder that its paths start from.
fn survey(cwd: &Path, paths: &[PathBuf], staged: bool, allowed: &[State]) -> Result<(Checked, PathBuf)> {
    let roots::Surveyed { base, findings, nested } = roots::survey(cwd, paths, staged)?;
    let prefix = Checkout::containing(&base).map(|checkout| checkout.prefix(&base)).unwrap_or_default();
    Ok((Checked { findings, allowed: allowed.to_vec(), nested, prefix }, base))
}

fn write(console: &mut Console, checked: &Checked, format: Format) -> std::io::Result<()> {
    ignoring_closed_pipe(match format {
        Format::Text => checked.write_text(&mut console.out),
        Format::Json => checked.write_json(&mut console.out),
        Format::Github => annotations::write_github(checked, &mut console.out),
        Format::Sarif => annotations::write_sarif(checked, &mut console.out),
    })
}

pub fn check(console: &mut Console, arguments: &Check) -> Result<Status> {
    let (mut checked, _) = survey(&console.cwd, &arguments.paths, arguments.staged, &arguments.allow)?;
    if let Some(least) = arguments.min_kill_rate {
        checked.findings.iter_mut().for_each(|finding| finding.demand_kill_rate(least));
    }
    write(console, &checked, arguments.format)?;
    Ok(Status::unless(checked.failures().next().is_some()))
}

pub fn status(console: &mut Console, arguments: &StatusArguments) -> Result<Status> {
    if arguments.html {
        let project = console.project()?;
        page::write(&Survey::of_working_tree(&project)?, &refusals::read(&project)?, &mut console.out)?;
        return Ok(Status::Fine);
    }
    let (checked, base) = survey(&console.cwd, &arguments.paths, false, &[])?;
    if arguments.format != Format::Text {
        write(console, &checked, arguments.format)?;
        return Ok(Status::Fine);
    }
    status::write(&checked, arguments.all, &mut console.out)?;
    for finding in checked.findings.iter().filter(|finding| arguments.diff && finding.edited) {
        let file = base.join(&finding.path);
        let diff = Project::containing(&file)
            .and_then(|project| stamping::diff_since_stamp(&project, &project.relative(&file)?));
        status::write_diff(finding, diff.as_deref(), &mut console.out)?;
    }
    Ok(Status::Fine)
}

/// The project of the first file, and every file's name in it.
fn files_for_person(console: &Console, files: &[PathBuf], verb: &str) -> Result<(Project, Vec<RepoPath>)> {
    let project = console.project_of(files)?;
    consent::require_person(&project, verb)?;
    let paths = files.iter().map(|file| project.argument(&console.cwd, file)).collect::<Result<_>>()?;
    Ok((project, paths))
}

pub fn stamp(console: &mut Console, files: &[PathBuf]) -> Result<Status> {
    let (project, paths) = files_for_person(console, files, "stamp")?;
    stamping::accept(&Survey::of_working_tree(&project)?, &paths)?;
    paths.iter().try_for_each(|path| writeln!(console.out, "Stamped {path}"))?;
    Ok(Status::Fine)
}

pub fn release(console: &mut Console, files: &[PathBuf]) -> Result<Status> {
    let (project, paths) = files_for_person(console, files, "release")?;
    for path in paths {
        let spec = stamping::spec_of(&project, &path);
        stamping::release(&project, &path)?;
        let remark = if project.path(&spec).exists() {
            format!(". {spec} was left in place; delete it if it has no other use")
        } else {
            String::new()
        };
        writeln!(console.out, "Released {path}{remark}")?;
    }
    Ok(Status::Fine)
}
