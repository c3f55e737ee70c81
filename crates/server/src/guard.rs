//! What a request passes before its route runs: Host, Origin, protocol, then token.
//!
//! Tokens travel only in `Authorization`. A cookie would also go to every other port of this
//! machine, and so to any development server that an agent starts.

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use pappra_base::{Code, Digest, Error, Status, text};
use pappra_postbox::access::DeviceKind;
use pappra_postbox::{Actor, CLIENT_PROTOCOL_HEADER, PROTOCOL_HEADER, PROTOCOL_VERSION};

use crate::app::{self, App};
use crate::http::Failure;

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// Who may call a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Anyone,
    /// A person, or the holder of an unspent pairing code.
    Invited,
    Person,
    Agent,
}

/// Who is calling. Routes for [`Audience::Person`] and [`Audience::Agent`] can extract it.
#[derive(Clone)]
pub struct Authenticated {
    /// `None` for the token that `serve` printed.
    pub device_id: Option<String>,
    pub name: String,
    pub is_agent: bool,
}

impl Authenticated {
    pub fn into_actor(self) -> Actor {
        Actor::Person { device: self.name, device_id: self.device_id }
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Authenticated {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        parts.extensions.get().cloned().ok_or_else(unknown_token)
    }
}

/// Middleware for every request, also to unknown paths.
pub async fn check_origin_and_add_headers(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match check_origin(&app, request.headers()) {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    let is_unauthorized = response.status() == StatusCode::UNAUTHORIZED;
    let headers = response.headers_mut();
    let defaults = [
        ("cache-control", "no-store"),
        ("content-security-policy", PAGE_POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "same-origin"),
        ("x-content-type-options", "nosniff"),
        (PROTOCOL_HEADER, PROTOCOL_VERSION),
    ];
    let challenge = is_unauthorized.then_some(("www-authenticate", "Bearer"));
    for (name, value) in defaults.into_iter().chain(challenge) {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Middleware for each route. A call that is still open ends when its device is revoked.
pub async fn authorize(
    State((app, audience)): State<(App, Audience)>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    if audience == Audience::Anyone {
        return Ok(next.run(request).await);
    }
    check_protocol(request.headers())?;
    let token = bearer(request.headers()).ok_or_else(unknown_token)?;
    let Some(visitor) = identify(&app, token.clone()).await? else {
        let (is_invited, was_revoked) = app
            .blocking(move |app| {
                Ok((app.postbox.is_invited(&token)?, app.postbox.was_revoked(&token)?))
            })
            .await?;
        if is_invited && audience == Audience::Invited {
            return Ok(next.run(request).await);
        }
        return Err(if was_revoked { revoked_token() } else { unknown_token() });
    };
    if visitor.is_agent != (audience == Audience::Agent) {
        let needed = if visitor.is_agent { "a person's" } else { "an agent's" };
        let error =
            Error::invalid(Code::ForbiddenToken, format!("this route needs {needed} token"));
        return Err(Failure::new(StatusCode::FORBIDDEN, error));
    }

    let mut cut_off = Box::pin(revoked_or_stopped(app, visitor.device_id.clone()));
    request.extensions_mut().insert(visitor);
    let response = tokio::select! {
        biased;
        response = next.run(request) => response,
        failure = &mut cut_off => return Err(failure),
    };
    let kind = response.headers().get(header::CONTENT_TYPE);
    if kind.is_none_or(|kind| kind != "text/event-stream") {
        return Ok(response);
    }
    Ok(response.map(|body| Body::from_stream(body.into_data_stream().take_until(cut_off))))
}

pub fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
}

pub fn unknown_token() -> Failure {
    let error = Error::invalid(Code::Unauthorized, "the token is missing, unknown or revoked")
        .hint("get one with `pappra postbox open` or `pappra postbox pair` where the inbox runs");
    Failure::new(StatusCode::UNAUTHORIZED, error)
}

fn revoked_token() -> Failure {
    unknown_token().with("revoked", true)
}

async fn identify(app: &App, token: String) -> pappra_base::Result<Option<Authenticated>> {
    if Digest::of(&token) == app.token_digest {
        let name = "the server's token".into();
        return Ok(Some(Authenticated { device_id: None, name, is_agent: false }));
    }
    let device = app.blocking(move |app| app.postbox.authenticate(&token)).await?;
    Ok(device.map(|device| Authenticated {
        is_agent: device.kind == DeviceKind::Agent,
        device_id: Some(device.device_id),
        name: device.name,
    }))
}

async fn revoked_or_stopped(app: App, device_id: Option<String>) -> Failure {
    let mut revoked = app.revoked.subscribe();
    let revocation = revoked.wait_for(|ids| device_id.as_ref().is_some_and(|id| ids.contains(id)));
    tokio::select! {
        () = async { _ = revocation.await } => revoked_token(),
        () = app.stopped() => app::stopping().into(),
    }
}

fn check_origin(app: &App, headers: &HeaderMap) -> Result<(), Failure> {
    let read = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = read(header::HOST).unwrap_or_default();
    let error = if !app.address.answers_to(host) {
        let message = format!("the inbox does not answer to `{}`", text::clip(host, 200));
        Error::invalid(Code::ForbiddenHost, message)
            .hint("if that name is yours, give it to the server with --public-url")
    } else if read(header::ORIGIN).is_some_and(|origin| !app.address.is_own_origin(origin, host)) {
        Error::invalid(Code::ForbiddenOrigin, "pages from other origins cannot use the inbox")
    } else {
        return Ok(());
    };
    Err(Failure::new(StatusCode::FORBIDDEN, error))
}

fn check_protocol(headers: &HeaderMap) -> Result<(), Failure> {
    match headers.get(CLIENT_PROTOCOL_HEADER) {
        Some(theirs) if theirs != PROTOCOL_VERSION => {
            let theirs = text::clip(theirs.to_str().unwrap_or_default(), 40);
            let message =
                format!("the inbox speaks protocol {PROTOCOL_VERSION}, and this client {theirs}");
            let error = Error::new(Status::Unsupported, Code::ProtocolMismatch, message)
                .hint("run the same version of Pappra on both sides");
            Err(Failure::new(StatusCode::UPGRADE_REQUIRED, error))
        }
        _ => Ok(()),
    }
}
