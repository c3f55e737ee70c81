//! Lists the files that Git would see, reading only the directories that changed.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use pappra_base::{Context, RelPath, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::git::{IndexEntry, Settings};
use crate::rules::IgnoreRules;
use crate::stamp::StatRoot;
use crate::{GitDirs, Mode, Stamp};

pub(crate) const IGNORE_FILE: &str = ".gitignore";
pub(crate) const ATTRIBUTES_FILE: &str = ".gitattributes";
const MAX_DEPTH: usize = 200;

/// A directory as it was when listed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Dir {
    /// Empty for the root.
    pub path: String,
    /// `None` if the listing cannot be trusted next time.
    pub stamp: Option<Stamp>,
    pub ignore_file: RuleFile,
    pub attributes_file: RuleFile,
    /// Entered only for its tracked files; nothing can re-include the others.
    ignored: bool,
    pub gap: Option<ListingGap>,
}

/// A directory's `.gitignore` or `.gitattributes`, which count even if they are ignored.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum RuleFile {
    Absent,
    Settled(Stamp),
    Unsettled,
}

/// Why a listing is not the whole directory.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum ListingGap {
    NestedRepository,
    Unreadable,
    NameNotUtf8,
    TooDeep,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub dirs: Vec<Dir>,
    pub files: Vec<String>,
}

/// An earlier listing, by directory.
#[derive(Default)]
pub(crate) struct EarlierListing<'a>(HashMap<&'a str, EarlierDir<'a>>);

struct EarlierDir<'a> {
    dir: &'a Dir,
    files: Vec<&'a str>,
    subdirs: Vec<&'a str>,
}

impl<'a> EarlierListing<'a> {
    pub fn new(dirs: &'a [Dir], files: impl Iterator<Item = &'a str>) -> Self {
        let parent = |path: &'a str| path.rsplit_once('/').map_or("", |(parent, _)| parent);
        let mut known: HashMap<_, _> = dirs
            .iter()
            .map(|dir| {
                (dir.path.as_str(), EarlierDir { dir, files: Vec::new(), subdirs: Vec::new() })
            })
            .collect();
        for dir in dirs.iter().filter(|dir| !dir.path.is_empty()) {
            known.entry(parent(&dir.path)).and_modify(|parent| parent.subdirs.push(&dir.path));
        }
        for file in files {
            known.entry(parent(file)).and_modify(|parent| parent.files.push(file));
        }
        Self(known)
    }
}

pub(crate) struct Walk<'a> {
    pub context: &'a Context,
    pub path: &'a Path,
    pub root: &'a StatRoot,
    pub clock: SystemTime,
    pub tracked: Tracked<'a>,
    pub settings: &'a Settings,
    pub excludes: &'a [RelPath],
    /// Its stamps must have been checked against the disk.
    pub known: EarlierListing<'a>,
}

