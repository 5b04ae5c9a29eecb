//! The profile that `sandbox-exec` is given on macOS.

use std::path::PathBuf;

use super::reach::Reach;

/// Later rules win. Metadata stays readable, because resolving any path needs it.
pub fn profile(reach: &Reach) -> String {
    let subpaths = |paths: &[PathBuf]| -> String {
        let quoted = |path: &PathBuf| path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        paths.iter().map(|path| format!(" (subpath \"{}\")", quoted(path))).collect()
    };
    let mut rules = vec![
        "(version 1)".to_owned(),
        "(allow default)".to_owned(),
        "(deny file-read-data file-write*)".to_owned(),
        format!("(allow file-read-data (literal \"/\") (subpath \"/dev\"){})", subpaths(&reach.readable)),
        format!("(allow file-read-data file-write* (subpath \"/dev/fd\"){})", subpaths(&reach.writable)),
    ];
    if !reach.listable.is_empty() {
        rules.push(format!(
            "(allow file-read-data (require-all (vnode-type DIRECTORY) (require-any{})))",
            subpaths(&reach.listable)
        ));
    }
    if !reach.network {
        rules.push("(deny network*)".to_owned());
    }
    rules.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_end_its_string() {
        let reach = Reach { readable: vec!["/a\") (allow default".into()], network: false, ..Reach::default() };
        let profile = profile(&reach);
        assert!(profile.contains(r#"(subpath "/a\") (allow default")"#), "{profile}");
        assert!(profile.ends_with("(deny network*)"));
    }
}
