//! Rewrites valid code that a grammar cannot read. Every offset stays as it was.

use std::borrow::Cow;

/// Blanks the macro in `class MYLIB_API Widget {`.
pub fn without_export_macros(source: &str) -> Cow<'_, str> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut mended = Cow::Borrowed(source);
    for (at, keyword) in source.match_indices("class ").chain(source.match_indices("struct ")) {
        let start = at + keyword.len();
        let rest = source[start..].trim_start_matches(is_name);
        let word = &source[start..source.len() - rest.len()];
        let name = rest.trim_start_matches(' ');
        let after = name.trim_start_matches(is_name);
        let name = &name[..name.len() - after.len()];
        let is_macro = word.len() > 2 && !word.contains(char::is_lowercase);
        let has_body = ["{", ":", "final"].iter().any(|it| after.trim_start().starts_with(it));
        if is_macro && has_body && !matches!(name, "" | "final") && !source[..at].ends_with(is_name)
        {
            mended.to_mut().replace_range(start..start + word.len(), &" ".repeat(word.len()));
        }
    }
    mended
}

/// The Kotlin grammar wants a line's end or a semicolon after the last member of a body,
/// and takes a call of `open` for a modifier.
pub fn plainer_kotlin(source: &str) -> String {
    let mut mended = source.to_owned();
    for call in ["open(", "data(", "value(", "inner(", "final(", "actual(", "expect(", "external("]
    {
        for (at, _) in source.match_indices(call) {
            mended.replace_range(at..=at, "_");
        }
    }
    for (at, _) in source.match_indices(" }") {
        if !source[..at].ends_with([' ', '\t', '\n', '\r', '{', ';', '>']) {
            mended.replace_range(at..=at, ";");
        }
    }
    mended
}
