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
            Event::Start(Tag::Heading { level, id, .. }) => {
                outline.anchors.extend(id.map(String::from));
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
                let values = [" id=", " name="]
                    .into_iter()
                    .flat_map(|attribute| html.split(attribute).skip(1));
                outline.anchors.extend(values.filter_map(|rest| {
                    rest.trim_start_matches(['"', '\''])
                        .split(['"', '\'', ' ', '>'])
                        .next()
                        .map(Into::into)
                }));
            }
            _ => {}
        }
    }
    headings
}
