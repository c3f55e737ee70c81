//! A prepared attempt, opened by its file.

use std::path::Path;

use pappra_base::json::Record;
use pappra_base::{Code, Context, Digest, Error, Lock, Result, real_path};

use crate::claims::{self, Claims};
use crate::pinned::{PinnedDir, swapped};
use crate::prepare::{self, GOAL, PREPARED};
use crate::state::{AttemptState, Namespace, Stage, TaskState};
use crate::{Finish, Goal, Outcome, Preparation, Prepared};

/// In the attempt's directory. The process that runs the attempt holds it.
pub(crate) const RUN_LOCK: &str = "run.lock";

pub struct Attempt {
    pub prepared: Prepared,
    pub goal: Goal,
    pub(crate) domain: PinnedDir,
    pub(crate) task: PinnedDir,
    pub(crate) dir: PinnedDir,
}

impl Attempt {
    pub fn open(context: &Context, prepared_file: &Path) -> Result<Self> {
        let (prepared, AttemptDirs { domain, task, dir }) = locate(context, prepared_file)?;
        let goal: Goal = dir.load(GOAL)?.ok_or_else(|| misplaced(prepared_file))?;
        let attempt = Self { prepared, goal, domain, task, dir };
        if attempt.state()?.goal_digest != Digest::of(attempt.goal.to_bytes()) {
            return Err(edited(&attempt.prepared.goal_path));
        }
        Ok(attempt)
    }

    pub fn preparation(&self) -> Preparation {
        Preparation {
            prepared: self.prepared.clone(),
            goal: self.goal.clone(),
            assignment: prepare::assignment(&self.goal),
        }
    }

    /// Held for as long as this process runs the attempt, so that others can tell if it has died.
    pub fn mark_running(&self, context: &Context) -> Result<Lock> {
        Lock::acquire(context, &self.dir.path().join(RUN_LOCK))
    }

    /// Ends a launched attempt whose worker never started.
    pub fn settle_failed_start(&self, context: &Context, problem: &Error) {
        _ = self.settle(context, Finish::new(Outcome::Failed, Some(problem.message.clone())));
    }

    /// Stores a request to cancel. Only then may the worker be told.
    pub fn request_cancel(&self, context: &Context, request_id: &str) -> Result<()> {
        self.update(context, |state| {
            state.expect(Stage::Launched)?;
            if !state.cancellations.iter().any(|known| known == request_id) {
                state.cancellations.push(request_id.into());
            }
            Ok(())
        })
    }

    pub(crate) fn namespace(&self) -> Namespace {
        let [domain, task_root, private_dir] =
            [&self.domain, &self.task, &self.dir].map(|it| it.identity.clone());
        Namespace { domain, task_root, private_dir }
    }

    pub(crate) fn state(&self) -> Result<AttemptState> {
        let mut task = TaskState::of(&self.task)?;
        self.position(&task).map(|at| task.attempts.swap_remove(at))
    }

    /// Changes the stored state under the domain's lock. A failure changes nothing.
    pub(crate) fn update<T>(
        &self,
        context: &Context,
        change: impl FnOnce(&mut AttemptState) -> Result<T>,
    ) -> Result<T> {
        // What has happened must be stored even after a cancellation or a timeout.
        let _lock = claims::lock(&context.detached(), &self.domain)?;
        let mut task = TaskState::of(&self.task)?;
        let at = self.position(&task)?;
        let state = &mut task.attempts[at];
        let namespace = self.namespace();
        if state.stage == Stage::Launched
            && state.admission.as_ref().is_some_and(|it| it.namespace != namespace)
        {
            return Err(swapped(self.task.path()));
        }
        let before = state.clone();
        let result = change(state)?;
        let has_stopped = state.finish.as_ref().is_some_and(Finish::has_stopped);
        if *state != before {
            task.save(&self.task)?;
        }
        if has_stopped {
            Claims::drop_those_of(&self.domain, &self.prepared.file())?;
        }
        Ok(result)
    }

    fn position(&self, task: &TaskState) -> Result<usize> {
        task.attempts
            .iter()
            .position(|it| it.prepared == self.prepared)
            .ok_or_else(|| edited(&self.prepared.file()))
    }
}

impl AttemptState {
    pub(crate) fn expect(&self, stage: Stage) -> Result<()> {
        if self.stage == stage {
            return Ok(());
        }
        let [found, wanted] = [self.stage, stage].map(|stage| format!("{stage:?}").to_lowercase());
        Err(Error::conflict(Code::AttemptStage, format!("the attempt is {found}, not {wanted}"))
            .hint("to try again, prepare the goal with the next attempt number"))
    }
}

/// Reads a prepared file, which must lie where it was written, and opens the directories around it.
pub(crate) fn locate(context: &Context, prepared_file: &Path) -> Result<(Prepared, AttemptDirs)> {
    let named = context.cwd.join(prepared_file);
    let prepared = match Prepared::read(&named) {
        Err(_) if !named.ends_with(PREPARED) => None,
        read => read?,
    };
    let prepared = prepared.ok_or_else(|| misplaced(&named))?;
    if real_path(&named)? != prepared.file() {
        return Err(if named == prepared.file() {
            swapped(&prepared.prepared_dir)
        } else {
            misplaced(&named)
        });
    }
    let dirs = open_dirs(&prepared.file())?;
    Ok((prepared, dirs))
}

/// The directories of `<domain>/tasks/<task>/<dir>/prepared.json`.
pub(crate) struct AttemptDirs {
    pub domain: PinnedDir,
    pub task: PinnedDir,
    pub dir: PinnedDir,
}

pub(crate) fn open_dirs(file: &Path) -> Result<AttemptDirs> {
    let names: Vec<_> =
        file.ancestors().take(4).filter_map(|it| it.file_name()?.to_str()).collect();
    let [PREPARED, dir, task, "tasks"] = names[..] else { return Err(misplaced(file)) };
    let root = file.ancestors().nth(4).ok_or_else(|| misplaced(file))?;
    let domain = PinnedDir::open(root)?;
    let task = domain.child("tasks")?.child(task)?;
    let dir = task.child(dir)?;
    Ok(AttemptDirs { domain, task, dir })
}

fn misplaced(file: &Path) -> Error {
    Error::invalid(
        Code::PreparedInvalid,
        format!("{} is not a prepared file in its own place", file.display()),
    )
    .hint("name the prepared.json in the `prepared_dir` that preparing the goal printed")
}

pub(crate) fn edited(file: &Path) -> Error {
    Error::conflict(Code::PreparedChanged, format!("{} is not as it was prepared", file.display()))
        .hint("release the attempt, and prepare the goal with the next attempt number")
}
