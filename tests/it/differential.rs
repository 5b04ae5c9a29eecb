//! Generated commands run in real bash. Whenever the analyser claims to know all that a command
//! writes, bash must have changed nothing else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use unslop_guard::project::resolve;
use unslop_guard::shell::{self, Interest};

use crate::support::Repo;

const SETUP: &str = "mkdir -p d/e empty && echo a > a && echo d/b > b.txt && echo b > d/b && echo c > d/e/c.txt && echo s > 's p' \
    && echo h > .h && ln -s d/b link && ln -s d/e dl";
const NAMES: [&str; 30] = [
    "a",
    "b.txt",
    "d/b",
    "d",
    "d/e",
    "d/",
    "empty",
    "new",
    "d/new",
    "'s p'",
    "s\\ p",
    "link",
    "dl",
    "dl/c.txt",
    "dl/../b",
    "b",
    "*",
    "*.txt",
    "d/*",
    "*/*.txt",
    "?",
    "{a,new}",
    "d/{b,e}",
    "$v",
    "\"$v\"",
    "${v%.txt}",
    "\"$f\"",
    "$(echo a)",
    "$(cat b.txt)",
    "\"$PWD\"/a",
];
const SIMPLE: [&str; 70] = [
    "echo x > @",
    "echo y >> @",
    "cat @ > @",
    ": 2> @",
    "cat @ &> @",
    "cat > @ <<E\n$v\nE\n",
    "rm -f @",
    "rm -rf @",
    "cp @ @",
    "cp -r @ @",
    "cp -a @ @ @",
    "cp -t @ @",
    "cp -rT @ @",
    "mv @ @",
    "mv -n @ @",
    "ln -s @ @",
    "ln -sf @ @",
    "ln @ @",
    "mkdir -p @",
    "rmdir @",
    "touch @",
    "truncate -s 0 @",
    "sed -i s/./z/ @",
    "sed -i.o -e 1d @ @",
    "sed -n 'w new' @",
    "sort -o @ @",
    "uniq @ @",
    "dd if=@ of=@",
    "echo t | tee @ @",
    "cd @",
    "pushd @",
    "popd",
    "v=@",
    "v=\"$v x\"",
    "true",
    "false",
    "test -f @",
    "find @ -name '*.txt' -delete",
    "find . -type f -exec rm {} +",
    "ls | xargs rm -f",
    "echo @ | xargs -I{} cp a {}",
    "grep -rl b . | xargs rm",
    "break",
    "continue",
    "return",
    "[ @ = @ ]",
    "[[ $f != d/* ]]",
    "grep -q b @",
    "rm $(realpath @)",
    "exit",
    "return 1",
    "head -1 @ | grep -q b && rm a || rm .h",
    "cat @ @ | tail -n 1 | grep -x b >/dev/null && rm a || rm .h",
    "sed -n 1p @ | grep -qv '^[ab]' && rm a || rm .h",
    "[[ -f @ && ! $v == *.txt || -L @ ]] && rm a || rm .h",
    "[[ $f =~ ^d/.$ ]] && rm a || rm .h",
    "[ -z @ ] && rm a || rm .h",
    "set -o pipefail",
    "set -- @ @; shift; rm \"$1\"",
    "read -r v < @",
    "mapfile -t m < @; rm \"${m[@]}\"",
    "cd -P @",
    "rm $(grep -L b @ @)",
    "grep -h . b.txt | xargs -L1 cp a",
    "rm $(grep -rnw b . | cut -d: -f1 | sort -u)",
    "rm $(ls @ | head -1)",
    "echo @ @ | tr ' ' '\\n' | uniq | xargs rm",
    "find d -type f -exec grep -q b {} \\; -exec rm {} \\;",
    "rm $(find @ -type f -exec grep -l b {} +)",
    "find . -regex '.*/[ab]' -delete",
];
const COMPOUND: [&str; 18] = [
    "#; #",
    "#; #; #",
    "# && #",
    "# || #",
    "# && # || #",
    "( # )",
    "{ #; } > @",
    "{ #; } | { #; }",
    "if #; then #; else #; fi",
    "! { #; }",
    "for f in @ @; do #; done",
    "find d -type f | while read f; do #; done",
    "case $v in a) #;; *) #;; esac",
    "g() { #; }; #; g",
    "x=$( # ); #",
    "g() { #; }; g && #",
    "cat @ | { #; #; }",
    "#; #",
];

