//! The sites that use a definition, and those inside it.

use pappra_base::{Context, Result};
use pappra_syntax::{Expr, Flags, Kind, Language, Role, Site, WHOLE_MODULE};
use rustc_hash::{FxHashMap, FxHashSet};

use super::describe::ItemBuilder;
use super::symbols::with_targets;
use super::{AnswerDraft, Item, Query, QueryKind, Uncertainty};
use crate::index::filter::Key;
use crate::project::{FileId, Project, Symbol};
use crate::resolve::{Resolution, Resolver};

/// With more names than this, asking each file's filter costs more than decoding the file.
const MAX_FILTERED_NAMES: usize = 400;

pub struct Usage<'p> {
    pub file: FileId,
    pub site: &'p Site,
    pub target: Option<Symbol>,
    /// Why it is only possible.
    pub uncertainty: Option<Uncertainty>,
}

pub fn incoming(context: &Context, project: &Project, query: &Query) -> Result<AnswerDraft> {
    with_targets(project, query, |targets, draft| {
        let only_calls = query.kind == QueryKind::Callers;
        // Reading a property calls it.
        let takes_reads =
            !only_calls || targets.iter().any(|&it| project.def(it).kind == Kind::Property);
        let wanted = |site: &Site| {
            matches!(site.role, Role::Call(_))
                || (takes_reads && !(only_calls && site.role == Role::Import))
        };
        let mut usages = Search::new(&mut Resolver::new(project), &targets).run(context, wanted)?;
        let reads_property =
            |it: &Usage| it.target.is_none_or(|target| project.def(target).kind == Kind::Property);
        usages.retain(|usage| {
            !only_calls || matches!(usage.site.role, Role::Call(_)) || reads_property(usage)
        });
        Ok(fill(project, query, draft, usages))
    })
}

pub fn outgoing(project: &Project, query: &Query) -> Result<AnswerDraft> {
    with_targets(project, query, |mut targets, draft| {
        let mut resolver = Resolver::new(project);
        let mut usages = Vec::new();
        targets.sort_unstable();
        for group in targets.chunk_by(|a, b| a.file == b.file) {
            let file = group[0].file;
            let facts = project.facts(group[0].file);
            let is_inside = |site: &&Site| {
                let around = super::describe::enclosing(project, file, site).def;
                facts.outward(around).any(|def| group.contains(&Symbol { file, def }))
            };
            for site in facts
                .sites
                .iter()
                .filter(|site| matches!(site.role, Role::Call(_)))
                .filter(is_inside)
            {
                let name = facts.last_name(site.expr).map_or("", |name| facts.name(name));
                let (target, uncertainty) = match resolver.meaning(file, site) {
                    Resolution::Resolved(symbols) => (
                        symbols
                            .iter()
                            .find(|it| project.facts(it.file).is_symbol(it.def))
                            .or(symbols.first())
                            .copied(),
                        None,
                    ),
                    Resolution::Ambiguous(symbols) => {
                        (symbols.first().copied(), Some(Uncertainty::Overload))
                    }
                    Resolution::Unknown if resolver.is_defined(name, project.language(file)) => {
                        (None, Some(Uncertainty::UnknownReceiver))
                    }
                    _ => continue,
                };
                usages.push(Usage { file, site, target, uncertainty });
            }
        }
        Ok(fill(project, query, draft, usages))
    })
}

fn fill(
    project: &Project,
    query: &Query,
    mut draft: AnswerDraft,
    usages: Vec<Usage>,
) -> AnswerDraft {
    let (resolved, mut possible): (Vec<_>, Vec<_>) =
        usages.into_iter().partition(|it| it.uncertainty.is_none());
    possible.sort_by_key(|it| it.target.is_none());
    draft.total = resolved.len();
    draft.possible_total = possible.len();
    let mut item_builder = ItemBuilder::new(project);
    draft.items =
        resolved.iter().take(query.limit).map(|it| it.describe(&mut item_builder)).collect();
    draft.possible =
        possible.iter().take(query.limit).map(|it| it.describe(&mut item_builder)).collect();
    draft
}

/// A variable can be given another object's method at any time.
fn is_member_of_class(project: &Project, symbol: Symbol) -> bool {
    project.def(project.parent(symbol)).kind.has_members()
        && project.def(project.parent(symbol)).kind != Kind::Object
}

