//! What a host hook does.
