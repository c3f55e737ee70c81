//! Keeps the files that a restore takes out of a checkout.
//!
//! Checking a file and then overwriting it would lose an edit made in between. So the file itself
//! is moved to the store, and compared there. It stays for a week, since a program that has it
//! open may still write to it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pappra_base::files::{self, Access};
use pappra_base::{Code, Context, Diagnostic, Result, Uuid};
use pappra_tree::{ObjectFormat, Version};

use super::disk::{CheckoutFiles, is_same};
use super::plan::RestorePlan;
use crate::Continuity;

const DISPLACED_DIR: &str = "displaced";
const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);

pub struct Displaced {
    dir: PathBuf,
    files: Vec<DisplacedFile>,
}

struct DisplacedFile {
    shown_path: String,
    name: String,
    format: ObjectFormat,
    expected: Option<Version>,
}

impl Displaced {
    pub fn new(store: &Path) -> Self {
        Self { dir: store.join(DISPLACED_DIR).join(Uuid::random().to_string()), files: Vec::new() }
    }

    /// Where to move what is at `path`, which should be `expected`.
    pub fn place_for(
        &mut self,
        plan: &RestorePlan,
        path: &str,
        expected: Option<Version>,
    ) -> Result<PathBuf> {
        files::create_dirs(&self.dir, Access::Private)?;
        let file_name = path.rsplit('/').next().unwrap_or(path);
        let name = format!("{}-{file_name:.50}", self.files.len());
        let place = self.dir.join(&name);
        let shown_path = plan.repository.shown_path(path);
        self.files.push(DisplacedFile { shown_path, name, format: plan.format, expected });
        Ok(place)
    }

    /// One for each file that someone changed while it was being replaced.
    pub fn edited(&self, context: &Context) -> Vec<Diagnostic> {
        let is_edited = |file: &&DisplacedFile| match (CheckoutFiles {
            context,
            root: &self.dir,
            format: file.format,
        })
        .version(&file.name)
        {
            Ok(found) => found.is_some() && !is_same(found, file.expected),
            Err(_) => true,
        };
        let report = |DisplacedFile { shown_path, name, .. }: &DisplacedFile| {
            let kept = self.dir.join(name);
            let message =
                format!("{shown_path} was edited during the restore, and that version is kept");
            Diagnostic::error(Code::FileChanged, shown_path, message)
                .hint(format!("within a week, take what you need from {}", kept.display()))
        };
        self.files.iter().filter(is_edited).map(report).collect()
    }
}

impl Continuity<'_> {
    pub(crate) fn forget_old_displaced_files(&self, store: &Path) -> Result<()> {
        files::remove_older_than(&store.join(DISPLACED_DIR), KEPT_FOR)
    }
}
