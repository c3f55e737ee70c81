//! Scans of real repositories, checked against Git itself.
#![allow(clippy::disallowed_methods)]

#[cfg(unix)]
mod differential;
mod support;

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use pappra_base::{Code, Context, Digest, Env};
use pappra_tree::{ChangeKind, GitDirs, GitState, ScanOptions, WorkingTree};
use support::{Repo, settle};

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
        let tree = WorkingTree::scan(&without_git, &repo.context.cwd, &ScanOptions::default());
        assert!(matches!(tree.unwrap().git, GitState::Unknown(_)), "{init:?} {convert:?}");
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
    let before = repo.scan().digest();
    let modified = repo.path("a").metadata().unwrap().modified().unwrap();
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
    assert_eq!(repo.scan_in(&late).err().unwrap().code, Code::DeadlinePassed);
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

#[test]
fn a_file_has_one_id_in_clones_with_other_line_endings() {
    let digests = [("false", "a\nb\n"), ("true", "a\r\nb\r\n")].map(|(auto_crlf, text)| {
        let repo = Repo::new(&[]);
        repo.git(&["config", "core.autocrlf", auto_crlf]);
        repo.write("tracked.txt", text);
        repo.commit();
        repo.write("untracked.txt", text);
        repo.scan().digest()
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn a_touched_lfs_file_is_not_work() {
    let repo = Repo::new(&[]);
    let sha256 = Digest::of("large").hex();
    repo.write(
        "a.bin",
        &format!("version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize 5\n"),
    );
    repo.write(".gitattributes", "*.bin filter=lfs -text\n");
    repo.commit();
    // Like an index that was made anew, this one knows no sizes.
    fs::remove_file(repo.path(".git/index")).unwrap();
    repo.git(&["read-tree", "HEAD"]);
    repo.git(&["config", "filter.lfs.clean", "must-not-run"]);
    repo.write("a.bin", "large");
    assert_eq!(repo.scan().uncommitted(), []);
    repo.write("a.bin", "other");
    assert!(repo.scan().uncommitted()[0].filtered);
}

#[test]
fn an_encrypted_file_that_gets_its_content_back_is_not_work() {
    let repo = Repo::new(&[]);
    repo.git(&["config", "filter.crypt.clean", "tr a-z n-za-m"]);
    repo.write(".gitattributes", "vault filter=crypt\n");
    repo.write("vault", "plain");
    repo.commit();
    let before = repo.scan().digest();
    repo.write("vault", "other");
    assert_eq!(repo.scan().uncommitted().len(), 1);
    repo.write("vault", "plain");
    assert_eq!(repo.scan().uncommitted(), []);
    assert_eq!(repo.scan().digest(), before);
}

/// Hard links stand in for a file system that finds a file under both spellings.
#[test]
fn a_name_that_the_disk_decomposes_is_the_tracked_one() {
    let repo = Repo::new(&[]);
    repo.write("caf\u{e9}", "1");
    repo.commit();
    fs::hard_link(repo.path("caf\u{e9}"), repo.path("cafe\u{301}")).unwrap();
    assert_eq!(repo.scan().uncommitted().len(), 1);
    repo.git(&["config", "core.precomposeUnicode", "true"]);
    assert_eq!(repo.scan().uncommitted(), []);
}

#[test]
fn the_folder_of_a_bare_repository_is_no_checkout() {
    let repo = Repo::new(&[]);
    repo.commit();
    repo.git(&["clone", "-q", "--bare", ".", "../folder/.bare"]);
    repo.write("../folder/.git", "gitdir: ./.bare\n");
    repo.git(&["-C", "../folder", "worktree", "add", "-q", "main"]);
    let folder = repo.context.cwd.with_file_name("folder");
    assert_eq!(GitDirs::of(&folder), None);
    assert_eq!(
        GitDirs::of_worktree_folder(&folder).unwrap().linked_worktrees(),
        [folder.join("main")]
    );
    let tree = WorkingTree::scan(&repo.context, &folder, &ScanOptions::default()).unwrap();
    assert_eq!(tree.files().len(), 0);
}
