//! What Git does to a file between the disk and the repository: line endings, `ident`,
//! `working-tree-encoding` and filters.
//!
//! Invariant: no filter's program is run. LFS's result is computed; any other's stays unknown.

use std::cell::LazyCell;
use std::io::Read;
use std::path::{Path, PathBuf};

use gix_filter::attributes::search::{MetadataCollection, Outcome};
use gix_filter::attributes::{Search, StateRef};
use gix_filter::pipeline::{CrlfRoundTripCheck, Options};
use gix_filter::{Pipeline, eol};
use pappra_base::{Context, Digest, Result, files, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::Digest as _;

use crate::content::read_in_parts;
use crate::git::{IndexEntry, Settings};
use crate::rules::{RULE_FILE_BYTES, letter_case};
use crate::walk::{ATTRIBUTES_FILE, Dir, RuleFile};
use crate::{ContentId, File, Git, ObjectFormat};

/// A larger file is compared by its bytes.
const CONVERTED_FILE_BYTES: u64 = 64 * limits::MIB;
const CONVERTING_ATTRIBUTES: [&str; 5] = ["text", "eol", "crlf", "ident", "working-tree-encoding"];
const LFS: &str = "lfs";
const LFS_POINTER_START: &str = "version https://git-lfs.github.com/spec/v1\n";
const LFS_POINTER_BYTES: u64 = 1024;

/// A checkout's `core.autocrlf` and `core.eol`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LineEndings {
    pub auto_crlf: AutoCrlf,
    /// Whether a file with the `text` attribute is checked out with CRLF.
    pub text_is_crlf: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AutoCrlf {
    #[default]
    False,
    Input,
    True,
}

pub struct Conversions<'a> {
    pub(crate) git: &'a Git<'a>,
    pub(crate) index: &'a [IndexEntry],
    settings: &'a Settings,
    /// Most scans need no attribute.
    attributes: LazyCell<Attributes, Box<dyn FnOnce() -> Attributes + 'a>>,
}

impl<'a> Conversions<'a> {
    pub(crate) fn new(
        git: &'a Git,
        settings: &'a Settings,
        dirs: &'a [Dir],
        index: &'a [IndexEntry],
    ) -> Self {
        let load = Box::new(move || Attributes::load(git, settings, dirs, index));
        Self { git, index, settings, attributes: LazyCell::new(load) }
    }

    /// A file that was saved in a checkout with other line endings, as this one would hold it.
    pub fn checked_out_here(&self, path: &str, bytes: &[u8], from: LineEndings) -> Option<Vec<u8>> {
        let stored = self.to_git(path, bytes, from)?;
        let mut pipeline = self.pipeline(self.settings.line_endings);
        let mut look_up = |_: &_, found: &mut Outcome| self.attributes.look_up(path, found);
        let converted =
            pipeline.convert_to_worktree(&stored, path.into(), &mut look_up, Default::default());
        Some(converted.ok()?.as_bytes()?.to_vec())
    }

    /// The value of the path's `filter` attribute, whether or not that filter is set up here.
    pub(crate) fn filter_of(&self, path: &str) -> Option<String> {
        let found = self.attributes.select(path, &["filter"]);
        match found.iter_selected().next()?.assignment.state {
            StateRef::Value(name) => Some(name.as_bstr().to_string()),
            _ => None,
        }
    }

    /// Whether Git passes the file through a program whose result we cannot compute.
    pub(crate) fn has_opaque_filter(&self, path: &str) -> bool {
        self.settings.filters.iter().any(|name| name != LFS)
            && self.active_filter(path).is_some_and(|name| name != LFS)
    }

    fn active_filter(&self, path: &str) -> Option<String> {
        self.filter_of(path).filter(|name| self.settings.filters.contains(name))
    }

    /// Changes whenever a conversion might.
    pub(crate) fn key(&self) -> Digest {
        Digest::of(format!("{}{:?}", self.attributes.digest, self.settings))
    }

    /// Whether Git might store other bytes than the file has.
    pub(crate) fn may_convert(&self, file: &File) -> bool {
        let found = self.attributes.select(&file.path, &CONVERTING_ATTRIBUTES);
        let is_given: Vec<_> =
            found.iter_selected().map(|it| !it.assignment.state.is_unspecified()).collect();
        let (line_endings, others) = is_given.split_at(3);
        let converts_line_endings =
            line_endings.contains(&true) || self.settings.line_endings.auto_crlf != AutoCrlf::False;
        converts_line_endings && file.has_carriage_return
            || others.contains(&true)
            || !self.settings.filters.is_empty() && self.active_filter(&file.path).is_some()
    }

    /// The id that Git would give a file, leaving out a filter other than LFS. `None` if the
    /// file cannot be converted, or has changed since it was hashed.
    pub(crate) fn id_in_git(&self, context: &Context, file: &File) -> Option<ContentId> {
        let path = self.git.root.join(&file.path);
        if self.active_filter(&file.path).as_deref() == Some(LFS) {
            return lfs_pointer_id(context, &path, file, self.settings.format).ok();
        }
        let bytes = files::read(&path, CONVERTED_FILE_BYTES).ok()??;
        if !file.raw_id().is_of(&bytes) {
            return None;
        }
        let stored = self.to_git(&file.path, &bytes, self.settings.line_endings)?;
        Some(self.settings.format.id_of(&stored))
    }

