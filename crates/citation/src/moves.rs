//! Follows a directory, a file or a definition that is no longer where it was.

use pappra_syntax::Language;
use pappra_syntax::outline::{Symbol, SymbolKind};
use pappra_tree::{Change, ChangeKind, File};

use crate::names::{last_part, owner};
use crate::{Cited, Judge, Obstacle, Verdict};

const SEARCHED_FILES: usize = 500;

/// A definition that its file did not have before.
struct NewSymbol<'a> {
    file: &'a File,
    symbol: Symbol,
    has_same_code: bool,
}

impl<'a> Judge<'a, '_> {
    /// A directory need only exist.
    pub(crate) fn directory_verdict(&self, cited: &Cited, dir: &str) -> Verdict {
        let tree = self.outlines.tree;
        let has_ignored_files =
            || tree.root.join(dir).read_dir().is_ok_and(|mut entries| entries.next().is_some());
        if !tree.files_below(dir).is_empty() || has_ignored_files() {
            return Verdict::Unchanged;
        }
        let new_place = |change: &'a Change| {
            let below = change.from.as_ref()?.strip_prefix(&cited.path)?;
            change.path.strip_suffix(below).filter(|dir| dir.ends_with('/'))
        };
        match self.changes.iter().find_map(new_place) {
            Some(path) => Verdict::Moved(Cited { path: path.into(), ..cited.clone() }),
            None if tree.cannot_read(dir) => Verdict::Unjudged(Obstacle::Unreadable),
            None => Verdict::Gone,
        }
    }

    pub(crate) fn renamed_file(&self, path: &str) -> Option<&'a File> {
        let change = self.changes.iter().find(|change| change.from.as_deref() == Some(path))?;
        self.outlines.tree.file(&change.path)
    }

    pub(crate) fn follow(&self, cited: &Cited) -> Result<Verdict, Obstacle> {
        match &cited.symbol {
            Some(name) => self.follow_symbol(cited, name),
            None => self.follow_file(cited),
        }
    }

    /// One that was reformatted as it moved shares no lines with what it was.
    fn follow_file(&self, cited: &Cited) -> Result<Verdict, Obstacle> {
        let then = self.earlier_fingerprint(cited)?;
        let is_like_it = |change: &&Change| {
            change.kind() == ChangeKind::Added
                && change.path.rsplit('.').next() == cited.path.rsplit('.').next()
        };
        let added = self.changes.iter().filter(is_like_it).take(SEARCHED_FILES);
        let files = added
            .filter_map(|change| self.outlines.tree.file(&change.path))
            .filter(|file| file.size > 0);
        let same: Vec<_> = files
            .map(|file| self.cite(file, None))
            .filter(|now| then.is_some() && now.fingerprint == then)
            .collect();
        Ok(<[_; 1]>::try_from(same).map_or(Verdict::Gone, |[now]| Verdict::Moved(now)))
    }

    fn follow_symbol(&self, cited: &Cited, name: &str) -> Result<Verdict, Obstacle> {
        let found = self.new_symbols(cited, name)?;
        let has_same_name = |new: &NewSymbol| last_part(&new.symbol.name) == last_part(name);
        // Short definitions are alike by chance, so they must have stayed in their place.
        let may_be_renamed = |new: &NewSymbol| {
            let has_stayed = new.file.path == cited.path && owner(&new.symbol.name) == owner(name);
            !new.symbol.is_trivial || has_stayed && new.symbol.kind != SymbolKind::Value
        };
        let likeliest_first: [&dyn Fn(&NewSymbol) -> bool; 4] = [
            &|new| new.has_same_code && new.symbol.name == name,
            &|new| new.has_same_code && has_same_name(new),
            &|new| new.symbol.name == name,
            &|new| new.has_same_code && may_be_renamed(new),
        ];
        for is_it in likeliest_first {
            let matching: Vec<_> = found.iter().filter(|new| is_it(new)).collect();
            let copies_of_one = matching.iter().all(|new| new.has_same_code && has_same_name(new));
            if let Some(new) = matching.first().filter(|_| matching.len() == 1 || copies_of_one) {
                let now = self.cite(new.file, Some(&new.symbol.name));
                return Ok(if new.has_same_code {
                    Verdict::Moved(now)
                } else {
                    Verdict::Changed(now)
                });
            }
        }
        Ok(Verdict::Gone)
    }

    /// Those with its name or its code, in its own file and in the others that changed.
    fn new_symbols(&self, cited: &Cited, name: &str) -> Result<Vec<NewSymbol<'a>>, Obstacle> {
        let tree = self.outlines.tree;
        let then = self.earlier_fingerprint(cited)?;
        let family = |path: &str| Language::of(path).map(Language::family);
        let others = self
            .changes
            .iter()
            .filter(|it| it.path != cited.path && family(&it.path) == family(&cited.path));
        let mut others: Vec<_> = others
            .filter_map(|it| Some((tree.file(&it.path)?, it.before.map(|version| version.id))))
            .collect();
        // New files first, then the nearest.
        let shared_length = |file: &File| {
            file.path.bytes().zip(cited.path.bytes()).take_while(|(a, b)| a == b).count()
        };
        others.sort_by_key(|(file, before)| {
            (before.is_some(), std::cmp::Reverse(shared_length(file)))
        });
        others.truncate(SEARCHED_FILES);
        self.outlines.prepare(others.iter().map(|(file, _)| (file.path.as_str(), file.id)));

        let own = tree.file(&cited.path).map(|file| (file, cited.content));
        let mut found = Vec::new();
        for (file, before) in own.into_iter().chain(others) {
            let outline = match self.outlines.of_file(file) {
                Err(Obstacle::Unreadable) => continue,
                outline => outline?,
            };
            for symbol in &outline.symbols {
                let has_same_code = then == Some(self.depth.of(symbol));
                let is_new = || {
                    before.is_none_or(|id| {
                        self.outlines
                            .of(&file.path, id)
                            .is_ok_and(|it| it.symbol(&symbol.name).is_none())
                    })
                };
                if (has_same_code || symbol.name == name) && is_new() {
                    found.push(NewSymbol { file, symbol: symbol.clone(), has_same_code });
                }
            }
        }
        // What was not compared may be where it went.
        self.outlines
            .check_time()
            .or_else(|late| if found.is_empty() { Err(late) } else { Ok(()) })?;
        Ok(found)
    }
}
