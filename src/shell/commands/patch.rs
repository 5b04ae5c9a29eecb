//! `patch` and `git apply`, which write the files that a diff names.

use super::Call;
use crate::shell::interpreter::Interpreter;
use crate::shell::world::World;
use crate::shell::{Arg, Effect};

impl Interpreter {
    pub(super) fn patch(&mut self, call: &Call<'_>) {
        let options = &call.options;
        if options.has("--dry-run -o --output") {
            return;
        }
        let mut world = call.world.clone();
        if let Some(folder) = options.value("-d --directory") {
            world.cwd = folder.and_then(|folder| world.path(&folder));
        }
        match options.operands.first() {
            Some(file) => drop(self.affect(&world, file, Effect::Write)),
            None => {
                let diff = self.diff_text(options.value("-i --input").as_ref(), &world, call);
                let strip = options.value("-p --strip").flatten().and_then(|count| count.parse().ok());
                self.apply_diff(&diff.unwrap_or_default(), strip, &world);
            }
        }
    }

    /// The diff in a file, or on standard input.
    pub(super) fn diff_text(&mut self, file: Option<&Arg>, world: &World, call: &Call<'_>) -> Option<String> {
        match file.map(Option::as_deref) {
            None | Some(Some("-")) => call.stdin.text(),
            Some(file) => {
                let path = world.path(file?)?;
                let on_disk = || String::from_utf8(crate::project::files::read(&path).ok()?).ok();
                self.disk.written_text(&path).or_else(on_disk)
            }
        }
    }

    /// `strip` is the number of leading folders to drop. `None` drops them all.
    pub(super) fn apply_diff(&mut self, diff: &str, strip: Option<usize>, world: &World) {
        let stripped = |name: &str| match strip {
            Some(count) => name.splitn(count.saturating_add(1), '/').nth(count).map(str::to_owned),
            None => name.rsplit('/').next().map(str::to_owned),
        };
        let lines: Vec<&str> = diff.lines().collect();
        for pair in lines.windows(2) {
            let header =
                |old, new| Some((file_name(pair[0].strip_prefix(old)?), file_name(pair[1].strip_prefix(new)?)));
            if let Some((old, new)) = header("--- ", "+++ ").or_else(|| header("*** ", "--- ")) {
                // `patch` takes whichever of the two names exists.
                for name in [old, new].iter().filter(|name| *name != "/dev/null").filter_map(|name| stripped(name)) {
                    self.affect(world, &Some(name), Effect::Write);
                }
            } else if let Some((old, new)) = header("rename from ", "rename to ") {
                self.affect(world, &Some(old), Effect::Remove);
                self.affect(world, &Some(new), Effect::Write);
            }
        }
    }
}

/// The name in a diff header: up to a tab, or in git's quotes with octal escapes.
fn file_name(header: &str) -> String {
    let name = header.split('\t').next().unwrap_or_default().trim_end();
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return name.to_owned() };
    let (mut bytes, mut rest) = (Vec::new(), quoted.as_bytes());
    while let Some((&byte, after)) = rest.split_first() {
        let octal = after.get(..3).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        let (value, used) = match (byte, octal, after.first()) {
            (b'\\', Some(value), _) => (value, 3),
            (b'\\', None, Some(&escaped)) => (escaped, 1),
            _ => (byte, 0),
        };
        bytes.push(value);
        rest = &after[used..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
