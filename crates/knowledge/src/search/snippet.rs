//! The stretch of a section that shows best why it matched.

use std::cmp::Reverse;

use pappra_base::text::{clip, one_line};

use super::terms::{Analyser, Query};

const CHARS: usize = 240;
/// The unit in which a long line is looked at.
const PIECE_CHARS: usize = 80;

pub fn best(body: &str, query: &Query, analyser: &mut Analyser) -> String {
    let pieces: Vec<&str> = body
        .lines()
        .flat_map(pieces)
        .filter(|piece| piece.chars().any(char::is_alphanumeric))
        .collect();
    let matched = |piece: &&str| {
        let terms = analyser.terms(piece);
        query.terms.iter().take(64).enumerate().fold(0u64, |bits, (at, term)| {
            bits | u64::from(terms.split(' ').any(|found| found == term)) << at
        })
    };
    let matches: Vec<_> = pieces.iter().map(matched).collect();
    let strength = |&at: &usize| {
        (
            matches[at] != 0,
            (matches[at] | matches.get(at + 1).unwrap_or(&0)).count_ones(),
            Reverse(at),
        )
    };
    let start = (0..pieces.len()).max_by_key(strength).unwrap_or(0);
    let stretch: Vec<_> = pieces[start..].iter().take(8).map(|piece| piece.trim()).collect();
    clip(&one_line(&stretch.join(" ")), CHARS).into()
}

/// Cuts at the end of a word or a sentence where there is one.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let beyond = line.char_indices().skip(PIECE_CHARS).take(PIECE_CHARS / 2);
        let cut = beyond
            .clone()
            .find(|(_, c)| !c.is_alphanumeric() && !c.is_ascii_punctuation())
            .or(beyond.last().filter(|(at, _)| line.len() - at > 8));
        let (piece, rest) = line.split_at(cut.map_or(line.len(), |(at, c)| at + c.len_utf8()));
        line = rest;
        (!piece.is_empty()).then_some(piece)
    })
}
