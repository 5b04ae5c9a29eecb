//! What a command line asks of `unslop-guard` itself, of Claude Code, or of git.

use std::path::Path;

use crate::project::{Project, resolve};
use crate::shell::{Arg, Effect, GitAct};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GuardCall {
    /// `gate` or `exec`.
    Confined {
        ticket: Option<String>,
        is_gate: bool,
    },
    Hook,
    /// `run next`, which moves a run on, or `run status`.
    Step {
        moves: bool,
    },
    Start {
        workflow: String,
        arguments: Vec<String>,
        is_forced: bool,
    },
    Answer {
        option: String,
        text: Option<String>,
    },
    Init,
    Git(GitAct),
    /// Something else that only a person may decide, in words that follow "The model wants to".
    Reserved(&'static str),
    Other,
}

impl GuardCall {
    /// The call in an effect, with the project that it acts on. Outside any project it is no concern of ours.
    pub fn of(effect: &Effect, home: Option<&Project>) -> Option<(Self, Project)> {
        match effect {
            Effect::Guard { cwd, words } => {
                let call = Self::parse(words);
                // A role's call names its ticket, and its folder may be a workspace.
                let addressed = cwd.as_deref().filter(|_| !matches!(call, Self::Confined { .. }));
                Some((call, addressed.and_then(|cwd| project_addressed(cwd, words)).or_else(|| home.cloned())?))
            }
            Effect::Claude(words) => Self::of_claude(words).zip(home.cloned()),
            Effect::Git(act) => Some((Self::Git(*act), home.cloned()?)),
            _ => None,
        }
    }

    pub fn needs_person(&self) -> bool {
        matches!(self, Self::Answer { .. } | Self::Init | Self::Reserved(_) | Self::Start { is_forced: true, .. })
    }

    fn parse(words: &[Arg]) -> Self {
        if let [Some(verb), rest @ ..] = words
            && matches!(verb.as_str(), "gate" | "exec")
        {
            // `-C` would look the ticket up in another project.
            let is_plain = rest.get(1).is_none_or(|next| next.as_deref() == Some("--"));
            return Self::Confined {
                ticket: rest.first().cloned().flatten().filter(|_| is_plain),
                is_gate: verb == "gate",
            };
        }
        let (mut plain, mut text) = (Vec::new(), None);
        let mut words = words.iter().map(Option::as_deref);
        let mut is_partly_unknown = false;
        while let Some(word) = words.next() {
            match word {
                Some("--text") => text = Some(words.next().flatten().unwrap_or("?").to_owned()),
                Some("-C" | "--run") => drop(words.next()),

                Some(word) if word.starts_with("--text=") => {
                    text = word.split_once('=').map(|(_, text)| text.to_owned())
                }
                Some(word) if word.starts_with("--run=") || word.starts_with("-C") => {}
                Some(word) => plain.push(word),
                None => {
                    is_partly_unknown = true;
                    plain.push("?");
                }
            }
        }
        let has = |flags: [&str; 2]| plain.iter().take_while(|word| **word != "--").any(|word| flags.contains(word));
        let (is_forced, wants_help) = (has(["--force", "--yes"]), has(["--help", "-h"]));
        match plain.iter().copied().filter(|word| *word != "--").collect::<Vec<_>>()[..] {
            ["hook", ..] => Self::Hook,
            ["gate" | "exec", ..] => Self::Confined { ticket: None, is_gate: false },
            [_] | [_, _] if wants_help => Self::Other,
            ["stamp", ..] => Self::Reserved("accept a file as it stands, with `stamp`"),
            ["release", ..] => Self::Reserved("stop managing a file, with `release`"),
            ["uninstall", ..] => Self::Reserved("remove the guard, with `uninstall`"),
            ["init", ..] | ["tdd", "init", ..] => Self::Init,
            ["tdd", "run", ref options @ ..]
                if is_forced
                    || is_partly_unknown
                    || options.iter().any(|word| word.starts_with("--de") || word.starts_with("--feed")) =>
            {
                Self::Reserved("decide a TDD checkpoint")
            }
            ["?", ..] | ["run" | "tdd", ..] if is_partly_unknown => {
                Self::Reserved("call unslop-guard with arguments that are not known yet")
            }
            ["run", step @ ("next" | "status")] => Self::Step { moves: step == "next" },
            ["run", "answer", option] => Self::Answer { option: option.to_owned(), text },
            ["run", "answer", ..] => Self::Reserved("answer a checkpoint"),
            ["run", "start", workflow, ref arguments @ ..] => {
                let arguments = arguments.iter().map(|&argument| argument.to_owned()).collect();
                Self::Start { workflow: workflow.to_owned(), arguments, is_forced }
            }
            _ => Self::Other,
        }
    }

    fn of_claude(words: &[Arg]) -> Option<Self> {
        let words: Vec<&str> = words.iter().flatten().map(String::as_str).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        let mentions = |wanted: &str| words.iter().any(|word| word.contains(wanted));
        if has(&["plugin", "plugins"])
            && has(&["disable", "uninstall", "remove", "rm"])
            && (mentions("unslop") || has(&["--all", "-a"]))
        {
            Some(Self::Reserved("switch the unslop plugin off"))
        } else if has(&["--bare", "--safe-mode", "--setting-sources"]) || mentions("disableAllHooks") {
            Some(Self::Reserved("start Claude Code without the guard's hooks"))
        } else {
            words.iter().find_map(|word| Self::of_prompt(word))
        }
    }

    /// For a prompt that a model writes and that will arrive as if a person had typed it.
    pub fn of_prompt(prompt: &str) -> Option<Self> {
        prompt.trim_start().starts_with("/unslop:").then_some(Self::Reserved("give an unslop command in your name"))
    }
}

/// The project of the folder that `-C` names, or else of the first file that `stamp` or `release` names.
fn project_addressed(cwd: &Path, words: &[Arg]) -> Option<Project> {
    let words: Vec<&str> = words.iter().flatten().map(String::as_str).collect();
    let after = |names: &[&str]| words.windows(2).find(|pair| names.contains(&pair[0])).map(|pair| pair[1]);
    let attached = || words.iter().find_map(|word| word.strip_prefix("-C")).map(|rest| rest.trim_start_matches('='));
    let folder = cwd.join(after(&["-C"]).or_else(attached).unwrap_or_default());
    Project::containing(&resolve::follow(&folder.join(after(&["stamp", "release"]).unwrap_or_default())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `$X` is a word that is not known until the command runs.
    fn words(line: &str) -> Vec<Arg> {
        line.split(' ').map(|word| (word != "$X").then(|| word.to_owned())).collect()
    }

    #[test]
    fn options_count_in_any_spelling_and_place() {
        let answer = GuardCall::Answer { option: "yes".into(), text: Some("a=b".into()) };
        for line in ["run answer yes --text a=b", "run answer --text=a=b yes --run=1", "-C.. run answer yes --text a=b"]
        {
            assert_eq!(GuardCall::parse(&words(line)), answer, "{line}");
        }
        assert_eq!(
            GuardCall::parse(&words("-C .. exec t -- ls")),
            GuardCall::Confined { ticket: None, is_gate: false }
        );
    }

    #[test]
    fn only_a_persons_decisions_need_one() {
        let theirs = "uninstall, init, tdd init, tdd run --yes, tdd run $X, tdd run --decision approve, \
            tdd run --feedback no, run answer yes more";
        theirs.split(", ").for_each(|line| assert!(GuardCall::parse(&words(line)).needs_person(), "{line}"));
        let anyones = ["tdd run", "tdd run --feature a", "uninstall --help", "run next", "check $X"];
        anyones.into_iter().for_each(|line| assert!(!GuardCall::parse(&words(line)).needs_person(), "{line}"));
    }

    #[test]
    fn claude_may_manage_other_plugins() {
        let is_reserved = |line: &str| GuardCall::of_claude(&words(line)).is_some();
        assert_eq!(["plugin disable unslop@unslop", "plugin disable --all"].map(is_reserved), [true; 2]);
        assert_eq!(["plugin disable other", "plugin install unslop", "mcp remove unslop"].map(is_reserved), [false; 3]);
    }
}
