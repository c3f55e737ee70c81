//! A project's tasks and their checkpoints, to read only.

use axum::extract::{Path, State};
use pappra_app::tasks::{self, TaskListRequest, TaskLogRequest, TaskRequest};
use pappra_base::{Caller, Code, Context, Error, Id, Result};
use pappra_continuity::{TaskDetail, TaskList, TaskLog};
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::App;
use crate::http::{Done, Outcome};

pub async fn list(State(app): State<App>, Path(project): Path<String>) -> Outcome<TaskList> {
    let request = TaskListRequest { include_closed: true, limit: None };
    Ok(Done(app.blocking(move |app| tasks::list(&checkout(app, &project)?, request)).await?))
}

#[derive(Serialize, JsonSchema)]
pub struct TaskStory {
    #[serde(flatten)]
    detail: TaskDetail,
    log: TaskLog,
}

pub async fn show(
    State(app): State<App>,
    Path((project, task)): Path<(String, String)>,
) -> Outcome<TaskStory> {
    let task_id = Some(task.parse::<Id>()?);
    let story = app.blocking(move |app| {
        let context = checkout(app, &project)?;
        let detail = tasks::show(&context, TaskRequest { task_id: task_id.clone() })?;
        Ok(TaskStory {
            detail,
            log: tasks::log(&context, TaskLogRequest { task_id, limit: None })?,
        })
    });
    Ok(Done(story.await?))
}

fn checkout(app: &App, project: &str) -> Result<Context> {
    let root = app.postbox.tasks_root(project)?.ok_or_else(|| {
        Error::not_found(Code::TasksElsewhere, "this project has no workspace where the inbox runs")
    })?;
    let mut context = app.context.in_dir(root).with_caller(Caller::default());
    context.on_progress = None;
    Ok(context)
}
