//! A place in a list, as an opaque word.
//!
//! Invariant: a cursor needs no stored state, and is accepted only with the query that gave it.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use pappra_base::{Code, Digest, Error, Result};
use serde::Serialize;

use crate::limits;

const SEAL_BYTES: usize = 8;

/// The cursors of one query.
pub(crate) struct Cursors(Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct CursorPosition {
    /// The last row of the page before.
    pub after: i64,
    /// The last row that existed at the first page, where later ones are left out.
    pub until: i64,
}

impl Cursors {
    pub fn of(query: impl Serialize) -> Self {
        Self(serde_json::to_vec(&query).unwrap_or_default())
    }

    pub fn write(&self, place: CursorPosition) -> String {
        let mut bytes = [place.after.to_be_bytes(), place.until.to_be_bytes()].concat();
        let seal = Digest::of([&self.0[..], &bytes].concat());
        bytes.extend(&seal.bytes()[..SEAL_BYTES]);
        BASE64.encode(bytes)
    }

    /// `None` for the first page.
    pub fn read(&self, cursor: Option<&str>) -> Result<Option<CursorPosition>> {
        let Some(cursor) = cursor else { return Ok(None) };
        limits::at_most("/cursor", cursor, limits::CURSOR_CHARS)?;
        let bytes = BASE64.decode(cursor).unwrap_or_default();
        let number = |at: usize| Some(i64::from_be_bytes(bytes.get(at..at + 8)?.try_into().ok()?));
        let place = number(0).zip(number(8)).map(|(after, until)| CursorPosition { after, until });
        place.filter(|place| self.write(*place) == cursor).map(Some).ok_or_else(|| {
            Error::invalid(Code::InvalidCursor, "the cursor does not belong to this query")
                .hint("repeat the query that gave it, or leave it out to start again")
        })
    }

    /// Cuts rows, fetched with one to spare, down to a page. Gives the next cursor if there are more.
    pub fn page<T>(&self, mut rows: Vec<(i64, T)>, size: usize) -> (Vec<T>, Option<String>) {
        let next = (rows.len() > size)
            .then(|| self.write(CursorPosition { after: rows[size - 1].0, until: 0 }));
        rows.truncate(size);
        (rows.into_iter().map(|(_, row)| row).collect(), next)
    }
}

pub(crate) fn page_size(asked: Option<usize>, usual: usize, most: usize) -> Result<usize> {
    match asked.unwrap_or(usual) {
        size if (1..=most).contains(&size) => Ok(size),
        _ => Err(limits::refuse("/pageSize", &format!("it must be from 1 to {most}"))),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_cursor_works_only_with_its_own_query(query: String, other: String, after: i64, until: i64) {
            let place = CursorPosition { after, until };
            let cursor = Cursors::of(&query).write(place);
            prop_assert_eq!(Cursors::of(&query).read(Some(&cursor)).unwrap(), Some(place));
            prop_assert_eq!(Cursors::of(&other).read(Some(&cursor)).is_ok(), other == query);
        }

        #[test]
        fn an_altered_cursor_is_refused(after: i64, at in 0..32_usize, letter in "[A-Za-z0-9_=é-]{0,2}") {
            let cursors = Cursors::of("query");
            let cursor = cursors.write(CursorPosition { after, until: 0 });
            let altered = format!("{}{letter}{}", &cursor[..at], &cursor[at + 1..]);
            prop_assert_eq!(cursors.read(Some(&altered)).is_ok(), altered == cursor);
        }
    }
}
