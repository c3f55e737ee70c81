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
    /// Other than those of headings, each with the offset of what it marks.
    anchors: Vec<(String, usize)>,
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

/// How a section is asked for.
#[derive(Clone, Copy)]
pub enum SectionSelector<'a> {
    /// Any line within it.
    Line(usize),
    /// Or its heading.
    Anchor(&'a str),
    /// A number is a line, unless it is a heading.
    Either(&'a str),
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
        let mut line = 1;
        let mut counted = 0;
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
        // Anchors on lines of their own, just above a heading, mark that heading.
        let is_filler = |line: &&str| {
            line.trim().is_empty()
                || line.starts_with(".. _")
                || line.starts_with('<') && line.trim_end().ends_with('>')
        };
        for (_, offset) in &mut outline.anchors {
            let line_start = text[..*offset].rfind('\n').map_or(0, |end| end + 1);
            let filler = text[line_start..].split_inclusive('\n').take(8).take_while(is_filler);
            let next = line_start + filler.map(str::len).sum::<usize>();
            if outline.sections.iter().any(|it| it.level > 0 && it.span.start == next) {
                *offset = next;
            }
        }
        outline
    }

    pub fn has_anchor(&self, anchor: &str) -> bool {
        self.anchored(anchor).is_some()
    }

    /// The section that a heading or an anchor names. Renderers disagree on the punctuation of a
    /// heading's anchor, so the comparisons grow looser.
    fn anchored(&self, wanted: &str) -> Option<usize> {
        let headed = |wanted: &str, form: fn(&str) -> String, skipped: usize| {
            let wanted = Some(form(wanted));
            let is_it = |&at: &usize| self.sections[at].heading.as_deref().map(form) == wanted;
            (0..self.sections.len()).filter(is_it).nth(skipped)
        };
        let marked = |form: fn(&str) -> String| {
            let (_, offset) = self.anchors.iter().find(|(name, _)| form(name) == form(wanted))?;
            self.sections.iter().rposition(|section| section.span.start <= *offset)
        };
        // A repeated heading gets `-1`, `-2` and so on.
        let repeated = || {
            let (stem, number) = wanted.rsplit_once(['-', '_'])?;
            headed(stem, bare, number.parse().ok()?)
        };
        (headed(wanted, str::to_owned, 0).or_else(|| marked(str::to_owned)))
            .or_else(|| headed(wanted, str::to_lowercase, 0))
            .or_else(|| headed(wanted, words, 0))
            .or_else(|| headed(wanted, bare, 0).or_else(|| marked(bare)))
            .or_else(repeated)
    }

    fn around(&self, line: usize) -> Option<usize> {
        self.sections.iter().rposition(|section| section.line <= line)
    }

    /// A section with its subsections.
    pub fn find(&self, wanted: SectionSelector) -> Option<(&Section, Range<usize>)> {
        let is_heading = |text| self.sections.iter().any(|it| it.heading.as_deref() == Some(text));
        let at = match wanted {
            SectionSelector::Line(line) => self.around(line),
            SectionSelector::Anchor(anchor) => {
                self.anchored(&percent_encoding::percent_decode_str(anchor).decode_utf8_lossy())
            }
            SectionSelector::Either(text) => match text.parse() {
                Ok(line) if !is_heading(text) => self.around(line),
                _ => self.anchored(text),
            },
        }?;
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

fn words(heading: &str) -> String {
    let words = heading.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect::<Vec<_>>().join("-")
}

fn bare(heading: &str) -> String {
    heading.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// YAML or TOML between fences, at the very start.
fn front_matter(text: &str) -> &str {
    let length = ["---\n", "+++\n"].iter().find_map(|fence| {
        let rest = text.strip_prefix(fence)?;
        if !rest.lines().next()?.contains([':', '=']) {
            return None;
        }
        let end = rest.find(&format!("\n{fence}"))?;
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
        assert_eq!(outline.find(SectionSelector::Anchor("set-up")).unwrap().1.end, text.len());
    }

    #[test]
    fn a_section_is_not_taken_for_one_that_differs_in_punctuation() {
        let text = "# 11.0.0\n# 1.10.0\n# 0.4\n# C\n# C++\n# C {#own}\n<a id=\"x\"></a>\n\n# 1\nText <a id=\"mid\"></a>\n# 安 {/*mdx*/}\n";
        let outline = Outline::of("a.md", text);
        for (wanted, line) in [
            (SectionSelector::Either("1.10.0"), 2),
            (SectionSelector::Anchor("1-10-0"), 2),
            (SectionSelector::Either("c++"), 5),
            (SectionSelector::Anchor("own"), 6),
            (SectionSelector::Anchor("x"), 9),
            (SectionSelector::Anchor("04"), 3),
            (SectionSelector::Either("04"), 4),
            (SectionSelector::Either("1"), 9),
            (SectionSelector::Line(1), 1),
            (SectionSelector::Anchor("mid"), 9),
            (SectionSelector::Anchor("mdx"), 11),
            (SectionSelector::Anchor("%E5%AE%89"), 11),
        ] {
            assert_eq!(outline.find(wanted).unwrap().0.line, line);
        }
    }

    #[test]
    fn html_has_links_outside_comments_and_code() {
        let text =
            "<!--\n<img src=\"a\">\n-->\n<pre>&lt;img src=\"b\"&gt;</pre>\n\n<a href='c d'>x</a>";
        let links = Outline::of("a.md", text).links;
        assert_eq!(links.iter().map(|link| link.target.as_str()).collect::<Vec<_>>(), ["c d"]);
    }

    #[test]
    fn html_attributes_are_read_as_a_browser_reads_them() {
        let text = "<div>\n<A\n  HREF = \"a&amp;b.md\" title=\"x src=y\">\n</div>\n";
        let links = Outline::of("a.md", text).links;
        assert_eq!(links.iter().map(|link| link.target.as_str()).collect::<Vec<_>>(), ["a&b.md"]);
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
