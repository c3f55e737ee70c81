//! A whole tree as a few content-addressed blobs, so that drift needs no commit to survive.
//!
//! The sorted file list is cut into chunks at points that depend on paths alone. An edit
//! changes one chunk; the others are stored once and never read again to compare.
//! A chunk is `<octal mode> <id> <path>\0` repeated. The manifest lists its chunks' digests, one a line.

use std::collections::HashSet;
use std::io::Write;
use std::ops::Range;

use pappra_base::{Code, Digest, Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Change, File, Mode, Version, WorkingTree, compare};

/// Whether this is committed yet, or present in a new worktree, says nothing about the work.
const NOT_WORK: &str = ".pappra/workspace.json";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub version: Version,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Chunk {
    digest: Digest,
    files: Range<usize>,
}

pub(crate) fn chunks(files: &[File]) -> Vec<Chunk> {
    let mut start = 0;
    // One path in 256 ends a chunk.
    let runs = files.split_inclusive(|file| Digest::of(&file.path).bytes()[0] == 0).map(|run| {
        start += run.len();
        start - run.len()..start
    });
    let chunk = |run: Range<usize>| {
        let bytes = encode(&files[run.clone()]);
        (!bytes.is_empty()).then(|| Chunk { digest: Digest::of(bytes), files: run })
    };
    Vec::from_iter(runs).into_par_iter().filter_map(chunk).collect()
}

/// The blobs that a manifest names.
pub fn chunks_of(manifest: &[u8]) -> Result<Vec<Digest>> {
    String::from_utf8_lossy(manifest).lines().map(str::parse).collect()
}

/// A file list in its stored form.
pub struct Manifest {
    pub digest: Digest,
    /// The chunks, and the list of them.
    pub blobs: Vec<Vec<u8>>,
}

impl Manifest {
    /// `entries` is sorted by path.
    pub fn of(entries: &[Entry]) -> Self {
        let files: Vec<_> =
            entries.iter().map(|entry| File::new(entry.path.clone(), entry.version)).collect();
        let chunks = chunks(&files);
        let list = list_of(&chunks);
        let digest = Digest::of(&list);
        let chunks = chunks.into_iter().map(|chunk| encode(&files[chunk.files]));
        Self { digest, blobs: chunks.chain([list]).collect() }
    }

    /// The files of a stored manifest, sorted by path.
    pub fn entries(digest: Digest, load: impl Fn(Digest) -> Result<Vec<u8>>) -> Result<Vec<Entry>> {
        load_chunks(chunks_of(&load(digest)?)?, load)
    }
}

fn load_chunks(
    chunks: impl IntoIterator<Item = Digest>,
    load: impl Fn(Digest) -> Result<Vec<u8>>,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for digest in chunks {
        let damaged = || Error::failed(Code::BlobDamaged, format!("{digest} is not a file list"));
        entries.extend(decode(&load(digest)?).ok_or_else(damaged)?);
    }
    Ok(entries)
}

fn list_of(chunks: &[Chunk]) -> Vec<u8> {
    chunks.iter().flat_map(|chunk| format!("{}\n", chunk.digest).into_bytes()).collect()
}

impl WorkingTree {
    /// Equal for equal content, in any checkout and whatever is committed. It names the manifest.
    pub fn digest(&self) -> Digest {
        Digest::of(self.manifest())
    }

    /// The blobs that [`Self::changes_since`] will ask for, without those that `is_stored` already has.
    pub fn manifest_blobs(&self, is_stored: impl Fn(Digest) -> bool) -> Vec<Vec<u8>> {
        let chunks = self.state.chunks.iter().filter(|chunk| !is_stored(chunk.digest));
        let manifest = (!is_stored(self.digest())).then(|| self.manifest());
        chunks.map(|chunk| encode(&self.files()[chunk.files.clone()])).chain(manifest).collect()
    }

    /// What changed since the tree had the digest `then`.
    pub fn changes_since(
        &self,
        then: Digest,
        load: impl Fn(Digest) -> Result<Vec<u8>>,
    ) -> Result<Vec<Change>> {
        if then == self.digest() {
            return Ok(Vec::new());
        }
        let old = chunks_of(&load(then)?)?;
        let current: HashSet<Digest> = self.state.chunks.iter().map(|chunk| chunk.digest).collect();
        let differing = old.iter().copied().filter(|digest| !current.contains(digest));
        let before = load_chunks(differing, load)?;
        let old: HashSet<Digest> = old.into_iter().collect();
        let changed = self.state.chunks.iter().filter(|chunk| !old.contains(&chunk.digest));
        Ok(self.compare(before, changed.flat_map(|chunk| &self.files()[chunk.files.clone()])))
    }

    /// What changed since the tree held `before`, which is sorted by path.
    pub fn changes_from(&self, mut before: Vec<Entry>) -> Vec<Change> {
        before.retain(|entry| entry.path != NOT_WORK);
        self.compare(before, self.files())
    }

    fn compare<'a>(
        &self,
        mut before: Vec<Entry>,
        now: impl IntoIterator<Item = &'a File>,
    ) -> Vec<Change> {
        // The same bytes get another id when Git's settings change, or once Git has encrypted them.
        for entry in &mut before {
            if let Some(file) = self.file(&entry.path).filter(|file| file.has_id(entry.version.id))
            {
                entry.version.id = file.id;
            }
        }
        compare(&before, &entries(now))
    }

    fn manifest(&self) -> Vec<u8> {
        list_of(&self.state.chunks)
    }
}

fn entries<'a>(files: impl IntoIterator<Item = &'a File>) -> Vec<Entry> {
    let work = files.into_iter().filter(|file| file.path != NOT_WORK);
    work.map(|file| Entry { path: file.path.clone(), version: file.version() }).collect()
}

fn encode(files: &[File]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for file in files.iter().filter(|file| file.path != NOT_WORK) {
        _ = write!(bytes, "{:o} {} {}\0", file.mode.to_git(), file.id, file.path);
    }
    bytes
}

fn decode(chunk: &[u8]) -> Option<Vec<Entry>> {
    let entry = |line: &str| {
        let (mode, rest) = line.split_once(' ')?;
        let (id, path) = rest.split_once(' ')?;
        let version = Version {
            mode: Mode::from_git(u32::from_str_radix(mode, 8).ok()?),
            id: id.parse().ok()?,
        };
        Some(Entry { path: path.into(), version })
    };
    std::str::from_utf8(chunk).ok()?.split_terminator('\0').map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ObjectFormat;

    proptest::proptest! {
        #[test]
        fn a_file_list_survives_being_chunked(
            paths in proptest::collection::btree_map("[^\0]{1,12}", 0..4_usize, 0..200),
        ) {
            let file = |(path, kind): (String, usize)| {
                let mode = [Mode::File, Mode::Executable, Mode::Symlink, Mode::Submodule][kind];
                let id = [ObjectFormat::Sha1, ObjectFormat::Sha256][kind % 2].id_of(path.as_bytes());
                File::new(path, Version { mode, id })
            };
            let files: Vec<_> = paths.into_iter().map(file).collect();
            let stored = chunks(&files).into_iter().map(|chunk| encode(&files[chunk.files]));
            let read: Vec<_> = stored.flat_map(|bytes| decode(&bytes).unwrap()).collect();
            proptest::prop_assert_eq!(read, entries(&files));
        }
    }
}
