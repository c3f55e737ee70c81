//! The libgit2 backend.

use std::collections::BTreeMap;

use git2::{
    ErrorCode, FileMode, IndexEntryExtendedFlag, ObjectType, Oid, Repository, Tree, TreeWalkMode,
    TreeWalkResult,
};

use super::{Commit, Head, IndexEntry};
use crate::{ChangeKind, ContentId, Entry, Mode, Version, stamp};

type Result<T> = std::result::Result<T, git2::Error>;

pub fn head(repo: &Repository) -> Result<Head> {
    let head = repo.find_reference("HEAD")?;
    let branch = head
        .symbolic_target()?
        .map(|name| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned());
    Ok(Head { commit: resolve(repo, "HEAD")?, branch })
}

pub fn resolve(repo: &Repository, name: &str) -> Result<Option<ContentId>> {
    Ok(found(repo.refname_to_id(name))?.map(content_id))
}

pub fn index(repo: &Repository) -> Result<Vec<IndexEntry>> {
    let index = repo.index()?;
    let entries = index.iter().filter_map(|entry| {
        let flags = IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended);
        Some(IndexEntry {
            version: Version { mode: Mode::from_git(entry.mode), id: content_id(entry.id) },
            size: entry.file_size,
            modified: stamp::join(entry.mtime.seconds().into(), entry.mtime.nanoseconds().into()),
            changed: stamp::join(entry.ctime.seconds().into(), entry.ctime.nanoseconds().into()),
            conflicted: entry.flags & 0x3000 != 0,
            skipped: flags.is_skip_worktree(),
            assumed_unchanged: entry.flags & 0x8000 != 0,
            intended: flags.is_intent_to_add(),
            path: String::from_utf8(entry.path).ok()?,
        })
    });
    Ok(entries.collect())
}

pub fn files_of(repo: &Repository, commit: ContentId) -> Result<Vec<Entry>> {
    let mut files = Vec::new();
    repo.find_commit(oid(commit)?)?.tree()?.walk(TreeWalkMode::PreOrder, |dir, entry| {
        let Ok(name) = entry.name() else { return TreeWalkResult::Skip };
        if entry.kind() != Some(ObjectType::Tree) {
            let version = Version {
                mode: Mode::from_git(entry.filemode() as u32),
                id: content_id(entry.id()),
            };
            files.push(Entry { path: [dir, name].concat(), version });
        }
        TreeWalkResult::Ok
    })?;
    Ok(files)
}

pub fn blob(repo: &Repository, id: ContentId, limit: u64) -> Result<Option<Vec<u8>>> {
    let objects = repo.odb()?;
    let id = oid(id)?;
    match found(objects.read_header(id))? {
        Some((size, ObjectType::Blob)) if size as u64 <= limit => {
            Ok(Some(objects.read(id)?.data().to_vec()))
        }
        _ => Ok(None),
    }
}

pub fn commits_between(
    repo: &Repository,
    from: ContentId,
    to: ContentId,
    limit: usize,
) -> Result<Option<Vec<Commit>>> {
    let from = oid(from)?;
    let to = oid(to)?;
    if found(repo.find_commit(from))?.is_none() || found(repo.find_commit(to))?.is_none() {
        return Ok(None);
    }
    let mut walk = repo.revwalk()?;
    walk.push(to)?;
    walk.hide(from)?;
    let describe = |id: Result<Oid>| {
        let commit = repo.find_commit(id?)?;
        let subject =
            String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned();
        Ok(Commit { id: content_id(commit.id()), subject })
    };
    walk.take(limit).map(describe).collect::<Result<_>>().map(Some)
}

pub fn merge_base(repo: &Repository, a: ContentId, b: ContentId) -> Result<Option<ContentId>> {
    Ok(found(repo.merge_base(oid(a)?, oid(b)?))?.map(content_id))
}

pub fn changed_between(
    repo: &Repository,
    from: ContentId,
    to: ContentId,
) -> Result<Vec<(String, ChangeKind)>> {
    let from = repo.find_commit(oid(from)?)?.tree()?;
    let to = repo.find_commit(oid(to)?)?.tree()?;
    let mut changed = Vec::new();
    compare_trees(repo, "", &from, &to, &mut changed)?;
    Ok(changed)
}

/// libgit2's own diff reads every subtree. This skips those that are equal.
fn compare_trees(
    repo: &Repository,
    dir: &str,
    from: &Tree,
    to: &Tree,
    changed: &mut Vec<(String, ChangeKind)>,
) -> Result<()> {
    let mut entries: BTreeMap<Vec<u8>, [Option<(Oid, i32)>; 2]> = BTreeMap::new();
    for (side, tree) in [from, to].into_iter().enumerate() {
        for entry in tree {
            entries.entry(entry.name_bytes().into()).or_default()[side] =
                Some((entry.id(), entry.filemode()));
        }
    }
    for (name, sides) in entries.into_iter().filter(|(_, [before, after])| before != after) {
        let path = format!("{dir}{}", String::from_utf8_lossy(&name));
        let is_tree = |(_, mode): &(Oid, i32)| *mode == i32::from(FileMode::Tree);
        if sides.iter().flatten().any(is_tree) {
            let [before, after] = sides.map(|side| match side.filter(is_tree) {
                Some((id, _)) => repo.find_tree(id),
                None => repo.find_tree(Oid::hash_object(ObjectType::Tree, b"")?),
            });
            compare_trees(repo, &format!("{path}/"), &before?, &after?, changed)?;
        }
        match sides.map(|side| side.is_some_and(|entry| !is_tree(&entry))) {
            [true, true] => changed.push((path, ChangeKind::Changed)),
            [true, false] => changed.push((path, ChangeKind::Deleted)),
            [false, true] => changed.push((path, ChangeKind::Added)),
            [false, false] => {}
        }
    }
    Ok(())
}

pub fn file_in(repo: &Repository, commit: ContentId, path: &str) -> Result<Option<ContentId>> {
    let tree = repo.find_commit(oid(commit)?)?.tree()?;
    Ok(found(tree.get_path(path.as_ref()))?.map(|entry| content_id(entry.id())))
}

pub fn parents(repo: &Repository, commit: ContentId) -> Result<Vec<ContentId>> {
    Ok(repo.find_commit(oid(commit)?)?.parent_ids().map(content_id).collect())
}

pub fn parse_revision(repo: &Repository, name: &str) -> Result<Option<ContentId>> {
    Ok(found(repo.revparse_single(name))?.map(|object| content_id(object.id())))
}

fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn content_id(id: Oid) -> ContentId {
    ContentId::from_bytes(id.as_bytes())
}

fn oid(id: ContentId) -> Result<Oid> {
    Oid::from_bytes(id.as_bytes())
}
