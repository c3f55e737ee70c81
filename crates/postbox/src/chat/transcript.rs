//! A chat as its page shows it, and the events that keep the page in step.

use pappra_base::HostId;
use pappra_base::text::{clip, one_line};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::limits::{MESSAGES, REPLY_CHARS, TOOL_ROWS};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Chat")]
pub struct Transcript {
    pub state: ChatState,
    /// Of the last event that this includes.
    pub sequence: u64,
    pub host: HostId,
    /// As the host reported them, where it does.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Why the last turn gave no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    pub items: Vec<Item>,
    /// Whether it took the place of a chat that the person started anew.
    #[serde(default)]
    pub restarted: bool,
    /// Events that have not been sent.
    #[serde(skip)]
    outbox: Vec<ChatEvent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChatState {
    Ready,
    Generating,
    Stopping,
    Stopped,
    Interrupted,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
#[schemars(rename = "ChatItem")]
pub enum Item {
    Message {
        id: String,
        role: Role,
        text: String,
        /// Set on the last message of a turn that did not finish.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cut_short: Option<CutShort>,
    },
    Tool {
        id: String,
        name: String,
        target: String,
        status: ToolStatus,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CutShort {
    Stopped,
    Interrupted,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ChatRole")]
pub enum Role {
    User,
    Assistant,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ChatToolStatus")]
pub enum ToolStatus {
    Running,
    Done,
    Refused,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChatEvent {
    sequence: u64,
    #[serde(flatten)]
    change: Change,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Change {
    /// Adds it, or replaces the one with its id.
    Item {
        item: Item,
    },
    /// Appends to a message.
    Text {
        id: String,
        text: String,
    },
    State {
        state: ChatState,
        problem: Option<String>,
    },
    Closed,
}

impl Transcript {
    pub fn new(host: HostId, model: Option<String>, effort: Option<String>) -> Self {
        Self {
            state: ChatState::Ready,
            sequence: 0,
            host,
            model,
            effort,
            problem: None,
            items: Vec::new(),
            restarted: false,
            outbox: Vec::new(),
        }
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.state, ChatState::Generating | ChatState::Stopping)
    }

    pub fn take_events(&mut self) -> Vec<ChatEvent> {
        std::mem::take(&mut self.outbox)
    }

    /// Gives the message's id.
    pub fn add_message(&mut self, role: Role, text: &str) -> String {
        let id = self.next_id();
        let text = clip(text, REPLY_CHARS).into();
        self.add(Item::Message { id: id.clone(), role, text, cut_short: None });
        id
    }

    /// What passes the limit is dropped, after an ellipsis.
    pub fn append(&mut self, message: &str, more: &str) {
        let found = self.items.iter_mut().rev().find_map(|item| match item {
            Item::Message { id, text, .. } if id == message => Some(text),
            _ => None,
        });
        let Some(text) = found else { return };
        if let room @ 1.. = REPLY_CHARS.saturating_sub(text.chars().count()) {
            let more = clip(more, room).into_owned();
            *text += &more;
            self.emit(Change::Text { id: message.into(), text: more });
        }
    }

    /// Gives the row's id.
    pub fn add_tool(&mut self, name: &str, target: &str) -> String {
        let id = self.next_id();
        let short = |text| clip(&one_line(text), 200).into_owned();
        self.add(Item::Tool {
            id: id.clone(),
            name: short(name),
            target: short(target),
            status: ToolStatus::Running,
        });
        id
    }

    /// With no id, every tool that is still running.
    pub fn end_tool(&mut self, row: Option<&str>, outcome: ToolStatus) {
        for at in 0..self.items.len() {
            if let Item::Tool { id, status: status @ ToolStatus::Running, .. } = &mut self.items[at]
                && row.is_none_or(|row| row == id)
            {
                *status = outcome;
                self.emit(Change::Item { item: self.items[at].clone() });
            }
        }
    }

    pub fn set_state(&mut self, state: ChatState, problem: Option<&str>) {
        self.state = state;
        self.problem = problem.map(|it| clip(&one_line(it), 500).into());
        if !self.is_busy() {
            self.end_tool(None, ToolStatus::Refused);
        }
        match state {
            ChatState::Stopped => self.mark_last_message(CutShort::Stopped),
            ChatState::Interrupted => self.mark_last_message(CutShort::Interrupted),
            ChatState::Ready | ChatState::Generating | ChatState::Stopping => {}
        }
        self.emit(Change::State { state, problem: self.problem.clone() });
    }

    pub fn close(&mut self) {
        self.items.clear();
        self.emit(Change::Closed);
    }

    /// Pages hear that this one is closed, and read the other, whose events go on from here.
    pub fn replace_with(&mut self, new: Self) {
        self.close();
        let outbox = self.take_events();
        *self = Self { sequence: self.sequence, restarted: true, outbox, ..new };
    }

    fn mark_last_message(&mut self, how: CutShort) {
        let mut latest_first = self.items.iter_mut().rev();
        let Some(item) = latest_first.find(|it| matches!(it, Item::Message { .. })) else { return };
        if let Item::Message { cut_short, .. } = item {
            *cut_short = Some(how);
        }
        let item = item.clone();
        self.emit(Change::Item { item });
    }

    fn next_id(&self) -> String {
        format!("i{}", self.sequence + 1)
    }

    fn add(&mut self, item: Item) {
        let is_tool = |item: &Item| matches!(item, Item::Tool { .. });
        let is_alike = |other: &Item| is_tool(other) == is_tool(&item);
        let most = if is_tool(&item) { TOOL_ROWS } else { MESSAGES };
        if let (Some(oldest), true) = (
            self.items.iter().position(is_alike),
            self.items.iter().filter(|it| is_alike(it)).count() >= most,
        ) {
            self.items.remove(oldest);
        }
        self.items.push(item.clone());
        self.emit(Change::Item { item });
    }

    fn emit(&mut self, change: Change) {
        self.sequence += 1;
        self.outbox.push(ChatEvent { sequence: self.sequence, change });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_that_was_stopped_stays_marked_when_the_chat_goes_on() {
        let mut transcript = Transcript::new("pi".parse().unwrap(), None, None);
        for ending in [ChatState::Stopped, ChatState::Interrupted, ChatState::Ready] {
            transcript.add_message(Role::Assistant, "Half of");
            transcript.add_tool("repository_read", "a.txt");
            transcript.set_state(ending, None);
        }
        let marks = transcript.items.iter().filter_map(|item| match item {
            Item::Message { cut_short, .. } => Some(*cut_short),
            Item::Tool { .. } => None,
        });
        let expected = [Some(CutShort::Stopped), Some(CutShort::Interrupted), None];
        assert_eq!(marks.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_transcript_stays_within_its_bounds() {
        let mut transcript = Transcript::new("pi".parse().unwrap(), None, None);
        for _ in 0..150 {
            transcript.add_tool("repository_read", "a.txt");
            transcript.add_message(Role::User, "Hello");
        }
        let reply = transcript.add_message(Role::Assistant, "");
        (0..3).for_each(|_| transcript.append(&reply, &"é".repeat(20_000)));
        assert_eq!(transcript.items.len(), MESSAGES + TOOL_ROWS);
        let Some(Item::Message { text, .. }) = transcript.items.last() else { panic!() };
        assert_eq!((text.chars().count(), text.ends_with('…')), (REPLY_CHARS, true));
    }
}
