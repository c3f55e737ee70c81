//! `pappra runtime`.

use std::path::PathBuf;

use pappra_app::runtime::{
    self, RuntimeInstallRequest, RuntimeInstalled, RuntimeRemoveRequest, RuntimeRequest,
    RuntimeStatus,
};
use pappra_base::{Code, Error, Result, json};
use pappra_hosts::runtime::{InstallStatus, State, Version};

use crate::host::json_word;
use crate::ui::{Exit, GOOD, Ui, WARN, paint, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Copy Pappra into the data directory, or mend that copy
    Install(Install),
    /// Show what is installed
    Status(Which),
    /// Compare a runtime with the digests taken when it was installed
    Verify(Which),
    /// Delete one version
    Remove {
        #[command(flatten)]
        which: Which,
        /// Do it
        #[arg(long)]
        apply: bool,
        /// Even if this workspace is bound to it
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// By default the version that is running
    #[arg(long = "runtime-version", value_name = "VERSION")]
    runtime: Option<Version>,
}

#[derive(clap::Args)]
pub struct Install {
    /// Where to take it from [default: self]
    #[arg(long, value_name = "SOURCE", value_parser = ["self", "tarball", "registry"])]
    from: Option<String>,
    /// A file made by `npm pack`
    #[arg(long, value_name = "FILE")]
    tarball: Option<PathBuf>,
    #[command(flatten)]
    which: Which,
    /// Record the version in this workspace's machine file
    #[arg(long)]
    bind: bool,
    /// Put `pappra` on PATH, with a link to the launcher
    #[arg(long)]
    link: bool,
    /// Do it, rather than preview it
    #[arg(long)]
    apply: bool,
}

pub fn run(ui: &Ui, command: Command) -> Result<Exit> {
    match command {
        Command::Install(args) => install(ui, args),
        Command::Status(which) => {
            let status = runtime::status(&ui.context, RuntimeRequest { version: which.runtime })?;
            ui.show(&status, &status.diagnostics, || describe_status(&status));
            Ok(0)
        }
        Command::Verify(which) => {
            let found = runtime::verify(&ui.context, RuntimeRequest { version: which.runtime })?;
            ui.show(&found, &found.diagnostics, || {
                format!("Runtime {} is {}\n", found.version, json_word(found.status))
            });
            Ok(u8::from(!found.ok))
        }
        Command::Remove { apply: false, .. } => {
            Err(Error::invalid(Code::InvalidArguments, "removing a runtime has no preview")
                .hint("add `--apply`"))
        }
        Command::Remove { which, force, .. } => {
            let result = runtime::remove(
                &ui.context,
                RuntimeRemoveRequest { version: which.runtime, force },
            )?;
            ui.show(&result, &[], || match result.removed {
                true => format!("Removed runtime {}\n", result.version),
                false => format!("Runtime {} is not installed\n", result.version),
            });
            Ok(0)
        }
    }
}

fn install(ui: &Ui, Install { from, tarball, which, bind, link, apply }: Install) -> Result<Exit> {
    let from = json::convert(from.into(), "--from")?;
    let request = RuntimeInstallRequest { from, tarball, version: which.runtime, bind, link };
    if !apply {
        let plan = runtime::plan(&ui.context, request)?;
        ui.show(&plan, &[], || {
            let version = &plan.version;
            let root = plan.runtime_root.display();
            format!(
                "Would install runtime {version} in {root}\n{}",
                ui.next_steps(&plan.next_actions)
            )
        });
        return Ok(0);
    }
    let installed = runtime::install(&ui.attended(), request)?;
    ui.show(&installed, &installed.diagnostics, || describe_install(ui, &installed));
    Ok(u8::from(!installed.ok))
}

fn describe_install(ui: &Ui, installed: &RuntimeInstalled) -> String {
    let RuntimeInstalled { runtime, version, .. } = installed;
    let done = match runtime.status {
        InstallStatus::Installed => format!("Installed runtime {version}"),
        InstallStatus::Reused => format!("Runtime {version} is already installed"),
    };
    let link = installed.link.as_ref();
    let places = [("runtime", &runtime.runtime_root), ("launcher", &runtime.launcher)];
    let rows = places.into_iter().chain(link.map(|link| ("link", &link.path)));
    let rows = rows.map(|(name, path)| vec![format!("  {name}"), path.display().to_string()]);
    let steps: Vec<_> = link.and_then(|link| link.next_action.clone()).into_iter().collect();
    format!("{done}\n{}{}", table(rows), ui.next_steps(&steps))
}

fn describe_status(status: &RuntimeStatus) -> String {
    let state = match status.runtime.status {
        State::ContentMatch => paint(GOOD, "intact"),
        State::Missing => paint(WARN, "not installed"),
        _ => paint(WARN, "damaged"),
    };
    let versions: Vec<_> = status.installed_versions.iter().map(ToString::to_string).collect();
    let launcher = status.launcher.as_ref().map(|path| path.display().to_string());
    table([
        vec!["Runtime".into(), format!("{} is {state}", status.version)],
        vec![
            "Installed".into(),
            if versions.is_empty() { "none".into() } else { versions.join(", ") },
        ],
        vec!["Launcher".into(), launcher.unwrap_or("none".into())],
        vec!["Data".into(), status.data_dir.display().to_string()],
    ])
}
