//! The small project in which the fuzz targets judge calls. Nothing that they generate is run.

use std::path::PathBuf;
use std::sync::LazyLock;

use unslop_guard::project::files;

pub static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = tempfile::tempdir().unwrap().keep().canonicalize().unwrap();
    let managed = "# @unslop-managed -- Edit src/gen.py.spec.md instead\n# spec-hash:0 output-hash:0 managed-end-line:4\nA = 1\nB = 2\n";
    let texts =
        [(".unslop/config.json", "{}"), ("src/gen.py", managed), ("src/gen.py.spec.md", ""), ("src/hand.py", "A")];
    for (name, text) in texts {
        files::replace(&root.join(name), text.as_bytes()).unwrap();
    }
    std::env::set_current_dir(&root).unwrap();
    root
});
