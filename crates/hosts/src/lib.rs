//! Pappra's place in the agent hosts: the runtime that they run, the wiring that makes them run
//! it, and the events that they send.
//!
//! Invariant: what differs between hosts is in `adapters` and `headless`, one module each.
//! Nothing here knows about tasks.

mod adapters;
mod edit;
pub mod events;
pub mod headless;
pub mod runtime;
pub mod wiring;
