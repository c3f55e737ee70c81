//! `pappra postbox serve`, `open`, `stop`, `pair`, `devices` and `revoke`.

use std::process::Stdio;
use std::time::Duration;

use pappra_base::text::one_line;
use pappra_base::{Context, Diagnostic, Error, Result, Timestamp};
use pappra_postbox::access::{DeviceKind, INVITATION_LIFE};
use pappra_postbox::server::{self, Running};
use pappra_postbox::{Postbox, Profile, ProfileChoice, Retention};
use pappra_server::Server;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use serde_json::json;

use crate::ui::{BOLD, DIM, Exit, Ui, paint, table};

#[derive(clap::Subcommand)]
pub enum InboxCommand {
    /// Open the web inbox in a browser, starting its server if need be
    Open {
        /// Only print the link
        #[arg(long)]
        no_browser: bool,
    },
    /// Run the web inbox's server in the foreground
    Serve(ServeArgs),
    /// End the web inbox's server
    Stop,
    /// Let a phone into the web inbox, or an agent on another machine
    Pair {
        /// Print a token with which an agent can ask, but never answer
        #[arg(long)]
        agent: bool,
        /// What to call it in the list of devices and in the history
        #[arg(long)]
        name: Option<String>,
    },
    /// List the browsers, phones and agents that have a token
    Devices,
    /// Take a device's token back
    Revoke {
        /// Its id or name
        device: String,
    },
}

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long)]
    host: Option<String>,
    /// 0 takes any free one [default: 27772, and a fixed other for each profile]
    #[arg(long)]
    port: Option<u16>,
    /// The origin at which a proxy of yours offers the inbox
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Share it within your tailnet, through Tailscale Serve
    #[arg(long)]
    tailscale: bool,
    /// When an offline agent leaves the list [default: 24h]
    #[arg(long, value_name = "PERIOD")]
    session_hide_after: Option<String>,
    /// When it is deleted, unless a question refers to it [default: 30d]
    #[arg(long, value_name = "PERIOD")]
    session_delete_after: Option<String>,
}

pub fn run(ui: &Ui, command: InboxCommand) -> Result<Exit> {
    let mut profile = Profile::resolve(&ui.context, ProfileChoice::default())?;
    if let InboxCommand::Serve(args) = command {
        return serve(ui, profile, args);
    }
    // Tokens count only in the store that the server reads.
    let running = server::discover(&ui.context, &profile);
    if let Some(running) = &running {
        profile.database.clone_from(&running.database);
    }
    // An inbox started here would never get this profile's questions.
    if let (Some(url), None) = (&profile.config.server_url, &running)
        && matches!(command, InboxCommand::Open { .. } | InboxCommand::Pair { .. })
    {
        let message = format!("this profile's questions go to the inbox at {url}");
        return Err(Error::conflict("inbox_elsewhere", message)
            .hint("open that address, with a code from `pappra postbox pair` on its machine"));
    }
    let postbox = Postbox::new(profile);
    match command {
        InboxCommand::Open { no_browser } => open(ui, &postbox, no_browser)?,
        InboxCommand::Stop => stop(ui, &postbox, running)?,
        InboxCommand::Pair { agent: true, name } => pair_agent(ui, &postbox, name, running)?,
        InboxCommand::Pair { agent: false, name } => pair(ui, &postbox, name)?,
        InboxCommand::Devices => devices(ui, &postbox)?,
        InboxCommand::Revoke { device } => {
            let device = postbox.revoke(&device)?;
            let text = || format!("Revoked {} ({})\n", one_line(&device.name), device.device_id);
            ui.show(&json!({ "device": device }), &[], text);
        }
        InboxCommand::Serve(_) => unreachable!("it returned above"),
    }
    Ok(0)
}

