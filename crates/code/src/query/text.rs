//! Literal search, whatever the case, of every file that is not ignored or binary.

use std::io;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use pappra_base::{Context, Error, Result, text};
use pappra_tree::{File, WorkingTree};
use rayon::prelude::*;

use super::describe::excerpt;
use super::{Draft, Item, Provider, Query};

/// Once the limit is reached, later batches only count.
const FILES_PER_BATCH: usize = 1024;
const MAX_LINE_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Matches {
    items: Vec<Item>,
    count: usize,
    is_cut_short: bool,
}

struct Needle {
    unicode: RegexMatcher,
    /// Also in Windows-1252, where that spells the text differently.
    any_encoding: Option<RegexMatcher>,
}

pub fn search(context: &Context, tree: &WorkingTree, query: &Query) -> Result<Draft> {
    let needle = Needle::new(&query.text)?;
    let mut builder = SearcherBuilder::new();
    builder
        .binary_detection(BinaryDetection::quit(0))
        .multi_line(query.text.contains('\n'))
        .heap_limit(Some(MAX_LINE_BYTES));

    let mut draft = Draft { provider: Provider::Text, ..Draft::default() };
    let mut unread = tree.unreadable();
    for batch in tree.files().chunks(FILES_PER_BATCH) {
        context.check()?;
        let room = query.limit - draft.items.len();
        let in_one = |searcher: &mut _, file| in_file(searcher, &needle, tree, file, room);
        let found: Vec<_> =
            batch.par_iter().with_min_len(32).map_init(|| builder.build(), in_one).collect();
        for (file, matches) in batch.iter().zip(found) {
            draft.total += matches.count;
            draft.items.extend(matches.items.into_iter().take(query.limit - draft.items.len()));
            unread.extend(
                matches
                    .is_cut_short
                    .then(|| format!("{} could not be searched to its end", file.path)),
            );
        }
    }
    if let Some(first) = unread.first() {
        draft.gap(format!("{} not searched in full: {first}", text::count(unread.len(), "path")));
    }
    Ok(draft)
}

impl Needle {
    fn new(text: &str) -> Result<Self> {
        let build = |pattern: &str| {
            let mut builder = RegexMatcherBuilder::new();
            builder.case_insensitive(true).line_terminator((!text.contains('\n')).then_some(b'\n'));
            builder.build(pattern).map_err(|cause| {
                Error::invalid("query_invalid", format!("cannot search for this text: {cause}"))
                    .hint("search for a part of it")
            })
        };
        let literal = |c: char| format!(r"\x{{{:x}}}", u32::from(c));
        let legacy = |c: char| {
            let is_it =
                |byte: &u8| text::decode(&[*byte]).to_lowercase() == c.to_lowercase().to_string();
            let bytes: String =
                (0..=u8::MAX).filter(is_it).map(|it| format!(r"\x{it:02x}")).collect();
            (!bytes.is_empty()).then(|| format!("(?-u:[{bytes}])"))
        };
        let unicode: String = text.chars().map(literal).collect();
        let legacy =
            (!text.is_ascii()).then(|| text.chars().map(legacy).collect::<Option<String>>());
        let either = legacy.flatten().map(|legacy| build(&format!("{unicode}|{legacy}")));
        Ok(Self { unicode: build(&unicode)?, any_encoding: either.transpose()? })
    }
}

fn in_file(
    searcher: &mut Searcher,
    needle: &Needle,
    tree: &WorkingTree,
    file: &File,
    room: usize,
) -> Matches {
    let mut matches = Matches::default();
    if !file.is_readable() || file.size == 0 {
        return matches;
    }
    let note = |line: u64, bytes: &[u8]| -> io::Result<bool> {
        let matcher = match &needle.any_encoding {
            Some(matcher) if str::from_utf8(bytes).is_err() => matcher,
            // A byte of Windows-1252 may also be part of another character in UTF-8.
            Some(_) if !needle.unicode.is_match(bytes)? => return Ok(true),
            _ => &needle.unicode,
        };
        matches.count += 1;
        if matches.items.len() < room {
            let start = matcher.find(bytes)?.map_or(0, |found| found.start());
            let column = text::decode(&bytes[..start]).chars().count() as u32 + 1;
            let snippet = excerpt(&text::decode(bytes), column);
            matches.items.push(Item {
                line: Some(line as u32),
                column: Some(column),
                snippet,
                ..Item::new(&file.path, "text")
            });
        }
        Ok(true)
    };
    let matcher = needle.any_encoding.as_ref().unwrap_or(&needle.unicode);
    let outcome = searcher.search_path(matcher, tree.root.join(&file.path), sinks::Bytes(note));
    matches.is_cut_short = outcome.is_err_and(|cause| cause.kind() != io::ErrorKind::NotFound);
    matches
}
