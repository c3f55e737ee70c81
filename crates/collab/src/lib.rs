//! One bounded request to another agent: its goal, its claims, its admission and its report.
//!
//! ```text
//! <domain>/claims.json, lock
//! <domain>/tasks/<task>/task.json, results/, p10/{prepared,goal,assignment}.json, p10/prompt.txt, p10/evidence/
//! ```
//!
//! Invariant: each step is stored under the domain's lock before it takes effect, and an attempt
//! only moves forward. Nothing here starts a process.

mod admission;
mod attempt;
mod claims;
mod drive;
mod goal;
mod pinned;
mod prepare;
mod report;
mod state;

pub use admission::{Admitted, Card, CardEntry, Token, TokenSubject, is_valid};
pub use attempt::Attempt;
pub use claims::{Claim, Released, claims, release};
pub use drive::{Fixture, Worker, conclude, drive};
pub use goal::{Access, Assignee, Coordinator, Goal, Phase, Requirements, Resource};
pub use prepare::{Preparation, Prepared, prepare};
pub use report::{Finish, History, Outcome, Report, history};
pub use state::{OpenWork, open_work};
