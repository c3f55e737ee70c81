//! The code that a command runs on: a repository with all that are nested in it.

use pappra_base::{Code, Digest, Error, Id, Result};
use pappra_tree::{ContentId, GitDirs, Stamp, WorkingTree};

use crate::scanned::ScannedWorkspace;

/// The code just before a run.
pub struct TestedCode<'a> {
    pub digest: Digest,
    trees: Vec<WatchedTree<'a>>,
}

struct WatchedTree<'a> {
    repository: &'a Id,
    tree: &'a WorkingTree,
    stamps: Vec<Option<Stamp>>,
    head_log: Option<Stamp>,
}

/// What happened to the code during a run. Reports and caches that the run adds do not count.
#[derive(Clone, Copy, PartialEq)]
pub enum Disturbance {
    None,
    /// Files were written and ended as they began, so they may have differed meanwhile.
    /// The digest is of their paths.
    Rewritten(Digest),
    Changed,
}

impl<'a> TestedCode<'a> {
    pub fn observe(present: &'a ScannedWorkspace, repository: &Id) -> Result<Self> {
        let watch = |(repository, tree): (&'a Id, &'a WorkingTree)| WatchedTree {
            repository,
            tree,
            stamps: tree.current_stamps(),
            head_log: head_log(tree),
        };
        let trees = trees_of(present, repository)?.into_iter().map(watch).collect();
        Ok(Self { digest: digest(present, repository)?, trees })
    }

    pub fn disturbance(&self, after: &ScannedWorkspace) -> Disturbance {
        let mut rewritten = Vec::new();
        let mut has_head_moved = false;
        for WatchedTree { repository, tree, stamps, head_log: earlier_log } in &self.trees {
            let Some(now) = after.get(repository).and_then(|it| it.tree.as_ref().ok()) else {
                return Disturbance::Changed;
            };
            if head_log(tree) != *earlier_log {
                // Git moved HEAD and came back, as `git stash` and a switch of branches do.
                if now.head() == tree.head() {
                    return Disturbance::Changed;
                }
                has_head_moved = true;
            }
            for ((file, then), stamp) in tree.files().iter().zip(stamps).zip(tree.current_stamps())
            {
                if now
                    .file(&file.path)
                    .is_none_or(|it| it.mode != file.mode || !it.has_id(file.raw_id()))
                {
                    return Disturbance::Changed;
                }
                if *then != stamp {
                    rewritten.push((repository, &file.path));
                }
            }
        }
        match rewritten.is_empty() {
            true => Disturbance::None,
            false if has_head_moved => Disturbance::Changed,
            false => Disturbance::Rewritten(Digest::of(format!("{rewritten:?}"))),
        }
    }
}

/// Equal for equal code, in any worktree.
pub fn digest(present: &ScannedWorkspace, repository: &Id) -> Result<Digest> {
    let trees = trees_of(present, repository)?;
    let mut more = String::new();
    for (at, (id, tree)) in trees.iter().enumerate() {
        if at > 0 {
            more += &format!("{id} {}\n", tree.digest());
        }
        // Only its stamp can tell that a file which we cannot read has changed.
        for file in tree.files().iter().filter(|file| file.id == ContentId::UNKNOWN) {
            more += &format!("{:?}\n", Stamp::of(&tree.root.join(&file.path)));
        }
    }
    let own = trees[0].1.digest();
    Ok(if more.is_empty() { own } else { Digest::of(format!("{own}\n{more}")) })
}

/// The repository's tree, then those below its root.
fn trees_of<'a>(present: &'a ScannedWorkspace, id: &Id) -> Result<Vec<(&'a Id, &'a WorkingTree)>> {
    let outer = present.get(id).ok_or_else(|| {
        Error::not_found(
            Code::RepositoryUnknown,
            format!("this workspace has no repository `{id}`"),
        )
    })?;
    let root = outer.repository.root.clone()?;
    let inner = present.repositories.iter().filter(|scanned| {
        let inner_root = scanned.repository.root.as_ref();
        inner_root.is_ok_and(|inner_root| inner_root.starts_with(&root) && *inner_root != root)
    });
    let all = std::iter::once(outer).chain(inner);
    all.map(|it| Ok((&it.repository.id, it.tree.as_ref().map_err(Error::clone)?))).collect()
}

fn head_log(tree: &WorkingTree) -> Option<Stamp> {
    Stamp::of(&GitDirs::of(&tree.root)?.own.join("logs/HEAD"))
}
