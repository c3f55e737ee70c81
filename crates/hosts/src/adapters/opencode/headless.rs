//! `opencode acp`, which gives one explicit result and leaves no service behind.

use std::collections::{HashSet, VecDeque};

use pappra_base::{Context, Result};
use serde_json::{Value, json};

use super::permissions;
use crate::headless::{
    Activity, Driver, Invocation, Launch, Models, RunOutcome, RunState, items, text, words,
};

#[derive(Default)]
pub struct OpenCodeDriver {
    /// ACP has no steering, so such text follows as the next prompt.
    held: VecDeque<String>,
    /// The text since the last tool call.
    answer: String,
    /// The tool calls that have been reported.
    calls: HashSet<String>,
    is_confined: bool,
    effort: Option<String>,
}

impl Driver for OpenCodeDriver {
    fn invocation(&mut self, context: &Context, launch: &Launch) -> Result<Invocation> {
        self.is_confined = launch.confinement.is_some();
        self.effort = launch.confinement.as_ref().and_then(|it| it.effort.clone());
        Ok(Invocation {
            args: words(&["acp"]),
            variables: permissions::variables(context, launch)?,
        })
    }

    fn handshake(&self) -> Value {
        request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }))
    }

    fn receive(&mut self, line: &Value, run: &mut RunState) {
        let (params, result) = (&line["params"], &line["result"]);
        match (line["method"].as_str(), line.get("id").map(text)) {
            (Some(method), Some(_)) => {
                let subject = params["toolCall"]["title"].as_str().unwrap_or(method);
                run.end(RunOutcome::NeedsInput(format!("OpenCode asks about {subject}")));
            }
            (None, _) if line.get("error").is_some() => {
                run.end(RunOutcome::Failed(text(&line["error"]["message"]).into()))
            }
            (None, Some("initialize")) => {
                // Its models are listed only with a session.
                run.handshake_reply = (!self.is_confined).then(|| result["agentInfo"].clone());
                let start = request(
                    "session/new",
                    json!({ "cwd": run.cwd.to_string_lossy(), "mcpServers": [] }),
                );
                run.outbox.extend((run.prompt.is_some() || self.is_confined).then_some(start));
            }
            (None, Some("session/new")) => {
                run.session = result["sessionId"].as_str().map(Into::into);
                self.configure(result, run);
            }
            (None, Some("session/set_config_option")) => self.configure(result, run),
            (None, Some("session/prompt")) => {
                match (text(&result["stopReason"]), self.held.pop_front()) {
                    ("end_turn", Some(next)) => self.prompt(&next, run),
                    ("end_turn", None) => run.end(RunOutcome::answer(&self.answer)),
                    ("cancelled", _) => run.end(RunOutcome::Aborted),
                    (other, _) => {
                        run.end(RunOutcome::Unknown(format!("the turn ended as `{other}`")))
                    }
                }
            }
            (Some("session/update"), _)
                if params["sessionId"].as_str() == run.session.as_deref() =>
            {
                let update = &params["update"];
                match text(&update["sessionUpdate"]) {
                    "agent_message_chunk" => {
                        self.answer += text(&update["content"]["text"]);
                        run.activity.push(Activity::Text(text(&update["content"]["text"]).into()));
                    }
                    "tool_call" => self.answer.clear(),
                    "tool_call_update" => self.receive_tool_update(update, run),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn steer(&mut self, text: &str, _: &mut RunState) {
        self.held.push_back(text.into());
    }

    fn cancel(&mut self, run: &mut RunState) {
        self.held.clear();
        run.outbox.push(json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": run.session } }));
    }
}

impl OpenCodeDriver {
    /// Sets the effort if the model has that level, then sends the prompt.
    fn configure(&mut self, session: &Value, run: &mut RunState) {
        let option = |id: &str| {
            items(&session["configOptions"]).find(|it| it["id"] == id).unwrap_or(&Value::Null)
        };
        let values = |id| {
            items(&option(id)["options"])
                .map(|it| text(&it["value"]).to_owned())
                .collect::<Vec<_>>()
        };
        if let Some(effort) = self.effort.take().filter(|effort| values("effort").contains(effort))
        {
            let params = json!({ "sessionId": run.session, "configId": "effort", "value": effort });
            return run.outbox.push(request("session/set_config_option", params));
        }
        let current = |id| option(id)["currentValue"].as_str().map(Into::into);
        run.models = Models {
            available: values("model"),
            chosen: current("model"),
            effort: current("effort"),
        };
        if self.is_confined && current("mode").as_deref() != Some(permissions::AGENT) {
            return run
                .end(RunOutcome::Failed("it did not take the settings that confine it".into()));
        }
        run.handshake_reply.get_or_insert_default();
        if let Some(prompt) = run.prompt.take() {
            self.prompt(&prompt, run);
        }
    }

    /// A call is first announced without its input.
    fn receive_tool_update(&mut self, update: &Value, run: &mut RunState) {
        let id = text(&update["toolCallId"]);
        if self.calls.insert(id.into()) {
            run.activity.push(Activity::tool(
                &update["toolCallId"],
                &update["title"],
                &update["rawInput"],
            ));
        }
        if let status @ ("completed" | "failed") = text(&update["status"]) {
            // Version 1 completes a call of an unknown tool as this one.
            let has_failed = status == "failed" || update["title"] == "Invalid Tool";
            run.activity.push(Activity::ToolEnded { id: id.into(), has_failed });
        }
    }

    fn prompt(&mut self, text: &str, run: &mut RunState) {
        run.activity.push(Activity::MessageEnded);
        self.answer.clear();
        let params =
            json!({ "sessionId": run.session, "prompt": [{ "type": "text", "text": text }] });
        run.outbox.push(request("session/prompt", params));
    }
}

/// One request is open at a time, so its method can be its id.
fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params })
}
