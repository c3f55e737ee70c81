//! `pi --mode rpc`.

use pappra_base::{Context, Result};
use serde_json::{Value, json};

use crate::headless::{
    Activity, Confinement, Driver, Invocation, Launch, RunOutcome, RunState, items, text, words,
};

#[derive(Default)]
pub struct PiDriver {
    /// The last assistant message since the prompt. Pi's own "last text" may be an earlier run's.
    last: Value,
    lists_models: bool,
}

impl Driver for PiDriver {
    fn invocation(&mut self, _: &Context, launch: &Launch) -> Result<Invocation> {
        let mut args = words(&["--mode", "rpc"]);
        if let Some(confinement) = &launch.confinement {
            args.extend(confined(confinement));
            self.lists_models = launch.prompt.is_none();
        } else if !launch.may_write {
            args.extend(words(&[
                "--tools",
                "read,grep,find,ls,pappra_resume,pappra_code,pappra_docs",
            ]));
        }
        if let Some(session) = &launch.session {
            let dir = session.dir.join("pi-sessions");
            args.extend(words(&[
                "--session-dir",
                &dir.to_string_lossy(),
                "--session-id",
                &session.id,
            ]));
        }
        Ok(Invocation { args, variables: Vec::new() })
    }

    fn handshake(&self) -> Value {
        json!({ "type": "get_state" })
    }

    fn receive(&mut self, line: &Value, run: &mut RunState) {
        match (text(&line["type"]), text(&line["command"])) {
            ("response", "get_state") if self.lists_models => {
                run.models.chosen = model_name(&line["data"]["model"]);
                run.models.effort = line["data"]["thinkingLevel"].as_str().map(Into::into);
                run.outbox.push(json!({ "type": "get_available_models" }));
            }
            ("response", "get_available_models") => {
                run.models.available =
                    items(&line["data"]["models"]).filter_map(model_name).collect();
                run.handshake_reply = Some(Value::Null);
            }
            ("response", "get_state") => {
                run.handshake_reply = Some(line["data"]["model"]["id"].clone());
                run.session = line["data"]["sessionId"].as_str().map(Into::into);
                if let Some(prompt) = run.prompt.take() {
                    run.outbox.push(json!({ "type": "prompt", "message": prompt }));
                }
            }
            ("response", "prompt") if line["success"] == false => {
                run.end(RunOutcome::Failed(text(&line["error"]).into()))
            }
            ("response", "prompt") if line["data"]["disposition"] == "handled" => {
                run.end(RunOutcome::Unknown("an extension took the prompt as its command".into()));
            }
            ("extension_ui_request", _)
                if ["confirm", "select", "input", "editor"].contains(&text(&line["method"])) =>
            {
                run.end(RunOutcome::NeedsInput(format!(
                    "an extension asks: {}",
                    text(&line["title"])
                )));
            }
            ("tool_execution_start", _) => run.activity.push(Activity::tool(
                &line["toolCallId"],
                &line["toolName"],
                &line["args"],
            )),
            ("tool_execution_end", _) => run.activity.push(Activity::ToolEnded {
                id: text(&line["toolCallId"]).into(),
                has_failed: line["isError"] == true,
            }),
            ("message_update", _) if line["assistantMessageEvent"]["type"] == "text_delta" => {
                run.activity
                    .push(Activity::Text(text(&line["assistantMessageEvent"]["delta"]).into()));
            }
            ("message_end", _) if line["message"]["role"] == "assistant" => {
                run.activity.push(Activity::MessageEnded);
                self.last = line["message"].clone();
            }
            // `agent_end` may still be followed by a retry or a compaction.
            ("agent_settled", _) => run.end(self.ending(line["aborted"] == true)),
            _ => {}
        }
    }

    fn steer(&mut self, text: &str, run: &mut RunState) {
        run.outbox.push(json!({ "type": "steer", "message": text }));
    }

    fn cancel(&mut self, run: &mut RunState) {
        run.outbox.extend([json!({ "type": "clear_queue" }), json!({ "type": "abort" })]);
    }
}

fn confined(
    Confinement { instructions, tools, modules, model, effort, .. }: &Confinement,
) -> Vec<String> {
    let without =
        ["session", "extensions", "mcp", "skills", "prompt-templates", "context-files", "approve"];
    let mut args: Vec<_> = without.iter().map(|what| format!("--no-{what}")).collect();
    args.extend(words(&[
        "--extension",
        &modules.join("pi/chat.js").to_string_lossy(),
        "--tools",
        &tools.join(","),
        "--system-prompt",
        instructions,
    ]));
    args.extend(model.iter().flat_map(|model| words(&["--model", model])));
    args.extend(effort.iter().flat_map(|effort| words(&["--thinking", effort])));
    args
}

fn model_name(model: &Value) -> Option<String> {
    Some(format!("{}/{}", model["provider"].as_str()?, model["id"].as_str()?))
}

impl PiDriver {
    fn ending(&self, is_aborted: bool) -> RunOutcome {
        let parts = items(&self.last["content"]).filter(|part| part["type"] == "text");
        match text(&self.last["stopReason"]) {
            "stop" => RunOutcome::answer(
                &parts.map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n"),
            ),
            reason if is_aborted || reason == "aborted" => RunOutcome::Aborted,
            "error" => RunOutcome::Failed(text(&self.last["errorMessage"]).into()),
            _ => RunOutcome::answer(""),
        }
    }
}
