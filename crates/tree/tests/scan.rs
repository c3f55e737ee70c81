//! Scans of real repositories, checked against Git itself.
#![allow(clippy::disallowed_methods)]

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use pappra_base::{Context, Digest, Env, real_path};
use pappra_tree::{ChangeKind, GitState, ScanOptions, WorkingTree};
use proptest::prelude::*;

struct Repo {
    home: tempfile::TempDir,
    context: Context,
}

impl Repo {
    fn new(init_flags: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = real_path(home.path()).unwrap().join("repo");
        fs::create_dir(&root).unwrap();
        let env = Env::from_iter([
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", home.path().display().to_string()),
        ]);
        let repo = Self { home, context: Context::new(root, env) };
        repo.git(&[&["init", "-q", "-b", "main"], init_flags].concat());
        repo
    }

    fn path(&self, path: &str) -> PathBuf {
        self.context.cwd.join(path)
    }

    fn write(&self, path: &str, content: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn git(&self, args: &[&str]) -> String {
        let output = self
            .context
            .command("git")
            .args(["-c", "user.name=t", "-c", "user.email=t@t.test"])
            .args(args)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "commit", "--allow-empty"]);
    }

    fn scan_in(&self, context: &Context) -> pappra_base::Result<WorkingTree> {
        let options = ScanOptions { cache_dir: Some(self.home.path()), excludes: &[] };
        WorkingTree::scan(context, &self.context.cwd, &options)
    }

    fn scan(&self) -> WorkingTree {
        self.scan_in(&self.context).unwrap()
    }

    fn assert_agrees_with_git(&self) {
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
fn settle() {
    std::thread::sleep(Duration::from_millis(50));
}

#[test]
fn layouts_that_libgit2_refuses_agree_with_git() {
    let layouts: [(&[&str], &[&str]); 4] = [
        (&["--ref-format=reftable"], &["status"]),
        (&["--object-format=sha256"], &["status"]),
        (&[], &["update-index", "--split-index"]),
        (&[], &["sparse-checkout", "set", "--sparse-index", "a"]),
    ];
    for (init, convert) in layouts {
        let repo = Repo::new(init);
        ["a/one", "a/two", "b/three"].iter().for_each(|path| repo.write(path, path));
        repo.commit();
        let before = repo.scan().digest();
        repo.git(convert);
        assert_eq!(repo.scan().digest(), before, "{convert:?}");
        repo.write("a/one", "staged");
        repo.git(&["add", "a/one"]);
        repo.write("a/new", "untracked");
        repo.assert_agrees_with_git();
        assert_eq!(repo.scan().head().unwrap().branch.as_deref(), Some("main"));

        let without_git = Context::new(&repo.context.cwd, Env::default());
        repo.write("a/two", "edited");
        assert!(
            matches!(repo.scan_in(&without_git).unwrap().git, GitState::Unknown(_)),
            "{init:?} {convert:?}"
        );
    }
}

#[test]
fn converted_line_endings_are_not_uncommitted_work() {
    let repo = Repo::new(&[]);
    repo.git(&["config", "core.autocrlf", "true"]);
    repo.write("crlf.txt", "a\r\nb\r\n");
    repo.commit();
    repo.write("crlf.txt", "a\r\nb\r\n");
    assert_eq!(repo.scan().uncommitted(), []);
    repo.write("crlf.txt", "a\r\nc\r\n");
    assert_eq!(repo.scan().uncommitted().len(), 1);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let repo = Repo::new(&[]);
    repo.write("a", "one");
    repo.commit();
    settle();
    let (before, modified) =
        (repo.scan().digest(), repo.path("a").metadata().unwrap().modified().unwrap());
    repo.write("a", "two");
    fs::File::options().write(true).open(repo.path("a")).unwrap().set_modified(modified).unwrap();
    settle();
    assert_ne!(repo.scan().digest(), before);
    assert_eq!(repo.scan().uncommitted().len(), 1);
}

#[test]
fn the_copy_of_the_index_serves_edits_and_yields_to_staging() {
    let repo = Repo::new(&[]);
    repo.write("a", "1");
    repo.commit();
    let steps: [&dyn Fn(); 4] = [
        &|| repo.write("a", "2"),
        &|| _ = repo.git(&["add", "a"]),
        &|| repo.write("a", "1"),
        &|| _ = repo.git(&["reset", "-q"]),
    ];
    for step in steps {
        step();
        settle();
        repo.assert_agrees_with_git();
        let uncached =
            WorkingTree::scan(&repo.context, &repo.context.cwd, &ScanOptions::default()).unwrap();
        assert_eq!(repo.scan().uncommitted(), uncached.uncommitted());
    }
}

#[test]
fn a_scan_that_runs_out_of_time_leaves_no_false_cache() {
    let repo = Repo::new(&[]);
    repo.write("a", "one");
    let late = repo.context.within(Duration::ZERO);
    assert_eq!(repo.scan_in(&late).err().unwrap().code, "deadline_passed");
    repo.assert_agrees_with_git();
}

#[test]
fn changes_come_from_the_manifest_alone() {
    let repo = Repo::new(&[]);
    (0..1500).for_each(|n| repo.write(&format!("d{}/f{n}", n % 7), &n.to_string()));
    let before = repo.scan();
    let blobs: HashMap<_, _> = before
        .manifest_blobs(|_| false)
        .into_iter()
        .map(|blob| (Digest::of(&blob), blob))
        .collect();
    repo.write("d0/f0", "edited");
    repo.write("new", "new");
    fs::remove_file(repo.path("d1/f1")).unwrap();
    fs::rename(repo.path("d2/f2"), repo.path("moved")).unwrap();

    let changes =
        repo.scan().changes_since(before.digest(), |digest| Ok(blobs[&digest].clone())).unwrap();
    let seen: Vec<_> = changes
        .iter()
        .map(|change| (change.kind(), change.path.as_str(), change.from.as_deref()))
        .collect();
    use ChangeKind::*;
    assert_eq!(
        seen,
        [
            (Changed, "d0/f0", None),
            (Deleted, "d1/f1", None),
            (Renamed, "moved", Some("d2/f2")),
            (Added, "new", None)
        ]
    );
}

#[derive(Clone, Debug)]
enum Step {
    Write(&'static str, &'static str),
    Remove(&'static str),
    Git(&'static [&'static str]),
    Commit,
    Settle,
}

fn step() -> impl Strategy<Value = Step> {
    use proptest::sample::select;
    const FILES: &[&str] = &["a", "b.log", "d/a", "d/b.log", "d/e/a"];
    const IGNORE_FILES: &[&str] = &[".gitignore", "d/.gitignore", ".git/info/exclude"];
    const COMMANDS: &[&[&str]] =
        &[&["add", "-A"], &["add", "-Af"], &["rm", "-rqf", "--cached", "--ignore-unmatch", "d"]];
    prop_oneof![
        3 => (select(FILES), select(&["1", "2"][..])).prop_map(|(path, text)| Step::Write(path, text)),
        2 => (select(IGNORE_FILES), select(&["*.log", "!b.log", "d/", "/a", "e"][..])).prop_map(|(path, text)| Step::Write(path, text)),
        1 => select(&["a", "d", "d/e", ".gitignore", "d/.gitignore"][..]).prop_map(Step::Remove),
        1 => select(COMMANDS).prop_map(Step::Git),
        1 => Just(Step::Commit),
        4 => Just(Step::Settle),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, max_shrink_iters: 40, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_sequence_of_edits_agrees_with_git(steps in prop::collection::vec(step(), 25)) {
        let repo = Repo::new(&[]);
        for step in steps {
            match step {
                Step::Write(path, text) => repo.write(path, text),
                Step::Remove(path) => pappra_base::files::remove(&repo.path(path)).unwrap(),
                Step::Git(args) => _ = repo.git(args),
                Step::Commit => repo.commit(),
                Step::Settle => settle(),
            }
            repo.assert_agrees_with_git();
        }
    }
}
