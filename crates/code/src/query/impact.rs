//! What depends on a symbol, a file or the uncommitted changes, step by step.

use pappra_base::{Context, Error, Result};
use pappra_syntax::{DefId, Definition, Flags, Kind, Language, MAX_SOURCE_BYTES, Role};
use pappra_tree::{Git, GitState};
use rustc_hash::FxHashSet;

use super::describe::{Describer, enclosing, is_local, is_test_code, is_test_path};
use super::symbols::{in_file, listing, with_targets};
use super::usages::{Search, Usage};
use super::{Draft, Item, Query};
use crate::index::filter::Key;
use crate::project::{FileId, Project, Symbol};
use crate::resolve::{Meaning, Resolver};

pub fn impact(context: &Context, project: &Project, query: &Query) -> Result<Draft> {
    if query.text.is_empty() {
        let (seeds, removed) = changed(context, project)?;
        return spread(context, project, query, listing(project, &seeds, query), &seeds, &removed);
    }
    if let Some(file) = project.find(&query.text) {
        let seeds = [Symbol::of_file(file)];
        return spread(context, project, query, listing(project, &seeds, query), &seeds, &[]);
    }
    with_targets(project, query, |seeds, draft| spread(context, project, query, draft, &seeds, &[]))
}

fn spread(
    context: &Context,
    project: &Project,
    query: &Query,
    mut draft: Draft,
    seeds: &[Symbol],
    removed: &[String],
) -> Result<Draft> {
    let mut resolver = Resolver::new(project);
    // A change to a class or a file is a change to all in it.
    let inside = |seed: Symbol| {
        in_file(project, seed.file)
            .filter(move |it| project.facts(it.file).outward(it.def).any(|def| def == seed.def))
    };
    let mut frontier: Vec<_> = seeds.iter().flat_map(|&seed| inside(seed)).collect();
    let mut seen: FxHashSet<_> = frontier.iter().chain(seeds).copied().collect();
    let changed_tests = frontier.iter().filter(|&&it| is_test(project, it));
    let mut tests: Vec<_> = changed_tests.map(|&it| (it, 0)).collect();
    let (mut dependents, mut possible) = (Vec::new(), uses_of_removed(&mut resolver, removed));
    let mut reached = importers(&mut resolver, seeds);
    for depth in 1.. {
        for usage in
            Search::new(&mut resolver, &frontier).run(context, |site| site.role != Role::Import)?
        {
            match usage.doubt {
                None | Some("dispatch" | "overload" | "variable") => {
                    reached.push(enclosing(project, usage.file, usage.site))
                }
                // Further out, names alone would match most of the repository.
                _ if depth == 1 => possible.push(usage),
                _ => {}
            }
        }
        frontier.clear();
        while let Some(symbol) = reached.pop() {
            if seen.insert(symbol) {
                frontier.push(symbol);
                // A function hands its inner functions on without always naming them.
                let facts = project.facts(symbol.file);
                let around = facts
                    .outward(symbol.def)
                    .skip(1)
                    .find(|&def| facts.is_symbol(def) && facts.def(def).kind.is_function());
                reached.extend(around.map(|def| symbol.with(def)));
            }
        }
        frontier.sort_by_cached_key(|&it| (is_test_code(project, it), it));
        dependents.extend(frontier.iter().map(|&it| (it, depth)));
        tests.extend(frontier.iter().filter(|&&it| is_test(project, it)).map(|&it| (it, depth)));
        frontier.retain(|it| it.def != DefId::FILE);
        if frontier.is_empty() {
            break;
        }
    }
    let mut describer = Describer::new(project);
    let mut list = |all: &[(Symbol, u32)]| {
        all.iter()
            .take(query.limit)
            .map(|&(it, depth)| Item { depth: Some(depth), ..describer.symbol(it) })
            .collect()
    };
    (draft.items, draft.tests) = (list(&dependents), list(&tests));
    draft.possible =
        possible.iter().take(query.limit).map(|it| it.describe(&mut describer)).collect();
    (draft.total, draft.tests_total, draft.possible_total) =
        (dependents.len(), tests.len(), possible.len());
    if seeds.is_empty() && removed.is_empty() {
        draft.reasons.push("no source file has uncommitted changes".into());
    }
    Ok(draft)
}

/// A test function, or a test file whose tests have no names, as in JavaScript.
fn is_test(project: &Project, symbol: Symbol) -> bool {
    let (def, in_test_file) = (project.def(symbol), is_test_path(project.path(symbol.file)));
    let is_named_so = || {
        ["test", "Test", "Benchmark", "Example", "Fuzz"]
            .iter()
            .any(|start| project.name(symbol).starts_with(start))
    };
    match def.kind {
        Kind::File => in_test_file,
        kind => {
            kind.is_function()
                && (def.flags.has(Flags::TEST)
                    || (in_test_file && is_named_so() && !is_local(project, symbol)))
        }
    }
}

