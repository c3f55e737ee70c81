//! Help, the version, completions, and arguments that make no sense.

use clap::CommandFactory;
use clap::error::ErrorKind;
use pappra_base::{Code, Error, PACKAGE_NAME, Result, VERSION};
use serde_json::json;

use crate::args::{Cli, DESCRIPTION};
use crate::ui::{Exit, Ui};

pub fn version(ui: &Ui) -> Result<Exit> {
    ui.show(
        &json!({ "name": PACKAGE_NAME, "version": VERSION, "description": DESCRIPTION }),
        &[],
        || format!("{VERSION}\n"),
    );
    Ok(0)
}

pub fn completions(ui: &Ui, shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pappra", &mut script);
    let script = String::from_utf8_lossy(&script);
    ui.show(&json!({ "shell": shell.to_string(), "script": script }), &[], || script.to_string());
    Ok(0)
}

/// clap reports a request for help as it does a mistake.
pub fn explain(ui: &Ui, refusal: &clap::Error, args: &[String]) -> Result<Exit> {
    let text = refusal.render();
    if refusal.kind() == ErrorKind::DisplayHelp {
        if args.iter().any(|arg| arg == "-v" || arg == "--version") {
            return Err(misuse("--help and --version do not go together"));
        }
        let commands: Vec<_> =
            Cli::command().get_subcommands().map(|command| command.get_name().to_owned()).collect();
        let help = json!({ "name": PACKAGE_NAME, "version": VERSION, "description": DESCRIPTION, "commands": commands, "usage": text.to_string() });
        ui.show(&help, &[], || text.ansi().to_string());
        return Ok(0);
    }
    if !ui.json {
        // clap quotes the argument as it was given, so its own styles cannot be told from the argument's.
        let has_controls = args.iter().any(|arg| arg.contains(pappra_base::text::is_control));
        let shown = if has_controls {
            pappra_base::text::escape_controls(text.to_string())
        } else {
            text.ansi().to_string()
        };
        ui.remark(&shown);
        return Ok(2);
    }
    if refusal.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        return Err(misuse("this command needs a subcommand"));
    }
    let text = text.to_string();
    let problem = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    Err(misuse(&pappra_base::text::one_line(problem)))
}

pub fn misuse(problem: &str) -> Error {
    Error::invalid(Code::InvalidArguments, problem).hint("see `pappra --help`")
}
