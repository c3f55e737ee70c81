//! Records a repository's state: its Git identity, its file list and its uncommitted work.

use std::collections::HashSet;

use pappra_base::{Context, Diagnostic, Digest, Result, json, secrets, text};
use pappra_tree::{ContentId, Git, GitDirs, GitState, Mode, WorkingTree};
use pappra_workspace::Workspace;
use pappra_workspace::config::RepositoryPath;
use rayon::prelude::*;

use crate::limits;
use crate::present::Observed;
use crate::revision::{CaptureStatus, RepositoryScope, RepositoryState, Withheld, WithheldReason};
use crate::store::{Writer, blob_path};
use crate::work::LeftOutReason;

const LISTED_GAPS: usize = 8;

/// The state, without storing anything.
pub fn describe(
    workspace: &Workspace,
    Observed { repository, tree, .. }: &Observed,
) -> RepositoryState {
    let is_external = matches!(repository.path, RepositoryPath::External(_));
    let unknown = RepositoryState {
        repo_id: repository.id.clone(),
        checkout_id: workspace.machine.checkout_id.to_string(),
        root: repository.root.clone().unwrap_or_default(),
        head: None,
        branch: None,
        dirty: None,
        patch_digest: None,
        capture_status: CaptureStatus::Unknown,
        scope: if is_external { RepositoryScope::External } else { RepositoryScope::Workspace },
        tree_digest: None,
        withheld: Vec::new(),
        not_seen: Vec::new(),
    };
    let tree = match tree {
        Ok(tree) => tree,
        Err(problem) => {
            return RepositoryState { not_seen: vec![problem.message.clone()], ..unknown };
        }
    };
    let mut not_seen = tree.unreadable();
    let capture_status =
        if not_seen.is_empty() { CaptureStatus::Complete } else { CaptureStatus::Partial };
    not_seen.extend(
        tree.nested_repositories().map(|path| format!("files inside the nested repository {path}")),
    );
    if not_seen.len() > LISTED_GAPS {
        let more = not_seen.split_off(LISTED_GAPS).len();
        not_seen.push(format!("and {more} more"));
    }
    let seen =
        RepositoryState { capture_status, tree_digest: Some(tree.digest()), ..unknown.clone() };
    match &tree.git {
        GitState::Unknown(why) => RepositoryState { not_seen: vec![why.clone()], ..unknown },
        GitState::Absent => {
            not_seen.push(
                "history, since there is no Git here; files are compared by digest and not saved"
                    .into(),
            );
            RepositoryState { not_seen, ..seen }
        }
        GitState::Known(head) => RepositoryState {
            head: head.commit,
            branch: head.branch.clone().or_else(|| GitDirs::of(&tree.root)?.rebased_branch()),
            dirty: Some(!tree.uncommitted().is_empty()),
            patch_digest: work_list(tree).map(Digest::of),
            not_seen,
            ..seen
        },
    }
}

/// Stores what the state names.
pub fn capture(
    context: &Context,
    workspace: &Workspace,
    writer: &Writer,
    observed: &Observed,
) -> Result<RepositoryState> {
    let mut state = describe(workspace, observed);
    let (Ok(tree), Some(_)) = (&observed.tree, state.tree_digest) else { return Ok(state) };

    let is_stored = |digest: Digest| writer.has_blob(digest);
    let lists = tree
        .manifest_blobs(is_stored)
        .into_iter()
        .chain(work_list(tree).filter(|list| !is_stored(Digest::of(list))));
    let mut blobs: Vec<_> = lists.map(|bytes| (Digest::of(&bytes).hex(), bytes)).collect();
    let mut contents = Contents {
        tree,
        git: Git::open(context, &tree.root),
        writer,
        taken: HashSet::new(),
        bytes: 0,
    };
    for file in tree.uncommitted() {
        context.check()?;
        let staged = file.index.filter(|_| file.index != file.head);
        for version in
            file.disk.into_iter().chain(staged).filter(|version| version.mode != Mode::Submodule)
        {
            match contents.take(&file.path, version.id) {
                Ok(bytes) => blobs.extend(bytes.map(|bytes| (version.id.to_string(), bytes))),
                Err(reason) => state.withheld.push(Withheld { path: file.path.clone(), reason }),
            }
        }
    }
    if !state.withheld.is_empty() {
        state.capture_status = CaptureStatus::Partial;
        state.withheld.dedup_by(|a, b| a.path == b.path);
        if state.withheld.len() > limits::LIST_ITEMS {
            let more = state.withheld.split_off(limits::LIST_ITEMS).len();
            state
                .not_seen
                .push(format!("the content of {}", text::count(more, "more uncommitted file")));
        }
    }
    // Each write waits for the disk, so they overlap well.
    blobs.par_iter().try_for_each(|(name, bytes)| writer.put(&blob_path(name), bytes))?;
    Ok(state)
}

