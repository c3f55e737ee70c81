//! The `git` program as a backend. Only plumbing that runs no filter, hook or monitor is used.

use std::path::Path;

use pappra_base::{Code, Context, Error, Result};

use super::{Commit, GitProcess, Head, IndexEntry};
use crate::{ChangeKind, ContentId, Entry, Mode, Version, stamp};

pub struct Program<'a>(GitProcess<'a>);

impl<'a> Program<'a> {
    pub fn find(context: &'a Context, root: &Path) -> Option<Self> {
        GitProcess::find(context, root).map(Self)
    }

    pub fn head(&self) -> Result<Head> {
        let name = self.line(&["symbolic-ref", "--quiet", "HEAD"])?;
        let branch = name.map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned());
        Ok(Head { commit: self.resolve("HEAD")?, branch })
    }

    pub fn resolve(&self, name: &str) -> Result<Option<ContentId>> {
        self.line(&["rev-parse", "--quiet", "--verify", name])?.map(|id| id.parse()).transpose()
    }

    pub fn index(&self) -> Result<Vec<IndexEntry>> {
        const ASSUME_UNCHANGED: u32 = 1 << 15;
        const SKIP_WORKTREE: u32 = 1 << 30;
        const INTENT_TO_ADD: u32 = 1 << 29;
        // Each entry is `<mode> <id> <stage>\t<path>\0` and five lines of `key: value` pairs.
        let output = self.run(&["ls-files", "--stage", "--debug", "-z"])?.unwrap_or_default();
        let output = String::from_utf8_lossy(&output);
        let mut rest = output.as_ref();
        let mut entries = Vec::new();
        while let Some((line, tail)) = rest.split_once('\0') {
            let end = tail.match_indices('\n').nth(4).map_or(tail.len(), |(at, _)| at + 1);
            let field = |key| tail[..end].split_once(key)?.1.split_whitespace().next();
            let entry = || {
                let (version, stage, path) = split_entry(line, 1)?;
                let time = |key| {
                    let (seconds, nanos) = field(key)?.split_once(':')?;
                    Some(stamp::join(seconds.parse().ok()?, nanos.parse().ok()?))
                };
                let flags = u32::from_str_radix(field("flags:")?, 16).ok()?;
                Some(IndexEntry {
                    path,
                    version,
                    size: field("size:")?.parse().ok()?,
                    modified: time("mtime:")?,
                    changed: time("ctime:")?,
                    conflicted: stage != "0",
                    skipped: flags & SKIP_WORKTREE != 0,
                    assumed_unchanged: flags & ASSUME_UNCHANGED != 0,
                    intended: flags & INTENT_TO_ADD != 0,
                })
            };
            entries.push(
                entry().ok_or_else(|| self.failure("`git ls-files` printed an unknown format"))?,
            );
            rest = &tail[end..];
        }
        entries.retain(|entry| !entry.path.contains(char::REPLACEMENT_CHARACTER));
        Ok(entries)
    }

    pub fn files_of(&self, commit: ContentId) -> Result<Vec<Entry>> {
        let output = self
            .run(&["ls-tree", "-r", "-z", "--full-tree", &commit.to_string()])?
            .unwrap_or_default();
        let lines =
            output.split(|&byte| byte == 0).filter_map(|line| std::str::from_utf8(line).ok());
        Ok(lines
            .filter_map(|line| split_entry(line, 2))
            .map(|(version, _, path)| Entry { path, version })
            .collect())
    }

    pub fn blob(&self, id: ContentId, limit: u64) -> Result<Option<Vec<u8>>> {
        let id = id.to_string();
        match self.line(&["cat-file", "-s", &id])?.and_then(|size| size.parse::<u64>().ok()) {
            Some(size) if size <= limit => self.run(&["cat-file", "blob", &id]),
            _ => Ok(None),
        }
    }

    pub fn commits_between(
        &self,
        from: ContentId,
        to: ContentId,
        limit: usize,
    ) -> Result<Option<Vec<Commit>>> {
        let output = self.run(&[
            "rev-list",
            "--format=%H %s",
            &format!("--max-count={limit}"),
            &format!("{from}..{to}"),
            "--",
        ])?;
        let commit = |line: &str| {
            let (id, subject) = line.split_once(' ')?;
            Some(Commit { id: id.parse().ok()?, subject: subject.into() })
        };
        Ok(output
            .map(|output| String::from_utf8_lossy(&output).lines().filter_map(commit).collect()))
    }

    pub fn merge_base(&self, a: ContentId, b: ContentId) -> Result<Option<ContentId>> {
        self.line(&["merge-base", &a.to_string(), &b.to_string()])?.map(|id| id.parse()).transpose()
    }

    pub fn changed_between(
        &self,
        from: ContentId,
        to: ContentId,
    ) -> Result<Vec<(String, ChangeKind)>> {
        let args = ["diff-tree", "-r", "-z", "--name-status", &from.to_string(), &to.to_string()];
        let output = self.line(&args)?.unwrap_or_default();
        let fields: Vec<_> = output.split('\0').collect();
        let change = |pair: &[&str]| match pair[0] {
            "A" => (pair[1].into(), ChangeKind::Added),
            "D" => (pair[1].into(), ChangeKind::Deleted),
            _ => (pair[1].into(), ChangeKind::Changed),
        };
        Ok(fields.chunks_exact(2).map(change).collect())
    }

    pub fn file_in(&self, commit: ContentId, path: &str) -> Result<Option<ContentId>> {
        self.resolve(&format!("{commit}:{path}"))
    }

    pub fn parents(&self, commit: ContentId) -> Result<Vec<ContentId>> {
        let output = self.line(&["rev-parse", &format!("{commit}^@")])?.unwrap_or_default();
        output.lines().map(str::parse).collect()
    }

    fn line(&self, args: &[&str]) -> Result<Option<String>> {
        Ok(self.run(args)?.map(|output| String::from_utf8_lossy(&output).trim_end().into()))
    }

    /// Standard output, or `None` for exit code 1, which is how plumbing says "no such thing".
    fn run(&self, args: &[&str]) -> Result<Option<Vec<u8>>> {
        let output = self.0.run(args, b"")?;
        match output.code {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => Err(self.failure(&output.complaint)),
        }
    }

    fn failure(&self, cause: &str) -> Error {
        Error::unavailable(
            Code::GitFailed,
            format!("Git cannot read {}: {cause}", self.0.root.display()),
        )
        .hint("run `git status` there to see what is wrong")
    }
}

/// Splits `<mode> <a> <b>\t<path>`, in which field `id_field` is the id, and also gives `b`.
fn split_entry(line: &str, id_field: usize) -> Option<(Version, &str, String)> {
    let (fields, path) = line.split_once('\t')?;
    let fields: Vec<_> = fields.split(' ').collect();
    let mode = Mode::from_git(u32::from_str_radix(fields.first()?, 8).ok()?);
    Some((Version { mode, id: fields.get(id_field)?.parse().ok()? }, fields.get(2)?, path.into()))
}
