//! Playing a run unattended, with one `claude -p` for each ticket.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{Report, advance};
use crate::project::config::{Budgets, Config};
use crate::project::{CONFIG_FILE, Project, files};
use crate::run::client::{Client, Ending, Fault};
use crate::run::{Directive, Patience, Summary, Ticket};

pub enum Driven {
    /// The run has ended, or needs a person.
    Stopped(Report),
    /// It is still open, and goes on once the budget is raised.
    OverBudget(String),
}

/// What a run has used. Its clock runs only while it is driven.
#[derive(Default, Serialize, Deserialize)]
struct Spent {
    dollars: f64,
    seconds: f64,
}

/// Follows the run into any sequel. `progress` gets a line as each agent starts and ends.
pub fn drive(project: &Project, run: Option<&str>, progress: &dyn Fn(&str)) -> Result<Driven> {
    let (id, budgets) = (Summary::choose(project, run)?, Config::load(project)?.budgets);
    let path = Summary::spending_path(project, &id);
    let spent: Spent = files::read_record(&path)?.unwrap_or_default();
    let mut driver = Driver { project, id, budgets, progress, spent, since: Instant::now(), path };
    match driver.play().and_then(|driven| driver.note(0.0).map(|()| driven))? {
        Driven::Stopped(Report { directive: Directive::Done { summary }, sequel: Some(sequel), .. }) => {
            progress(&summary);
            drive(project, Some(&sequel), progress)
        }
        driven => Ok(driven),
    }
}

struct Driver<'a> {
    project: &'a Project,
    id: String,
    budgets: Budgets,
    progress: &'a dyn Fn(&str),
    spent: Spent,
    /// When `spent` was last brought up to date.
    since: Instant,
    path: std::path::PathBuf,
}

impl Driver<'_> {
    fn note(&mut self, dollars: f64) -> Result<()> {
        self.spent.dollars += dollars;
        self.spent.seconds += std::mem::replace(&mut self.since, Instant::now()).elapsed().as_secs_f64();
        files::replace(&self.path, &files::encode_record(&self.spent)?)
    }

    fn time_left(&self) -> Duration {
        let seconds = self.budgets.max_wall_clock_minutes * 60.0 - self.spent.seconds;
        Duration::try_from_secs_f64(seconds.clamp(0.0, 1e9)).unwrap_or_default()
    }

    fn exhausted_budget(&self) -> Option<&'static str> {
        let money = (self.spent.dollars >= self.budgets.max_cost_usd).then_some("max_cost_usd");
        money.or(self.time_left().is_zero().then_some("max_wall_clock_minutes"))
    }

    fn play(&mut self) -> Result<Driven> {
        let (project, (sender, endings)) = (self.project, mpsc::channel());
        let (mut working, mut budget, mut broken) = (0, None, None);
        let mut report = advance(project, &self.id, Patience::OfferAgain)?;
        std::thread::scope(|scope| {
            loop {
                self.note(0.0)?;
                let tickets = match &report.directive {
                    Directive::Dispatch { tickets } if broken.is_none() => &tickets[..],
                    _ => &[],
                };
                budget = budget.or(self.exhausted_budget().filter(|_| !tickets.is_empty()));
                for ticket in tickets.iter().filter(|_| budget.is_none()) {
                    let Some(ticket) = Ticket::find(project, &ticket.id)? else { continue };
                    let name = format!("{}: {}", ticket.subject, ticket.role.title());
                    let money_left = self.budgets.max_cost_usd - self.spent.dollars;
                    let client = Client::start(project, ticket, self.budgets.max_turns_per_loop, money_left)?;
                    (self.progress)(&format!("{name} starts"));
                    let (sender, limit) = (sender.clone(), self.time_left());
                    scope.spawn(move || sender.send((name, client.finish(project, limit))));
                    working += 1;
                }
                if working == 0 {
                    return anyhow::Ok(());
                }
                let (name, ending) = endings.recv()?;
                working -= 1;
                match ending? {
                    None => budget = Some("max_wall_clock_minutes"),
                    Some(Ending { cost, fault }) => {
                        self.note(cost)?;
                        (self.progress)(&format!("{name} is done; ${:.2} so far", self.spent.dollars));
                        match fault {
                            Some(Fault::OutOfTurns) => budget = Some("max_turns_per_loop"),
                            Some(Fault::OutOfMoney) => budget = Some("max_cost_usd"),
                            Some(Fault::Broken(reason)) => broken = Some(reason),
                            None => {}
                        }
                    }
                }
                // An agent that was cut off has not failed, so its ticket is not judged now.
                if budget.is_none() && broken.is_none() {
                    report = advance(project, &self.id, Patience::None)?;
                }
            }
        })?;
        match (broken, budget, &report.directive) {
            (Some(reason), ..) => bail!(
                "{reason}\nIf you are logged out, run `claude` and log in; `unslop-guard doctor` checks the rest. The run is kept; give the command again."
            ),
            (_, Some(key), _) => Ok(Driven::OverBudget(format!(
                "`budgets.{key}` is spent, after ${:.2} and {:.1} minutes. Raise it in {CONFIG_FILE}, and give the command again.",
                self.spent.dollars,
                self.spent.seconds / 60.0
            ))),
            (.., Directive::Wait) => {
                bail!("agents of another conversation are working on run {}; try again when they are done", self.id)
            }
            _ => Ok(Driven::Stopped(report)),
        }
    }
}
