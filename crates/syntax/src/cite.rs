//! The paths and symbols that a text cites.
//!
//! These are candidates, judged by their shape alone. The caller keeps those that exist.

use std::collections::HashSet;

const MAX_CHARS: usize = 512;

/// Such as `src/auth.ts` from "see (src/auth.ts:42).", in order and without repeats.
pub fn paths(text: &str) -> Vec<&str> {
    let is_gap = |c: char| c.is_whitespace() || "`\"'<>,;|*=“”‘’，。；：、（）「」".contains(c);
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    for word in quoted(text).chain(text.split(is_gap)).filter(|word| word.len() <= MAX_CHARS) {
        // Brackets belong to some paths (`app/[id]/page.tsx`) and surround others.
        let whole = word.split_once("](").map_or(word, |(_, target)| target);
        let whole = whole.trim_start_matches(['(', '[', '{']);
        let parts = word.split(['(', ')', '[', ']', '{', '}']);
        // Chinese and Japanese put no space around a path.
        let is_wide = |c: char| !c.is_ascii();
        let pieces = parts.chain(word.split(is_wide)).filter(|piece| !goes_on(word, piece));
        for candidate in
            [whole, whole.trim_matches(is_wide)].into_iter().chain(pieces).map(trim_path)
        {
            if looks_like_path(candidate) && seen.insert(candidate) {
                found.push(candidate);
            }
        }
    }
    found
}

/// Names that read as code rather than prose: in backticks, called, qualified, or spelt with
/// an underscore or an inner capital. `Session::renew` and `Session.renew` stay whole.
pub fn symbols(text: &str) -> Vec<&str> {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || "_$.:#".contains(c);
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    for word in text.split(|c| !is_name_char(c)) {
        let name = word.trim_matches(['.', ':', '#']);
        if name.len() > MAX_CHARS
            || !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '$')
        {
            continue;
        }
        let start = name.as_ptr() as usize - text.as_ptr() as usize;
        let before = &text[..start];
        let after = &text[start + name.len()..];
        let in_path = before.ends_with('/') || after.starts_with('/');
        let marked = before.ends_with('`') && after.starts_with('`') || after.starts_with('(');
        let has_inner_capital = name.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
            && name.bytes().any(|byte| byte.is_ascii_lowercase());
        if !in_path
            && (marked || has_inner_capital || name.contains(['_', '.', ':', '#']))
            && seen.insert(name)
        {
            found.push(name);
        }
    }
    found
}

/// A place within a file, as in `auth.ts:42`, `auth.ts#L42` or `test_a.py::test_b`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    Line(u32),
    Name(&'a str),
}

/// The places that the text gives with this path. In "Console in console.py", that is the plain word.
pub fn places<'a>(text: &'a str, path: &str) -> Vec<Place<'a>> {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || "_$.:".contains(c);
    let place = |(at, _): (usize, &str)| {
        let after = &text[at + path.len()..];
        let Some(after) = after.strip_prefix([':', '#']).filter(|it| it.starts_with(is_name_char))
        else {
            let before = text[..at].trim_end_matches('`').strip_suffix(" in ")?;
            let word = before.rsplit(|c| !is_name_char(c)).next()?;
            // A small word there is more likely prose.
            return word.starts_with(char::is_uppercase).then_some(Place::Name(word));
        };
        let word = after.split(|c| !is_name_char(c)).next()?.trim_matches(['.', ':']);
        let line = word.trim_start_matches('L').split(':').next()?.parse();
        Some(line.map_or(Place::Name(word), Place::Line))
    };
    text.match_indices(path).filter_map(place).collect()
}

/// Whether a cited name can mean the definition with this qualified name: their last parts agree.
pub fn names_symbol(cited: &str, qualified: &str) -> bool {
    fn parts(name: &str) -> impl Iterator<Item = &str> {
        name.rsplit(['.', ':', '#']).filter(|part| !part.is_empty())
    }
    parts(cited).zip(parts(qualified)).all(|(a, b)| a == b)
}

