//! Gathering the files of one landing: specs, stamps, flags and references.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context as _, Result};

use crate::freshness::verification::{self, Record};
use crate::freshness::{Finding, stamping};
use crate::header::store::Stamps;
use crate::header::{Header, Product, Stamped, hash};
use crate::project::git::Git;
use crate::project::text::listed;
use crate::project::{Project, RepoPath, STAMPS_FILE, files};
use crate::run::Context;
use crate::run::landing::{Landing, current_hash};
use crate::spec::edit::{Editor, edited};

pub struct Changeset<'a> {
    context: &'a Context<'a>,
    message: Option<String>,
    /// Each file's new text, and the hash that it must still have.
    files: BTreeMap<RepoPath, (Option<String>, Option<String>)>,
    /// What is committed for a file that also holds a person's uncommitted edits.
    committed: BTreeMap<RepoPath, Option<String>>,
    modes: Vec<(RepoPath, u32)>,
    /// Changes to the stamp file.
    outside: BTreeMap<RepoPath, Option<Header>>,
}

impl<'a> Changeset<'a> {
    pub fn uncommitted(context: &'a Context<'a>) -> Self {
        Self {
            context,
            message: None,
            files: BTreeMap::new(),
            committed: BTreeMap::new(),
            modes: Vec::new(),
            outside: BTreeMap::new(),
        }
    }

    pub fn committed(context: &'a Context<'a>, subject: &str, body: &str) -> Self {
        Self::with_message(context, format!("{}\n\n{body}", context.config.commit_subject(subject)))
    }

    pub fn with_message(context: &'a Context<'a>, message: String) -> Self {
        Self { message: Some(message), ..Self::uncommitted(context) }
    }

