//! `pappra mcp`.

use pappra_base::Result;

use crate::ui::{Exit, Ui};

#[derive(clap::Args)]
pub struct Args {
    /// Offer no tools if started outside a workspace
    #[arg(long)]
    workspace_only: bool,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    pappra_mcp::serve(&ui.context, args.workspace_only).map(|()| 0)
}
