//! Reads a tool's arguments as the model meant them.
//!
//! Models fill optional arguments with empty values, and send lists and booleans as JSON text.

use serde_json::Value;

/// `schema` says what `value` should be. Without one, only what is plainly empty is dropped.
pub fn tidy(value: &mut Value, schema: &Value) {
    if let Value::String(text) = value
        && let Some(meant) = meant_by(text, schema)
    {
        *value = meant;
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| tidy(item, &schema["items"]));
            items.retain(|item| !is_empty(item));
        }
        Value::Object(fields) => fields.retain(|name, field| {
            tidy(field, &schema["properties"][name]);
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|names| names.contains(&name.as_str().into()));
            is_required || !is_empty(field)
        }),
        _ => {}
    }
}

/// `None` if the text is just that.
fn meant_by(text: &str, schema: &Value) -> Option<Value> {
    let parsed = serde_json::from_str::<Value>(text).ok();
    match (schema["type"].as_str()?, parsed) {
        ("string", _) => None,
        (_, Some(Value::Null)) => Some(Value::Null),
        ("array", Some(list @ Value::Array(_))) => Some(list),
        // One item, without its list.
        ("array", _) => Some(Value::Array(vec![text.into()])),
        ("boolean", None) => text.trim().to_lowercase().parse().ok().map(Value::Bool),
        (_, parsed) => parsed,
    }
}

/// No tool has a use for the number 0 that differs from leaving it out.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(_) => false,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn junk_is_dropped_and_json_text_is_read() {
        let list = json!({ "type": "array", "items": { "type": "string" } });
        let schema = json!({ "properties": {
            "plan": list, "retract": list, "notes": list, "one": list,
            "limit": { "type": "integer" }, "offset": { "type": "integer" },
            "full": { "type": "boolean" }, "query": { "type": "string" },
        } });
        let mut input = json!({
            "plan": [], "retract": [""], "notes": "[\"x\", \" \"]", "one": "[1] is first",
            "limit": 0, "offset": "20", "full": "False", "query": "[0]", "unknown": null,
        });
        tidy(&mut input, &schema);
        let meant = json!({ "notes": ["x"], "one": ["[1] is first"], "offset": 20, "full": false, "query": "[0]" });
        assert_eq!(input, meant);
    }
}
