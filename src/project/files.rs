//! Reading with limits, and writing so that an interruption leaves the old file or the new one.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The largest spec or managed file.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Opens a regular file and gives its size. A named pipe is refused instead of waited for.
fn open_regular(path: &Path) -> io::Result<(File, u64)> {
    let file = File::from(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?);
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder"));
    }
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((file, metadata.len()))
}

/// `read_to_end` would take a file in several small reads, which shows on ten thousand of them.
fn read_start(file: File, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    while bytes.len() < length as usize && rustix::io::read(&file, rustix::buffer::spare_capacity(&mut bytes))? > 0 {}
    Ok(bytes)
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, size) = open_regular(path)?;
    if size > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than the limit of {limit} MiB")));
    }
    read_start(file, size)
}

/// At most the first `limit` bytes.
pub fn read_head(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, size) = open_regular(path)?;
    read_start(file, size.min(limit))
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

pub fn read_optional(path: &Path) -> Result<Option<Vec<u8>>> {
    match read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Replaces a file in one step and syncs it. Keeps its mode, and writes through a symlink.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_by_rename(&super::resolve::follow(path), bytes, true)
}

/// Replaces whatever is at `path` in one step, without syncing: for files that can be made again.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    write_by_rename(path, bytes, false)
}

/// Overwrites a scratch file where it lies. ext4 starts flushing a file that is emptied or renamed over.
pub fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let mut file =
            File::from(rustix::fs::open(path, OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?);
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Makes a file in a folder that nobody else sees yet. It does not write through a link.
pub fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    let create = || File::create_new(path)?.write_all(bytes);
    let created = create().or_else(|_| path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| create()));
    created.with_context(|| format!("cannot write {}", path.display()))
}

fn write_by_rename(path: &Path, bytes: &[u8], durable: bool) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut temporary = tempfile::Builder::new()
            .prefix(".unslop-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Some(old) = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file) {
            temporary.as_file().set_permissions(old.permissions())?;
        }
        temporary.write_all(bytes)?;
        if durable {
            temporary.as_file().sync_data()?;
        }
        temporary.persist(path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

/// Lets whoever may read the file run it, or nobody. It need not exist.
pub fn set_executable(path: &Path, is_wanted: bool) -> Result<()> {
    let Some(old) = fs::metadata(path).ok().filter(|_| is_executable(path) != is_wanted) else { return Ok(()) };
    let old = old.permissions().mode();
    let new = if is_wanted { old | (old & 0o444) >> 2 } else { old & !0o111 };
    fs::set_permissions(path, Permissions::from_mode(new)).with_context(|| format!("cannot write {}", path.display()))
}

/// Removes a file, or a folder with all it holds. It need not exist.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) => Err(error),
    };
    match removed {
        Err(error) if !is_absent(&error) => Err(error).with_context(|| format!("cannot remove {}", path.display())),
        _ => Ok(()),
    }
}

/// Also removes the folders that this leaves empty.
pub fn remove_with_empty_folders(path: &Path) -> Result<()> {
    remove(path)?;
    path.ancestors().skip(1).take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
    Ok(())
}

/// The names in a folder, sorted. Empty if it cannot be listed.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// The version of every JSON record that the binary stores.
const RECORD_VERSION: u32 = 1;

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    record: &'a T,
}

#[derive(serde::Deserialize)]
struct VersionOnly {
    version: u32,
}

pub fn encode_record<T: Serialize>(record: &T) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(&Versioned { version: RECORD_VERSION, record })?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub fn decode_record<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let bytes = super::text::normalise(bytes);
    // Ours open with their version, which saves the hook a pass over a long run.
    if !bytes.starts_with(format!("{{\n  \"version\": {RECORD_VERSION},").as_bytes()) {
        let VersionOnly { version } = serde_json::from_slice(&bytes)?;
        anyhow::ensure!(version == RECORD_VERSION, "it has format version {version}; upgrade unslop-guard");
    }
    Ok(serde_json::from_slice(&bytes)?)
}

pub fn read_record<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let decode = |bytes: Vec<u8>| decode_record(&bytes).with_context(|| format!("cannot read {}", path.display()));
    read_optional(path)?.map(decode).transpose()
}
