//! Programs that run other commands.

use std::rc::Rc;

use super::{Call, Outcome};
use crate::shell::interpreter::Interpreter;
use crate::shell::stream::Stream;
use crate::shell::world::World;
use crate::shell::{Arg, expand};

impl Interpreter {
    fn run_captured(&mut self, words: &[Arg], world: &World, stdin: &Stream) -> Option<Outcome> {
        let (status, printed) = (!words.is_empty()).then(|| self.capture(|this| this.program(words, world, stdin)))?;
        Some(Outcome { printed: Some(printed), status })
    }

    pub(super) fn wrap(&mut self, call: &Call<'_>, own_operands: usize) -> Option<Outcome> {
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

    pub(super) fn env(&mut self, call: &Call<'_>) -> Option<Outcome> {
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
        if call.options.has("-n") && call.name != "watch" {
            operands.iter().take(1).for_each(|script| drop(self.read(call.world, script)));
            return None;
        }
        let (text, arguments, stdin) = match operands.split_first() {
            _ if call.name == "watch" => (expand::joined(operands.to_vec()), Vec::new(), call.stdin),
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
}