impl Usage<'_> {
    pub fn describe(&self, item_builder: &mut ItemBuilder) -> Item {
        Item { reason: self.uncertainty, ..item_builder.site(self.file, self.site, self.target) }
    }
}

/// Finds the sites that lead to some targets, under any name that they are known by.
pub struct Search<'r, 'p> {
    resolver: &'r mut Resolver<'p>,
    /// Every declaration of a target, and the target that it stands for.
    targets: FxHashMap<Symbol, Symbol>,
    /// What the targets override, and the target that a call of it may reach.
    bases: FxHashMap<Symbol, Symbol>,
    /// The variables that hold a target. They are among `targets` too.
    variables: FxHashMap<Symbol, Symbol>,
    /// The targets' own names, and whether a bare name and a member could mean one.
    own_names: FxHashMap<(&'p str, Language), [bool; 2]>,
    names: FxHashSet<&'p str>,
    files: FxHashSet<FileId>,
}

impl<'r, 'p> Search<'r, 'p> {
    pub fn new(resolver: &'r mut Resolver<'p>, targets: &[Symbol]) -> Self {
        let project = resolver.project;
        let mut search = Self {
            resolver,
            targets: Default::default(),
            bases: Default::default(),
            variables: Default::default(),
            own_names: Default::default(),
            names: Default::default(),
            files: Default::default(),
        };
        for &target in targets {
            let def = project.def(target);
            let name = project.name(target);
            let language = project.language(target.file);
            let alike = project.unit(target.file).named(def.parent, name).map(|it| target.with(it));
            // A property's getter and setter are one; so are a function and its overloads.
            let is_same = |candidate: &Symbol| {
                project.def(*candidate).flags.has(Flags::REPEAT)
                    && project.def(*candidate).kind == def.kind
            };
            search.targets.extend(alike.filter(is_same).map(|it| (it, target)));
            search.targets.insert(target, target);
            search
                .bases
                .extend(search.resolver.overridden(target).into_iter().map(|base| (base, target)));
            search.names.insert(name);
            search.files.insert(target.file);
            let is_member = project.def(project.parent(target)).kind.has_members();
            let is_local = !is_member && super::describe::is_local(project, target);
            let forms = search.own_names.entry((name, language)).or_default();
            forms[0] |= !is_local && (!is_member || !language.is_fully_modelled());
            forms[1] |= !is_local;
            if def.kind == Kind::Constructor || name == "__init__" {
                search.names.insert(project.name(project.parent(target)));
            }
        }
        search
    }

    /// In the order of paths and lines.
    pub fn run(
        mut self,
        context: &Context,
        wanted: impl Fn(&Site) -> bool,
    ) -> Result<Vec<Usage<'p>>> {
        let project = self.resolver.project;
        let mut usages = Vec::new();
        for file in self.candidates(context)? {
            context.check()?;
            let facts = project.facts(file);
            let language = project.language(file);
            let is_candidate: Vec<_> =
                facts.names().map(|(_, name)| self.names.contains(name)).collect();
            for site in facts.sites.iter().filter(|site| wanted(site)) {
                let Some(name) =
                    facts.last_name(site.expr).filter(|name| is_candidate[name.index()])
                else {
                    continue;
                };
                let among = |known: &FxHashMap<Symbol, Symbol>, symbols: &[Symbol]| {
                    symbols.iter().find_map(|it| known.get(it)).copied()
                };
                let is_member = matches!(facts.expr(site.expr), Expr::Member(..));
                let (target, uncertainty) = match self.resolver.meaning(file, site) {
                    Resolution::Resolved(symbols) => {
                        match (among(&self.targets, &symbols), among(&self.bases, &symbols)) {
                            (Some(target), _) => {
                                let is_held =
                                    site.is_indirect || among(&self.variables, &symbols).is_some();
                                (
                                    Some(target),
                                    (is_held && is_member_of_class(project, target))
                                        .then_some(Uncertainty::Variable),
                                )
                            }
                            (_, Some(target)) if self.resolver.may_dispatch(file, site, target) => {
                                (Some(target), Some(Uncertainty::Dispatch))
                            }
                            _ => continue,
                        }
                    }
                    Resolution::Ambiguous(symbols) if among(&self.targets, &symbols).is_some() => {
                        (among(&self.targets, &symbols), Some(Uncertainty::Overload))
                    }
                    Resolution::Unknown
                        if self
                            .own_names
                            .get(&(facts.name(name), language))
                            .is_some_and(|forms| forms[usize::from(is_member)]) =>
                    {
                        (None, Some(Uncertainty::UnknownReceiver))
                    }
                    _ => continue,
                };
                usages.push(Usage { file, site, target, uncertainty });
            }
        }
        Ok(usages)
    }

