//! Agents' tools.
