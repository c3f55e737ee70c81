//! What a restore would change in one checkout, and the doing of it.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use pappra_base::{Code, Context, Error, Result, text};
use pappra_tree::{
    ContentId, Git, GitDirs, Mode, ObjectFormat, Uncommitted, Version, private_permissions,
};
use pappra_workspace::Repository;

use super::disk::{CheckoutFiles, NewFile, in_the_way, is_same};
use super::displaced::Displaced;
use crate::git::{UserGit, WITHOUT_HOOKS};
use crate::limits;
use crate::revision::RepositoryState;
use crate::work::{LeftOut, LeftOutReason, SavedWork, find};

pub struct RestorePlan {
    pub repository: Repository,
    pub root: PathBuf,
    pub format: ObjectFormat,
    /// One for each path of the work, changed or not.
    pub steps: Vec<PathChange>,
    pub left_out: Vec<LeftOut>,
    pub left_out_more: usize,
    contents: HashMap<ContentId, Vec<u8>>,
}

pub struct PathChange {
    pub now: Uncommitted,
    pub index: Option<Version>,
    pub disk: Option<Version>,
    /// Set if not everyone could read the saved file.
    pub permissions: Option<u32>,
    /// Whether a commit has changed the file since the work was saved.
    pub has_new_base: bool,
}

impl PathChange {
    pub fn changes_disk(&self) -> bool {
        !is_same(self.now.disk, self.disk)
    }

    pub fn changes_index(&self) -> bool {
        self.now.index != self.index
    }

    pub fn changes(&self) -> bool {
        self.changes_disk() || self.changes_index()
    }
}

impl RestorePlan {
    /// If `root` is no checkout yet, it is taken to be a clean one of the work's own commit.
    pub fn new(
        context: &Context,
        repository: &Repository,
        root: &Path,
        format: ObjectFormat,
        state: &RepositoryState,
        SavedWork { files, contents }: SavedWork,
    ) -> Result<Self> {
        // A pulled checkpoint only names the files that were not sent.
        let not_sent =
            state.withheld.iter().filter(|it| files.iter().all(|file| file.path != it.path));
        let shown =
            |it: &LeftOut| LeftOut { path: repository.shown_path(&it.path), reason: it.reason };
        let left_out: Vec<_> = not_sent.map(shown).collect();
        let mut plan = Self {
            repository: repository.clone(),
            root: root.into(),
            format,
            steps: Vec::new(),
            left_out_more: if left_out.is_empty() { 0 } else { state.withheld_more },
            left_out,
            contents,
        };
        let git = Git::open(context, root);
        let lists = git.as_ref().map(|git| {
            let committed = git.head()?.commit.map(|commit| git.files_of(commit)).transpose()?;
            Ok::<_, Error>((committed.unwrap_or_default(), git.staged_files()?))
        });
        let lists = lists.transpose()?;
        for mut saved in files {
            context.check()?;
            let (head, index, disk) = match &lists {
                Some((committed, staged)) => (
                    find(committed, &saved.path),
                    find(staged, &saved.path),
                    plan.version_on_disk(context, &saved)?,
                ),
                None => (saved.head, saved.head, saved.head),
            };
            // beta.10 did not record whether an untracked file was executable.
            if let (None, None, Some(then), Some(now)) =
                (state.tree_digest, saved.head.or(saved.index), &mut saved.disk, disk)
                && then.mode.is_regular()
                && now.mode.is_regular()
            {
                then.mode = now.mode;
            }
            let now = Uncommitted {
                permissions: private_permissions(&root.join(&saved.path)),
                ..Uncommitted::new(saved.path.clone(), head, index, disk)
            };
            plan.add(state, &saved, now);
        }
        let written = plan.steps.iter().filter_map(|step| plan.content(step.disk));
        check_size(written.map(|content| content.len() as u64).sum())?;
        git.map_or(Ok(()), |git| plan.check_way(context, &git.dirs))?;
        Ok(plan)
    }

    fn version_on_disk(&self, context: &Context, saved: &Uncommitted) -> Result<Option<Version>> {
        match saved.disk {
            Some(Version { mode: Mode::Submodule, .. }) => {
                let submodule = Git::open(context, &self.root.join(&saved.path));
                let commit = submodule.and_then(|git| git.head().ok()?.commit);
                Ok(commit.map(|id| Version { mode: Mode::Submodule, id }))
            }
            // Nothing of it was saved, so it will not be touched.
            Some(Version { id: ContentId::UNKNOWN, .. }) => Ok(None),
            _ => self.disk(context).version(&saved.path),
        }
    }

