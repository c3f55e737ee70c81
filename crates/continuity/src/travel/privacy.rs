//! Decides which uncommitted files a push may send.
//!
//! Invariant: it is decided when pushing, by the user's own `git` in the user's own environment.
//! The checkpoint may be old, or made by a process that did not see all of Git's settings.

use std::collections::HashSet;
use std::path::Path;

use pappra_base::{Context, Result, secrets};
use pappra_tree::{ContentId, Entry, Git, GitDirs, Mode, Uncommitted, WorkingTree};

use crate::git::UserGit;
use crate::revision::RepositoryState;
use crate::work::{self, LeftOutReason};
use crate::{file_kind, limits};

/// What Git says of one repository's files.
#[derive(Default)]
pub struct Privacy {
    filtered: HashSet<String>,
    hidden: HashSet<String>,
    ignored: HashSet<String>,
    /// In the index now, or a directory there.
    tracked: HashSet<String>,
    tracked_kinds: HashSet<String>,
    /// The contents of private files. A copy is as private under any other name.
    private_contents: HashSet<ContentId>,
}

/// A file's saved versions.
pub struct Candidate<'a> {
    pub file: &'a Uncommitted,
    pub contents: &'a [(ContentId, Vec<u8>)],
    pub is_included: bool,
}

impl Privacy {
    pub fn ask_git(
        context: &Context,
        tree: &WorkingTree,
        state: &RepositoryState,
        committed: &[Entry],
        work: &[Uncommitted],
    ) -> Result<Self> {
        let mut privacy = Self::default();
        let paths = tree.files().iter().map(|file| file.path.as_str());
        let paths: HashSet<_> = paths.chain(work.iter().map(|file| file.path.as_str())).collect();
        let mut roots = vec![tree.root.as_path()];
        // Each worktree has its own index and rules.
        let common_dir = |root: &Path| GitDirs::of(root).map(|dirs| dirs.common);
        if state.root.is_absolute()
            && state.root != tree.root
            && common_dir(&state.root) == common_dir(&tree.root)
        {
            roots.push(&state.root);
        }
        for root in roots {
            let git = UserGit::at(context, root)?;
            privacy.find_filtered(&git, &paths, state.head)?;
            privacy.find_tracked(&git)?;
            privacy.find_ignored(&git, work)?;
            privacy.hash_ignored_secrets(context, &git, tree)?;
        }
        privacy.filtered.extend(work.iter().filter(|it| it.filtered).map(|it| it.path.clone()));
        let users_files = committed.iter().filter(|entry| !entry.path.starts_with(".pappra/"));
        privacy.tracked_kinds = users_files.filter_map(|it| file_kind::kind_of(&it.path)).collect();
        privacy
            .tracked
            .extend(committed.iter().flat_map(|it| work::parents(&it.path)).map(Into::into));

        // What Git stores as it is in a commit is nobody's secret.
        let is_committed =
            |path: &str, id| work::find(committed, path).is_some_and(|it| it.id == id);
        let on_disk = tree.files().iter().map(|file| (&file.path, file.raw_id()));
        let saved =
            work.iter().flat_map(|file| work::own_versions(file).map(|it| (&file.path, it.id)));
        let private = on_disk
            .chain(saved)
            .filter(|(path, id)| privacy.is_private(path) && !is_committed(path, *id));
        let private: Vec<_> = private.map(|(_, id)| id).collect();
        privacy.private_contents.extend(private);
        privacy.private_contents.remove(&tree.format.id_of(b""));
        Ok(privacy)
    }

    /// Whether not even a digest of the bytes at this path may leave.
    pub fn is_private(&self, path: &str) -> bool {
        let lists = [&self.filtered, &self.hidden, &self.ignored];
        lists.iter().any(|list| list.contains(path)) || secrets::is_secret_path(path)
    }

    /// Why a file must stay whatever it holds.
    pub fn refuses_path(&self, file: &Uncommitted) -> Option<LeftOutReason> {
        let path = &file.path;
        let has_content = work::own_versions(file).next().is_some();
        if self.hidden.contains(path) {
            Some(LeftOutReason::Hidden)
        } else if self.ignored.contains(path) {
            Some(LeftOutReason::Ignored)
        } else if has_content && self.filtered.contains(path) {
            Some(LeftOutReason::Filtered)
        } else if has_content && secrets::is_secret_path(path) {
            Some(LeftOutReason::Secret)
        } else {
            None
        }
    }

