//! `claude -p` with streaming JSON.

use pappra_base::{Context, Result};
use serde_json::{Value, json};

use crate::headless::{
    Activity, Confinement, Driver, Invocation, Launch, Models, RunOutcome, RunState, items, text,
    words,
};

/// Of the built-in tools; MCP tools stay, under the user's own permissions.
const READING_TOOLS: &str = "--tools=Read,Grep,Glob,Skill,ToolSearch,WebFetch,WebSearch";

const PROVIDER: &str = "anthropic/";

#[derive(Default)]
pub struct ClaudeDriver {
    sent: usize,
    echoed: usize,
    results: usize,
    is_cancelled: bool,
    chosen: Models,
}

impl Driver for ClaudeDriver {
    fn invocation(&mut self, _: &Context, launch: &Launch) -> Result<Invocation> {
        let mut args = words(&[
            "-p",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
            "--replay-user-messages",
        ]);
        let Some(confinement) = &launch.confinement else {
            args.push(
                if launch.may_write { "--permission-mode=acceptEdits" } else { READING_TOOLS }
                    .into(),
            );
            return Ok(Invocation { args, variables: Vec::new() });
        };
        self.chosen = Models {
            available: Vec::new(),
            chosen: confinement.model.clone(),
            effort: effort(confinement).map(Into::into),
        };
        args.extend(confined(confinement));
        let without = [
            "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
            "CLAUDE_CODE_DISABLE_ATTACHMENTS",
        ];
        Ok(Invocation { args, variables: without.map(|name| (name, "1".into())).into() })
    }

    fn handshake(&self) -> Value {
        control("initialize")
    }

    fn receive(&mut self, line: &Value, run: &mut RunState) {
        match text(&line["type"]) {
            "control_response" if line["response"]["request_id"] == "initialize" => {
                run.handshake_reply = Some(line["response"]["subtype"].clone());
                let offered = items(&line["response"]["response"]["models"])
                    .flat_map(|it| [&it["value"], &it["resolvedModel"]]);
                let available =
                    offered.filter_map(Value::as_str).map(|id| format!("{PROVIDER}{id}")).collect();
                run.models = Models { available, ..self.chosen.clone() };
                if let Some(prompt) = run.prompt.take() {
                    self.steer(&prompt, run);
                }
            }
            "system" if line["subtype"] == "init" => {
                run.session = line["session_id"].as_str().map(Into::into)
            }
            "user" if line["isReplay"] == true => self.echoed += 1,
            "user" => {
                let results =
                    items(&line["message"]["content"]).filter(|it| it["type"] == "tool_result");
                run.activity.extend(results.map(|result| Activity::ToolEnded {
                    id: text(&result["tool_use_id"]).into(),
                    has_failed: result["is_error"] == true,
                }));
            }
            "stream_event" if line["event"]["delta"]["type"] == "text_delta" => {
                run.activity.push(Activity::Text(text(&line["event"]["delta"]["text"]).into()));
            }
            "stream_event" if line["event"]["type"] == "message_stop" => {
                run.activity.push(Activity::MessageEnded)
            }
            "assistant" => {
                let calls =
                    items(&line["message"]["content"]).filter(|it| it["type"] == "tool_use");
                run.activity.extend(
                    calls.map(|call| Activity::tool(&call["id"], &call["name"], &call["input"])),
                );
            }
            "result" => {
                self.results += 1;
                // A message that missed this turn starts another.
                let has_more = self.sent > self.echoed.max(self.results) && !self.is_cancelled;
                match ending(line) {
                    RunOutcome::Answered(_) | RunOutcome::Unknown(_) if has_more => {}
                    ending => run.end(ending),
                }
            }
            _ => {}
        }
    }

    fn steer(&mut self, text: &str, run: &mut RunState) {
        self.sent += 1;
        run.outbox.push(json!({ "type": "user", "message": { "role": "user", "content": text } }));
    }

    fn cancel(&mut self, run: &mut RunState) {
        self.is_cancelled = true;
        run.outbox.push(control("interrupt"));
    }
}

fn confined(confinement: &Confinement) -> Vec<String> {
    let command: Vec<_> = confinement.server.iter().map(|word| word.to_string_lossy()).collect();
    let server = json!({ "command": command[0], "args": command[1..], "alwaysLoad": true });
    let mut args = words(&[
        "--tools=",
        "--strict-mcp-config",
        &format!("--mcp-config={}", json!({ "mcpServers": { "pappra": server } })),
        "--allowedTools=mcp__pappra",
        r#"--settings={"disableAllHooks":true}"#,
        "--disable-slash-commands",
        "--no-session-persistence",
        "--include-partial-messages",
        &format!("--system-prompt={}", confinement.instructions),
    ]);
    args.extend(
        confinement
            .model
            .iter()
            .filter_map(|it| Some(format!("--model={}", it.strip_prefix(PROVIDER)?))),
    );
    args.extend(effort(confinement).map(|effort| format!("--effort={effort}")));
    args
}

/// Claude Code has nothing below `low`.
fn effort(confinement: &Confinement) -> Option<&str> {
    confinement.effort.as_deref().map(|it| if matches!(it, "off" | "minimal") { "low" } else { it })
}

fn control(subtype: &str) -> Value {
    json!({ "type": "control_request", "request_id": subtype, "request": { "subtype": subtype } })
}

/// `subtype` says "success" even after an API error.
fn ending(result: &Value) -> RunOutcome {
    let reason = text(&result["terminal_reason"]);
    if reason.starts_with("aborted") {
        RunOutcome::Aborted
    } else if result["is_error"] == true {
        RunOutcome::Failed(result["result"].as_str().unwrap_or(reason).into())
    } else if let Some(denied) = items(&result["permission_denials"]).next() {
        RunOutcome::NeedsInput(format!("{} needs an approval", text(&denied["tool_name"])))
    } else {
        RunOutcome::answer(text(&result["result"]))
    }
}
