//! `pappra host`.

use pappra_base::Result;

use crate::ui::{Exit, Ui};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(_: &Ui, command: Command) -> Result<Exit> {
    match command {}
}
