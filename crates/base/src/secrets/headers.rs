//! Credentials in HTTP's `Authorization` and `Cookie` headers. Others, such as `X-Api-Key`, are found as assignments.

use super::{Span, is_one_of, run_end, runs, skip_blanks, values};

const SCHEMES: &str =
    "bearer basic token bot apikey api-key key negotiate ntlm oauth ssws sharedkey";
const COOKIE_ATTRIBUTES: &str = "path domain expires max-age samesite priority";

pub(super) fn find(text: &str) -> Vec<Span> {
    let mut found: Vec<Span> = Vec::new();
    let mut searched = 0;
    for word in runs(text, |byte| byte.is_ascii_alphabetic()) {
        let is = |name: &str| text[word.clone()].eq_ignore_ascii_case(name);
        if word.start < searched {
            continue;
        }
        if is("authorization") {
            if let Some(start) = value_start(text, word.end) {
                found.extend(authorization(text, start));
                searched = credential(text, start).end;
            }
        } else if is("cookie") {
            if let Some(start) = value_start(text, word.end) {
                searched = cookies(text, start, &mut found);
            }
        } else if (is("bearer") || is("basic")) && text[word.end..].starts_with(' ') {
            let token = credential(text, word.end + 1);
            if token.len() >= 16 && values::is_unusual(&text[token.clone()]) {
                found.push(token);
            }
        }
    }
    found.retain(|span| !values::is_placeholder(&text[span.clone()]));
    found
}

/// After the `: ` of a header, or the `": "` or `", "` of one in code.
fn value_start(text: &str, name_end: usize) -> Option<usize> {
    let start = run_end(text, name_end, |byte| b"\"'\\] :=>,`".contains(&byte));
    let between = &text[name_end..start];
    let is_quoted = between.len() > 1 && between.ends_with(['"', '\'', '`']);
    (between.starts_with(':') || is_quoted).then_some(start)
}

fn authorization(text: &str, start: usize) -> Option<Span> {
    let first = credential(text, start);
    if !is_one_of(&text[first.clone()], SCHEMES) {
        return values::looks_generated(&text[first.clone()]).then_some(first);
    }
    let token = credential(text, skip_blanks(text, first.end));
    let value = &text[token.clone()];
    let is_word = value.len() < 16 && value.chars().skip(1).all(char::is_lowercase);
    let ends_header = text[token.end..].starts_with(['"', '\'']) && !is_one_of(value, "token key");
    let is_variable = value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    (!is_variable && (!is_word || ends_header)).then_some(token)
}

fn credential(text: &str, start: usize) -> Span {
    let end =
        run_end(text, start, |byte| byte.is_ascii_alphanumeric() || b"._~+/=-|:".contains(&byte));
    let value = &text[start..end];
    let is_abridged = value.ends_with("...");
    start..if is_abridged { end } else { start + value.trim_end_matches(['.', ':']).len() }
}

/// Adds the values of `a=1; b=2`, and gives the position after them.
pub(super) fn cookies(text: &str, mut at: usize, found: &mut Vec<Span>) -> usize {
    loop {
        let name_end =
            run_end(text, at, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        if name_end == at || !text[name_end..].starts_with('=') {
            return at;
        }
        let end = run_end(text, name_end + 1, |byte| {
            byte.is_ascii_graphic() && !b";,\"'`\\".contains(&byte)
        });
        let value = &text[name_end + 1..end];
        if value.len() >= 6
            && !is_one_of(&text[at..name_end], COOKIE_ATTRIBUTES)
            && !values::is_placeholder(value)
        {
            found.push(name_end + 1..end);
        }
        if !text[end..].starts_with(';') {
            return end;
        }
        at = skip_blanks(text, end + 1);
    }
}
