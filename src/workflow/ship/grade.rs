//! Grading a commit that exists already. Nothing is changed.

use anyhow::{Context as _, Result};

use super::evaluation::{self, Verdict};
use super::plan::{self, Plan};
use crate::project::RepoPath;
use crate::project::git::Git;
use crate::project::text::printable;
use crate::run::script::{Flow, Script};
use crate::run::{Contents, Context, FileKind};
use crate::workflow::crew::changes::Changes;
use crate::workflow::crew::inspection::{self, Inspection};
use crate::workflow::crew::{bullets, hard_blocks};
use crate::workflow::facts::loose;
use crate::workflow::summary::failed_if;

#[derive(clap::Args)]
pub struct Arguments {
    /// The commit
    #[arg(default_value = "HEAD")]
    commit: String,
}

/// The commit's changes, and the project as it left it.
fn exhibit(context: &Context<'_>, commit: &str) -> Result<(Changes, Contents)> {
    Ok((Changes::of_commit(context, commit)?, Changes::since(context, commit)?.before(Contents::default())))
}

pub fn play(script: &mut Script<'_>, arguments: &Arguments) -> Flow<String> {
    let (commit, message): (String, String) = script.once("commit", |context| {
        let (git, named) = (Git(context.project.root()), format!("{}^{{commit}}", arguments.commit));
        let commit = git.line(&["rev-parse", "--quiet", "--verify", "--end-of-options", &named]).ok();
        let commit = commit.with_context(|| format!("there is no commit {} to grade", printable(&arguments.commit)))?;
        Ok((commit.clone(), git.line(&["log", "--max-count=1", "--format=%B", &commit])?))
    })?;
    let inspection: Inspection = script.slowly("gates", |context| {
        let (changes, after) = exhibit(context, &commit)?;
        anyhow::ensure!(!changes.0.is_empty(), "that commit changes no code");
        let mut inspection = Inspection::of(context, changes.before(after.clone()), after, &[])?;
        let is_new = |folder: &RepoPath| {
            let listing = ["ls-tree", "--name-only", &format!("{commit}~:./{}", folder.as_str())];
            Git(context.project.root()).run(&listing).is_err() || message.starts_with("chore(ship): scaffold")
        };
        inspection.breaches.extend(hard_blocks::breaches(&changes, is_new, &[]));
        inspection.breaches.sort();
        inspection.breaches.dedup();
        Ok(inspection)
    })?;
    let (short, subject) = (&commit[..8], message.lines().next().unwrap_or_default());
    let grade = evaluation::grade(script, short, &inspection, |context| {
        let features = Plan::open(context.project).map(|plan| plan.features).unwrap_or_default();
        let feature = features.iter().find(|feature| subject.strip_prefix("feat(ship): ") == Some(&feature.title));
        let brief = feature.map(|feature| plan::brief(context.project, feature)).transpose()?;
        let mut asked = vec![loose(
            FileKind::Request,
            "message.txt",
            "The commit's message, which says what it is for.",
            Some(message.clone()),
        )];
        asked.extend(brief.map(|brief| loose(FileKind::Plan, "brief.md", "The feature's brief.", Some(brief))));
        exhibit(context, &commit).map(|(changes, copy)| (asked, changes, copy))
    })?;

    let faults: Vec<String> =
        inspection.breaches.iter().map(|breach| format!("hard block: {breach}")).chain(inspection.failed).collect();
    let verdict = grade.verdict().min(if faults.is_empty() { Verdict::Ship } else { Verdict::Revise });
    let remark = inspection::remark(&inspection.unproven).map(|remark| format!("\n{remark}")).unwrap_or_default();
    let text = format!("{verdict}: {short} {}{}{}{remark}", printable(subject), bullets(faults), grade.in_full());
    failed_if(verdict != Verdict::Ship, text)
}
