//! The web inbox and the postbox's HTTP routes.
