//! Questions for a person, their answers, owners and images.
//!
//! [`Postbox`] is the store, with what a person can do to it. Agents come through a [`Client`],
//! which reaches the same store directly or over HTTP.
//! Invariant: nothing that a [`Client`] can send answers a question.

pub mod access;
pub mod agent;
pub mod chat;
mod client;
mod cursor;
mod feed;
mod history;
mod images;
pub mod limits;
mod person;
mod profile;
mod question;
mod rows;
mod search;
pub mod server;
mod sessions;
mod store;
#[cfg(test)]
mod tests;
mod transaction;
pub mod travel;

pub use client::{Client, LifecycleEvent, Network, SessionEvent, WaitOutcome, tls_config};
pub use feed::{Changes, HistoryPage, Retention, State};
pub use history::{Content, Entry, Event, OwnerChangeReason};
pub use images::{Image, StoredImage};
pub use person::{Cancellation, Reply, Resolved};
pub use profile::{Profile, ProfileChoice, ProfileConfig};
pub use question::{
    Actor, Choice, Mode, OTHER, Owner, Prompt, Provenance, Pulled, Question, Resolution, Status,
    Summary, TaskRef,
};
pub use sessions::{AgentState, Presence, Project, Session};
pub use store::Postbox;

/// Of the HTTP routes. A client and a server must have the same.
pub const PROTOCOL_VERSION: &str = "1";
/// A client names its version in the first, and a server in the second.
pub const CLIENT_PROTOCOL_HEADER: &str = "x-postbox-client-protocol-version";
pub const PROTOCOL_HEADER: &str = "x-postbox-protocol-version";