/// What the author should know that the checkpoint left out.
pub fn remarks(state: &RepositoryState) -> impl Iterator<Item = Diagnostic> {
    let withheld = (!state.withheld.is_empty()).then(|| {
        let files =
            state.withheld.iter().take(LISTED_GAPS).map(|Withheld { path, reason }| {
                format!("{path} ({})", LeftOutReason::from(*reason))
            });
        let more = if state.withheld.len() > LISTED_GAPS { " and more" } else { "" };
        let message =
            format!("recorded by digest only: {}{more}", files.collect::<Vec<_>>().join(", "));
        Diagnostic::info("content_withheld", &state.repo_id, message)
    });
    let remark = if state.tree_digest.is_some() { Diagnostic::info } else { Diagnostic::warning };
    withheld.into_iter().chain(
        state
            .not_seen
            .iter()
            .map(move |gap| remark("not_seen", &state.repo_id, format!("not seen: {gap}"))),
    )
}

fn work_list(tree: &WorkingTree) -> Option<Vec<u8>> {
    (!tree.uncommitted().is_empty()).then(|| json::pretty(&tree.uncommitted()))
}

/// Gathers uncommitted content within the limits.
struct Contents<'a> {
    tree: &'a WorkingTree,
    git: Option<Git<'a>>,
    writer: &'a Writer<'a>,
    taken: HashSet<ContentId>,
    bytes: u64,
}

impl Contents<'_> {
    /// The bytes to store, or `None` if they already are.
    fn take(&mut self, path: &str, id: ContentId) -> Result<Option<Vec<u8>>, WithheldReason> {
        if secrets::is_secret_path(path) {
            return Err(WithheldReason::Secret);
        }
        if self.taken.contains(&id) {
            return Ok(None);
        }
        let on_disk = self.tree.file(path).filter(|file| file.id == id && !file.sparse);
        if on_disk.is_some_and(|file| file.size > limits::CAPTURED_FILE_BYTES) {
            return Err(WithheldReason::TooLarge);
        }
        let fits = |size| {
            self.bytes + size <= limits::CAPTURED_BYTES && self.taken.len() < limits::CAPTURED_FILES
        };
        if !fits(on_disk.map_or(0, |file| file.size)) {
            return Err(WithheldReason::OverBudget);
        }
        let stored =
            self.writer.blob_size(id).filter(|&size| on_disk.is_none_or(|file| file.size == size));
        let bytes = if stored.is_some() { None } else { Some(self.read(path, id)?) };
        self.bytes += stored.or(bytes.as_ref().map(|bytes| bytes.len() as u64)).unwrap_or(0);
        self.taken.insert(id);
        Ok(bytes)
    }

    fn read(&self, path: &str, id: ContentId) -> Result<Vec<u8>, WithheldReason> {
        let from_disk = self
            .tree
            .file(path)
            .and_then(|file| self.tree.read(file, limits::CAPTURED_FILE_BYTES).ok()?);
        // The file may have been edited since the scan, and staged content is only in Git.
        let bytes = from_disk
            .filter(|bytes| id.is_of(bytes))
            .or_else(|| self.git.as_ref()?.blob(id, limits::CAPTURED_FILE_BYTES));
        match bytes {
            Some(bytes) if !secrets::keys_in(&bytes).is_empty() => Err(WithheldReason::Secret),
            Some(bytes) => Ok(bytes),
            None => Err(WithheldReason::Unreadable),
        }
    }
}
