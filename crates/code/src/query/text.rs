//! Literal search, whatever the case, of every file that is not ignored or binary.

use std::io;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use pappra_base::{Code, Context, Error, Result, text};
use pappra_tree::{File, WorkingTree};
use rayon::prelude::*;

use super::describe::excerpt;
use super::{AnswerDraft, Item, Provider, Query};

/// Once the limit is reached, later batches only count.
const FILES_PER_BATCH: usize = 1024;
const MAX_LINE_BYTES: usize = 64 << 20;

#[derive(Default)]
struct Matches {
    items: Vec<Item>,
    count: usize,
    is_cut_short: bool,
}

pub fn search(context: &Context, tree: &WorkingTree, query: &Query) -> Result<AnswerDraft> {
    let matcher = matcher_for(&query.text)?;
    let mut builder = SearcherBuilder::new();
    builder
        .binary_detection(BinaryDetection::quit(0))
        .multi_line(query.text.contains('\n'))
        .heap_limit(Some(MAX_LINE_BYTES));

    let mut draft = AnswerDraft { provider: Provider::Text, ..AnswerDraft::default() };
    let mut unread = tree.unreadable();
    for batch in tree.files().chunks(FILES_PER_BATCH) {
        context.check()?;
        let room = query.limit - draft.items.len();
        let in_one = |searcher: &mut _, file| in_file(searcher, &matcher, query, tree, file, room);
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

fn matcher_for(text: &str) -> Result<RegexMatcher> {
    let mut builder = RegexMatcherBuilder::new();
    builder.fixed_strings(true).case_insensitive(true);
    builder.line_terminator((!text.contains('\n')).then_some(b'\n'));
    builder.build(text).map_err(|cause| {
        Error::invalid(Code::QueryInvalid, format!("cannot search for this text: {cause}"))
            .hint("search for a part of it")
    })
}

fn in_file(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    query: &Query,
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
            let column = text::decode_document(&bytes[..start]).chars().count() as u32 + 1;
            let snippet = excerpt(&text::decode_document(bytes), column);
            matches.items.push(Item {
                line: Some(line as u32),
                column: Some(column),
                snippet,
                ..Item::new(&file.path, "text")
            });
        }
        Ok(true)
    };
    let path = tree.root.join(&file.path);
    // ASCII is spelled the same in every legacy encoding, so a file need not be decoded to find it.
    let outcome = if query.text.is_ascii() || file.size > MAX_LINE_BYTES as u64 {
        searcher.search_path(matcher, path, sinks::Bytes(note))
    } else {
        std::fs::read(path).and_then(|bytes| {
            // The searcher itself decodes UTF-16 and skips binary files.
            let decoded = (!bytes.contains(&0)).then(|| text::decode_document(&bytes));
            let haystack = decoded.as_deref().map_or(&bytes[..], str::as_bytes);
            searcher.search_reader(matcher, haystack, sinks::Bytes(note))
        })
    };
    matches.is_cut_short = outcome.is_err_and(|cause| cause.kind() != io::ErrorKind::NotFound);
    matches
}