    /// The files that use any of the names, which grow as aliases and subclasses turn up.
    fn candidates(&mut self, context: &Context) -> Result<Vec<FileId>> {
        let project = self.resolver.project;
        let languages: FxHashSet<_> =
            self.files.iter().map(|&file| project.language(file)).collect();
        let has_constructors =
            self.targets.keys().any(|&it| project.def(it).kind == Kind::Constructor);
        let mut fresh: FxHashSet<_> = self.names.clone();
        while !fresh.is_empty() {
            let keys: Vec<_> = fresh.iter().map(|name| Key::mentions(name)).collect();
            let may_use = |file| {
                keys.len() > MAX_FILTERED_NAMES
                    || keys.iter().any(|&key| project.may_have(file, key))
            };
            let is_first = fresh.len() == self.names.len();
            let files = project.files().filter(|&file| languages.contains(&project.language(file)));
            let files: Vec<_> = files
                .filter(|&file| may_use(file) || (is_first && self.files.contains(&file)))
                .collect();
            project.preload(&files);
            let mut aliases = FxHashSet::default();
            for &file in &files {
                context.check()?;
                self.find_aliases(file, &fresh, has_constructors, &mut aliases);
            }
            self.files.extend(files);
            self.names.extend(&aliases);
            fresh = aliases;
        }
        let mut files: Vec<_> = self.files.iter().copied().collect();
        files.sort_unstable();
        Ok(files)
    }

    fn find_aliases(
        &mut self,
        file: FileId,
        fresh: &FxHashSet<&str>,
        has_constructors: bool,
        aliases: &mut FxHashSet<&'p str>,
    ) {
        let project = self.resolver.project;
        let facts = self.resolver.project.facts(file);
        let is_fresh = |expr| match facts.expr(expr) {
            // A default import may be of `module.exports`, and so may a whole module.
            Expr::Module(_) => fresh.contains(WHOLE_MODULE),
            Expr::Instance(class, _) => {
                facts.last_name(class).is_some_and(|name| fresh.contains(facts.name(name)))
            }
            _ => facts.last_name(expr).is_some_and(|name| fresh.contains(facts.name(name))),
        };
        for symbol in facts.def_ids().map(|def| Symbol { file, def }) {
            let def = project.def(symbol);
            let is_alias = def.kind == Kind::Import && is_fresh(def.value);
            let is_heir = has_constructors
                && def.kind == Kind::Class
                && facts.list(def.list).iter().any(|&base| is_fresh(base));
            let is_variable =
                matches!(def.kind, Kind::Variable | Kind::Constant) && facts.is_symbol(symbol.def);
            if is_variable && facts.last_name(def.value).is_some() && is_fresh(def.value) {
                let held = self
                    .resolver
                    .held_by(symbol)
                    .iter()
                    .find_map(|it| self.targets.get(it).copied());
                if let Some(target) = held.filter(|&it| project.def(it).kind.is_function()) {
                    self.targets.entry(symbol).or_insert(target);
                    self.variables.insert(symbol, target);
                    aliases.extend(
                        Some(project.name(symbol)).filter(|name| !self.names.contains(name)),
                    );
                }
            }
            if !(is_alias || is_heir) || self.names.contains(project.name(symbol)) {
                continue;
            }
            let mut meant = if is_alias {
                self.resolver.imported(symbol)
            } else {
                [symbol].into_iter().collect()
            };
            if let Some(&class) =
                meant.first().filter(|&&it| has_constructors && project.def(it).kind.is_class())
            {
                meant.extend(self.resolver.constructors(class, None));
            }
            if meant.iter().any(|it| self.targets.contains_key(it)) {
                aliases.insert(project.name(symbol));
                aliases.extend(Some("default").filter(|name| {
                    project.name(symbol) == WHOLE_MODULE && !self.names.contains(name)
                }));
            }
        }
    }
}
