//! What the hook saw a person say in a conversation, and what that lets the model do.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Checkpoint, Summary, attendance, file_name_for, hard_block};
use crate::policy::{GuardCall, Verdict};
use crate::project::text::one_line;
use crate::project::{Project, STATE_DIR, files, home};

const SESSIONS: &str = "sessions";
/// By session: the current shell command was put to the person, or rests on their word.
const PERMITS: &str = "permits";
/// By tool call: when a command that may write anything began.
const MARKS: &str = "marks";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// The slash command that the person last typed, until the model acts on it.
    typed: Option<(String, Vec<String>)>,
    answer: Option<Answer>,
    /// The next `run start` is one that the person typed.
    is_start_vouched: bool,
    /// The run that this conversation last moved on.
    drives: Option<String>,
    /// The run that it last asked to start, which had no id then.
    starts: Option<(String, Vec<String>)>,
    /// The state of that run about which the conversation was already reminded.
    pub reminded: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Answer {
    checkpoint: String,
    option: String,
    text: Option<String>,
}

fn path(project: &Project, shelf: &str, id: &str) -> PathBuf {
    project.state_path(shelf).join(file_name_for(id))
}

impl Session {
    pub fn load(project: &Project, id: &str) -> Self {
        files::read_record(&path(project, SESSIONS, id)).ok().flatten().unwrap_or_default()
    }

    /// The open run that this conversation drives.
    pub fn driven_run(&self, project: &Project) -> Option<Summary> {
        let is_started = |run: &Summary| {
            self.starts
                .as_ref()
                .is_some_and(|(workflow, arguments)| run.workflow == *workflow && run.arguments == *arguments)
        };
        let runs = (self.drives.is_some() || self.starts.is_some()).then(|| Summary::all_open(project))?;
        runs.into_iter().find(|run| self.drives.as_ref() == Some(&run.id) || is_started(run))
    }

    pub fn update<T>(project: &Project, id: &str, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let mut session = Self::load(project, id);
        let result = change(&mut session);
        project.private_dir(STATE_DIR)?;
        files::replace(&path(project, SESSIONS, id), &files::encode_record(&session)?)?;
        Ok(result)
    }
}

fn checkpoints(project: &Project) -> impl Iterator<Item = Checkpoint> {
    Summary::all_open(project).into_iter().filter_map(|run| run.checkpoint)
}

/// The person typed `/unslop:COMMAND ARGUMENTS`.
pub fn typed(project: &Project, session: &str, command: &str, arguments: &str) -> Result<()> {
    if command != "answer" {
        let words = shlex::split(arguments).unwrap_or_default();
        return Session::update(project, session, |session| session.typed = Some((command.to_owned(), words)));
    }
    let (option, text) = arguments.trim().split_once(char::is_whitespace).unwrap_or((arguments.trim(), ""));
    let text =
        text.trim().strip_prefix("--text ").map_or(text.trim(), |quoted| quoted.trim().trim_matches(['"', '\'']));
    let answer = checkpoints(project)
        .find(|checkpoint| checkpoint.options.iter().any(|choice| choice.id == option))
        .map(|checkpoint| Answer {
            checkpoint: checkpoint.id,
            option: option.to_owned(),
            text: Some(text.to_owned()).filter(|text| !text.is_empty()),
        });
    Session::update(project, session, |session| session.answer = answer)
}

/// The open checkpoint that a question to the person is meant to put, going by its first line.
pub fn checkpoint_behind(project: &Project, question: &str) -> Option<Checkpoint> {
    let opening =
        |text: &'_ str| text.trim().lines().next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    checkpoints(project).find(|checkpoint| opening(question) == opening(&checkpoint.question))
}

/// The person chose `label` when shown `question`. It counts only for a checkpoint's exact question.
pub fn chose(project: &Project, session: &str, question: &str, label: &str) -> Result<()> {
    let Some(checkpoint) = checkpoints(project).find(|checkpoint| checkpoint.question.trim() == question.trim()) else {
        return Ok(());
    };
    let choice = checkpoint.options.iter().find(|choice| choice.label == label || choice.id == label);
    let own_words = || Some((checkpoint.free_text.clone()?, Some(label.to_owned())));
    let answer = choice.map(|choice| (choice.id.clone(), None)).or_else(own_words);
    let answer = answer.map(|(option, text)| Answer { checkpoint: checkpoint.id.clone(), option, text });
    Session::update(project, session, |session| session.answer = answer)
}

