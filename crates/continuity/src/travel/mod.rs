//! Carries tasks between machines, with Git as the transport.
//!
//! Each tip of a task's history is one ref, `refs/pappra/<workspace>/<task>/<number>-<digest>`,
//! that points at a commit without parents. A ref is never updated, so nothing can be forced.
//! A repository's files go to its own remote only; the records go to the first repository's.

mod parcel;
mod pull;
mod push;
mod remote;

pub use self::pull::{PullRequest, Pulled};
pub use self::push::{Delivery, PushRequest, Pushed};
