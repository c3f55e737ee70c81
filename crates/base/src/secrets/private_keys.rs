//! Private keys, in PEM, PuTTY and DER form.

use super::{Span, run_end};

/// A run of base64 this long is key material and not a word.
const LONG_RUN: usize = 16;
const PEM_FIELDS: [&str; 5] = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:"];

pub(super) struct PrivateKey {
    /// From the header to the footer, or to the last key material if the footer is missing.
    pub span: Span,
    /// The key material, without line breaks or quoting.
    pub body: String,
}

pub(super) fn find(text: &str) -> Vec<PrivateKey> {
    let mut keys = Vec::new();
    for (start, _) in text.match_indices("---- BEGIN ").chain(text.match_indices("-----BEGIN ")) {
        let label = start + "-----".len()..label_end(text, start + "-----".len());
        if text[label.clone()].contains("PRIVATE KEY") {
            keys.extend(read_body(text, start, dashes_end(text, label.end)));
        }
    }
    for (start, field) in text.match_indices("Private-Lines: ") {
        let count_end = run_end(text, start + field.len(), |byte| byte.is_ascii_digit());
        keys.extend(read_body(text, start, count_end));
    }
    keys
}

/// A binary PKCS#1, PKCS#8 or SEC1 key: one sequence that starts with a version and then key data.
pub(super) fn in_der(content: &[u8]) -> Option<String> {
    let (length, fields) = match content {
        [0x30, 0x82, high, low, fields @ ..] => {
            (usize::from(u16::from_be_bytes([*high, *low])), fields)
        }
        [0x30, 0x81, length, fields @ ..] | [0x30, length, fields @ ..] => {
            (usize::from(*length), fields)
        }
        _ => return None,
    };
    let is_key =
        length == fields.len() && matches!(fields, [2, 1, 0, 2 | 0x30, ..] | [2, 1, 1, 4, ..]);
    is_key.then(|| hex::encode(content))
}

/// `None` if no key material follows the header, as in prose or in a parser's source.
fn read_body(text: &str, start: usize, header_end: usize) -> Option<PrivateKey> {
    let mut key: Option<PrivateKey> = None;
    let mut body = String::new();
    let mut at = header_end;
    let mut follows_long_run = false;
    loop {
        let (run_start, starts_line) = skip_separators(text, at);
        let rest = &text[run_start..];
        if rest.starts_with("-----END ") || rest.starts_with("---- END ") {
            let end = dashes_end(text, label_end(text, run_start + "-----".len()));
            let is_sample = body.len() < 8 || body.bytes().all(|byte| matches!(byte, b'x' | b'X'));
            return (!is_sample).then_some(PrivateKey { span: start..end, body });
        }
        if PEM_FIELDS.iter().any(|field| rest.starts_with(field)) {
            // A dash stops the search, which keeps it linear when all is on one line.
            let value = run_end(text, run_start, |byte| byte != b':');
            at = run_end(text, value, |byte| !b"\n\\".contains(&byte) && byte != b'-');
            while text[at..].starts_with('-') && !text[at..].starts_with("--") {
                at = run_end(text, at + 1, |byte| !b"\n\\-".contains(&byte));
            }
            continue;
        }
        at =
            run_end(text, run_start, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        let run = &text[run_start..at];
        let is_word = run.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        let ends_line = text[at..].starts_with(['\r', '\n', '\\', '.'])
            || text[at..].trim_start().starts_with("-----END");
        let is_long = run.len() >= LONG_RUN && !is_word;
        if is_long || (follows_long_run && !is_word) {
            // What was held back as a possible word lies inside the key after all.
            body += run;
            key = Some(PrivateKey { span: start..at, body: String::new() });
        } else if !run.is_empty() && ends_line && (starts_line || follows_long_run) {
            body += run;
        } else {
            return key.map(|key| PrivateKey { body, ..key });
        }
        follows_long_run = is_long;
    }
}

/// Skips what separates the lines of a key in a file, a comment or a string literal.
/// Also tells whether that held a line break.
fn skip_separators(text: &str, mut at: usize) -> (usize, bool) {
    let mut has_break = false;
    loop {
        match &text.as_bytes()[at..] {
            [b'\\', b'n' | b'r', ..]
            | [b'/', b'/', b' ', ..]
            | [b'+', b' ' | b'\r' | b'\n', ..] => {
                has_break = true;
                at += 2;
            }
            [byte, ..] if b" \t\r\n\\\"',.#>*".contains(byte) => {
                has_break |= *byte == b'\n';
                at += 1;
            }
            _ => return (at, has_break),
        }
    }
}

fn label_end(text: &str, start: usize) -> usize {
    run_end(text, start, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ')
}

fn dashes_end(text: &str, start: usize) -> usize {
    run_end(text, start, |byte| byte == b'-').min(start + "-----".len())
}
