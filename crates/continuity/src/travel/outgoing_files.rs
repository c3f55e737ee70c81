//! One repository's part of a push: the work that may leave, and the tree that it makes.

use std::collections::BTreeSet;

use pappra_base::{Digest, Result, json};
use pappra_tree::{ContentId, Entry, Git, Manifest, Mode, Uncommitted, WorkingTree};
use pappra_workspace::Repository;

use super::privacy::{self, Candidate, Privacy};
use super::ref_contents::RefContents;
use crate::git::UserGit;
use crate::revision::RepositoryState;
use crate::work::{self, LeftOut, LeftOutReason};
use crate::{Continuity, limits};

pub struct OutgoingFiles<'a> {
    pub repository: &'a Repository,
    /// As the records will have it.
    pub state: RepositoryState,
    pub blobs: RefContents,
    pub sent: BTreeSet<String>,
    /// All of them, also those whose names are not sent.
    pub left_out: Vec<LeftOut>,
    pub is_base_published: bool,
    pub privacy: Privacy,
    pub trees: Trees,
}

/// Each is sorted by path.
pub struct Trees {
    pub committed: Vec<Entry>,
    pub at_checkpoint: Vec<Entry>,
    /// The commit and the work that is sent.
    pub after_restore: Vec<Entry>,
}

pub struct Sending<'a> {
    pub remote: &'a str,
    /// Whether the user has named this path, as it is shown.
    pub is_included: &'a dyn Fn(&str) -> bool,
    /// Keeps all of the repository's work back.
    pub refusal: Option<LeftOutReason>,
}

impl Continuity<'_> {
    pub(super) fn outgoing_files<'a>(
        &self,
        repository: &'a Repository,
        tree: &WorkingTree,
        state: &RepositoryState,
        sending: Sending,
    ) -> Result<OutgoingFiles<'a>> {
        let git = self.checkout_at(&tree.root)?;
        let user_git = UserGit::at(self.context, &tree.root)?;
        let committed = state.head.map_or(Ok(Vec::new()), |commit| git.files_of(commit));
        let has_base = committed.is_ok();
        let committed = committed.unwrap_or_default();
        let is_base_published = match state.head {
            Some(base) => privacy::is_published(&user_git, sending.remote, base)?,
            None => true,
        };
        let all_work = match state.patch_digest {
            Some(digest) => work::parse_list(&self.store.blob(digest)?)?,
            None => Vec::new(),
        };
        let privacy = Privacy::ask_git(self.context, tree, state, &committed, &all_work)?;

        let mut blobs = RefContents::default();
        let mut sent_work = Vec::new();
        // What a pulled checkpoint never had is still missing.
        let mut left_out = state.withheld.clone();
        left_out.retain(|it| all_work.iter().all(|file| file.path != it.path));
        let is_pulled_list = !left_out.is_empty();
        for file in &all_work {
            self.context.check()?;
            let contents = match sending.refusal.or_else(|| privacy.refuses_path(file)) {
                Some(reason) => Err(reason),
                None => self.saved_contents(&git, state, file)?,
            };
            let contents = contents.and_then(|contents| {
                let is_included = (sending.is_included)(&repository.shown_path(&file.path));
                let candidate = Candidate { file, contents: &contents, is_included };
                let published = || privacy::published_version(&git, file, is_base_published);
                privacy.refuses_content(candidate, published).map_or(Ok(contents), Err)
            });
            match contents {
                Ok(contents) => {
                    contents.into_iter().for_each(|(id, bytes)| blobs.add_blob(id, bytes));
                    sent_work.push(file.clone());
                }
                Err(reason) => left_out.push(LeftOut { path: file.path.clone(), reason }),
            }
        }
        // Edits come before the bulk, since only the first are named.
        left_out.sort_by_cached_key(|it| work::find(&committed, &it.path).is_none());

        let after_restore = work::overlay(&committed, &sent_work);
        let manifest = Manifest::of(&after_restore);
        // The list would tell of commits that the user has not pushed.
        if has_base && is_base_published && sending.refusal.is_none() {
            manifest.blobs.into_iter().for_each(|bytes| blobs.add_list(bytes));
        }
        let list = (!sent_work.is_empty()).then(|| json::pretty(&sent_work));
        let mut outgoing_state = RepositoryState {
            tree_digest: Some(manifest.digest),
            patch_digest: list.as_ref().map(Digest::of),
            ..super::outgoing_records::without_private_facts(state)
        };
        list.into_iter().for_each(|bytes| blobs.add_list(bytes));
        outgoing_state.set_withheld(named_in_records(&left_out, sending.refusal));
        if is_pulled_list {
            outgoing_state.withheld_more += state.withheld_more;
        }
        outgoing_state.dirty = Some(outgoing_state.has_work());

        let stored = state.tree_digest.map(|it| Manifest::entries(it, |it| self.store.blob(it)));
        let at_checkpoint =
            stored.and_then(Result::ok).unwrap_or_else(|| work::overlay(&committed, &all_work));
        left_out.iter_mut().for_each(|it| it.path = repository.shown_path(&it.path));
        Ok(OutgoingFiles {
            repository,
            state: outgoing_state,
            blobs,
            sent: sent_work.iter().map(|file| repository.shown_path(&file.path)).collect(),
            left_out,
            is_base_published,
            privacy,
            trees: Trees { committed, at_checkpoint, after_restore },
        })
    }

    /// Every version that restoring the file needs, or why one is lacking.
    #[allow(clippy::type_complexity)]
    fn saved_contents(
        &self,
        git: &Git,
        state: &RepositoryState,
        file: &Uncommitted,
    ) -> Result<Result<Vec<(ContentId, Vec<u8>)>, LeftOutReason>> {
        let limit = limits::CAPTURED_FILE_BYTES;
        let mut contents = Vec::new();
        for version in work::own_versions(file).filter(|version| version.mode != Mode::Submodule) {
            match self.store.content(version.id, limit)?.or_else(|| git.blob(version.id, limit)) {
                Some(bytes) => contents.push((version.id, bytes)),
                None => return Ok(Err(LeftOutReason::of(state, &file.path, version))),
            }
        }
        Ok(Ok(contents))
    }
}

/// The other side is told which work it lacks. What Git hides is no work, and is not even named.
fn named_in_records(left_out: &[LeftOut], refusal: Option<LeftOutReason>) -> Vec<LeftOut> {
    let is_work =
        |it: &&LeftOut| !matches!(it.reason, LeftOutReason::Hidden | LeftOutReason::Ignored);
    match refusal {
        Some(reason) if !left_out.is_empty() => vec![LeftOut { path: String::new(), reason }],
        _ => left_out.iter().filter(is_work).cloned().collect(),
    }
}
