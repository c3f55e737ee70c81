//! Credentials inside URLs.

use super::paths::FileKind;
use super::{Span, is_one_of, run_end, values};

/// Parameters that only mean a secret in a query. Others, such as `token`, are found as assignments.
const SIGNED_PARAMETERS: &str =
    "sig signature x-amz-signature x-goog-signature hmac key code jwt sid sessionid";

pub(super) fn find(text: &str, kind: FileKind) -> Vec<Span> {
    let mut found = Vec::new();
    let mut schemes = text.match_indices("://").map(|(at, _)| at).peekable();
    while let Some(at) = schemes.next() {
        let before_next = &text[..schemes.peek().copied().unwrap_or(text.len())];
        let start = at + "://".len();
        let end = run_end(before_next, start, |byte| {
            !byte.is_ascii_whitespace() && !b"\"'`<>".contains(&byte)
        });
        found.extend(password(text, start..end, kind));
        found.extend(signed_parameters(text, start..end));
    }
    // Go's MySQL driver writes `user:password@tcp(host)/db`, without a scheme.
    for (end, _) in text.match_indices("@tcp(") {
        let length = text[..end]
            .bytes()
            .rev()
            .take_while(|byte| byte.is_ascii_graphic() && !b"\"'`(".contains(byte))
            .count();
        let password =
            text[end - length..end].rsplit_once(':').map_or("", |(_, password)| password);
        if !values::is_placeholder(password) {
            found.push(end - password.len()..end);
        }
    }
    found
}

/// `url` starts after the scheme.
fn password(text: &str, url: Span, kind: FileKind) -> Option<Span> {
    let rest = &text[url.clone()];
    // People leave `@` and `/` unescaped in passwords, so the host follows the last `@` before the path.
    let first_at = rest.find('@')?;
    let mut path =
        rest[first_at..].find(['/', '?', ',']).map_or(rest.len(), |offset| first_at + offset);
    if !rest[first_at..path].contains(['.', ':']) && rest[..first_at].contains(':') {
        // That was no host's name, so a later `@` may be the real one.
        path = rest.find(['?', ',']).map_or(rest.len(), |end| end.max(path));
    }
    let (userinfo, host) = rest[..path].rsplit_once('@')?;
    let Some((user, password)) = userinfo.split_once(':') else {
        let is_token = !userinfo.contains('/') && values::looks_generated(userinfo);
        return is_token.then_some(url.start..url.start + userinfo.len());
    };
    let after_digits = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port =
        after_digits.len() < password.len() && after_digits.starts_with(['/', '?', ',', ';']);
    if user.contains(['/', '?', '[']) || is_port || values::is_placeholder(password) {
        return None;
    }
    let host = host.split([':', '/']).next().unwrap_or(host);
    let is_local = is_one_of(host, "localhost 127.0.0.1 0.0.0.0");
    if kind != FileKind::Prose && is_local && !values::is_strong_password(password) {
        return None;
    }
    let start = url.start + user.len() + 1;
    Some(start..start + password.len())
}

fn signed_parameters(text: &str, url: Span) -> Vec<Span> {
    let mut found = Vec::new();
    let mut start = url.start;
    for parameter in text[url].split(['?', '&', '#', ';']) {
        if let Some((name, value)) = parameter.split_once('=') {
            let value = value.trim_end_matches(['.', ',', ')', '\\']);
            let is_secret =
                value.len() >= 12 && values::is_unusual(value) && !values::is_placeholder(value);
            if is_secret && is_one_of(name, SIGNED_PARAMETERS) {
                let value_start = start + name.len() + 1;
                found.push(value_start..value_start + value.len());
            }
        }
        start += parameter.len() + 1;
    }
    found
}
