//! `pappra postbox serve`, `open`, `stop`, `pair`, `devices` and `revoke`.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use pappra_app::Empty;
use pappra_app::postbox::inbox::{self, PairRequest, RevokeRequest};
use pappra_base::text::one_line;
use pappra_base::{Code, Error, Result, Timestamp};
use pappra_postbox::access::INVITATION_LIFE;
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
    match command {
        InboxCommand::Serve(args) => serve(ui, args)?,
        InboxCommand::Open { no_browser } => open(ui, no_browser)?,
        InboxCommand::Stop => stop(ui)?,
        InboxCommand::Pair { agent: true, name } => pair_agent(ui, PairRequest { name })?,
        InboxCommand::Pair { agent: false, name } => pair(ui, PairRequest { name })?,
        InboxCommand::Devices => devices(ui)?,
        InboxCommand::Revoke { device } => revoke(ui, RevokeRequest { device })?,
    }
    Ok(0)
}

fn serve(ui: &Ui, args: ServeArgs) -> Result<()> {
    let mut profile = Profile::resolve(&ui.context, ProfileChoice::default())?;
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
            ui.advice(format!("Other devices reach it at {url}, after `pappra postbox pair`"))
                + "\n"
        });
        let link = paint(BOLD, &link);
        format!("The inbox is at {link}\n{elsewhere}{}\n", paint(DIM, "Ctrl-C stops it"))
    });
    server.run()
}

fn parse_period(period: &str) -> Result<Duration> {
    let span = period.trim().parse::<Span>();
    let signed: Option<SignedDuration> =
        span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())).ok();
    signed.and_then(|signed| signed.try_into().ok()).ok_or_else(|| {
        Error::invalid(Code::PeriodInvalid, format!("`{period}` is not a period"))
            .hint("give a whole number and s, m, h or d, such as 12h")
    })
}

fn open(ui: &Ui, no_browser: bool) -> Result<()> {
    let invitation = inbox::open(&ui.context, Empty {})?;
    let opened = !no_browser && opener::open_browser(&invitation.link).is_ok();
    let mut result = json!(invitation);
    result["opened"] = opened.into();
    ui.show(&result, &[], || {
        let verb = if opened { "Opening" } else { "Open" };
        format!("{verb} {}\n{}\n", paint(BOLD, &invitation.link), paint(DIM, link_terms()))
    });
    Ok(())
}

fn link_terms() -> String {
    format!("The link works once, within {} minutes", INVITATION_LIFE.as_secs() / 60)
}

fn stop(ui: &Ui) -> Result<()> {
    let stopped = inbox::stop(&ui.context, Empty {})?;
    ui.show(&stopped, &[], || match &stopped.url {
        Some(url) => format!("Stopped the inbox at {url}\n"),
        None => "The inbox is not running\n".into(),
    });
    Ok(())
}

fn pair(ui: &Ui, request: PairRequest) -> Result<()> {
    let invitation = inbox::pair(&ui.context, request)?;
    ui.show(&invitation, &invitation.diagnostics, || {
        format!(
            "{}\nScan this, or open {}\nIn the installed app, type {}\n{}\n",
            qr_code(&invitation.link),
            paint(BOLD, &invitation.link),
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

fn pair_agent(ui: &Ui, request: PairRequest) -> Result<()> {
    let agent = inbox::pair_agent(&ui.context, request)?;
    ui.show(&agent, &agent.diagnostics, || {
        let url = agent
            .url
            .as_ref()
            .map_or(String::new(), |url| format!("export PAPPRA_POSTBOX_URL={url}\n"));
        let advice = paint(DIM, "# Set these where the agent runs. The token is not shown again");
        format!("{advice}\n{url}export PAPPRA_POSTBOX_TOKEN={}\n", agent.token)
    });
    Ok(())
}

fn revoke(ui: &Ui, request: RevokeRequest) -> Result<()> {
    let revoked = inbox::revoke(&ui.context, request)?;
    let device = &revoked.device;
    ui.show(&revoked, &[], || {
        format!("Revoked {} ({})\n", one_line(&device.name), device.device_id)
    });
    Ok(())
}

fn devices(ui: &Ui) -> Result<()> {
    let list = inbox::devices(&ui.context, Empty {})?;
    let devices = &list.devices;
    ui.show(&list, &[], || {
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
