//! The four read-only tools with which a chat looks at the repository.
//!
//! Invariant: a path is reached only by walking down from the root, and the walk follows no symlink
//! and enters nothing that is ignored or looks secret.

use std::io::Read;
use std::path::Path;
use std::time::Instant;

use pappra_base::{Code, Error, IoContext, RelPath, Result, secrets, text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::limits::{
    DEPTH, ENTRIES, FILE_BYTES, MATCHES, OUTPUT_BYTES, QUERY_CHARS, SEARCH_TIME, VISITED,
};

const LINE_CHARS: usize = 300;
const NARROW: &str = "give a narrower `path`";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// Relative to the repository's root
    path: String,
    /// The first line to show
    line: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Grep {
    /// Literal text
    query: String,
    path: Option<String>,
    ignore_case: Option<bool>,
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Find {
    /// Part of a path
    query: String,
    path: Option<String>,
    limit: Option<usize>,
}

struct Entry {
    path: String,
    is_dir: bool,
}

pub fn read(root: &Path, ReadFile { path, line }: ReadFile) -> Result<String> {
    let entry = walk(root, Some(&path), 0)?
        .next()
        .filter(|entry| !entry.is_dir)
        .ok_or_else(|| refused(&path))?;
    let (content, is_cut) = text_of(root, &entry)?.ok_or_else(|| refused(&path))?;
    let lines = content.lines().zip(1..).skip(line.unwrap_or(1).saturating_sub(1));
    let lines = lines.map(|(line, number)| format!("{number}: {}", text::clip(line, 2000)));
    let end = is_cut
        .then(|| format!("… only the first {} of a file can be read", text::size(FILE_BYTES)));
    Ok(bounded(lines.chain(end), usize::MAX, "give a later `line`"))
}

pub fn list(root: &Path, List { path }: List) -> Result<String> {
    Ok(bounded(walk(root, path.as_deref(), 1)?.skip(1).map(|entry| entry.shown()), ENTRIES, NARROW))
}

pub fn find(root: &Path, Find { query, path, limit }: Find) -> Result<String> {
    let wanted = query.to_lowercase();
    let matches = |entry: Entry| {
        Vec::from_iter(entry.path.to_lowercase().contains(&wanted).then(|| entry.shown()))
    };
    search(root, &query, path, limit.unwrap_or(ENTRIES).clamp(1, ENTRIES), matches)
}

pub fn grep(root: &Path, Grep { query, path, ignore_case, limit }: Grep) -> Result<String> {
    let fold =
        |text: &str| if ignore_case == Some(true) { text.to_lowercase() } else { text.into() };
    let wanted = fold(&query);
    let matches = |entry: Entry| {
        let Ok(Some((content, is_cut))) = text_of(root, &entry) else { return Vec::new() };
        let found = content.lines().zip(1..).filter(|(line, _)| fold(line).contains(&wanted));
        let found = found.map(|(line, number)| {
            format!("{}:{number}: {}", entry.path, text::clip(line.trim(), LINE_CHARS))
        });
        found
            .chain(is_cut.then(|| format!("{}: only its start was searched", entry.path)))
            .collect()
    };
    search(root, &query, path, limit.unwrap_or(MATCHES).clamp(1, MATCHES), matches)
}

fn search(
    root: &Path,
    query: &str,
    path: Option<String>,
    limit: usize,
    matches: impl Fn(Entry) -> Vec<String>,
) -> Result<String> {
    crate::limits::filled("/query", query, QUERY_CHARS)?;
    let started = Instant::now();
    let mut is_unfinished = false;
    let visited = walk(root, path.as_deref(), DEPTH)?.enumerate().take_while(|(count, _)| {
        is_unfinished = *count >= VISITED || started.elapsed() > SEARCH_TIME;
        !is_unfinished
    });
    let found = bounded(visited.flat_map(|(_, entry)| matches(entry)), limit, NARROW);
    Ok(if is_unfinished {
        format!("{found}\n… not everything was searched; {NARROW}")
    } else {
        found
    })
}

/// The path itself, then what lies at most `depth` below it.
fn walk(
    root: &Path,
    path: Option<&str>,
    depth: usize,
) -> Result<impl Iterator<Item = Entry> + use<>> {
    let given = path.unwrap_or(".");
    let relative = Path::new(given).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(given);
    let target = match relative.trim_start_matches("./").trim_end_matches('/') {
        "" | "." if !relative.starts_with('/') => RelPath::root(),
        other => other.parse().map_err(|_| refused(given))?,
    };
    let levels = if target.is_root() { 0 } else { target.as_str().split('/').count() };
    let base = root.to_owned();
    let top = root.to_owned();
    let is_allowed = move |entry: &ignore::DirEntry| {
        let Some(path) = RelPath::between(&base, entry.path()) else { return false };
        (path.contains(target.as_str()) || target.contains(path.as_str()))
            && entry.file_type().is_some_and(|kind| kind.is_dir() || kind.is_file())
            && !entry.file_name().eq_ignore_ascii_case(".git")
            && !secrets::is_secret_path(path.as_str())
    };
    let walk = ignore::WalkBuilder::new(root)
        .hidden(false)
        .parents(false)
        // `.ignore` can bring back what Git ignores.
        .ignore(false)
        .require_git(false)
        .current_dir(root)
        .max_depth(Some(levels + depth))
        .sort_by_file_name(Ord::cmp)
        .filter_entry(is_allowed)
        .build();
    let entry = move |entry: ignore::DirEntry| {
        Some(Entry {
            path: RelPath::between(&top, entry.path())?.to_string(),
            is_dir: entry.file_type()?.is_dir(),
        })
    };
    let mut entries =
        walk.flatten().filter(move |entry| entry.depth() >= levels).filter_map(entry).peekable();
    entries.peek().ok_or_else(|| refused(given))?;
    Ok(entries)
}

/// The start of a file, and whether there is more. `None` for what is no text or holds a secret.
fn text_of(root: &Path, entry: &Entry) -> Result<Option<(String, bool)>> {
    if entry.is_dir {
        return Ok(None);
    }
    let path = root.join(&entry.path);
    let mut bytes = Vec::new();
    std::fs::File::open(&path)
        .and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes))
        .at("read", &path)?;
    let is_cut = bytes.len() as u64 > FILE_BYTES;
    if is_cut {
        // At a line's end, since half a character would make the rest look like another encoding.
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').unwrap_or(bytes.len()));
    }
    let content = text::decode_document(&bytes);
    let is_plain = !content.contains('\0') && secrets::keys_in(content.as_bytes()).is_empty();
    Ok(is_plain.then(|| (content.into_owned(), is_cut)))
}

