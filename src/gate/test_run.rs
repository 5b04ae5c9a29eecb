//! Running the project's test command so that it reports on every test.

use anyhow::{Context, Result};

use super::{Gate, TestReport};

impl Gate<'_> {
    pub fn test(&self) -> Result<TestReport> {
        let command = self.config.test_command().context("the config has no test_command")?;
        // Otherwise a failure that was there before would keep later test files from running.
        let command = match command.strip_prefix("cargo test") {
            Some(rest) if !rest.contains("--no-fail-fast") => format!("cargo test --no-fail-fast{rest}"),
            _ => command.to_owned(),
        };
        let (exit, output) = self.capture(&command)?;
        Ok(TestReport::parse(exit, output))
    }
}
