//! Reading and resolving questions, as a person.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use axum::response::Response;
use pappra_base::Result;
use pappra_postbox::{
    Cancellation, Entry, HistoryPage, Question, Reply, Resolved, Session, Status,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::app::App;
use crate::assets;
use crate::guard::Authenticated;
use crate::http::{Body, Done, Failure, Outcome, Query};

/// A project's icon may be SVG, which could hold a script.
const IMAGE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; sandbox";

pub async fn state(State(app): State<App>) -> Outcome<pappra_postbox::State> {
    Ok(Done(app.blocking(|app| app.postbox.state()).await?))
}

#[derive(Deserialize)]
pub struct Filter {
    status: Option<Status>,
}

#[derive(Serialize)]
pub struct Questions {
    requests: Vec<Question>,
}

pub async fn questions(State(app): State<App>, Query(filter): Query<Filter>) -> Outcome<Questions> {
    let requests = app.blocking(move |app| app.postbox.questions(filter.status)).await?;
    Ok(Done(Questions { requests }))
}

#[derive(Serialize, JsonSchema)]
pub struct QuestionDetail {
    request: Question,
    /// An old question's session is no longer in the feed.
    session: Option<Session>,
}

pub async fn question(State(app): State<App>, Path(id): Path<String>) -> Outcome<QuestionDetail> {
    let detail = app.blocking(move |app| {
        let request = app.postbox.question(&id)?;
        Ok(QuestionDetail { session: app.postbox.session(&request.session_id)?, request })
    });
    Ok(Done(detail.await?))
}

#[derive(Serialize, JsonSchema)]
pub struct Revisions {
    revisions: Vec<Entry>,
}

pub async fn revisions(State(app): State<App>, Path(id): Path<String>) -> Outcome<Revisions> {
    Ok(Done(Revisions { revisions: app.blocking(move |app| app.postbox.revisions(&id)).await? }))
}

pub async fn answer(
    State(app): State<App>,
    Path(id): Path<String>,
    visitor: Authenticated,
    Body(reply): Body<Reply>,
) -> Outcome<Resolved> {
    resolve(&app, id, move |app, id| app.postbox.answer(id, reply, visitor.into_actor())).await
}

pub async fn cancel(
    State(app): State<App>,
    Path(id): Path<String>,
    visitor: Authenticated,
    Body(cancellation): Body<Cancellation>,
) -> Outcome<Resolved> {
    resolve(&app, id, move |app, id| app.postbox.cancel(id, cancellation, visitor.into_actor()))
        .await
}

/// A conflict comes with the question as it now stands, so the loser of a race sees who won.
async fn resolve(
    app: &App,
    id: String,
    settle: impl FnOnce(&App, &str) -> Result<Resolved> + Send + 'static,
) -> Outcome<Resolved> {
    let outcome = app.blocking(move |app| {
        Ok(settle(app, &id).map(Done).map_err(|error| match error.status {
            pappra_base::Status::Conflict => {
                Failure::from(error).with("request", app.postbox.question(&id).ok())
            }
            _ => error.into(),
        }))
    });
    outcome.await?
}

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    search: String,
    cursor: Option<String>,
}

pub async fn history(State(app): State<App>, Query(query): Query<Search>) -> Outcome<HistoryPage> {
    let page = app.blocking(move |app| app.postbox.history(&query.search, query.cursor.as_deref()));
    Ok(Done(page.await?))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rename {
    display_name: String,
}

pub async fn rename_machine(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(Rename { display_name }): Body<Rename>,
) -> Outcome<Value> {
    app.blocking(move |app| app.postbox.rename_machine(&id, &display_name)).await?;
    Ok(Done(json!({})))
}

pub async fn rename_project(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(Rename { display_name }): Body<Rename>,
) -> Outcome<Value> {
    app.blocking(move |app| app.postbox.rename_project(&id, &display_name)).await?;
    Ok(Done(json!({})))
}

/// An image's id follows from its content, so it never changes.
pub async fn image(
    State(app): State<App>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let (image, id) = app.blocking(move |app| Ok((app.postbox.image(&id)?, id))).await?;
    let own = [
        (header::CONTENT_TYPE, image.media_type),
        (header::CONTENT_SECURITY_POLICY, IMAGE_POLICY.into()),
    ];
    Ok(assets::cached(&headers, &id, "private, max-age=31536000, immutable", (own, image.bytes)))
}