    fn to_git(&self, path: &str, bytes: &[u8], line_endings: LineEndings) -> Option<Vec<u8>> {
        // Git leaves the line endings of a file alone that was committed with CRLF.
        let mut read_staged = |buffer: &mut Vec<u8>| {
            let entry = IndexEntry::find(self.index, path);
            let staged =
                entry.and_then(|entry| self.git.blob(entry.version.id, CONVERTED_FILE_BYTES));
            Ok(staged.map(|staged| *buffer = staged))
        };
        let mut look_up = |_: &_, found: &mut Outcome| self.attributes.look_up(path, found);
        let mut pipeline = self.pipeline(line_endings);
        let converted =
            pipeline.convert_to_git(bytes, Path::new(path), &mut look_up, &mut read_staged);
        let mut stored = Vec::new();
        converted.ok()?.read_to_end(&mut stored).ok()?;
        Some(stored)
    }

    /// It is given no drivers, so it runs no program.
    fn pipeline(&self, line_endings: LineEndings) -> Pipeline {
        let auto_crlf = match line_endings.auto_crlf {
            AutoCrlf::False => eol::AutoCrlf::Disabled,
            AutoCrlf::Input => eol::AutoCrlf::Input,
            AutoCrlf::True => eol::AutoCrlf::Enabled,
        };
        let eol = Some(if line_endings.text_is_crlf { eol::Mode::CrLf } else { eol::Mode::Lf });
        let options = Options {
            eol_config: eol::Configuration { auto_crlf, eol },
            crlf_roundtrip_check: CrlfRoundTripCheck::Skip,
            ..Options::default()
        };
        let hash = match self.settings.format {
            ObjectFormat::Sha1 => gix_hash::Kind::Sha1,
            ObjectFormat::Sha256 => gix_hash::Kind::Sha256,
        };
        Pipeline::new(Default::default(), hash, options)
    }
}

/// LFS stores a pointer with the file's SHA-256. An empty file and a pointer stay as they are.
fn lfs_pointer_id(
    context: &Context,
    path: &Path,
    file: &File,
    format: ObjectFormat,
) -> Result<ContentId> {
    let mut hasher = sha2::Sha256::new();
    let mut stays = file.size == 0;
    read_in_parts(context, path, file.size, |part| {
        stays |= file.size < LFS_POINTER_BYTES && part.starts_with(LFS_POINTER_START.as_bytes());
        hasher.update(part);
    })?;
    if stays {
        return Ok(file.raw_id());
    }
    let sha256 = hex::encode(hasher.finalize());
    let pointer = format!("{LFS_POINTER_START}oid sha256:{sha256}\nsize {}\n", file.size);
    Ok(format.id_of(pointer.as_bytes()))
}

/// Every attributes file that applies to the checkout.
struct Attributes {
    search: Search,
    names: MetadataCollection,
    ignore_case: bool,
    digest: Digest,
}

impl Attributes {
    fn load(git: &Git, settings: &Settings, dirs: &[Dir], index: &[IndexEntry]) -> Self {
        let read = |path: &Path| files::read(path, RULE_FILE_BYTES).ok().flatten();
        // Git reads the staged file where there is none on disk.
        let on_disk = dirs.iter().filter(|dir| dir.attributes_file != RuleFile::Absent);
        let mut own: Vec<(PathBuf, Option<ContentId>)> =
            on_disk.map(|dir| (Path::new(&dir.path).join(ATTRIBUTES_FILE), None)).collect();
        let staged = index.iter().filter(|entry| entry.path.ends_with(ATTRIBUTES_FILE));
        own.extend(staged.map(|entry| (PathBuf::from(&entry.path), Some(entry.version.id))));
        own.retain(|(path, _)| path.ends_with(ATTRIBUTES_FILE));
        own.sort_by_cached_key(|(path, id)| (path.components().count(), path.clone(), *id));
        own.dedup_by(|a, b| a.0 == b.0);

        let whole_checkout = |file: &PathBuf| (PathBuf::from(ATTRIBUTES_FILE), read(file));
        let mut weakest_first: Vec<_> =
            settings.attribute_files.iter().map(whole_checkout).collect();
        let strongest = weakest_first.pop();
        for (path, staged) in own {
            let bytes = match staged {
                Some(id) => git.blob(id, RULE_FILE_BYTES),
                None => read(&git.root.join(&path)),
            };
            weakest_first.push((path, bytes));
        }
        weakest_first.extend(strongest);

        let mut names = MetadataCollection::default();
        let built_in = Search::new_globals(None::<PathBuf>, &mut Vec::new(), &mut names);
        let mut search = built_in.unwrap_or_default();
        let mut digests = String::new();
        for (path, bytes) in weakest_first {
            let Some(bytes) = bytes else { continue };
            digests += &format!("{path:?}{}", Digest::of(&bytes));
            let allows_macros = path == Path::new(ATTRIBUTES_FILE);
            let source = git.root.join(path);
            _ = search.add_patterns_buffer(
                &bytes,
                source,
                Some(&git.root),
                &mut names,
                allows_macros,
            );
        }
        Self { search, names, ignore_case: settings.ignore_case, digest: Digest::of(digests) }
    }

    fn select(&self, path: &str, names: &[&str]) -> Outcome {
        let mut found = Outcome::default();
        found.initialize_with_selection(&self.names, names.iter().copied());
        self.look_up(path, &mut found);
        found
    }

    fn look_up(&self, path: &str, found: &mut Outcome) {
        found.initialize(&self.names);
        let case = letter_case(self.ignore_case);
        self.search.pattern_matching_relative_path(path.into(), case, Some(false), found);
    }
}
