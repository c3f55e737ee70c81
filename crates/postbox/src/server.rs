//! Finds and starts a profile's server.

use pappra_base::{Context, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Postbox, Profile};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Running {
    pub url: String,
}

pub fn discover(_: &Context, _: &Profile) -> Option<Running> {
    None
}

pub fn autostart(_: &Context, _: &Postbox) -> Result<()> {
    Ok(())
}
