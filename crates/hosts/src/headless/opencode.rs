//! `opencode acp`, which gives one explicit result and leaves no service behind.

use std::collections::VecDeque;

use pappra_base::{Context, Error, Host, Result, json};
use serde_json::{Value, json};

use super::{Ending, Heard, Invocation, Launch, Protocol, Run, items, text, words};
use crate::wiring::{Probe, detect};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

#[derive(Default)]
pub struct OpenCode {
    /// ACP has no steering, so such text follows as the next prompt.
    held: VecDeque<String>,
    /// The text since the last tool call.
    answer: String,
}

impl Protocol for OpenCode {
    /// Its `plan` agent can still write through the shell, so permissions are denied instead.
    fn invocation(&mut self, context: &Context, launch: &Launch) -> Result<Invocation> {
        if launch.may_write {
            return Ok((words(&["acp"]), Vec::new()));
        }
        let given = json::parse(context.env.get(CONFIG).unwrap_or("{}").as_bytes(), CONFIG)?;
        let mut config: serde_json::Map<_, _> = json::convert(given, CONFIG)?;
        // The two majors spell permissions differently, and a wrong guess might allow writing.
        let version = detect(context, Host::OpenCode, Probe::Run).version.ok_or_else(|| {
            Error::unavailable(
                "host_version_unknown",
                "cannot tell OpenCode's version, so cannot make it read-only",
            )
            .hint("check that `opencode --version` works")
        })?;
        if version.starts_with("1.") {
            let mut rules =
                config.get("permission").and_then(Value::as_object).cloned().unwrap_or_default();
            for action in ["edit", "bash"] {
                rules.shift_remove(action);
                rules.insert(action.into(), "deny".into());
            }
            config.insert("permission".into(), rules.into());
        } else {
            let denials = ["edit", "shell"]
                .map(|action| json!({ "action": action, "resource": "*", "effect": "deny" }));
            let rules = config
                .get("permissions")
                .into_iter()
                .flat_map(items)
                .cloned()
                .chain(denials)
                .collect();
            config.insert("permissions".into(), rules);
        }
        Ok((words(&["acp"]), vec![(CONFIG, Value::from(config).to_string())]))
    }

    fn greeting(&self) -> Value {
        request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }))
    }

    fn hear(&mut self, line: &Value, run: &mut Run) {
        let (params, result) = (&line["params"], &line["result"]);
        match (line["method"].as_str(), line.get("id").map(text)) {
            (Some(method), Some(_)) => {
                let subject = params["toolCall"]["title"].as_str().unwrap_or(method);
                run.end(Ending::NeedsInput(format!("OpenCode asks about {subject}")));
            }
            (None, _) if line.get("error").is_some() => {
                run.end(Ending::Failed(text(&line["error"]["message"]).into()))
            }
            (None, Some("initialize")) => {
                run.greeted = Some(result["agentInfo"].clone());
                let start = request(
                    "session/new",
                    json!({ "cwd": run.cwd.to_string_lossy(), "mcpServers": [] }),
                );
                run.outbox.extend(run.prompt.is_some().then_some(start));
            }
            (None, Some("session/new")) => {
                run.session = result["sessionId"].as_str().map(Into::into);
                self.prompt(&run.prompt.take().unwrap_or_default(), run);
            }
            (None, Some("session/prompt")) => {
                match (text(&result["stopReason"]), self.held.pop_front()) {
                    ("end_turn", Some(next)) => self.prompt(&next, run),
                    ("end_turn", None) => run.end(Ending::answer(&self.answer)),
                    ("cancelled", _) => run.end(Ending::Aborted),
                    (other, _) => run.end(Ending::Unknown(format!("the turn ended as `{other}`"))),
                }
            }
            (Some("session/update"), _)
                if params["sessionId"].as_str() == run.session.as_deref() =>
            {
                let update = &params["update"];
                match text(&update["sessionUpdate"]) {
                    "agent_message_chunk" => self.answer += text(&update["content"]["text"]),
                    "tool_call" => {
                        self.answer.clear();
                        run.heard.push(Heard::tool(
                            &update["toolCallId"],
                            &update["title"],
                            &Value::Null,
                        ));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn steer(&mut self, text: &str, _: &mut Run) {
        self.held.push_back(text.into());
    }

    fn cancel(&mut self, run: &mut Run) {
        self.held.clear();
        run.outbox.push(json!({ "jsonrpc": "2.0", "method": "session/cancel", "params": { "sessionId": run.session } }));
    }
}

impl OpenCode {
    fn prompt(&mut self, text: &str, run: &mut Run) {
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
