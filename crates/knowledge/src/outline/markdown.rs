//! Markdown and MDX.

use html5gum::{DefaultEmitter, Token, Tokenizer};
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::{Heading, Link, LinkKind, Outline, extensions};

/// Reads from `start`, which is past any front matter.
pub(super) fn read(text: &str, start: usize, outline: &mut Outline) -> Vec<Heading> {
    let options =
        Options::ENABLE_HEADING_ATTRIBUTES | Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    let mut headings = Vec::new();
    let mut open = None;
    let mut links = Vec::new();
    let mut code_blocks = Vec::new();
    let mut code_and_links = Vec::<std::ops::Range<usize>>::new();
    for (event, span) in Parser::new_ext(&text[start..], options).into_offset_iter() {
        let span = start + span.start..start + span.end;
        let is_nested = code_and_links.last().is_some_and(|last| span.start < last.end);
        if matches!(event, Event::Code(_) | Event::Start(Tag::Link { .. })) && !is_nested {
            code_and_links.push(span.clone());
        }
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) if !is_directive(&info) => {
                code_blocks.push(span)
            }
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
                links.push((dest_url, span));
            }
            // A block comes line by line, but a tag or a comment may span lines.
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                read_html(&text[span.clone()], span.start, outline)
            }
            _ => {}
        }
    }
    for (target, span) in links {
        if !extensions::is_in_formula(text, &span, &code_and_links) {
            outline.links.push(Link {
                target: target.into(),
                offset: span.start,
                kind: LinkKind::Address,
            });
        }
    }
    outline.links.sort_by_key(|link| link.offset);
    extensions::read(text, start, &code_blocks, outline);
    headings
}

/// MyST writes a directive as a fenced block, such as `{note}`.
fn is_directive(info: &str) -> bool {
    info.strip_prefix('{').is_some_and(|name| name.starts_with(char::is_alphabetic))
}

/// Adds the anchors and links of the HTML that lies at `offset` in the document.
fn read_html(html: &str, offset: usize, outline: &mut Outline) {
    let emitter = DefaultEmitter::<usize>::new_with_span();
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        let Token::StartTag(tag) = token else { continue };
        let offset = offset + tag.span.start;
        for (name, value) in &tag.attributes {
            let value = String::from_utf8_lossy(&value.value).into_owned();
            match name.as_slice() {
                b"id" | b"name" => outline.anchors.push((value, offset)),
                b"href" | b"src" => {
                    outline.links.push(Link { target: value, offset, kind: LinkKind::Address })
                }
                _ => {}
            }
        }
    }
}
