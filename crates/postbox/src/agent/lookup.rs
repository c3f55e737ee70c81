//! Lists and fetches questions. None of this marks an answer as read.

use pappra_base::Timestamp;
use rusqlite::types::Value as Sql;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::desk::IN_REALM;
use super::{Call, Desk, Handle, Manner};
use crate::cursor::{Cursors, page_size};
use crate::store::Stored;
use crate::{Choice, Image, Mode, Owner, Prompt, Question, Resolution, Status, TaskRef, limits};

pub(super) const UNREAD: &str = "(status = 'answered' AND first_read IS NULL)";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "QuestionScope")]
pub enum Scope {
    Owner,
    Feature,
    Worktree,
    Repository,
    Global,
}

/// An SQL condition with its parameters. The realm is the first.
#[derive(Serialize)]
pub(super) struct Filter {
    pub condition: String,
    values: Vec<String>,
}

impl Filter {
    /// For rows of questions or of sessions; only the former have an owner.
    pub fn new(desk: &Desk, scope: Scope, owner: Option<&Owner>) -> Self {
        let mut filter = Self { condition: IN_REALM.into(), values: vec![desk.realm.into()] };
        let agent = desk.agent;
        let place = [
            ("project_id = ?", &*agent.project_id),
            ("machine_id = ?", &agent.machine_id),
            ("worktree = ?", &agent.worktree),
            ("feature = ?", agent.feature()),
        ];
        let shared = match scope {
            Scope::Feature => 4,
            Scope::Worktree => 3,
            Scope::Repository => 1,
            Scope::Owner | Scope::Global => 0,
        };
        place[..shared].iter().for_each(|(condition, value)| filter.and(condition, &[value]));
        match owner {
            Some(owner) => filter.and(
                "session_id IN (SELECT id FROM sessions WHERE owner_id = ? AND harness = ?)",
                &[&owner.owner_id, &owner.harness],
            ),
            None if scope == Scope::Owner => filter.and("session_id = ?", &[&desk.session_id]),
            None => {}
        }
        filter
    }

    pub fn and(&mut self, condition: &str, values: &[&str]) {
        self.condition += &format!(" AND ({condition})");
        self.values.extend(values.iter().map(|value| (*value).into()));
    }

    /// A page of `table`, oldest first.
    pub fn page<T>(
        &self,
        desk: &Desk,
        (table, columns): (&str, &str),
        (cursor, size): (Option<&str>, usize),
        read: impl Fn(&rusqlite::Row) -> Stored<T>,
    ) -> Stored<(Vec<T>, Option<String>)> {
        let cursors = Cursors::of((table, columns, self));
        let after = cursors.read(cursor)?.map_or(0, |place| place.after);
        let sql = format!(
            "SELECT {columns}, n FROM {table} WHERE {} AND n > ? ORDER BY n LIMIT {}",
            self.condition,
            size + 1
        );
        let values = self.values.iter().cloned().map(Sql::from).chain([after.into()]);
        let mut statement = desk.tx.prepare(&sql)?;
        let rows = statement
            .query_and_then(rusqlite::params_from_iter(values), |row| -> Stored<_> {
                Ok((row.get("n")?, read(row)?))
            })?;
        Ok(cursors.page(rows.collect::<Stored<_>>()?, size))
    }
}

