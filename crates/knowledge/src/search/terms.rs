//! Turns text into the terms that are indexed and searched for. A term holds letters and digits only.

use std::collections::HashMap;

use pappra_base::names;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

const MAX_WORD_BYTES: usize = 80;

/// Left out of a question, unless it has nothing else.
const FILLERS: &str = "a about an and any are as at be been but by can could did do does for from had has have how i if in into is it its \
    me my no not of on or our should so such than that the their then there these they this to us was we were what when where which who why will with would you your";

pub struct Analyser {
    stemmer: Stemmer,
    /// Stemming is most of the cost of indexing, and words repeat.
    stems: HashMap<String, String>,
}

/// A question's terms, and the pairs of them that stood side by side.
#[derive(Default)]
pub struct Query {
    pub terms: Vec<String>,
    pub pairs: Vec<String>,
}

impl Analyser {
    pub fn new() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), stems: HashMap::new() }
    }

    /// The text's terms, with spaces between.
    pub fn terms(&mut self, text: &str) -> String {
        let mut terms = String::with_capacity(text.len());
        words(text, true, |word| {
            terms += self.stem(word);
            terms.push(' ');
        });
        terms
    }

    pub fn query(&mut self, question: &str) -> Query {
        let mut all = Vec::new();
        words(question, false, |word| {
            all.push((self.stem(word).to_owned(), FILLERS.split(' ').any(|filler| filler == word)))
        });
        let has_substance = all.iter().any(|(_, is_filler)| !is_filler);
        let mut query = Query::default();
        for (at, (term, _)) in
            all.iter().enumerate().filter(|(_, (_, is_filler))| !(*is_filler && has_substance))
        {
            if !query.terms.contains(term) {
                query.terms.push(term.clone());
            }
            if let Some((next, false)) = all.get(at + 1) {
                query.pairs.push(format!("{term} {next}"));
            }
        }
        query
    }

    fn stem(&mut self, word: &str) -> &str {
        if !self.stems.contains_key(word) {
            self.stems.insert(word.into(), self.stemmer.stem(word).into());
        }
        &self.stems[word]
    }
}

/// Gives each lowercase word. `parseConfig` and `parse_config` both give `parse`, `config` and `parseconfig`.
/// Scripts without spaces give overlapping pairs, and in a document each single character too.
fn words(text: &str, is_document: bool, mut emit: impl FnMut(&str)) {
    let folded: String;
    let text = if text.is_ascii() {
        text
    } else {
        folded = text
            .nfkd()
            .filter(|c| !('\u{300}'..='\u{36f}').contains(c))
            .nfc()
            .collect::<String>()
            .replace('ß', "ss");
        &folded
    };
    let mut rest = text;
    while let Some(start) = rest.find(char::is_alphanumeric) {
        rest = &rest[start..];
        let is_unspaced_run = rest.starts_with(is_unspaced);
        let belongs = |c: char| {
            (c.is_alphanumeric() || c == '_' && !is_unspaced_run)
                && is_unspaced(c) == is_unspaced_run
        };
        let (run, tail) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
        rest = tail;
        if is_unspaced_run {
            let starts: Vec<_> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
            starts.windows(3).for_each(|pair| emit(&run[pair[0]..pair[2]]));
            if is_document || starts.len() == 2 {
                starts.windows(2).for_each(|one| emit(&run[one[0]..one[1]]));
            }
        } else if run.bytes().all(|byte| byte.is_ascii_lowercase()) {
            emit(&run[..run.len().min(MAX_WORD_BYTES)]);
        } else if run.len() <= MAX_WORD_BYTES {
            let parts = identifier_parts(run);
            parts.iter().for_each(|part| emit(part));
            if parts.len() > 1 {
                emit(&parts.concat());
            }
        }
    }
}

fn identifier_parts(word: &str) -> Vec<String> {
    // The lowercase of `İ` has a combining dot.
    let lowercase = |part: &str| {
        part.chars().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric()).collect()
    };
    names::words(word).map(lowercase).collect()
}

/// Thai, kana, Han and Hangul.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3005}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_thing_meet() {
        let terms = |text| Analyser::new().terms(text);
        for (one, other) in [
            ("parseConfig", "parse_config"),
            ("HTTPServer", "http_server"),
            ("Café", "cafe\u{301}"),
            ("URLs", "url"),
            ("hashing", "hashed"),
            ("ｶﾞｲﾄﾞ", "ガイド"),
        ] {
            assert_eq!(terms(one), terms(other));
        }
        assert_eq!(terms("数据库x"), "数据 据库 数 据 库 x ");
    }

    #[test]
    fn a_question_keeps_its_substance_and_no_syntax() {
        let query = Analyser::new().query("How do I \"upload files\" (NEAR* a:b)?");
        assert_eq!(query.terms, ["upload", "file", "near", "b"]);
        assert_eq!(query.pairs, ["upload file", "file near"]);
        assert_eq!(Analyser::new().query("to be").terms, ["to", "be"]);
    }
}
