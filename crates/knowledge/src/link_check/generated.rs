//! Signs that a missing target is made by a build.
//!
//! A site's table of contents is no such sign: it lists a deleted page too.

use std::collections::HashSet;

use ignore::Match;
use ignore::gitignore::GitignoreBuilder;

use super::Resolver;
use super::paths::{ancestors, extension, file_name, is_address, near_places, without_extension};
use crate::outline::Format;

const GENERATED_PAGES: [&str; 4] = ["genindex", "modindex", "py-modindex", "search"];
const GENERATED_DIRS: [&str; 10] = [
    "generated",
    "_generated",
    "_autosummary",
    "_modules",
    "_build",
    "autoapi",
    "auto_examples",
    "apidoc",
    "apidocs",
    "javadoc",
];
/// After a page's name, as in `install.md.in`.
const TEMPLATE_EXTENSIONS: [&str; 7] = ["in", "j2", "jinja", "tmpl", "tpl", "template", "erb"];
/// In place of a page's extension.
const NOTEBOOK_EXTENSIONS: [&str; 3] = ["ipynb", "Rmd", "qmd"];

/// The names that build scripts and site settings mention.
#[derive(Default)]
pub(super) struct BuildOutputs {
    dirs: HashSet<String>,
    /// Without their extensions.
    pages: HashSet<String>,
}

impl Resolver<'_> {
    pub(super) fn is_generated(&self, from: &str, target: &str) -> bool {
        let mut places = near_places(from, target);
        if let Some(target) = target.strip_prefix('/') {
            places.extend(ancestors(from).map(|dir| format!("{dir}{target}")));
        }
        places.iter().any(|place| {
            self.is_ignored(place)
                || is_address(place) && self.is_ignored(&format!("{}.md", without_extension(place)))
                || self.has_template(place)
                || self.is_build_output(place)
        })
    }

    /// Whether Git would ignore it, as it does most that is built.
    fn is_ignored(&self, place: &str) -> bool {
        let verdict = ancestors(place).find_map(|dir| {
            let path = format!("{dir}.gitignore");
            let rules = self.cache.ignore_rules.get(&path, || {
                let mut builder = GitignoreBuilder::new(".");
                for line in self.targets.text(&path)?.lines() {
                    // Git too passes over a pattern that it cannot read.
                    _ = builder.add_line(None, line);
                }
                builder.build().ok()
            })?;
            match rules.matched_path_or_any_parents(&place[dir.len()..], extension(place).is_none())
            {
                Match::None => None,
                // `*.html` is true of every page's address, whether or not its source is there.
                Match::Ignore(rule) => Some(rule.original() != "*.html"),
                Match::Whitelist(_) => Some(false),
            }
        });
        verdict == Some(true)
    }

    fn has_template(&self, place: &str) -> bool {
        let templates = TEMPLATE_EXTENSIONS.map(|it| format!("{place}.{it}"));
        let notebooks = NOTEBOOK_EXTENSIONS.map(|it| format!("{}.{it}", without_extension(place)));
        templates.iter().chain(&notebooks).any(|source| self.targets.exists(source))
    }

    fn is_build_output(&self, place: &str) -> bool {
        let name = without_extension(file_name(place));
        let missing_dirs: Vec<_> = ancestors(place)
            .filter_map(|dir| dir.strip_suffix('/'))
            .take_while(|dir| !self.targets.exists(dir))
            .chain(extension(place).is_none().then_some(place))
            .map(file_name)
            .collect();
        // Nobody writes a whole directory of HTML by hand.
        let is_html_tree = extension(place) == Some("html") && !missing_dirs.is_empty();
        if is_html_tree
            || is_address(place) && GENERATED_PAGES.contains(&name)
            || missing_dirs.iter().any(|dir| GENERATED_DIRS.contains(dir))
        {
            return true;
        }
        if !is_address(place) && Format::of(place).is_none() {
            return false;
        }
        let outputs = self.build_outputs();
        outputs.pages.contains(name) || missing_dirs.iter().any(|dir| outputs.dirs.contains(*dir))
    }

    fn build_outputs(&self) -> &BuildOutputs {
        self.cache.build_outputs.get_or_init(|| {
            let mut outputs = BuildOutputs::default();
            for path in self.path_table().by_name.values().flatten() {
                if let Some(kind) = BuildFile::of(path)
                    && let Some(text) = self.targets.text(path)
                {
                    outputs.add(kind, &text);
                }
            }
            outputs
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum BuildFile {
    /// It may list the pages that people write, so only the directories in it count.
    Settings,
    Script,
}

impl BuildFile {
    fn of(path: &str) -> Option<Self> {
        let name = file_name(path).to_lowercase();
        let is_settings = ["mkdocs.", "docusaurus.config.", "typedoc.", "package.json"]
            .iter()
            .any(|start| name.starts_with(start));
        let is_code = matches!(extension(&name), Some("py" | "js" | "mjs" | "cjs" | "ts" | "sh"));
        let is_for_docs = path.split('/').any(|part| part.contains("doc") || part == "scripts");
        let builds =
            ["gen", "hook", "build", "plugin", "conf.py"].iter().any(|it| path.contains(it));
        if is_settings {
            Some(Self::Settings)
        } else {
            (name == "makefile" || is_code && is_for_docs && builds).then_some(Self::Script)
        }
    }
}

impl BuildOutputs {
    fn add(&mut self, kind: BuildFile, text: &str) {
        let is_in_path = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        for line in text.lines() {
            let lowercase = line.to_lowercase();
            let says = |words: &[&str]| words.iter().any(|word| lowercase.contains(word));
            let is_about_output = says(&["out", "dest", "gen", "write", "path(", "_dir", "> "]);
            let writes_a_page = kind == BuildFile::Script
                && (is_about_output
                    || says(&["open(", "file(", "cp ", "copy"])
                    || line.contains(".md:"));
            for word in line.split(|c| !is_in_path(c)) {
                let name = file_name(word.trim_end_matches('/'));
                if Format::of(name).is_some() && name.contains('.') {
                    self.pages.extend(writes_a_page.then(|| without_extension(name).into()));
                } else if word.ends_with('/') && kind == BuildFile::Settings
                    || is_about_output && (word.contains('/') || is_quoted(line, word))
                {
                    self.dirs.insert(name.into());
                }
            }
        }
        // Every directory has these, so they say nothing about any one.
        self.pages.retain(|name| !matches!(name.as_str(), "index" | "README"));
    }
}

fn is_quoted(line: &str, word: &str) -> bool {
    ['"', '\''].iter().any(|quote| line.contains(&format!("{quote}{word}{quote}")))
}
