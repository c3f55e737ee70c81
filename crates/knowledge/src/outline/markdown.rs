//! Markdown and MDX.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use super::{Heading, Link, Outline};

/// Reads from `start`, which is past any front matter.
pub(super) fn read(text: &str, start: usize, outline: &mut Outline) -> Vec<Heading> {
    let options =
        Options::ENABLE_HEADING_ATTRIBUTES | Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    let (mut headings, mut open) = (Vec::new(), None);
    for (event, span) in Parser::new_ext(&text[start..], options).into_offset_iter() {
        let span = start + span.start..start + span.end;
        match event {
            Event::Start(Tag::Heading { level, id, attrs, .. }) => {
                outline.anchors.extend(id.map(|id| (id.into(), span.start)));
                // MDX's `{/*id*/}`.
                let commented =
                    attrs.iter().filter_map(|(it, _)| it.strip_prefix("/*")?.strip_suffix("*/"));
                outline.anchors.extend(commented.map(|id| (id.into(), span.start)));
                open = Some(Heading { text: String::new(), level: level as usize, span });
            }
            Event::End(TagEnd::Heading(_)) => headings.extend(open.take()),
            Event::Text(words) | Event::Code(words) => {
                open.iter_mut().for_each(|heading| heading.text += &words)
            }
            Event::Start(
                Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
            ) if link_type != LinkType::Email => {
                outline.links.push(Link {
                    target: dest_url.into(),
                    offset: span.start,
                    is_page: false,
                });
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                let names = values_of(&html, [" id=", " name="]);
                outline.anchors.extend(names.map(|name| (name.into(), span.start)));
                let is_commented = |at: usize| text[..at].rfind("<!--") > text[..at].rfind("-->");
                let tags = html
                    .match_indices('<')
                    .map(|(at, _)| (at, html[at..].split('>').next().unwrap_or_default()));
                let targets = tags.flat_map(|(at, tag)| {
                    values_of(tag, [" href=", " src="]).map(move |it| (at, it))
                });
                let targets = targets
                    .filter(|(at, _)| !is_commented(text.floor_char_boundary(span.start + at)))
                    .map(|it| it.1);
                outline.links.extend(targets.map(|target| Link {
                    target: target.into(),
                    offset: span.start,
                    is_page: false,
                }));
            }
            _ => {}
        }
    }
    headings
}

fn values_of<'a>(html: &'a str, attributes: [&'a str; 2]) -> impl Iterator<Item = &'a str> {
    let rests = attributes.into_iter().flat_map(|attribute| html.split(attribute).skip(1));
    rests.filter_map(|rest| match rest.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(&rest[..1]).next(),
        None => rest.split([' ', '>', '\n']).next(),
    })
}
