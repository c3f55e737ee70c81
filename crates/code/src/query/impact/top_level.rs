//! Code outside every symbol, which runs when its file is loaded.

use pappra_syntax::{DefId, Expr, Flags, Kind, Language, Role};

use super::imports::imports_in;
use crate::project::{FileId, Project, Symbol};
use crate::query::describe::enclosing;
use crate::query::usages::Usage;

/// The variables whose methods it calls, as `app.use(…)` does.
pub fn receivers(project: &Project, file: FileId) -> Vec<Symbol> {
    let unit = project.unit(file);
    let facts = project.facts(file);
    let calls = facts.sites.iter().filter(|site| {
        matches!(site.role, Role::Call(_)) && enclosing(project, file, site).def == DefId::FILE
    });
    let named = calls.filter_map(|site| {
        let Expr::Member(of, ..) = facts.expr(site.expr) else { return None };
        let Expr::Name(_, name, _) = facts.expr(of) else { return None };
        unit.named(DefId::FILE, facts.name(name)).next()
    });
    let variables =
        named.filter(|&def| matches!(facts.def(def).kind, Kind::Variable | Kind::Constant));
    variables.map(|def| Symbol { file, def }).collect()
}

/// As `export default name` and `module.exports = { name }` do. The users of such a name are found by it.
pub fn only_exports(project: &Project, usage: &Usage) -> bool {
    let facts = project.facts(usage.file);
    let imports = || imports_in(project, usage.file).map(|it| project.def(it));
    let exports = || imports().filter(|def| def.flags.has(Flags::EXPORT));
    imports().filter(|def| def.value == usage.site.expr && def.last_line == usage.site.line).any(
        |def| {
            def.flags.has(Flags::EXPORT)
                || exports().any(|it| facts.expr(it.value) == Expr::This(def.parent))
        },
    )
}

/// Whether it lies under Python's `if __name__ == "__main__"`, which an import does not run.
pub fn needs_main(project: &Project, usage: &Usage) -> bool {
    let text = (project.language(usage.file) == Language::Python)
        .then(|| project.text(project.path(usage.file)))
        .flatten()
        .unwrap_or_default();
    let statements = text
        .lines()
        .take(usage.site.line as usize)
        .filter(|line| line.starts_with(char::is_alphabetic));
    statements.last().is_some_and(|line| line.starts_with("if __name__"))
}
