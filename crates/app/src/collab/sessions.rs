//! Running workers, held between the calls of a JavaScript controller's session.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pappra_base::{Context, Error, Result};
use pappra_collab::{Attempt, Finish, Token, Worker};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CollabAttemptRequest, Controller, Wrapped, wrapped};
use crate::Operation;

/// By prepared file.
type Workers = BTreeMap<PathBuf, Arc<dyn Worker>>;

pub(super) fn operations() -> Vec<Operation> {
    vec![
        Operation::new("collab.worker.start", start),
        Operation::new("collab.worker.isLive", |_, it: CollabAttemptRequest| {
            Ok(wrapped(worker(&it.prepared_file)?.is_live()))
        }),
        Operation::new("collab.worker.steer", |_, it: WorkerSteerRequest| {
            Ok(wrapped(worker(&it.prepared_file)?.steer(&it.text)))
        }),
        Operation::new("collab.worker.cancel", |_, it: CollabAttemptRequest| {
            Ok(wrapped(worker(&it.prepared_file)?.cancel()))
        }),
        Operation::new("collab.worker.finish", finish),
        Operation::new("collab.worker.dispose", dispose),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WorkerStartRequest {
    prepared_file: PathBuf,
    controller: Controller,
    token: Token,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct WorkerSteerRequest {
    prepared_file: PathBuf,
    text: String,
}

fn start(context: &Context, request: WorkerStartRequest) -> Result<Wrapped<bool>> {
    let attempt = Attempt::open(context, &request.prepared_file)?;
    attempt.check_reserved(&request.token)?;
    let mut workers = workers();
    if workers.contains_key(&attempt.prepared.file()) {
        return Err(Error::conflict(
            "launch_token_invalid",
            "the launch token is refused: it was already used",
        ));
    }
    workers.insert(attempt.prepared.file(), request.controller.start(context, &attempt)?);
    Ok(wrapped(true))
}

fn finish(context: &Context, request: CollabAttemptRequest) -> Result<Wrapped<Finish>> {
    let worker = worker(&request.prepared_file)?;
    worker.wait(context)?;
    Ok(wrapped(worker.stop()))
}

fn dispose(_: &Context, request: CollabAttemptRequest) -> Result<Wrapped<bool>> {
    let worker = workers().remove(&request.prepared_file);
    Ok(wrapped(worker.is_none_or(|worker| worker.stop().has_stopped())))
}

fn worker(prepared_file: &PathBuf) -> Result<Arc<dyn Worker>> {
    workers()
        .get(prepared_file)
        .cloned()
        .ok_or_else(|| Error::not_found("session_disposed", "that session is over"))
}

fn workers() -> MutexGuard<'static, Workers> {
    static WORKERS: Mutex<Workers> = Mutex::new(BTreeMap::new());
    WORKERS.lock().unwrap_or_else(PoisonError::into_inner)
}
