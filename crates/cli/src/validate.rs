//! `pappra validate`.

use pappra_app::tasks;
use pappra_app::text::story;
use pappra_base::Result;
use pappra_base::text::one_line;
use pappra_continuity::{ValidateRequest, ValidationResult};

use crate::ui::{BAD, DIM, Exit, GOOD, Ui, paint, table};

#[derive(clap::Args)]
pub struct Args {
    /// Ids from the workspace's configuration; by default all
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Stop a command after this long [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Instead, any command, as in `pappra validate -- npm test`
    #[arg(last = true, value_name = "COMMAND", conflicts_with = "ids")]
    command: Vec<String>,
}

pub fn run(ui: &Ui, args: Args) -> Result<Exit> {
    let validated = tasks::validate(
        &ui.attended(),
        ValidateRequest { ids: args.ids, command: args.command, timeout_seconds: args.timeout },
    )?;
    ui.show(&validated, &validated.diagnostics, || {
        table(validated.results.iter().map(|run| {
            let style = if run.result == ValidationResult::Passed { GOOD } else { BAD };
            let seconds = format!("{:.1} s", run.duration_ms as f64 / 1000.0);
            vec![
                one_line(&run.id),
                paint(style, story::outcome(run.result)),
                seconds,
                if run.command == run.id {
                    String::new()
                } else {
                    paint(DIM, one_line(&run.command))
                },
            ]
        }))
    });
    Ok(Exit::from(!validated.ok))
}
