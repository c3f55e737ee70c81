//! A scratch machine whose home has every character that shells trip over.

use std::fs;
use std::path::{Path, PathBuf};

use pappra_base::{Context, Env, Package, VERSION, real_path};

pub struct Machine {
    pub home: PathBuf,
    pub context: Context,
    _dir: tempfile::TempDir,
}

impl Machine {
    #[expect(clippy::disallowed_methods, reason = "the tests need the real Node")]
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let home = real_path(dir.path()).unwrap().join("zoë's $HOME");
        let root = home.join(".npm/_npx/1/node_modules/@phyzess/pappra");
        package(&root, VERSION);
        let addon = root.with_file_name("pappra-platform").join("addon.node");
        write(&addon, "addon");

        let env = Env::from_iter([
            ("HOME", home.display().to_string()),
            ("PAPPRA_DATA_HOME", home.join("data").display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
        ]);
        let mut context = Context::new(&home, env);
        let node = context.find_program("node").expect("Node is on PATH");
        context.package = Some(Package { root, addon, node });
        Self { home, context, _dir: dir }
    }
}

/// A package whose command prints its version, its data directory and its arguments.
pub fn package(root: &Path, version: &str) {
    let manifest = format!(r#"{{"name":"@phyzess/pappra","version":"{version}"}}"#);
    let print = format!(
        "console.log('{version}', process.env.PAPPRA_DATA_HOME, process.argv.slice(2).join('|'))"
    );
    write(&root.join("package.json"), &manifest);
    write(&root.join("dist/cli/main.js"), &print);
    write(&root.join("dist/hosts/hook.cjs"), &print);
    write(&root.join("assets/skills/pappra/SKILL.md"), "---\nname: pappra\n---\nSkill\n");
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}
