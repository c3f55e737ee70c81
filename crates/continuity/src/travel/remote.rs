//! One repository's remote, and the refs that we keep there.

use std::collections::BTreeMap;
use std::io::Write;

use pappra_base::limits::{MIB, at_most};
use pappra_base::text::{one_line, shell_word};
use pappra_base::{Code, Digest, Error, Id, Result, secrets};
use pappra_tree::{ContentId, GitDirs};
use pappra_workspace::Repository;

use super::ref_contents::{self, RefContents, malformed};
use crate::git::{ScratchRepository, UserGit, WITHOUT_HOOKS, append_data};
use crate::store::revision_stem;
use crate::{Continuity, limits};

pub const DEFAULT_REMOTE: &str = "origin";
const QUESTIONS: &str = "questions";
const LISTING_BYTES: u64 = 8 * MIB;
/// Keeps a command line short enough for Windows.
const REFS_PER_COMMAND: usize = 100;

pub struct Remote<'a> {
    pub repository: Repository,
    pub name: String,
    /// Where a push goes, without credentials.
    pub url: String,
    pub tips: Vec<RemoteRef>,
    /// The commit of each task's questions.
    questions: BTreeMap<Id, ContentId>,
    /// Whether it holds tasks of a workspace with another id.
    pub has_other_workspaces: bool,
    pub git: UserGit<'a>,
    dirs: GitDirs,
    prefix: String,
}

/// One ref on the remote.
#[derive(Clone)]
pub struct RemoteRef {
    pub task: Id,
    pub number: u32,
    pub digest: Digest,
    commit: ContentId,
}

impl<'a> Continuity<'a> {
    /// Asks the remote which tasks it holds.
    pub(super) fn remote(&self, repository: &Repository, name: Option<&str>) -> Result<Remote<'a>> {
        let root = repository.root.clone()?;
        let name = remote_name(repository, name);
        let dirs = self.checkout_at(&root)?.dirs;
        let git = UserGit::at(self.context, &root)?;
        let url = push_url(&git, name)?.ok_or_else(|| {
            let message = format!("repository `{}` has no remote `{name}`", repository.name());
            Error::not_found(Code::RemoteUnknown, message).hint(format!(
                "name another with --remote, or add it with `git remote add {} <url>`",
                shell_word(name)
            ))
        })?;
        let prefix = format!("refs/pappra/{}/", self.workspace.config.workspace_id);
        let listing = UserGit(git.0.clone().with_output_limit(LISTING_BYTES))
            .run(&["ls-remote", "--refs", "--", name, "refs/pappra/*"], b"")?;
        let listing = String::from_utf8_lossy(&listing);
        let tips: Vec<_> = listing.lines().filter_map(|line| parse_tip(line, &prefix)).collect();
        at_most("the remote", tips.len(), limits::REMOTE_REFS, "refs of this workspace")?;
        Ok(Remote {
            repository: repository.clone(),
            name: name.into(),
            url: one_line(&secrets::mask(&url)),
            tips,
            questions: listing.lines().filter_map(|line| parse_questions(line, &prefix)).collect(),
            has_other_workspaces: listing.lines().any(|line| !line.contains(&prefix)),
            git,
            dirs,
            prefix,
        })
    }
}

/// A repository inside another does not share the names of its remotes.
pub fn remote_name<'n>(repository: &Repository, requested: Option<&'n str>) -> &'n str {
    if repository.is_inside_another() {
        DEFAULT_REMOTE
    } else {
        requested.unwrap_or(DEFAULT_REMOTE)
    }
}

pub fn push_url(git: &UserGit, remote: &str) -> Result<Option<String>> {
    git.ask(&["remote", "get-url", "--push", "--all", "--", remote])
}

/// Whether two URLs differ only in their last part, as two repositories of one account do.
pub fn have_same_owner(a: &str, b: &str) -> bool {
    let owner = |url: &str| {
        let url = url.split_once("://").map_or(url, |(_, rest)| rest);
        let url = url.split_once('@').map_or(url, |(_, rest)| rest).replace([':', '\\'], "/");
        url.trim_end_matches('/').rsplit_once('/').map(|(owner, _)| owner.to_owned())
    };
    owner(a).is_some() && owner(a) == owner(b)
}

