//! The rule that nobody edits a generated file, and its exceptions.

use std::path::Path;

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::Verdict;
use crate::freshness::{self, stamping};
use crate::header::store::Stamps;
use crate::header::{self, HEAD_BYTES, Located, Product};
use crate::project::text::{self, shell_word};
use crate::project::{MARKER_DIR, Project, RepoPath, files, resolve, walk};
use crate::spec::{self, names};

/// What a write does to a file's text.
#[derive(Debug)]
pub enum Change<'a> {
    Unknown,
    Append,
    Removal,
    /// The whole new text, produced only if it is needed.
    Content(&'a dyn LazyText),
    Replace {
        old: &'a dyn LazyText,
        new: &'a dyn LazyText,
        everywhere: bool,
    },
}

/// Text that costs something to decode.
pub trait LazyText: std::fmt::Debug {
    fn text(&self) -> Option<String>;
}

impl LazyText for &str {
    fn text(&self) -> Option<String> {
        Some((*self).to_owned())
    }
}

pub(super) fn has_header(path: &Path) -> bool {
    files::read_head(path, HEAD_BYTES).is_ok_and(|head| Located::find("", &head).is_some())
}

struct Managed {
    found: Located,
    spec: RepoPath,
    product: Product,
}

/// Whether the file at `disk`, which the project knows as `path`, is generated.
fn managed(project: &Project, path: &RepoPath, disk: &Path) -> Option<Managed> {
    let head = files::read_head(disk, HEAD_BYTES).ok()?;
    let exists = |path: &RepoPath| project.path(path).is_file();
    let path = &stored_name(project, disk).unwrap_or_else(|| path.clone());
    let beside = path.with_suffix(names::SPEC);
    let found = stamping::locate(project, path, &head).or_else(|| {
        let may_hide_header = head.len() as u64 == HEAD_BYTES && exists(&beside);
        Located::find(path.name(), &may_hide_header.then(|| files::read(disk).ok())??)
    })?;
    let spec = freshness::named_spec(path, &found.header, exists);
    if spec == beside {
        return Some(Managed { found, spec, product: Product::Source });
    }

    let claimed = if exists(&spec) { spec::claimed_files(project, &spec) } else { Vec::new() };
    if claimed.iter().any(|target| resolve::same_file(&project.path(target), disk)) {
        return Some(Managed { found, spec, product: Product::Source });
    }
    // Not claimed: a test, an orphan, or text that merely repeats a header, such as a backup, a build or a document.
    let product = freshness::product(path, &found.header);
    let is_managed = match product {
        _ if matches!(super::Kind::of(path), super::Kind::BuildOutput | super::Kind::Copy) => false,
        Product::Tests => names::is_test(path) || (!found.is_displaced && resolve::has_other_names(disk)),
        Product::Source => !found.is_displaced && !claimed.iter().any(exists),
    };
    is_managed.then_some(Managed { found, spec, product })
}

/// The name under which the stamp file knows a file that may go by others: hard links, or other letter cases.
fn stored_name(project: &Project, disk: &Path) -> Option<RepoPath> {
    let ignores_case = || project.path(".UNSLOP").exists();
    let stamps = (resolve::has_other_names(disk) || ignores_case()).then(|| Stamps::load(project).ok())??;
    stamps.files.into_keys().find(|stored| resolve::same_file(&project.path(stored), disk))
}

pub(super) fn judge(project: &Project, path: &RepoPath, disk: &Path, change: &Change<'_>) -> Verdict {
    let Some(Managed { found, spec, product }) = managed(project, path, disk) else { return Verdict::PASS };
    let has_spec = project.path(&spec).is_file();
    if matches!(change, Change::Removal) && !has_spec {
        return Verdict::pass("orphaned-file");
    }
    let old = files::read(disk).unwrap_or_default();
    if header::has_merge_conflict(&old) && (found.header.body_hash().is_none() || !found.is_intact(&old)) {
        return Verdict::pass("merge-conflict");
    }
    let tail = found.tail_start(&old);
    if tail.is_some_and(|start| keeps_start(&old, start, change)) {
        return Verdict::pass("protected-tail");
    }

    let file = shell_word(path.as_str());
    let mut reason = match (product, change) {
        _ if !has_spec => format!(
            "{path} was generated from {spec}, which is gone. Restore the spec, or ask the user to run `unslop-guard release {file}`."
        ),
        (_, Change::Removal) => format!(
            "{path} is generated from {spec}, and may not be removed or moved on its own. \
             To be rid of it, delete {spec} first; to change it, edit {spec}, then run /unslop:sync {file}."
        ),
        (Product::Source, _) => format!(
            "{path} is generated. Edit {spec}, then run /unslop:sync {file}. Or have both done: /unslop:change {file} \"what should change\" --tactical."
        ),
        (Product::Tests, _) => format!(
            "{path} holds tests generated from {spec}. Edit {spec}, then run /unslop:sync; put other tests in a file of their own."
        ),
    };
    if let (Some(line), Some(_)) = (found.header.managed_end_line, tail) {
        reason.push_str(&format!(" From line {line} on, the file is open to the Edit tool."));
    }
    Verdict::deny("managed-file", reason)
}

/// Whether the change leaves the first `length` bytes as they are, line endings aside.
fn keeps_start(old: &[u8], length: usize, change: &Change<'_>) -> bool {
    let normal = |text: &dyn LazyText| text.text().map(|text| text::normalise(text.as_bytes()).into_owned());
    let new = match change {
        Change::Append => return old[..length].ends_with(b"\n"),
        Change::Unknown | Change::Removal => None,
        Change::Content(content) => normal(*content),
        Change::Replace { old: from, new: to, everywhere } => {
            let (old, count) = (text::normalise(old), if *everywhere { usize::MAX } else { 1 });
            // The tool also matches loosely, so text that is not there as given could land anywhere.
            let from = normal(*from).filter(|from| !from.is_empty() && old.contains_str(from));
            from.zip(normal(*to)).map(|(from, to)| old.replacen(from, to, count))
        }
    };
    new.is_some_and(|new| new.starts_with(&text::normalise(&old[..length])))
}

/// The verdict on removing a folder: that on the first managed file in it.
pub(super) fn judge_folder(project: &Project, folder: &Path) -> Verdict {
    let is_own = |entry: &walkdir::DirEntry| {
        let holds = |name: &str| entry.path().join(name).exists();
        !entry.file_type().is_dir()
            || entry.path() == project.root()
            || !(entry.file_name().to_str().is_some_and(|name| walk::is_foreign_folder(name) || name == MARKER_DIR)
                || holds(MARKER_DIR)
                || walk::FOREIGN_MARKERS.into_iter().any(holds))
    };
    let files =
        WalkDir::new(folder).into_iter().filter_entry(is_own).flatten().filter(|entry| entry.file_type().is_file());
    Verdict::strictest(
        files.filter_map(|file| Some(judge(project, &project.relative(file.path())?, file.path(), &Change::Removal))),
    )
}
