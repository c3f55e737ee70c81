//! What the link check learns once about a state of the files, each part when it is first needed.
//!
//! Nothing here uses rayon: a thread that stole another document's check while it filled a
//! `OnceLock` would wait for itself.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ignore::gitignore::Gitignore;

use super::Resolver;
use super::generated::BuildOutputs;
use super::paths::{file_name, route};
use crate::outline::{Format, Outline};

#[derive(Default)]
pub struct LinkCache {
    outlines: ByPath<Outline>,
    /// For a place that links lead to, the files that are shown there.
    pub(super) sources: ByPath<Vec<String>>,
    pub(super) ignore_rules: ByPath<Gitignore>,
    pub(super) build_outputs: OnceLock<BuildOutputs>,
    paths: OnceLock<PathTable>,
    declarations: OnceLock<Declarations>,
}

/// Made from the list of files alone.
#[derive(Default)]
pub(super) struct PathTable {
    /// By the file's name in lowercase.
    pub by_name: HashMap<String, Vec<String>>,
    /// Documents by their `route`.
    pub by_route: HashMap<String, Vec<String>>,
}

/// Made by reading every document.
#[derive(Default)]
pub(super) struct Declarations {
    /// In lowercase, as Sphinx compares them.
    pub labels: HashSet<String>,
    /// Documents by the last part of an address that their front matter gives them.
    pub by_slug: HashMap<String, Vec<String>>,
    /// For a file, the documents that include it.
    pub includers: HashMap<String, Vec<String>>,
}

pub(super) struct ByPath<T>(Mutex<HashMap<String, Option<Arc<T>>>>);

impl<T> Default for ByPath<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> ByPath<T> {
    /// `make` runs outside the lock, so that other threads go on.
    pub fn get(&self, path: &str, make: impl FnOnce() -> Option<T>) -> Option<Arc<T>> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known().get(path) {
            return value.clone();
        }
        let value = make().map(Arc::new);
        known().insert(path.into(), value.clone());
        value
    }
}

impl Resolver<'_> {
    pub(super) fn outline(&self, path: &str) -> Option<Arc<Outline>> {
        self.cache.outlines.get(path, || {
            Format::of(path)?;
            Some(Outline::of(path, &self.targets.text(path)?))
        })
    }

    pub(super) fn path_table(&self) -> &PathTable {
        self.cache.paths.get_or_init(|| {
            let mut table = PathTable::default();
            for path in self.targets.paths() {
                if Format::of(&path).is_some() {
                    table.by_route.entry(route(&path)).or_default().push(path.clone());
                }
                table.by_name.entry(file_name(&path).to_lowercase()).or_default().push(path);
            }
            table
        })
    }

    pub(super) fn declarations(&self) -> &Declarations {
        self.cache.declarations.get_or_init(|| {
            let mut found = Declarations::default();
            for path in self.path_table().by_route.values().flatten() {
                let Some(outline) = self.outline(path) else { continue };
                found.labels.extend(outline.labels.iter().map(|label| label.to_lowercase()));
                for slug in &outline.slugs {
                    found
                        .by_slug
                        .entry(file_name(&route(slug)).into())
                        .or_default()
                        .push(path.clone());
                }
                for included in outline.includes.iter().flat_map(|it| self.included(path, it)) {
                    found.includers.entry(included).or_default().push(path.clone());
                }
            }
            found
        })
    }
}
