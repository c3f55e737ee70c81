//! Who may read and write which paths, for a whole domain.

use std::path::{Component, Path, PathBuf};

use pappra_base::json::Record;
use pappra_base::{Code, Context, Error, Lock, Result, Timestamp, real_path, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attempt::{AttemptDirs, RUN_LOCK, open_dirs};
use crate::pinned::PinnedDir;
use crate::state::{Stage, TaskState};
use crate::{Access, Goal};

const FILE: &str = "claims.json";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CollaborationClaim")]
pub struct Claim {
    pub id: String,
    pub path: PathBuf,
    pub access: Access,
    pub task_id: String,
    pub subtask_id: String,
    pub attempt: u32,
    /// The assignee's.
    pub harness: String,
    pub prepared_file: PathBuf,
    pub since: Timestamp,
}

impl Claim {
    pub fn overlaps(&self, path: &Path) -> bool {
        // Where names usually ignore case, two spellings are one path.
        let fold = |path: &Path| match cfg!(any(windows, target_os = "macos")) {
            true => PathBuf::from(path.to_string_lossy().to_lowercase()),
            false => path.to_owned(),
        };
        let ours = fold(&self.path);
        let theirs = fold(path);
        ours.starts_with(&theirs) || theirs.starts_with(&ours)
    }

    /// Whether the process that ran the attempt has ended without giving up this claim.
    pub fn is_abandoned(&self) -> bool {
        Lock::is_abandoned(&self.prepared_file.with_file_name(RUN_LOCK))
    }

    pub fn release_advice(&self) -> String {
        let file = self.prepared_file.to_string_lossy();
        format!(
            "if that worker has stopped, run `pappra collab release --prepared {}`",
            text::shell_word(&file)
        )
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Claims {
    /// Counts every grant in the domain, so that a later claim on a path has a higher number.
    pub epoch: u64,
    pub held: Vec<Claim>,
}

impl Record for Claims {
    const SCHEMA: &'static str = "pappra/collaboration-claims/1";
}

impl Claims {
    pub fn of(domain: &PinnedDir) -> Result<Self> {
        Ok(domain.load(FILE)?.unwrap_or_default())
    }

    pub fn save(&self, domain: &PinnedDir) -> Result<()> {
        domain.write(FILE, &self.to_bytes())
    }

    /// All of the goal's resources, or none.
    pub fn grant(
        &mut self,
        goal: &Goal,
        prepared_file: &Path,
        now: Timestamp,
    ) -> Result<Vec<Claim>> {
        // Left by a preparation of this very attempt that was cut short.
        self.held.retain(|claim| {
            (&claim.task_id, &claim.subtask_id, claim.attempt)
                != (&goal.task_id, &goal.subtask_id, goal.attempt)
        });
        self.epoch += 1;
        let mut granted = Vec::new();
        for (index, resource) in goal.resources.iter().enumerate() {
            let path = resolved(&resource.path);
            let clashes = |held: &&Claim| {
                held.overlaps(&path) && [held.access, resource.access].contains(&Access::Write)
            };
            if let Some(held) = self.held.iter().find(clashes) {
                let message = format!(
                    "{} was claimed by {}/{} {}",
                    held.path.display(),
                    held.task_id,
                    held.subtask_id,
                    held.since.ago()
                );
                let advice = if held.is_abandoned() {
                    "the command that ran it has ended"
                } else {
                    "wait for it"
                };
                return Err(Error::conflict(Code::ResourceConflict, message)
                    .hint(format!("{advice}; {}", held.release_advice())));
            }
            granted.push(Claim {
                id: format!("claim-{}-{index}", self.epoch),
                path,
                access: resource.access,
                task_id: goal.task_id.clone(),
                subtask_id: goal.subtask_id.clone(),
                attempt: goal.attempt,
                harness: goal.assignee.harness.clone(),
                prepared_file: prepared_file.into(),
                since: now,
            });
        }
        self.held.extend(granted.clone());
        Ok(granted)
    }

    /// The caller holds the domain's lock.
    pub fn drop_those_of(domain: &PinnedDir, prepared_file: &Path) -> Result<Vec<Claim>> {
        let mut claims = Self::of(domain)?;
        let dropped: Vec<_> =
            claims.held.extract_if(.., |it| it.prepared_file == prepared_file).collect();
        if !dropped.is_empty() {
            claims.save(domain)?;
        }
        Ok(dropped)
    }
}

/// The claims that are held. Takes no lock and writes nothing.
pub fn claims(domain_root: &Path) -> Result<Vec<Claim>> {
    Ok(Claims::read(&domain_root.join(FILE))?.unwrap_or_default().held)
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ClaimsReleased")]
pub struct Released {
    pub released: Vec<Claim>,
}

/// Gives up an attempt's claims, and closes it if it is open. The caller vouches that its worker has
/// stopped. Only the path is needed, so this also works after a preparation that was cut short.
pub fn release(context: &Context, prepared_file: &Path) -> Result<Released> {
    let file = resolved(&context.cwd.join(prepared_file));
    let AttemptDirs { domain, task, .. } = open_dirs(&file)?;
    let _lock = lock(context, &domain)?;
    if let Ok(mut state) = TaskState::of(&task) {
        let open =
            state.attempts.iter_mut().find(|it| it.prepared.file() == file && it.stage.is_open());
        if let Some(attempt) = open {
            attempt.stage = Stage::Released;
            state.save(&task)?;
        }
    }
    Ok(Released { released: Claims::drop_those_of(&domain, &file)? })
}

pub(crate) fn lock(context: &Context, domain: &PinnedDir) -> Result<Lock> {
    let path = domain.path().join("lock");
    if path.is_symlink() {
        Err(crate::pinned::swapped(&path))
    } else {
        Lock::acquire(context, &path)
    }
}

/// The real path, as far as the path exists: two names of one file must clash.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, part| {
        match part {
            Component::ParentDir => _ = so_far.pop(),
            part => so_far.push(part),
        }
        if so_far.has_root() { real_path(&so_far).unwrap_or(so_far) } else { so_far }
    })
}
