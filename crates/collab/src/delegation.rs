//! A request that needs no admission: claim its paths, run a worker, settle the result.

use std::path::{Path, PathBuf};

use pappra_base::files::{self, Access as FileAccess};
use pappra_base::{Caller, Context, HostId, Id, Lock, Result, Uuid, secrets, text};

use crate::goal::{Assignee, Coordinator, Requirements, Resource};
use crate::state::Stage;
use crate::worker::wait_for_finish;
use crate::{Access, Attempt, Finish, Goal, Phase, Worker};

pub struct Delegation {
    /// As the user gave it.
    pub request: String,
    /// What the worker is sent.
    pub prompt: String,
    pub from: Caller,
    pub to: HostId,
    pub task: Option<Id>,
    /// Where the worker starts. A delegation that writes nothing claims all of it for reading.
    pub root: PathBuf,
    /// Absolute paths.
    pub writable: Vec<PathBuf>,
}

/// A delegation that holds its claims.
pub struct ClaimedDelegation {
    pub attempt: Attempt,
    _running: Lock,
}

impl Delegation {
    pub fn claim(self, context: &Context, domain: &Path) -> Result<ClaimedDelegation> {
        files::create_dirs(domain, FileAccess::Private)?;
        let file = crate::prepare(context, self.into_goal(), domain)?.prepared.file();
        let open = || {
            let attempt = Attempt::open(context, &file)?;
            Ok(ClaimedDelegation { _running: attempt.mark_running(context)?, attempt })
        };
        open().inspect_err(|_| _ = crate::release(&context.detached(), &file))
    }

    /// It is stored as a goal, so that `collab query` and `collab release` work on it too.
    fn into_goal(self) -> Goal {
        let mut resources: Vec<_> = self
            .writable
            .into_iter()
            .map(|path| Resource { path, access: Access::Write })
            .collect();
        let mut phase = Phase::Implementation;
        if resources.is_empty() {
            resources.push(Resource { path: self.root.clone(), access: Access::Read });
            phase = Phase::Discovery;
        }
        // A task record of its own keeps records small, and two workspaces' tasks apart.
        let task = self.task.as_ref().map_or("request", Id::as_str);
        Goal {
            task_id: format!("{task}-{:.8}", Uuid::random().to_string()),
            subtask_id: "delegate".into(),
            attempt: 1,
            phase,
            objective: text::clip(&secrets::mask(&self.request), 4000).into(),
            acceptance: vec!["The worker gives a final answer to the request".into()],
            prompt: secrets::mask(&self.prompt).into(),
            coordinator: Coordinator {
                agent_id: "coordinator".into(),
                session_id: self.from.session.unwrap_or("unknown".into()),
                harness: self.from.host.map_or("unknown".into(), |host| host.to_string()),
                owner_epoch: 1,
            },
            assignee: Assignee {
                agent_id: format!("{}-worker", self.to),
                session_id: Uuid::random().to_string(),
                harness: self.to.to_string(),
                cwd: self.root,
                surface: "headless".into(),
                configuration_id: "default".into(),
            },
            resources,
            required: Requirements::default(),
            preferred: None,
        }
    }
}

impl ClaimedDelegation {
    /// Starts the worker, waits for it, and stores how it ended. The claims go once it has stopped.
    /// If the context ends first, the worker is cancelled.
    pub fn run<W: Worker>(
        &self,
        context: &Context,
        start: impl FnOnce(&Attempt) -> Result<W>,
    ) -> Result<Finish> {
        let attempt = &self.attempt;
        let launched = context.check().and_then(|()| {
            attempt.update(context, |state| {
                state.expect(Stage::Prepared)?;
                state.stage = Stage::Launched;
                Ok(())
            })
        });
        launched
            .inspect_err(|_| _ = crate::release(&context.detached(), &attempt.prepared.file()))?;
        let worker =
            start(attempt).inspect_err(|problem| attempt.settle_failed_start(context, problem))?;
        let finish = attempt.settle(context, wait_for_finish(context, attempt, &worker))?;
        attempt.report(context, &finish)?;
        Ok(finish)
    }
}
