//! Runs one command with no shell. Nothing that it starts outlives it.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, PipeReader, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use pappra_base::{Context, Error, IoContext, Result, secrets};
use pappra_workspace::config::ValidationCommand;
use process_wrap::std::{ChildWrapper, CommandWrap};

use crate::ValidationResult;

const KEPT_LINES: usize = 40;
const LINE_BYTES: u64 = 4096;
const POLL: Duration = Duration::from_millis(10);

pub struct Finished {
    pub result: ValidationResult,
    pub exit_code: Option<i32>,
    pub output: String,
    pub problem: Option<Error>,
}

/// Fails only when the context is cancelled or out of time.
pub fn run(context: &Context, command: &ValidationCommand, timeout: Duration) -> Result<Finished> {
    let (mut child, lines) = match spawn(context, command) {
        Ok(started) => started,
        Err(problem) => {
            return Ok(Finished {
                result: ValidationResult::NotRun,
                exit_code: None,
                output: String::new(),
                problem: Some(problem),
            });
        }
    };
    let mut tail = VecDeque::new();
    let mut keep = |line: String| {
        context.progress(&line);
        tail.push_back(line);
        tail.drain(..tail.len().saturating_sub(KEPT_LINES));
    };
    let started = Instant::now();
    let status = loop {
        match lines.recv_timeout(POLL) {
            Ok(line) => keep(line),
            Err(mpsc::RecvTimeoutError::Disconnected) => std::thread::sleep(POLL / 5),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
        match child.try_wait() {
            Ok(None) if context.check().is_ok() && started.elapsed() < timeout => {}
            other => break other.ok().flatten(),
        }
    };
    _ = child.kill();
    context.check()?;
    // Bounded, because a daemon that left the group may hold the pipe open.
    let draining = Instant::now();
    std::iter::from_fn(|| lines.recv_timeout(POLL * 10).ok())
        .take_while(|_| draining.elapsed() < POLL * 200)
        .for_each(keep);

    let problem = status.is_none().then(|| {
        Error::failed(
            "validation_timeout",
            format!("`{}` was stopped after {} s", command.id, timeout.as_secs()),
        )
        .hint("allow more with --timeout")
    });
    let result = match status {
        Some(status) if status.success() => ValidationResult::Passed,
        Some(_) => ValidationResult::Failed,
        None => ValidationResult::Unknown,
    };
    let output = secrets::mask(&Vec::from(tail).join("\n")).into_owned();
    Ok(Finished { result, exit_code: status.and_then(|status| status.code()), output, problem })
}

fn spawn(
    context: &Context,
    command: &ValidationCommand,
) -> Result<(Box<dyn ChildWrapper>, Receiver<String>)> {
    let name = &command.executable;
    let program = if name.contains(['/', '\\']) {
        Some(context.cwd.join(name))
    } else {
        context.find_program(name)
    };
    let program = program.ok_or_else(|| {
        Error::unavailable("program_missing", format!("`{name}` is not on PATH"))
            .hint("install it, or change the command in .pappra/workspace.json")
    })?;
    let (reader, writer) = std::io::pipe().at("run", &program)?;
    let mut process = context.command(&program);
    process.args(&command.args).stdout(writer.try_clone().at("run", &program)?).stderr(writer);

    let mut process = CommandWrap::from(process);
    #[cfg(unix)]
    process.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    process.wrap(process_wrap::std::JobObject);
    Ok((process.spawn().at("run", Path::new(name))?, read_lines(reader)))
}

fn read_lines(pipe: PipeReader) -> Receiver<String> {
    let (sender, receiver) = mpsc::sync_channel(1024);
    std::thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe
            .by_ref()
            .take(LINE_BYTES)
            .read_until(b'\n', &mut line)
            .is_ok_and(|count| count > 0)
        {
            if sender.send(String::from_utf8_lossy(line.trim_ascii_end()).into_owned()).is_err() {
                break;
            }
            line.clear();
        }
    });
    receiver
}
