//! The files that the path in a link may mean.

use pappra_base::RelPath;

use super::Resolver;
use crate::outline::{Format, LinkKind};

/// A link may leave these out, or have `.html` in their place.
const PAGE_EXTENSIONS: [&str; 9] =
    ["md", "mdx", "markdown", "rst", "txt", "adoc", "asciidoc", "ipynb", "html"];
/// The page that stands for its directory.
const INDEX_NAMES: [&str; 3] = ["index", "README", "_index"];
/// What a wiki keeps beside its notes.
const ATTACHMENT_EXTENSIONS: [&str; 12] =
    ["png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "pdf", "mp3", "mp4", "webm", "canvas"];

impl Resolver<'_> {
    /// The files and directories that the first convention to find any gives.
    pub(super) fn files_meant(&self, from: &str, target: &str, kind: LinkKind) -> Vec<String> {
        let conventions: [&dyn Fn() -> Vec<String>; 7] = [
            &|| self.existing(&near_places(from, target)),
            &|| self.below_content_root(from, target),
            &|| self.untranslated(from, target),
            &|| self.routed(from, target),
            &|| self.named(from, target, kind),
            &|| self.with_slug(target),
            &|| self.near_includers(from, target),
        ];
        first_found(conventions.iter().map(|convention| convention()))
    }

    /// The files that an include directive may mean. A variable that starts its path is unknown.
    pub(super) fn included(&self, from: &str, target: &str) -> Vec<String> {
        let known = target.rsplit(['}', '$']).next().unwrap_or(target).trim_start_matches('/');
        let mut places = ancestors(from).filter_map(|dir| join(dir, known));
        match places.find(|place| self.targets.exists(place)) {
            Some(place) => vec![place],
            None => self.ending_in(known),
        }
    }

    /// Antora's `module:page.adoc`, as a path from the directory that holds the modules.
    pub(super) fn in_module(&self, from: &str, target: &str, kind: LinkKind) -> Option<String> {
        let (module, page) = target.split_once(':').filter(|_| kind == LinkKind::Page)?;
        let pages = format!("{module}/pages");
        let mut places = ancestors(from).filter_map(|dir| join(dir, &pages));
        places.any(|place| self.targets.exists(&place)).then(|| format!("{pages}/{page}"))
    }

    fn existing(&self, places: &[String]) -> Vec<String> {
        let sources =
            |place: &String| self.cache.sources.get(place, || Some(self.sources_of(place)));
        places.iter().filter_map(sources).flat_map(|found| found.to_vec()).collect()
    }

    /// The place itself, and the pages that a site would show there.
    fn sources_of(&self, place: &str) -> Vec<String> {
        let existing = |path: String| self.targets.exists(&path).then_some(path);
        let page =
            |stem: &str| PAGE_EXTENSIONS.iter().find_map(|it| existing(format!("{stem}.{it}")));
        let itself = existing(place.into());
        if Format::of(place).is_some() {
            // A site shows a README as its directory's index.
            let readme = || existing(format!("{}README.md", place.strip_suffix("index.md")?));
            return Vec::from_iter(itself.or_else(readme));
        }
        let stem = place.strip_suffix(".html").unwrap_or(place);
        let dir = match stem {
            "." => Some(String::new()),
            _ if file_name(stem) == "index" => Some(directory(stem).into()),
            _ => existing(stem.into()).map(|dir| dir + "/"),
        };
        let index =
            dir.and_then(|dir| INDEX_NAMES.iter().find_map(|it| page(&format!("{dir}{it}"))));
        [itself, page(stem), index].into_iter().flatten().collect()
    }

    /// We do not know where a site's content starts, so any directory above may be its root.
    fn below_content_root(&self, from: &str, target: &str) -> Vec<String> {
        first_found(root_places(from, target).into_iter().map(|place| self.existing(&[place])))
    }

    /// A translation shows the English page or image where it has none of its own.
    fn untranslated(&self, from: &str, target: &str) -> Vec<String> {
        let parts: Vec<_> = from.split('/').collect();
        let languages = (0..parts.len() - 1).filter(|&at| is_other_language(parts[at]));
        first_found(languages.map(|at| {
            let mut english = parts.clone();
            english[at] = "en";
            self.existing(&near_places(&english.join("/"), target))
        }))
    }

    /// A page's address may differ from its path in case, punctuation and leading numbers.
    fn routed(&self, from: &str, target: &str) -> Vec<String> {
        if !is_address(target) {
            return Vec::new();
        }
        let places = near_places(from, target).into_iter().chain(root_places(from, target));
        let by_route = &self.path_table().by_route;
        first_found(places.filter_map(|place| by_route.get(&route(&place)).cloned()))
    }

    /// A wiki finds a note by the end of its path, and AsciiDoc keeps images where a setting says.
    fn named(&self, from: &str, target: &str, kind: LinkKind) -> Vec<String> {
        if kind == LinkKind::Image {
            return self.ending_in(target.trim_start_matches(['.', '/']));
        }
        if Format::of(from) != Some(Format::Markdown) || !is_from_anywhere(target) {
            return Vec::new();
        }
        let is_attachment = extension(target)
            .is_some_and(|it| ATTACHMENT_EXTENSIONS.contains(&it.to_lowercase().as_str()));
        let mut found = if is_attachment || Format::of(target).is_some() {
            self.ending_in(target)
        } else {
            self.ending_in(&format!("{target}.md"))
        };
        let is_vault = |dir: &&str| self.targets.exists(&format!("{dir}.obsidian"));
        match ancestors(from).find(is_vault) {
            Some(vault) => found.retain(|path| path.starts_with(vault)),
            // One of several namesakes is more likely another page than the one that was meant,
            // and a name that differs only in case is broken wherever it is not a wiki's.
            None if found.len() > 1 => found.clear(),
            None => found.retain(|path| path.contains(target)),
        }
        found
    }

    fn with_slug(&self, target: &str) -> Vec<String> {
        if !is_address(target) {
            return Vec::new();
        }
        self.declarations().by_slug.get(file_name(&route(target))).cloned().unwrap_or_default()
    }

    /// The links of an included file are followed from the page that shows it.
    fn near_includers(&self, from: &str, target: &str) -> Vec<String> {
        let includers = self.declarations().includers.get(from).into_iter().flatten();
        first_found(includers.map(|includer| self.existing(&near_places(includer, target))))
    }

    fn ending_in(&self, end: &str) -> Vec<String> {
        let end = format!("/{}", end.to_lowercase());
        let namesakes = self.path_table().by_name.get(file_name(&end)).into_iter().flatten();
        namesakes
            .filter(|path| format!("/{}", path.to_lowercase()).ends_with(&end))
            .cloned()
            .collect()
    }
}

