//! reStructuredText, as far as headings, labels and links go.

use super::{Heading, Link, LinkKind, Outline, lines_from};

/// Reads from `start`, which is past any front matter.
pub(super) fn read(text: &str, start: usize, outline: &mut Outline) -> Vec<Heading> {
    let lines = lines_from(text, start);
    let mut headings = Vec::<Heading>::new();
    let mut styles = Vec::new();
    for (at, &(offset, line)) in lines.iter().enumerate() {
        if let Some(label) =
            line.trim_start().strip_prefix(".. _").and_then(|it| it.strip_suffix(':'))
        {
            outline.anchors.push((label.into(), offset));
            outline.labels.push(label.into());
        }
        outline.includes.extend(line.strip_prefix(".. include:: ").map(|path| path.trim().into()));
        let included = ["image", "figure", "include", "literalinclude"]
            .iter()
            .find_map(|name| line.strip_prefix(".. ")?.strip_prefix(name)?.strip_prefix(":: "));
        outline.links.extend(included.filter(|path| !path.starts_with('<')).map(|path| Link {
            target: path.trim().into(),
            offset,
            kind: LinkKind::Address,
        }));

        let Some((&(under_offset, under), mark)) =
            lines.get(at + 1).and_then(|under| Some((under, adornment(under.1)?)))
        else {
            continue;
        };
        let taken = headings.last().map_or(0, |heading| heading.span.end);
        let over = at
            .checked_sub(1)
            .map(|above| lines[above])
            .filter(|(offset, over)| *over == under && *offset >= taken);
        if line.is_empty()
            || adornment(line).is_some()
            || over.is_none() && line.starts_with(char::is_whitespace)
        {
            continue;
        }
        let style = (mark, over.is_some());
        if !styles.contains(&style) {
            styles.push(style);
        }
        let level = styles.iter().position(|known| *known == style).unwrap_or(0) + 1;
        let span = over.map_or(offset, |(offset, _)| offset)..under_offset + under.len();
        headings.push(Heading { text: line.trim().replace('`', ""), level, span });
    }
    outline.links.extend(inline_links(text));
    headings
}

fn adornment(line: &str) -> Option<char> {
    let mark = line.chars().next().filter(|mark| "=-~^\"'`#*+_".contains(*mark))?;
    (line.len() >= 3 && line.chars().all(|c| c == mark)).then_some(mark)
}

/// `` :doc:`page` ``, `` :doc:`words <page>` `` and `` `words <target>`_ ``.
fn inline_links(text: &str) -> impl Iterator<Item = Link> {
    let target = |inside: &str| {
        inside
            .strip_suffix('>')
            .and_then(|rest| rest.rsplit_once('<'))
            .map_or(inside, |(_, target)| target)
            .trim()
            .to_owned()
    };
    let pages = text
        .match_indices(":doc:`")
        .filter(|(offset, _)| !text[..*offset].ends_with('`'))
        // `:external+project:doc:` names a page of another project.
        .filter(|(offset, _)| !text[..*offset].ends_with(char::is_alphanumeric))
        .filter_map(move |(offset, role)| {
            Some(Link {
                target: target(text[offset + role.len()..].split_once('`')?.0),
                offset,
                kind: LinkKind::Page,
            })
        });
    let others = text.match_indices(">`_").filter_map(move |(end, _)| {
        let offset = text[..end].rfind('`')?;
        // A target that ends in `_` names another link, not a file.
        Some(Link { target: target(&text[offset + 1..=end]), offset, kind: LinkKind::Address })
            .filter(|link| !link.target.ends_with(['_', '>']))
    });
    pages.chain(others)
}