/// Whether a piece of the word is only the start of a path, as `app/` is of `app/[id]/page.tsx`.
fn goes_on(word: &str, piece: &str) -> bool {
    let rest = &word[piece.as_ptr() as usize - word.as_ptr() as usize + piece.len()..];
    let after_name = rest.trim_start_matches(|c: char| !c.is_ascii());
    piece.ends_with('/')
        && (rest.starts_with(['(', '[', '{'])
            || after_name.len() > 1 && after_name.starts_with(['.', '/']))
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    ['`', '"'].into_iter().flat_map(move |quote| text.split(quote).skip(1).step_by(2))
}

/// Drops a line number, an anchor, a symbol and the sentence's punctuation.
fn trim_path(word: &str) -> &str {
    let word = word.split('#').next().unwrap_or(word);
    let word = word.split("::").next().unwrap_or(word);
    let end = word.match_indices(':').find(|(at, _)| {
        word[..*at].contains('.') || word[at + 1..].starts_with(|c: char| c.is_ascii_digit())
    });
    word[..end.map_or(word.len(), |(at, _)| at)]
        .trim_start_matches('@')
        .trim_end_matches(['.', ':', '!', '?', ')', ']', '}'])
}

fn looks_like_path(word: &str) -> bool {
    let is_bare_file_name = word.len() > 4
        && (word.ends_with("file") || word.bytes().all(|byte| byte.is_ascii_uppercase()));
    !word.contains("://")
        && word.chars().any(char::is_alphanumeric)
        && (word.contains(['/', '\\', '.']) || is_bare_file_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_paths_as_people_write_them() {
        for (text, path) in [
            ("Keep it in src/auth.ts.", "src/auth.ts"),
            ("see (src/auth.ts:42:7), then stop", "src/auth.ts"),
            ("[the guide](docs/guide.md#setup)", "docs/guide.md"),
            ("tests/test_a.py::test_b fails", "tests/test_a.py"),
            ("src/auth.ts:refresh races", "src/auth.ts"),
            ("auth.ts's lock", "auth.ts"),
            ("in `my notes/plan b.md` only", "my notes/plan b.md"),
            ("edit app/[id]/page.tsx next", "app/[id]/page.tsx"),
            ("修改src/auth.ts文件", "src/auth.ts"),
            ("the Makefile builds it", "Makefile"),
            ("in api:src/main.go", "api:src/main.go"),
        ] {
            assert!(paths(text).contains(&path), "{text}: {:?}", paths(text));
        }
        for (text, path) in [
            ("see app/[id]/page.tsx", "app/[id]/page.tsx"),
            ("[the cart](app/(shop)/cart.tsx)", "app/(shop)/cart.tsx"),
            ("修改app/认证.js文件", "app/认证.js"),
        ] {
            assert!(paths(text).contains(&path) && !paths(text).contains(&"app/"), "{text}");
        }
        assert!(paths("修改app/目录").contains(&"app/"));
        assert_eq!(paths("Plain words, and https://example.com/a.js"), [""; 0]);
    }

    #[test]
    fn finds_the_place_that_goes_with_a_path() {
        for (text, place) in [
            ("see a.py:42:7.", Some(Place::Line(42))),
            ("see a.py#L42-L50", Some(Place::Line(42))),
            ("a.py::Case::test_b fails", Some(Place::Name("Case::test_b"))),
            ("Keep Console in `a.py`", Some(Place::Name("Console"))),
            ("Keep it in a.py: 3 callers", None),
        ] {
            assert_eq!(places(text, "a.py").first().copied(), place, "{text}");
        }
    }

    #[test]
    fn finds_code_but_not_prose() {
        let text = "Do not save twice: `save` calls refresh() and parseConfig, see Session::renew or max_age in src/my_app.";
        assert_eq!(symbols(text), ["save", "refresh", "parseConfig", "Session::renew", "max_age"]);
        assert!(
            names_symbol("auth.Session.renew", "Session::renew")
                && !names_symbol("Token.renew", "Session.renew")
        );
    }
}
