//! The words that run Pappra when pasted into the user's shell.

use std::path::{Path, PathBuf};

use pappra_base::{Context, PACKAGE_NAME, Package, VERSION, files, json, limits, real_path, text};

use super::{Layout, MAIN};

/// `pappra` if that will still be on `PATH` afterwards; else the launcher; else the way that this
/// copy was started. Costs a few `stat` calls.
pub fn command(context: &Context) -> String {
    let launcher = Layout::of(context)
        .ok()
        .filter(|layout| layout.current().is_some())
        .map(|layout| layout.launcher());
    let package = context.package.as_ref();
    let is_ours = |found: &Path| {
        let mut ours = launcher.clone().into_iter().chain(package.map(|p| p.root.join(MAIN)));
        real_path(found)
            .is_ok_and(|found| ours.any(|ours| real_path(&ours).is_ok_and(|o| o == found)))
    };
    if on_path(context).is_some_and(|found| is_ours(&found)) {
        return "pappra".into();
    }
    match (&launcher, package) {
        (Some(launcher), _) => path_word(context, launcher),
        (None, Some(package)) => npx_command(package)
            .unwrap_or_else(|| format!("node {}", path_word(context, &package.root.join(MAIN)))),
        (None, None) => "pappra".into(),
    }
}

/// What `pappra` means in the user's own shell.
pub(super) fn on_path(context: &Context) -> Option<PathBuf> {
    let name = if cfg!(windows) { "pappra.cmd" } else { "pappra" };
    lasting_path(context).map(|dir| dir.join(name)).find(|path| path.is_file())
}

/// `PATH` without what npx, its kin and `npm run` add for one command.
pub(super) fn lasting_path(context: &Context) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(context.env.get("PATH").unwrap_or_default()).filter(|dir| {
        let is_yarn_shim = dir.file_name().is_some_and(|n| n.to_string_lossy().starts_with("xfs-"));
        dir.is_absolute() && !dir.ends_with("node_modules/.bin") && !is_yarn_shim
    })
}

/// npx installs into `_npx/<hash>/`, whose `package.json` says where the package came from.
fn npx_command(package: &Package) -> Option<String> {
    let project = package.root.ancestors().nth(3)?;
    project.parent().filter(|cache| cache.ends_with("_npx"))?;
    let bytes = files::read(&project.join("package.json"), limits::JSON_BYTES).ok()??;
    let manifest = json::parse(&bytes, "package.json").ok()?;
    let spec = manifest["dependencies"][PACKAGE_NAME].as_str()?;
    let origin = match spec.strip_prefix("file:") {
        Some(file) => {
            text::shell_word(&real_path(&project.join(file)).ok()?.to_string_lossy()).into_owned()
        }
        None if spec.contains([':', '/']) => text::shell_word(spec).into_owned(),
        None => return Some(format!("npx -y {PACKAGE_NAME}@{VERSION}")),
    };
    Some(format!("npx -y --package {origin} pappra"))
}

fn path_word(context: &Context, path: &Path) -> String {
    if cfg!(windows) {
        let path = path.to_string_lossy().replace('\\', "/");
        return if path.contains(' ') { format!("\"{path}\"") } else { path };
    }
    match context.home().and_then(|home| path.strip_prefix(home).ok()) {
        Some(below) => format!("~/{}", text::shell_word(&below.to_string_lossy())),
        None => text::shell_word(&path.to_string_lossy()).into_owned(),
    }
}
