//! Commands that were given to `validate` rather than configured.

use std::time::Duration;

use pappra_base::files::Access;
use pappra_base::json::Record;
use pappra_base::limits::at_most;
use pappra_base::{
    Code, Diagnostic, Error, Lock, RelPath, Result, Timestamp, real_path, secrets, text,
};
use pappra_workspace::config::ValidationCommand;
use serde::{Deserialize, Serialize};

use super::ValidationRun;
use crate::{Continuity, ValidationResult, limits};

const FILE: &str = "validations/given.json";
const REMEMBERED: usize = 5;
const ID_CHARS: usize = 120;

/// The latest last.
#[derive(Serialize, Deserialize)]
struct GivenCommands {
    commands: Vec<GivenCommand>,
}

impl Record for GivenCommands {
    const SCHEMA: &'static str = "pappra/given-validations/1";
}

#[derive(Serialize, Deserialize)]
struct GivenCommand {
    /// Masked.
    command: ValidationCommand,
    at: Timestamp,
}

impl Continuity<'_> {
    /// `words` is not empty.
    pub(super) fn validate_given(
        &self,
        words: &[String],
        timeout: Duration,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<ValidationRun> {
        at_most(
            "the command",
            words.iter().map(String::len).sum(),
            16 * limits::NOTE_CHARS,
            "bytes",
        )?;
        let dir = real_path(&self.context.cwd)?;
        let repositories = self.workspace.repositories();
        let around = repositories
            .iter()
            .filter_map(|it| Some((it, RelPath::between(it.root.as_ref().ok()?, &dir)?)));
        let (repository, below) =
            around.min_by_key(|(_, below)| below.as_str().len()).ok_or_else(|| {
                Error::invalid(
                    Code::RepositoryRequired,
                    format!("{} is in none of the workspace's repositories", dir.display()),
                )
                .hint("run it in the one that it checks")
            })?;
        let mut to_run = ValidationCommand {
            id: String::new(),
            repository_id: repository.id.clone(),
            executable: words[0].clone(),
            args: words[1..].to_vec(),
        };
        let is_same = |it: &&ValidationCommand| {
            below.is_root() && ValidationCommand { id: String::new(), ..(*it).clone() } == to_run
        };
        if let Some(configured) = self.workspace.config.validation.iter().find(is_same) {
            return self.validate_one(configured, configured, &dir, timeout, diagnostics);
        }

        let line = secrets::mask(&to_run.line()).into_owned();
        let place = RelPath::between(&self.workspace.root, &dir).filter(|it| !it.is_root());
        to_run.id = text::clip(&text::one_line(&line), ID_CHARS).into_owned();
        to_run.id.extend(place.map(|place| format!(" (in {place})")));
        let mut masked = shlex::split(&line).unwrap_or_else(|| vec![line.clone()]).into_iter();
        let command = ValidationCommand {
            executable: masked.next().unwrap_or_default(),
            args: masked.collect(),
            ..to_run.clone()
        };
        let run = self.validate_one(&command, &to_run, &dir, timeout, diagnostics)?;
        if run.result != ValidationResult::NotRun {
            self.remember_given(&command)?;
        }
        Ok(run)
    }

    /// Those of the last week.
    pub(super) fn given_commands(&self) -> Result<Vec<ValidationCommand>> {
        Ok(self.stored_given()?.into_iter().map(|given| given.command).collect())
    }

    fn stored_given(&self) -> Result<Vec<GivenCommand>> {
        let copies: Vec<GivenCommands> = self.store.copies(FILE.into())?;
        let mut all: Vec<_> = copies.into_iter().flat_map(|copy| copy.commands).collect();
        all.sort_by_key(|given| given.at);
        let mut latest: Vec<GivenCommand> = Vec::new();
        for given in
            all.into_iter().filter(|it| self.context.now().since(it.at) < limits::DORMANT_AFTER)
        {
            latest.retain(|earlier| earlier.command != given.command);
            latest.push(given);
        }
        Ok(latest.split_off(latest.len().saturating_sub(REMEMBERED)))
    }

    fn remember_given(&self, command: &ValidationCommand) -> Result<()> {
        self.workspace.write_private(|dir| {
            let _lock = Lock::acquire(self.context, &dir.join("validations.lock"))?;
            let mut commands = self.stored_given()?;
            commands.push(GivenCommand { command: command.clone(), at: self.context.now() });
            GivenCommands { commands }.write(&dir.join(FILE), Access::Private)
        })
    }
}
