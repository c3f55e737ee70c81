//! Pappra's place in the agent hosts: the durable runtime that they run.

pub mod runtime;
