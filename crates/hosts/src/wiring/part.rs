//! One file's share of an installation: a whole file of ours, or entries in someone else's.

use std::path::{Path, PathBuf};

use pappra_base::limits::MIB;
use pappra_base::{Digest, Result, files};
use serde_json::Value;
use toml_edit::Table;

use super::{Hook, Server, hooks};
use crate::edit::{self, json::Document};

const STAMP: &str = "pappra-managed ";

pub struct Part {
    pub path: PathBuf,
    pub content: Content,
    /// Not meant to be committed, so a clone that lacks it is not out of date.
    pub is_uncommitted: bool,
}

pub enum Content {
    /// Ours alone. A last line with the digest of the rest shows whether it was edited.
    File(String),
    /// A file that an earlier release installed, and this one does not.
    Obsolete,
    Hooks(Vec<Hook>),
    /// `defaults` are further keys for a new entry. Afterwards they are the user's.
    JsonServer {
        server: Server,
        defaults: Value,
    },
    /// `extra` are further keys that the entry always gets.
    TomlServer {
        server: Server,
        extra: Table,
    },
}

/// What stands in our place in a file. The worst of several counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Found {
    Absent,
    Current,
    /// Ours and untouched, but not what this release would write.
    Stale,
    /// Changed by someone else, or theirs to begin with.
    Edited,
}

impl Content {
    pub fn file(text: impl AsRef<str>) -> Self {
        Self::File(text.as_ref().replace("\r\n", "\n"))
    }

    pub fn kind(&self, path: &Path) -> &'static str {
        match self {
            Self::Hooks(_) => "hooks",
            Self::JsonServer { .. } | Self::TomlServer { .. } => "mcp",
            Self::Obsolete => "obsolete",
            Self::File(_) if is_markdown(path) => "skill",
            Self::File(_) => "extension",
        }
    }

    pub fn is_whole_file(&self) -> bool {
        matches!(self, Self::File(_) | Self::Obsolete)
    }
}

impl Part {
    pub fn new(path: PathBuf, content: Content) -> Self {
        Self { path, content, is_uncommitted: false }
    }

    pub fn find(&self, bytes: Option<&[u8]>) -> Result<Found> {
        let Some(bytes) = bytes else { return Ok(Found::Absent) };
        let (text, source) = (edit::decode(bytes).0, self.source());
        Ok(match &self.content {
            Content::File(_) | Content::Obsolete => match (unstamped(&text), &self.content) {
                (Some(body), Content::File(ours)) if body == ours.trim_end() => Found::Current,
                (Some(_), _) => Found::Stale,
                (None, _) => Found::Edited,
            },
            Content::Hooks(ours) => hooks::find(&Document::parse(&text, &source)?.value, ours),
            Content::JsonServer { server, .. } => {
                server.find_in_json(&Document::parse(&text, &source)?.value)
            }
            Content::TomlServer { server, .. } => server.find_in_toml(&text, &source)?,
        })
    }

    /// The file with our part in it, or `None` if there should be no file.
    pub fn added(&self, bytes: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
        let ((text, form), source) = (edit::decode(bytes.unwrap_or_default()), self.source());
        let edited = match &self.content {
            Content::File(body) => return Ok(Some(stamped(body, &self.path).into_bytes())),
            Content::Obsolete => return Ok(None),
            Content::Hooks(ours) => hooks::set(Document::parse(&text, &source)?, ours)?,
            Content::JsonServer { server, defaults } => {
                server.set_in_json(Document::parse(&text, &source)?, defaults)?
            }
            Content::TomlServer { server, extra } => server.set_in_toml(&text, &source, extra)?,
        };
        Ok(Some(edit::encode(&edited, form)))
    }

    /// The file without our part, or `None` if nothing else is in it.
    pub fn removed(&self, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
        let ((text, form), source) = (edit::decode(bytes), self.source());
        let edited = match &self.content {
            Content::File(_) | Content::Obsolete => return Ok(None),
            Content::Hooks(_) => hooks::set(Document::parse(&text, &source)?, &[])?,
            Content::JsonServer { .. } => {
                Server::remove_from_json(Document::parse(&text, &source)?)?
            }
            Content::TomlServer { .. } => Server::remove_from_toml(&text, &source)?,
        };
        let is_bare = edited.trim().is_empty() || Document::is_bare(&edited);
        Ok((!is_bare).then(|| edit::encode(&edited, form)))
    }

    fn source(&self) -> String {
        self.path.display().to_string()
    }
}

/// Claude Code keeps its history in the file that also lists its servers, so the limit is wide.
pub fn read_settings(path: &Path) -> Result<Option<Vec<u8>>> {
    files::read(path, 128 * MIB)
}

fn stamped(body: &str, path: &Path) -> String {
    let body = body.trim_end();
    let stamp = format!("{STAMP}{}", &Digest::of(body).hex()[..16]);
    if is_markdown(path) {
        format!("{body}\n\n<!-- {stamp} -->\n")
    } else {
        format!("{body}\n\n// {stamp}\n")
    }
}

/// The body of a stamped file, if it is as it was stamped. Git may have changed its line endings.
pub(super) fn unstamped(text: &str) -> Option<String> {
    let text = text.replace("\r\n", "\n");
    let (body, last_line) = text.trim_end().rsplit_once('\n')?;
    let (body, digest) = (body.trim_end(), last_line.split_once(STAMP)?.1);
    digest.starts_with(&Digest::of(body).hex()[..16]).then(|| body.to_owned())
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}