fn serve(ui: &Ui, mut profile: Profile, args: ServeArgs) -> Result<Exit> {
    let config = &mut profile.config;
    config.host = args.host.or(config.host.take());
    config.port = args.port.or(config.port);
    config.public_url = args.public_url.or(config.public_url.take());
    config.tailscale |= args.tailscale;
    let usual = Retention::default();
    let period = |flag: Option<String>, variable| {
        flag.as_deref().or(ui.context.env.get(variable)).map(parse_period).transpose()
    };
    let retention = Retention {
        hide_after: period(args.session_hide_after, "PAPPRA_POSTBOX_SESSION_HIDE_AFTER")?
            .unwrap_or(usual.hide_after),
        delete_after: period(args.session_delete_after, "PAPPRA_POSTBOX_SESSION_DELETE_AFTER")?
            .unwrap_or(usual.delete_after),
    };

    let server = Server::bind(&ui.attended(), Postbox::new(profile), retention)?;
    let Server { running, token, diagnostics, .. } = &server;
    let link = format!("{}/#token={token}", running.url);
    let mut result = json!(running);
    result["link"] = json!(link);
    result["token"] = json!(token);
    result["diagnostics"] = json!(diagnostics);
    ui.show(&result, diagnostics, || {
        let elsewhere = running.public_url.as_ref().map_or(String::new(), |url| {
            ui.advice(&format!("Other devices reach it at {url}, after `pappra postbox pair`"))
                + "\n"
        });
        let link = paint(BOLD, &link);
        format!("The inbox is at {link}\n{elsewhere}{}\n", paint(DIM, "Ctrl-C stops it"))
    });
    server.run().map(|()| 0)
}

fn parse_period(period: &str) -> Result<Duration> {
    let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400)];
    let seconds = units.into_iter().find_map(|(unit, seconds)| {
        period.trim().strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(seconds)
    });
    seconds.map(Duration::from_secs).ok_or_else(|| {
        Error::invalid("period_invalid", format!("`{period}` is not a period"))
            .hint("give a whole number and s, m, h or d, such as 12h")
    })
}

fn open(ui: &Ui, postbox: &Postbox, no_browser: bool) -> Result<()> {
    let running = server::ensure(&ui.context, postbox.profile())?;
    let invitation = postbox.invite(DeviceKind::Browser, None)?;
    let link = format!("{}/#token={}", running.url, invitation.code);
    let opened = !no_browser && open_browser(&ui.context, &link);
    let result = json!({
        "url": running.url,
        "link": link,
        "expiresAt": invitation.expires_at,
        "opened": opened,
    });
    ui.show(&result, &[], || {
        let verb = if opened { "Opening" } else { "Open" };
        format!("{verb} {}\n{}\n", paint(BOLD, &link), paint(DIM, link_terms()))
    });
    Ok(())
}

/// Whether a program to open it was started. Some stay for as long as the browser does.
fn open_browser(context: &Context, link: &str) -> bool {
    let own: &[&str] = match std::env::consts::OS {
        "macos" => &["open"],
        "windows" => &["rundll32"],
        _ => &["wslview", "xdg-open"],
    };
    let mut names = context.env.get("BROWSER").into_iter().chain(own.iter().copied());
    names.any(|name| {
        context.find_program(name).is_some_and(|program| {
            let mut command = context.command(program);
            command.args((name == "rundll32").then_some("url.dll,FileProtocolHandler")).arg(link);
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().is_ok()
        })
    })
}

fn link_terms() -> String {
    format!("The link works once, within {} minutes", INVITATION_LIFE.as_secs() / 60)
}

fn stop(ui: &Ui, postbox: &Postbox, running: Option<Running>) -> Result<()> {
    running.iter().try_for_each(|running| running.stop(postbox))?;
    ui.show(&json!({ "stopped": running.is_some() }), &[], || match &running {
        Some(running) => format!("Stopped the inbox at {}\n", running.url),
        None => "The inbox is not running\n".into(),
    });
    Ok(())
}

