//! Random repositories, in which our uncommitted work must be what `git status` lists.
//!
//! `PAPPRA_SEEDS=0..2000` runs other seeds than the quick sample.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::{Duration, SystemTime};

use pappra_base::{Digest, files};
use pappra_tree::{GitDirs, ScanOptions, WorkingTree};
use rayon::prelude::*;

use crate::support::{Repo, settle};

const QUICK_SAMPLE: Range<u32> = 0..24;

const PATHS: &[&str] = &[
    "a",
    "a.txt",
    "A.TXT",
    "kept.log",
    "b.tmp",
    "x.{log,tmp}",
    "#c",
    "!d",
    "sp ace",
    "é.txt",
    "[e]",
    "d/a.txt",
    "D/a.txt",
    "d/b.log",
    "d/e/a",
    "d/e/f.bin",
    "d/e/deep/g.c",
    "build/o.bin",
    "vault/key",
];
const DIRS: &[&str] = &["", "", "d/", "d/e/"];
const CONTENTS: &[&str] = &[
    "",
    "one\n",
    "two\n",
    "one\r\n",
    "one\r\ntwo\r\n",
    "one\ntwo\r\n",
    "one\ntwo\n",
    "\0\r\n",
    "lone\rcr",
    "$Id$\n",
    "$Id: 0 $\n",
];
const IGNORE_RULES: &[&str] = &[
    "*.log",
    "!kept.log",
    "*.{log,tmp}",
    "d/",
    "/a",
    "e",
    "!e/",
    "**/deep",
    "d/**/a",
    "d/*",
    "!d/e",
    "*",
    "!*/",
    "!*.txt",
    "\\#c",
    "#c",
    "\\!d",
    "sp\\ ace",
    "a.txt  ",
    "[a-b].t?p",
    "[[:alpha:]]",
    "\\[e]",
    "[e",
    "*.BIN",
    "build",
    "***.c",
    "/**",
    "d/**",
    "é*",
    "?.txt",
    "sub",
    "inner/",
    "[!a].*",
];
const ATTRIBUTES: &[&str] = &[
    "* text=auto",
    "*.txt text",
    "*.txt eol=crlf",
    "a eol=lf",
    "*.bin binary",
    "*.log -text",
    "*.c ident",
    "d/** text=auto eol=crlf",
    "*.TXT crlf=input",
    "a.txt !text",
    "*.{txt,c} text",
];
const SETTINGS: &[(&str, &str)] = &[
    ("autocrlf", "true"),
    ("autocrlf", "input"),
    ("autocrlf", "false"),
    ("eol", "crlf"),
    ("fileMode", "false"),
    ("symlinks", "false"),
    ("ignoreCase", "true"),
    ("precomposeUnicode", "true"),
    ("excludesFile", "~/my-ignore"),
    ("attributesFile", "~/my-attributes"),
];

