//! `codex app-server`.

use pappra_base::{Context, Result, VERSION};
use serde_json::{Value, json};

use crate::headless::{Activity, Driver, Invocation, Launch, RunOutcome, RunState, text, words};

#[derive(Default)]
pub struct CodexDriver {
    turn: Option<String>,
    /// Steering that came before the turn had an id.
    early_steering: Vec<String>,
    last_message: Message,
    requests: u32,
}

#[derive(Default)]
struct Message {
    text: String,
    tool_followed: bool,
    /// How many of the model's replies have ended since it was said, its own included.
    replies_ended: u32,
}

impl Message {
    /// A tool that starts after the model's last reply belongs to a script in the background.
    /// One that the model had just called would have led to another reply.
    fn as_answer(&self) -> &str {
        if !self.tool_followed || self.replies_ended == 1 { &self.text } else { "" }
    }
}

impl Driver for CodexDriver {
    fn invocation(&mut self, _: &Context, _: &Launch) -> Result<Invocation> {
        Ok(Invocation { args: words(&["app-server"]), variables: Vec::new() })
    }

    fn handshake(&self) -> Value {
        let client = json!({ "name": "pappra", "version": VERSION });
        json!({ "id": "initialize", "method": "initialize", "params": { "clientInfo": client } })
    }

    fn receive(&mut self, line: &Value, run: &mut RunState) {
        let params = &line["params"];
        let result = &line["result"];
        let is_ours = params["threadId"].as_str() == run.session.as_deref();
        match (line["method"].as_str(), line.get("id").map(text)) {
            (Some(method), Some(_)) => {
                run.end(RunOutcome::NeedsInput(format!("Codex asks: {method}")))
            }
            (None, Some("initialize" | "thread" | "turn")) if line.get("error").is_some() => {
                run.end(RunOutcome::Failed(text(&line["error"]["message"]).into()));
            }
            (None, Some("initialize")) => {
                run.handshake_reply = Some(result["userAgent"].clone());
                run.outbox.push(json!({ "method": "initialized" }));
                // With `cwd` beside a writable sandbox, Codex would save trust in the project.
                let sandbox = if run.may_write { "workspace-write" } else { "read-only" };
                let start = json!({ "id": "thread", "method": "thread/start", "params": { "sandbox": sandbox } });
                if run.prompt.is_some() {
                    run.outbox.push(start);
                }
            }
            (None, Some("thread")) => {
                run.session = result["thread"]["id"].as_str().map(Into::into);
                let params = json!({ "threadId": run.session, "input": input(&run.prompt.take().unwrap_or_default()) });
                run.outbox.push(json!({ "id": "turn", "method": "turn/start", "params": params }));
            }
            (Some("turn/started"), _) if is_ours => {
                self.turn = params["turn"]["id"].as_str().map(Into::into);
                for text in std::mem::take(&mut self.early_steering) {
                    self.steer(&text, run);
                }
            }
            (Some("item/started"), _) if is_ours => match text(&params["item"]["type"]) {
                "agentMessage" | "reasoning" | "userMessage" | "hookPrompt"
                | "contextCompaction" => {}
                _ => {
                    self.last_message.tool_followed = true;
                    run.activity.push(Activity::tool(
                        &params["item"]["id"],
                        &params["item"]["type"],
                        &Value::Null,
                    ));
                }
            },
            (Some("item/completed"), _) if is_ours && params["item"]["type"] == "agentMessage" => {
                let is_preamble = params["item"]["phase"] == "commentary";
                let text = if is_preamble { "" } else { text(&params["item"]["text"]) }.into();
                self.last_message = Message { text, ..Message::default() };
            }
            (Some("thread/tokenUsage/updated"), _) if is_ours => {
                self.last_message.replies_ended += 1;
            }
            (Some("turn/completed"), _) if is_ours => {
                run.end(match text(&params["turn"]["status"]) {
                    "completed" => RunOutcome::answer(self.last_message.as_answer()),
                    "failed" => {
                        RunOutcome::Failed(text(&params["turn"]["error"]["message"]).into())
                    }
                    "interrupted" => RunOutcome::Aborted,
                    other => RunOutcome::Unknown(format!("the turn ended as `{other}`")),
                })
            }
            _ => {}
        }
    }

    fn steer(&mut self, text: &str, run: &mut RunState) {
        match &self.turn {
            Some(turn) => {
                let params = json!({ "threadId": run.session, "expectedTurnId": turn, "input": input(text) });
                self.request("turn/steer", params, run);
            }
            None => self.early_steering.push(text.into()),
        }
    }

    fn cancel(&mut self, run: &mut RunState) {
        match &self.turn {
            Some(turn) => self.request(
                "turn/interrupt",
                json!({ "threadId": run.session, "turnId": turn }),
                run,
            ),
            None => run.end(RunOutcome::Aborted),
        }
    }
}

impl CodexDriver {
    fn request(&mut self, method: &str, params: Value, run: &mut RunState) {
        self.requests += 1;
        run.outbox.push(json!({ "id": self.requests, "method": method, "params": params }));
    }
}

fn input(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}
