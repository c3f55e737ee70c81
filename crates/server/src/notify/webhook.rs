//! One JSON post for new questions, which Slack and ntfy both understand.

use pappra_base::{Code, Error};
use serde_json::json;

use super::{Message, SendFailure, client_config};
use crate::app::App;

/// The user chose `url`, so it may be private. It may hold a secret, so no error repeats it.
pub fn send(app: &App, url: &str, message: &Message) -> Result<(), SendFailure> {
    let client: ureq::Agent = client_config().build().into();
    let inbox = app.running.public_url.as_ref().unwrap_or(&app.running.url);
    let link = format!("{inbox}/q/{}", message.question_id);
    // In Slack's `text`, a project named `<!channel>` would call everyone.
    let escaped = message.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut body = json!(message);
    body["message"] = json!(message.text);
    body["text"] = json!(format!("{escaped}: {link}"));
    body["url"] = json!(link);
    let sent = client
        .post(url)
        .header("content-type", "application/json")
        // These make ntfy show one field of the body.
        .header("x-template", "yes")
        .header("x-message", "{{.message}}")
        .header("x-click", &link)
        .send(body.to_string());
    sent.map(drop).map_err(|cause| {
        let reason = cause.to_string().replace(url, "its URL");
        let message = format!("cannot post to the webhook: {reason}");
        SendFailure::of(&cause, Error::unavailable(Code::WebhookFailed, message))
    })
}