impl Remote<'_> {
    pub fn tip(&self, task: &Id, digest: Digest) -> Option<&RemoteRef> {
        self.tips.iter().find(|tip| tip.task == *task && tip.digest == digest)
    }

    pub fn ref_name(&self, task: &Id, number: u32, digest: Digest) -> String {
        self.ref_below(task, &revision_stem(number, digest))
    }

    pub fn questions_ref(&self, task: &Id) -> String {
        self.ref_below(task, QUESTIONS)
    }

    /// An id may hold `..` or end in `.lock`, and a ref may not. No id holds a `+`.
    fn ref_below(&self, task: &Id, name: &str) -> String {
        format!("{}{}/{name}", self.prefix, task.as_str().replace('.', "+"))
    }

    /// The user's own `pre-push` hook runs, and may refuse.
    /// A ref that is there already is replaced, if it still is what was listed.
    pub fn send(&self, parcels: &BTreeMap<String, RefContents>) -> Result<()> {
        let committer = self.git.ask(&["var", "GIT_COMMITTER_IDENT"])?;
        let committer = committer.as_deref().unwrap_or("Pappra <pappra@pappra.invalid> 0 +0000");
        let mut refspecs = Vec::new();
        for (name, parcel) in parcels {
            let mut stream =
                format!("commit {name}\nmark :1\ncommitter {committer}\n").into_bytes();
            append_data(&mut stream, b"Carry a Pappra task\n");
            for (path, bytes) in &parcel.0 {
                _ = writeln!(stream, "M 100644 inline {path}");
                append_data(&mut stream, bytes);
            }
            // The reset keeps the ref from being made in this repository.
            _ = write!(stream, "\nget-mark :1\nreset {name}\n\n");
            let commit = self.git.import(&stream)?;
            refspecs.push(format!("{}:{name}", String::from_utf8_lossy(&commit).trim()));
        }
        let replaced = self.tips.iter().filter(|tip| parcels.contains_key(&self.name_of(tip)));
        let mut leases: Vec<_> = replaced.map(|tip| self.lease(tip)).collect();
        for (task, commit) in &self.questions {
            let name = self.questions_ref(task);
            if parcels.contains_key(&name) {
                leases.push(format!("--force-with-lease={name}:{commit}"));
            }
        }
        self.push(&leases, &refspecs)
    }

    /// Each goes only if it still is what was listed.
    pub fn retire(&self, tips: &[RemoteRef]) -> Result<()> {
        tips.chunks(REFS_PER_COMMAND / 2).try_for_each(|tips| {
            let refspecs: Vec<_> =
                tips.iter().map(|tip| format!(":{}", self.name_of(tip))).collect();
            self.push(&tips.iter().map(|tip| self.lease(tip)).collect::<Vec<_>>(), &refspecs)
        })
    }

    pub fn name_of(&self, tip: &RemoteRef) -> String {
        self.ref_name(&tip.task, tip.number, tip.digest)
    }

    fn lease(&self, tip: &RemoteRef) -> String {
        format!("--force-with-lease={}:{}", self.name_of(tip), tip.commit)
    }

    fn push(&self, options: &[String], refspecs: &[String]) -> Result<()> {
        refspecs.chunks(REFS_PER_COMMAND).try_for_each(|refspecs| {
            let mut args = vec!["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"];
            args.extend(options.iter().map(String::as_str));
            args.extend(["--", &self.name]);
            args.extend(refspecs.iter().map(String::as_str));
            self.git.run(&args, b"").map(drop)
        })
    }

    pub fn receive(&self, tip: &RemoteRef) -> Result<RefContents> {
        self.fetch(&self.name_of(tip), tip.commit)
    }

    pub fn has_questions(&self, task: &Id) -> bool {
        self.questions.contains_key(task)
    }

    pub fn receive_questions(&self, task: &Id) -> Result<Option<RefContents>> {
        let commit = self.questions.get(task);
        commit.map(|commit| self.fetch(&self.questions_ref(task), *commit)).transpose()
    }

    /// Nothing that is fetched enters the repository, and the transfer stops at the size limit.
    fn fetch(&self, name: &str, commit: ContentId) -> Result<RefContents> {
        let scratch = ScratchRepository::new(&self.git, &self.dirs)?;
        let settings = "-c fetch.unpackLimit=1 -c fetch.writeCommitGraph=false -c fetch.bundleURI= -c gc.auto=0 -c maintenance.auto=false";
        let fetch = "fetch --quiet --no-tags --no-prune --no-filter --no-write-fetch-head --no-recurse-submodules --refmap= --";
        let mut args: Vec<_> =
            WITHOUT_HOOKS.into_iter().chain(settings.split(' ')).chain(fetch.split(' ')).collect();
        args.extend([self.name.as_str(), name]);
        let fits =
            || ref_contents::check_bytes("the task", scratch.received_bytes(), limits::REF_BYTES);
        scratch.git.require(&args, scratch.git.0.run_while(&args, b"", fits)?)?;

        let lister = scratch.git.0.clone().with_output_limit(LISTING_BYTES);
        let listing = lister.run(&["ls-tree", "-r", "-t", "-l", "-z", &commit.to_string()], b"")?;
        if listing.code != Some(0) {
            return Err(malformed("the ref does not point at a commit"));
        }
        let listing = String::from_utf8_lossy(&listing.stdout);
        let lines = listing.split_terminator('\0').filter(|line| !line.starts_with("040000 "));
        let files = lines.map(parse_file).collect::<Option<Vec<_>>>();
        let files =
            files.ok_or_else(|| malformed("the ref holds something other than plain files"))?;
        ref_contents::check_sizes(&files.iter().map(|file| file.2).collect::<Vec<_>>())?;
        let contents =
            scratch.git.read_blobs(&files.iter().map(|file| file.1).collect::<Vec<_>>())?;
        Ok(RefContents(files.iter().map(|file| file.0.to_owned()).zip(contents).collect()))
    }
}

