//! One bounded request to another agent. There are two ways to make it:
//!
//! - a [`Delegation`] claims its paths, runs a worker and settles the result;
//! - the explicit protocol prepares a [`Goal`], admits it against a capability [`Card`], and then
//!   serves a coordinator's commands with a [`RunDriver`].
//!
//! Both store an [`Attempt`] in a domain, the directory within which claims are compared:
//!
//! ```text
//! <domain>/claims.json, lock
//! <domain>/tasks/<task>/task.json, results/
//! <domain>/tasks/<task>/p10/{prepared,goal,assignment}.json, prompt.txt, run.lock, evidence/
//! ```
//!
//! Invariant: each step is stored under the domain's lock before it takes effect, and an attempt
//! only moves forward. Nothing here starts a process.

mod admission;
mod attempt;
mod blockers;
mod claims;
mod delegation;
mod driver;
mod goal;
mod pinned;
mod prepare;
mod report;
mod state;
mod worker;

pub use admission::{
    Admitted, Card, CardEntry, EntryState, EvidenceLevel, Token, TokenSubject, is_valid,
};
pub use attempt::Attempt;
pub use blockers::{claim_blockers, record_blockers};
pub use claims::{Claim, Released, claims, release};
pub use delegation::{ClaimedDelegation, Delegation};
pub use driver::{Event, RunDriver, Step, WorkerReply, drive};
pub use goal::{Access, Goal, Phase};
pub use prepare::{Preparation, Prepared, prepare};
pub use report::{Finish, History, Outcome, Report, history};
pub use worker::{Fixture, Worker};
