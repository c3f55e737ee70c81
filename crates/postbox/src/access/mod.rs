//! Who may use the server, and who is told of a question.
//!
//! Invariant: a token or a pairing code is shown once and stored only as its digest.

mod devices;
mod notices;

pub use devices::{Admitted, Device, DeviceKind, INVITATION_LIFE, Invitation, random_token};
pub use notices::{Notice, Subscription, WEBHOOK};
