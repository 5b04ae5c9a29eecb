//! Confinement with Landlock, which needs neither privileges nor user namespaces.

use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope, path_beneath_rules,
};

use super::reach::Reach;

/// The newest rights that are handled. Older kernels enforce those that they have.
const WANTED: ABI = ABI::V6;

/// The name of what confines commands here, if anything does.
pub fn mechanism() -> Option<&'static str> {
    let probe =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(ABI::V1));
    probe.and_then(Ruleset::create).is_ok().then_some("Landlock")
}

pub fn command(_: &Reach, words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

pub fn spawn(reach: &Reach, command: &mut Command) -> Result<Child> {
    // Landlock binds the calling thread and its children, so a throwaway thread starts the command.
    let confined = || {
        restrict(reach)?;
        Ok(command.spawn()?)
    };
    std::thread::scope(|scope| scope.spawn(confined).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn restrict(reach: &Reach) -> Result<()> {
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(WANTED))?.scope(Scope::Signal)?;
    if !reach.network {
        ruleset = ruleset
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessNet::from_all(WANTED))
            .context("sandbox.network is false, and closing the network needs Linux 6.7")?
            .set_compatibility(CompatLevel::BestEffort);
    }
    let status = ruleset
        .create()?
        .add_rules(path_beneath_rules(&reach.readable, AccessFs::from_read(WANTED)))?
        .add_rules(path_beneath_rules(&reach.listable, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(
            &reach.writable,
            AccessFs::from_all(WANTED) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
        ))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced || mechanism().is_none(), "Landlock did not take hold");
    Ok(())
}
