//! Commands that change the shell itself.

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use shuck_ast::{ArrayElem, Assignment, AssignmentValue, DeclClause, DeclOperand};

use super::interpreter::Interpreter;
use super::stream::Stream;
use super::world::World;
use super::{Arg, expand};
use crate::project::resolve;

pub fn is_builtin(name: &str) -> bool {
    "cd pushd popd eval read mapfile readarray unset set shift builtin pwd :".split(' ').any(|builtin| builtin == name)
}

/// Variables that change what the shell does with later words.
fn steers_the_shell(name: &str) -> bool {
    matches!(name, "IFS" | "PATH" | "CDPATH" | "GLOBIGNORE" | "ENV" | "PS4" | "SHELLOPTS" | "POSIXLY_CORRECT" | "PWD")
        || name.starts_with("BASH")
}

/// Variables that no program treats as a file to read or a command to run.
fn is_harmless_to_export(name: &str) -> bool {
    matches!(name, "LANG" | "TZ" | "NO_COLOR" | "COLUMNS" | "CI") || name.starts_with("LC_")
}

impl Interpreter {
    pub fn guard_variable(&mut self, name: &str) {
        if steers_the_shell(name) {
            self.doubt(format!("it sets {name}"));
        } else if !is_harmless_to_export(name) && std::env::var_os(name).is_some() {
            // A variable that is already exported stays so.
            self.export(name);
        }
    }

    pub fn export(&mut self, name: &str) {
        if !is_harmless_to_export(name) {
            self.doubt(format!("it passes {name} to a program"));
        }
    }

    pub fn assign(&mut self, assignment: &Assignment, world: &mut World) {
        let name = assignment.target.name.as_str();
        self.guard_variable(name);
        let mut values = match &assignment.value {
            AssignmentValue::Scalar(word) => vec![self.unsplit(word, world)],
            AssignmentValue::Compound(array) => (array.elements.iter())
                .flat_map(|element| match element {
                    ArrayElem::Sequential(item) => self.fields(&item.word, world),
                    _ => {
                        self.doubt("it uses an array that is not followed");
                        vec![None]
                    }
                })
                .collect(),
        };
        if assignment.target.subscript.is_some() {
            self.doubt("it uses an array that is not followed");
        }
        let old = world.variables.get(name);
        let is_scalar = matches!(assignment.value, AssignmentValue::Scalar(_));
        if is_scalar && old.is_some_and(|old| old.len() > 1) {
            values = vec![None, None];
        } else if assignment.append {
            values = match (old.map(Vec::as_slice), &values[..]) {
                (Some([Some(old)]), [Some(more)]) if is_scalar => vec![Some([old.as_str(), more].concat())],
                (Some(old), more) if !is_scalar && self.can_afford(old.len() * 32) => [old, more].concat(),
                _ => vec![None],
            };
        }
        world.set(name, values);
    }

    /// `export`, `local`, `declare` and `readonly`.
    pub fn declare(&mut self, declaration: &DeclClause, mut world: World) -> Vec<World> {
        if !declaration.assignments.is_empty() {
            self.doubt("it sets a variable before a declaration");
        }
        let variant = declaration.variant.as_str();
        for operand in &declaration.operands {
            let name = match operand {
                DeclOperand::Assignment(assignment) => {
                    self.assign(assignment, &mut world);
                    assignment.target.name.as_str()
                }
                DeclOperand::Name(reference) => reference.name.as_str(),
                DeclOperand::Flag(_) | DeclOperand::Dynamic(_) => "",
            };
            if variant == "export" && !name.is_empty() {
                self.export(name);
            } else {
                // The value is kept, but its scope and attributes are not tracked.
                self.doubt(format!("it uses `{variant}`"));
            }
        }
        if declaration.operands.is_empty() {
            self.doubt_reads("it prints the environment");
        }
        vec![world.with_status(None)]
    }

