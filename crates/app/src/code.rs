//! The `code` operations.

use pappra_base::{Check, Context, Result};
use pappra_workspace::Workspace;

use crate::Operation;

pub(crate) fn operations() -> Vec<Operation> {
    Vec::new()
}

pub(crate) fn checks(_: &Context, _: &Workspace) -> Result<Vec<Check>> {
    Ok(Vec::new())
}
