//! Go: a package is a directory below a `go.mod`.

use super::{Location, join, parent, paths_named};
use crate::project::Project;

pub struct Module {
    path: String,
    dir: String,
}

pub fn locate(project: &Project, specifier: &str) -> Location {
    let modules = project.manifests.go_modules.get_or_init(|| {
        let read = |manifest| {
            let text = project.text(manifest)?;
            let line = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
            let path = line.split_whitespace().next()?.trim_matches('"');
            Some(Module { path: path.into(), dir: parent(manifest).into() })
        };
        paths_named(project, "go.mod").filter_map(read).collect()
    });
    let within = |module: &Module| match specifier.strip_prefix(&module.path) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            Some((rest.len(), join(&module.dir, rest)))
        }
        // The standard library's own imports have no prefix.
        _ => (module.path == "std").then(|| (specifier.len(), join(&module.dir, specifier))),
    };
    let dir = modules
        .iter()
        .filter_map(within)
        .min()
        .map_or_else(|| join("vendor", specifier), |found| found.1);
    if project.below(&dir).is_empty() { Location::Outside } else { Location::Directory(dir) }
}
