//! `pi --mode rpc`.

use pappra_base::{Context, Result};
use serde_json::{Value, json};

use super::{Confinement, Ending, Heard, Invocation, Launch, Protocol, Run, items, text, words};

#[derive(Default)]
pub struct Pi {
    /// The last assistant message since the prompt. Pi's own "last text" may be an earlier run's.
    last: Value,
    lists_models: bool,
}

impl Protocol for Pi {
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
        if let Some((id, dir)) = &launch.session {
            args.extend(words(&["--session-dir", &dir.to_string_lossy(), "--session-id", id]));
        }
        Ok((args, Vec::new()))
    }

    fn greeting(&self) -> Value {
        json!({ "type": "get_state" })
    }

    fn hear(&mut self, line: &Value, run: &mut Run) {
        match (text(&line["type"]), text(&line["command"])) {
            ("response", "get_state") if self.lists_models => {
                run.models.chosen = model_name(&line["data"]["model"]);
                run.models.effort = line["data"]["thinkingLevel"].as_str().map(Into::into);
                run.outbox.push(json!({ "type": "get_available_models" }));
            }
            ("response", "get_available_models") => {
                run.models.available =
                    items(&line["data"]["models"]).filter_map(model_name).collect();
                run.greeted = Some(Value::Null);
            }
            ("response", "get_state") => {
                run.greeted = Some(line["data"]["model"]["id"].clone());
                run.session = line["data"]["sessionId"].as_str().map(Into::into);
                run.outbox
                    .extend(run.prompt.take().map(|it| json!({ "type": "prompt", "message": it })));
            }
            ("response", "prompt") if line["success"] == false => {
                run.end(Ending::Failed(text(&line["error"]).into()))
            }
            ("response", "prompt") if line["data"]["disposition"] == "handled" => {
                run.end(Ending::Unknown("an extension took the prompt as its command".into()));
            }
            ("extension_ui_request", _)
                if ["confirm", "select", "input", "editor"].contains(&text(&line["method"])) =>
            {
                run.end(Ending::NeedsInput(format!("an extension asks: {}", text(&line["title"]))));
            }
            ("tool_execution_start", _) => {
                run.heard.push(Heard::tool(&line["toolCallId"], &line["toolName"], &line["args"]))
            }
            ("tool_execution_end", _) => run.heard.push(Heard::ToolEnded {
                id: text(&line["toolCallId"]).into(),
                has_failed: line["isError"] == true,
            }),
            ("message_update", _) if line["assistantMessageEvent"]["type"] == "text_delta" => {
                run.heard.push(Heard::Text(text(&line["assistantMessageEvent"]["delta"]).into()));
            }
            ("message_end", _) if line["message"]["role"] == "assistant" => {
                run.heard.push(Heard::MessageEnded);
                self.last = line["message"].clone();
            }
            // `agent_end` may still be followed by a retry or a compaction.
            ("agent_settled", _) => run.end(self.ending(line["aborted"] == true)),
            _ => {}
        }
    }

    fn steer(&mut self, text: &str, run: &mut Run) {
        run.outbox.push(json!({ "type": "steer", "message": text }));
    }

    fn cancel(&mut self, run: &mut Run) {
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
        &modules.join("chat-pi.js").to_string_lossy(),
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

impl Pi {
    fn ending(&self, is_aborted: bool) -> Ending {
        let parts = items(&self.last["content"]).filter(|part| part["type"] == "text");
        match text(&self.last["stopReason"]) {
            "stop" => Ending::answer(
                &parts.map(|part| text(&part["text"])).collect::<Vec<_>>().join("\n"),
            ),
            reason if is_aborted || reason == "aborted" => Ending::Aborted,
            "error" => Ending::Failed(text(&self.last["errorMessage"]).into()),
            _ => Ending::answer(""),
        }
    }
}
