//! Operations by name, with JSON in and out.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pappra_base::{Code, Context, Error, Result, json};
use pappra_hosts::Host;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Pasteable;

pub struct Operation {
    name: &'static str,
    run: Box<Run>,
    request: Describe,
    response: Describe,
}

type Describe = fn(&mut SchemaGenerator) -> Schema;
type Run = dyn Fn(&Context, Value) -> Result<Value>;

/// The request of an operation that needs none.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Empty {}

impl Operation {
    pub(crate) fn new<Request, Response>(
        name: &'static str,
        run: fn(&Context, Request) -> Result<Response>,
    ) -> Self
    where
        Request: DeserializeOwned + JsonSchema + 'static,
        Response: Serialize + JsonSchema + 'static,
    {
        Self {
            name,
            run: Box::new(move |context, request| {
                Ok(success(context, &run(context, json::convert(request, "the input")?)?))
            }),
            request: SchemaGenerator::subschema_for::<Request>,
            response: SchemaGenerator::subschema_for::<Response>,
        }
    }
}

/// Never fails and never unwinds: a failure is a value.
pub fn call(context: &Context, name: &str, request: Value) -> Value {
    let run = || {
        let operation = crate::operations().into_iter().find(|operation| operation.name == name);
        let operation = operation.ok_or_else(|| {
            Error::invalid(Code::OperationUnknown, format!("there is no operation `{name}`"))
        })?;
        tracing::debug!(cwd = ?context.cwd, "operation {name}");
        context.check()?;
        (operation.run)(context, request)
    };
    guarded(run).unwrap_or_else(|error| failure(context, error))
}

/// Turns a panic into an error, so that a bug of ours cannot take down the host.
pub fn guarded<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(Error::failed(
            Code::InternalError,
            format!("Pappra hit a bug: {}", cause.unwrap_or("unknown cause")),
        )
        .hint("check the workspace with `pappra doctor`, and please report this"))
    })
}

/// A response with the keys that every result has. It may set `ok` itself.
pub fn success(context: &Context, response: &impl Serialize) -> Value {
    match Pasteable::new(context).json(response) {
        Ok(body) => envelope(true, body),
        Err(cause) => failure(
            context,
            Error::failed(
                Code::ResultUnprintable,
                format!("the result is not valid JSON: {cause}"),
            ),
        ),
    }
}

pub fn failure(context: &Context, error: Error) -> Value {
    tracing::debug!(code = %error.code, "failed: {error}");
    envelope(false, Pasteable::new(context).json(&error).unwrap_or_default())
}

fn envelope(ok: bool, body: Value) -> Value {
    let mut result = Map::from_iter([("ok".into(), ok.into())]);
    match body {
        Value::Object(fields) => result.extend(fields),
        other => _ = result.insert("value".into(), other),
    }
    result.entry("diagnostics").or_insert(Value::Array(Vec::new()));
    Value::Object(result)
}

/// JSON Schemas of every request and response, and of the files that users write.
pub fn schemas() -> Value {
    let operations = crate::operations();
    let table = |title: &str, settings: SchemaSettings, entries: Vec<(&str, Describe)>| {
        let mut generator = settings.into_generator();
        let properties: Map<_, _> = entries
            .iter()
            .map(|(name, schema)| ((*name).into(), schema(&mut generator).into()))
            .collect();
        json!({
            "title": title,
            "type": "object",
            "required": properties.keys().collect::<Vec<_>>(),
            "properties": properties,
            "additionalProperties": false,
            "definitions": generator.take_definitions(true),
        })
    };
    let requests = operations.iter().map(|operation| (operation.name, operation.request));
    let responses = operations.iter().map(|operation| (operation.name, operation.response));
    let responses = responses.chain([("failure", SchemaGenerator::subschema_for::<Error> as _)]);
    let mut schemas = json!({ "requests": table("Requests", SchemaSettings::draft07().for_deserialize(), requests.collect()),
        "responses": table("Responses", SchemaSettings::draft07().for_serialize(), responses.collect()),
        "exported": crate::workspace::exported_schemas(),
        "codes": Map::from_iter(Code::ALL.iter().map(|code| (code.to_string(), code.meaning().into()))), });
    list_known_hosts(&mut schemas);
    schemas
}

/// Adds the known hosts to every definition of `Host`, which the lower crates leave open.
fn list_known_hosts(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    for (key, value) in fields {
        if matches!(key.as_str(), "definitions" | "$defs") && value.get("Host").is_some() {
            value["Host"]["enum"] = Host::all().map(Host::name).collect();
        }
        list_known_hosts(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = guarded::<()>(|| panic!("index {} is out of range", 3)).unwrap_err();
        assert_eq!(
            (error.code, error.message.as_str()),
            (Code::InternalError, "Pappra hit a bug: index 3 is out of range")
        );
    }
}
