//! Gives Question Chat its hosts and its tools.

mod host;
pub(crate) mod tools;

pub use self::host::ConfinedHosts;
