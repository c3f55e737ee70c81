//! The agents' tools: one table, served over MCP and natively in Pi and OpenCode.
//!
//! Invariant: no tool answers a question, runs a command or launches a host. Every tool takes `cwd`
//! and names the checkout that it used. Each costs every request some tokens, so they are few.

mod caller;
mod schema;
mod tasks;

use std::path::PathBuf;

use pappra_base::{Context, Diagnostic, Error, Result, json, text};
use pappra_workspace::{Whereabouts, locate};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Empty, Operation, Pasteable, guarded};

pub use caller::mcp_caller;

fn table() -> Vec<Tool> {
    vec![
        tasks::checkpoint_tool(),
        tasks::resume_tool(),
        tasks::task_tool(),
        crate::docs::docs_tool(),
        crate::code::tool(),
    ]
}

pub(crate) fn operations() -> Vec<Operation> {
    vec![
        Operation::new("tools.list", |context, _: Empty| {
            Ok(ToolList { tools: if are_offered(context) { definitions() } else { Vec::new() } })
        }),
        Operation::new("tools.call", |context, it: ToolCall| Ok(call(context, &it.name, it.input))),
    ]
}

pub(crate) struct Tool {
    name: &'static str,
    description: &'static str,
    read_only: bool,
    schema: fn() -> Map<String, Value>,
    run: Box<Run>,
}

type Run = dyn Fn(&Context, Value) -> Result<String>;

impl Tool {
    /// The input's doc comments become its descriptions. `run` gives bounded text for the model.
    pub(crate) fn new<Input: DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        description: &'static str,
        run: fn(&Context, Input) -> Result<String>,
    ) -> Self {
        let run = move |context: &Context, input| run(context, json::convert(input, "the input")?);
        Self {
            name,
            description,
            read_only: false,
            schema: schema::of::<Input>,
            run: Box::new(run),
        }
    }

    /// It changes nothing that the user would miss.
    pub(crate) fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ToolDefinition")]
pub struct Definition {
    pub name: &'static str,
    pub description: &'static str,
    pub input_schema: Map<String, Value>,
    pub read_only: bool,
}

#[derive(Serialize, JsonSchema)]
struct ToolList {
    /// None outside a workspace.
    tools: Vec<Definition>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ToolCall {
    name: String,
    input: Value,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ToolAnswer")]
pub struct Answer {
    pub ok: bool,
    pub text: String,
}

pub fn definitions() -> Vec<Definition> {
    let define = |Tool { name, description, read_only, schema, .. }| Definition {
        name,
        description,
        input_schema: schema(),
        read_only,
    };
    table().into_iter().map(define).collect()
}

/// Whether a host that starts here should get the tools.
pub fn are_offered(context: &Context) -> bool {
    matches!(locate(&context.cwd), Ok(Whereabouts::Found(_)))
}

/// Never fails: a failure is text that the model can act on.
pub fn call(context: &Context, name: &str, input: Value) -> Answer {
    match guarded(|| run(context, name, input)) {
        Ok(text) => Answer { ok: true, text },
        Err(problem) => {
            let own = Diagnostic {
                hint: problem.next_action,
                ..Diagnostic::error(problem.code, name, problem.message)
            };
            Answer { ok: false, text: remarks(context, &[own]).trim_end().into() }
        }
    }
}

fn run(context: &Context, name: &str, input: Value) -> Result<String> {
    let table = table();
    let tool = table.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let names: Vec<_> = table.iter().map(|tool| tool.name).collect();
        Error::invalid("tool_unknown", format!("there is no tool `{}`", text::clip(name, 64)))
            .hint(format!("use one of {}", names.join(", ")))
    })?;
    let mut fields: Map<String, Value> =
        json::convert::<Option<_>>(input, "the input")?.unwrap_or_default();
    // Some models fill every field that they do not need with null or an empty string.
    fields.retain(|_, value| !value.is_null() && value != "");
    let cwd: Option<PathBuf> =
        json::convert(fields.shift_remove("cwd").unwrap_or_default(), "`cwd`")?;
    let context = cwd.map_or_else(|| context.clone(), |cwd| context.in_dir(cwd));
    let checkout = locate(&context.cwd)?.found(&context.cwd)?.root;
    let text = (tool.run)(&context, fields.into())?;
    Ok(format!("{}\nCheckout: {}", text.trim_end(), text::one_line(&checkout.to_string_lossy())))
}

/// A line for each diagnostic, with its hint.
pub(crate) fn remarks(context: &Context, diagnostics: &[Diagnostic]) -> String {
    const SHOWN: usize = 8;
    let pasteable = Pasteable::new(context);
    let line = |it: &Diagnostic| {
        let hint = it
            .hint
            .as_ref()
            .map(|hint| format!("; {}", pasteable.advice(hint)))
            .unwrap_or_default();
        format!("{}: {}{hint}\n", it.code, text::clip(&text::one_line(&it.message), 1000))
    };
    diagnostics.iter().take(SHOWN).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_stay_few_and_small() {
        let tools = definitions();
        let schema = serde_json::to_string(&tools).unwrap();
        assert!(
            tools.len() <= 7 && schema.len() <= 7000,
            "{} tools, {} bytes",
            tools.len(),
            schema.len()
        );
        for unportable in ["$ref", "oneOf", "anyOf", "\"null\""] {
            assert!(!schema.contains(unportable), "{schema}");
        }
    }
}
