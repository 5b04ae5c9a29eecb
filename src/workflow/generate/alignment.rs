//! `.unslop/alignment-summary.md`: each managed file with its spec, state and intent.

use std::io::Write;

use anyhow::Result;

use crate::freshness::Survey;
use crate::header::Product;
use crate::project::git::{Checkout, Git};
use crate::project::{RepoPath, files};
use crate::run::Context;
use crate::run::landing::{Landing, current_hash};

pub const FILE: &str = ".unslop/alignment-summary.md";

fn render(survey: &Survey) -> String {
    let mut text = "# Alignment summary\n\nWritten by unslop-guard at the end of a run. `unslop-guard status` is always current.\n\n## Managed files\n\n".to_owned();
    for finding in survey.findings.iter().filter(|finding| finding.kind == Product::Source) {
        let time = finding.generated.as_deref().map(|time| format!(", {time}")).unwrap_or_default();
        text += &format!("- `{}` <- `{}` ({}{time})\n", finding.path, finding.spec, finding.state);
        let spec = survey.catalog.spec_index(finding.spec.as_str()).map(|index| &survey.catalog.specs[index]);
        if let Some(intent) = spec.and_then(|spec| spec.fields.intent.as_deref()) {
            text += &format!("  Intent: {}\n", crate::project::text::flat(intent));
        }
    }
    text
}

/// Writes the summary. A project that tracks the file gets a commit for it; any other keeps it out of git's sight.
pub fn refresh(context: &Context<'_>, job: usize) -> Result<Option<Landing>> {
    let (project, path, text) = (context.project, RepoPath::new(FILE)?, render(context.survey()?));
    let (git, found) = (Git(project.root()), current_hash(project, &path));
    if found.is_some() && git.show("", FILE).is_ok() {
        let mut landing = Landing::new(job, FILE, Some(context.config.commit_subject("Update the alignment summary")))?;
        landing.replace(&path, Some(text), found);
        return Ok(Some(landing));
    }
    if let Some(exclude) =
        Checkout::containing(project.root()).map(|checkout| checkout.common_dir().join("info/exclude"))
    {
        let rule = format!("**/{FILE}");
        let names_it = |file| std::fs::read_to_string(file).is_ok_and(|rules| rules.contains(path.name()));
        if !names_it(&exclude) && !names_it(&project.path(".unslop/.gitignore")) {
            exclude.parent().map(std::fs::create_dir_all).transpose()?;
            write!(std::fs::File::options().append(true).create(true).open(&exclude)?, "\n{rule}\n")?;
        }
    }
    // Staged in our own folder, so that a kill leaves no stray file where git looks.
    let staged = project.state_path(&format!("{}.summary", context.run));
    files::replace(&staged, text.as_bytes())?;
    std::fs::rename(staged, project.path(FILE))?;
    Ok(None)
}
