//! Relative links and anchors that lead nowhere.

use std::collections::HashMap;

use pappra_base::RelPath;
use percent_encoding::percent_decode_str;

use crate::Knowledge;
use crate::document_files::DocumentFiles;
use crate::outline::{Format, Link, Outline, line_at};

/// Site generators let a link leave these out.
const IMPLIED_ENDINGS: [&str; 8] =
    ["", ".md", ".mdx", ".rst", ".txt", "/index.md", "/index.rst", "/index.txt"];

pub struct DeadLink {
    pub target: String,
    pub line: usize,
    /// The file is there, but not the place in it.
    pub is_anchor: bool,
}

pub fn dead(
    knowledge: &Knowledge,
    document_files: &DocumentFiles,
    path: &str,
    text: &str,
    outline: &Outline,
) -> Vec<DeadLink> {
    let mut outlines: HashMap<String, Option<Outline>> = HashMap::new();
    let check = |link: &Link| {
        let decoded = percent_decode_str(&link.target).decode_utf8_lossy();
        let (target, anchor) = decoded.split_once('#').unwrap_or((&decoded, ""));
        let target = target.split('?').next().unwrap_or_default();
        // An address, a path on the published site, a template or a pattern.
        if target.contains([':', '{', '$', '*'])
            || target.starts_with('/') && !link.is_page
            || target.starts_with('@')
        {
            return None;
        }
        let dead = |is_anchor| DeadLink {
            target: link.target.clone(),
            line: line_at(text, link.offset),
            is_anchor,
        };
        let linked = if target.is_empty() {
            Some(outline)
        } else {
            let places = places(path, target);
            // A link out of the workspace cannot be judged.
            places.first()?;
            let Some(found) =
                places.into_iter().find(|place| exists(knowledge, document_files, place))
            else {
                return Some(dead(false));
            };
            let read = |path: &String| Some(Outline::of(path, &knowledge.load(path).ok()?.text));
            (!anchor.is_empty() && Format::of(&found) == Some(Format::Markdown))
                .then(|| outlines.entry(found).or_insert_with_key(read).as_ref())?
        };
        let is_implicit = anchor.is_empty()
            || anchor == "top"
            || anchor
                .strip_prefix('L')
                .is_some_and(|line| line.starts_with(|c: char| c.is_ascii_digit()));
        (!is_implicit && !linked?.has_anchor(anchor)).then(|| dead(true))
    };
    outline.links.iter().filter_map(check).collect()
}

/// Every path that a target may mean.
fn places(from: &str, target: &str) -> Vec<String> {
    let dirs = from.rmatch_indices('/').map(|(at, _)| &from[..=at]).chain([""]);
    // We do not know where a Sphinx project starts, so any directory above may be its root.
    let dirs = dirs.take(if target.starts_with('/') { usize::MAX } else { 1 });
    let stems = [target.trim_matches('/')].into_iter().chain(target.strip_suffix(".html"));
    let joined = dirs.flat_map(|dir| {
        stems
            .clone()
            .flat_map(move |stem| IMPLIED_ENDINGS.map(|ending| format!("{dir}{stem}{ending}")))
    });
    joined.filter_map(|path| Some(path.parse::<RelPath>().ok()?.to_string())).collect()
}

/// Also true of a directory, an ignored file, and one that a sparse checkout left out.
fn exists(knowledge: &Knowledge, document_files: &DocumentFiles, path: &str) -> bool {
    document_files.file(path).is_some()
        || knowledge
            .location_of(path)
            .and_then(|location| knowledge.place_of(&location))
            .is_ok_and(|place| place.exists())
}
