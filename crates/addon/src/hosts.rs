//! What hooks, Pi extensions and OpenCode plugins call.