fn bounded(lines: impl Iterator<Item = String>, most: usize, for_the_rest: &str) -> String {
    let mut shown = String::new();
    let end = format!("… there is more; {for_the_rest}");
    for (count, line) in lines.enumerate() {
        if count >= most || shown.len() + line.len() + end.len() >= OUTPUT_BYTES {
            return shown + &end;
        }
        shown += &format!("{line}\n");
    }
    if shown.is_empty() { "Nothing".into() } else { shown }
}

impl Entry {
    fn shown(&self) -> String {
        format!("{}{}", text::one_line(&self.path), if self.is_dir { "/" } else { "" })
    }
}

/// The same for every cause, so that a refusal does not tell whether a secret file exists.
fn refused(path: &str) -> Error {
    let message = format!(
        "`{}` is missing, ignored, binary, secret, a symlink or outside the repository",
        text::clip(path, 200)
    );
    Error::invalid(Code::PathRefused, message).hint("list the directory to see what can be read")
}

#[cfg(all(test, unix))]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn repository() -> (tempfile::TempDir, std::path::PathBuf) {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("app");
        let token = format!("needle ghp_{}", "a1B2".repeat(9));
        for (path, content) in [
            ("app/.gitignore", "build/\n*.log\n"),
            ("app/src/main.rs", "fn main() {\n    Needle.*\n}\n"),
            ("app/.ignore", "!*.log\n"),
            ("app/build/out.txt", "needle"),
            ("app/src/run.log", "needle"),
            ("app/.env", "needle"),
            ("app/.git/config", "needle"),
            ("app/.ssh/config", "needle"),
            ("app/notes.txt", &token),
            ("app/logo.bin", "needle\0\x01\x02"),
            ("outside/file.txt", "needle"),
        ] {
            let path = top.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        std::os::unix::fs::symlink("../outside", root.join("linked")).unwrap();
        std::os::unix::fs::symlink(".env", root.join("alias.txt")).unwrap();
        (top, root)
    }

    #[test]
    fn only_plain_files_of_the_tree_are_read() {
        let (top, root) = repository();
        let read = |path: &str| read(&root, from_value(json!({ "path": path })).unwrap());
        let inside = root.join("src/main.rs");
        let outside = top.path().join("outside/file.txt");
        for path in ["src/main.rs", "./src/main.rs", inside.to_str().unwrap()] {
            assert_eq!(read(path).unwrap(), "1: fn main() {\n2:     Needle.*\n3: }\n");
        }
        for path in [
            "build/out.txt",
            "src/run.log",
            ".env",
            ".git/config",
            ".ssh/config",
            "notes.txt",
            "logo.bin",
            "linked/file.txt",
            "alias.txt",
            "../outside/file.txt",
            "src/../.env",
            "src",
            "/",
            outside.to_str().unwrap(),
        ] {
            assert_eq!(read(path).map_err(|it| it.code), Err(Code::PathRefused), "{path}");
        }
    }

    #[test]
    fn searches_are_literal_and_see_no_more_than_a_read() {
        let (_top, root) = repository();
        let grep = |input| grep(&root, from_value(input).unwrap()).unwrap();
        assert_eq!(
            grep(json!({ "query": "needle", "ignoreCase": true })),
            "src/main.rs:2: Needle.*\n"
        );
        assert_eq!(grep(json!({ "query": "N.*" })), "Nothing");
        assert_eq!(
            list(&root, List { path: None }).unwrap(),
            ".gitignore\n.ignore\nlogo.bin\nnotes.txt\nsrc/\n"
        );
        assert_eq!(
            find(&root, from_value(json!({ "query": ".TXT" })).unwrap()).unwrap(),
            "notes.txt\n"
        );
        assert!(list(&root, List { path: Some("linked".into()) }).is_err());
    }

    #[test]
    fn a_cut_says_how_to_get_the_rest() {
        let (_top, root) = repository();
        std::fs::write(root.join("long.txt"), "a line of text\n".repeat(9000)).unwrap();
        let shown = read(&root, ReadFile { path: "long.txt".into(), line: None }).unwrap();
        assert!(shown.len() <= OUTPUT_BYTES && shown.ends_with("give a later `line`"));
        let found =
            grep(&root, from_value(json!({ "query": "line", "limit": 5000 })).unwrap()).unwrap();
        assert_eq!(found.lines().count(), MATCHES + 1);
    }
}
