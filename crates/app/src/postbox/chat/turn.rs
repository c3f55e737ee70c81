//! One turn of a chat: a host's run, written into the transcript as it happens.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pappra_hosts::headless::{Activity, RunOutcome, Worker};
use pappra_postbox::Question;
use pappra_postbox::chat::{ChatState, Role, ToolStatus, Transcript, limits, prompt};

use super::{Chat, Live, host, lock};

/// How much of a streamed reply a kill may cost.
const SAVE_EVERY: Duration = Duration::from_millis(250);

pub(super) fn start(chat: &Arc<Chat>, live: &mut Live, question: &Question) {
    let transcript = &mut live.seat.transcript;
    let launch =
        host::launch(&chat.context, &live.seat.settings, Some(prompt::turn(question, transcript)));
    match launch
        .and_then(|launch| Worker::start(&chat.context, transcript.host.try_into()?, launch))
    {
        Ok(worker) => {
            transcript.set_state(ChatState::Generating, None);
            let (chat, worker) = (chat.clone(), live.worker.insert(Arc::new(worker)).clone());
            std::thread::spawn(move || follow(&chat, &worker));
        }
        Err(problem) => transcript.set_state(ChatState::Interrupted, Some(&problem.message)),
    }
}

fn follow(chat: &Arc<Chat>, worker: &Worker) {
    let context = chat.context.within(limits::TURN_TIME);
    let (mut scribe, mut unsaved_since) = (Scribe::default(), None);
    let followed = worker.follow(&context, |heard| {
        let live = &mut *lock(&chat.live);
        for heard in heard {
            scribe.write(&mut live.seat.transcript, heard);
            unsaved_since.get_or_insert_with(Instant::now);
        }
        if unsaved_since.take_if(|since| since.elapsed() > SAVE_EVERY).is_some()
            && !live.seat.save(&chat.dir)
        {
            worker.cancel();
        }
        chat.announce(live);
    });
    let ending = worker.stop().outcome;
    chat.update(|live| {
        live.worker = None;
        let transcript = &mut live.seat.transcript;
        match (followed, ending) {
            _ if transcript.state == ChatState::Stopping => {
                transcript.set_state(ChatState::Stopped, None)
            }
            (Ok(()), RunOutcome::Answered(text)) => {
                if !scribe.has_streamed {
                    transcript.add_message(Role::Assistant, &text);
                }
                transcript.set_state(ChatState::Ready, None);
            }
            (
                Ok(()),
                RunOutcome::Failed(why) | RunOutcome::NeedsInput(why) | RunOutcome::Unknown(why),
            ) => {
                transcript.set_state(ChatState::Interrupted, Some(&why));
            }
            _ => transcript.set_state(ChatState::Interrupted, Some("the reply was cut short")),
        }
        if let Some(question) = live.next_turn.take().filter(|_| chat.context.check().is_ok()) {
            start(chat, live, &question);
        }
    });
}

#[derive(Default)]
struct Scribe {
    /// The message that text goes to.
    message: Option<String>,
    /// From the host's id of a call to its row.
    rows: HashMap<String, String>,
    has_streamed: bool,
}

impl Scribe {
    fn write(&mut self, transcript: &mut Transcript, heard: Activity) {
        match heard {
            Activity::Text(text) => match &self.message {
                Some(id) => transcript.append(id, &text),
                None if text.trim().is_empty() => {}
                None => {
                    (self.message, self.has_streamed) =
                        (Some(transcript.add_message(Role::Assistant, &text)), true)
                }
            },
            Activity::MessageEnded => self.message = None,
            Activity::ToolStarted { id, name, input } => {
                self.message = None;
                let target =
                    ["query", "path", "label"].iter().find_map(|field| input[field].as_str());
                let name = name.rsplit("__").next().unwrap_or_default();
                self.rows.insert(id, transcript.add_tool(name, target.unwrap_or_default()));
            }
            Activity::ToolEnded { id, has_failed } => {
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
