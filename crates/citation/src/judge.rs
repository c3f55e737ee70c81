//! What has become of a cited file or definition.

use pappra_syntax::outline::{Fingerprint, Health, Outline, Symbol};
use pappra_tree::{Change, ContentId, File};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Outlines;

/// A file, a directory or a definition, as it was when it was cited.
#[derive(Clone, Debug, PartialEq)]
pub struct Cited {
    /// A directory's has a final slash.
    pub path: String,
    /// A qualified name.
    pub symbol: Option<String>,
    /// Of the file.
    pub content: Option<ContentId>,
    /// Lets it be judged where that content cannot be found.
    pub fingerprint: Option<Fingerprint>,
    /// What was checked out.
    pub commit: Option<ContentId>,
}

/// How much of a type counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Code,
    /// Its declaration and its public members' signatures.
    Interface,
}

/// Each citation in it is as it would be made now.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Unchanged,
    /// The same code, in another file or under another name.
    Moved(Cited),
    /// It may have moved as well.
    Changed(Cited),
    Gone,
    Unjudged(Obstacle),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    Conflict,
    SyntaxError,
    Unreadable,
    OutOfTime,
}

#[derive(Clone, Copy)]
pub struct Judge<'j, 'o> {
    pub outlines: &'j Outlines<'o>,
    /// The files that what is missing may have moved to.
    pub changes: &'j [Change],
    pub depth: Depth,
}

impl Obstacle {
    /// Follows the name of a file.
    pub fn words(self) -> &'static str {
        match self {
            Self::Conflict => "has an unresolved conflict",
            Self::SyntaxError => "has a syntax error",
            Self::Unreadable => "cannot be read here",
            Self::OutOfTime => "was not compared in time",
        }
    }
}

impl Depth {
    pub(crate) fn of(self, symbol: &Symbol) -> Fingerprint {
        match self {
            Self::Code => symbol.code,
            Self::Interface => symbol.interface,
        }
    }

    /// Of a symbol or the whole file. `None` if there is no such symbol.
    pub(crate) fn within(self, outline: &Outline, symbol: Option<&str>) -> Option<Fingerprint> {
        match symbol {
            Some(name) => outline.symbol(name).map(|symbol| self.of(symbol)),
            None => Some(outline.fingerprint),
        }
    }
}

impl Judge<'_, '_> {
    /// A citation of the file, or of a symbol in it, as it is now.
    pub fn cite(&self, file: &File, symbol: Option<&str>) -> Cited {
        let outline = self.outlines.of_file(file).ok();
        Cited {
            path: file.path.clone(),
            symbol: symbol.map(Into::into),
            content: Some(file.id),
            fingerprint: outline.and_then(|outline| self.depth.within(&outline, symbol)),
            commit: self.head(),
        }
    }

    /// Speeds up judging many.
    pub fn prepare<'c>(&self, all: impl Iterator<Item = &'c Cited>) {
        let changed = all.filter_map(|cited| {
            let now = self.outlines.tree.file(&cited.path)?;
            let then = cited.content.filter(|then| !now.has_id(*then))?;
            Some([(cited.path.as_str(), then), (cited.path.as_str(), now.id)])
        });
        self.outlines.prepare(changed.flatten());
    }

    pub fn verdict(&self, cited: &Cited) -> Verdict {
        self.try_verdict(cited).unwrap_or_else(Verdict::Unjudged)
    }

    fn try_verdict(&self, cited: &Cited) -> Result<Verdict, Obstacle> {
        let tree = self.outlines.tree;
        if let Some(dir) = cited.path.strip_suffix('/') {
            return Ok(self.directory_verdict(cited, dir));
        }
        let file = tree.file(&cited.path);
        if file.zip(cited.content).is_some_and(|(file, then)| file.has_id(then)) {
            return Ok(Verdict::Unchanged);
        }
        if self.is_conflicted(&cited.path) {
            return Err(Obstacle::Conflict);
        }
        if tree.leaves_out(&cited.path) || tree.cannot_read(&cited.path) {
            return Err(Obstacle::Unreadable);
        }
        if let Some(file) = file.or_else(|| self.renamed_file(&cited.path))
            && let Some(verdict) = self.compare(cited, file)?
        {
            return Ok(verdict);
        }
        self.follow(cited)
    }

    /// `None` if the file does not have the symbol.
    fn compare(&self, cited: &Cited, file: &File) -> Result<Option<Verdict>, Obstacle> {
        let symbol = cited.symbol.as_deref();
        let same = || match file.path == cited.path {
            true => Verdict::Unchanged,
            false => Verdict::Moved(self.cite(file, symbol)),
        };
        if cited.content.is_some_and(|then| file.has_id(then)) {
            return Ok(Some(same()));
        }
        let outline = match self.outlines.of_file(file) {
            // All that is known of a large file, a link or a submodule is its id.
            Err(Obstacle::Unreadable) if symbol.is_none() => {
                return Ok(Some(Verdict::Changed(self.cite(file, None))));
            }
            outline => outline?,
        };
        let now = self.depth.within(&outline, symbol);
        if let Some(obstacle) = self.obstacle(file, cited.content, now.is_none()) {
            return Err(obstacle);
        }
        let Some(now) = now else { return Ok(None) };
        let is_same =
            cited.fingerprint == Some(now) || self.earlier_fingerprint(cited)? == Some(now);
        Ok(Some(if is_same { same() } else { Verdict::Changed(self.cite(file, symbol)) }))
    }

    /// Why a file cannot be compared with its `earlier` content, if so.
    ///
    /// Our parsers fail on some valid code. So an error counts only if it is new, and then only
    /// while the file is being edited or if it would make something seem gone.
    pub fn obstacle(
        &self,
        file: &File,
        earlier: Option<ContentId>,
        lacks_something: bool,
    ) -> Option<Obstacle> {
        if self.is_conflicted(&file.path) {
            return Some(Obstacle::Conflict);
        }
        match self.outlines.of_file(file).ok()?.health {
            Health::Sound => None,
            Health::Conflicted => Some(Obstacle::Conflict),
            Health::SyntaxErrors => {
                let earlier = earlier.and_then(|id| self.outlines.of(&file.path, id).ok());
                let is_new = earlier.is_none_or(|earlier| earlier.health == Health::Sound);
                (is_new && (lacks_something || !self.is_committed(&file.path)))
                    .then_some(Obstacle::SyntaxError)
            }
        }
    }

    /// Taken anew where the content can be found, since another version of Pappra may have stored it.
    pub(crate) fn earlier_fingerprint(
        &self,
        cited: &Cited,
    ) -> Result<Option<Fingerprint>, Obstacle> {
        match cited.content.map(|id| self.outlines.of(&cited.path, id)) {
            Some(Ok(outline)) => {
                Ok(self.depth.within(&outline, cited.symbol.as_deref()).or(cited.fingerprint))
            }
            Some(Err(Obstacle::OutOfTime)) => Err(Obstacle::OutOfTime),
            _ => Ok(cited.fingerprint),
        }
    }

    fn is_conflicted(&self, path: &str) -> bool {
        self.uncommitted(path).is_some_and(|file| file.conflicted)
    }

    fn is_committed(&self, path: &str) -> bool {
        self.head().is_some() && self.uncommitted(path).is_none()
    }

    pub(crate) fn uncommitted(&self, path: &str) -> Option<&pappra_tree::Uncommitted> {
        let all = self.outlines.tree.uncommitted();
        all.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &all[at])
    }

    pub(crate) fn head(&self) -> Option<ContentId> {
        self.outlines.tree.head()?.commit
    }
}
