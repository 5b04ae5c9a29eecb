//! Who may do what: a verdict from a boundary and an access, carrying the rule that decided.

mod boundary;
mod custom;
mod editing;
mod guard_call;
mod kind;
mod managed;
mod protected;
mod role;
mod verdict;

use std::path::{Path, PathBuf};

pub use boundary::{Boundary, Grant, Scope, Shell};
pub use custom::custom_boundary;
pub use editing::{Editing, PLAN_FOLDERS, Side};
pub use guard_call::GuardCall;
pub use kind::Kind;
pub use managed::{Change, LazyText};
pub use role::Role;
pub use verdict::{Decision, Verdict};

use crate::project::Project;
use crate::shell::{self, Effect, Interest};

/// What a tool call asks for.
#[derive(Debug)]
pub enum Access<'a> {
    Files(Vec<Effect>),
    /// A file tool's write, whose result is known.
    Edit(PathBuf, Change<'a>),
    Shell {
        command: &'a str,
        cwd: &'a Path,
    },
    /// A tool that reaches no file.
    Harmless,
    /// A tool that reads the web.
    Web {
        tool: &'a str,
    },
    /// A tool whose reach is not known, with the writes that its input suggests.
    Unknown {
        tool: &'a str,
        suggested: Vec<Effect>,
    },
    /// A tool that starts or addresses another agent.
    Delegate {
        tool: &'a str,
    },
}

/// A verdict, and what else the access turned out to hold.
pub struct Judgement {
    pub verdict: Verdict,
    /// The calls of `unslop-guard` in a shell command, each with the project that it acts on.
    pub guard_calls: Vec<(GuardCall, Project)>,
    pub stands_alone: bool,
    /// The call may write files that the verdict did not cover.
    pub needs_audit: bool,
}

/// `home` is the project that the conversation works in, if it is in one.
pub fn judge(boundary: &Boundary, home: Option<&Project>, access: &Access<'_>) -> Judgement {
    let effect = |effect: &Effect, change: &Change<'_>| {
        let own = boundary.judge(home, effect);
        // A ticket's own files are managed files in a workspace, which nobody else may touch.
        let common = (own.decision == Decision::Pass).then(|| protected::judge(home, effect, change));
        common.filter(|common| *common != Verdict::PASS).unwrap_or(own)
    };
    let all = |effects: &[Effect]| Verdict::strictest(effects.iter().map(|one| effect(one, &Change::Unknown)));
    let mut judgement =
        Judgement { verdict: Verdict::PASS, guard_calls: Vec::new(), stands_alone: false, needs_audit: false };
    judgement.verdict = match access {
        Access::Harmless => Verdict::PASS,
        Access::Files(effects) => all(effects),
        Access::Edit(_, Change::Replace { .. }) if !boundary.may_edit => boundary.refuse_edit(),
        Access::Edit(path, change) => effect(&Effect::Write(path.clone()), change),
        Access::Delegate { tool } if boundary.is_limited() => boundary.refuse_tool(tool),
        Access::Delegate { .. } => Verdict::PASS,
        Access::Web { tool } if boundary.limits_reads() && !boundary.may_browse => boundary.refuse_tool(tool),
        Access::Web { .. } => Verdict::PASS,
        Access::Unknown { tool, .. } if boundary.limits_reads() => boundary.refuse_tool(tool),
        Access::Unknown { suggested, .. } => {
            judgement.needs_audit = !suggested.is_empty();
            all(suggested)
        }
        Access::Shell { .. } if boundary.shell == Shell::None => boundary.refuse_shell(),
        Access::Shell { command, cwd } => {
            let interest = if boundary.shell == Shell::Any { Interest::Writes } else { Interest::ReadsAndWrites };
            match shell::analyse(command, cwd, interest) {
                Err(shell::TooLarge) if home.is_none() => Verdict::PASS,
                Err(shell::TooLarge) => too_large(),
                Ok(analysis) => {
                    let calls = analysis.effects.iter().filter_map(|effect| GuardCall::of(effect, home));
                    judgement.guard_calls = calls.collect();
                    judgement.stands_alone = analysis.stands_alone;
                    judgement.needs_audit = analysis.unknown_writes.is_some();
                    let calls = judgement.guard_calls.iter().map(|(call, _)| boundary.judge_guard_call(call));
                    let doubt = boundary.judge_doubt(analysis.unknown_reads.as_deref());
                    let verdict = Verdict::strictest([all(&analysis.effects), doubt].into_iter().chain(calls));
                    // A command line can hold more than the files that it names.
                    if verdict.decision == Decision::Allow { Verdict::PASS } else { verdict }
                }
            }
        }
    };
    judgement
}

fn too_large() -> Verdict {
    let (mebibytes, operators) = (shell::MAX_COMMAND_BYTES >> 20, shell::MAX_OPERATORS);
    let reason = format!(
        "The command is past the limit of {mebibytes} MiB or {operators} operators, or is too intricate to judge in time. \
         Put long text in a file with the Write tool, or split the command."
    );
    Verdict::deny("command-too-large", reason)
}
