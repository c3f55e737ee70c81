//! Pairing, the list of devices, and their push subscriptions.

use axum::extract::{Path, State};
use axum::http::HeaderMap;
use pappra_base::{Code, Error, Result};
use pappra_postbox::access::{Admitted, Device, DeviceKind, Subscription};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::App;
use crate::guard::{self, Authenticated};
use crate::http::{Body, Done, Failure, Outcome};
use crate::notify::push;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PairRequest {
    name: String,
    current_token: Option<String>,
}

/// Trades a pairing code, or the token that `serve` printed, for a device's own token.
pub async fn pair(
    State(app): State<App>,
    visitor: Result<Authenticated, Failure>,
    headers: HeaderMap,
    Body(request): Body<PairRequest>,
) -> Outcome<Admitted> {
    // A device cannot let another in, or revoking it would not be enough.
    let has_server_token = visitor.is_ok_and(|visitor| visitor.device_id.is_none());
    let code = guard::bearer(&headers).unwrap_or_default();
    let admitted = app.blocking(move |app| {
        let holds = request.current_token.as_deref();
        if has_server_token {
            return app.postbox.admit(DeviceKind::Browser, &request.name, holds).map(Some);
        }
        app.postbox.redeem(&code, &request.name, holds)
    });
    admitted.await?.map(Done).ok_or_else(guard::unknown_token)
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Devices {
    devices: Vec<Device>,
    current_device_id: Option<String>,
}

pub async fn list(State(app): State<App>, visitor: Authenticated) -> Outcome<Devices> {
    let devices = app.blocking(|app| app.postbox.devices()).await?;
    Ok(Done(Devices { devices, current_device_id: visitor.device_id }))
}

pub async fn revoke(State(app): State<App>, Path(id): Path<String>) -> Outcome<Value> {
    let device = app.blocking(move |app| app.postbox.revoke(&id)).await?;
    Ok(Done(json!({ "device": device })))
}

pub async fn push_config(State(app): State<App>) -> Outcome<Value> {
    let key = app.blocking(|app| push::Key::load(&app.postbox)).await?;
    Ok(Done(json!({ "publicKey": key.public() })))
}

/// What a browser's `PushSubscription.toJSON()` gives.
#[derive(Deserialize)]
pub struct SubscribeRequest {
    endpoint: String,
    keys: SubscriptionKeys,
}

#[derive(Deserialize)]
struct SubscriptionKeys {
    p256dh: String,
    auth: String,
}

pub async fn subscribe(
    State(app): State<App>,
    visitor: Authenticated,
    Body(SubscribeRequest { endpoint, keys }): Body<SubscribeRequest>,
) -> Outcome<Value> {
    let id = device_id(visitor)?;
    let subscription = Subscription { endpoint, p256dh: keys.p256dh, auth: keys.auth };
    push::Recipient::new(&app.context, &subscription)?;
    app.blocking(move |app| app.postbox.subscribe(&id, &subscription)).await?;
    Ok(Done(json!({})))
}

pub async fn unsubscribe(State(app): State<App>, visitor: Authenticated) -> Outcome<Value> {
    let id = device_id(visitor)?;
    app.blocking(move |app| app.postbox.unsubscribe(&id)).await?;
    Ok(Done(json!({})))
}

fn device_id(visitor: Authenticated) -> Result<String> {
    visitor.device_id.ok_or_else(|| {
        Error::invalid(Code::DeviceRequired, "the server's own token is not a device")
            .hint("trade it for a device's at /api/pair")
    })
}