    pub fn builtin_or_program(&mut self, words: &[Arg], mut world: World, stdin: &Stream) -> Vec<World> {
        let arguments = &words[1..];
        match words[0].as_deref().unwrap_or_default() {
            ":" | "true" => return vec![world.with_status(Some(true))],
            "false" => return vec![world.with_status(Some(false))],
            "cd" => return self.change_folder(arguments, world),
            "pushd" => {
                self.output.push(Stream::UNKNOWN);
                let (before, mut worlds) = (world.cwd.clone(), self.change_folder(arguments, world));
                worlds
                    .iter_mut()
                    .filter(|w| w.status.succeeded() != Some(false))
                    .for_each(|w| w.folder_stack.push(before.clone()));
                if !matches!(arguments, [Some(folder)] if !folder.starts_with(['+', '-'])) {
                    self.doubt("it turns the folder stack");
                }
                return worlds;
            }
            "popd" => {
                self.output.push(Stream::UNKNOWN);
                world.cwd = world.folder_stack.pop().flatten().filter(|_| arguments.is_empty());
                world.set("OLDPWD", vec![None]);
            }
            "pwd" => {
                let folder = self.scalar("PWD", &world).filter(|_| arguments.is_empty());
                self.output.push(Stream::of(folder.map(|folder| folder + "\n")));
            }
            "eval" => match expand::joined(arguments.to_vec()).filter(|text| text.len() <= self.source.len() + 1024) {
                Some(text) => return self.script(&text, world, stdin),
                None => self.doubt("it evaluates text that is not known until it runs"),
            },
            "command" | "builtin"
                if arguments.first().is_some_and(|a| a.as_deref().is_some_and(|a| !a.starts_with('-'))) =>
            {
                let fallback = vec![world.clone()];
                return self.nested(|this| this.builtin_or_program(arguments, world, stdin)).unwrap_or(fallback);
            }
            "read" => self.read_line(arguments, &mut world, stdin),
            "mapfile" | "readarray" => self.read_lines(arguments, &mut world, stdin),
            "unset" => self.forget(arguments, &mut world),
            "shift" => {
                // An unknown argument may be several.
                let known =
                    world.arguments.take().filter(|all| arguments.is_empty() && matches!(all[..], [_, Some(_), ..]));
                world.arguments = known.map(|all| Rc::new([&all[..1], &all[2..]].concat()));
            }
            "set" if arguments.first().is_some_and(|first| first.as_deref() == Some("--")) => {
                world.arguments = Some(Rc::new([&[None], &arguments[1..]].concat()));
            }
            "set" if arguments.is_empty() => self.doubt_reads("it prints the environment"),
            "set" => {
                let is_strictness = |word: &str| {
                    matches!(word, "pipefail" | "errexit" | "nounset" | "xtrace")
                        || word
                            .strip_prefix(['-', '+'])
                            .is_some_and(|f| !f.is_empty() && f.chars().all(|c| "euxoE".contains(c)))
                };
                if !arguments.iter().all(|argument| argument.as_deref().is_some_and(is_strictness)) {
                    self.doubt("it changes the shell's options or arguments");
                    world.arguments = None;
                }
            }
            _ => {
                let status = self.program(words, &world, stdin);
                return vec![world.with_status(status)];
            }
        }
        vec![world.with_status(None)]
    }

    fn read_line(&mut self, arguments: &[Arg], world: &mut World, stdin: &Stream) {
        self.forget(arguments, world);
        let names: Vec<_> = arguments.iter().filter(|word| word.as_deref() != Some("-r")).collect();
        if let ([Some(name)], Some(text)) = (&names[..], stdin.exact_text()) {
            // `IFS` and backslashes could change any other line.
            let is_plain = |line: &&str| line.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
            let line = text.split('\n').next().filter(is_plain);
            world.set(name, vec![line.map(str::to_owned)]);
        }
    }

    fn read_lines(&mut self, arguments: &[Arg], world: &mut World, stdin: &Stream) {
        let words: Option<Vec<&str>> = arguments.iter().map(Option::as_deref).collect();
        let (separator, name) = match words.as_deref() {
            Some(["-t", name]) => ('\n', *name),
            Some(["-d", "", name] | ["-t", "-d", "", name] | ["-d", "", "-t", name] | ["-td", "", name]) => {
                ('\0', *name)
            }
            _ => return self.doubt("it fills an array in a way that is not followed"),
        };
        self.guard_variable(name);
        let items =
            stdin.text().map(|text| text.split_terminator(separator).map(|item| Some(item.to_owned())).collect());
        if items.is_some() && stdin.is_loose() {
            self.doubt("the order of an array in it is not known until it runs");
        }
        world.set(name, items.unwrap_or_else(|| vec![None]));
    }

    fn forget(&mut self, arguments: &[Arg], world: &mut World) {
        for argument in arguments {
            match argument.as_deref() {
                Some("-r") => {}
                Some(name) if shuck_ast::is_shell_variable_name(name) => {
                    self.guard_variable(name);
                    world.set(name, vec![None]);
                }
                _ => self.doubt("it reads or unsets variables in a way that is not followed"),
            }
        }
    }

    fn change_folder(&mut self, arguments: &[Arg], mut world: World) -> Vec<World> {
        let target = match arguments {
            [] => self.scalar("HOME", &world),
            [Some(dash)] if dash == "-" => {
                self.output.push(Stream::UNKNOWN);
                self.scalar("OLDPWD", &world)
            }
            [Some(flag), target] if flag == "--" || flag == "-L" => target.clone(),
            [Some(flag), Some(target)] if flag == "-P" => {
                let path = world.path(target).filter(|path| self.disk.is_only_filled(path));
                path.and_then(|path| resolve::follow(&path).to_str().map(str::to_owned))
            }
            [target] => target.clone().filter(|target| !target.starts_with('-')),
            _ => None,
        };
        let physical = target.and_then(|target| world.path(&target));
        let folder = physical.as_deref().map(without_dots);
        if let (Some(folder), Some(physical)) = (&folder, &physical) {
            if !self.disk.is_only_filled(physical) || (!folder.is_dir() && self.disk.is_disturbed(folder)) {
                self.doubt("it enters a folder that it changes");
            } else if !folder.is_dir() && !physical.is_dir() && self.analysis.unknown_writes.is_none() {
                return vec![world.with_status(Some(false))];
            } else if !folder.is_dir() || !physical.is_dir() {
                self.doubt("it enters a folder that may not exist");
            }
        }
        let previous = self.scalar("PWD", &world);
        world.set("OLDPWD", vec![previous]);
        vec![World { status: folder.as_ref().map(|_| true).into(), cwd: folder, ..world }]
    }
}

/// `cd` applies `..` to the path as spelled, before any symlink is followed.
fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(component);
        }
    }
    clean
}
