//! Finds the commit that last changed cited code.

use pappra_base::Digest;
use pappra_syntax::outline::Fingerprint;
use pappra_tree::{Commit, ContentId};

use crate::{Cited, Judge, Obstacle};

const SEARCHED_COMMITS: usize = 300;

pub enum LastChange {
    Uncommitted,
    In(Commit),
    Unknown,
}

/// What a path holds of a cited thing.
#[derive(PartialEq)]
enum State {
    Absent,
    Code(Fingerprint),
    /// Of a file that cannot be read.
    Content(ContentId),
}

impl Judge<'_, '_> {
    pub(crate) fn last_change(&self, then: &Cited, now: Option<&Cited>) -> LastChange {
        let Cited { path, symbol, .. } = now.unwrap_or(then);
        let Some(head) = self.head().filter(|_| !path.ends_with('/')) else {
            return LastChange::Unknown;
        };
        let state = |content: Option<ContentId>| {
            let Some(id) = content else { return Ok(State::Absent) };
            match self.outlines.of(path, id) {
                Ok(outline) => Ok(self
                    .depth
                    .within(&outline, symbol.as_deref())
                    .map_or(State::Absent, State::Code)),
                Err(Obstacle::Unreadable) => Ok(State::Content(id)),
                Err(other) => Err(other),
            }
        };
        let search = || {
            let present = state(self.outlines.tree.file(path).map(|file| file.id))?;
            if let Some(file) = self.uncommitted(path)
                && state(file.head.map(|version| version.id))? != present
            {
                return Ok(LastChange::Uncommitted);
            }
            let Some(since) = then.commit.filter(|since| *since != head) else {
                return Ok(LastChange::Unknown);
            };
            let key =
                Digest::of(format!("{since} {head} {path} {symbol:?} {}", self.depth as u8)).hex();
            let has_it = |commit| {
                Ok(state(self.outlines.with_git(|git| git.file_in(commit, path)))? == present)
            };
            let commit = self
                .outlines
                .cached(&format!("commit-{key}"), || self.earliest_commit(since, head, has_it))?;
            Ok::<_, Obstacle>(commit.map_or(LastChange::Unknown, LastChange::In))
        };
        search().unwrap_or(LastChange::Unknown)
    }

    /// Goes back from `head` for as long as a parent `has_it` too. `None` if that leads to `since` or too far.
    fn earliest_commit(
        &self,
        since: ContentId,
        head: ContentId,
        has_it: impl Fn(ContentId) -> Result<bool, Obstacle>,
    ) -> Result<Option<Commit>, Obstacle> {
        let newer = self.outlines.cached(&format!("commits-{since}-{head}"), || {
            Ok(self
                .outlines
                .with_git(|git| git.commits_between(since, head, SEARCHED_COMMITS))
                .unwrap_or_default())
        })?;
        let mut at = head;
        'back: while let Some(commit) = newer.iter().find(|commit: &&Commit| commit.id == at) {
            self.outlines.check_time()?;
            for parent in
                self.outlines.with_git(|git| git.parents(at).ok()).ok_or(Obstacle::Unreadable)?
            {
                if has_it(parent)? {
                    at = parent;
                    continue 'back;
                }
            }
            return Ok(Some(commit.clone()));
        }
        Ok(None)
    }
}
