//! Running a file's mutants in copies of the project, which are gone afterwards.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context as _, Result, ensure};

use super::{Contents, Context, workspace};
use crate::freshness::stamping;
use crate::mutation::{MAX_SOURCE_BYTES, Mutant, Obstacle, Tally, Trial, Verdict};
use crate::project::{RepoPath, files, home, text};

const FOLDER_PREFIX: &str = "mutants-";

/// A file as it is mutated: with LF line endings and no byte order mark.
pub struct Target {
    pub text: String,
    /// The length of its protected tail, in bytes.
    pub tail: usize,
}

impl Target {
    pub fn read(context: &Context<'_>, path: &RepoPath) -> Result<Self> {
        let saved = files::read(&context.project.path(path)).with_context(|| format!("cannot read {path}"))?;
        ensure!(saved.len() <= MAX_SOURCE_BYTES, "{path} is larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
        let text = text::decode(path.as_str(), &saved)?;
        let catalog = &context.survey()?.catalog;
        let regions = catalog.spec_for(path).map(|spec| catalog.regions(&catalog.specs[spec])).unwrap_or_default();
        let header = stamping::locate(context.project, path, text.as_bytes());
        let tail = stamping::tail_length(text.as_bytes(), header.as_ref(), &regions).unwrap_or(0);
        Ok(Self { text, tail })
    }
}

pub struct Request<'a> {
    pub path: &'a RepoPath,
    /// What the mutants were made from. It takes the file's place in the copies.
    pub text: &'a str,
    pub mutants: &'a [Mutant],
    /// See [`Trial`] for these three.
    pub jobs: usize,
    pub is_plain: bool,
    pub progress: &'a (dyn Fn(&Tally) + Sync),
}

/// A verdict for each mutant, in their order. With no mutants, nothing runs.
pub fn judge(
    context: &Context<'_>,
    contents: &Contents,
    request: Request<'_>,
) -> Result<Result<Vec<Verdict>, Obstacle>> {
    let Request { path, text, mutants, jobs, is_plain, progress } = request;
    let mut contents = contents.clone();
    contents.changed.insert(path.clone(), Some(text.into()));
    let (inventory, copies) = (context.inventory()?, Copies::claim()?);
    Trial { project: context.project, config: &context.config, path, text, mutants, jobs, is_plain, progress }
        .run(&|job| inventory.copy(&copies.folder.join(job.to_string()), &contents))
}

/// A folder beside the runs' workspaces. It names no run as its owner, so runs leave it alone; a lock shows that it is in use.
struct Copies {
    folder: PathBuf,
    /// Waits on a pipe that only we hold, and removes the folder if we die, by whatever signal.
    janitor: Child,
    _lock: File,
}

impl Copies {
    fn claim() -> Result<Self> {
        let workspaces = home::workspaces()?;
        let folder = workspaces.join(format!("{FOLDER_PREFIX}{}", super::random_id(8)?));
        let create = |folder| DirBuilder::new().recursive(true).mode(0o700).create(folder);
        let lock =
            |folder| create(folder).and_then(|()| File::open(folder)).and_then(|open| open.lock().map(|()| open));
        // Held so that nobody sweeps between our making the folder and locking it.
        let _turn = lock(&workspaces).with_context(|| format!("cannot create {}", workspaces.display()))?;
        for name in files::names_in(&workspaces).iter().filter(|name| name.starts_with(FOLDER_PREFIX)) {
            if File::open(workspaces.join(name)).is_ok_and(|left| left.try_lock().is_ok()) {
                // A leftover costs only space.
                let _ = workspace::clear(&workspaces.join(name));
            }
        }
        let mut janitor = Command::new("/bin/sh");
        // The second try is for what the tests wrote while they died.
        janitor.args(["-c", r#"read line; rm -rf "$0"; sleep 1; chmod -R u+rwx "$0"; rm -rf "$0""#]).arg(&folder);
        janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        Ok(Self { janitor: janitor.spawn()?, _lock: lock(&folder)?, folder })
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        // What cannot be removed now is swept by the next claim.
        let _ = workspace::clear(&self.folder);
        let _ = self.janitor.kill().and_then(|()| self.janitor.wait());
    }
}
