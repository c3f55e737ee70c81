//! How much of each function differs between two versions of a file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::code::ParsedFile;
use crate::{Language, line_starts};

/// Comparing is quadratic at worst.
const COMPARED_TOKENS: usize = 4000;

/// Counts lines of code. Those that differ only in layout or comments do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeSize {
    pub changed_lines: usize,
    /// Of the longer version.
    pub lines: usize,
}

/// For each of the names that both versions define.
pub fn change_sizes(
    path: &str,
    before: &[u8],
    after: &[u8],
    names: &[&str],
) -> BTreeMap<String, ChangeSize> {
    let Some((before, after)) = Version::new(path, before).zip(Version::new(path, after)) else {
        return BTreeMap::new();
    };
    let size = |name: &&str| {
        let (old_hashes, old_lines) = before.tokens(name)?;
        let (new_hashes, new_lines) = after.tokens(name)?;
        let mut removed = BTreeSet::new();
        let mut added = BTreeSet::new();
        for step in capture_diff_slices(Algorithm::Myers, &old_hashes, &new_hashes) {
            if step.tag() != DiffTag::Equal {
                removed.extend(old_lines[step.old_range()].iter().copied());
                added.extend(new_lines[step.new_range()].iter().copied());
            }
        }
        let count = |lines: &[usize]| lines.chunk_by(PartialEq::eq).count();
        // Moving a statement out of a block changes no token.
        let changed_lines = removed.len().max(added.len()).max(1);
        Some((
            name.to_string(),
            ChangeSize { changed_lines, lines: count(&old_lines).max(count(&new_lines)) },
        ))
    };
    names.iter().filter_map(size).collect()
}

struct Version {
    file: ParsedFile,
    line_starts: Vec<u32>,
}

impl Version {
    fn new(path: &str, bytes: &[u8]) -> Option<Self> {
        let file = ParsedFile::new(Language::of(path)?, bytes).ok()?;
        Some(Self { line_starts: line_starts(file.source.as_bytes()).collect(), file })
    }

    /// The hash and the line of each.
    fn tokens(&self, name: &str) -> Option<(Vec<u64>, Vec<usize>)> {
        let ranges: Vec<Range<usize>> =
            self.file.by_name.get(name)?.iter().map(|&id| self.file.tokens_of(id)).collect();
        if ranges.iter().map(Range::len).sum::<usize>() > COMPARED_TOKENS {
            return None;
        }
        let tokens = ranges.into_iter().flat_map(|range| &self.file.tokens.list[range]);
        let line_of = |offset| self.line_starts.partition_point(|&start| start <= offset);
        Some(tokens.map(|token| (token.hash, line_of(token.start))).unzip())
    }
}