#[test]
fn uncommitted_work_is_what_git_status_lists() {
    let seeds = std::env::var("PAPPRA_SEEDS").map_or(QUICK_SAMPLE, |range| {
        let (start, end) = range.split_once("..").expect("a range, such as 0..2000");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let failures: Vec<_> =
        seeds.into_par_iter().filter_map(|seed| Case::new(seed).run().err()).collect();
    assert!(failures.is_empty(), "{} seeds differ:\n{}", failures.len(), failures.join("\n\n"));
}

struct Case {
    repo: Repo,
    seed: u32,
    draws: u64,
    steps: Vec<String>,
}

impl Case {
    fn new(seed: u32) -> Self {
        Self { repo: Repo::new(&["--template="]), seed, draws: 0, steps: Vec::new() }
    }

    fn run(mut self) -> Result<(), String> {
        for _ in 0..self.below(4) {
            self.configure();
        }
        for _ in 0..self.below(3) {
            self.add_attribute();
        }
        if self.below(4) == 0 {
            self.git(&["config", "filter.crypt.clean", "tr a-z n-za-m"]);
            self.append(".git/info/attributes", "vault/** filter=crypt");
        }
        for _ in 0..12 {
            self.write_file();
        }
        if self.below(4) == 0 {
            self.add_repository("sub");
        }
        self.git(&["add", "-Af"]);
        self.git(&["commit", "-qm", "start"]);
        for _ in 0..3 {
            for _ in 0..=self.below(7) {
                self.change_something();
            }
            // Only then is the cache trusted.
            if self.below(2) == 0 {
                settle();
            }
            self.compare()?;
        }
        Ok(())
    }

    fn change_something(&mut self) {
        let path = self.pick(PATHS);
        match self.below(24) {
            0..=6 => self.write_file(),
            7..=10 => self.add_ignore_rule(),
            11 => {
                let target = self.pick(&[path, path, "d", "d/e", ".gitignore", ".gitattributes"]);
                self.remove(target);
            }
            12 => self.make_executable(path),
            13 => {
                let place = self.pick(&[path, path, "d/e"]);
                self.link(place);
            }
            14 => self.git(&["add", "-f", "--", &format!(":(literal){path}")]),
            15 => self.git(&["add", "-fN", "--", &format!(":(literal){path}")]),
            16 => self.git(&["update-index", "--force-remove", "--", path]),
            17 => self.git(&["update-index", "--skip-worktree", "--", path]),
            18 => self.git(&["update-index", "--assume-unchanged", "--", path]),
            19 => self.git(&["commit", "-qam", "more"]),
            20 => self.add_repository("inner"),
            21 => self.change_submodule(),
            22 => self.add_attribute(),
            _ => self.configure(),
        }
    }

    fn compare(&self) -> Result<(), String> {
        let args = ["--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames"];
        let status = self.repo.git(&args);
        let listed =
            status.split_terminator('\0').map(|line| line[3..].trim_end_matches('/').to_owned());
        let expected: BTreeSet<_> = listed.collect();
        let tree = self.repo.scan();
        let found = self.work_in(&tree);
        if found != expected {
            let differing: Vec<_> = found.symmetric_difference(&expected).collect();
            let steps = self.steps.join("\n  ");
            return Err(format!(
                "seed {}: {differing:?}, where Git says {status:?}\n  {steps}",
                self.seed
            ));
        }
        Ok(())
    }

    /// Git gives a nested repository one line, where we scan it as a tree of its own.
    fn work_in(&self, tree: &WorkingTree) -> BTreeSet<String> {
        let mut paths: BTreeSet<_> =
            tree.uncommitted().iter().map(|file| file.path.clone()).collect();
        for path in tree.nested_repositories() {
            let root = tree.root.join(path);
            let has_work = || {
                let inner = WorkingTree::scan(&self.repo.context, &root, &ScanOptions::default());
                !self.work_in(&inner.unwrap()).is_empty()
            };
            if tree.file(path).is_none() || GitDirs::of(&root).is_some() && has_work() {
                paths.insert(path.into());
            }
        }
        paths
    }

    /// In any of the places where Git looks.
    fn configure(&mut self) {
        let (key, value) = self.pick(SETTINGS);
        let section = format!("[core]\n{key} = {value}");
        match self.below(7) {
            0 => self.append(".git/config", &section),
            1 => self.append("../.gitconfig", &section),
            2 => self.append("../.config/git/config", &section),
            3 => {
                let condition = self.pick(&["gitdir:repo/", "gitdir:other/", "onbranch:main"]);
                self.append("../included", &section);
                self.append(
                    "../.gitconfig",
                    &format!("[includeIf \"{condition}\"]\npath = included"),
                );
            }
            4 => {
                self.git(&["config", "extensions.worktreeConfig", "true"]);
                self.append(".git/config.worktree", &section);
            }
            5 => {
                self.append("../system", &section);
                let file = self.repo.home.path().join("system").display().to_string();
                self.set_variables(&[("GIT_CONFIG_NOSYSTEM", "0"), ("GIT_CONFIG_SYSTEM", &file)]);
            }
            _ => self.set_variables(&[
                ("GIT_CONFIG_COUNT", "1"),
                ("GIT_CONFIG_KEY_0", &format!("core.{key}")),
                ("GIT_CONFIG_VALUE_0", value),
            ]),
        }
    }

    fn add_ignore_rule(&mut self) {
        let own = format!("{}.gitignore", self.pick(DIRS));
        let file = self.pick(&[
            &own,
            &own,
            &own,
            ".git/info/exclude",
            "../my-ignore",
            "../.config/git/ignore",
        ]);
        let line = format!("{}{}", self.pick(IGNORE_RULES), self.pick(&["", "", "\r"]));
        self.append(file, &line);
    }

    fn add_attribute(&mut self) {
        let own = format!("{}.gitattributes", self.pick(DIRS));
        let file = self.pick(&[
            &own,
            &own,
            ".git/info/attributes",
            "../my-attributes",
            "../.config/git/attributes",
        ]);
        let line = self.pick(ATTRIBUTES);
        self.append(file, line);
    }

    fn write_file(&mut self) {
        let path = self.pick(PATHS);
        let content = self.pick(CONTENTS);
        self.write(path, content);
    }

    fn add_repository(&mut self, dir: &str) {
        self.write(&format!("{dir}/a.txt"), "one\n");
        self.git(&["init", "-q", "--template=", dir]);
        self.git(&["-C", dir, "add", "-Af"]);
        self.git(&["-C", dir, "commit", "-qm", "inner"]);
    }

    fn change_submodule(&mut self) {
        if !self.repo.path("sub/.git").exists() {
            return;
        }
        match self.below(4) {
            0 => self.write("sub/a.txt", "edited\n"),
            1 => self.write("sub/new.log", "new\n"),
            2 => self.git(&["-C", "sub", "commit", "-qam", "on", "--allow-empty"]),
            _ => {
                self.remove("sub");
                fs::create_dir(self.repo.path("sub")).unwrap();
            }
        }
    }

    fn append(&mut self, path: &str, line: &str) {
        let earlier = fs::read_to_string(self.repo.path(path)).unwrap_or_default();
        self.write(path, &format!("{earlier}{line}\n"));
    }

    /// Git compares times by the second. With a time of its own for each write, what it says does
    /// not depend on how fast the test runs.
    fn write(&mut self, path: &str, content: &str) {
        self.steps.push(format!("write {path} {content:?}"));
        self.clear_way_to(path);
        self.repo.write(path, content);
        let time =
            SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000 + self.steps.len() as u64);
        fs::File::open(self.repo.path(path)).unwrap().set_modified(time).unwrap();
    }

    fn link(&mut self, path: &str) {
        self.steps.push(format!("link {path}"));
        self.clear_way_to(path);
        symlink("../build", self.repo.path(path)).unwrap();
    }

    fn clear_way_to(&self, path: &str) {
        let full = self.repo.path(path);
        for link in Path::new(path).ancestors().skip(1).map(|dir| self.repo.context.cwd.join(dir)) {
            if link.is_symlink() {
                files::remove(&link).unwrap();
            }
        }
        files::remove(&full).unwrap();
        fs::create_dir_all(full.parent().unwrap()).unwrap();
    }

    fn make_executable(&mut self, path: &str) {
        if let Ok(content) = fs::read_to_string(self.repo.path(path)) {
            self.write(path, &content);
            self.steps.push(format!("chmod +x {path}"));
            fs::set_permissions(self.repo.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    fn remove(&mut self, path: &str) {
        self.steps.push(format!("remove {path}"));
        files::remove(&self.repo.path(path)).unwrap();
    }

    /// A command that does not fit the repository's state fails, and is a step like any other.
    fn git(&mut self, args: &[&str]) {
        let succeeded = self.repo.git_output(args).status.success();
        self.steps.push(format!("git {} ({succeeded})", args.join(" ")));
    }

    fn set_variables(&mut self, variables: &[(&str, &str)]) {
        self.steps.push(format!("export {variables:?}"));
        for (name, value) in variables {
            self.repo.context.env = self.repo.context.env.with(name, value);
        }
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn below(&mut self, bound: usize) -> usize {
        self.draws += 1;
        let digest = Digest::of(format!("{} {}", self.seed, self.draws));
        usize::from(u16::from_le_bytes([digest.bytes()[0], digest.bytes()[1]])) % bound
    }
}
