//! Finds the commands that test or lint a repository, from its build files.

use std::path::Path;

use pappra_base::{Diagnostic, Id, files, json, limits, text};
use schemars::JsonSchema;
use serde::Serialize;

const CHECK_NAMES: [&str; 6] = ["test", "lint", "typecheck", "check", "verify", "validate"];
const USUAL_NAMES: [&str; 3] = ["test", "lint", "typecheck"];

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValidationCandidate {
    /// `<tool>:<repository>:<name>`, as in `package-script:web:test`.
    pub id: String,
    pub repository_id: Id,
    pub executable: String,
    pub args: Vec<String>,
    /// Whether `--yes` picks it.
    pub recommended: bool,
    #[serde(skip)]
    pub tool: &'static str,
    #[serde(skip)]
    pub name: String,
}

pub fn validation_candidates(
    repository: &Id,
    dir: &Path,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<ValidationCandidate> {
    let mut finder = Finder { repository, dir, found: Vec::new() };
    // A Make or just recipe usually wraps the tool of the same name, so those are looked at first.
    finder.package_scripts(diagnostics);
    finder.recipes("make", &["GNUmakefile", "makefile", "Makefile"]);
    finder.recipes("just", &["justfile", "Justfile", ".justfile"]);
    if finder.has("Cargo.toml") {
        finder.add("cargo", "test", &["cargo", "test"], true);
        finder.add("cargo", "clippy", &["cargo", "clippy"], false);
        finder.add("cargo", "check", &["cargo", "check"], false);
    }
    if finder.has("go.mod") {
        finder.add("go", "test", &["go", "test", "./..."], true);
        finder.add("go", "vet", &["go", "vet", "./..."], true);
    }
    finder.python();
    finder.found
}

struct Finder<'a> {
    repository: &'a Id,
    dir: &'a Path,
    found: Vec<ValidationCandidate>,
}

impl Finder<'_> {
    fn package_scripts(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        let path = self.dir.join("package.json");
        let source = path.display().to_string();
        let read = files::read(&path, limits::JSON_BYTES)
            .and_then(|bytes| bytes.map(|bytes| json::parse(&bytes, &source)).transpose());
        let Some(manifest) =
            read.map_err(|error| diagnostics.push(error.into_warning(&source))).ok().flatten()
        else {
            return;
        };

        let declared = manifest["packageManager"].as_str().and_then(|pin| pin.split('@').next());
        let declared =
            ["npm", "pnpm", "yarn", "bun"].into_iter().find(|name| Some(*name) == declared);
        let lock_files = [
            ("pnpm-lock.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
        ];
        let manager = declared
            .or(lock_files.iter().find(|(file, _)| self.has(file)).map(|(_, name)| *name))
            .unwrap_or("npm");

        for (name, script) in manifest["scripts"].as_object().into_iter().flatten() {
            let is_placeholder =
                script.as_str().is_some_and(|script| script.contains("Error: no test specified"));
            if CHECK_NAMES.contains(&name.split(':').next().unwrap_or_default()) {
                self.add(
                    "package-script",
                    name,
                    &[manager, "run", name],
                    USUAL_NAMES.contains(&name.as_str()) && !is_placeholder,
                );
            }
        }
    }

    /// Make's rules and just's recipes both start a line with their names, before a colon.
    fn recipes(&mut self, tool: &'static str, file_names: &[&str]) {
        let Some(content) = file_names.iter().find_map(|name| self.text(name)) else { return };
        for line in content
            .lines()
            .filter(|line| line.starts_with(|c: char| c.is_ascii_alphabetic() || c == '@'))
        {
            let Some((head, _)) = line
                .split_once(':')
                .filter(|(_, rest)| !rest.trim_start_matches(':').starts_with('='))
            else {
                continue;
            };
            let words: Vec<_> = head.trim_start_matches('@').split_whitespace().collect();
            let names = match (tool, words.as_slice()) {
                ("just", [_, parameters @ ..])
                    if parameters.iter().all(|word| word.contains(['=', '*'])) =>
                {
                    &words[..1]
                }
                ("make", _) if !head.contains(['=', '$', '%']) => &words[..],
                _ => &[],
            };
            for name in names.iter().filter(|name| {
                CHECK_NAMES.contains(&name.split(['-', '_']).next().unwrap_or_default())
            }) {
                self.add(tool, name, &[tool, name], USUAL_NAMES.contains(name));
            }
        }
    }

    fn python(&mut self) {
        let settings: String = ["pyproject.toml", "setup.cfg", "tox.ini"]
            .iter()
            .filter_map(|name| self.text(name))
            .collect();
        let runner = [("uv.lock", "uv"), ("poetry.lock", "poetry")]
            .into_iter()
            .find(|(file, _)| self.has(file));
        let tools: [(&[&str], &[&str], &[&str]); 4] = [
            (&["pytest"], &["pytest.ini", "conftest.py", "tests/conftest.py"], &["pytest"]),
            (&["ruff", "check"], &["ruff.toml", ".ruff.toml"], &["[tool.ruff"]),
            (&["mypy", "."], &["mypy.ini", ".mypy.ini"], &["[tool.mypy", "[mypy"]),
            (&["tox"], &["tox.ini", "tox.toml"], &["[tool.tox"]),
        ];
        for (command, own_files, mentions) in tools {
            if own_files.iter().any(|file| self.has(file))
                || mentions.iter().any(|mention| settings.contains(mention))
            {
                let prefix = runner.map_or(Vec::new(), |(_, runner)| vec![runner, "run"]);
                // tox builds an environment for each interpreter, which is too slow for a default.
                self.add("python", command[0], &[&prefix, command].concat(), command[0] != "tox");
            }
        }
        if self.has("manage.py") {
            self.add(
                "python",
                "test",
                &["python", "manage.py", "test"],
                !settings.contains("pytest"),
            );
        }
    }

    fn add(&mut self, tool: &'static str, name: &str, command: &[&str], usual: bool) {
        let id = format!("{tool}:{}:{name}", self.repository);
        if self.found.iter().any(|known| known.id == id) {
            return;
        }
        let wrapped = self
            .found
            .iter()
            .any(|known| known.name == name && matches!(known.tool, "make" | "just"));
        self.found.push(ValidationCandidate {
            id,
            repository_id: self.repository.clone(),
            executable: command[0].into(),
            args: command[1..].iter().map(|&arg| arg.into()).collect(),
            recommended: usual && !wrapped,
            tool,
            name: name.into(),
        });
    }

    fn has(&self, name: &str) -> bool {
        self.dir.join(name).is_file()
    }

    fn text(&self, name: &str) -> Option<String> {
        Some(text::decode(&files::read(&self.dir.join(name), limits::MIB).ok()??).into_owned())
    }
}