    pub fn project(&self) -> &'a Project {
        self.context.project
    }

    /// Writes a file, or removes it, provided that it still has the hash that it had when it was read.
    pub fn replace(&mut self, path: &RepoPath, text: Option<String>, found: Option<String>) {
        self.files.insert(path.clone(), (text, found));
    }

    /// For a text that was made from the file as it is now.
    pub fn set(&mut self, path: &RepoPath, text: Option<String>) {
        let found = self.files.remove(path).map_or_else(|| current_hash(self.project(), path), |(_, found)| found);
        self.replace(path, text, found);
    }

    /// Commits this in place of the file that is written. `None` leaves the file untracked.
    pub fn commit_instead(&mut self, path: &RepoPath, text: impl Into<Option<String>>) {
        self.committed.insert(path.clone(), text.into());
    }

    /// Changes one entry of the stamp file.
    pub fn set_stamp(&mut self, path: &RepoPath, header: Option<Header>) {
        self.outside.insert(path.clone(), header);
    }

    pub fn set_record(&mut self, record: &Record) -> Result<()> {
        self.set(
            &verification::path_for(&record.managed_path),
            Some(String::from_utf8(files::encode_record(record)?)?),
        );
        Ok(())
    }

    pub fn written(&self, path: &RepoPath) -> Option<&str> {
        self.files.get(path)?.0.as_deref()
    }

    /// A file as it was saved, or as this change has it so far.
    pub fn read(&self, path: &RepoPath) -> Result<String> {
        match self.files.get(path) {
            Some((text, _)) => text.clone().with_context(|| format!("{path} is being removed")),
            None => String::from_utf8(
                files::read(&self.project().path(path)).with_context(|| format!("cannot read {path}"))?,
            )
            .with_context(|| format!("{path} is not UTF-8")),
        }
    }

    /// Edits the frontmatter of a spec that the run is not about. A person's other edits to it stay uncommitted.
    pub fn edit(&mut self, path: &RepoPath, edit: impl Fn(&mut Editor) -> Result<()>) -> Result<()> {
        let (saved, is_new) = (self.read(path)?, !self.files.contains_key(path));
        let in_git = || String::from_utf8(Git(self.project().root()).show("HEAD", path.as_str()).ok()?).ok();
        let differing = || in_git().filter(|text| hash::of(text.as_bytes()) != hash::of(saved.as_bytes()));
        let committed =
            if is_new && self.message.is_some() { differing() } else { self.committed.remove(path).flatten() };
        if let Some(text) = committed.and_then(|text| edited(path.as_str(), &text, &edit).ok()) {
            self.commit_instead(path, text);
        }
        self.set(path, Some(edited(path.as_str(), &saved, &edit)?));
        Ok(())
    }

    /// Flags the specs that depend on one that now has this text. Gives a remark on that.
    pub fn flag_for_review(&mut self, dependents: &[RepoPath], upstream: &str) -> Result<Option<String>> {
        let intent = hash::of(Editor::open("", upstream.as_bytes())?.body()?.as_bytes());
        let present: Vec<&RepoPath> = dependents.iter().filter(|path| self.project().path(path).is_file()).collect();
        present.iter().try_for_each(|path| self.edit(path, |editor| editor.flag_for_review(&intent)))?;
        Ok((!present.is_empty()).then(|| format!("flagged needs-review: {}", listed(present))))
    }

    /// A stamped file's text. Its header goes to the stamp file if the text cannot hold it.
    pub fn text_of(&mut self, path: &RepoPath, stamped: Stamped) -> Result<String> {
        self.outside.extend(stamped.is_outside.then(|| (path.clone(), Some(stamped.header))));
        Ok(String::from_utf8(stamped.text)?)
    }

    /// Stamps a managed file as it stands, at `path`, under a changed header.
    pub fn restamp(
        &mut self,
        file: &Finding,
        path: &RepoPath,
        saved: &str,
        change: impl FnOnce(&mut Header),
    ) -> Result<()> {
        let (project, catalog) = (self.project(), &self.context.survey()?.catalog);
        let found = stamping::locate(project, &file.path, saved.as_bytes());
        let found = found.with_context(|| format!("{} has no stamp", file.path))?;
        stamping::require_sound_header(&file.path, &found)?;
        let mut header = found.header;
        change(&mut header);
        let spec = catalog.spec_index(file.spec.as_str()).filter(|_| file.kind == Product::Source);
        let regions = spec.map(|index| catalog.regions(&catalog.specs[index])).unwrap_or_default();
        let stamped = stamping::restamp(project, path, saved.as_bytes(), file.kind, &header, &regions);
        if *path != file.path {
            self.outside.extend(Stamps::look_up(project, &file.path).map(|_| (file.path.clone(), None)));
            self.set(&file.path, None);
        }
        let text = self.text_of(path, stamped)?;
        self.set(path, Some(text));
        self.leave_tail_uncommitted(path);
        Ok(())
    }

    /// For a file on which no tests ran: what a person is doing in its protected tail stays theirs to commit.
    pub fn leave_tail_uncommitted(&mut self, path: &RepoPath) {
        let tail_start =
            |text: &str| stamping::locate(self.project(), path, text.as_bytes())?.tail_start(text.as_bytes());
        let with_committed_tail = || {
            let new = self.read(path).ok().filter(|_| self.message.is_some())?;
            let (own, tail) = new.split_at_checked(tail_start(&new)?)?;
            let old = String::from_utf8(Git(self.project().root()).show("HEAD", path.as_str()).ok()?).ok()?;
            let old_tail = old.get(tail_start(&old)?..)?;
            (hash::of(old_tail.as_bytes()) != hash::of(tail.as_bytes())).then(|| [own, old_tail].concat())
        };
        let text = with_committed_tail();
        self.committed.extend(text.map(|text| (path.clone(), Some(text))));
    }

    pub fn keep_mode(&mut self, old: &RepoPath, new: &RepoPath) {
        let found = std::fs::metadata(self.project().path(old)).ok();
        self.modes.extend(found.map(|file| (new.clone(), file.mode() & 0o7777)));
    }

    pub fn finish(mut self, job: usize, subject: &str) -> Result<Landing> {
        if !self.outside.is_empty() {
            let mut stamps = Stamps::load(self.project())?;
            for (path, header) in std::mem::take(&mut self.outside) {
                stamps.files.remove(&path);
                stamps.files.extend(header.map(|header| (path, header)));
            }
            self.set(&RepoPath::new(STAMPS_FILE)?, Some(String::from_utf8(files::encode_record(&stamps)?)?));
        }
        let mut landing = Landing::new(job, subject, self.message)?;
        self.files.into_iter().for_each(|(path, (text, found))| landing.replace(&path, text, found));
        self.modes.iter().for_each(|(path, mode)| landing.set_mode(path, *mode));
        self.committed.into_iter().for_each(|(path, text)| landing.commit_without_writing(&path, text));
        Ok(landing)
    }

    /// For a script, which numbers its own landings.
    pub fn into_landing(self, subject: impl ToString) -> Result<Option<Landing>> {
        (!self.files.is_empty()).then(|| self.finish(0, &subject.to_string())).transpose()
    }
}
