//! Calls to an inbox on another machine.
//!
//! Invariant: a write keeps its call id until its reply has arrived, across retries and across
//! processes. The server replies to a known id as it did the first time.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use backon::{BlockingRetryable, ExponentialBuilder};
use pappra_base::files::{self, Access};
use pappra_base::{
    Advice, Code, Context, Digest, Error, Result, Status, Timestamp, Uuid, json, text,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ureq::tls::TlsConfig;
use url::Url;

use crate::agent::{Agent, Call, CallEffect, Envelope};
use crate::{CLIENT_PROTOCOL_HEADER, PROTOCOL_HEADER, PROTOCOL_VERSION, Profile, limits};

const CONNECT_TIME: Duration = Duration::from_secs(3);
/// How long a reply may take to begin. A dead connection gives no error.
const REPLY_TIME: Duration = Duration::from_secs(5);
const TRANSFER_TIME: Duration = Duration::from_secs(60);
const RETRY_FOR: Duration = Duration::from_secs(8);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// One process may serve many sessions.
const IDLE_CONNECTIONS: usize = 32;
const REPLY_BYTES: u64 = 256 << 20;
const CANCEL_CHECK: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(20);

/// Shared, so that calls reuse connections. It follows no redirect and reads no proxy variable.
static HTTP: LazyLock<ureq::Agent> = LazyLock::new(|| {
    let config = ureq::Agent::config_builder()
        .tls_config(tls_config())
        .proxy(None)
        .max_redirects(0)
        .max_idle_connections(IDLE_CONNECTIONS)
        .max_idle_connections_per_host(IDLE_CONNECTIONS)
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_TIME))
        .timeout_send_body(Some(TRANSFER_TIME))
        .timeout_recv_body(Some(TRANSFER_TIME));
    config.build().into()
});

pub fn tls_config() -> TlsConfig {
    #[expect(
        deprecated,
        reason = "the post-quantum provider is far larger and harder to cross-build"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder().unversioned_rustls_crypto_provider(provider).build()
}

#[derive(Clone)]
pub(crate) struct Remote {
    url: String,
    token: String,
    unconfirmed: PathBuf,
    /// No new try begins after this long.
    pub retry_for: Duration,
}

/// An [`Error`] that can be read back.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SerializedError {
    status: Status,
    code: String,
    message: String,
    next_action: Option<Advice>,
}

