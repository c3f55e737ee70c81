//! Tells by a file's name whether it is something that people write.

use pappra_syntax::Language;

/// Of source code and documents, beside the languages that we parse.
const EXTENSIONS: &str = "\
    adoc asciidoc asm astro bash bat bzl cjs clj cljs cmake cr css cu dart elm erl ex exs fish \
    f90 fs gleam gql gradle graphql groovy hbs hrl hs htm html j2 jinja jl kt kts less lisp lua m \
    markdown md mdx mjs ml mli mm nim nix org php pl pm prisma proto ps1 pyi pyx r rkt rst s sass \
    scala scm scss sh sol sv svelte swift tex tf txt v vhd vue zig zsh";
const NAMES: &str = "\
    .dockerignore .editorconfig .gitattributes .gitignore .gitmodules build changelog codeowners \
    containerfile dockerfile gemfile justfile license makefile notice rakefile readme todo";
/// An editor's or a tool's copy is no work, even if one was once committed.
const BACKUP_EXTENSIONS: [&str; 7] = ["bak", "backup", "old", "orig", "save", "swp", "tmp"];

pub fn is_source_or_document(path: &str) -> bool {
    let has = |list: &str, wanted: &str| list.split(' ').any(|word| word == wanted);
    Language::of(path).is_some()
        || kind_of(path).is_some_and(|kind| match kind.strip_prefix("*.") {
            Some(extension) => has(EXTENSIONS, extension),
            None => has(NAMES, &kind),
        })
}

/// `*.py` for `src/a.PY`, or the name of a file that has no extension. A backup is of no kind.
pub fn kind_of(path: &str) -> Option<String> {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    match name.rsplit_once('.') {
        _ if name.ends_with(['~', '#']) => None,
        Some((_, extension)) if BACKUP_EXTENSIONS.contains(&extension) => None,
        Some((stem, extension)) if !stem.is_empty() => Some(format!("*.{extension}")),
        _ => Some(name),
    }
}
