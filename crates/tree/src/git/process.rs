//! Runs the user's `git` in one checkout, within the context's deadline.

use std::ffi::OsString;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use pappra_base::{Context, Error, IoContext, Result, secrets, text};

use crate::GitDirs;

/// Set while a Git hook runs; they would point us at another repository.
const REDIRECTING_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];
const POLL: Duration = Duration::from_millis(10);
const COMPLAINT_CHARS: usize = 600;

#[derive(Clone)]
pub struct GitProcess<'a> {
    context: &'a Context,
    executable: PathBuf,
    pub root: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    output_limit: u64,
}

pub struct GitOutput {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    /// After a failure, what Git said: one line, with credentials masked.
    pub complaint: String,
}

impl<'a> GitProcess<'a> {
    pub fn find(context: &'a Context, root: &Path) -> Option<Self> {
        Some(Self {
            context,
            executable: context.find_program("git")?,
            root: root.into(),
            variables: Vec::new(),
            output_limit: u64::MAX,
        })
    }

    pub fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Git is stopped once it has printed more than this.
    pub fn with_output_limit(self, output_limit: u64) -> Self {
        Self { output_limit, ..self }
    }

    pub fn run(&self, args: &[&str], input: &[u8]) -> Result<GitOutput> {
        self.run_while(args, input, || Ok(()))
    }

    /// Stops Git as soon as `allowed` fails.
    pub fn run_while(
        &self,
        args: &[&str],
        input: &[u8],
        allowed: impl Fn() -> Result<()>,
    ) -> Result<GitOutput> {
        let mut child = self.spawn(args, input)?;
        let stdout = drain(child.stdout.take(), self.output_limit.saturating_add(1));
        let stderr = drain(child.stderr.take(), u64::MAX);
        let printed = loop {
            match (stdout.recv_timeout(POLL), self.context.check().and_then(|()| allowed())) {
                (_, Err(stopped)) => break Err(stopped),
                (Err(RecvTimeoutError::Timeout), Ok(())) => {}
                (Ok(bytes), _) if bytes.len() as u64 > self.output_limit => {
                    let limit = text::size(self.output_limit);
                    let message = format!("Git's answer is larger than the limit of {limit}");
                    break Err(Error::invalid("limit_exceeded", message));
                }
                (bytes, _) => break Ok(bytes.unwrap_or_default()),
            }
        };
        if printed.is_err() {
            _ = child.kill();
        }
        let code = child.wait().at("run", &self.executable)?.code();
        let stdout = printed?;
        // Bounded, because a shared SSH connection may hold the pipe open.
        let said = (code != Some(0)).then(|| stderr.recv_timeout(POLL * 100).ok()).flatten();
        let said = text::one_line(&String::from_utf8_lossy(&said.unwrap_or_default()));
        let complaint = text::clip(&secrets::mask(&said), COMPLAINT_CHARS).into();
        Ok(GitOutput { code, stdout, complaint })
    }

    fn spawn(&self, args: &[&str], input: &[u8]) -> Result<Child> {
        let mut command = self.context.command(&self.executable);
        command.current_dir(&self.root).args(["-c", "core.fsmonitor=false"]).args(args);
        for name in REDIRECTING_VARIABLES {
            command.env_remove(name);
        }
        command
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", "1")
            .envs(self.variables.iter().cloned())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if !input.is_empty() {
            // From a pipe, Git would act on half of its input if we were killed.
            let dir = GitDirs::of(&self.root).map_or(self.root.clone(), |dirs| dirs.own);
            let mut file = tempfile::tempfile_in(&dir).at("write in", &dir)?;
            file.write_all(input).and_then(|()| file.rewind()).at("write in", &dir)?;
            command.stdin(file);
        }
        command.spawn().at("run", &self.executable)
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>, limit: u64) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.map(|pipe| pipe.take(limit).read_to_end(&mut bytes));
        _ = sender.send(bytes);
    });
    receiver
}
