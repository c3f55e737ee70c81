//! A host's process and all that it starts.
//!
//! Hosts put their commands into process groups of their own. On Linux those are found by a
//! variable that they inherit; elsewhere only the host's own group or tree is reached.

use std::process::{Child, Command};
use std::time::{Duration, Instant};

/// Holds the run's id in every process of the run.
pub const RUN_VARIABLE: &str = "PAPPRA_RUN_ID";

const POLL: Duration = Duration::from_millis(5);
const SIGNAL_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Family {
    pub leader: Child,
    mark: String,
}

impl Family {
    pub fn spawn(command: &mut Command, run_id: &str) -> std::io::Result<Self> {
        // Its own group also keeps the terminal's Ctrl-C from reaching it before we have recorded it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let leader = command.env(RUN_VARIABLE, run_id).spawn()?;
        Ok(Self { leader, mark: format!("{RUN_VARIABLE}={run_id}") })
    }

    pub fn leader_has_exited(&mut self) -> bool {
        !matches!(self.leader.try_wait(), Ok(None))
    }

    /// Gives the host `grace` to leave by itself, then ends what is left. Whether all are gone.
    pub fn stop(&mut self, grace: Duration) -> bool {
        self.wait(grace, Self::leader_has_exited);
        [false, true].into_iter().any(|forcibly| {
            self.signal(forcibly);
            self.wait(SIGNAL_GRACE, |family| {
                family.leader_has_exited() && family.marked().is_empty()
            })
        })
    }

    fn wait(&mut self, limit: Duration, is_over: impl Fn(&mut Self) -> bool) -> bool {
        let started = Instant::now();
        while !is_over(self) {
            if started.elapsed() > limit {
                return false;
            }
            std::thread::sleep(POLL);
        }
        true
    }

    /// Empty where there is no `/proc`. A dead process has no environment.
    fn marked(&self) -> Vec<i32> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let has_mark = |pid: &i32| {
            let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment.split(|byte| *byte == 0).any(|pair| pair == self.mark.as_bytes())
        };
        entries
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(has_mark)
            .collect()
    }

    #[cfg(unix)]
    fn signal(&mut self, forcibly: bool) {
        use rustix::process::{Pid, Signal, kill_process, kill_process_group};
        let signal = if forcibly { Signal::KILL } else { Signal::TERM };
        // Once the leader is reaped, its id may be someone else's.
        if !self.leader_has_exited() {
            _ = kill_process_group(Pid::from_child(&self.leader), signal);
        }
        self.marked()
            .into_iter()
            .filter_map(Pid::from_raw)
            .for_each(|pid| _ = kill_process(pid, signal));
    }

    #[cfg(windows)]
    fn signal(&mut self, _: bool) {
        if !self.leader_has_exited() {
            _ = Command::new("taskkill")
                .args(["/t", "/f", "/pid", &self.leader.id().to_string()])
                .output();
        }
    }
}