impl Remote {
    pub fn of(profile: &Profile) -> Result<Option<Self>> {
        let Some(url) = &profile.config.server_url else { return Ok(None) };
        if !Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(Error::invalid(
                Code::SettingInvalid,
                format!("`{}` is not an http or https URL", text::clip(url, 200)),
            )
            .hint("correct PAPPRA_POSTBOX_URL, or `serverUrl` in the profile's config.json"));
        }
        let token = profile
            .config
            .token
            .clone()
            .filter(|it| it.bytes().all(|byte| byte.is_ascii_graphic()));
        let token = token.ok_or_else(|| {
            Error::invalid(Code::PostboxTokenMissing, format!("there is no token for {url}"))
                .hint("set PAPPRA_POSTBOX_TOKEN to what `pappra postbox pair --agent` prints on that machine")
        })?;
        Ok(Some(Self {
            url: url.trim_end_matches('/').into(),
            token,
            unconfirmed: profile.dir.join("unconfirmed"),
            retry_for: RETRY_FOR,
        }))
    }

    pub fn call<C: Call>(
        &self,
        context: &Context,
        agent: &Agent,
        sent_at: Timestamp,
        call: &C,
    ) -> Result<C::Reply> {
        let input = serde_json::to_value(call).unwrap_or_default();
        let mut call_id = Uuid::random();
        let mut note = None;
        if call.effect() == CallEffect::Mutating {
            files::remove_older_than(&self.unconfirmed, limits::RECEIPT_FOR)?;
            let path = self
                .unconfirmed
                .join(Digest::of(format!("{} {:?} {input}", self.url, agent.owner)).hex());
            match files::read(&path, 64)?
                .and_then(|bytes| String::from_utf8(bytes).ok()?.parse().ok())
            {
                Some(earlier) => call_id = earlier,
                None => files::write(&path, call_id.to_string().as_bytes(), Access::Private)?,
            }
            note = Some(path);
        }
        let envelope =
            Envelope { call_id, sent_at, name: C::NAME.into(), agent: agent.clone(), input };
        let started = Instant::now();
        let pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_factor(1.5)
            .without_max_times();
        let mut is_retry = false;
        let send = || {
            // A pause ends early when the context does.
            if std::mem::replace(&mut is_retry, true) {
                context.check()?;
            }
            self.post(context, "call", &envelope, Duration::ZERO)
        };
        let reply = send
            .retry(pauses)
            .when(|problem| is_unreachable(problem) && started.elapsed() < self.retry_for)
            .sleep({
                let context = context.clone();
                move |time| _ = pause(&context, time)
            })
            .call();
        let is_in_doubt = |problem: &Error| {
            is_unreachable(problem) || matches!(problem.status, Status::Timeout | Status::Cancelled)
        };
        if let Some(note) = note
            && !reply.as_ref().is_err_and(is_in_doubt)
        {
            _ = files::remove(&note);
        }
        reply
    }

    /// One try. The server may hold it for `held` before it replies.
    pub fn post<T: DeserializeOwned>(
        &self,
        context: &Context,
        route: &str,
        body: &impl Serialize,
        held: Duration,
    ) -> Result<T> {
        let remote = self.clone();
        let url = format!("{}/api/agent/{route}", self.url);
        let body = json_bytes(body);
        pappra_base::limits::at_most("the request", body.len(), limits::CALL_BYTES, "bytes")?;
        // On a thread of its own, since a blocked socket cannot be cancelled.
        let (done, reply) = mpsc::channel();
        std::thread::spawn(move || done.send(remote.exchange(&url, &body, held)));
        loop {
            match reply.recv_timeout(CANCEL_CHECK) {
                Ok(reply) => return json::convert(reply?, "the server's reply"),
                Err(mpsc::RecvTimeoutError::Timeout) => context.check()?,
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(self.unreachable("the request failed"));
                }
            }
        }
    }

    fn exchange(&self, url: &str, body: &[u8], held: Duration) -> Result<Value> {
        let request =
            HTTP.post(url).config().timeout_recv_response(Some(held + REPLY_TIME)).build();
        let mut response = request
            .header("authorization", format!("Bearer {}", self.token))
            .header(CLIENT_PROTOCOL_HEADER, PROTOCOL_VERSION)
            .content_type("application/json")
            .send(body)
            .map_err(|cause| self.unreachable(cause))?;
        let bytes = response
            .body_mut()
            .with_config()
            .limit(REPLY_BYTES)
            .read_to_vec()
            .map_err(|cause| self.unreachable(cause))?;
        match response
            .headers()
            .get(PROTOCOL_HEADER)
            .map(|it| String::from_utf8_lossy(it.as_bytes()))
        {
            Some(version) if version == PROTOCOL_VERSION => {}
            Some(version) => {
                let message = format!(
                    "{} speaks protocol {}, and this Pappra {PROTOCOL_VERSION}",
                    self.url,
                    text::clip(&version, 20)
                );
                return Err(Error::unavailable(Code::ProtocolMismatch, message)
                    .hint("upgrade the older of the two"));
            }
            None => {
                return Err(
                    self.unreachable(format!("something else replied with {}", response.status()))
                );
            }
        }
        let mut reply: Value =
            serde_json::from_slice(&bytes).map_err(|cause| self.unreachable(cause))?;
        match response.status().is_success() {
            true => Ok(reply["reply"].take()),
            false => Err(json::convert::<SerializedError>(reply, "the server's reply")?.into()),
        }
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> Error {
        Error::unavailable(
            Code::PostboxUnreachable,
            format!("cannot reach the postbox at {}: {cause}", self.url),
        )
        .hint("try again later with the same input, which will not be stored twice")
    }
}

pub(crate) fn is_unreachable(problem: &Error) -> bool {
    problem.code == Code::PostboxUnreachable
}

pub(crate) fn pause(context: &Context, time: Duration) -> Result<()> {
    let until = Instant::now() + time;
    while Instant::now() < until {
        context.check()?;
        std::thread::sleep(POLL);
    }
    Ok(())
}

fn json_bytes(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

impl From<Error> for SerializedError {
    fn from(Error { status, code, message, next_action, .. }: Error) -> Self {
        Self { status, code: code.to_string(), message, next_action }
    }
}

impl From<SerializedError> for Error {
    fn from(SerializedError { status, code, message, next_action }: SerializedError) -> Self {
        // A newer inbox may have more codes.
        let code = code.parse().unwrap_or(Code::PostboxRefused);
        Self { next_action, ..Self::new(status, code, text::clip(&message, 2000)) }
    }
}
