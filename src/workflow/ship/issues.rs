//! The log of features that were blocked or skipped.

use anyhow::{Result, ensure};

use super::plan::Feature;
use crate::project::text::head;
use crate::project::{self, CONFIG_FILE, RepoPath};
use crate::run::Context;
use crate::workflow::changeset::Changeset;
use crate::workflow::crew::markdown::Page;
use crate::workflow::crew::prose::cell;

/// Adds a row to the issue log for each feature, issue and cause.
pub fn log(context: &Context<'_>, changeset: &mut Changeset<'_>, rows: &[(&Feature, &str, String)]) -> Result<()> {
    let path = RepoPath::new(&context.config.ship.issue_log)?;
    ensure!(path.extension() == "md", "`ship.issue_log` in {CONFIG_FILE} must name a Markdown file");
    let mut page = Page::open(context.project, &path)?;
    let columns = ["date", "feature", "issue"];
    if page.whole().table(&columns).is_none() {
        let title = if page.text.trim().is_empty() { "# Issues\n\n" } else { "" };
        page.append(&format!("{title}| Date | Feature | Issue | Root Cause | Resolution |\n|---|---|---|---|---|"));
    }
    let whole = page.whole();
    let last_row = whole.table(&columns).and_then(|rows| rows.last().map(|row| row.line));
    let rule = || whole.lines.iter().rfind(|line| line.text.contains('|') && line.text.contains("--")).copied();
    let end = last_row.or_else(rule).map_or(page.text.len(), |line| line.end());
    let date = &project::now()[.."YYYY-MM-DD".len()];
    let row = |(feature, issue, cause): &(&Feature, &str, String)| {
        format!("\n| {date} | {} | {issue} | {} | open |", cell(&feature.to_string()), head(&cell(cause), 1))
    };
    page.replace([(end..end, rows.iter().map(row).collect())]);
    page.save(changeset);
    Ok(())
}
