//! What site generators add to Markdown: labels, ids, includes, generated text and mathematics.
//!
//! These are read from the source, since a CommonMark parser sees most of them as plain text.

use std::ops::Range;

use super::{Format, Outline, lines_from};

/// Each starts a line that takes in another file.
const INCLUDE_MARKS: [&str; 8] = [
    "--8<--",
    "{!",
    "{% include",
    "{%- include",
    "{{#include",
    "<!--@include",
    "<!-- @include",
    "import ",
];
const INCLUDE_DIRECTIVES: [&str; 2] = ["{include}", ".. include::"];
const API_DIRECTIVES: [&str; 6] =
    ["{auto", "{py:", "{glossary}", ".. auto", ".. py:", ".. glossary"];

/// `code` holds the fenced blocks, in order, other than MyST's directives.
pub(super) fn read(text: &str, start: usize, code: &[Range<usize>], outline: &mut Outline) {
    let mut code = code.iter().peekable();
    for (offset, line) in lines_from(text, start) {
        while code.next_if(|block| block.end <= offset).is_some() {}
        if code.peek().is_none_or(|block| offset + line.len() <= block.start) {
            read_anchors(line.trim_start(), offset, outline);
            read_insertions(line.trim_start(), outline);
        }
    }
}

fn read_anchors(line: &str, offset: usize, outline: &mut Outline) {
    let target = line.strip_prefix('(').and_then(|rest| rest.strip_suffix(")="));
    let option = [":name:", ":label:"].iter().find_map(|name| line.strip_prefix(name));
    let restructured = line.strip_prefix(".. _").and_then(|rest| rest.strip_suffix(':'));
    let mut names = Vec::from_iter(target.or(option).or(restructured).map(str::trim));
    outline.labels.extend(names.iter().map(|&name| name.into()));

    // `{#id}`, `{: .class #id }`, `{ id="name" }`, `\{#id\}` and `{/* #id */}`.
    let lists = line.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    for word in lists.flat_map(|list| list.split([' ', '\\', '*'])) {
        let id = word.trim_start_matches(':').strip_prefix('#').or(word.strip_prefix("id="));
        let id = id.map(|id| id.trim_matches(['"', '\'']));
        names.extend(id);
        // On a heading it belongs to the page. MyST lets every page name one on anything else.
        outline.labels.extend(id.filter(|_| !line.starts_with('#')).map(String::from));
    }
    // Obsidian's `^block` ends a line.
    names.extend(line.rsplit(' ').next().filter(|word| word.starts_with('^')));
    // The label of a tab.
    names.extend(line.strip_prefix("=== "));
    outline.anchors.extend(names.into_iter().map(|name| (name.into(), offset)));

    // A heading may be indented in an admonition or lie in HTML, and its anchor may keep or drop
    // what is in braces, tags and emoji codes.
    let title = line.strip_prefix('#').map(|rest| rest.trim_start_matches('#'));
    if let Some(title) = title.or_else(|| html_heading(line)) {
        let own_id = title.rsplit_once("[#").and_then(|(_, rest)| rest.strip_suffix(']'));
        let untagged =
            without(title, '<', '>', |it| it.starts_with(|c: char| c.is_alphabetic() || c == '/'));
        let plain = without(&untagged, '{', '}', |_| true);
        let plain = without(&plain, ':', ':', |it| !it.contains(' '));
        let forms = [title.into(), untagged, plain].into_iter().chain(own_id.map(String::from));
        outline.heading_aliases.extend(forms.map(|form| (form, offset)));
    }
}

fn html_heading(line: &str) -> Option<&str> {
    let level = line.split_once("<h")?.1;
    level.starts_with(|c: char| c.is_ascii_digit()).then_some(line)
}

/// The text without each part from `open` to `close` whose inside is `unwanted`.
fn without(text: &str, open: char, close: char, unwanted: fn(&str) -> bool) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some((before, tail)) = rest.split_once(open)
        && let Some((inside, after)) = tail.split_once(close)
    {
        kept += before;
        rest = if unwanted(inside) { after } else { tail };
    }
    kept + rest
}

fn read_insertions(line: &str, outline: &mut Outline) {
    let directive = line.trim_start_matches(['`', ':', '~']).trim_start();
    let starts = |text: &str, marks: &[&str]| marks.iter().any(|mark| text.starts_with(mark));
    if starts(line, &INCLUDE_MARKS) || starts(directive, &INCLUDE_DIRECTIVES) {
        let words = line.split(|c: char| c.is_whitespace() || "\"'!{}:;>#".contains(c));
        let mut paths = words.map(|word| word.trim_end_matches("--")).filter(|it| it.contains('.'));
        match paths.clone().find(|path| Format::of(path).is_some()) {
            Some(path) => outline.includes.push(path.into()),
            // The files are named on the next lines.
            None => {
                outline.has_generated_text |= paths.next().is_none() && !line.starts_with("import ")
            }
        }
    } else if line.starts_with("::: mkdocs-") {
        // A plugin's block, such as the reference of a command line.
        outline.has_generated_text = true;
    } else if let Some(name) = line.strip_prefix("::: ").filter(|name| is_object(name)) {
        outline.documented_objects.push(name.trim().into());
    } else if starts(directive, &API_DIRECTIVES) {
        outline
            .documented_objects
            .push(directive.rsplit([' ', '}']).next().unwrap_or_default().into());
    } else if line.starts_with("{{") && line.ends_with("}}") || line.starts_with("{% for") {
        outline.has_generated_text = true;
    }
}

/// mkdocstrings' `::: package.module` looks like the `::: tip` that opens a box elsewhere.
fn is_object(name: &str) -> bool {
    const BOXES: [&str; 8] =
        ["tip", "info", "note", "warning", "danger", "details", "code-group", "raw"];
    !name.trim().contains(' ') && !BOXES.contains(&name.trim())
}

/// Whether the link at `link` is part of a formula, as in `$E[X](t)$`.
/// `literal` holds the code spans and links, in order, whose dollar signs are only text.
pub(super) fn is_in_formula(text: &str, link: &Range<usize>, literal: &[Range<usize>]) -> bool {
    // A formula is short, and this keeps a long list or table from being read once for each link.
    const REACH: usize = 1000;
    let first = text.floor_char_boundary(link.start.saturating_sub(REACH));
    let last = text.floor_char_boundary(link.end + REACH);
    let start = text[first..link.start].rfind("\n\n").map_or(first, |at| first + at);
    let end = text[link.end..last].find("\n\n").map_or(last, |at| link.end + at);
    let (before, after) = (&text[start..link.start], &text[link.end..end]);

    let is_between =
        |open: &str, close: &str| before.rfind(open) > before.rfind(close) && after.contains(close);
    if is_between("\\(", "\\)") || is_between("\\[", "\\]") || is_between("\\begin{", "\\end{") {
        return true;
    }
    let is_mark = |at: &usize| {
        let next = literal.partition_point(|span| span.end <= *at);
        literal.get(next).is_none_or(|span| !span.contains(at))
            && !text[..*at].ends_with(['\\', '$'])
    };
    let opened = before.match_indices('$').map(|(at, _)| start + at).filter(is_mark).count();
    let close = after.match_indices('$').map(|(at, _)| link.end + at).find(is_mark);
    // In `$5 for [a](b), $10` and in `$HOME [a](b) $PATH`, the second sign starts a word.
    opened % 2 == 1 && close.is_some_and(|at| !text[at + 1..].starts_with(char::is_alphanumeric))
}
