//! Making a file fresh: the inputs that its header records, and the commands `stamp` and `release`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::{State, Survey, upstream};
use crate::header::store::Stamps;
use crate::header::{self, Header, Located, Product, hash};
use crate::project::{self, PRINCIPLES_FILE, Project, RepoPath, Snapshot, files, text};
use crate::spec::front::ProtectedRegion;
use crate::spec::{Catalog, Spec};

/// The header for a file built now from this spec, less the hashes of the file's own text.
pub fn inputs(snapshot: &Snapshot, catalog: &Catalog, spec: &Spec, product: Product) -> Header {
    let mut header = Header {
        spec: spec.path.as_str().to_owned(),
        spec_hash: Some(spec.hash.clone()),
        generated: Some(project::now()),
        ..Header::default()
    };
    if product == Product::Source {
        header.principles_hash = snapshot.read(PRINCIPLES_FILE).ok().map(|text| hash::of(&text));
        header.concrete_manifest = manifest(snapshot, catalog.providers(spec).keys());
    }
    header
}

pub fn manifest<'a>(snapshot: &Snapshot, providers: impl Iterator<Item = &'a RepoPath>) -> BTreeMap<String, String> {
    let hash_of =
        |path: &str| snapshot.read(path).map_or_else(|_| upstream::MISSING[0].to_owned(), |text| hash::of(&text));
    providers.map(|provider| (provider.as_str().to_owned(), hash_of(provider.as_str()))).collect()
}

/// A file's header, from its text or from the stamp file.
pub fn locate(project: &Project, path: &RepoPath, text: &[u8]) -> Option<Located> {
    let outside = header::comment::is_commentless(path.name()).then(|| Stamps::look_up(project, path)).flatten();
    outside.map(Located::outside).or_else(|| Located::find(path.name(), text))
}

/// The length of the protected tail. The header's line number serves while the text above it is
/// untouched; after an edit, the region's marker is the better guide.
pub fn tail_length(text: &[u8], found: Option<&Located>, regions: &[&ProtectedRegion]) -> Option<usize> {
    let recorded = found.and_then(|found| found.tail_start(text));
    let line_starts =
        || text.lines_with_terminator().scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    let marked = |region: &&ProtectedRegion| {
        let marker = Some(region.marker.trim()).filter(|marker| !marker.is_empty())?;
        line_starts().filter(|(_, line)| line.starts_with(marker.as_bytes())).last().map(|(start, _)| start)
    };
    let numbered =
        |region: &&ProtectedRegion| line_starts().nth(region.line()?.checked_sub(1)?).map(|(start, _)| start);
    let start = recorded
        .filter(|_| found.is_some_and(|found| found.is_intact(text)))
        .or_else(|| regions.iter().filter_map(marked).min())
        .or(recorded)
        .or_else(|| regions.iter().filter_map(numbered).min())?;
    Some(text.len() - start)
}

/// Stamps a file's text anew. The time is kept when nothing else changes, so stamping twice is stamping once.
pub fn restamp(
    project: &Project,
    path: &RepoPath,
    text: &[u8],
    product: Product,
    inputs: &Header,
    regions: &[&ProtectedRegion],
) -> header::Stamped {
    let found = locate(project, path, text);
    let tail = tail_length(text, found.as_ref(), regions);
    let plain = header::strip(path.name(), text);
    let stamp = |inputs: &Header| header::stamp(path.name(), &plain, product, inputs, tail);
    let unchanged = found.and_then(|found| {
        let stamped = stamp(&Header { generated: found.header.generated.clone(), ..inputs.clone() });
        (stamped.header == found.header).then_some(stamped)
    });
    unchanged.unwrap_or_else(|| stamp(inputs))
}

