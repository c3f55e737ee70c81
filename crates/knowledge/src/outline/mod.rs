//! A document's structure: its sections, its links and its anchors.

mod markdown;
mod restructured;

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Markdown,
    /// Also plain text, which is how Sphinx projects often name their pages, and which loses nothing by it.
    Restructured,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        let extension = path.rsplit_once('.')?.1;
        let is = |names: &[&str]| names.iter().any(|name| extension.eq_ignore_ascii_case(name));
        is(&["md", "mdx", "markdown"])
            .then_some(Self::Markdown)
            .or(is(&["rst", "txt", "text"]).then_some(Self::Restructured))
    }
}

#[derive(Default)]
pub struct Outline {
    /// From the front matter, else the first heading.
    pub title: Option<String>,
    /// They cover the text. There is at least one.
    pub sections: Vec<Section>,
    pub links: Vec<Link>,
    /// Other than those of headings.
    anchors: Vec<String>,
}

pub struct Section {
    /// `None` for the text before the first heading.
    pub heading: Option<String>,
    /// From 1; 0 without a heading.
    pub level: usize,
    pub line: usize,
    /// From its heading to the next one.
    pub span: Range<usize>,
    pub body_start: usize,
}

pub struct Link {
    pub target: String,
    pub offset: usize,
    /// A Sphinx `:doc:` reference, which has no extension and may start at the project's root.
    pub is_page: bool,
}

struct Heading {
    text: String,
    level: usize,
    span: Range<usize>,
}

impl Outline {
    pub fn of(path: &str, text: &str) -> Self {
        let mut outline = Self::default();
        let front_matter = front_matter(text);
        let headings = match Format::of(path) {
            Some(Format::Markdown) => markdown::read(text, front_matter.len(), &mut outline),
            _ => restructured::read(text, front_matter.len(), &mut outline),
        };
        let declared = front_matter
            .lines()
            .find_map(|line| line.strip_prefix("title")?.trim_start().strip_prefix([':', '=']));
        let declared = declared.map(|title| title.trim().trim_matches(['"', '\'']).to_owned());
        outline.title = declared.or_else(|| Some(headings.first()?.text.clone()));

        let first = headings.first().map_or(text.len(), |heading| heading.span.start);
        if headings.is_empty() || !text[..first].trim().is_empty() {
            let body_start = if text[front_matter.len()..first].trim().is_empty() {
                0
            } else {
                front_matter.len()
            };
            outline.sections.push(Section {
                heading: None,
                level: 0,
                line: 1,
                span: 0..first,
                body_start,
            });
        }
        let (mut line, mut counted) = (1, 0);
        let ends: Vec<_> =
            headings.iter().skip(1).map(|next| next.span.start).chain([text.len()]).collect();
        for (Heading { text: heading, level, span }, end) in headings.into_iter().zip(ends) {
            line += text[counted..span.start].matches('\n').count();
            counted = span.start;
            outline.sections.push(Section {
                heading: Some(heading),
                level,
                line,
                span: span.start..end,
                body_start: span.end.min(end),
            });
        }
        outline
    }

    /// Compares letters and digits only, because renderers disagree on the punctuation of a heading's anchor.
    pub fn has_anchor(&self, anchor: &str) -> bool {
        let wanted = bare(anchor);
        let headings =
            || self.sections.iter().filter_map(|section| section.heading.as_deref()).map(bare);
        // A repeated heading gets `-1`, `-2` and so on.
        let repeated = anchor
            .rsplit_once(['-', '_'])
            .and_then(|(stem, number)| Some((bare(stem), number.parse().ok()?)));
        headings()
            .chain(self.anchors.iter().map(|anchor| bare(anchor)))
            .any(|known| known == wanted)
            || repeated.is_some_and(|(stem, number)| {
                headings().filter(|known| *known == stem).nth(number).is_some()
            })
    }

    /// The section with this heading or anchor, or the one around this line, with its subsections.
    pub fn find(&self, wanted: &str) -> Option<(&Section, Range<usize>)> {
        let by_heading = self.sections.iter().position(|section| {
            section.heading.as_deref().is_some_and(|heading| bare(heading) == bare(wanted))
        });
        let at = by_heading.or_else(|| {
            wanted.parse().ok().and_then(|line: usize| {
                self.sections.iter().rposition(|section| section.line <= line)
            })
        })?;
        let section = &self.sections[at];
        let below = self.sections[at + 1..]
            .iter()
            .take_while(|next| section.level > 0 && next.level > section.level);
        Some((section, section.span.start..below.last().unwrap_or(section).span.end))
    }
}

pub fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

fn bare(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// YAML or TOML between fences, at the very start.
fn front_matter(text: &str) -> &str {
    let length = ["---\n", "+++\n"].iter().find_map(|fence| {
        let rest = text.strip_prefix(fence)?;
        let end = rest
            .find(&format!("\n{fence}"))
            .filter(|_| rest.lines().next().is_some_and(|line| line.contains([':', '='])))?;
        Some(end + 1 + 2 * fence.len())
    });
    &text[..length.unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headings(outline: &Outline) -> Vec<(Option<&str>, usize, usize)> {
        outline
            .sections
            .iter()
            .map(|section| (section.heading.as_deref(), section.level, section.line))
            .collect()
    }

    #[test]
    fn markdown_has_sections_outside_code_and_front_matter() {
        let text = "---\ntitle: \"Guide\"\n---\n# Set `up`\n```sh\n# comment\n```\nUse\n---\n<a name=\"here\"></a>\n## Use\n";
        let outline = Outline::of("a.md", text);
        assert_eq!(outline.title.as_deref(), Some("Guide"));
        assert_eq!(
            headings(&outline),
            [(None, 0, 1), (Some("Set up"), 1, 4), (Some("Use"), 2, 8), (Some("Use"), 2, 11)]
        );
        assert!(
            ["set-up", "use-1", "here"].iter().all(|anchor| outline.has_anchor(anchor))
                && !outline.has_anchor("use-2")
        );
        assert_eq!(outline.find("set-up").unwrap().1.end, text.len());
    }

    #[test]
    fn restructured_text_ranks_headings_by_first_use() {
        let text = "=====\nTitle\n=====\n\nPart\n====\n\nSee :doc:`this <../b>` and `that <c.rst#x>`_::\n\n    Code\n    ----\n\n``Sub``\n-------\n";
        let outline = Outline::of("a.txt", text);
        assert_eq!(
            headings(&outline),
            [(Some("Title"), 1, 1), (Some("Part"), 2, 5), (Some("Sub"), 3, 13)]
        );
        assert_eq!(
            outline.links.iter().map(|link| link.target.as_str()).collect::<Vec<_>>(),
            ["../b", "c.rst#x"]
        );
    }
}
