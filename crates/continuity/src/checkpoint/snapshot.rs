//! What a checkpoint records of the code, its artifacts and its author.

use pappra_base::limits::{PATH_CHARS, at_most};
use pappra_base::{Caller, Code, Diagnostic, Digest, Error, RelPath, Result, files, real_path};

use super::CheckpointInput;
use crate::revision::{Artifact, Completeness, NativeRef, NativeScope, Snapshot};
use crate::scanned::ScannedWorkspace;
use crate::store::Writer;
use crate::task::Task;
use crate::{Continuity, capture, limits};

impl Continuity<'_> {
    pub(super) fn snapshot(
        &self,
        writer: &Writer,
        task: &Task,
        input: &CheckpointInput,
        present: &ScannedWorkspace,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Snapshot> {
        let earlier = task.checkpoint.as_ref().map(|checkpoint| &checkpoint.snapshot);
        let mut artifacts: Vec<Artifact> =
            input.artifacts.iter().map(|path| self.artifact(path)).collect::<Result<_>>()?;
        for old in earlier.iter().flat_map(|snapshot| &snapshot.artifacts) {
            match self.artifact_digest(&old.path) {
                Ok(Some(digest)) => artifacts.push(Artifact {
                    digest,
                    observed_at: self.context.now(),
                    ..old.clone()
                }),
                _ => diagnostics.push(Diagnostic::warning(
                    Code::ArtifactDropped,
                    &old.path,
                    format!("the artifact {} cannot be read, and is no longer watched", old.path),
                )),
            }
        }
        artifacts.sort_by(|a, b| a.path.cmp(&b.path));
        artifacts.dedup_by(|a, b| a.path == b.path);
        at_most("the task", artifacts.len(), limits::LIST_ITEMS, "artifacts")?;

        let mut repositories = Vec::new();
        for scanned in &present.repositories {
            let state = capture::capture(self.context, self.workspace, writer, scanned)?;
            diagnostics.extend(capture::remarks(&scanned.repository, &state));
            repositories.push(state);
        }

        let own_ref = NativeRef {
            harness: self.caller.host.into(),
            session_id: self.caller.session.clone(),
            turn_id: None,
            run_id: None,
            scope: NativeScope::StoredSnapshot,
            observed_at: self.context.now(),
        };
        let is_known = self.caller != Caller::default();
        Ok(Snapshot {
            repositories,
            artifacts,
            validations: input.validations.clone(),
            native_refs: if input.native_refs.is_empty() && is_known {
                vec![own_ref]
            } else {
                input.native_refs.clone()
            },
            collaboration_record_ref: input
                .collaboration_record_ref
                .clone()
                .or_else(|| earlier?.collaboration_record_ref.clone()),
            marked_partial: input.context_completeness == Some(Completeness::Partial),
        })
    }

    /// The path may be relative to the workspace's root or to the directory of the call.
    fn artifact(&self, given: &str) -> Result<Artifact> {
        at_most("an artifact's path", given.chars().count(), PATH_CHARS, "characters")?;
        let root = &self.workspace.root;
        for base in [root.clone(), real_path(&self.context.cwd)?] {
            let Some(path) = RelPath::between(root, &base.join(given)) else { continue };
            if let Some(digest) = self.artifact_digest(path.as_str())? {
                return Ok(Artifact {
                    path: path.to_string(),
                    digest,
                    input_version: None,
                    observed_at: self.context.now(),
                });
            }
        }
        Err(Error::invalid(
            Code::ArtifactMissing,
            format!("the artifact `{given}` is not a file in this workspace"),
        )
        .hint("name a file that exists"))
    }

    pub(crate) fn artifact_digest(&self, path: &str) -> Result<Option<Digest>> {
        Ok(files::read(
            &path.parse::<RelPath>()?.inside(&self.workspace.root)?,
            limits::ARTIFACT_BYTES,
        )?
        .map(Digest::of))
    }
}