fn pair(ui: &Ui, postbox: &Postbox, name: Option<String>) -> Result<()> {
    let invitation = postbox.invite(DeviceKind::Paired, name.as_deref())?;
    let running = server::ensure(&ui.context, postbox.profile())?;
    let url = running.public_url.as_ref().unwrap_or(&running.url);
    let link = format!("{url}/#token={}", invitation.code);
    let diagnostics = Vec::from_iter(unreachable(postbox, &running));
    let result = json!({
        "url": url,
        "link": link,
        "code": invitation.code,
        "expiresAt": invitation.expires_at,
        "diagnostics": diagnostics,
    });
    ui.show(&result, &diagnostics, || {
        format!(
            "{}\nScan this, or open {}\nIn the installed app, type {}\n{}\n",
            qr_code(&link),
            paint(BOLD, &link),
            paint(BOLD, &invitation.code),
            paint(DIM, link_terms())
        )
    });
    Ok(())
}

/// The light modules are drawn, in white on black, so it scans whatever the terminal's colours.
fn qr_code(link: &str) -> String {
    let Ok(code) = QrCode::with_error_correction_level(link, EcLevel::L) else {
        return String::new();
    };
    let style = anstyle::AnsiColor::BrightWhite.on(anstyle::AnsiColor::Black);
    let drawn = code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
    drawn.lines().map(|line| paint(style, line) + "\n").collect()
}

fn pair_agent(
    ui: &Ui,
    postbox: &Postbox,
    name: Option<String>,
    running: Option<Running>,
) -> Result<()> {
    let admitted = postbox.admit(DeviceKind::Agent, name.as_deref().unwrap_or("Agent"), None)?;
    let url = running.as_ref().map(|it| it.public_url.as_ref().unwrap_or(&it.url));
    let diagnostics = Vec::from_iter(match &running {
        Some(running) => unreachable(postbox, running),
        None => Some(
            Diagnostic::warning("server_not_running", "inbox", "the inbox is not running")
                .hint("start it with `pappra postbox serve`, which prints the URL to use"),
        ),
    });
    let result = json!({
        "token": admitted.token,
        "url": url,
        "device": admitted.device,
        "diagnostics": diagnostics,
    });
    ui.show(&result, &diagnostics, || {
        let url = url.map_or(String::new(), |url| format!("export PAPPRA_POSTBOX_URL={url}\n"));
        let advice = paint(DIM, "# Set these where the agent runs. The token is not shown again");
        format!("{advice}\n{url}export PAPPRA_POSTBOX_TOKEN={}\n", admitted.token)
    });
    Ok(())
}

fn unreachable(postbox: &Postbox, running: &Running) -> Option<Diagnostic> {
    let profile = postbox.profile();
    let hint = if profile.config.tailscale {
        "`pappra postbox stop`, then `pappra postbox serve`, shows what Tailscale needs".into()
    } else {
        let config = profile.config_path();
        format!(
            "put {{\"tailscale\": true}} or {{\"host\": \"0.0.0.0\"}} in {}, run `pappra postbox stop`, and pair again",
            config.display()
        )
    };
    let message = "only this machine can reach the inbox";
    let warning = Diagnostic::warning("inbox_local_only", "inbox", message).hint(hint);
    running.public_url.is_none().then_some(warning)
}

fn devices(ui: &Ui, postbox: &Postbox) -> Result<()> {
    let devices = postbox.devices()?;
    ui.show(&json!({ "devices": devices }), &[], || {
        if devices.is_empty() {
            return ui.advice("No device has a token; add one with `pappra postbox pair`") + "\n";
        }
        table(devices.iter().map(|device| {
            let seen = device.last_seen_at.map(Timestamp::ago);
            vec![
                device.device_id.clone(),
                paint(BOLD, one_line(&device.name)),
                device.kind.as_str().into(),
                paint(DIM, seen.map_or("never used".into(), |ago| format!("used {ago}"))),
                if device.notified { "gets notifications" } else { "" }.into(),
            ]
        }))
    });
    Ok(())
}
