//! Finds the file or directory that a path in a note means.

use pappra_base::RelPath;
use pappra_citation::Cited;
use pappra_tree::WorkingTree;
use pappra_workspace::{NestedKind, Repository};

use super::{Citation, Citations, only};

impl Citations<'_, '_> {
    /// It has no fingerprint yet.
    pub(super) fn resolve_path(&self, mention: &str) -> Option<Citation> {
        let mention = &mention.replace('\\', "/");
        let cite = |repository: &Repository, tree: &WorkingTree, path: &str| {
            let content = tree.file(path).map(|file| file.id);
            let path = match content {
                Some(_) => path.into(),
                None if mention.contains('/') && !tree.files_below(path).is_empty() => {
                    format!("{path}/")
                }
                None => return None,
            };
            let commit = tree.head().and_then(|head| head.commit);
            Some(Citation::new(
                &repository.id,
                Cited { path, symbol: None, content, fingerprint: None, commit },
            ))
        };
        // The author's directory, then those above it.
        let is_inside = |dir: &&std::path::Path| {
            dir.starts_with(self.root)
                || self.present.trees().any(|(_, tree)| dir.starts_with(&tree.root))
        };
        let mut bases = self.author_dir.ancestors().take_while(is_inside).chain([self.root]);
        let from_bases = bases.find_map(|base| {
            self.present.trees().find_map(|(repository, tree)| {
                cite(repository, tree, RelPath::between(&tree.root, &base.join(mention))?.as_str())
            })
        });
        let from_repository_roots = || {
            only(self.present.trees().filter_map(|(repository, tree)| {
                let path = match &repository.nested {
                    // `README.md` does not mean a submodule's.
                    Some(nested) if nested.kind != NestedKind::Worktree => {
                        mention.strip_prefix(&repository.shown_path(""))?
                    }
                    _ => mention.strip_prefix(&format!("{}:", repository.id)).unwrap_or(mention),
                };
                cite(repository, tree, path.parse::<RelPath>().ok()?.as_str())
            }))
        };
        // A name that the workspace's own files have is not looked for in its submodules.
        let by_ending = || {
            let ending = format!("/{mention}");
            let files = self.present.trees().flat_map(|(repository, tree)| {
                tree.files().iter().map(move |file| (repository, tree, file))
            });
            let named = files.filter(|(repository, _, file)| {
                file.path.ends_with(&ending) || repository.nested.is_some() && file.path == *mention
            });
            let mut named: Vec<_> = named.collect();
            pappra_citation::prefer(&mut named, |(_, tree, file)| {
                tree.root.join(&file.path).starts_with(self.author_dir)
            });
            pappra_citation::prefer(&mut named, |(repository, ..)| repository.nested.is_none());
            let (repository, tree, file) = only(named.into_iter())?;
            cite(repository, tree, &file.path)
        };
        from_bases.or_else(from_repository_roots).or_else(by_ending)
    }
}
