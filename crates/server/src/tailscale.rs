//! Shares the inbox within a tailnet, through Tailscale Serve.
//!
//! Invariant: a mapping that is not ours is never changed, and nothing goes through Funnel.

use std::time::Duration;

use pappra_base::process::{Options, Process};
use pappra_base::{Code, Context, Error, Result, limits, text};
use serde_json::{Value, json};

use crate::address::Address;

/// `tailscale serve` waits for ever while the tailnet has HTTPS turned off.
const COMMAND_WAIT: Duration = Duration::from_secs(5);

/// Undone when dropped, if we made it: the port's next user must not be shared unawares.
pub struct TailscaleMapping {
    pub url: String,
    context: Context,
    name: String,
    port: u16,
    target: String,
    is_ours: bool,
}

#[derive(PartialEq)]
enum Port {
    Free,
    Mapped,
    Taken,
    Public,
}

pub fn serve(context: &Context, address: &Address) -> Result<TailscaleMapping> {
    let status = read(context, &["status", "--json"])?;
    let name = status["Self"]["DNSName"].as_str().unwrap_or_default().trim_end_matches('.');
    if status["BackendState"] != "Running" || name.is_empty() {
        return Err(unavailable("it is not connected").hint("run `tailscale up`"));
    }
    let port = address.local().port();
    let mut mapping = TailscaleMapping {
        url: format!("https://{name}:{port}"),
        context: context.detached(),
        name: name.into(),
        port,
        target: address.url(),
        is_ours: false,
    };
    let conflict = |state: &str| {
        Error::conflict(Code::TailscaleConflict, format!("Tailscale's port {port} {state}"))
            .hint("see `tailscale serve status`, or choose another port with --port")
    };
    match mapping.port_state()? {
        Port::Mapped => {}
        Port::Taken => return Err(conflict("serves something else, and was left as it is")),
        Port::Public => return Err(conflict("is open to the internet through Funnel")),
        Port::Free => {
            run(context, &["serve", "--bg", &format!("--https={port}"), &mapping.target])?;
            mapping.is_ours = true;
        }
    }
    Ok(mapping)
}

impl TailscaleMapping {
    /// Reads Tailscale's `ServeConfig`, which is `null` until something has been served.
    fn port_state(&self) -> Result<Port> {
        let config = read(&self.context, &["serve", "status", "--json"])?;
        let port = self.port.to_string();
        let place = format!("{}:{}", self.name, self.port);
        let mut foreground = config["Foreground"].as_object().into_iter().flat_map(|f| f.values());
        let handlers = &config["Web"][&place]["Handlers"];
        Ok(if config["AllowFunnel"][&place] == true {
            Port::Public
        } else if foreground.any(|other| !other["TCP"][&port].is_null()) {
            Port::Taken
        } else if config["TCP"][&port].is_null() && handlers.is_null() {
            Port::Free
        } else if config["TCP"][&port]["HTTPS"] == true
            && *handlers == json!({ "/": { "Proxy": self.target } })
        {
            Port::Mapped
        } else {
            Port::Taken
        })
    }
}

impl Drop for TailscaleMapping {
    fn drop(&mut self) {
        if self.is_ours && self.port_state().is_ok_and(|state| state == Port::Mapped) {
            _ = run(&self.context, &["serve", &format!("--https={}", self.port), "off"]);
        }
    }
}

fn read(context: &Context, args: &[&str]) -> Result<Value> {
    serde_json::from_str(&run(context, args)?)
        .map_err(|_| unavailable(&format!("`tailscale {}` printed no JSON", args.join(" "))))
}

fn run(context: &Context, args: &[&str]) -> Result<String> {
    let in_app = "/Applications/Tailscale.app/Contents/MacOS/Tailscale";
    let program = context.find_program("tailscale").or_else(|| context.find_program(in_app));
    let program = program.ok_or_else(|| {
        unavailable("`tailscale` is not on PATH").hint("install Tailscale, or turn this off")
    })?;
    let mut command = context.command(program);
    // Without a terminal, the macOS app would open its window instead.
    command.args(args).env("TAILSCALE_BE_CLI", "1");
    let mut process =
        Process::start(command, Options::default()).map_err(|cause| unavailable(&cause.message))?;
    // What it printed before it began to wait says what it needs.
    let mut printed = Vec::new();
    let exit = process.wait(&context.within(COMMAND_WAIT), |bytes| {
        printed.extend_from_slice(bytes);
        limits::at_most("Tailscale's output", printed.len(), 16 << 20, "bytes")
    });
    let printed = String::from_utf8_lossy(&printed);
    if exit.is_ok_and(|status| status.success()) {
        return Ok(printed.into_owned());
    }
    let said = text::one_line(&format!("{} {printed}", process.stderr_tail()));
    let asked = format!("`tailscale {}`", args.join(" "));
    Err(unavailable(&format!("{asked} did not succeed: {}", text::clip(&said, 400)))
        .hint(format!("run {asked} yourself to see what it needs")))
}

fn unavailable(cause: &str) -> Error {
    let message = format!("the inbox is not shared through Tailscale: {cause}");
    Error::unavailable(Code::TailscaleUnavailable, message)
}
