//! Recognises a branch that was squashed or rebased into another, which leaves no ancestry behind.

use git2::MergeFileInput;
use pappra_base::limits::MIB;

use super::Git;
use crate::ContentId;

const SEARCHED_COMMITS: usize = 300;
const MERGED_FILE_BYTES: u64 = MIB;

impl Git<'_> {
    /// Whether some recent commit of `trunk` already holds every change of `branch`. Later commits
    /// may have changed the same lines again.
    pub fn has_changes_of(&self, trunk: ContentId, branch: ContentId) -> bool {
        let Some(base) = self.merge_base(trunk, branch) else { return false };
        let changed = self.changed_between(base, branch).unwrap_or_default();
        let Some((first_path, _)) = changed.first() else { return false };
        let commits = self.commits_between(base, trunk, SEARCHED_COMMITS).unwrap_or_default();
        let mut lacking_versions = Vec::new();
        for commit in commits {
            if self.context.check().is_err() {
                return false;
            }
            // Most commits have the same version of the first file, which need be merged only once.
            let version = self.file_in(commit.id, first_path);
            if lacking_versions.contains(&version) {
                continue;
            }
            let holds = |path: &str| self.holds_change(path, base, branch, commit.id);
            if !holds(first_path) {
                lacking_versions.push(version);
            } else if changed.iter().all(|(path, _)| holds(path)) {
                return true;
            }
        }
        false
    }

    /// Whether merging the branch's change of `path` into `commit` would change nothing.
    fn holds_change(
        &self,
        path: &str,
        base: ContentId,
        branch: ContentId,
        commit: ContentId,
    ) -> bool {
        let ids = [base, commit, branch].map(|commit| self.file_in(commit, path));
        if ids[1] == ids[2] {
            return true;
        }
        let contents = ids.map(|id| self.blob(id?, MERGED_FILE_BYTES));
        let [Some(before), Some(ours), Some(theirs)] = &contents else { return false };
        let [ancestor_input, our_input, their_input] = [before, ours, theirs].map(|content| {
            let mut input = MergeFileInput::new();
            input.content(content);
            input
        });
        git2::merge_file(&ancestor_input, &our_input, &their_input, None)
            .is_ok_and(|merged| merged.is_automergeable() && merged.content() == &ours[..])
    }
}
