//! Runs one validation command with no shell, and keeps the last lines that it prints.

use std::collections::VecDeque;
use std::time::Duration;

use pappra_base::process::{Options, Process};
use pappra_base::{Code, Context, Error, Result, Status, secrets};
use pappra_workspace::config::ValidationCommand;

use crate::ValidationResult;

const KEPT_LINES: usize = 40;
const LINE_BYTES: usize = 4096;

pub struct Finished {
    pub result: ValidationResult,
    pub exit_code: Option<i32>,
    pub output: String,
    pub problem: Option<Error>,
}

/// Fails only when the context is cancelled or out of time.
pub fn run(context: &Context, command: &ValidationCommand, timeout: Duration) -> Result<Finished> {
    let mut process = match start(context, command) {
        Ok(process) => process,
        Err(problem) => {
            return Ok(Finished {
                result: ValidationResult::NotRun,
                exit_code: None,
                output: String::new(),
                problem: Some(problem),
            });
        }
    };
    let mut lines = LastLines::default();
    let exit = process.wait(&context.within(timeout), |bytes| {
        lines.extend(context, bytes);
        Ok(())
    });
    context.check()?;
    let output = secrets::mask_output(&lines.into_text(context), &command.line());
    Ok(match exit {
        Ok(status) => {
            let result =
                if status.success() { ValidationResult::Passed } else { ValidationResult::Failed };
            Finished { result, exit_code: status.code(), output, problem: None }
        }
        Err(mut problem) => {
            if problem.status == Status::Timeout {
                let message = format!("`{}` was stopped after {} s", command.id, timeout.as_secs());
                problem = Error::failed(Code::ValidationTimeout, message)
                    .hint("allow more with --timeout");
            }
            let result = ValidationResult::Unknown;
            Finished { result, exit_code: None, output, problem: Some(problem) }
        }
    })
}

fn start(context: &Context, command: &ValidationCommand) -> Result<Process> {
    let name = &command.executable;
    let program = if name.contains(['/', '\\']) {
        Some(context.cwd.join(name))
    } else {
        context.find_program(name)
    };
    let program = program.ok_or_else(|| {
        Error::unavailable(Code::ProgramMissing, format!("`{name}` is not on PATH"))
            .hint("install it, or correct the command, which no shell reads: each argument is a word of its own")
    })?;
    let mut process = context.command(&program);
    process.args(&command.args);
    Process::start(process, Options { merges_stderr: true, ..Options::default() })
}

/// Shows each line as progress, and keeps the last ones.
#[derive(Default)]
struct LastLines {
    lines: VecDeque<String>,
    unfinished: Vec<u8>,
}

impl LastLines {
    fn extend(&mut self, context: &Context, bytes: &[u8]) {
        for &byte in bytes {
            self.unfinished.push(byte);
            if byte == b'\n' || self.unfinished.len() == LINE_BYTES {
                self.end_line(context);
            }
        }
    }

    fn end_line(&mut self, context: &Context) {
        let line = String::from_utf8_lossy(self.unfinished.trim_ascii_end()).into_owned();
        self.unfinished.clear();
        context.progress(&line);
        if self.lines.len() == KEPT_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line);
    }

    fn into_text(mut self, context: &Context) -> String {
        if !self.unfinished.is_empty() {
            self.end_line(context);
        }
        Vec::from(self.lines).join("\n")
    }
}
