//! A tool's input schema, in the plain form that every model provider accepts.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

pub(super) fn of<Input: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().for_deserialize().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    let mut schema = generator.into_root_schema_for::<Input>().to_value();
    schema["type"] = "object".into();
    schema["properties"]["cwd"] = json!({ "type": "string", "description": "A directory in the checkout, if not the session's own" });
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.shift_remove("description");
    schema
}

/// An optional field is simply not required, and a choice of words is an `enum`.
fn simplify(schema: &mut Schema) {
    let Some(fields) = schema.as_object_mut() else { return };
    if let Some(Value::Array(mut choices)) = fields.shift_remove("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        for (key, value) in choices.iter().take(1).filter_map(Value::as_object).flatten() {
            fields.entry(key).or_insert(value.clone());
        }
    }
    if let Some(Value::Array(choices)) = fields.shift_remove("oneOf") {
        let words = choices
            .iter()
            .flat_map(|it| it["enum"].as_array().into_iter().flatten().chain(it.get("const")));
        fields.insert("enum".into(), words.cloned().collect());
        fields.insert("type".into(), "string".into());
    }
    if let Some(Value::Array(types)) = fields.get("type") {
        let only = types.iter().find(|it| *it != "null").cloned().unwrap_or_default();
        fields.insert("type".into(), only);
    }
    if let Some(Value::Array(words)) = fields.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
    for noise in ["title", "default", "format", "additionalProperties"] {
        fields.shift_remove(noise);
    }
}