fn question_in(row: &rusqlite::Row) -> Stored<Question> {
    Ok(serde_json::from_str(&row.get::<_, String>("body")?)?)
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ListQuestions {
    pub scope: Option<Scope>,
    pub owner: Option<Owner>,
    pub status: Option<Status>,
    pub cursor: Option<String>,
    pub page_size: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QuestionList {
    pub questions: Vec<ListedQuestion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedQuestion {
    question_id: String,
    question: String,
}

impl Call for ListQuestions {
    const NAME: &'static str = "list_questions";
    type Reply = QuestionList;

    fn run(self, desk: &Desk) -> Stored<QuestionList> {
        let mut filter = Filter::new(desk, self.scope.unwrap_or(Scope::Owner), self.owner.as_ref());
        filter.and("status = ?", &[self.status.unwrap_or(Status::Pending).as_str()]);
        let page = (self.cursor.as_deref(), page_size(self.page_size, 25, 100)?);
        let (questions, next_cursor) = filter.page(desk, ("questions", "body"), page, |row| {
            question_in(row).map(|it| ListedQuestion {
                question_id: it.question_id,
                question: it.question.prompt,
            })
        })?;
        Ok(QuestionList { questions, next_cursor })
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "ListQuestionStatus")]
pub struct ListStatus {
    scope: Option<Scope>,
    owner: Option<Owner>,
    status: Option<Status>,
    read_state: Option<ReadState>,
    include_terminal: Option<bool>,
    cursor: Option<String>,
    page_size: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReadState {
    Read,
    Unread,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QuestionStatusList")]
pub struct StatusList {
    statuses: Vec<ListedStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListedStatus {
    #[serde(flatten)]
    handle: Handle,
    owner: Owner,
    #[serde(skip_serializing_if = "Option::is_none")]
    read_state: Option<ReadState>,
}

impl Call for ListStatus {
    const NAME: &'static str = "list_question_status";
    type Reply = StatusList;

    fn run(self, desk: &Desk) -> Stored<StatusList> {
        let mut filter = Filter::new(desk, self.scope.unwrap_or(Scope::Owner), self.owner.as_ref());
        self.status.iter().for_each(|status| filter.and("status = ?", &[status.as_str()]));
        match self.read_state {
            Some(ReadState::Unread) => filter.and(UNREAD, &[]),
            Some(ReadState::Read) => {
                filter.and("status = 'answered' AND first_read IS NOT NULL", &[])
            }
            None if self.status.is_some() || self.include_terminal == Some(true) => {}
            None => filter.and(&format!("status = 'pending' OR {UNREAD}"), &[]),
        }
        let page = (self.cursor.as_deref(), page_size(self.page_size, 50, 50)?);
        let (statuses, next_cursor) =
            filter.page(desk, ("questions", "first_read IS NULL, body"), page, |row| {
                let question = question_in(row)?;
                let read_state = if row.get(0)? { ReadState::Unread } else { ReadState::Read };
                Ok(ListedStatus {
                    handle: Handle::of(&question, None),
                    read_state: (question.status == Status::Answered).then_some(read_state),
                    owner: question.owner,
                })
            })?;
        Ok(StatusList { statuses, next_cursor })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GetQuestions {
    question_ids: Vec<String>,
    view: Option<QuestionView>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum QuestionView {
    Control,
    Full,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Questions {
    questions: Vec<ViewedQuestion>,
}

/// A question as an agent sees it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ViewedQuestion {
    #[serde(flatten)]
    handle: Handle,
    owner: Owner,
    creator: Owner,
    parent_question_id: Option<String>,
    updated_at: Timestamp,
    #[serde(flatten)]
    body: Option<QuestionBody>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct QuestionBody {
    question: Prompt,
    ambiguity: String,
    mode: Mode,
    options: Vec<Choice>,
    images: Vec<Image>,
    repository: String,
    worktree: String,
    feature: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<TaskRef>,
    created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolved_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resolution: Option<Resolution>,
}

impl ViewedQuestion {
    pub(super) fn of(it: Question, is_full: bool) -> Self {
        let handle = Handle::of(&it, None);
        let Question {
            question,
            ambiguity,
            mode,
            options,
            images,
            repository,
            worktree,
            feature,
            task,
            created_at,
            resolved_at,
            resolution,
            ..
        } = it;
        let body = QuestionBody {
            question,
            ambiguity,
            mode,
            options,
            images,
            repository,
            worktree,
            feature,
            task,
            created_at,
            resolved_at,
            resolution,
        };
        Self {
            handle,
            owner: it.owner,
            creator: it.creator,
            parent_question_id: it.parent_question_id,
            updated_at: it.updated_at,
            body: is_full.then_some(body),
        }
    }
}

impl Call for GetQuestions {
    const NAME: &'static str = "get_questions";
    type Reply = Questions;

    fn run(self, desk: &Desk) -> Stored<Questions> {
        limits::count("/questionIds", self.question_ids.len(), 1, limits::LOOKUPS)?;
        let found = self.question_ids.iter().map(|id| desk.find(id)).collect::<Stored<Vec<_>>>()?;
        let view = |question| ViewedQuestion::of(question, self.view == Some(QuestionView::Full));
        Ok(Questions { questions: found.into_iter().flatten().map(view).collect() })
    }
}

/// Whole questions, for a person at an agent's machine.
#[derive(Serialize, Deserialize)]
pub struct Browse {
    pub scope: Scope,
    pub status: Option<Status>,
    pub limit: usize,
}

impl Call for Browse {
    const NAME: &'static str = "browse";
    /// The oldest pending ones, or else the latest, and how many there are.
    type Reply = (Vec<Question>, usize);

    fn manner(&self) -> Manner {
        Manner::Looks
    }

    fn run(self, desk: &Desk) -> Stored<Self::Reply> {
        let mut filter = Filter::new(desk, self.scope, None);
        self.status.iter().for_each(|status| filter.and("status = ?", &[status.as_str()]));
        let values = || rusqlite::params_from_iter(&filter.values);
        let (from, limit) =
            (format!("FROM questions WHERE {}", filter.condition), self.limit.min(limits::LISTED));
        let order = if self.status == Some(Status::Pending) { "n" } else { "n DESC" };
        let total: Option<u32> = desk.tx.value(&format!("SELECT count(*) {from}"), values())?;
        let questions = desk
            .tx
            .records(&format!("SELECT body {from} ORDER BY {order} LIMIT {limit}"), values())?;
        Ok((questions, total.unwrap_or(0) as usize))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Fetch {
    pub id: String,
}

impl Call for Fetch {
    const NAME: &'static str = "fetch";
    type Reply = Option<Question>;

    fn manner(&self) -> Manner {
        Manner::Looks
    }

    fn run(self, desk: &Desk) -> Stored<Self::Reply> {
        desk.find(&self.id)
    }
}
