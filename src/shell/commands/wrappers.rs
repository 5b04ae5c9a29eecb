//! Programs that run other commands.

use std::rc::Rc;

use super::Call;
use crate::shell::interpreter::Interpreter;
use crate::shell::stream::Stream;
use crate::shell::world::World;
use crate::shell::{Arg, Interest, expand};

impl Interpreter {
    fn run_captured(&mut self, words: &[Arg], world: &World, stdin: &Stream) -> Option<Stream> {
        (!words.is_empty()).then(|| self.capture(|this| this.program(words, world, stdin)).1)
    }

    pub(super) fn wrap(&mut self, call: &Call<'_>, own_operands: usize) -> Option<Stream> {
        if call.name == "command" && call.options.has("-v -V") {
            return None;
        }
        if call.options.may_hide_flags {
            self.doubt(format!("`{}` has an argument that is not known until it runs", call.name));
        }
        let is_setting = |word: &&Arg| call.name == "sudo" && word.as_deref().is_some_and(|word| word.contains('='));
        let command = call.options.operands.get(own_operands..)?;
        if let ([Some(flag), _], "flock") = (command, call.name)
            && flag == "-c"
        {
            return self.run_captured(&[&[Some("sh".to_owned())], command].concat(), call.world, call.stdin);
        }
        self.run_captured(&command[command.iter().take_while(is_setting).count()..], call.world, call.stdin)
    }

    pub(super) fn wrap_after(&mut self, call: &Call<'_>, verbs: &str) {
        if let Some((Some(verb), rest)) = call.options.operands.split_first()
            && verbs.split(' ').any(|known| known == verb)
        {
            let flags = rest.iter().take_while(|word| word.as_deref().is_some_and(|word| word.starts_with('-')));
            self.run_captured(&rest[flags.count()..], call.world, call.stdin);
        }
    }

    pub(super) fn env(&mut self, call: &Call<'_>) -> Option<Stream> {
        let mut command = &call.options.operands[..];
        while let Some((Some(setting), rest)) = command.split_first()
            && let Some((name, _)) = setting.split_once('=')
        {
            self.export(name);
            command = rest;
        }
        if command.is_empty() {
            self.doubt_reads("it prints the environment");
        }
        let mut world = call.world.clone();
        if let Some(folder) = call.options.value("-C --chdir") {
            world.cwd = folder.and_then(|folder| world.path(&folder));
        }
        self.run_captured(command, &world, call.stdin)
    }

    pub(super) fn shell(&mut self, call: &Call<'_>) -> Option<Stream> {
        let operands = &call.options.operands[..];
        if call.options.has("-n") {
            operands.iter().take(1).for_each(|script| drop(self.read(call.world, script)));
            return None;
        }
        let (text, arguments, stdin) = match operands.split_first() {
            Some((text, arguments)) if call.options.has("-c") || call.name == "trap" => {
                (text.clone(), arguments.to_vec(), call.stdin)
            }
            Some((file, arguments)) if !call.options.has("-s") && file.as_deref() != Some("-") => {
                self.doubt("it runs a script file");
                self.written_script(file, arguments, call.world);
                return None;
            }
            _ => (call.stdin.text(), [&[None], operands].concat(), &Stream::UNKNOWN),
        };
        let Some(text) = text else {
            self.doubt("it runs a script that is not known until then");
            return None;
        };
        if text.contains(expand::UNKNOWN_TEXT) {
            self.doubt("part of a script in it is not known until it runs");
        }
        let world = World { arguments: Some(Rc::new(arguments)), variables: Rc::default(), ..call.world.clone() };
        Some(self.capture(|this| this.child_script(&text, world, stdin)).1)
    }

    /// Follows a script file if this same command wrote it. Others are the project's own business.
    pub(super) fn written_script(&mut self, file: &Arg, arguments: &[Arg], world: &World) {
        if let Some(text) = file.as_deref().and_then(|file| self.disk.written_text(&world.path(file)?)) {
            let arguments = Some(Rc::new([std::slice::from_ref(file), arguments].concat()));
            self.child_script(&text, World { arguments, variables: Rc::default(), ..world.clone() }, &Stream::UNKNOWN);
        }
    }

    /// Whether the command, with unknown file names in it, does nothing that the caller judges.
    /// If so, the names need not be worked out.
    pub(super) fn is_idle_on_any_file(&mut self, command: &[Arg], world: &World) -> bool {
        if self.interest == Interest::ReadsAndWrites {
            return false;
        }
        let (analysis, disk) = (std::mem::take(&mut self.analysis), std::mem::take(&mut self.disk));
        self.capture(|this| this.program(command, world, &Stream::UNKNOWN));
        let trial = std::mem::replace(&mut self.analysis, analysis);
        self.disk = disk;
        let is_idle = trial.is_read_only() && trial.effects.is_empty();
        if is_idle {
            self.doubt_reads("it reads files that another command names");
        }
        is_idle
    }

    pub(super) fn xargs(&mut self, call: &Call<'_>) {
        let options = &call.options;
        let command =
            if options.operands.is_empty() { vec![Some("echo".to_owned())] } else { options.operands.clone() };
        let placeholder = options.has("-I -i --replace").then(|| {
            options
                .value("-I -i --replace")
                .flatten()
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| "{}".to_owned())
        });
        let filled = |items: &[Arg]| match &placeholder {
            None => [&command, items].concat(),
            Some(placeholder) => (command.iter().map(|word| match word {
                Some(word) if word.contains(placeholder) => Some(word.replace(placeholder, items[0].as_deref()?)),
                _ => word.clone(),
            }))
            .collect(),
        };
        if self.is_idle_on_any_file(&filled(&[None]), call.world) {
            return;
        }
        let items = xargs_items(call, placeholder.is_some()).unwrap_or_else(|| vec![None]);
        let count = options.value("-n --max-args").flatten().and_then(|count| count.parse().ok()).filter(|&n| n > 0);
        let batch = if placeholder.is_some() { 1 } else { count.unwrap_or(items.len().max(1)) };
        if items.is_empty() && placeholder.is_none() && !options.has("-r --no-run-if-empty") {
            self.program(&command, call.world, &Stream::UNKNOWN);
        }
        for items in items.chunks(batch) {
            self.program(&filled(items), call.world, &Stream::UNKNOWN);
        }
    }
}

fn xargs_items(call: &Call<'_>, by_line: bool) -> Option<Vec<Arg>> {
    let options = &call.options;
    let text = call.stdin.text()?;
    if options.has("-a --arg-file -L -l -s -E -e --max-lines --max-chars --eof") || options.may_hide_flags {
        return None;
    }
    let items: Vec<&str> = match options.value("-d --delimiter").flatten().as_deref() {
        _ if options.has("-0 --null") => text.split_terminator('\0').collect(),
        Some("\n" | "\\n") => text.lines().collect(),
        None if text.contains(['"', '\'', '\\', '\0']) => return None,
        None if by_line => text.lines().map(str::trim_start).filter(|line| !line.is_empty()).collect(),
        None => text.split_ascii_whitespace().collect(),
        Some(_) => return None,
    };
    Some(items.into_iter().map(expand::known).collect())
}