/// Such a link cannot be judged.
pub(super) fn leaves_workspace(from: &str, target: &str) -> bool {
    !target.starts_with('/') && join(directory(from), target).is_none()
}

/// From the document's directory, and from its address on a site that serves `a.md` as `a/`.
pub(super) fn near_places(from: &str, target: &str) -> Vec<String> {
    if target.starts_with('/') {
        return Vec::new();
    }
    let mut places = Vec::from_iter(join(directory(from), target));
    // A link to a source file is rewritten by the generator, so it never starts from the address.
    if target.starts_with("..") && Format::of(target).is_none() && !is_index(from) {
        places.extend(join(&format!("{}/", without_extension(from)), target));
    }
    places
}

fn root_places(from: &str, target: &str) -> Vec<String> {
    if !target.starts_with('/') && !is_from_anywhere(target) {
        return Vec::new();
    }
    ancestors(from).filter_map(|dir| join(dir, target.trim_start_matches('/'))).collect()
}

/// `./a` and `../a` say where they start. Every directory has an index, so a bare one means its own.
fn is_from_anywhere(target: &str) -> bool {
    let is_bare_index = !target.contains('/') && is_index(target);
    !(target.starts_with("./") || target.starts_with("..") || is_bare_index)
}

/// What is left of a page's path or address without all that generators change:
/// `02-Guide/(basics)/Set up.md` and `guide/set-up/` have the same.
pub(super) fn route(path: &str) -> String {
    let has_extension = Format::of(path).is_some() || path.ends_with(".html");
    let stem = if has_extension { without_extension(path) } else { path };
    let stem = if is_index(stem) { directory(stem) } else { stem };
    let plain = |part: &str| -> String {
        let name = part.trim_start_matches(|c: char| c.is_ascii_digit() || "-_. ".contains(c));
        let is_numbered = part[..part.len() - name.len()].ends_with(['-', '_', '.', ' ']);
        let name = if is_numbered && !name.is_empty() { name } else { part };
        name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    };
    let parts = stem.split('/').filter(|part| !part.starts_with('(')).map(plain);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

/// Whether it names a page as a browser would, and not a file.
pub(super) fn is_address(target: &str) -> bool {
    extension(target).is_none_or(|it| it == "html" || it.starts_with(|c: char| c.is_ascii_digit()))
}

/// As in `de`, `pt-BR` and `zh_hant`.
fn is_other_language(name: &str) -> bool {
    let (language, region) = name.split_once(['-', '_']).unwrap_or((name, ""));
    let is_code = language.len() == 2 && language.bytes().all(|byte| byte.is_ascii_lowercase());
    is_code && region.len() <= 4 && name != "en"
}

fn is_index(path: &str) -> bool {
    INDEX_NAMES.iter().any(|name| name.eq_ignore_ascii_case(without_extension(file_name(path))))
}

fn first_found(mut attempts: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    attempts.find(|found| !found.is_empty()).unwrap_or_default()
}

fn join(dir: &str, target: &str) -> Option<String> {
    let (repository, dir) = dir.split_at(root_length(dir));
    Some(format!("{repository}{}", format!("{dir}{target}").parse::<RelPath>().ok()?))
}

/// The directories above a path, nearest first. Each can be put straight before a name.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..=at]).chain([&path[..root_length(path)]])
}

/// Of the `<repository>:` that starts a path in an external repository.
fn root_length(path: &str) -> usize {
    path.split('/').next().and_then(|first| first.find(':')).map_or(0, |colon| colon + 1)
}

pub(super) fn directory(path: &str) -> &str {
    ancestors(path).next().unwrap_or_default()
}

pub(super) fn file_name(path: &str) -> &str {
    &path[directory(path).len()..]
}

pub(super) fn extension(path: &str) -> Option<&str> {
    let (stem, extension) = file_name(path).rsplit_once('.')?;
    (!stem.is_empty() && !extension.is_empty()).then_some(extension)
}

pub(super) fn without_extension(path: &str) -> &str {
    extension(path).map_or(path, |extension| &path[..path.len() - extension.len() - 1])
}
