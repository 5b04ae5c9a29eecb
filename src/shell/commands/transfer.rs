//! Programs that create, copy, move, link and remove.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Call;
use crate::project::files;
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::interpreter::Interpreter;
use crate::shell::options::Options;
use crate::shell::world::World;
use crate::shell::{Arg, Effect};

impl Interpreter {
    pub(super) fn touch(&mut self, call: &Call<'_>) {
        // `chmod +x file`, but `chmod -x file`.
        let has_mode = call.name.starts_with("ch") && call.options.operands.len() > 1;
        self.affect_all(call.world, &call.options.operands[usize::from(has_mode)..], Effect::Touch);
    }

    pub(super) fn remove(&mut self, call: &Call<'_>) {
        let is_recursive = call.options.has("-r -R --recursive")
            || call.options.may_hide_flags
            || !matches!(call.name, "rm" | "unlink");
        self.remove_all(call.world, &call.options.operands, is_recursive);
    }

    fn remove_all(&mut self, world: &World, operands: &[Arg], is_recursive: bool) {
        for operand in operands {
            let path = operand.as_deref().and_then(|word| world.path(word));
            let is_kept_folder = |path: &Path| !is_recursive && path.is_dir() && !path.is_symlink();
            let is_kept = path.is_some_and(|path| is_kept_folder(&path) && self.disk.is_only_filled(&path));
            self.affect(world, operand, if is_kept { Effect::Touch } else { Effect::Remove });
        }
    }

    pub(super) fn dd(&mut self, call: &Call<'_>) {
        for word in call.words {
            match word.as_deref().map(|word| word.split_once('=').unwrap_or_default()) {
                Some(("if", file)) => drop(self.read(call.world, &Some(file.to_owned()))),
                Some(("of", file)) => drop(self.affect(call.world, &Some(file.to_owned()), Effect::Write)),
                Some(_) => {}
                None => self.doubt("`dd` has an operand that is not known until it runs"),
            }
        }
    }

    /// `zip -m` and `tar --remove-files` remove what they pack.
    pub(super) fn archive(&mut self, call: &Call<'_>) {
        let mut words = call.words.to_vec();
        // tar's first options need no dash.
        if let Some(Some(first)) = words.first_mut().filter(|_| call.name != "zip")
            && !first.starts_with('-')
        {
            first.insert(0, '-');
        }
        let options = Options::parse(call.options.row, &words);
        // A filter may spare any file.
        let packed = match call.name {
            "zip" if options.has("-m --move") && !options.has("-x --exclude -i --include") => options.operands.get(1..),
            "zip" => None,
            _ if options.has("--remove-files") && !options.has("--exclude -X") => Some(&options.operands[..]),
            _ => None,
        };
        let mut world = call.world.clone();
        for folder in options.values("-C --directory") {
            world.cwd = folder.as_deref().and_then(|folder| world.path(folder));
        }
        let is_recursive = call.name != "zip" || options.has("-r --recurse-paths");
        self.remove_all(&world, packed.unwrap_or_default(), is_recursive);
    }

    /// Each source with the name that it gets.
    fn pairs(&mut self, call: &Call<'_>) -> Vec<(Arg, Arg)> {
        let Call { options, world, .. } = call;
        let named_folder = options.value("-t --target-directory").filter(|_| call.name != "rsync");
        let (sources, destination) = match (&named_folder, options.operands.split_last()) {
            (Some(folder), _) => (&options.operands[..], folder.clone()),
            (None, Some((only, []))) if call.name == "ln" => (std::slice::from_ref(only), Some(".".to_owned())),
            (None, Some((last, sources))) => (sources, last.clone()),
            (None, None) => return Vec::new(),
        };
        if options.may_hide_flags {
            self.doubt(format!("`{}` has an operand that is not known until it runs", call.name));
        }
        let path = destination.as_deref().and_then(|word| world.path(word));
        let names_file = options.has("-T --no-target-directory")
            || (call.name == "ln"
                && options.has("-n --no-dereference")
                && path.as_ref().is_some_and(|p| p.is_symlink()));
        let is_folder = !names_file && (named_folder.is_some() || path.as_ref().is_some_and(|path| path.is_dir()));
        let may_differ =
            path.is_some_and(|path| !self.disk.is_only_filled(&path) || (!is_folder && self.disk.is_disturbed(&path)));

        let mut pairs = Vec::new();
        for source in sources {
            let inside = source.as_deref().zip(destination.as_deref()).map(|(source, folder)| {
                let copies_contents = call.name == "rsync" && source.ends_with('/');
                let name =
                    source.trim_end_matches('/').rsplit('/').next().filter(|name| !copies_contents && *name != "..");
                format!("{folder}/{}", name.unwrap_or("."))
            });
            if is_folder || may_differ {
                pairs.push((source.clone(), inside));
            }
            if !is_folder || may_differ {
                pairs.push((source.clone(), destination.clone()));
            }
        }
        pairs
    }

