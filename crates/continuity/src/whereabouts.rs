//! Where a task was last worked on, for a reader who is in none of its checkouts.

use std::path::PathBuf;

use pappra_base::{Id, Result};

use crate::Continuity;

impl Continuity<'_> {
    /// The root of the first repository at the task's last checkpoint. A pulled checkpoint has none.
    pub fn saved_in(&self, id: &Id) -> Result<Option<PathBuf>> {
        let checkpoint = self.task(Some(id))?.checkpoint;
        let first = checkpoint.and_then(|it| it.snapshot.repositories.into_iter().next());
        Ok(first.map(|state| state.root).filter(|root| root.is_absolute()))
    }
}
