//! AsciiDoc, as far as headings, anchors, includes and links go.

use super::{Heading, Link, LinkKind, Outline, lines_from};

/// Reads from `start`, which is past any front matter.
pub(super) fn read(text: &str, start: usize, outline: &mut Outline) -> Vec<Heading> {
    let lines = lines_from(text, start);
    let mut headings = Vec::<Heading>::new();
    let mut open_block = None;
    for (at, &(offset, line)) in lines.iter().enumerate() {
        if headings.last().is_some_and(|heading| offset < heading.span.end) {
            continue;
        }
        let is_in_comment = open_block.is_some_and(|fence: &str| fence.starts_with('/'));
        // An include is followed even inside a listing.
        if let Some((path, _)) = line.strip_prefix("include::").and_then(|it| it.split_once('[')) {
            if !is_in_comment && !line.contains("optional") {
                outline.links.push(Link { target: path.into(), offset, kind: LinkKind::Address });
            }
            outline.includes.extend(open_block.is_none().then(|| path.into()));
            continue;
        }
        if let Some(fence) = open_block {
            open_block = (line != fence).then_some(fence);
            continue;
        }
        open_block = verbatim_fence(line);
        if open_block.is_some() || line.starts_with("//") {
            continue;
        }
        let above = at.checked_sub(1).map_or("", |above| lines[above].1);
        let is_literal = line.starts_with([' ', '\t'])
            && above.is_empty()
            && !line.trim_start().starts_with(['*', '-', '.']);
        if is_literal {
            continue;
        }
        read_anchors(line, offset, outline);
        read_links(line, offset, outline);
        let starts_block = above.is_empty() || above.starts_with(['[', '/']);
        let under = lines.get(at + 1).filter(|_| starts_block);
        headings.extend(marked_heading(line, offset).or_else(|| underlined(line, offset, *under?)));
    }
    // The second `Usage` is `_usage_2`.
    let mut counts = std::collections::HashMap::new();
    for Heading { text, span, .. } in &headings {
        let count = counts.entry(text).and_modify(|count| *count += 1).or_insert(1);
        outline.anchors.extend((*count > 1).then(|| (format!("{text} {count}"), span.start)));
    }
    headings
}

/// The line that will close a listing, a literal, a passthrough or a comment that opens here.
fn verbatim_fence(line: &str) -> Option<&str> {
    if line.starts_with("```") {
        return Some("```");
    }
    let mark = line.chars().next().filter(|mark| "-./+".contains(*mark))?;
    (line.len() >= 4 && line.chars().all(|c| c == mark)).then_some(line)
}

fn marked_heading(line: &str, offset: usize) -> Option<Heading> {
    let (marks, title) = line.split_once([' ', '\t'])?;
    let is_marked = ['=', '#'].iter().any(|&mark| marks.chars().all(|c| c == mark));
    (is_marked && (1..=6).contains(&marks.len())).then(|| Heading {
        text: plain_title(title.strip_suffix(&format!(" {marks}")).unwrap_or(title)),
        level: marks.len(),
        span: offset..offset + line.len(),
    })
}

/// The older form, whose underline is about as long as the title.
fn underlined(line: &str, offset: usize, (under_offset, under): (usize, &str)) -> Option<Heading> {
    let mark = under.chars().next()?;
    let level = "=-~^+".find(mark)? + 1;
    let is_title = !line.starts_with(['.', '[', ' ', '\t']) && line.contains(char::is_alphanumeric);
    let fits = under.len() > 2 && under.len().abs_diff(line.chars().count()) <= 1;
    (is_title && fits && under.chars().all(|c| c == mark)).then(|| Heading {
        text: plain_title(line),
        level,
        span: offset..under_offset + under.len(),
    })
}

fn plain_title(title: &str) -> String {
    let without_anchor = title
        .split_once("[[")
        .and_then(|(before, rest)| Some(format!("{before}{}", rest.split_once("]]")?.1)));
    without_anchor.as_deref().unwrap_or(title).trim().replace('`', "")
}

/// `[[id]]`, `[[id,words]]`, `[#id]`, `[style#id.role]`, `[id=name]` and `anchor:id[]`.
fn read_anchors(line: &str, offset: usize, outline: &mut Outline) {
    let after = |mark: &'static str| line.split(mark).skip(1);
    let doubled =
        after("[[").filter_map(|rest| rest.trim_start_matches('[').split([']', ',']).next());
    let macros = after("anchor:").filter_map(|rest| Some(rest.split_once('[')?.0));
    let lists = after("[").filter_map(|rest| Some(rest.split_once(']')?.0));
    let in_lists = lists.flat_map(|list| list.split(',')).filter_map(|attribute| {
        match attribute.trim().strip_prefix("id=") {
            Some(id) => Some(id.trim_matches(['"', '\''])),
            None => attribute.split_once('#')?.1.split(['.', '%']).next(),
        }
    });
    outline.anchors.extend(doubled.chain(macros).chain(in_lists).map(|id| (id.into(), offset)));
}

fn read_links(line: &str, offset: usize, outline: &mut Outline) {
    // What is escaped, or inside a word, a monospace span or a passthrough, only shows the syntax.
    let is_live = |at: usize| {
        let before = &line[..at];
        !before.ends_with(|c: char| c.is_alphanumeric() || "\\+<".contains(c))
            && before.matches('`').count().is_multiple_of(2)
    };
    let mut links = Vec::new();
    for (name, kind) in
        [("xref:", LinkKind::Page), ("link:", LinkKind::Address), ("image:", LinkKind::Image)]
    {
        for (at, _) in line.match_indices(name).filter(|(at, _)| is_live(*at)) {
            let Some((target, _)) = line[at + name.len()..].split_once('[') else { continue };
            let target = target.trim_start_matches(':').trim_matches('+');
            if !target.is_empty() && !target.contains(' ') {
                let target =
                    if kind == LinkKind::Page { cross_reference(target) } else { target.into() };
                links.push(Link { target, offset: offset + at, kind });
            }
        }
    }
    for (at, _) in line.match_indices("<<").filter(|(at, _)| is_live(*at)) {
        let Some((inside, _)) = line[at + 2..].split_once(">>") else { continue };
        if inside.starts_with(|c: char| c.is_alphanumeric() || "_#./".contains(c)) {
            let target = cross_reference(inside.split(',').next().unwrap_or(inside).trim());
            links.push(Link { target, offset: offset + at, kind: LinkKind::Page });
        }
    }
    links.sort_by_key(|link| link.offset);
    outline.links.append(&mut links);
}

/// Without `#` or a document's extension, it is an anchor or a title in the same document.
fn cross_reference(target: &str) -> String {
    let names_a_file = target.contains('#') || super::Format::of(target).is_some();
    if names_a_file { target.into() } else { format!("#{target}") }
}
