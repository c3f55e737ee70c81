//! Reads a document, or one section of it, within a budget.

use pappra_base::{Code, Digest, Error, Result, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::check::{Checker, Freshness, StaleReason};
use crate::outline::{Outline, SectionSelector};
use crate::{Document, Knowledge};

const DEFAULT_CHARS: usize = 20_000;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "DocumentReadRequest")]
pub struct ReadRequest {
    /// An id or a path. A path may end in `#anchor` or `:line` to name a section.
    pub document: String,
    /// A heading, its anchor, or a line number within it. Its subsections are included.
    #[serde(default)]
    pub section: Option<String>,
    /// 20,000 unless given.
    #[serde(default)]
    pub max_chars: Option<usize>,
    /// Where to go on after a cut: the `nextOffset` of the last answer.
    #[serde(default)]
    pub offset: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DocumentText {
    pub path: String,
    /// `null` if it is not registered.
    pub document: Option<Document>,
    pub digest: Digest,
    pub heading: Option<String>,
    /// Where `content` starts.
    pub line: usize,
    pub content: String,
    pub truncated: bool,
    pub next_offset: Option<usize>,
    pub freshness: Freshness,
    pub reasons: Vec<StaleReason>,
}

impl Knowledge<'_> {
    pub fn read(&self, request: &ReadRequest) -> Result<DocumentText> {
        let catalog = self.catalog()?;
        let find = |given: &str| self.registered(&catalog, given).or_else(|_| self.existing(given));
        let (path, section) =
            match (find(&request.document), request.document.rsplit_once(['#', ':'])) {
                (Ok(path), _) => {
                    (path, request.section.as_deref().map(|it| (it, SectionSelector::Either(it))))
                }
                (Err(_), Some((given, section))) => {
                    let follows_colon = request.document[given.len()..].starts_with(':');
                    let line = if follows_colon { section.parse().ok() } else { None };
                    (
                        find(given)?,
                        Some((
                            section,
                            line.map_or(SectionSelector::Anchor(section), SectionSelector::Line),
                        )),
                    )
                }
                (Err(problem), None) => return Err(problem),
            };
        let loaded = self.load(&path)?;
        let outline = Outline::of(&path, &loaded.text);
        let found = section
            .map(|(text, wanted)| {
                outline.find(wanted).ok_or_else(|| no_such_section(&path, text, &outline))
            })
            .transpose()?;
        let span = found.as_ref().map_or(0..loaded.text.len(), |(_, span)| span.clone());

        let whole = &loaded.text[span.clone()];
        let advance = |text: &str, chars: usize| {
            text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at)
        };
        let start = advance(whole, request.offset);
        let rest = &whole[start..];
        let mut end = advance(rest, request.max_chars.unwrap_or(DEFAULT_CHARS).max(1));
        if end < rest.len() {
            end = rest[..end]
                .rfind('\n')
                .map(|at| at + 1)
                .filter(|&line_end| line_end > end / 2)
                .unwrap_or(end);
        }
        let document = catalog.records.get(&path).cloned();
        let checked = document
            .as_ref()
            .map(|record| {
                Ok::<_, Error>(
                    Checker::new(self, &catalog, &self.document_files()?).check(&path, record),
                )
            })
            .transpose()?;
        Ok(DocumentText {
            digest: loaded.digest(),
            heading: found.and_then(|(section, _)| section.heading.clone()),
            line: crate::outline::line_at(&loaded.text, span.start + start),
            content: rest[..end].into(),
            truncated: end < rest.len(),
            next_offset: (end < rest.len()).then(|| request.offset + rest[..end].chars().count()),
            freshness: checked.as_ref().map_or(Freshness::Unknown, |checked| checked.freshness),
            reasons: checked.map(|checked| checked.reasons).unwrap_or_default(),
            path,
            document,
        })
    }
}

fn no_such_section(path: &str, wanted: &str, outline: &Outline) -> Error {
    let headings: Vec<_> =
        outline.sections.iter().filter_map(|section| section.heading.as_deref()).collect();
    let message = format!(
        "{path} has no section `{}`; its headings are: {}",
        text::clip(wanted, 100),
        text::clip(&headings.join("; "), 1000)
    );
    Error::not_found(Code::SectionNotFound, message)
        .hint("name one of them, or leave the section out")
}
