//! This machine's projects and their tasks, to read only.

use axum::extract::{Path, State};
use pappra_app::board::{ProjectTasks, TaskBoard, TaskStory};
use pappra_base::Id;

use crate::app::App;
use crate::http::{Done, Outcome};

pub async fn board(State(app): State<App>) -> Outcome<TaskBoard> {
    Ok(Done(app.blocking(|app| app.board().all(&app.postbox)).await?))
}

pub async fn list(State(app): State<App>, Path(project): Path<String>) -> Outcome<ProjectTasks> {
    Ok(Done(app.blocking(move |app| app.board().project(&app.postbox, &project)).await?))
}

pub async fn show(
    State(app): State<App>,
    Path((project, task)): Path<(String, String)>,
) -> Outcome<TaskStory> {
    let task: Id = task.parse()?;
    Ok(Done(app.blocking(move |app| app.board().story(&app.postbox, &project, &task)).await?))
}
