//! What a runtime held when it was installed, and whether it still does.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pappra_base::json::{self, Record};
use pappra_base::limits::MIB;
use pappra_base::{
    Code, Context, Digest, Error, IoContext, Result, Timestamp, files, real_path, text,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{INSTALL_HINT, Layout, SourceKind, Version};

pub(super) const FILE_NAME: &str = "install-manifest.json";
pub(crate) const MAX_PACKAGE_BYTES: u64 = 1024 * MIB;

/// Digests by forward-slash path below the runtime's root.
pub(super) type Contents = BTreeMap<String, Digest>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "RuntimeManifest")]
pub struct Manifest {
    pub version: Version,
    pub source: SourceKind,
    /// Covers the name and content of every file.
    pub package_digest: Digest,
    pub verified_at: Timestamp,
    pub files: BTreeMap<String, Digest>,
}

impl Record for Manifest {
    const SCHEMA: &'static str = "pappra/runtime-manifest/1";
}

impl Manifest {
    pub(super) fn new(version: Version, source: SourceKind, files: Contents) -> Self {
        let package_digest = Digest::of(json::pretty(&files));
        Self { version, source, package_digest, verified_at: Timestamp::now(), files }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "RuntimeState")]
pub enum State {
    Missing,
    ContentMatch,
    VersionMismatch,
    Corrupt,
    Partial,
    Unreadable,
}

#[derive(Clone, Debug)]
pub struct Inspection {
    pub state: State,
    pub root: PathBuf,
    pub manifest: Option<Manifest>,
    /// What is wrong, unless the content matches.
    pub problem: Option<Error>,
}

/// Compares a runtime with its manifest. Writes nothing and runs nothing.
pub fn inspect(context: &Context, layout: &Layout, version: &Version) -> Inspection {
    let root = layout.root(version);
    let repair = if *version == Version::running() && !runs_from(context, &root) {
        INSTALL_HINT.to_owned()
    } else {
        format!("run `pappra runtime install --from registry --runtime-version {version} --apply`")
    };
    let faulty = |state, code, fault: &str, manifest| {
        let message = format!("runtime {version} in {} {fault}", root.display());
        let problem = Some(Error::failed(code, message).hint(repair.as_str()));
        Inspection { state, root: root.clone(), manifest, problem }
    };
    let unreadable = |cause: Error| {
        faulty(
            State::Unreadable,
            Code::RuntimeUnreadable,
            &format!("cannot be checked: {cause}"),
            None,
        )
    };
    if !root.exists() {
        return faulty(State::Missing, Code::RuntimeMissing, "is not installed", None);
    }
    let manifest = match Manifest::read(&root.join(FILE_NAME)) {
        Ok(Some(manifest)) => manifest,
        Ok(None) => return faulty(State::Partial, Code::RuntimePartial, "has no manifest", None),
        Err(cause) => return unreadable(cause),
    };
    if manifest.version != *version {
        let fault = format!("holds version {}", manifest.version);
        return faulty(
            State::VersionMismatch,
            Code::RuntimeVersionMismatch,
            &fault,
            Some(manifest),
        );
    }
    let found = match files_below(&root).and_then(|paths| digests(context, &paths)) {
        Ok(found) => found,
        Err(cause) => return unreadable(cause),
    };
    // Files that were added, such as a file manager's, are never loaded and do no harm.
    let damaged: Vec<_> =
        manifest.files.iter().filter(|(name, digest)| found.get(*name) != Some(digest)).collect();
    if let Some((first, _)) = damaged.first() {
        let fault =
            format!("has {} changed or missing: {first}", text::count(damaged.len(), "file"));
        return faulty(State::Corrupt, Code::RuntimeCorrupt, &fault, Some(manifest));
    }
    Inspection { state: State::ContentMatch, root, manifest: Some(manifest), problem: None }
}

pub(super) fn runs_from(context: &Context, root: &Path) -> bool {
    let package = context.package.as_ref().and_then(|package| real_path(&package.root).ok());
    package.zip(real_path(root).ok()).is_some_and(|(package, root)| package.starts_with(root))
}

/// The regular files below `dir`, by forward-slash relative name, without unfinished writes.
pub(crate) fn files_below(dir: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut found = BTreeMap::new();
    for entry in walkdir::WalkDir::new(dir).min_depth(1) {
        let entry = entry.map_err(std::io::Error::from).at("list", dir)?;
        let is_finished = !entry.file_name().to_string_lossy().starts_with(files::TEMP_PREFIX);
        if entry.file_type().is_file()
            && is_finished
            && let Ok(below) = entry.path().strip_prefix(dir)
        {
            let name = below.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            found.insert(name, entry.into_path());
        }
    }
    Ok(found)
}

pub(super) fn digests(context: &Context, paths: &BTreeMap<String, PathBuf>) -> Result<Contents> {
    let mut contents = Contents::new();
    for (name, path) in paths {
        context.check()?;
        if let Some(bytes) = files::read(path, MAX_PACKAGE_BYTES)? {
            contents.insert(name.clone(), Digest::of(bytes));
        }
    }
    Ok(contents)
}