/// The files that import one of the seeds that are whole files.
fn importers(resolver: &mut Resolver, seeds: &[Symbol]) -> Vec<Symbol> {
    let project = resolver.project;
    let wanted: FxHashSet<_> =
        seeds.iter().filter(|it| it.def == DefId::FILE).map(|it| it.file).collect();
    let languages: FxHashSet<_> = wanted.iter().map(|&file| project.language(file)).collect();
    let mut files: Vec<_> =
        project.files().filter(|&file| languages.contains(&project.language(file))).collect();
    project.preload(&files);
    files.retain(|&file| {
        let mut imports = project
            .facts(file)
            .def_ids()
            .map(|def| Symbol { file, def })
            .filter(|&it| project.def(it).kind == Kind::Import);
        imports.any(|import| resolver.imported_file(import).is_some_and(|it| wanted.contains(&it)))
    });
    files.into_iter().map(Symbol::of_file).collect()
}

/// What was removed can no longer be resolved, so its name is all there is to go by.
fn uses_of_removed<'p>(resolver: &mut Resolver<'p>, names: &[String]) -> Vec<Usage<'p>> {
    let (project, mut usages) = (resolver.project, Vec::new());
    for name in names {
        for file in project.with_key(Key::mentions(name)) {
            let facts = project.facts(file);
            for site in facts
                .sites
                .iter()
                .filter(|site| facts.last_name(site.expr).is_some_and(|it| facts.name(it) == name))
            {
                let is_bare = matches!(facts.expr(site.expr), pappra_syntax::Expr::Name(..));
                match resolver.meaning(file, site) {
                    Meaning::Resolved(_) | Meaning::Ambiguous(_) => {}
                    Meaning::Outside if !is_bare && site.role != Role::Import => {}
                    _ => usages.push(Usage { file, site, target: None, doubt: Some("removed") }),
                }
            }
        }
    }
    usages
}

/// The symbols whose text differs from HEAD's, and the names of those that are gone.
fn changed(context: &Context, project: &Project) -> Result<(Vec<Symbol>, Vec<String>)> {
    let git = Git::open(context, &project.tree.root)
        .filter(|_| matches!(project.tree.git, GitState::Known(_)));
    let git = git.ok_or_else(|| {
        Error::unavailable("git_unavailable", "there is no readable Git history to compare with")
            .hint("name a symbol or a file as the query")
    })?;
    let (mut seeds, mut removed) = (Vec::new(), Vec::new());
    for change in project
        .tree
        .uncommitted()
        .iter()
        .filter(|it| it.head != it.disk && Language::of(&it.path).is_some())
    {
        context.check()?;
        let committed = change.head.and_then(|version| git.blob(version.id, MAX_SOURCE_BYTES));
        let before = committed
            .and_then(|bytes| pappra_syntax::definitions(&change.path, &bytes))
            .unwrap_or_default();
        let present = project.text(&change.path);
        let now = present
            .and_then(|text| pappra_syntax::definitions(&change.path, text.as_bytes()))
            .unwrap_or_default();
        let kept: FxHashSet<_> = now.iter().map(|it| &it.qualified_name).collect();
        let gone: Vec<_> = before
            .iter()
            .filter(|it| !kept.contains(&it.qualified_name))
            .map(|it| it.name.clone())
            .collect();
        if let Some(file) = project.find(&change.path) {
            let edited = edited(project, file, &before, &now);
            // Something outside every symbol changed, such as an import.
            seeds.extend(if edited.is_empty() && gone.is_empty() {
                vec![Symbol::of_file(file)]
            } else {
                edited
            });
        }
        removed.extend(gone);
    }
    removed.sort_unstable();
    removed.dedup();
    Ok((seeds, removed))
}

/// Without the classes that differ only because a member does.
fn edited(
    project: &Project,
    file: FileId,
    before: &[Definition],
    now: &[Definition],
) -> Vec<Symbol> {
    let known: FxHashSet<_> = before.iter().map(|it| (&it.qualified_name, it.digest)).collect();
    let differing = in_file(project, file)
        .zip(now)
        .filter(|(_, it)| !known.contains(&(&it.qualified_name, it.digest)));
    let mut edited: Vec<_> = differing.map(|(symbol, _)| symbol).collect();
    let parents: FxHashSet<_> = edited.iter().map(|&it| project.parent(it)).collect();
    edited.retain(|it| project.def(*it).kind.is_function() || !parents.contains(it));
    edited
}