fn generate(rng: &mut Rng, depth: usize) -> String {
    let template = if depth == 0 || rng.u8(..4) == 0 { rng.choice(SIMPLE) } else { rng.choice(COMPOUND) }.unwrap();
    let filled = template.chars().map(|c| match c {
        '@' => rng.choice(NAMES).unwrap().to_owned(),
        '#' => generate(rng, depth - 1),
        _ => c.to_string(),
    });
    let command: String = filled.collect();
    if command.ends_with('\n') { command + ":" } else { command }
}

/// Each entry with its inode and its text or link target.
fn snapshot(root: &Path) -> BTreeMap<PathBuf, (u64, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let describe = |entry: walkdir::DirEntry| {
        let text = std::fs::read_link(entry.path()).map(|target| target.into_os_string().into_encoded_bytes());
        let inode = std::os::unix::fs::MetadataExt::ino(&entry.path().symlink_metadata().unwrap());
        (entry.path().to_owned(), (inode, text.or_else(|_| std::fs::read(entry.path())).unwrap()))
    };
    entries.map(describe).collect()
}

#[test]
fn a_glob_over_a_changed_folder_gives_no_name_a_position() {
    let repo = Repo::bare();
    ["a", "b"].iter().for_each(|name| repo.write(name, ""));
    let analysis = shell::analyse("rm a; set -- *; rm \"$1\"", &repo.root, Interest::Writes).unwrap();
    assert!(analysis.unknown_writes.is_some(), "{:#?}", analysis.effects);
}

#[test]
fn bash_changes_no_file_that_was_not_predicted() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count) = (number("DIFFERENTIAL_SEED", 0), number("DIFFERENTIAL_CASES", 1200));
    let repo = Repo::bare();
    // Deep enough that no chain of `..` in a generated command leaves the scratch folder.
    let (arena, mut understood, mut changing) = (repo.path("arena"), 0, 0);
    let cwd = arena.join("1/2/3/4/5/6/7/8/9");
    let mut is_clean = false;
    for seed in first..first + count {
        if !is_clean {
            repo.shell(&format!("rm -rf arena; mkdir -p '{0}' && cd '{0}' && {SETUP}", cwd.display())).ok();
            is_clean = true;
        }
        let command = format!("v=b.txt; f=a; {}", generate(&mut Rng::with_seed(seed), 2));
        let analysis = shell::analyse(&command, &cwd, Interest::Writes).unwrap();
        if analysis.unknown_writes.is_some() {
            continue;
        }
        let changed = analysis.effects.iter().filter_map(|effect| effect.changed_path());
        let predicted: Vec<PathBuf> =
            changed.flat_map(|path| [resolve::follow(path), resolve::follow_parent(path)]).collect();
        assert!(predicted.iter().all(|path| path.starts_with(&arena)), "{command} would leave the scratch folder");

        let before = snapshot(&arena);
        repo.command("timeout")
            .args(["5", "bash", "-c", &format!("ulimit -f 64; {command}")])
            .current_dir(&cwd)
            .output()
            .unwrap();
        let after = snapshot(&arena);
        let changes: Vec<_> =
            before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
        for path in &changes {
            assert!(
                predicted.iter().any(|known| path.starts_with(known)),
                "seed {seed}: `{command}` changed {}\n{:#?}",
                path.display(),
                analysis.effects
            );
        }
        (understood, changing, is_clean) =
            (understood + 1, changing + usize::from(!changes.is_empty()), analysis.effects.is_empty());
    }
    println!("{understood} of {count} understood; {changing} changed files");
    assert!(understood > count * 2 / 5 && changing as u64 > count / 4, "the test has stopped testing much");
}
