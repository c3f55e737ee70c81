//! The task store's part of `doctor`.

use pappra_base::{Check, Error, text};

use crate::Continuity;

const ID: &str = "tasks.store";
const TITLE: &str = "Tasks";

impl Continuity<'_> {
    /// Verifies every record, which other commands leave to the cache.
    pub fn checks(&self) -> Vec<Check> {
        let ids = match self.store.task_ids() {
            Ok(ids) => ids,
            Err(problem) => return vec![Check::error(ID, TITLE, problem)],
        };
        let (mut checks, mut revisions) = (Vec::new(), 0);
        for id in &ids {
            let history = match self.store.history(id) {
                Ok(history) => history,
                Err(problem) => {
                    checks.push(Check::error(ID, TITLE, problem));
                    continue;
                }
            };
            revisions += history.revisions.len();
            checks.extend(history.damaged.into_iter().map(|(path, warning)| {
                let problem = Error {
                    next_action: warning.hint,
                    ..Error::failed("record_damaged", warning.message)
                };
                Check::warning(ID, TITLE, problem).of(&path)
            }));
            let latest =
                history.revisions.iter().rev().find_map(|stored| stored.revision.snapshot.as_ref());
            let lists =
                latest.iter().flat_map(|snapshot| &snapshot.repositories).filter_map(|state| {
                    Some([state.tree_digest?].into_iter().chain(state.patch_digest))
                });
            let lost = lists.flatten().find_map(|digest| self.store.blob(digest).err());
            checks.extend(lost.map(|problem| {
                Check::warning(
                    ID,
                    TITLE,
                    problem.hint(format!(
                        "record the present state with `pappra checkpoint --task {id}`"
                    )),
                )
            }));
        }
        if checks.is_empty() {
            checks.push(Check::ok(
                ID,
                TITLE,
                format!(
                    "{}, {} verified",
                    text::count(ids.len(), "task"),
                    text::count(revisions, "revision")
                ),
            ));
        }
        checks
    }
}
