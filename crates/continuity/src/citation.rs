//! Ties a note to the files that it names, and tells when they have moved on.

use std::collections::HashMap;
use std::path::Path;

use pappra_base::{Id, RelPath};
use pappra_syntax::cite;
use pappra_tree::{Change, ChangeKind, ContentId, Entry, File, ObjectFormat, WorkingTree};
use pappra_workspace::{NestedKind, Repository};
use serde::{Deserialize, Serialize};

use crate::drift::Changes;
use crate::note::{CurrentNote, StaleCitation};
use crate::scanned::ScannedWorkspace;
use crate::{limits, work};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub repository: Id,
    /// A file, or a directory with a final slash.
    pub path: String,
    /// Set if the note names this definition rather than the file.
    pub symbol: Option<String>,
    /// `None` once the path is gone.
    pub digest: Option<ContentId>,
}

impl Citation {
    pub fn names_same_as(&self, other: &Self) -> bool {
        self.path == other.path && self.repository == other.repository
    }
}

pub struct Citations<'a> {
    present: &'a ScannedWorkspace,
    /// Paths in a note may be relative to either.
    bases: [&'a Path; 2],
    digests: HashMap<(&'a Id, &'a str), Option<ContentId>>,
}

impl<'a> Citations<'a> {
    pub fn new(present: &'a ScannedWorkspace, root: &'a Path, cwd: &'a Path) -> Self {
        Self { present, bases: [root, cwd], digests: HashMap::new() }
    }

    /// The files and directories that a text names, as they are now.
    pub fn in_text(&self, text: &str) -> Vec<Citation> {
        let mut cites: Vec<Citation> = Vec::new();
        for found in cite::paths(text)
            .into_iter()
            .filter_map(|mention| self.resolve(&mention.replace('\\', "/")))
        {
            if cites.len() < limits::CITATIONS_PER_NOTE && !cites.contains(&found) {
                cites.push(found);
            }
        }
        cites
    }

    fn resolve(&self, mention: &str) -> Option<Citation> {
        let cite = |repository: &Repository, tree: &WorkingTree, path: &str| {
            let as_directory = mention.contains('/').then(|| format!("{path}/"));
            [path.to_owned()].into_iter().chain(as_directory).find_map(|path| {
                let digest = Some(digest_of(tree, &path)?);
                Some(Citation { repository: repository.id.clone(), path, symbol: None, digest })
            })
        };
        let roots = self.present.trees().map(|(_, tree)| tree.root.as_path());
        let own_root = roots.filter(|root| self.bases[1].starts_with(root)).max();
        let from_bases = self.bases.into_iter().chain(own_root).find_map(|base| {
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
                file.path.ends_with(&ending) || repository.nested.is_some() && file.path == mention
            });
            let (own, nested): (Vec<_>, Vec<_>) = named.partition(|(it, ..)| it.nested.is_none());
            let candidates = if own.is_empty() { nested } else { own };
            let (repository, tree, file) = only(candidates.into_iter())?;
            cite(repository, tree, &file.path)
        };
        from_bases.or_else(from_repository_roots).or_else(by_ending)
    }

    /// The citation as it would be made now, if that differs. A repository that cannot be seen proves no change.
    pub fn moved_on(&mut self, cite: &'a Citation) -> Option<Citation> {
        let tree = self.present.get(&cite.repository)?.tree.as_ref().ok()?;
        let digest = *self
            .digests
            .entry((&cite.repository, &cite.path))
            .or_insert_with(|| digest_of(tree, &cite.path));
        if digest == cite.digest || is_same_or_unknown(tree, cite) {
            return None;
        }
        Some(Citation { digest, ..cite.clone() })
    }

    /// Why a note is stale, given also what was [`Self::discover`]ed about it.
    pub fn stale(&mut self, live: &'a CurrentNote, changes: &Changes) -> Vec<StaleCitation> {
        let stored: Vec<_> = live.cites().iter().filter_map(|cite| self.moved_on(cite)).collect();
        let discovered = self.discover(live, changes).into_iter().filter_map(|then| {
            let digest =
                digest_of(self.present.get(&then.repository)?.tree.as_ref().ok()?, &then.path);
            (digest != then.digest).then_some(Citation { digest, ..then })
        });
        stored.into_iter().chain(discovered).filter_map(|now| self.explain(now, changes)).collect()
    }

    fn explain(&self, now: Citation, changes: &Changes) -> Option<StaleCitation> {
        let repository = &self.present.get(&now.repository)?.repository;
        let renamed =
            changes.of(&repository.id).find(|change| change.from.as_ref() == Some(&now.path));
        let symbols = changes.symbols_in(&repository.id, &now.path).unwrap_or_default();
        let is_gone = symbols.iter().any(|symbol| {
            Some(&symbol.name) == now.symbol.as_ref() && symbol.change == ChangeKind::Deleted
        });
        let change = match (now.digest, renamed) {
            _ if is_gone => ChangeKind::Deleted,
            (None, Some(_)) if now.symbol.is_some() => ChangeKind::Changed,
            (Some(_), _) => ChangeKind::Changed,
            (None, Some(_)) => ChangeKind::Renamed,
            (None, None) => ChangeKind::Deleted,
        };
        let renamed_to = match (change, renamed) {
            (ChangeKind::Renamed, Some(renamed)) => Some(repository.shown_path(&renamed.path)),
            _ => None,
        };
        Some(StaleCitation {
            path: repository.shown_path(&now.path),
            symbol: now.symbol,
            change,
            renamed_to,
        })
    }

    /// Citations that the note does not hold yet, as they were at the last checkpoint.
    pub fn discover(&self, live: &CurrentNote, changes: &Changes) -> Vec<Citation> {
        let mut cites = self.discover_paths(live, changes);
        cites.extend(discover_symbols(live, changes));
        cites
    }

    /// Only a note from beta.10 has any: its paths were not looked up when it was written.
    pub fn discover_paths(&self, live: &CurrentNote, changes: &Changes) -> Vec<Citation> {
        if live.note.cites.is_some() {
            return Vec::new();
        }
        let mut cites = self.in_text(&live.note.text);
        cites.retain(|cite| changes.of(&cite.repository).all(|change| change.path != cite.path));
        for mention in cite::paths(&live.note.text) {
            let all = self.present.trees().flat_map(|(repository, _)| {
                changes.of(&repository.id).map(move |change| (repository, change))
            });
            let named = all.filter(|(repository, change)| {
                format!("/{}", repository.shown_path(change.earlier_path()))
                    .ends_with(&format!("/{mention}"))
            });
            cites.extend(
                only(named)
                    .and_then(|(repository, change)| as_it_was(&repository.id, change, None)),
            );
        }
        cites
    }
}