/// Accepts the files as they stand. Either all can be stamped, or none is.
pub fn accept(survey: &Survey, paths: &[RepoPath]) -> Result<()> {
    let Survey { snapshot, catalog, .. } = survey;
    let project = &snapshot.project;
    let mut results = Vec::new();
    for path in paths {
        let finding =
            survey.finding(path).with_context(|| format!("no spec names {path}; write {path}.spec.md first"))?;
        let spec = catalog.spec_index(finding.spec.as_str()).map(|index| &catalog.specs[index]);
        let Some(spec) = spec.filter(|_| !matches!(finding.state, State::Error | State::Orphaned)) else {
            bail!("cannot stamp {path}: {}", finding.reasons.join("; "));
        };
        let text = files::read_optional(&project.path(path))?.with_context(|| format!("{path} does not exist"))?;
        ensure!(!text.contains(&0), "cannot stamp {path}: it is binary or UTF-16; save it as UTF-8");
        let is_conflicted = finding.edited && header::has_merge_conflict(&text);
        ensure!(!is_conflicted, "cannot stamp {path}: resolve its merge conflict first");
        locate(project, path, &text).map(|found| require_sound_header(path, &found)).transpose()?;
        let regions = if finding.kind == Product::Source { catalog.regions(spec) } else { Vec::new() };
        let inputs = inputs(snapshot, catalog, spec, finding.kind);
        let stamped = restamp(project, path, &text, finding.kind, &inputs, &regions);
        results.push((path, stamped.text != text, stamped));
    }
    update_store(project, |stamps| {
        for (path, is_changed, stamped) in results {
            if is_changed {
                files::write(&project.path(path), &stamped.text)?;
            }
            if stamped.is_outside {
                stamps.files.insert(path.clone(), stamped.header);
            }
        }
        Ok(())
    })
}

/// Takes the stamp off a file, so that anyone may edit it.
pub fn release(project: &Project, path: &RepoPath) -> Result<()> {
    let text = files::read(&project.path(path)).with_context(|| format!("cannot read {path}"))?;
    let found = locate(project, path, &text).with_context(|| format!("{path} has no stamp"))?;
    require_sound_header(path, &found)?;
    files::write(&project.path(path), &header::strip(path.name(), &text))?;
    update_store(project, |stamps| {
        stamps.files.remove(path);
        Ok(())
    })
}

/// Taking such a header out could take code with it, or leave half a comment.
pub fn require_sound_header(path: &RepoPath, found: &Located) -> Result<()> {
    ensure!(
        !found.is_damaged,
        "the header of {path} was split, wrapped, or shares a line with code; delete the header in an editor first"
    );
    Ok(())
}

fn update_store(project: &Project, change: impl FnOnce(&mut Stamps) -> Result<()>) -> Result<()> {
    let before = Stamps::load(project)?;
    let mut stamps = before.clone();
    change(&mut stamps)?;
    super::watch::forget(project)?;
    if stamps == before { Ok(()) } else { stamps.save(project) }
}

/// The version of a hand-edited file that its stamp covers, if git has it.
pub fn stamped_text(project: &Project, path: &RepoPath) -> Option<Vec<u8>> {
    let wanted = locate(project, path, &files::read(&project.path(path)).ok()?)?.header;
    let is_stamped_version = |old: &[u8]| {
        locate(project, path, old)
            .is_some_and(|found| found.header.body_hash() == wanted.body_hash() && found.is_intact(old))
    };
    project::git::Git(project.root()).earlier_text(path, is_stamped_version)
}

pub fn diff_since_stamp(project: &Project, path: &RepoPath) -> Option<String> {
    let (old, current) = (stamped_text(project, path)?, files::read(&project.path(path)).ok()?);
    let (old, new) = (text::normalise(&old), text::normalise(&current));
    Some(text::diff(&format!("{path} (as stamped)"), &old.to_str_lossy(), &path.to_string(), &new.to_str_lossy()))
}

/// The spec that a file's header names, or else the one that would lie beside it.
pub fn spec_of(project: &Project, path: &RepoPath) -> RepoPath {
    let head = files::read_head(&project.path(path), header::HEAD_BYTES).unwrap_or_default();
    let header = locate(project, path, &head).map(|found| found.header).unwrap_or_default();
    super::named_spec(path, &header, |spec| project.path(spec).is_file())
}
