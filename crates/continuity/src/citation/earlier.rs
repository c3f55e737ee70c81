//! Finds what a note rests on where that was not settled when it was written.
//!
//! beta.10 looked nothing up, and 0.2.0 only paths. A name may also have been defined since.

use std::collections::HashSet;

use pappra_citation::{Cited, DefinitionTable, last_part};
use pappra_syntax::{Language, cite};
use pappra_tree::{Change, ContentId};

use super::naming::{loose_names, most_specific};
use super::{Citation, Citations, only};
use crate::note::CurrentNote;

/// How many changed files are searched for a name that was never looked up, and for one that was not found.
const FILES_FOR_UNSEARCHED_NAMES: usize = 1000;
const FILES_FOR_LATER_NAMES: usize = 50;

impl Citations<'_, '_> {
    /// For each note, what it rests on.
    pub(super) fn resting_on(&self, notes: &[&CurrentNote]) -> Vec<Vec<Citation>> {
        let mut all: Vec<_> = notes.iter().map(|live| self.by_path(live)).collect();
        if self.changes.is_empty() {
            return all;
        }
        let loose = notes.iter().zip(&all).map(|(live, cites)| {
            let mut names = loose_names(&live.note.text, cites);
            names.retain(|name| live.note.ambiguous.iter().flatten().all(|known| known != name));
            names
        });
        let loose: Vec<_> = loose.collect();
        let was_unsearched = notes
            .iter()
            .zip(&loose)
            .any(|(live, names)| live.note.ambiguous.is_none() && !names.is_empty());
        let limit = if was_unsearched { FILES_FOR_UNSEARCHED_NAMES } else { FILES_FOR_LATER_NAMES };
        let table = self.earlier_definitions(&loose.concat(), limit);

        for ((live, names), cites) in notes.iter().zip(loose).zip(&mut all) {
            let found = names
                .iter()
                .filter_map(|name| only(self.meanings(&table, name, &live.note.text).into_iter()));
            let found: Vec<_> = found
                .filter_map(|definition| {
                    let (repository, _) = self.present.trees().nth(definition.repository)?;
                    let change = self
                        .changes
                        .of(&repository.id)
                        .find(|it| it.earlier_path() == definition.path)?;
                    let file = self.as_it_was(&repository.id, change)?;
                    Some(Citation { symbol: Some(definition.name.clone()), ..file })
                })
                .collect();
            if !found.is_empty() {
                *cites = most_specific([std::mem::take(cites), found].concat());
            }
        }
        all
    }

    fn by_path(&self, live: &CurrentNote) -> Vec<Citation> {
        let text = &live.note.text;
        let Some(stored) = &live.note.cites else { return self.paths_at_checkpoint(text) };
        let is_coarse = |cite: &Citation| cite.fingerprint.is_none() && cite.symbol.is_none();
        if !stored.iter().any(is_coarse) {
            return stored.clone();
        }
        let finer = stored.iter().cloned().flat_map(|cite| match is_coarse(&cite) {
            true => self.narrow(text, cite, true),
            false => vec![cite],
        });
        most_specific(finer.collect())
    }

    fn paths_at_checkpoint(&self, text: &str) -> Vec<Citation> {
        let mut cites = self.named_by_path(text);
        cites.retain(|cite| {
            self.changes.of(&cite.repository).all(|change| change.path != cite.path)
        });
        for mention in cite::paths(text) {
            let all = self.present.trees().flat_map(|(repository, _)| {
                self.changes.of(&repository.id).map(move |change| (repository, change))
            });
            let named = all.filter(|(repository, change)| {
                format!("/{}", repository.shown_path(change.earlier_path()))
                    .ends_with(&format!("/{mention}"))
            });
            let file =
                only(named).and_then(|(repository, change)| self.as_it_was(&repository.id, change));
            cites.extend(file.into_iter().flat_map(|file| self.narrow(text, file, true)));
        }
        cites
    }

    /// Those of these names that the changed files had at the checkpoint.
    fn earlier_definitions(&self, names: &[&str], file_limit: usize) -> DefinitionTable {
        let mut table = DefinitionTable::default();
        let wanted: HashSet<_> = names.iter().map(|name| last_part(name)).collect();
        for (at, (repository, tree)) in self.present.trees().enumerate() {
            let Some(judge) = self.judge(&repository.id).filter(|_| !wanted.is_empty()) else {
                continue;
            };
            let sources =
                judge.changes.iter().filter(|change| Language::of(change.earlier_path()).is_some());
            let earlier: Vec<(&str, ContentId)> = sources
                .filter_map(|it| Some((it.earlier_path(), it.before?.id)))
                .take(file_limit)
                .collect();
            judge.outlines.prepare(earlier.iter().copied());
            for (path, id) in earlier {
                if let Ok(outline) = judge.outlines.of(path, id) {
                    table.add(at, &repository.shown_path(""), tree, path, &outline, |name| {
                        wanted.contains(name)
                    });
                }
            }
        }
        table
    }

    fn as_it_was(&self, repository: &pappra_base::Id, change: &Change) -> Option<Citation> {
        let cited = Cited {
            path: change.earlier_path().into(),
            symbol: None,
            content: Some(change.before?.id),
            fingerprint: None,
            commit: self
                .changes
                .baseline
                .iter()
                .find(|state| state.repo_id == *repository)
                .and_then(|state| state.head),
        };
        Some(Citation::new(repository, cited))
    }
}
