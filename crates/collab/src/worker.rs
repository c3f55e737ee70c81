//! A started worker, and waiting for its result.

use pappra_base::{Context, Result, Uuid};

use crate::{Attempt, Finish, Outcome};

/// A started worker, whatever runs it.
pub trait Worker: Send + Sync {
    /// Whether it is still at work.
    fn is_live(&self) -> bool;
    /// Whether there was still a run to send it to.
    fn steer(&self, text: &str) -> bool;
    /// Asks it to abort, and gives whether there was still a run to abort.
    fn cancel(&self) -> bool;
    /// Fails if the context ends before the work does.
    fn wait(&self, context: &Context) -> Result<()>;
    /// Ends whatever is left of it. The answer is the same every time.
    fn stop(&self) -> Finish;
}

/// A worker that has completed at once. It is never a default.
pub struct Fixture;

impl Worker for Fixture {
    fn is_live(&self) -> bool {
        false
    }

    fn steer(&self, _: &str) -> bool {
        false
    }

    fn cancel(&self) -> bool {
        false
    }

    fn wait(&self, _: &Context) -> Result<()> {
        Ok(())
    }

    fn stop(&self) -> Finish {
        Finish { native_ref: "fixture".into(), ..Finish::new(Outcome::Completed, None) }
    }
}

/// Waits for the worker, and stops what is left of it. If the context ends first, it is cancelled.
pub(crate) fn wait_for_finish(context: &Context, attempt: &Attempt, worker: &dyn Worker) -> Finish {
    let interruption = worker.wait(context).err();
    // If the request to cancel cannot be stored, the worker is stopped without being asked first.
    if interruption.is_some()
        && worker.is_live()
        && attempt.request_cancel(context, &Uuid::random().to_string()).is_ok()
    {
        worker.cancel();
        _ = worker.wait(&context.detached());
    }
    let mut finish = worker.stop();
    if let Some(interruption) = interruption
        && finish.status == Outcome::Cancelled
    {
        finish.reason = Some(interruption.message);
    }
    finish
}
