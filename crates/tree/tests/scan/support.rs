//! A scratch repository beside its own HOME.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use pappra_base::{Context, Env, real_path};
use pappra_tree::{ScanOptions, WorkingTree};

pub struct Repo {
    pub home: tempfile::TempDir,
    pub context: Context,
}

impl Repo {
    pub fn new(init_flags: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = real_path(home.path()).unwrap().join("repo");
        fs::create_dir(&root).unwrap();
        let env = Env::from_iter([
            ("PATH", std::env::var("PATH").unwrap()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("HOME", home.path().display().to_string()),
        ]);
        let repo = Self { home, context: Context::new(root, env) };
        repo.git(&[&["init", "-q", "-b", "main"], init_flags].concat());
        repo
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.context.cwd.join(path)
    }

    pub fn write(&self, path: &str, content: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn git_output(&self, args: &[&str]) -> std::process::Output {
        let mut git = self.context.command("git");
        git.args([
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@t.test",
            "-c",
            "maintenance.auto=false",
        ]);
        git.args(args).output().unwrap()
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = self.git_output(args);
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "commit", "--allow-empty"]);
    }

    pub fn scan_in(&self, context: &Context) -> pappra_base::Result<WorkingTree> {
        let options = ScanOptions { cache_dir: Some(self.home.path()), excludes: &[] };
        WorkingTree::scan(context, &self.context.cwd, &options)
    }

    pub fn scan(&self) -> WorkingTree {
        self.scan_in(&self.context).unwrap()
    }

    pub fn assert_agrees_with_git(&self) {
        let tree = self.scan();
        let status =
            self.git(&["--no-optional-locks", "status", "--porcelain", "-uall", "--no-renames"]);
        let mut expected: Vec<_> = status.lines().map(|line| &line[3..]).collect();
        expected.sort_unstable();
        expected.dedup();
        assert_eq!(tree.uncommitted().iter().map(|file| &file.path).collect::<Vec<_>>(), expected);
        let uncached =
            WorkingTree::scan(&self.context, &self.context.cwd, &ScanOptions::default()).unwrap();
        assert_eq!(tree.digest(), uncached.digest());
    }
}

/// Long enough for stamps to be trusted, so that the cache is really used.
pub fn settle() {
    std::thread::sleep(Duration::from_millis(50));
}
