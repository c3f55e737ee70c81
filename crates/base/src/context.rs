//! Everything that an operation may know about its surroundings.
//!
//! Invariant: below the front ends, this is the only source of a directory or a variable.
//! One host process serves many workspaces and sessions at once.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::{Caller, Code, Error, KnownHosts, Result, Status, Timestamp};

#[derive(Clone)]
pub struct Context {
    pub cwd: PathBuf,
    pub env: Env,
    pub caller: Caller,
    /// Filled in by the front ends.
    pub hosts: KnownHosts,
    /// Absent when no Node package is running, as in the crates' own tests.
    pub package: Option<Package>,
    pub cancellation: Cancellation,
    pub on_progress: Option<Arc<ProgressSink>>,
    /// Private, so that an operation can only shorten it.
    deadline: Option<Instant>,
    fixed_time: Option<Timestamp>,
}

type ProgressSink = dyn Fn(&str) + Send + Sync;

impl Context {
    pub fn new(cwd: impl Into<PathBuf>, env: Env) -> Self {
        Self {
            cwd: cwd.into(),
            env,
            caller: Caller::default(),
            hosts: KnownHosts::default(),
            package: None,
            cancellation: Cancellation::default(),
            on_progress: None,
            deadline: None,
            fixed_time: None,
        }
    }

    /// The same context in another directory, which may be relative to this one.
    pub fn in_dir(&self, dir: impl AsRef<Path>) -> Self {
        Self { cwd: self.cwd.join(dir), ..self.clone() }
    }

    pub fn with_env(&self, env: Env) -> Self {
        Self { env, ..self.clone() }
    }

    pub fn with_caller(&self, caller: Caller) -> Self {
        Self { caller, ..self.clone() }
    }

    pub fn with_cancellation(&self, cancellation: Cancellation) -> Self {
        Self { cancellation, ..self.clone() }
    }

    /// The same context with at most `time` left. An earlier deadline stands.
    pub fn within(&self, time: Duration) -> Self {
        let deadlines = [self.deadline, Instant::now().checked_add(time)];
        Self { deadline: deadlines.into_iter().flatten().min(), ..self.clone() }
    }

    /// For work that goes on after the call has ended, such as cleaning up after Ctrl-C. It has no
    /// deadline, reports no progress, and is not cancelled with the call.
    pub fn detached(&self) -> Self {
        let cancellation = Cancellation::default();
        Self { deadline: None, cancellation, on_progress: None, ..self.clone() }
    }

    /// `None` if there is no deadline.
    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// The time of day. Rules read it here, so that tests can set it.
    pub fn now(&self) -> Timestamp {
        self.fixed_time.unwrap_or_else(Timestamp::now)
    }

    /// The same context with its clock stopped at `time`. Deadlines still pass.
    pub fn at(&self, time: Timestamp) -> Self {
        Self { fixed_time: Some(time), ..self.clone() }
    }

    /// Fails once the work is cancelled or out of time. Long loops call this.
    pub fn check(&self) -> Result<()> {
        if self.cancellation.is_cancelled() {
            return Err(Error::new(Status::Cancelled, Code::Cancelled, "cancelled"));
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::new(Status::Timeout, Code::DeadlinePassed, "ran out of time"));
        }
        Ok(())
    }

    pub fn progress(&self, message: &str) {
        if let Some(report) = &self.on_progress {
            report(message);
        }
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.env.path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    /// The user's data directory, which holds runtimes and the launcher.
    pub fn data_dir(&self) -> Result<PathBuf> {
        if let Some(chosen) = self.env.get("PAPPRA_DATA_HOME") {
            return Ok(self.cwd.join(chosen));
        }
        let under_home = |rest| self.home().map(|home| home.join(rest));
        let dir = if cfg!(target_os = "macos") {
            under_home("Library/Application Support/Pappra")
        } else if cfg!(windows) {
            self.env.path("LOCALAPPDATA").map(|dir| dir.join("Pappra"))
        } else {
            self.env
                .path("XDG_DATA_HOME")
                .or_else(|| under_home(".local/share"))
                .map(|dir| dir.join("pappra"))
        };
        dir.ok_or_else(|| {
            Error::unavailable(
                Code::DataDirUnknown,
                "cannot tell where the user's data directory is",
            )
            .hint("set HOME or PAPPRA_DATA_HOME")
        })
    }

    /// Looks a program up on `PATH`. Relative entries are skipped: they would let a clone supply it.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let dirs = std::env::split_paths(self.env.get("PATH")?).filter(|dir| dir.is_absolute());
        which::which_in(name, Some(std::env::join_paths(dirs).ok()?), &self.cwd).ok()
    }

    /// A command with this context's directory and environment, and no standard input.
    /// Run it with [`crate::process`].
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.cwd).env_clear().envs(self.env.iter()).stdin(Stdio::null());
        command
    }
}

/// A copy of the caller's environment. An empty value counts as unset.
#[derive(Clone, Debug, Default)]
pub struct Env(Arc<BTreeMap<String, String>>);

impl Env {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The variable's value, if it is an absolute path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        self.iter().chain([(name, value)]).collect()
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        // Windows ignores the case of names, and spells PATH as `Path`.
        let canonical = |name: String| if cfg!(windows) { name.to_uppercase() } else { name };
        Self(Arc::new(
            pairs.into_iter().map(|(name, value)| (canonical(name.into()), value.into())).collect(),
        ))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The copy of Pappra that is running.
#[derive(Clone, Debug, Deserialize)]
pub struct Package {
    /// The directory of its `package.json`.
    pub root: PathBuf,
    /// The loaded `.node` file, which may lie in a platform package.
    pub addon: PathBuf,
    /// The executable that loaded it.
    pub node: PathBuf,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_only_shrinks() {
        let hour = Duration::from_secs(3600);
        let context = Context::new("/", Env::default());
        assert!(context.within(hour).check().is_ok());
        assert!(context.within(hour).within(Duration::ZERO).check().is_err());
        assert!(context.within(Duration::ZERO).within(hour).check().is_err());
        assert!(context.within(Duration::ZERO).within(Duration::MAX).check().is_err());
    }
}
