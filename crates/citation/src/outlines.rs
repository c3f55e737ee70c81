//! The outlines of one repository's files, in their present and earlier versions.
//!
//! Each is cached in a file of its own, by content, so a hook reads only those that it needs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

use pappra_base::{Context, VERSION, cache, files};
use pappra_syntax::MAX_SOURCE_BYTES;
use pappra_syntax::outline::Outline;
use pappra_tree::{ContentId, File, Git, WorkingTree};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Obstacle;

const KEEP_FOR: Duration = Duration::from_secs(14 * 86_400);
/// Raise it when an outline of the same bytes would differ.
const FORMAT: u32 = 1;

type ReadSaved<'a> = dyn Fn(ContentId) -> Option<Vec<u8>> + Sync + 'a;
type Outlined = Result<Arc<Outline>, Obstacle>;

pub struct Outlines<'a> {
    pub tree: &'a WorkingTree,
    context: &'a Context,
    /// Ends early enough for a hook to answer with what it has.
    budget: Context,
    cache_dir: Option<PathBuf>,
    pruned: Once,
    read_saved: Box<ReadSaved<'a>>,
    git: OnceLock<Mutex<Option<Git<'a>>>>,
    known: Mutex<HashMap<String, Arc<OnceLock<Outlined>>>>,
}

impl<'a> Outlines<'a> {
    pub fn new(context: &'a Context, tree: &'a WorkingTree, cache_dir: Option<PathBuf>) -> Self {
        Self {
            tree,
            context,
            budget: context
                .time_left()
                .map_or(context.clone(), |left| context.within(left * 2 / 3)),
            cache_dir: cache_dir.map(|dir| dir.join("outlines")),
            pruned: Once::new(),
            read_saved: Box::new(|_| None),
            git: OnceLock::new(),
            known: Mutex::default(),
        }
    }

    /// For earlier content that Git does not have.
    pub fn with_saved(self, read: impl Fn(ContentId) -> Option<Vec<u8>> + Sync + 'a) -> Self {
        Self { read_saved: Box::new(read), ..self }
    }

    pub fn of_file(&self, file: &File) -> Outlined {
        self.of(&file.path, file.id)
    }

    /// Of the content `id`, in the language of `path`.
    pub fn of(&self, path: &str, id: ContentId) -> Outlined {
        let key = key(path, id);
        let cell = lock(&self.known).entry(key.clone()).or_default().clone();
        let outline = || {
            let parse = || Ok(Outline::of(path, &self.read(path, id).ok_or(Obstacle::Unreadable)?));
            self.cached(&key, parse).map(Arc::new)
        };
        cell.get_or_init(outline).clone()
    }

    /// Parses those that are not cached side by side, since that is most of the work.
    pub fn prepare<'p>(&self, wanted: impl IntoIterator<Item = (&'p str, ContentId)>) {
        let mut missing: Vec<_> = wanted.into_iter().collect();
        missing.sort_unstable();
        missing.dedup();
        missing.retain(|(path, id)| {
            let key = key(path, *id);
            !lock(&self.known).contains_key(&key)
                && !self.cache_file(&key).is_some_and(|file| file.exists())
        });
        if missing.len() > 2 {
            missing.par_iter().for_each(|(path, id)| _ = self.of(path, *id));
        }
    }

    pub fn read(&self, path: &str, id: ContentId) -> Option<Vec<u8>> {
        let on_disk = || {
            let file = self.tree.file(path).filter(|file| file.has_id(id) && file.is_readable())?;
            // It may have been edited since the scan.
            self.tree.read(file, MAX_SOURCE_BYTES).ok()?.filter(|bytes| file.raw_id().is_of(bytes))
        };
        on_disk()
            .or_else(|| (self.read_saved)(id))
            .or_else(|| self.with_git(|git| git.blob(id, MAX_SOURCE_BYTES)))
    }

    pub(crate) fn with_git<T>(&self, ask: impl FnOnce(&Git) -> Option<T>) -> Option<T> {
        let git = self.git.get_or_init(|| Mutex::new(Git::open(self.context, &self.tree.root)));
        ask(lock(git).as_ref()?)
    }

    pub(crate) fn check_time(&self) -> Result<(), Obstacle> {
        self.budget.check().map_err(|_| Obstacle::OutOfTime)
    }

    /// `key` names all that the value depends on.
    pub(crate) fn cached<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        compute: impl FnOnce() -> Result<T, Obstacle>,
    ) -> Result<T, Obstacle> {
        let file = self.cache_file(key);
        if let Some(value) = file.as_deref().and_then(cache::load) {
            return Ok(value);
        }
        self.check_time()?;
        let value = compute()?;
        if let (Some(dir), Some(file)) = (&self.cache_dir, file) {
            self.pruned.call_once(|| _ = files::remove_older_than(dir, KEEP_FOR));
            cache::store(&file, &value);
        }
        Ok(value)
    }

    fn cache_file(&self, key: &str) -> Option<PathBuf> {
        Some(self.cache_dir.as_ref()?.join(format!("{VERSION}-{FORMAT}-{key}.bin")))
    }
}

/// The extension decides how the content is read.
fn key(path: &str, id: ContentId) -> String {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_plain = extension.len() < 10 && extension.bytes().all(|byte| byte.is_ascii_lowercase());
    format!("{id}-{}", if is_plain { extension } else { "" })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
