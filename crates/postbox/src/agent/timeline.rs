//! `get_question_history`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentTransaction, Call};
use crate::cursor::{CursorPosition, Cursors, page_size};
use crate::transaction::TxResult;
use crate::{Entry, Event};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "GetQuestionHistory")]
pub struct GetHistory {
    question_id: String,
    view: Option<HistoryView>,
    cursor: Option<String>,
    page_size: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum HistoryView {
    Events,
    Full,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionHistory")]
pub struct QuestionHistory {
    question_id: String,
    /// The first revision, in the view `events`.
    #[serde(skip_serializing_if = "Option::is_none")]
    initial: Option<Entry>,
    /// Whole in the view `full`; else only the parts that changed.
    revisions: Vec<Entry>,
    events: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

impl Call for GetHistory {
    const NAME: &'static str = "get_question_history";
    type Reply = QuestionHistory;

    fn run(self, caller: &AgentTransaction) -> TxResult<QuestionHistory> {
        let question_id = caller.question(&self.question_id)?.question_id;
        let is_full = self.view == Some(HistoryView::Full);
        let cursors = Cursors::of((Self::NAME, &question_id, is_full));
        let entries = caller.tx.history_of(&question_id)?;
        let CursorPosition { after, until } = cursors
            .read(self.cursor.as_deref())?
            .unwrap_or(CursorPosition { after: 0, until: entries.len() as i64 });
        let end = until.min(after.saturating_add(page_size(self.page_size, 50, 50)? as i64));
        let next_cursor =
            (end < until).then(|| cursors.write(CursorPosition { after: end, until }));
        let mut timeline =
            QuestionHistory { question_id, next_cursor, ..QuestionHistory::default() };
        let mut earlier = None;
        for (n, mut entry) in (0..end).zip(entries) {
            let Event::Revision(content) = &mut entry.event else {
                timeline.events.extend((n >= after).then_some(entry));
                continue;
            };
            match earlier.replace(content.clone()) {
                _ if n < after => {}
                _ if is_full => timeline.revisions.push(entry),
                None => timeline.initial = Some(entry),
                Some(before) => {
                    *content = content.changed_from(&before);
                    timeline.revisions.push(entry);
                }
            }
        }
        Ok(timeline)
    }
}
