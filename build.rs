//! Links release builds statically on GNU/Linux, with the hook's code in one place.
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

/// Rust refers to this function weakly, so a static link leaves it out, and every command with a folder is then forked.
const SPAWN_WITHOUT_FORK: &str = "-Wl,-u,posix_spawn_file_actions_addchdir_np";
const PROBE: &str = r#"fn main() { let _ = std::process::Command::new("true").current_dir("/").status(); }"#;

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
    let script = folder.join("hook.ld");
    fs::write(&script, hook_first())?;
    let optional = [format!("-T{}", script.display()), SPAWN_WITHOUT_FORK.into()];
    let optional = optional.into_iter().filter(|argument| links_with(argument, &folder));
    for argument in [format!("-L{}", folder.display()), "-static".into(), "-no-pie".into()].into_iter().chain(optional)
    {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// A linker script that puts the hook's functions side by side, since each stretch of code that it touches costs a
/// page fault. A name that no longer exists matches nothing.
fn hook_first() -> String {
    let names = include_str!("src/hook/link-order.txt").lines();
    let sections: String = names.map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    format!("SECTIONS {{ .text.hook : {{\n{sections}}} }} INSERT BEFORE .text;\n")
}

/// GNU ld and LLD take the script, and mold and gold do not. glibc has had the function since 2.29.
fn links_with(argument: &str, folder: &Path) -> bool {
    let (source, flags) = (folder.join("probe.rs"), env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default());
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc
        .args(flags.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}")).arg("--out-dir").arg(folder).arg(&source);
    fs::write(&source, PROBE).is_ok() && rustc.output().is_ok_and(|done| done.status.success())
}

/// The quoted path of an archive, if the C compiler has it.
fn locate(archive: &str) -> Option<String> {
    let output = Command::new("cc").arg(format!("-print-file-name={archive}")).output().ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    Path::new(path.trim()).is_absolute().then(|| format!("\"{}\"", path.trim()))
}
