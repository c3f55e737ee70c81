//! One turn of a chat: a host's run, written into the transcript as it happens.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::engine::{Chat, ChatProgress, lock};
use super::hosts::{RunningTurn, TurnEvent, TurnOutcome};
use super::{ChatState, Role, ToolStatus, Transcript, limits, model_error, prompt};
use crate::Question;

/// How much of a streamed reply a kill may cost.
const SAVE_EVERY: Duration = Duration::from_millis(250);

pub(super) fn start(chat: &Arc<Chat>, live: &mut ChatProgress, question: &Question) {
    let transcript = &mut live.stored.transcript;
    let prompt = prompt::turn(question, transcript);
    match chat.hosts.start_turn(&chat.context, transcript.host, &live.stored.settings, prompt) {
        Ok(worker) => {
            transcript.set_state(ChatState::Generating, None);
            live.worker = Some(worker.clone());
            let chat = chat.clone();
            std::thread::spawn(move || follow(&chat, &*worker));
        }
        Err(problem) => transcript.set_state(ChatState::Interrupted, Some(&problem.message)),
    }
}

fn follow(chat: &Arc<Chat>, worker: &dyn RunningTurn) {
    let context = chat.context.within(limits::TURN_TIME);
    let mut writer = TranscriptWriter::default();
    let mut unsaved_since = None;
    let followed = worker.follow(&context, &mut |events| {
        let live = &mut *lock(&chat.live);
        for event in events {
            writer.write(&mut live.stored.transcript, event);
            unsaved_since.get_or_insert_with(Instant::now);
        }
        if unsaved_since.take_if(|since| since.elapsed() > SAVE_EVERY).is_some()
            && !live.stored.save(&chat.dir)
        {
            worker.cancel();
        }
        chat.announce(live);
    });
    let ending = worker.stop();
    chat.update(|live| {
        live.worker = None;
        let transcript = &mut live.stored.transcript;
        match (followed, ending) {
            _ if transcript.state == ChatState::Stopping => {
                transcript.set_state(ChatState::Stopped, None)
            }
            (Ok(()), TurnOutcome::Answered(text)) => {
                if !writer.has_streamed {
                    transcript.add_message(Role::Assistant, &text);
                }
                transcript.set_state(ChatState::Ready, None);
            }
            (Ok(()), TurnOutcome::Failed(why)) => {
                transcript.set_state(ChatState::Interrupted, Some(&model_error::in_words(&why)));
            }
            _ => transcript.set_state(ChatState::Interrupted, Some("the reply was cut short")),
        }
        if let Some(question) = live.next_turn.take()
            && chat.context.check().is_ok()
        {
            start(chat, live, &question);
        }
    });
}

#[derive(Default)]
struct TranscriptWriter {
    /// The message that text goes to.
    message: Option<String>,
    /// From the host's id of a call to its row.
    rows: HashMap<String, String>,
    has_streamed: bool,
}

impl TranscriptWriter {
    fn write(&mut self, transcript: &mut Transcript, event: TurnEvent) {
        match event {
            TurnEvent::Text(text) => match &self.message {
                Some(id) => transcript.append(id, &text),
                None if text.trim().is_empty() => {}
                None => {
                    self.message = Some(transcript.add_message(Role::Assistant, &text));
                    self.has_streamed = true;
                }
            },
            TurnEvent::MessageEnded => self.message = None,
            TurnEvent::ToolStarted { id, name, input } => {
                self.message = None;
                let target =
                    ["query", "path", "label"].iter().find_map(|field| input[field].as_str());
                let name = name.rsplit("__").next().unwrap_or_default();
                self.rows.insert(id, transcript.add_tool(name, target.unwrap_or_default()));
            }
            TurnEvent::ToolEnded { id, has_failed } => {
                if let Some(row) = self.rows.remove(&id) {
                    transcript.end_tool(
                        Some(&row),
                        if has_failed { ToolStatus::Refused } else { ToolStatus::Done },
                    );
                }
            }
        }
    }
}