    /// Why a file must stay, given what it holds. `published` reads its version on the remote.
    pub fn refuses_content(
        &self,
        Candidate { file, contents, is_included }: Candidate,
        published: impl Fn() -> Option<Vec<u8>>,
    ) -> Option<LeftOutReason> {
        let adds_credential = |bytes: &[u8]| {
            let found = secrets::credentials_in(&file.path, bytes);
            let known = || secrets::credentials_in(&file.path, &published().unwrap_or_default());
            !found.is_empty() && !found.is_subset(&known())
        };
        if contents
            .iter()
            .any(|(id, bytes)| self.private_contents.contains(id) || adds_credential(bytes))
        {
            return Some(LeftOutReason::Secret);
        }
        let is_tracked = file.head.or(file.index).is_some() || self.tracked.contains(&file.path);
        let is_link = file.disk.is_some_and(|version| version.mode == Mode::Symlink);
        let is_work = |(_, bytes): &(ContentId, Vec<u8>)| match is_link {
            // An absolute target tells of this machine.
            true => !Path::new(&*String::from_utf8_lossy(bytes)).has_root(),
            false => bytes.is_empty() || bytes.starts_with(b"#!") || self.is_known_kind(&file.path),
        };
        let is_sent = is_tracked || is_included || contents.iter().all(is_work);
        (!is_sent).then_some(LeftOutReason::Stray)
    }

    fn is_known_kind(&self, path: &str) -> bool {
        file_kind::is_source_or_document(path)
            || file_kind::kind_of(path).is_some_and(|kind| self.tracked_kinds.contains(&kind))
    }

    /// By the attributes on disk, those that are staged, and those of the checkpoint's commit.
    fn find_filtered(
        &mut self,
        git: &UserGit,
        paths: &HashSet<&str>,
        base: Option<ContentId>,
    ) -> Result<()> {
        let input: String = paths.iter().map(|path| format!("{path}\0")).collect();
        let check = |source: &[&str]| {
            git.run(
                &[&["check-attr", "-z", "--stdin"], source, &["filter"]].concat(),
                input.as_bytes(),
            )
        };
        let mut outputs = vec![check(&[])?, check(&["--cached"])?];
        // The commit may be gone, and Git before 2.40 lacks the option.
        outputs.extend(base.and_then(|base| check(&[&format!("--source={base}")]).ok()));
        for output in outputs {
            for answer in fields(&output).chunks_exact(3) {
                if !matches!(answer[2].as_str(), "unspecified" | "unset") {
                    self.filtered.insert(answer[0].clone());
                }
            }
        }
        Ok(())
    }

    fn find_tracked(&mut self, git: &UserGit) -> Result<()> {
        for line in fields(&git.run(&["ls-files", "-v", "-z"], b"")?) {
            let Some((tag, path)) = line.split_once(' ') else { continue };
            // `S` is skip-worktree, and a small letter is assume-unchanged.
            let is_marked = tag == "S" || tag.starts_with(char::is_lowercase);
            if is_marked && git.0.root.join(path).symlink_metadata().is_ok() {
                self.hidden.insert(path.into());
            }
            self.tracked.insert(path.into());
        }
        Ok(())
    }

    fn find_ignored(&mut self, git: &UserGit, work: &[Uncommitted]) -> Result<()> {
        let untracked = work.iter().filter(|file| file.index.is_none() && file.disk.is_some());
        // Git refuses to answer for a path behind a symlink.
        let is_reachable =
            |path: &&String| !work::parents(path).any(|it| git.0.root.join(it).is_symlink());
        let paths = untracked.map(|file| &file.path).filter(|path| !self.tracked.contains(*path));
        let input: String = paths.filter(is_reachable).map(|path| format!("./{path}\0")).collect();
        let args = ["check-ignore", "--no-index", "-z", "--stdin"];
        let output = git.0.run(&args, input.as_bytes())?;
        // It exits with 1 if it finds none.
        if output.code != Some(1) {
            let found = fields(&git.require(&args, output)?);
            self.ignored
                .extend(found.iter().filter_map(|path| path.strip_prefix("./")).map(Into::into));
        }
        Ok(())
    }

    fn hash_ignored_secrets(
        &mut self,
        context: &Context,
        git: &UserGit,
        tree: &WorkingTree,
    ) -> Result<()> {
        let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        for path in
            fields(&git.run(&args, b"")?).iter().filter(|path| secrets::is_secret_path(path))
        {
            context.check()?;
            let bytes =
                pappra_base::files::read(&git.0.root.join(path), limits::CAPTURED_FILE_BYTES);
            self.private_contents
                .extend(bytes.ok().flatten().map(|bytes| tree.format.id_of(&bytes)));
        }
        Ok(())
    }
}

/// Whether the commit is on a branch of the remote, as far as Git knows.
pub fn is_published(git: &UserGit, remote: &str, commit: ContentId) -> Result<bool> {
    let known = format!("--remotes={remote}");
    let unpushed = git.ask(&["rev-list", "-1", &commit.to_string(), "--not", &known, "--"])?;
    Ok(unpushed.is_some_and(|commit| commit.is_empty()))
}

/// Reads a file's committed version, if the remote has it already.
pub fn published_version(git: &Git, file: &Uncommitted, is_published: bool) -> Option<Vec<u8>> {
    if is_published { git.blob(file.head?.id, limits::CAPTURED_FILE_BYTES) } else { None }
}

fn fields(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).split_terminator('\0').map(Into::into).collect()
}
