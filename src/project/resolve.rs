//! Turning a path as spelled into the file that the kernel would reach.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// Linux gives up on a path after this many links.
const MAX_LINKS: u32 = 40;

/// Resolves symlinks and `..` in an absolute path whose end need not exist.
pub fn follow(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::from("/");
    descend(&mut resolved, path, &mut 0);
    resolved
}

/// Like [`follow`], but a final symlink stays itself, as it does for `rm` and `mv`.
pub fn follow_parent(path: &Path) -> PathBuf {
    let names_contents = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !names_contents => follow(parent).join(name),
        _ => follow(path),
    }
}

fn descend(resolved: &mut PathBuf, rest: &Path, links: &mut u32) {
    for component in rest.components() {
        match component {
            Component::RootDir | Component::Prefix(_) => *resolved = PathBuf::from("/"),
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.pop();
            }
            Component::Normal(name) => {
                resolved.push(name);
                if *links < MAX_LINKS
                    && let Ok(target) = fs::read_link(&resolved)
                {
                    *links += 1;
                    resolved.pop();
                    descend(resolved, &target, links);
                }
            }
        }
    }
}

/// Whether two paths reach one file, through hard links or a disk that ignores letter case.
pub fn same_file(first: &Path, second: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    first == second || identity(first).is_some_and(|id| Some(id) == identity(second))
}

pub fn has_other_names(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.nlink() > 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    #[test]
    fn dot_dot_applies_after_the_link_and_dangling_links_are_followed() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("a/b", root.join("link")).unwrap();
        symlink("a/new", root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        assert_eq!(follow(&root.join("link/../x")), root.join("a/x"));
        assert_eq!(follow(&root.join("dangling")), root.join("a/new"));
        assert_eq!(follow_parent(&root.join("link")), root.join("link"));
        assert_eq!(follow(&root.join("loop")), root.join("loop"));
    }
}