impl Walk<'_> {
    pub fn run(&self, rules: &IgnoreRules) -> Result<Listing> {
        self.visit("", InheritedRules { rules, ignored: false, rules_changed: false })
    }

    fn visit(&self, path: &str, inherited: InheritedRules) -> Result<Listing> {
        self.context.check()?;
        let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
        let known = if inherited.rules_changed { None } else { self.known.0.get(path) };
        let unchanged = known.filter(|known| known.dir.stamp.is_some());

        let ignore_file = unchanged.map_or_else(
            || rule_file(self.root, path, IGNORE_FILE, self.clock),
            |known| known.dir.ignore_file,
        );
        let own_rules = (ignore_file != RuleFile::Absent)
            .then(|| inherited.rules.below(prefix.clone(), self.path.join(path).join(IGNORE_FILE)));
        let rules = own_rules.as_ref().unwrap_or(inherited.rules);
        let rules_changed = ignore_file == RuleFile::Unsettled
            || known.is_none_or(|known| known.dir.ignore_file != ignore_file);
        let ignored = match known {
            Some(known) => known.dir.ignored,
            None => !path.is_empty() && self.is_ignored(path, true, inherited),
        };
        let here = InheritedRules { rules, ignored, rules_changed };

        let (dir, files, subdirs) = match unchanged {
            Some(known) => (known.dir.clone(), owned(&known.files), owned(&known.subdirs)),
            None => {
                // Stamped before it is read, so that a file added meanwhile changes the stamp.
                let stamp = self.root.stat(path).and_then(|stat| stat.stamp.settled(self.clock));
                let (files, subdirs, gap) = self.list(&prefix, here);
                let attributes_file = rule_file(self.root, path, ATTRIBUTES_FILE, self.clock);
                let is_settled = ![ignore_file, attributes_file].contains(&RuleFile::Unsettled);
                let stamp = if is_settled { stamp } else { None };
                let path = path.into();
                (Dir { path, stamp, ignore_file, attributes_file, ignored, gap }, files, subdirs)
            }
        };

        let below: Vec<Listing> =
            subdirs.par_iter().map(|subdir| self.visit(subdir, here)).collect::<Result<_>>()?;
        let mut listing = Listing { dirs: vec![dir], files };
        for part in below {
            listing.dirs.extend(part.dirs);
            listing.files.extend(part.files);
        }
        Ok(listing)
    }

    /// The files and the subdirectories of one directory.
    fn list(
        &self,
        prefix: &str,
        here: InheritedRules,
    ) -> (Vec<String>, Vec<String>, Option<ListingGap>) {
        let mut files = Vec::new();
        let mut subdirs = Vec::new();
        let mut gap = None;
        if prefix.matches('/').count() > MAX_DEPTH {
            return (files, subdirs, Some(ListingGap::TooDeep));
        }
        let Ok(entries) = std::fs::read_dir(self.path.join(prefix)) else {
            return (files, subdirs, Some(ListingGap::Unreadable));
        };
        for entry in entries {
            let Ok((name, kind)) =
                entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))
            else {
                gap = Some(ListingGap::Unreadable);
                continue;
            };
            if name == ".git" || self.settings.ignore_case && name.eq_ignore_ascii_case(".git") {
                if self.is_untracked_repository(prefix) {
                    return (Vec::new(), Vec::new(), Some(ListingGap::NestedRepository));
                }
                continue;
            }
            let path = self.spelled_as_git_does(format!("{prefix}{}", name.to_string_lossy()));
            let tracked = self.tracked.entry(&path);
            let is_submodule = tracked.is_some_and(|entry| entry.version.mode == Mode::Submodule);
            let is_entered = kind.is_dir() && !is_submodule;
            let is_tracked =
                if is_entered { self.tracked.has_any_below(&path) } else { tracked.is_some() };
            if is_own(&path) || !is_tracked && self.is_ignored(&path, kind.is_dir(), here) {
                continue;
            }
            if name.to_str().is_none() {
                gap = Some(ListingGap::NameNotUtf8);
            } else if is_entered {
                subdirs.push(path);
            } else {
                files.push(tracked.map_or(path, |entry| entry.path.clone()));
            }
        }
        (files, subdirs, gap)
    }

    fn is_untracked_repository(&self, prefix: &str) -> bool {
        !prefix.is_empty()
            && !self.tracked.has_any_below(prefix.trim_end_matches('/'))
            && GitDirs::of(&self.path.join(prefix)).is_some()
    }

    /// macOS may list `é` as `e` and an accent, and finds the file under either spelling.
    fn spelled_as_git_does(&self, path: String) -> String {
        if !self.settings.precompose_unicode {
            return path;
        }
        let Cow::Owned(composed) = gix_utils::str::precompose(Cow::Borrowed(&path)) else {
            return path;
        };
        match (self.root.stat(&path), self.root.stat(&composed)) {
            (Some(a), Some(b)) if a.stamp.is_same_file(&b.stamp) => composed,
            _ => path,
        }
    }

    fn is_ignored(&self, path: &str, is_dir: bool, here: InheritedRules) -> bool {
        here.ignored
            || self.excludes.iter().any(|exclude| exclude.contains(path))
            || here.rules.ignores(path, is_dir)
    }
}

/// Git's index, searched in any letter case if `core.ignoreCase` is set.
pub(crate) struct Tracked<'a> {
    index: &'a [IndexEntry],
    /// Sorted, and empty unless case is ignored.
    lowercased: Vec<(String, &'a IndexEntry)>,
}

impl<'a> Tracked<'a> {
    pub fn new(index: &'a [IndexEntry], ignore_case: bool) -> Self {
        let mut lowercased = Vec::new();
        if ignore_case {
            lowercased.extend(index.iter().map(|entry| (entry.path.to_ascii_lowercase(), entry)));
            lowercased.sort_by(|a, b| a.0.cmp(&b.0));
        }
        Self { index, lowercased }
    }

    fn entry(&self, path: &str) -> Option<&'a IndexEntry> {
        IndexEntry::find(self.index, path).or_else(|| {
            let path = path.to_ascii_lowercase();
            let at = self.lowercased.binary_search_by(|(other, _)| other.cmp(&path)).ok()?;
            Some(self.lowercased[at].1)
        })
    }

    fn has_any_below(&self, dir: &str) -> bool {
        let prefix = format!("{dir}/");
        if self.lowercased.is_empty() {
            let first = self.index.partition_point(|entry| entry.path < prefix);
            return self.index.get(first).is_some_and(|entry| entry.path.starts_with(&prefix));
        }
        let prefix = prefix.to_ascii_lowercase();
        let first = self.lowercased.partition_point(|(path, _)| *path < prefix);
        self.lowercased.get(first).is_some_and(|(path, _)| path.starts_with(&prefix))
    }
}

#[derive(Clone, Copy)]
struct InheritedRules<'a> {
    rules: &'a IgnoreRules<'a>,
    ignored: bool,
    /// Earlier listings below here were made under other rules.
    rules_changed: bool,
}

pub(crate) fn rule_file(root: &StatRoot, dir: &str, name: &str, clock: SystemTime) -> RuleFile {
    let path = if dir.is_empty() { name.into() } else { format!("{dir}/{name}") };
    // Git does not follow a symlink here either.
    match root.stat(&path).filter(|stat| stat.mode.is_some_and(Mode::is_regular)) {
        Some(stat) => stat.stamp.settled(clock).map_or(RuleFile::Unsettled, RuleFile::Settled),
        None => RuleFile::Absent,
    }
}

/// Pappra's private files are never part of anyone's work, whatever Git thinks.
pub(crate) fn is_own(path: &str) -> bool {
    let below = path.strip_prefix(".pappra/").and_then(|rest| rest.split('/').next());
    matches!(below, Some("local" | "generated"))
}

fn owned(paths: &[&str]) -> Vec<String> {
    paths.iter().map(|&path| path.into()).collect()
}