    fn add(&mut self, state: &RepositoryState, saved: &Uncommitted, now: Uncommitted) {
        let has_new_base = now.head != saved.head;
        let staged = match saved.index {
            // A conflict's stages were not saved, only the file with its markers.
            _ if saved.conflicted => now.index,
            unstaged if unstaged == saved.head => now.head,
            staged => staged,
        };
        let lacks = |version: &Version| !self.contents.contains_key(&version.id);
        let no_disk = if is_same(saved.disk, now.disk) { None } else { saved.disk.filter(lacks) };
        // Staging a submodule's commit needs no content.
        let is_at_hand = staged == now.index || staged == now.head;
        let no_index = staged.filter(|it| !is_at_hand && it.mode != Mode::Submodule && lacks(it));
        self.left_out.extend(no_disk.or(no_index).map(|version| LeftOut {
            path: self.repository.shown_path(&saved.path),
            reason: LeftOutReason::of(state, &saved.path, version),
        }));
        let index = if no_index.is_some() { now.index } else { staged };
        let disk = if no_disk.is_some() { now.disk } else { saved.disk };
        self.steps.push(PathChange {
            now,
            index,
            disk,
            permissions: saved.permissions,
            has_new_base,
        });
    }

    fn check_way(&self, context: &Context, dirs: &GitDirs) -> Result<()> {
        let removed = self.changed().filter(|step| step.disk.is_none());
        let removed: HashSet<_> = removed.map(|step| &step.now.path).collect();
        for PathChange { now: Uncommitted { path, .. }, disk, .. } in self.changed() {
            // Git's directory can lie in the tree under any name.
            let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
            let mut inner =
                [&dirs.own, &dirs.common].into_iter().filter(|dir| dir.starts_with(&self.root));
            if inner.any(|dir| lower(&self.root.join(path)).starts_with(lower(dir))) {
                return Err(Error::invalid(
                    Code::PathUnsafe,
                    format!("{path} is in Git's directory"),
                )
                .hint("do not trust this checkpoint; none of it was used"));
            }
            let written = disk.filter(|version| version.mode != Mode::Submodule);
            let obstacles = written.map(|_| self.disk(context).obstacles(path)).transpose()?;
            if let Some(obstacle) = obstacles.iter().flatten().find(|it| !removed.contains(it)) {
                return Err(in_the_way(obstacle, path));
            }
        }
        Ok(())
    }

    pub fn changed(&self) -> impl Iterator<Item = &PathChange> {
        self.steps.iter().filter(|step| step.changes())
    }

    pub fn disk<'a>(&'a self, context: &'a Context) -> CheckoutFiles<'a> {
        CheckoutFiles { context, root: &self.root, format: self.format }
    }

    /// The index goes first: if another Git holds its lock, nothing has changed yet.
    pub fn apply(&self, context: &Context, displaced: &mut Displaced) -> Result<()> {
        self.stage(context)?;
        let disk = self.disk(context);
        let look = |step: &PathChange| {
            let found = disk.version(&step.now.path)?;
            if found.is_some() && found != step.now.disk {
                let message = format!("{} was edited during the restore", step.now.path);
                return Err(
                    Error::conflict(Code::FileChanged, message).hint("run the restore again")
                );
            }
            Ok(found)
        };
        for step in self.changed().filter(|step| step.disk.is_none()) {
            if let Some(found) = look(step)? {
                disk.remove(
                    &step.now.path,
                    &displaced.place_for(self, &step.now.path, Some(found))?,
                )?;
            }
        }
        // Unchanged files too: where case is ignored, removing `Foo` has just removed `foo`.
        for step in &self.steps {
            let (Some(version), Some(content)) = (step.disk, self.content(step.disk)) else {
                continue;
            };
            let found = look(step)?;
            if !is_same(found, step.disk) {
                let file = NewFile { mode: version.mode, permissions: step.permissions, content };
                disk.write(
                    &step.now.path,
                    &file,
                    &displaced.place_for(self, &step.now.path, found)?,
                )?;
            }
        }
        Ok(())
    }

    fn stage(&self, context: &Context) -> Result<()> {
        let mut steps: Vec<_> = self.steps.iter().filter(|step| step.changes_index()).collect();
        if steps.is_empty() {
            return Ok(());
        }
        steps.sort_by_key(|step| step.index.is_some());
        let git = UserGit::at(context, &self.root)?;
        git.store_blobs(steps.iter().filter_map(|step| self.content(step.index)))?;
        let mut entries = Vec::new();
        for step in steps {
            let (mode, id) = step
                .index
                .map_or((0, self.format.id_of(b"")), |version| (version.mode.to_git(), version.id));
            _ = write!(entries, "{mode:o} {id}\t{}\0", step.now.path);
        }
        let args = [&WITHOUT_HOOKS[..], &["update-index", "-z", "--index-info"]].concat();
        git.run(&args, &entries).map(drop)
    }

    fn content(&self, version: Option<Version>) -> Option<&[u8]> {
        self.contents.get(&version?.id).map(Vec::as_slice)
    }
}

pub fn check_size(bytes: u64) -> Result<()> {
    if bytes > limits::RESTORED_BYTES {
        let limit = text::size(limits::RESTORED_BYTES);
        let message = format!("the saved files are larger than the limit of {limit}");
        return Err(Error::invalid(Code::LimitExceeded, message));
    }
    Ok(())
}
