//! Finds the packages of a monorepo.

use std::path::Path;

use ignore::WalkBuilder;
use pappra_base::RelPath;

use super::NOT_SEARCHED;

/// As deep as `packages/group/kind/name`.
const MAX_DEPTH: usize = 4;
const MANIFESTS: [&str; 14] = [
    "package.json",
    "deno.json",
    "Cargo.toml",
    "go.mod",
    "pyproject.toml",
    "setup.py",
    "manage.py",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "Gemfile",
    "mix.exs",
    "pubspec.yaml",
];
/// Manifests below these describe samples or other people's code.
const NOT_PACKAGES: [&str; 12] = [
    "test",
    "tests",
    "__test__",
    "__tests__",
    "testdata",
    "fixtures",
    "__fixtures__",
    "example",
    "examples",
    "templates",
    "third_party",
    "site-packages",
];

/// The directories below a repository's root that hold a manifest or rules for agents, by name.
/// Ignored directories and other checkouts are left out.
pub(super) fn packages(repository: &Path) -> Vec<RelPath> {
    let walk = WalkBuilder::new(repository)
        .max_depth(Some(MAX_DEPTH))
        .parents(false)
        .git_global(false)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| {
            entry.file_type().is_some_and(|kind| kind.is_dir())
                && entry.file_name().to_str().is_some_and(may_hold_packages)
                && !entry.path().join(".git").exists()
        })
        .build();
    let is_package = |dir: &Path| {
        MANIFESTS.iter().chain(&["AGENTS.md", "CLAUDE.md"]).any(|name| dir.join(name).is_file())
    };
    (walk.flatten().filter(|entry| entry.depth() > 0 && is_package(entry.path())))
        .filter_map(|entry| RelPath::between(repository, entry.path()))
        .collect()
}

/// Whether a directory of a repository is a package. `has` says whether it holds a file.
pub fn is_package(dir: &str, has: impl Fn(&str) -> bool) -> bool {
    dir.split('/').all(may_hold_packages) && MANIFESTS.into_iter().any(has)
}

fn may_hold_packages(name: &str) -> bool {
    !name.starts_with('.') && !NOT_SEARCHED.contains(&name) && !NOT_PACKAGES.contains(&name)
}
