//! Which symbols are tests, and which tests a framework runs other code for.

use pappra_base::names::is_test_path;
use pappra_syntax::{Flags, Kind, Language};

use crate::modules::parent;
use crate::project::{Project, Symbol};
use crate::query::describe::{is_local, is_test_code};
use crate::query::symbols::in_file;

/// A test function, or a test file whose tests have no names, as in JavaScript.
pub fn is_test(project: &Project, symbol: Symbol) -> bool {
    let def = project.def(symbol);
    let in_test_file = is_test_path(project.path(symbol.file));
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

/// What depends on a symbol without naming it. A `setUp` method gives its class, which others may inherit from.
pub fn prepared_by(project: &Project, symbol: Symbol) -> Vec<Symbol> {
    let tests_in = |scope: Symbol| {
        let facts = project.facts(scope.file);
        let is_inside = move |it: &Symbol| facts.outward(it.def).any(|def| def == scope.def);
        in_file(project, scope.file).filter(move |it| is_inside(it) && is_test(project, *it))
    };
    let name = project.name(symbol);
    let kind = project.def(symbol).kind;
    if project.language(symbol.file) == Language::Go
        && kind == Kind::Function
        && matches!(name, "init" | "TestMain")
    {
        let dir = parent(project.path(symbol.file));
        let package = project.below(dir).filter(|&file| parent(project.path(file)) == dir);
        return package.map(Symbol::of_file).flat_map(tests_in).collect();
    }
    if !is_test_code(project, symbol) {
        return Vec::new();
    }
    let name = name.replace('_', "").to_lowercase();
    let stage = ["setup", "teardown", "asyncsetup", "asyncteardown"]
        .iter()
        .find_map(|it| name.strip_prefix(it));
    match (kind, stage) {
        (Kind::Class, _) => tests_in(symbol).collect(),
        (Kind::Method, Some("" | "class" | "method" | "testdata")) => vec![project.parent(symbol)],
        (Kind::Function, Some("module" | "function")) => tests_in(project.parent(symbol)).collect(),
        _ => Vec::new(),
    }
}
