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

pub fn search(context: &Context, tree: &WorkingTree, query: &Query) -> Result<Draft> {
    let spans_lines = query.text.contains('\n');
    let mut builder = RegexMatcherBuilder::new();
    builder
        .case_insensitive(true)
        .fixed_strings(true)
        .line_terminator((!spans_lines).then_some(b'\n'));
    let matcher = builder.build(&query.text).map_err(|cause| {
        Error::invalid("query_invalid", format!("cannot search for this text: {cause}"))
            .hint("search for a part of it")
    })?;
    let mut builder = SearcherBuilder::new();
    builder
        .binary_detection(BinaryDetection::quit(0))
        .multi_line(spans_lines)
        .heap_limit(Some(MAX_LINE_BYTES));

    let mut draft = Draft { provider: Provider::Text, ..Draft::default() };
    let mut unread = tree.unreadable();
    for batch in tree.files().chunks(FILES_PER_BATCH) {
        context.check()?;
        let room = query.limit - draft.items.len();
        let in_one = |searcher: &mut _, file| in_file(searcher, &matcher, tree, file, room);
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

fn in_file(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    tree: &WorkingTree,
    file: &File,
    room: usize,
) -> Matches {
    let mut matches = Matches::default();
    if !file.is_readable() || file.size == 0 {
        return matches;
    }
    let note = |line: u64, bytes: &[u8]| -> io::Result<bool> {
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
    let outcome = searcher.search_path(matcher, tree.root.join(&file.path), sinks::Bytes(note));
    matches.is_cut_short = outcome.is_err_and(|cause| cause.kind() != io::ErrorKind::NotFound);
    matches
}
