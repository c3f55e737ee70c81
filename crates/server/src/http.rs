//! Requests and replies as JSON, in the shapes that every front end uses.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use pappra_base::{Code, Error, Status, json};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

const KEEPALIVE: Duration = Duration::from_secs(15);

pub type Outcome<T> = Result<Done<T>, Failure>;

/// An object, to which `"ok": true` is added.
pub struct Done<T>(pub T);

#[derive(Serialize)]
struct Envelope<T> {
    ok: bool,
    #[serde(flatten)]
    body: T,
}

impl<T: Serialize> IntoResponse for Done<T> {
    fn into_response(self) -> Response {
        axum::Json(Envelope { ok: true, body: self.0 }).into_response()
    }
}

pub struct Failure(Box<FailureBody>);

#[derive(Serialize)]
struct FailureBody {
    #[serde(skip)]
    http_status: StatusCode,
    #[serde(flatten)]
    error: Error,
    #[serde(flatten)]
    extra: Map<String, Value>,
}

impl Failure {
    pub fn new(http_status: StatusCode, error: Error) -> Self {
        Self(Box::new(FailureBody { http_status, error, extra: Map::new() }))
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.0.extra.insert(key.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let http_status = match error.status {
            Status::Invalid | Status::NeedsInput => StatusCode::BAD_REQUEST,
            Status::NotFound => StatusCode::NOT_FOUND,
            Status::Conflict => StatusCode::CONFLICT,
            Status::Unsupported => StatusCode::UNPROCESSABLE_ENTITY,
            Status::Failed => StatusCode::INTERNAL_SERVER_ERROR,
            Status::Timeout => StatusCode::GATEWAY_TIMEOUT,
            Status::Unavailable | Status::Cancelled => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(http_status, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0.http_status, axum::Json(Envelope { ok: false, body: self.0 })).into_response()
    }
}

/// A JSON body within the route's limit. An empty one is `{}`.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failure> {
        const SOURCE: &str = "the body";
        let bytes = Bytes::from_request(request, state).await.map_err(|refusal| {
            let error = if refusal.status() == StatusCode::PAYLOAD_TOO_LARGE {
                Error::invalid(Code::BodyTooLarge, "the body is over this route's limit")
                    .hint("send less")
            } else {
                Error::invalid(Code::BodyUnreadable, "the body broke off").hint("send it again")
            };
            Failure::new(refusal.status(), error)
        })?;
        let value = if bytes.is_empty() { Map::new().into() } else { json::parse(&bytes, SOURCE)? };
        Ok(Self(json::convert(value, SOURCE)?))
    }
}

/// The query string.
pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        match axum::extract::Query::try_from_uri(&parts.uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(refusal) => Err(Error::invalid(Code::QueryInvalid, refusal.body_text())
                .hint("correct that value, then try again")
                .into()),
        }
    }
}

pub fn event(data: &impl Serialize) -> Event {
    Event::default().json_data(data).expect("our types have string keys")
}

/// Server-sent events. The guard ends them when the device is revoked or the server stops.
pub fn events(stream: impl Stream<Item = Event> + Send + 'static) -> Response {
    let sse = Sse::new(stream.map(Ok::<_, Infallible>));
    // nginx would hold events back to fill its buffer.
    ([("x-accel-buffering", "no")], sse.keep_alive(KeepAlive::new().interval(KEEPALIVE)))
        .into_response()
}
