//! Links release builds statically on GNU/Linux.
//!
//! The hook starts on every tool call, and the dynamic loader alone costs more than the hook's
//! work. `-C target-feature=+crt-static` would do the same, but it must come from the builder's
//! own Cargo settings, which `cargo install` does not take from this repository.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each library that Rust's standard library asks for, and the archives that stand in for it.
const STAND_INS: [(&str, &[&str]); 3] =
    [("c", &["libc.a", "libgcc_eh.a", "libgcc.a"]), ("gcc_s", &["libgcc_eh.a", "libgcc.a"]), ("m", &["libm.a"])];

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| env::var(name).unwrap_or_default();
    let native_gnu = setting("TARGET") == setting("HOST") && setting("TARGET").ends_with("linux-gnu");
    let already_static = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if setting("PROFILE") != "release" || !native_gnu || already_static {
        return Ok(());
    }

    let folder = PathBuf::from(setting("OUT_DIR"));
    for (library, archives) in STAND_INS {
        let Some(paths) = archives.iter().map(|name| locate(name)).collect::<Option<Vec<_>>>() else {
            println!("cargo::warning=no static C library is installed, so the hook will start more slowly");
            return Ok(());
        };
        fs::write(folder.join(format!("lib{library}.a")), format!("GROUP({})\n", paths.join(" ")))?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// The quoted path of an archive, if the C compiler has it.
fn locate(archive: &str) -> Option<String> {
    let output = Command::new("cc").arg(format!("-print-file-name={archive}")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    Path::new(path.trim()).is_absolute().then(|| format!("\"{}\"", path.trim()))
}
