//! `pappra mcp`.

use pappra_base::{Error, Result, Status};

use crate::ui::{Exit, Ui};

pub fn run(_: &Ui) -> Result<Exit> {
    Err(Error::new(Status::Unsupported, "mcp_unavailable", "this build has no MCP server"))
}
