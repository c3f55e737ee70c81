//! The repositories as they are now, scanned once per operation.

use pappra_base::{Id, Result};
use pappra_tree::WorkingTree;
use pappra_workspace::Repository;
use pappra_workspace::config::UNDECLARED_ROOT;

use crate::Continuity;

pub struct Present(pub Vec<Observed>);

pub struct Observed {
    pub repository: Repository,
    /// One that cannot be scanned costs only its own part of the result.
    pub tree: Result<WorkingTree>,
    pub is_root: bool,
}

impl Continuity<'_> {
    pub(crate) fn present(&self) -> Present {
        let observe = |repository: Repository| Observed {
            tree: self.workspace.scan(self.context, &repository),
            is_root: repository.root.as_ref().is_ok_and(|root| *root == self.workspace.root),
            repository,
        };
        Present(self.workspace.repositories().into_iter().map(observe).collect())
    }
}

impl Present {
    pub fn get(&self, id: &Id) -> Option<&Observed> {
        let by_id = self.0.iter().find(|observed| observed.repository.id == *id);
        // The root may have been declared since.
        by_id.or_else(|| {
            self.0.iter().find(|observed| observed.is_root && id.as_str() == UNDECLARED_ROOT)
        })
    }

    pub fn trees(&self) -> impl Iterator<Item = (&Repository, &WorkingTree)> {
        self.0
            .iter()
            .filter_map(|observed| Some((&observed.repository, observed.tree.as_ref().ok()?)))
    }
}
