//! Inline Python, Node, Ruby, Perl and PHP. Such code is always "cannot tell"; this finds the
//! files that it evidently writes as well.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use super::Call;
use super::tokens::{self, Token};
use crate::shell::disk::MAX_ENTRIES;
use crate::shell::interpreter::Interpreter;
use crate::shell::stream::Stream;
use crate::shell::world::World;
use crate::shell::{Arg, Effect, Search, expand, glob};

impl Interpreter {
    pub(super) fn inline_script(&mut self, call: &Call<'_>) {
        let options = &call.options;
        let is_python = call.name.starts_with("py");
        if is_python && let Some(module) = options.value("-m") {
            // `python -m black …`
            let after_module = call.words.iter().position(|word| *word == module).map_or(call.words.len(), |at| at + 1);
            self.program(&[&[module], &call.words[after_module..]].concat(), call.world, call.stdin);
            return;
        }
        let code_flags = match call.name {
            _ if is_python => "-c",
            "php" => "-r",
            _ => "-e -E --eval -p --print",
        };
        let inline: Vec<Arg> = options.values(code_flags).cloned().collect();
        let (code, arguments) = match options.operands.split_first() {
            _ if !inline.is_empty() => (expand::joined(inline), &options.operands[..]),
            Some((Some(verb), [code, arguments @ ..])) if call.name == "deno" && verb == "eval" => {
                (code.clone(), arguments)
            }
            Some((Some(file), arguments)) if file != "-" => {
                (call.world.path(file).and_then(|path| self.disk.written_text(&path)), arguments)
            }
            _ => (call.stdin.text(), options.operands.get(1..).unwrap_or_default()),
        };
        if matches!(call.name, "perl" | "ruby") && options.has("-i") {
            self.rewrite_in_place(call, arguments, options.value("-i").flatten());
        }
        let Some(code) = code else { return };
        let has_hash_comments = is_python || matches!(call.name, "perl" | "ruby");
        let tokens = tokens::scan(&code, if has_hash_comments { '#' } else { '/' });
        Reader {
            shell: self,
            world: call.world.clone(),
            tokens: &tokens,
            variables: HashMap::new(),
            aliases: HashMap::new(),
            functions: HashMap::new(),
            arguments,
        }
        .read(0..tokens.len(), 0);
    }
}

/// The texts that an expression may evaluate to. Empty if it is not known.
#[derive(Clone, Default)]
struct Value {
    texts: Vec<String>,
    /// A `pathlib.Path`, whose `replace` moves a file where a string's does not.
    is_path: bool,
}

impl Value {
    fn text(text: &str) -> Self {
        Self { texts: vec![text.to_owned()], is_path: false }
    }

    fn parent(&self) -> Self {
        let folder = |path: &String| path.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned();
        Self { texts: self.texts.iter().map(folder).collect(), is_path: self.is_path }
    }
}

const MAX_NESTING: usize = 16;
const MAX_VALUES: usize = 10_000;

struct Reader<'a> {
    shell: &'a mut Interpreter,
    world: World,
    tokens: &'a [Token<'a>],
    variables: HashMap<&'a str, Value>,
    /// What each name was imported as.
    aliases: HashMap<&'a str, &'a str>,
    /// Each function's parameters, and where its body starts.
    functions: HashMap<&'a str, (Vec<&'a str>, usize)>,
    arguments: &'a [Arg],
}

impl<'a> Reader<'a> {
    /// Reads the statements in a range of tokens.
    fn read(&mut self, range: Range<usize>, depth: usize) {
        use Token::{Mark, Name};
        let mut at = range.start;
        while at < range.end && self.shell.can_afford(8) {
            at = match &self.tokens[at..] {
                [Name("def" | "function"), Name(name), Mark('('), ..] => self.define(name, at + 3),
                [Name(name), Name("as"), Name(alias), ..]
                | [Mark('{' | ','), Name(name), Mark(':'), Name(alias), Mark('}' | ','), ..] => {
                    self.aliases.insert(alias, name);
                    at + 3
                }
                [Name(name), Mark(':'), Name(_), Mark('='), ..] => self.bind(name, at + 4, depth),
                [Name(name), Mark(','), Name(other), Mark('='), ..] => {
                    let end = self.bind(name, at + 4, depth);
                    if self.is_mark(end, ',') {
                        self.bind(other, end + 1, depth)
                    } else {
                        self.bind_nothing(&[name, other], end)
                    }
                }
                [Name(name), Mark('='), next, ..] if *next != Mark('=') => self.bind(name, at + 2, depth),
                [Name("for"), Name(name), Mark(','), rest @ ..] => {
                    // `for path, … in edits.items()`.
                    let start = rest
                        .iter()
                        .take(16)
                        .position(|token| *token == Name("in"))
                        .map_or(at + 3, |offset| at + 4 + offset);
                    match &self.tokens[start.min(self.tokens.len())..] {
                        [Name(_), Mark('.'), Name("items"), ..] => self.bind(name, start, depth),
                        _ => self.bind_nothing(&[name], start),
                    }
                }
                [Name(name), Name("in" | "of"), ..] => self.bind(name, at + 2, depth),
                _ => self.expression(at, depth).1,
            }
            .max(at + 1);
        }
    }