    pub(super) fn copy(&mut self, call: &Call<'_>) {
        let is_remote_capable = matches!(call.name, "rsync" | "scp");
        if call.options.has(if is_remote_capable { "-n --dry-run --list-only" } else { "" }) {
            return;
        }
        let keeps_existing = call.options.has("-n --no-clobber --ignore-existing");
        let is_recursive = call.options.has("-r -R -a --recursive --archive");
        for (source, destination) in self.pairs(call) {
            let from = self.read(call.world, &source);
            let is_tree = from.as_ref().is_some_and(|from| from.is_dir());
            if is_tree && !is_recursive {
                continue;
            }
            if call.options.has("--remove-source-files") && !call.options.has("--exclude --include --filter") {
                self.affect(call.world, &source, Effect::Remove);
            }
            let effect = if keeps_existing || is_tree { Effect::Touch } else { Effect::Write };
            let Some(to) = self.affect(call.world, &destination, effect) else { continue };
            if let Some(from) = from.filter(|_| is_recursive || call.options.has("-d -P --no-dereference")) {
                self.copy_tree(call, &from, &to, keeps_existing);
            }
        }
    }

    fn copy_tree(&mut self, call: &Call<'_>, from: &Path, to: &Path, keeps_existing: bool) {
        if self.disk.is_disturbed(from) {
            self.doubt("it copies a folder that it changes");
        }
        let copy_of = |entry: &walkdir::DirEntry| to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        // A filter may spare any file, and a new folder holds nothing to overwrite.
        if to.is_dir() && !keeps_existing && !call.options.has("--exclude --include --filter") {
            // Only a folder of settings matters even when it is new.
            let matters = |entry: &walkdir::DirEntry| {
                let holds_settings = matches!(entry.file_name().to_str(), Some(".claude" | ".unslop"));
                !entry.file_type().is_dir() || holds_settings || copy_of(entry).is_dir()
            };
            let entries =
                WalkDir::new(from).min_depth(1).into_iter().filter_entry(matters).flatten().take(MAX_ENTRIES + 1);
            let spare = files::names_in(to)
                .into_iter()
                .filter(|name| call.options.has("--delete") && !from.join(name).exists());
            spare.for_each(|name| self.record(Effect::Remove(to.join(name))));
            for entry in entries.filter(|entry| !entry.file_type().is_dir()) {
                self.record(Effect::Write(copy_of(&entry)));
            }
        }
        if from.is_dir() || from.is_symlink() {
            self.disk.record_link(to, None);
        }
    }

    pub(super) fn rename(&mut self, call: &Call<'_>) {
        for (source, destination) in self.pairs(call) {
            self.read(call.world, &source);
            let from = source.as_deref().and_then(|word| call.world.path(word));
            let is_plain_file =
                from.is_some_and(|from| !from.is_symlink() && !from.is_dir() && self.disk.detour(&from).is_none());
            self.affect(call.world, &source, Effect::Remove);
            if let Some(to) = self.replace(call, &destination).filter(|_| !is_plain_file) {
                self.disk.record_link(&to, None);
            }
        }
    }

    /// Puts something in the place of a name, which does not write through a symlink there.
    fn replace(&mut self, call: &Call<'_>, name: &Arg) -> Option<PathBuf> {
        let keeps_existing =
            if call.name == "ln" { !call.options.has("-f --force") } else { call.options.has("-n --no-clobber") };
        let is_link = name.as_deref().and_then(|word| call.world.path(word)).is_some_and(|path| path.is_symlink());
        let effect = match () {
            () if is_link => Effect::Remove,
            () if keeps_existing => Effect::Touch,
            () => Effect::Write,
        };
        self.affect(call.world, name, effect)
    }

    pub(super) fn link(&mut self, call: &Call<'_>) {
        // A second name for a file would slip it past a rule that goes by names.
        self.doubt_reads("it makes a link");
        let is_relative_to_link = call.options.has("-s --symbolic") && !call.options.has("-r --relative");
        for (target, name) in self.pairs(call) {
            if let Some(name) = self.replace(call, &name) {
                let base = if is_relative_to_link { name.parent() } else { call.world.cwd.as_deref() };
                self.disk.record_link(&name, base.zip(target).map(|(base, target)| base.join(target)));
            }
        }
    }
}
