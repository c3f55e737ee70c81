//! `claude -p` with streaming JSON.

use pappra_base::{Context, Result};
use serde_json::{Value, json};

use super::{Ending, Invocation, Launch, Protocol, Run, items, text, words};

/// Of the built-in tools; MCP tools stay, under the user's own permissions.
const READING_TOOLS: &str = "--tools=Read,Grep,Glob,Skill,ToolSearch,WebFetch,WebSearch";

#[derive(Default)]
pub struct Claude {
    sent: usize,
    echoed: usize,
    results: usize,
    is_cancelled: bool,
}

impl Protocol for Claude {
    fn invocation(&self, _: &Context, launch: &Launch) -> Result<Invocation> {
        let access = if launch.may_write { "--permission-mode=acceptEdits" } else { READING_TOOLS };
        let streams =
            ["--input-format=stream-json", "--output-format=stream-json", "--replay-user-messages"];
        Ok((words(&[&["-p", "--verbose", access], &streams[..]].concat()), None))
    }

    fn greeting(&self) -> Value {
        control("initialize")
    }

    fn hear(&mut self, line: &Value, run: &mut Run) {
        match text(&line["type"]) {
            "control_response" if line["response"]["request_id"] == "initialize" => {
                run.greeted = Some(line["response"]["subtype"].clone());
                if let Some(prompt) = run.prompt.take() {
                    self.steer(&prompt, run);
                }
            }
            "system" if line["subtype"] == "init" => {
                run.session = line["session_id"].as_str().map(Into::into)
            }
            "user" if line["isReplay"] == true => self.echoed += 1,
            "assistant" => {
                let calls =
                    items(&line["message"]["content"]).filter(|it| it["type"] == "tool_use");
                run.activity.extend(calls.map(|call| text(&call["name"]).to_owned()));
            }
            "result" => {
                self.results += 1;
                // A message that missed this turn starts another.
                let has_more = self.sent > self.echoed.max(self.results) && !self.is_cancelled;
                match ending(line) {
                    Ending::Answered(_) | Ending::Unknown(_) if has_more => {}
                    ending => run.end(ending),
                }
            }
            _ => {}
        }
    }

    fn steer(&mut self, text: &str, run: &mut Run) {
        self.sent += 1;
        run.outbox.push(json!({ "type": "user", "message": { "role": "user", "content": text } }));
    }

    fn cancel(&mut self, run: &mut Run) {
        self.is_cancelled = true;
        run.outbox.push(control("interrupt"));
    }
}

fn control(subtype: &str) -> Value {
    json!({ "type": "control_request", "request_id": subtype, "request": { "subtype": subtype } })
}

/// `subtype` says "success" even after an API error.
fn ending(result: &Value) -> Ending {
    let reason = text(&result["terminal_reason"]);
    if reason.starts_with("aborted") {
        Ending::Aborted
    } else if result["is_error"] == true {
        Ending::Failed(result["result"].as_str().unwrap_or(reason).into())
    } else if let Some(denied) = items(&result["permission_denials"]).next() {
        Ending::NeedsInput(format!("{} needs an approval", text(&denied["tool_name"])))
    } else {
        Ending::answer(text(&result["result"]))
    }
}