    fn bind_nothing(&mut self, names: &[&'a str], end: usize) -> usize {
        self.variables.retain(|known, _| !names.contains(known));
        end
    }

    /// Notes a function whose parameters start at `at`, and gives where its body starts.
    fn define(&mut self, name: &'a str, at: usize) -> usize {
        let signature = self.tokens[at - 1..].split(|token| *token == Token::Mark(')')).next().unwrap_or_default();
        let parameter = |pair: &[Token<'a>]| {
            if let [Token::Mark('(' | ','), Token::Name(name)] = pair { Some(*name) } else { None }
        };
        let (parameters, body): (Vec<_>, _) =
            (signature.windows(2).filter_map(parameter).collect(), at + signature.len());
        self.bind_nothing(&parameters, body);
        self.functions.insert(name, (parameters, body));
        body
    }

    /// Reads a function again with its arguments known. Where it ends is not tracked, so this reads on up to the call.
    fn follow_call(&mut self, name: &str, arguments: &[(&str, Value)], call: usize, depth: usize) {
        let functions = std::mem::take(&mut self.functions);
        if let Some((parameters, body)) =
            functions.get(name).filter(|_| self.shell.can_afford(self.variables.len() * 256))
        {
            let outer = self.variables.clone();
            let positional = arguments.iter().take_while(|(keyword, _)| keyword.is_empty());
            self.variables.extend(parameters.iter().copied().zip(positional.map(|(_, value)| value.clone())));
            self.read(*body..call, depth + 1);
            self.variables = outer;
        }
        self.functions = functions;
    }

    fn bind(&mut self, name: &'a str, at: usize, depth: usize) -> usize {
        let (value, end) = self.expression(at, depth);
        self.variables.insert(name, value);
        end
    }

    fn is_mark(&self, at: usize, mark: char) -> bool {
        self.tokens.get(at) == Some(&Token::Mark(mark))
    }

    /// Evaluates from `at`, recording the calls on the way, and gives the value and where it ends.
    fn expression(&mut self, at: usize, depth: usize) -> (Value, usize) {
        let (mut value, mut at) = self.chain(at, depth);
        while let Some(Token::Mark(operator @ ('/' | '+' | '%'))) = self.tokens.get(at) {
            let right;
            (right, at) = self.chain(at + 1, depth);
            value = match operator {
                '/' => self.combine(&value, "/", &right),
                '+' => self.combine(&value, "", &right),
                _ => self.formatted(&value, "%s", &right),
            };
        }
        (value, at)
    }

    fn combine(&mut self, left: &Value, separator: &str, right: &Value) -> Value {
        let pairs = left.texts.iter().flat_map(|left| right.texts.iter().map(move |right| (left, right)));
        let joined = pairs.map(|(left, right)| [left, separator, right].concat()).filter(|text| text.len() < 4096);
        let affordable = joined.take(MAX_VALUES).take_while(|text| self.shell.can_afford(text.len() + 32));
        Value { texts: affordable.collect(), is_path: left.is_path }
    }

    /// A template with one hole, filled.
    fn formatted(&mut self, template: &Value, hole: &str, value: &Value) -> Value {
        let Some((before, after)) = template.texts.first().and_then(|text| text.split_once(hole)) else {
            return Value::default();
        };
        let start = self.combine(&Value::text(before), "", value);
        if after.contains(hole) { Value::default() } else { self.combine(&start, "", &Value::text(after)) }
    }

    /// Fills in each `{name}` and `${name}` whose value is known.
    fn interpolated(&mut self, text: &str) -> Value {
        let (mut value, mut rest) = (Value::text(""), text);
        while let Some((before, after)) = rest.split_once('{').filter(|_| text.len() < 4096)
            && let Some((name, after)) = after.split_once('}')
            && let Some(known) = self.variables.get(name).cloned()
        {
            let start = self.combine(&value, "", &Value::text(before.trim_end_matches('$')));
            (value, rest) = (self.combine(&start, "", &known), after);
        }
        if rest.len() == text.len() { Value::text(text) } else { self.combine(&value, "", &Value::text(rest)) }
    }

    /// A value followed by any attributes and calls.
    fn chain(&mut self, start: usize, depth: usize) -> (Value, usize) {
        let (mut owner, mut name, mut at) = ("", "", start + 1);
        let mut value = match self.tokens.get(start).filter(|_| depth < MAX_NESTING) {
            Some(Token::Text(text)) => self.interpolated(text),
            Some(Token::Name(first)) => {
                name = self.aliases.get(first).unwrap_or(first);
                let known = self.variables.get(first).filter(|value| self.shell.can_afford(value.texts.len() * 64));
                known.cloned().unwrap_or_default()
            }
            Some(Token::Mark('(' | '[')) => {
                let items;
                (items, at) = self.list(at, depth);
                let is_path = items.iter().any(|(_, item)| item.is_path);
                Value { texts: items.into_iter().flat_map(|(_, item)| item.texts).take(MAX_VALUES).collect(), is_path }
            }
            // A dictionary stands for its keys.
            Some(Token::Mark('{'))
                if matches!(
                    self.tokens[at..],
                    [Token::Text(_), Token::Mark(':'), ..] | [Token::Mark('\n'), Token::Text(_), Token::Mark(':'), ..]
                ) =>
            {
                let entries =
                    self.tokens[at..].split(|token| matches!(token, Token::Mark('{' | '}'))).next().unwrap_or_default();
                let key = |pair: &[Token<'_>]| {
                    if let [Token::Text(key), Token::Mark(':')] = pair { Some(key.clone()) } else { None }
                };
                Value { texts: entries.windows(2).filter_map(key).take(MAX_VALUES).collect(), is_path: false }
            }
            _ => return (Value::default(), start),
        };
        if name == "unlink" && !self.is_mark(at, '(') {
            let target = self.chain(at, depth + 1).0;
            self.affect(&target, Effect::Remove);
        }
        // Perl's `open F, ">name"`.
        if let ("open", [Token::Name(_), Token::Mark(','), ..]) = (name, &self.tokens[at.min(self.tokens.len())..]) {
            let end = self.tokens[at..]
                .iter()
                .take(16)
                .position(|token| matches!(token, Token::Mark(';' | '\n') | Token::Name("or")));
            let texts = self.tokens[at..].iter().take(end.unwrap_or(16)).filter_map(|token| match token {
                Token::Text(text) => Some(("", Value::text(text))),
                _ => None,
            });
            let arguments: Vec<_> = std::iter::once(("", Value::default())).chain(texts).collect();
            self.call("", name, &Value::default(), &arguments, at);
        }
        let mut receiver = Value::default();
        loop {
            match &self.tokens[at.min(self.tokens.len())..] {
                [Token::Mark('.'), Token::Name("parent"), ..] if value.is_path => {
                    (value, at) = (value.parent(), at + 2)
                }
                [Token::Mark('['), Token::Name("1"), Token::Mark(':'), Token::Mark(']'), ..] if name == "argv" => {
                    (value.texts, at) = (self.arguments.iter().flatten().cloned().collect(), at + 4);
                }
                [Token::Mark('.'), Token::Name(attribute), ..] => {
                    (receiver, owner, name, at) = (std::mem::take(&mut value), name, attribute, at + 2);
                }
                [Token::Mark('['), Token::Name(index), Token::Mark(']'), ..] if name == "argv" => {
                    let argument =
                        index.parse::<usize>().ok().and_then(|index| self.arguments.get(index.checked_sub(1)?));
                    (value.texts, at) = (argument.cloned().flatten().into_iter().collect(), at + 3);
                }
                [Token::Mark('('), ..] => {
                    let arguments;
                    (arguments, at) = self.list(at + 1, depth);
                    if owner.is_empty() {
                        self.follow_call(name, &arguments, start, depth);
                    }
                    value = self.call(owner, name, &std::mem::take(&mut receiver), &arguments, at);
                    name = "";
                }
                _ => return (value, at),
            }
        }
    }

    /// The items up to the closing bracket, each with its keyword if it has one.
    fn list(&mut self, mut at: usize, depth: usize) -> (Vec<(&'a str, Value)>, usize) {
        let mut items = Vec::new();
        while at < self.tokens.len() && !self.is_mark(at, ')') && !self.is_mark(at, ']') {
            let keyword = match &self.tokens[at..] {
                [Token::Name(keyword), Token::Mark('='), ..] => *keyword,
                _ => "",
            };
            let mut value;
            (value, at) = self.expression(at + if keyword.is_empty() { 0 } else { 2 }, depth + 1);
            // Whatever else the item holds makes its value unknown, but may have calls of its own.
            while at < self.tokens.len() && ![',', ')', ']'].iter().any(|&mark| self.is_mark(at, mark)) {
                (value, at) = match &self.tokens[at..] {
                    [Token::Name(name), Token::Name("of"), ..] => {
                        (Value::default(), self.bind(name, at + 2, depth + 1))
                    }
                    _ => (Value::default(), self.expression(at, depth + 1).1.max(at + 1)),
                };
            }
            items.push((keyword, value));
            at += usize::from(self.is_mark(at, ','));
        }
        (items, at + 1)
    }

    /// `end` is where the text after the call starts.
    fn call(&mut self, owner: &str, name: &str, receiver: &Value, arguments: &[(&str, Value)], end: usize) -> Value {
        let unknown = Value::default();
        let argument = |index: usize, keyword: &str| {
            let named = arguments.iter().find(|(given, _)| !keyword.is_empty() && *given == keyword);
            named.or(arguments.get(index).filter(|(given, _)| given.is_empty())).map_or(&unknown, |(_, value)| value)
        };
        let (first, second) = (argument(0, "file"), argument(1, "dst"));
        let writes =
            |mode: &Value| mode.texts.iter().any(|mode| mode.len() <= 4 && mode.contains(['w', 'a', 'x', '+', '>']));
        let is_on_data = !receiver.texts.is_empty() && !receiver.is_path;
        match name.strip_suffix("Sync").unwrap_or(name) {
            "glob" | "rglob" | "iglob" => {
                let separator = if name == "rglob" { "/**/" } else { "/" };
                let pattern = if receiver.is_path { self.combine(receiver, separator, first) } else { first.clone() };
                return self.glob(&pattern, end);
            }
            "with_name" if receiver.is_path => return self.combine(&receiver.parent(), "/", first),
            "dirname" => return first.parent(),
            "format" if is_on_data => return self.formatted(receiver, "{}", first),
            "resolve" | "absolute" if receiver.is_path => return receiver.clone(),
            "items" | "keys" => return receiver.clone(),
            "cwd" | "getcwd" => return Value { texts: vec![".".to_owned()], is_path: owner == "Path" },
            "str" | "sorted" | "list" | "abspath" | "realpath" => return first.clone(),
            "Path" | "PosixPath" | "joinpath" | "join" | "resolve" if !is_on_data => {
                let mut parts =
                    receiver.is_path.then_some(receiver).into_iter().chain(arguments.iter().map(|(_, part)| part));
                let start = parts.next().cloned().unwrap_or_default();
                let joined = parts.fold(start, |path, part| self.combine(&path, "/", part));
                return Value { is_path: !matches!(name, "join" | "resolve"), ..joined };
            }
            "write_text" | "write_bytes" => self.affect(receiver, Effect::Write),
            "open" if receiver.is_path && writes(argument(0, "mode")) => self.affect(receiver, Effect::Write),
            "unlink" if receiver.is_path => self.affect(receiver, Effect::Remove),
            "rename" | "replace" if receiver.is_path => self.rename(receiver, first),
            _ if receiver.is_path || is_on_data => {}
            "open" if second.texts.iter().any(|mode| mode.starts_with('>')) => {
                let inline = second.texts.iter().map(|mode| mode.trim_start_matches(['>', ' ']).to_owned());
                self.affect(
                    &Value { texts: inline.chain(argument(2, "").texts.clone()).collect(), is_path: false },
                    Effect::Write,
                );
            }
            "open" if owner == "os" && self.opens_for_writing(end) => self.affect(first, Effect::Write),
            "open" | "fopen" if writes(argument(1, "mode")) => self.affect(first, Effect::Write),
            "input" | "FileInput" if arguments.iter().any(|(keyword, _)| *keyword == "inplace") => {
                self.affect(argument(0, "files"), Effect::Write);
            }
            "writeFile" | "writeTextFile" | "appendFile" | "createWriteStream" | "truncate" | "file_put_contents" => {
                self.affect(first, Effect::Write)
            }
            "write" if matches!(owner, "File" | "IO" | "Bun") => self.affect(first, Effect::Write),
            "remove" if matches!(owner, "os" | "Deno" | "") && receiver.texts.is_empty() => {
                self.affect(first, Effect::Remove)
            }
            "delete" if owner == "File" => self.affect(first, Effect::Remove),
            "unlink" | "rm" | "rm_rf" | "rmtree" => self.affect(first, Effect::Remove),
            "replace" if owner == "os" => self.rename(first, second),
            "rename" | "move" => self.rename(first, second),
            "copy" | "copy2" | "copyfile" | "copyFile" | "cp" => {
                for (from, to) in first.texts.iter().zip(&second.texts) {
                    let words = ["cp", "--", from, to].map(|word| Some(word.to_owned()));
                    self.shell.program(&words, &self.world, &Stream::UNKNOWN);
                }
            }
            "chdir" => self.world.cwd = first.texts.first().and_then(|folder| self.world.path(folder)),
            "system" | "exec" | "run" | "call" | "check_call" | "check_output" | "Popen" => match &first.texts[..] {
                [script] if name == "system" || name == "execSync" || owner == "subprocess" => {
                    self.shell.child_script(script, self.world.clone(), &Stream::UNKNOWN);
                }
                words if owner == "subprocess" => {
                    let words: Vec<Arg> = words.iter().cloned().map(Some).collect();
                    self.shell.program(&words, &self.world, &Stream::UNKNOWN);
                }
                _ => {}
            },
            _ => {}
        }
        Value::default()
    }

    /// Whether the flags of the `os.open` that ends at `end` ask for writing.
    fn opens_for_writing(&self, end: usize) -> bool {
        let before = self.tokens.iter().take(end).rev().take_while(|token| **token != Token::Name("open"));
        before.take(32).any(|token| matches!(token, Token::Name("O_WRONLY" | "O_RDWR")))
    }

    /// The names that a glob gives, if the code from `rest` on evidently changes them all.
    fn glob(&mut self, patterns: &Value, rest: usize) -> Value {
        let rest = self.tokens.get(rest..).unwrap_or_default();
        let chooses = |token: &Token<'_>| matches!(token, Token::Name("if" | "unless" | "filter" | "select"));
        let changes = |token: &Token<'_>| match token {
            Token::Name(name) => ["write", "unlink", "remove", "rename", "rm", "move", "inplace"]
                .iter()
                .any(|verb| name.starts_with(verb)),
            Token::Text(mode) => matches!(mode.as_str(), "w" | "wb" | "a" | "r+"),
            Token::Mark(_) => false,
        };
        let is_evident =
            self.shell.can_afford(self.tokens.len()) && !rest.iter().any(chooses) && self.tokens.iter().any(changes);
        let (Some(pattern), Some(cwd), true) = (patterns.texts.first(), &self.world.cwd, is_evident) else {
            return Value::default();
        };
        let (texts, entries_seen) = if pattern.contains("**") {
            let search = Search::of_glob(cwd, pattern);
            let files = search.iter().flat_map(Search::files).take(MAX_VALUES);
            (files.filter_map(|file| Some(file.to_str()?.to_owned())).collect(), MAX_ENTRIES)
        } else {
            glob::expand(pattern, cwd).map(|found| (found.names, found.entries_seen)).unwrap_or_default()
        };
        let is_affordable = self.shell.can_afford(entries_seen * 16);
        Value { texts: if is_affordable { texts } else { Vec::new() }, is_path: patterns.is_path }
    }

    fn rename(&mut self, from: &Value, to: &Value) {
        self.affect(from, Effect::Remove);
        self.affect(to, Effect::Write);
    }

    fn affect(&mut self, files: &Value, effect: fn(PathBuf) -> Effect) {
        for file in &files.texts {
            self.shell.affect(&self.world, &Some(file.clone()), effect);
        }
    }
}