/// The verdict on a model's call of `unslop-guard`. A permit is left for the call if it may act for the person.
pub fn judge(project: &Project, session: &str, call: &GuardCall, stands_alone: bool) -> Result<Verdict> {
    let go_ahead = |rule, reason| if stands_alone { Verdict::allow(rule, reason) } else { Verdict::pass(rule) };
    let ask =
        |what: &str| Verdict::ask("needs-person", format!("The model wants to {what}. Only you can decide that."));
    let verdict = match call {
        GuardCall::Step { moves } => {
            let runs = Summary::all_open(project);
            let started: Vec<&Summary> = runs.iter().filter(|run| !run.is_sequel).collect();
            if let ([only], true) = (&started[..], moves) {
                note_driver(project, session, &only.id)?;
            }
            // With no run open, the step only repeats the last outcome.
            let is_wanted = runs.iter().all(|run| run.by_person)
                && (!runs.is_empty() || Session::load(project, session).drives.is_some());
            return Ok(if is_wanted {
                go_ahead("own-step", "The next step of a run that you started.")
            } else {
                Verdict::PASS
            });
        }
        GuardCall::Start { workflow, arguments, is_forced } => {
            let was_typed = Session::update(project, session, |session| {
                let is_same = |(command, words): &mut (String, Vec<String>)| {
                    command == workflow && (!is_forced || words == arguments)
                };
                session.is_start_vouched = session.typed.take_if(is_same).is_some();
                session.starts = Some((workflow.clone(), arguments.clone()));
                session.is_start_vouched
            })?;
            match (was_typed, is_forced) {
                (true, _) => go_ahead("own-step", "You typed this command."),
                (false, true) => ask("overwrite hand edits, with `--force`"),
                (false, false) => return Ok(Verdict::PASS),
            }
        }
        GuardCall::Answer { option, text } => {
            let is_given = |answer: &mut Answer| {
                answer.option == *option
                    && (text.is_none() || answer.text == *text)
                    && checkpoints(project).any(|checkpoint| checkpoint.id == answer.checkpoint)
            };
            let asked = checkpoints(project)
                .next()
                .map(|checkpoint| format!(" to: {}", checkpoint.question.lines().next().unwrap_or_default()));
            match Session::update(project, session, |session| session.answer.take_if(is_given))? {
                Some(_) => go_ahead("person-answered", "You gave this answer."),
                None => ask(&format!(
                    "answer \"{}\"{}",
                    one_line(option),
                    asked.unwrap_or_default().trim_end_matches(['.', '?'])
                )),
            }
        }
        GuardCall::Init => {
            match Session::update(project, session, |session| session.typed.take_if(|(command, _)| command == "init"))?
            {
                Some(_) => go_ahead("own-step", "You typed this command."),
                None => ask("change the guard's settings, with `init`"),
            }
        }
        GuardCall::Reserved(what) => ask(what),
        GuardCall::Git(act) => hard_block::judge(project, *act),
        GuardCall::Confined { .. } | GuardCall::Hook | GuardCall::Other => return Ok(Verdict::PASS),
    };
    if call.needs_person() {
        project.private_dir(STATE_DIR)?;
        files::replace(&path(project, PERMITS, session), b"")?;
    }
    Ok(verdict)
}

/// A permit is for one command. If the person refused that one, the next must not inherit it.
pub fn revoke_permit(project: &Project, session: &str) {
    // Nearly always there is none.
    let _ = std::fs::remove_file(path(project, PERMITS, session));
}

/// The conversation that started this process, if the hook watches over it in this project.
fn watched_session(project: &Project) -> Option<String> {
    home::session().filter(|session| path(project, SESSIONS, session).exists())
}

/// For commands that only a person may give. The hook cannot see a call inside a script, so the command checks too.
pub fn require_person(project: &Project, what: &str) -> Result<()> {
    let is_permitted = watched_session(project).is_none_or(|session| path(project, PERMITS, &session).exists());
    ensure!(
        is_permitted,
        "`{what}` needs the user. Call it as a plain command, so that they are asked, or let them run it in their own terminal"
    );
    Ok(())
}

/// Whether a person asked for the run that is being started.
pub fn is_start_by_person(project: &Project) -> Result<bool> {
    match watched_session(project) {
        Some(session) => Session::update(project, &session, |session| std::mem::take(&mut session.is_start_vouched)),
        None => Ok(home::session().is_none()),
    }
}

pub fn note_driver(project: &Project, session: &str, run: &str) -> Result<()> {
    let known = Session::load(project, session);
    if known.drives.as_deref() == Some(run) && known.starts.is_none() {
        return Ok(());
    }
    Session::update(project, session, |session| (session.drives, session.starts) = (Some(run.to_owned()), None))
}

/// Notes, for a command line of this process's conversation, that it drives the run.
pub fn note_own_driver(project: &Project, run: &str) -> Result<()> {
    watched_session(project).map_or(Ok(()), |session| note_driver(project, &session, run))
}

pub fn mark_path(project: &Project, tool_call: &str) -> PathBuf {
    path(project, MARKS, tool_call)
}

/// Removes what is kept about conversations and agents long gone.
pub fn forget_old(project: &Project) -> Result<()> {
    let shelves =
        [SESSIONS, PERMITS, MARKS, attendance::AGENTS, attendance::STOPPED].map(|shelf| project.state_path(shelf));
    for shelf in shelves.into_iter().chain(home::workspaces().map(|folder| folder.join(attendance::AGENTS))) {
        for entry in std::fs::read_dir(shelf).into_iter().flatten().flatten() {
            if super::is_old_enough_to_forget(&entry.path()) {
                files::remove(&entry.path())?;
            }
        }
    }
    Ok(())
}
