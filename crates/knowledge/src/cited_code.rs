//! The code that documents cite, by the paths that they use for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use pappra_base::{Code, Context};
use pappra_citation::{Cited, Depth, Judge, Outlines, Verdict, last_part};
use pappra_tree::{Change, ContentId, Git, pair_edited_renames};

use crate::Knowledge;
use crate::check::StaleReason;
use crate::document_files::DocumentFiles;

type Changes = Arc<Vec<Change>>;

pub struct CitedCode<'a> {
    context: &'a Context,
    /// Each with what its paths start with, the innermost first.
    pub repositories: Vec<(&'a str, Outlines<'a>)>,
    /// By repository and commit.
    changes: Mutex<HashMap<(usize, ContentId), Changes>>,
}

impl<'a> CitedCode<'a> {
    pub fn new(knowledge: &Knowledge<'a>, document_files: &'a DocumentFiles) -> Self {
        let cache_dir = knowledge.workspace.cache_dir();
        let repositories = document_files.trees().iter().map(|(prefix, tree)| {
            (prefix.as_str(), Outlines::new(knowledge.context, tree, cache_dir.clone()))
        });
        Self {
            context: knowledge.context,
            repositories: repositories.collect(),
            changes: Mutex::default(),
        }
    }

    /// The file or the definition as it is now. Its path is the one within its repository.
    pub fn cite(&self, path: &str, symbol: Option<&str>) -> Option<Cited> {
        let (at, inner) = self.locate(path)?;
        let judge = self.judge(at, &[]);
        Some(judge.cite(judge.outlines.tree.file(inner)?, symbol))
    }

    /// Why a document that rests on this is outdated, if it is.
    pub fn reason(&self, cited: &Cited) -> Option<StaleReason> {
        let Cited { path, symbol, .. } = cited;
        let (at, inner) = self.locate(path)?;
        let within = Cited { path: inner.into(), ..cited.clone() };
        let mut verdict = self.judge(at, &[]).verdict(&within);
        // Listing the changes is slow, and only what is gone needs them.
        if verdict == Verdict::Gone
            && let Some(commit) = cited.commit
        {
            verdict = self.judge(at, &self.changes_since(at, commit)).verdict(&within);
        }
        let subject = symbol.as_ref().map_or(path.clone(), |symbol| format!("{symbol} in {path}"));
        let (changed, missing) = match symbol {
            Some(_) => (Code::SymbolChanged, Code::SymbolMissing),
            None => (Code::SourceChanged, Code::SourceMissing),
        };
        let difference = |now| self.judge(at, &[]).difference(&within, now);
        let shown = |now: &Cited| format!("{}{}", self.repositories[at].0, now.path);
        let (code, what) = match &verdict {
            Verdict::Unchanged => return None,
            Verdict::Moved(now) => match symbol.as_deref().zip(now.symbol.as_deref()) {
                Some((old, new)) if last_part(old) == last_part(new) => return None,
                Some((_, new)) => (missing, format!("is now {new} in {}", shown(now))),
                None => (missing, format!("is now {}", shown(now))),
            },
            Verdict::Changed(now) if symbol.is_none() && now.path != inner => {
                (missing, format!("is now {}", shown(now)))
            }
            Verdict::Changed(now) => (changed, difference(Some(now)).words()),
            Verdict::Gone => (missing, format!("is gone{}", difference(None).when_removed())),
            Verdict::Unjudged(obstacle) => {
                let message = format!("it cites {path}, which {}", obstacle.words());
                return Some(StaleReason::new(Code::SourceUnknown, message));
            }
        };
        Some(StaleReason::new(code, format!("it cites {subject}, which {what}")))
    }

    /// Empty if the commit is not here.
    pub fn changes_since(&self, repository: usize, commit: ContentId) -> Changes {
        let outlines = &self.repositories[repository].1;
        let list = || {
            let before = Git::open(self.context, &outlines.tree.root)?.files_of(commit).ok()?;
            let mut changes = outlines.tree.changes_from(before);
            pair_edited_renames(&mut changes, |change| {
                outlines.read(&change.path, change.before.or(change.after)?.id)
            });
            Some(changes)
        };
        let mut known = self.changes.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .entry((repository, commit))
            .or_insert_with(|| list().unwrap_or_default().into())
            .clone()
    }

    /// The innermost repository that holds a path, and the path within it.
    pub fn locate<'p>(&self, path: &'p str) -> Option<(usize, &'p str)> {
        let mut prefixes = self.repositories.iter().map(|(prefix, _)| prefix).enumerate();
        prefixes.find_map(|(at, prefix)| Some((at, path.strip_prefix(prefix)?)))
    }

    fn judge<'j>(&'j self, repository: usize, changes: &'j [Change]) -> Judge<'j, 'a> {
        Judge { outlines: &self.repositories[repository].1, changes, depth: Depth::Interface }
    }
}
