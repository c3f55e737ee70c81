//! The web inbox's server and its devices, from this machine. No tool leads here.

use pappra_base::{Code, Context, Diagnostic, Error, Result, Timestamp};
use pappra_postbox::access::{Device, DeviceKind};
use pappra_postbox::server::{self, ServerInfo};
use pappra_postbox::{Postbox, Profile, ProfileChoice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Empty;

/// A link that lets one browser in.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxLink {
    pub url: String,
    pub link: String,
    /// What the link holds, to type in by hand.
    pub code: String,
    pub expires_at: Timestamp,
    pub diagnostics: Vec<Diagnostic>,
}

/// Starts the server if need be, and gives a link for a browser on this machine.
pub fn open(context: &Context, _: Empty) -> Result<InboxLink> {
    let inbox = LocalInbox::find(context)?;
    inbox.require_in_use()?;
    let running = server::ensure(context, inbox.postbox.profile())?;
    let invitation = inbox.postbox.invite(DeviceKind::Browser, None)?;
    Ok(InboxLink {
        link: format!("{}/#token={}", running.url, invitation.code),
        url: running.url,
        code: invitation.code,
        expires_at: invitation.expires_at,
        diagnostics: Vec::new(),
    })
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "InboxPairRequest")]
pub struct PairRequest {
    /// What to call it in the list of devices and in the history.
    pub name: Option<String>,
}

/// Starts the server if need be, and gives a link for another device.
pub fn pair(context: &Context, request: PairRequest) -> Result<InboxLink> {
    let inbox = LocalInbox::find(context)?;
    inbox.require_in_use()?;
    let invitation = inbox.postbox.invite(DeviceKind::Paired, request.name.as_deref())?;
    let running = server::ensure(context, inbox.postbox.profile())?;
    let diagnostics = Vec::from_iter(inbox.local_only_warning(&running));
    let url = running.public_url.unwrap_or(running.url);
    Ok(InboxLink {
        link: format!("{url}/#token={}", invitation.code),
        url,
        code: invitation.code,
        expires_at: invitation.expires_at,
        diagnostics,
    })
}

#[derive(Serialize, JsonSchema)]
pub struct AgentToken {
    /// It can ask, but never answer. It is not shown again.
    pub token: String,
    /// Null while the server is not running.
    pub url: Option<String>,
    pub device: Device,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn pair_agent(context: &Context, request: PairRequest) -> Result<AgentToken> {
    let inbox = LocalInbox::find(context)?;
    inbox.require_in_use()?;
    let name = request.name.as_deref().unwrap_or("Agent");
    let admitted = inbox.postbox.admit(DeviceKind::Agent, name, None)?;
    let warning = match &inbox.running {
        Some(running) => inbox.local_only_warning(running),
        None => Some(
            Diagnostic::warning(Code::ServerNotRunning, "inbox", "the inbox is not running")
                .hint("start it with `pappra postbox serve`, which prints the URL to use"),
        ),
    };
    Ok(AgentToken {
        token: admitted.token,
        url: inbox.running.map(|running| running.public_url.unwrap_or(running.url)),
        device: admitted.device,
        diagnostics: Vec::from_iter(warning),
    })
}

#[derive(Serialize, JsonSchema)]
pub struct InboxStopped {
    /// False if it was not running.
    pub stopped: bool,
    pub url: Option<String>,
}

pub fn stop(context: &Context, _: Empty) -> Result<InboxStopped> {
    let LocalInbox { postbox, running } = LocalInbox::find(context)?;
    if let Some(running) = &running {
        running.stop(&postbox)?;
    }
    Ok(InboxStopped { stopped: running.is_some(), url: running.map(|running| running.url) })
}

#[derive(Serialize, JsonSchema)]
pub struct DeviceList {
    pub devices: Vec<Device>,
}

pub fn devices(context: &Context, _: Empty) -> Result<DeviceList> {
    Ok(DeviceList { devices: LocalInbox::find(context)?.postbox.devices()? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "InboxRevokeRequest")]
pub struct RevokeRequest {
    /// Its id or name.
    pub device: String,
}

#[derive(Serialize, JsonSchema)]
pub struct RevokedDevice {
    pub device: Device,
}

pub fn revoke(context: &Context, request: RevokeRequest) -> Result<RevokedDevice> {
    Ok(RevokedDevice { device: LocalInbox::find(context)?.postbox.revoke(&request.device)? })
}

struct LocalInbox {
    postbox: Postbox,
    running: Option<ServerInfo>,
}

impl LocalInbox {
    fn find(context: &Context) -> Result<Self> {
        let mut profile = Profile::resolve(context, ProfileChoice::default())?;
        let running = server::discover(&profile);
        // Tokens count only in the store that the server reads.
        if let Some(running) = &running {
            profile.database.clone_from(&running.database);
        }
        Ok(Self { postbox: Postbox::new(profile).within(context), running })
    }

    /// An inbox started here would never get the questions of a profile that sends them elsewhere.
    fn require_in_use(&self) -> Result<()> {
        if let Some(url) = &self.postbox.profile().config.server_url
            && self.running.is_none()
        {
            let message = format!("this profile's questions go to the inbox at {url}");
            return Err(Error::conflict(Code::InboxElsewhere, message)
                .hint("open that address, with a code from `pappra postbox pair` on its machine"));
        }
        Ok(())
    }

    fn local_only_warning(&self, running: &ServerInfo) -> Option<Diagnostic> {
        if running.public_url.is_some() {
            return None;
        }
        let profile = self.postbox.profile();
        let hint = if profile.config.tailscale {
            "`pappra postbox stop`, then `pappra postbox serve`, shows what Tailscale needs".into()
        } else {
            format!(
                "put {{\"tailscale\": true}} or {{\"host\": \"0.0.0.0\"}} in {}, run `pappra postbox stop`, and pair again",
                profile.config_path().display()
            )
        };
        let message = "only this machine can reach the inbox";
        Some(Diagnostic::warning(Code::InboxLocalOnly, "inbox", message).hint(hint))
    }
}
