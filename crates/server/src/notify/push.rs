//! Web Push: encrypted for the browser (RFC 8291) and signed by this inbox (RFC 8292).

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use pappra_base::{Code, Context, Error, PACKAGE_NAME, Result, Timestamp};
use pappra_postbox::Postbox;
use pappra_postbox::access::Subscription;
use serde_json::json;
use ureq::unversioned::transport::DefaultConnector;
use url::Url;
use web_push_native::p256::PublicKey;
use web_push_native::p256::ecdsa::signature::Signer;
use web_push_native::p256::ecdsa::{Signature, SigningKey};
use web_push_native::p256::elliptic_curve::rand_core::OsRng;

use super::public::{PublicResolver, may_be_public};
use super::{Message, SendFailure, client_config};
use crate::address::origin_of;
use crate::app::App;

/// Names one origin that may get pushes although it is not public HTTPS.
const TRUSTED_ORIGIN: &str = "PAPPRA_POSTBOX_PUSH_ORIGIN";
const ENDPOINT_BYTES: usize = 2048;
/// How long a service keeps a message for a phone that is off.
const KEEP_SECONDS: u32 = 24 * 3600;
const SIGNATURE_SECONDS: i64 = 3600;

/// Every push makes the browser show a notification: Firefox and Safari end a subscription whose
/// pushes show nothing. There is no `Topic` header, which Apple's service may refuse.
pub fn send(app: &App, subscription: &Subscription, message: &Message) -> Result<(), SendFailure> {
    let recipient = Recipient::new(&app.context, subscription).map_err(SendFailure::Refused)?;
    let key = Key::load(&app.postbox).map_err(SendFailure::Outage)?;
    let failed = |cause: &dyn std::fmt::Display| {
        let message = format!("cannot push to {}: {cause}", recipient.origin);
        Error::unavailable(Code::PushFailed, message)
    };
    // A proxy would resolve the name where we cannot check it.
    let config = client_config().proxy(None).build();
    let client = if recipient.is_trusted {
        config.into()
    } else {
        ureq::Agent::with_parts(config, DefaultConnector::new(), PublicResolver::default())
    };
    let plain = json!(message).to_string().into_bytes();
    let body = web_push_native::encrypt(plain, &recipient.key, &recipient.auth.into())
        .map_err(|cause| SendFailure::Refused(failed(&cause)))?;
    let sent = client
        .post(recipient.endpoint.as_str())
        .header("authorization", key.authorization(&recipient.origin))
        .header("content-encoding", "aes128gcm")
        .header("content-type", "application/octet-stream")
        .header("ttl", KEEP_SECONDS)
        .header("urgency", "high")
        .send(&body);
    match sent {
        Ok(_) => Ok(()),
        // The subscription has ended. The device is still to be told, if it makes another.
        Err(cause @ ureq::Error::StatusCode(404 | 410)) => {
            app.postbox.unsubscribe(&subscription.endpoint).map_err(SendFailure::Outage)?;
            Err(SendFailure::Outage(failed(&cause)))
        }
        Err(cause) => Err(SendFailure::of(&cause, failed(&cause))),
    }
}

/// A subscription that may be pushed to.
pub struct Recipient {
    endpoint: Url,
    origin: String,
    is_trusted: bool,
    key: PublicKey,
    auth: [u8; 16],
}

impl Recipient {
    pub fn new(context: &Context, subscription: &Subscription) -> Result<Self> {
        let refused = || {
            Error::invalid(Code::PushEndpointRefused, "pushes go only to public HTTPS endpoints")
                .hint("subscribe from a browser that uses its maker's push service")
        };
        let endpoint = Url::parse(&subscription.endpoint).map_err(|_| refused())?;
        let origin = origin_of(&endpoint);
        let trusted = context.env.get(TRUSTED_ORIGIN);
        let is_trusted = trusted.is_some_and(|trusted| trusted.trim_end_matches('/') == origin);
        if subscription.endpoint.len() > ENDPOINT_BYTES || !(is_trusted || may_be_public(&endpoint))
        {
            return Err(refused());
        }
        let decode = |text: &str| BASE64.decode(text.trim_end_matches('=')).ok();
        let key = decode(&subscription.p256dh).and_then(|b| PublicKey::from_sec1_bytes(&b).ok());
        let auth = decode(&subscription.auth).and_then(|bytes| bytes.try_into().ok());
        let (key, auth) = key.zip(auth).ok_or_else(|| {
            Error::invalid(Code::PushKeysInvalid, "`keys` is not a P-256 key and a 16-byte secret")
                .hint("send the browser's subscription as it is")
        })?;
        Ok(Self { endpoint, origin, is_trusted, key, auth })
    }
}

/// This inbox's VAPID key.
pub struct Key(SigningKey);

impl Key {
    pub fn load(postbox: &Postbox) -> Result<Self> {
        let secret = postbox.push_key(|| SigningKey::random(&mut OsRng).to_bytes().to_vec())?;
        SigningKey::from_slice(&secret)
            .map(Self)
            .map_err(|_| Error::failed(Code::PushKeyDamaged, "the stored push key is damaged"))
    }

    pub fn public(&self) -> String {
        BASE64.encode(self.0.verifying_key().to_encoded_point(false))
    }

    /// `web-push-native` can sign too, but leaves the port out of the audience, which must be the whole origin.
    fn authorization(&self, audience: &str) -> String {
        let claims = json!({
            "aud": audience,
            "exp": Timestamp::now().millis() / 1000 + SIGNATURE_SECONDS,
            // Services want a contact, and the user's own is none of their business.
            "sub": format!("https://www.npmjs.com/package/{PACKAGE_NAME}"),
        });
        let parts = [json!({ "typ": "JWT", "alg": "ES256" }), claims];
        let signed = parts.map(|part| BASE64.encode(part.to_string())).join(".");
        let signature: Signature = self.0.sign(signed.as_bytes());
        format!("vapid t={signed}.{}, k={}", BASE64.encode(signature.to_bytes()), self.public())
    }
}
