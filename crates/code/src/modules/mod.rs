//! Where an import leads. Each language's rules are a module here.

mod go;
mod python;
pub mod rust;
mod script;

use std::sync::OnceLock;

use pappra_syntax::Language;
pub use python::submodule as python_submodule;

use crate::project::{FileId, Project};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    File(FileId),
    /// A Go package, or a Python package without `__init__.py`.
    Directory(String),
    /// Not in this repository.
    Outside,
    /// Perhaps in this repository, but not found.
    Unknown,
}

/// What a repository's build files say, each kind read when first needed.
#[derive(Default)]
pub struct Manifests {
    python_roots: OnceLock<Vec<String>>,
    /// The ends of all Python modules' paths.
    python_tails: OnceLock<rustc_hash::FxHashSet<String>>,
    script: OnceLock<script::Layout>,
    crates: OnceLock<Vec<rust::Crate>>,
    go_modules: OnceLock<Vec<go::Module>>,
}

impl Manifests {
    /// What is wrong with a `tsconfig.json`, if resolving has needed them.
    pub fn problem(&self) -> Option<&str> {
        self.script.get()?.problem()
    }
}

pub fn locate(project: &Project, from: FileId, specifier: &str) -> Location {
    match project.language(from) {
        Language::Python => python::locate(project, from, specifier),
        Language::TypeScript => script::locate(project, from, specifier),
        Language::Rust => rust::locate(project, from, specifier),
        Language::Go => go::locate(project, specifier),
        _ => header(project, from, specifier).map_or(Location::Outside, Location::File),
    }
}

/// The include path is unknown, so any one file whose path ends alike will do.
fn header(project: &Project, from: FileId, suffix: &str) -> Option<FileId> {
    let beside = |dir| project.find(&join(dir, suffix));
    ancestors(project.path(from)).find_map(beside).or_else(|| {
        let mut alike = project.files().filter(|&file| project.path(file).ends_with(suffix));
        match (alike.next(), alike.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    })
}

/// Empty for a path in the root.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The directories above a path, nearest first, ending with the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(parent(path)), |dir| (!dir.is_empty()).then(|| parent(dir)))
}

pub fn join(dir: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

fn paths_named<'t>(
    project: &Project<'t>,
    name: &'t str,
) -> impl Iterator<Item = &'t str> + use<'t> {
    let paths = project.tree.files().iter().map(|file| file.path.as_str());
    paths.filter(move |path| path.ends_with(name) && file_name(path) == name)
}

/// How many leading bytes two paths share. Of several candidates, the nearest wins.
fn nearness(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}
