//! The files in one ref, laid out as in the store: `revisions/`, `checkpoints/` and `blobs/`.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use pappra_base::json::Record;
use pappra_base::limits::{SESSION_CHARS, at_most};
use pappra_base::{Code, Digest, Error, Id, Result, Uuid, text};
use pappra_tree::{ContentId, chunks_of};

use crate::revision::{RepositoryState, Revision, RevisionCopy};
use crate::store::{BETA10_CHECKPOINTS, REVISIONS, parse_record, revision_stem};
use crate::task::StoredRevision;
use crate::{limits, work};

#[derive(Default)]
pub struct RefContents(pub BTreeMap<String, Vec<u8>>);

impl RefContents {
    pub fn add_blob(&mut self, name: impl ToString, bytes: Vec<u8>) {
        self.0.insert(format!("blobs/{}", name.to_string()), bytes);
    }

    pub fn add_list(&mut self, bytes: Vec<u8>) {
        self.add_blob(Digest::of(&bytes).hex(), bytes);
    }

    pub fn add_record(&mut self, copy: &RevisionCopy) {
        let bytes = copy.to_bytes();
        let stem = revision_stem(copy.revision.number, Digest::of(&bytes));
        self.0.insert(format!("{REVISIONS}/{stem}.json"), bytes);
    }

    pub fn sizes(&self) -> Vec<u64> {
        self.0.values().map(|bytes| bytes.len() as u64).collect()
    }

    /// The verified records, oldest first, each with its bytes.
    pub fn records(&self, task: &Id, workspace: Uuid) -> Result<Vec<(StoredRevision, &[u8])>> {
        let mut records = Vec::new();
        for (path, bytes) in &self.0 {
            // What a later version adds is passed over.
            let Some((dir @ (REVISIONS | BETA10_CHECKPOINTS), _)) = path.split_once('/') else {
                continue;
            };
            let stored = parse_record(Path::new(path), bytes, dir == BETA10_CHECKPOINTS)?;
            if stored.revision.task_id != *task || stored.revision.workspace_id != workspace {
                return Err(malformed("a record belongs to another task or workspace"));
            }
            check_revision(&stored.revision)?;
            records.push((stored, &bytes[..]));
        }
        records.sort_by_key(|(it, _)| (it.revision.number, it.revision.created_at, it.digest));
        Ok(records)
    }

    /// The verified blobs that a state names, by their names in the store. No other is taken.
    pub fn blobs_of(&self, state: &RepositoryState) -> Result<BTreeMap<String, &[u8]>> {
        let mut blobs = BTreeMap::new();
        let Some(tree) = state.tree_digest else { return Ok(blobs) };
        let mut list = |digest: Digest| {
            let bytes = self.blob(&digest.hex()).filter(|bytes| Digest::of(bytes) == digest);
            let bytes = bytes.ok_or_else(|| malformed("a list of files is missing or altered"))?;
            blobs.insert(digest.hex(), bytes);
            Ok::<_, Error>(bytes)
        };
        let mut chunks = HashSet::new();
        // The list of all files is sent only if the remote has the commit.
        let is_listed = self.blob(&tree.hex()).is_some();
        let manifest = if is_listed { list(tree)? } else { &[] };
        for chunk in chunks_of(manifest)? {
            // Repeating one would make a small parcel stand for an endless tree.
            if !chunks.insert(chunk) {
                return Err(malformed("a list of files repeats itself"));
            }
            list(chunk)?;
        }
        let files = state.patch_digest.map(|digest| work::parse_list(list(digest)?)).transpose()?;
        let files = files.unwrap_or_default();
        work::check_paths(&files)?;
        let ids: HashSet<ContentId> =
            files.iter().flat_map(work::own_versions).map(|it| it.id).collect();
        for id in ids {
            let Some(bytes) = self.blob(&id.to_string()) else { continue };
            if !id.is_of(bytes) {
                return Err(malformed("a saved file is altered"));
            }
            blobs.insert(id.to_string(), bytes);
        }
        Ok(blobs)
    }

    fn blob(&self, name: &str) -> Option<&[u8]> {
        self.0.get(&format!("blobs/{name}")).map(Vec::as_slice)
    }
}

/// Holds for what is sent and for what is received.
pub fn check_sizes(sizes: &[u64]) -> Result<()> {
    at_most("the task", sizes.len(), limits::REF_FILES, "stored files")?;
    let largest = sizes.iter().copied().max().unwrap_or(0);
    check_bytes("a file of the task", largest, limits::CAPTURED_FILE_BYTES)?;
    check_bytes("the task", sizes.iter().sum(), limits::REF_BYTES)
}

pub fn check_bytes(what: &str, bytes: u64, limit: u64) -> Result<()> {
    if bytes > limit {
        let message = format!("{what} is larger than the limit of {}", text::size(limit));
        return Err(Error::invalid(Code::LimitExceeded, message)
            .hint("commit or ignore the large files, then checkpoint again"));
    }
    Ok(())
}

pub fn malformed(problem: &str) -> Error {
    Error::invalid(Code::RemoteDataInvalid, problem)
}

/// The limits that a checkpoint made here would have met.
fn check_revision(revision: &Revision) -> Result<()> {
    let notes = &revision.edits.notes;
    at_most("a record", notes.len(), 6 * limits::LIST_ITEMS, "notes")?;
    for text in notes.iter().map(|note| &note.text).chain([&revision.objective]) {
        at_most("a note", text.chars().count(), limits::NOTE_CHARS, "characters")?;
    }
    for id in notes.iter().map(|note| &note.id) {
        id.parse::<Id>()?;
    }
    let session = revision.author.session.as_deref().unwrap_or_default();
    at_most("a session id", session.chars().count(), SESSION_CHARS, "characters")?;
    if let Some(snapshot) = &revision.snapshot {
        at_most("a record", snapshot.artifacts.len(), limits::LIST_ITEMS, "artifacts")?;
        at_most(
            "a record",
            snapshot.repositories.len(),
            limits::PULLED_REPOSITORIES,
            "repositories",
        )?;
        for state in &snapshot.repositories {
            at_most("a record", state.withheld.len(), limits::LIST_ITEMS, "withheld files")?;
        }
        // A resume reads that file, and Windows would sign in to the server that the path names.
        let record = snapshot.collaboration_record_ref.as_deref().unwrap_or_default();
        if record.replace('\\', "/").starts_with("//") {
            return Err(malformed("a record names a file on a network share"));
        }
    }
    if revision.number > limits::PULLED_NUMBER {
        return Err(malformed("a revision's number is out of range"));
    }
    Ok(())
}
