//! A model provider's error, in words. Hosts pass on the status and the JSON body as they got them.

use serde_json::{Deserializer, Value};

pub fn in_words(error: &str) -> String {
    let Some(start) = error.find('{') else { return error.into() };
    let body = Deserializer::from_str(&error[start..]).into_iter::<Value>().next();
    let Some(Ok(body)) = body else { return error.into() };
    let status = error[..start].split(|c: char| !c.is_ascii_digit()).find(|it| it.len() == 3);
    let status = status.map_or(String::new(), |status| format!(" ({status})"));
    match message_in(&body) {
        Some(message) => format!("the model failed{status}: {message}"),
        None => format!("the model failed{status}"),
    }
}

/// A gateway puts the provider's whole body in its own message.
fn message_in(body: &Value) -> Option<String> {
    match body {
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ Value::Object(_)) => message_in(&inner),
            _ => Some(text.clone()),
        },
        Value::Object(fields) => ["message", "error", "detail", "data"]
            .iter()
            .find_map(|it| message_in(fields.get(*it)?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_gives_way_to_its_message() {
        for (error, expected) in [
            (
                r#"API Error: 400 {"type":"error","error":{"type":"x","message":"Too long"}} (r-1)"#,
                "the model failed (400): Too long",
            ),
            (
                r#"{"error":{"message":"{\"error\":{\"message\":\"No quota\"}}"}}"#,
                "the model failed: No quota",
            ),
            (r#"503 {"code":7}"#, "the model failed (503)"),
            ("expected { here", "expected { here"),
        ] {
            assert_eq!(in_words(error), expected);
        }
    }
}
