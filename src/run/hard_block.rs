//! While features are being shipped, no agent pushes them or commits past the user's hooks.

use super::Summary;
use crate::policy::Verdict;
use crate::project::Project;
use crate::project::config::Config;
use crate::shell::GitAct;

pub(super) fn judge(project: &Project, act: GitAct) -> Verdict {
    let is_shipping = |run: &Summary| matches!(run.workflow.as_str(), "ship" | "quick");
    let Some(Summary { id, workflow, .. }) = Summary::all_open(project).into_iter().find(is_shipping) else {
        return Verdict::PASS;
    };
    let what = match act {
        GitAct::Push if Config::load(project).is_ok_and(|config| !config.gates.no_push) => return Verdict::PASS,
        GitAct::Push => "pushes",
        GitAct::SkipHooks => "skips git's hooks",
    };
    let reason = format!(
        "No agent {what} while /unslop:{workflow} is under way. Finish run {id}, or let the user do it in their own terminal."
    );
    Verdict::deny("hard-block", reason)
}
