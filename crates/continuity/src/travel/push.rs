//! Sends a task: every record, and the files of its latest checkpoint.
//!
//! Invariant: only what the records name is read, so a trail cannot leave; and each file is
//! searched for secrets again, since the rules may have grown since it was saved.

use std::borrow::Cow;
use std::collections::BTreeSet;

use pappra_base::{Diagnostic, Digest, Error, Id, Result, Status, files, secrets};
use pappra_tree::chunks_of;
use pappra_workspace::Repository;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parcel::{self, Parcel};
use super::remote::{Remote, Tip};
use crate::lineage::Lineage;
use crate::restore::push_command;
use crate::revision::RepositoryState;
use crate::store::{BETA10_CHECKPOINTS, REVISIONS, revision_stem};
use crate::task::Stored;
use crate::work::{self, LeftOut, LeftOutReason};
use crate::{Continuity, limits};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct PushRequest {
    /// The active task if left out.
    pub task_id: Option<Id>,
    /// The name of a Git remote; `origin` unless given.
    pub remote: Option<String>,
    /// Without this, only says what would leave the machine.
    pub apply: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pushed {
    pub applied: bool,
    pub task_id: Id,
    /// One for each repository whose remote lacks something. Empty if all are up to date.
    pub deliveries: Vec<Delivery>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub repo_id: Id,
    pub url: String,
    pub refs: Vec<String>,
    /// Revisions hold the notes, session ids and the checkout's path. Only the first repository's remote gets them.
    pub revisions: usize,
    pub notes: usize,
    /// The uncommitted files whose content, or removal, is sent.
    pub files: BTreeSet<String>,
    /// Those of which only the name and digest are sent.
    pub left_out: Vec<LeftOut>,
    pub bytes: u64,
}

struct Shipment<'a> {
    remote: Remote<'a>,
    parcels: Vec<(String, Parcel)>,
    /// Earlier tips that the history now continues.
    superseded: Vec<Tip>,
}

impl<'a> Continuity<'a> {
    pub fn push(&self, request: &PushRequest) -> Result<Pushed> {
        let task = self.task(request.task_id.as_ref())?;
        let history = self.store.history(&task.id)?.revisions;
        let mut pushed = Pushed {
            applied: request.apply,
            task_id: task.id,
            deliveries: Vec::new(),
            diagnostics: task.damaged,
        };
        let mut shipments = Vec::new();
        for (at, repository) in self.workspace.repositories().iter().enumerate() {
            let is_first = at == 0;
            let checkpoints = task.checkpoint.iter().chain(&task.sides);
            let mut states = checkpoints.flat_map(|checkpoint| &checkpoint.snapshot.repositories);
            // A clean repository is described by its commit.
            if !is_first
                && !states.any(|it| it.repo_id == repository.id && it.patch_digest.is_some())
            {
                continue;
            }
            match self.remote(repository, request.remote.as_deref()) {
                Ok(remote) => shipments.push(self.pack(remote, &history, is_first, &mut pushed)?),
                Err(problem) if is_first => return Err(problem),
                Err(problem) => pushed.diagnostics.push(problem.into_warning(&repository.id)),
            }
        }
        if request.apply {
            let mut sent = Vec::new();
            // The records go last, so that whoever sees them finds every repository's files.
            while let Some(Shipment { remote, parcels, superseded }) = shipments.pop() {
                let id = &remote.repository.id;
                if let Err(problem) = remote.send(&parcels) {
                    if shipments.is_empty() || problem.status != Status::Unavailable {
                        return Err(problem);
                    }
                    pushed.deliveries.retain(|delivery| delivery.repo_id != *id);
                    pushed.diagnostics.push(problem.into_warning(id));
                } else {
                    sent.push((remote, superseded));
                }
            }
            for (remote, superseded) in &sent {
                let kept = remote.retire(superseded).err();
                pushed.diagnostics.extend(kept.map(|problem| {
                    let message = format!("earlier refs of the task stay on the remote: {problem}");
                    Diagnostic::info("refs_kept", &remote.repository.id, message)
                }));
            }
        }
        Ok(pushed)
    }