/// `None` for a ref that is not ours in every part.
fn parse_tip(line: &str, prefix: &str) -> Option<RemoteRef> {
    let (commit, name) = line.split_once('\t')?;
    let (task, stem) = name.strip_prefix(prefix)?.split_once('/')?;
    let (number, digest) = stem.split_once('-')?;
    let tip = RemoteRef {
        task: task.replace('+', ".").parse().ok()?,
        number: number.parse().ok()?,
        digest: format!("sha256:{digest}").parse().ok()?,
        commit: commit.parse().ok()?,
    };
    (!task.contains('.') && stem == revision_stem(tip.number, tip.digest)).then_some(tip)
}

fn parse_questions(line: &str, prefix: &str) -> Option<(Id, ContentId)> {
    let (commit, name) = line.split_once('\t')?;
    let (task, QUESTIONS) = name.strip_prefix(prefix)?.split_once('/')? else { return None };
    let id = task.replace('+', ".").parse().ok().filter(|_| !task.contains('.'))?;
    Some((id, commit.parse().ok()?))
}

/// The path, id and size in `100644 blob <id> <size>\t<path>`.
fn parse_file(line: &str) -> Option<(&str, ContentId, u64)> {
    let (fields, path) = line.strip_prefix("100644 blob ")?.split_once('\t')?;
    let (id, size) = fields.split_once(' ')?;
    Some((path, id.parse().ok()?, size.trim().parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_is_the_same_over_any_protocol() {
        let app = "git@example.test:team/app.git";
        assert!(have_same_owner(app, "https://example.test/team/lib"));
        assert!(have_same_owner(app, "ssh://git@example.test/team/lib.git/"));
        assert!(!have_same_owner(app, "https://example.test/upstream/lib"));
        assert!(!have_same_owner("app", "lib"));
    }
}
