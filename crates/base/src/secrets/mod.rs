//! Recognises secrets in text and in files.
//!
//! Each submodule finds one kind of secret and gives its byte ranges. They are scanners rather than
//! regular expressions, because a hook masks text in a new process and has no time to compile patterns.
//! Each takes time linear in the text.

mod assignments;
mod commands;
mod headers;
mod paths;
mod private_keys;
mod secret_names;
mod tokens;
mod urls;
mod values;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use paths::FileKind;
pub use paths::is_secret_path;

use crate::text;

pub const MASK: &str = "[masked]";

/// Masking one secret can reveal the shape of another, so it is repeated, this often at most.
const MASK_PASSES: usize = 6;

/// A range of bytes in the text that is being searched.
type Span = Range<usize>;

/// Replaces each secret with [`MASK`]. The result is borrowed exactly when there was none,
/// and masking it again changes nothing.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    for _ in 0..MASK_PASSES {
        let mut spans = possible_secrets(&masked, FileKind::Prose);
        spans.extend(tokens::find(&masked));
        spans.extend(private_keys::find(&masked).into_iter().map(|key| key.span));
        if spans.is_empty() {
            return masked;
        }
        masked = replace(&masked, spans).into();
    }
    MASK.to_owned().into()
}

/// Masks what a command printed. A secret of the command line is masked there too, although the
/// output may show it with nothing around it that marks it as one.
pub fn mask_output(output: &str, command: &str) -> String {
    /// A shorter one would match ordinary words and numbers.
    const SHORTEST_REPEATED: usize = 6;
    let mut output = mask(output).into_owned();
    for span in possible_secrets(command, FileKind::Prose) {
        if span.len() >= SHORTEST_REPEATED {
            output = output.replace(&command[span], MASK);
        }
    }
    output
}

/// The private keys and vendors' tokens in a file. These are certainly secret.
pub fn keys_in(content: &[u8]) -> BTreeSet<String> {
    let mut keys: BTreeSet<_> = private_keys::in_der(content).into_iter().collect();
    for text in readings(content) {
        keys.extend(tokens::find(&text).into_iter().map(|span| text[span].to_owned()));
        keys.extend(private_keys::find(&text).into_iter().map(|key| key.body));
    }
    keys
}

/// All that [`keys_in`] finds, and the credentials in assignments, URLs, headers and commands.
/// `path` is relative to the repository. It tells the file's syntax, and whether its values are likely made up.
pub fn credentials_in(path: &str, content: &[u8]) -> BTreeSet<String> {
    let holds_samples = paths::holds_samples(path);
    let mut credentials = keys_in(content);
    for text in readings(content) {
        for span in possible_secrets(&text, FileKind::of(path)) {
            let value = &text[span];
            let is_made_up = values::is_well_known(value)
                || (holds_samples && !values::is_strong_password(value));
            if !is_made_up {
                credentials.insert(value.to_owned());
            }
        }
    }
    credentials
}

/// What is secret by its position, such as after `password=`, rather than by its own shape.
fn possible_secrets(text: &str, kind: FileKind) -> Vec<Span> {
    let mut spans = assignments::find(text, kind);
    spans.extend(urls::find(text, kind));
    spans.extend(headers::find(text));
    spans.extend(commands::find(text));
    spans.extend(tokens::find_json_web_tokens(text));
    spans
}

/// The ways to read a file as text. With NUL bytes it may be binary, or wholly or partly UTF-16 or UTF-32.
fn readings(content: &[u8]) -> Vec<Cow<'_, str>> {
    let decoded = text::decode(content);
    if !content.contains(&0) {
        return vec![decoded];
    }
    let without_nul: Vec<u8> = content.iter().copied().filter(|&byte| byte != 0).collect();
    let without_nul = text::decode_ascii_compatible(&without_nul).into_owned();
    vec![decoded, text::decode_ascii_compatible(content), without_nul.into()]
}

/// Spans that overlap or touch become one mask.
fn replace(text: &str, mut spans: Vec<Span>) -> String {
    spans.sort_by_key(|span| span.start);
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for span in spans {
        if span.start > copied || masked.is_empty() {
            masked += &text[copied..span.start];
            masked += MASK;
        }
        copied = copied.max(span.end);
    }
    masked + &text[copied..]
}

/// The end of the run of accepted bytes that begins at `start`.
/// `accepts` must treat all non-ASCII bytes alike, so that the run ends between characters.
fn run_end(text: &str, start: usize, accepts: impl Fn(u8) -> bool) -> usize {
    start + text.as_bytes()[start..].iter().take_while(|&&byte| accepts(byte)).count()
}

/// The maximal runs of accepted bytes, as for [`run_end`].
fn runs(text: &str, accepts: impl Fn(u8) -> bool + Copy) -> impl Iterator<Item = Span> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = run_end(text, at, |byte| !accepts(byte));
        at = run_end(text, start, accepts);
        (start < at).then_some(start..at)
    })
}

fn skip_blanks(text: &str, start: usize) -> usize {
    run_end(text, start, |byte| matches!(byte, b' ' | b'\t'))
}

/// Whether a word is in a list of words with spaces between, in any case.
fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