/// Finding a symbol by name needs an index, but telling whether a note names one that changed does not.
fn discover_symbols(live: &CurrentNote, changes: &Changes) -> Vec<Citation> {
    let mut outdated = changes.outdated_symbols().peekable();
    let names = if outdated.peek().is_some() { cite::symbols(&live.note.text) } else { Vec::new() };
    if names.is_empty() {
        return Vec::new();
    }
    let is_new =
        |symbol: &str| live.cites().iter().all(|cite| cite.symbol.as_deref() != Some(symbol));
    outdated
        .filter(|(.., symbol)| {
            names.iter().any(|name| cite::names_symbol(name, &symbol.name)) && is_new(&symbol.name)
        })
        .filter_map(|(repository, change, symbol)| {
            as_it_was(repository, change, Some(symbol.name.clone()))
        })
        .take(limits::CITATIONS_PER_NOTE)
        .collect()
}

fn as_it_was(repository: &Id, change: &Change, symbol: Option<String>) -> Option<Citation> {
    Some(Citation {
        repository: repository.clone(),
        path: change.earlier_path().into(),
        symbol,
        digest: Some(change.before?.id),
    })
}

/// Whether the bytes are as they were although Git now converts them otherwise, or cannot be seen.
fn is_same_or_unknown(tree: &WorkingTree, cite: &Citation) -> bool {
    digest_by(tree, &cite.path, File::raw_id) == cite.digest
        || tree.leaves_out(&cite.path)
        || tree.cannot_read(cite.path.trim_end_matches('/'))
}

fn digest_of(tree: &WorkingTree, path: &str) -> Option<ContentId> {
    digest_by(tree, path, |file| file.id)
}

fn digest_by(tree: &WorkingTree, path: &str, id: fn(&File) -> ContentId) -> Option<ContentId> {
    let Some(dir) = path.strip_suffix('/') else { return tree.file(path).map(id) };
    let files = tree.files_below(dir).iter().map(|file| (file.path.as_str(), id(file)));
    directory_digest(tree.format, files)
}

/// What a citation of `path` holds in a tree of these files, which are sorted by path.
pub fn digest_in(format: ObjectFormat, entries: &[Entry], path: &str) -> Option<ContentId> {
    if !path.ends_with('/') {
        return work::find(entries, path).map(|version| version.id);
    }
    let from_dir = &entries[entries.partition_point(|entry| entry.path.as_str() < path)..];
    let below = from_dir.iter().take_while(|entry| entry.path.starts_with(path));
    directory_digest(format, below.map(|entry| (entry.path.as_str(), entry.version.id)))
}

fn directory_digest<'f>(
    format: ObjectFormat,
    files: impl Iterator<Item = (&'f str, ContentId)>,
) -> Option<ContentId> {
    let listing: Vec<u8> =
        files.flat_map(|(path, id)| [path.as_bytes(), id.as_bytes()].concat()).collect();
    (!listing.is_empty()).then(|| format.id_of(&listing))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
