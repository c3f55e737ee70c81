//! `pappra doctor`.

use std::path::PathBuf;

use pappra_app::doctor::{DoctorRequest, doctor};
use pappra_base::text::one_line;
use pappra_base::{Result, Severity};

use crate::ui::{BAD, Exit, GOOD, Ui, WARN, paint, table};

#[derive(clap::Args)]
pub struct Args {
    /// Check the workspace around this directory
    #[arg(long, value_name = "PATH")]
    root: Option<PathBuf>,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    let context = args.root.map_or_else(|| ui.context.clone(), |root| ui.context.in_dir(root));
    let report = doctor(&context, DoctorRequest::default())?;
    ui.show(&report, &[], || {
        let rows = report.checks.iter().flat_map(|check| {
            let mark = match check.severity {
                Severity::Info => paint(GOOD, "ok"),
                Severity::Warning => paint(WARN, "warning"),
                Severity::Error => paint(BAD, "error"),
            };
            let mends = check.next_actions.iter().map(|action| {
                vec![String::new(), String::new(), format!("hint: {}", ui.advice(action))]
            });
            [vec![mark, check.title.clone(), one_line(&check.summary)]].into_iter().chain(mends)
        });
        table(rows)
    });
    Ok(report.summary.exit_code)
}