    fn pack(
        &self,
        remote: Remote<'a>,
        history: &[Stored],
        with_records: bool,
        pushed: &mut Pushed,
    ) -> Result<Shipment<'a>> {
        let (id, lineage) = (&pushed.task_id, Lineage::new(history));
        let records = if with_records { history } else { &[] };
        let mut delivery = Delivery {
            repo_id: remote.repository.id.clone(),
            url: remote.url.clone(),
            refs: Vec::new(),
            revisions: records.len(),
            notes: records.iter().map(|stored| stored.revision.edits.notes.len()).sum(),
            files: BTreeSet::new(),
            left_out: Vec::new(),
            bytes: 0,
        };
        let (tips, mut parcels) = (lineage.tips(), Vec::new());
        for &at in tips.iter().filter(|&&at| remote.tip(id, history[at].digest).is_none()) {
            let mut parcel = Parcel(records.iter().map(pack_record).collect::<Result<_>>()?);
            let checkpoint = lineage.checkpoint_at(at);
            let state = checkpoint.iter().flat_map(|it| &it.snapshot.repositories).find(|state| {
                self.repository_of(state).is_ok_and(|it| it.id == remote.repository.id)
            });
            if let Some(state) = state {
                self.pack_files(&remote.repository, state, &mut parcel, &mut delivery)?;
                pushed.diagnostics.extend(remarks(&remote, id, state)?);
            }
            parcel::check_sizes(&parcel.sizes())?;
            if !parcel.0.is_empty() {
                let name = remote.ref_name(id, history[at].revision.number, history[at].digest);
                delivery.bytes += parcel.sizes().iter().sum::<u64>();
                delivery.refs.push(name.clone());
                parcels.push((name, parcel));
            }
        }
        // The end of a side stays, so that anyone can still restore what the join passed over.
        let superseded = history.iter().enumerate().filter_map(|(at, stored)| {
            remote.tip(id, stored.digest).filter(|_| !tips.contains(&at) && !lineage.was_joined(at))
        });
        let superseded = superseded.filter(|_| !parcels.is_empty()).cloned().collect();
        pushed.deliveries.extend((!parcels.is_empty()).then_some(delivery));
        Ok(Shipment { remote, parcels, superseded })
    }

    fn pack_files(
        &self,
        repository: &Repository,
        state: &RepositoryState,
        parcel: &mut Parcel,
        delivery: &mut Delivery,
    ) -> Result<()> {
        let Some(tree) = state.tree_digest else { return Ok(()) };
        let mut list = |digest: Digest| {
            let bytes = self.store.blob(digest)?;
            parcel.add_blob(digest.hex(), bytes.clone());
            Ok::<_, Error>(bytes)
        };
        for chunk in chunks_of(&list(tree)?)? {
            list(chunk)?;
        }
        let files =
            state.patch_digest.map(|digest| work::parse_list(&list(digest)?)).transpose()?;
        let files = files.unwrap_or_default();
        // A copy of a secret file is as secret under any other name.
        let secret = files.iter().filter(|file| secrets::is_secret_path(&file.path));
        let secret: BTreeSet<_> = secret.flat_map(work::own_versions).map(|it| it.id).collect();
        for file in &files {
            self.context.check()?;
            let (path, mut reason) = (repository.shown_path(&file.path), None);
            for version in work::own_versions(file) {
                match self.store.content(version.id, limits::CAPTURED_FILE_BYTES) {
                    None => reason = Some(LeftOutReason::of(state, &file.path, version)),
                    Some(bytes)
                        if !secrets::credentials_in(&file.path, &bytes).is_empty()
                            || !bytes.is_empty() && secret.contains(&version.id) =>
                    {
                        reason = Some(LeftOutReason::Secret)
                    }
                    Some(bytes) => {
                        parcel.add_blob(version.id, bytes);
                        delivery.files.insert(path.clone());
                    }
                }
            }
            match reason {
                Some(reason) => delivery.left_out.push(LeftOut { path, reason }),
                None => _ = delivery.files.insert(path),
            }
        }
        Ok(())
    }
}

fn pack_record(stored: &Stored) -> Result<(String, Vec<u8>)> {
    let Stored { path, digest, revision } = stored;
    let bytes = files::read(path, limits::RECORD_BYTES)?.filter(|it| Digest::of(it) == *digest);
    let bytes = bytes.ok_or_else(|| {
        Error::conflict("file_changed", format!("{} was moved meanwhile", path.display()))
            .hint("try again")
    })?;
    // beta.10 masked nothing, and a record cannot be edited: its digest is its name.
    let mut texts = revision.edits.notes.iter().map(|note| &note.text).chain([&revision.objective]);
    if !secrets::keys_in(&bytes).is_empty()
        || texts.any(|it| matches!(secrets::mask(it), Cow::Owned(_)))
    {
        let message = format!("revision {} holds something that looks secret", revision.number);
        return Err(Error::conflict("secret_in_record", message)
            .hint("checkpoint the work as a new task, and push that"));
    }
    let is_beta10 = path.parent().is_some_and(|dir| dir.ends_with(BETA10_CHECKPOINTS));
    let dir = if is_beta10 { BETA10_CHECKPOINTS } else { REVISIONS };
    Ok((format!("{dir}/{}.json", revision_stem(revision.number, *digest)), bytes))
}

/// What would keep the other side from restoring the work.
fn remarks(remote: &Remote, task: &Id, state: &RepositoryState) -> Result<Vec<Diagnostic>> {
    let mut remarks = Vec::new();
    if state.tree_digest.is_none() && state.patch_digest.is_some() {
        let message =
            "the uncommitted work was saved by beta.10, secret files and all, so it stays here";
        remarks.push(
            Diagnostic::warning("work_not_sent", &state.repo_id, message).hint(format!(
                "save it anew with `pappra checkpoint --task {task}`, then push again"
            )),
        );
    }
    let Some(base) = state.head else { return Ok(remarks) };
    let known = format!("--remotes={}", remote.name);
    let unpushed = remote.git.ask(&["rev-list", "-1", &base.to_string(), "--not", &known, "--"])?;
    if unpushed.is_some_and(|commit| !commit.is_empty()) {
        let message = format!(
            "the work rests on commit {}, which is on no branch of {} that Git knows of",
            base.short(),
            remote.name
        );
        let hint = format!("send it too, with `{}`", push_command(&remote.name, state, base));
        remarks
            .push(Diagnostic::warning("base_commit_unpushed", &state.repo_id, message).hint(hint));
    }
    Ok(remarks)
}
