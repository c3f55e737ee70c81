//! The libgit2 backend.

use git2::{
    ErrorCode, IndexEntryExtendedFlag, ObjectType, Oid, Repository, TreeWalkMode, TreeWalkResult,
};

use super::{Commit, Head, IndexEntry};
use crate::{ContentId, Entry, Mode, Version, stamp};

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
