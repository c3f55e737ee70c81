//! Whether the place that a link names is on the page as its site shows it.

use std::collections::HashSet;

use super::Resolver;
use super::paths::{ancestors, extension};
use crate::outline::{Format, Outline};

impl Resolver<'_> {
    /// Also true if there is no page among the files whose anchors we know.
    pub(super) fn any_has_anchor(&self, files: &[String], anchor: &str) -> bool {
        if anchor.is_empty() {
            return true;
        }
        // Sphinx makes anchors from too many directives for us to know them.
        let has_known_anchors =
            |path: &&String| matches!(Format::of(path), Some(Format::Markdown | Format::AsciiDoc));
        let pages: Vec<_> = (files.iter().filter(has_known_anchors))
            .filter_map(|path| Some((path, self.outline(path)?)))
            .collect();
        pages.is_empty() || pages.iter().any(|(path, page)| self.has_anchor(path, page, anchor))
    }

    pub(super) fn has_anchor(&self, path: &str, outline: &Outline, anchor: &str) -> bool {
        // Obsidian names a heading below another as `Outer#Inner`, and GitHub prefixes every id.
        let innermost = anchor.rsplit('#').find(|part| !part.is_empty()).unwrap_or(anchor);
        let anchor = innermost.strip_prefix("user-content-").unwrap_or(innermost);
        let mut seen = HashSet::from([path.to_owned()]);
        is_implicit(anchor)
            || self.shows(path, outline, anchor, &mut seen)
            || self.includer_shows(path, anchor, &mut seen)
    }

    /// Whether Sphinx could resolve this name from anywhere: a label, or an object of the API.
    pub(super) fn is_reference(&self, from: &str, name: &str) -> bool {
        let is_in_sphinx =
            || ancestors(from).any(|dir| self.targets.exists(&format!("{dir}conf.py")));
        Format::of(from) == Some(Format::Markdown)
            && (self.declarations().labels.contains(&name.to_lowercase())
                || self.is_object_name(name) && is_in_sphinx())
    }

    /// `pkg.Class` has the form of a file's name, but no file ends as it does.
    fn is_object_name(&self, name: &str) -> bool {
        name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.')
            && extension(name).is_some_and(|last| {
                Format::of(name).is_none()
                    && (last.len() > 5
                        || last.contains(|c: char| c == '_' || c.is_uppercase())
                        || name.matches('.').count() > 1)
            })
    }

    /// Looks in a document and in all that it includes.
    fn shows(
        &self,
        path: &str,
        outline: &Outline,
        anchor: &str,
        seen: &mut HashSet<String>,
    ) -> bool {
        if outline.has_anchor(anchor) || outline.may_generate(anchor) {
            return true;
        }
        outline.includes.iter().any(|include| {
            let files = self.included(path, include);
            // A part that only the build has may hold any heading.
            files.is_empty() || files.iter().any(|file| self.unseen_shows(file, anchor, seen))
        })
    }

    fn unseen_shows(&self, path: &str, anchor: &str, seen: &mut HashSet<String>) -> bool {
        seen.len() < crate::limits::INCLUDED_DOCUMENTS
            && seen.insert(path.into())
            && self.outline(path).is_some_and(|outline| self.shows(path, &outline, anchor, seen))
    }

    /// A chapter may name a place in another chapter of the book that includes both.
    fn includer_shows(&self, path: &str, anchor: &str, seen: &mut HashSet<String>) -> bool {
        let mut climbed = HashSet::from([path]);
        let mut pending = vec![path];
        while let Some(part) = pending.pop() {
            for includer in self.declarations().includers.get(part).into_iter().flatten() {
                if self.unseen_shows(includer, anchor, seen) {
                    return true;
                }
                if climbed.insert(includer) {
                    pending.push(includer);
                }
            }
        }
        false
    }
}

/// One that a browser, a forge or a theme provides, or that is no anchor at all.
fn is_implicit(anchor: &str) -> bool {
    let is_line = anchor.strip_prefix('L').is_some_and(|it| it.starts_with(char::is_numeric));
    is_line
        || matches!(anchor, "" | "#" | "top" | "_top" | "readme")
        || anchor.starts_with(['/', '!'])
        || anchor.contains(['{', '='])
        || ["fn:", "fn-", "fnref", "__"].iter().any(|prefix| anchor.starts_with(prefix))
}
