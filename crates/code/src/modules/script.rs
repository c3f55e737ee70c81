//! TypeScript and JavaScript: relative paths, `tsconfig.json` aliases and workspace packages.

use pappra_base::json;
use serde_json::Value;

use super::{Location, ancestors, join, nearness, parent, paths_named};
use crate::project::{FileId, Project};

const ENDINGS: [&str; 9] = [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts"];
/// Built files are not in the repository, so a path into one of these is also tried in `src`.
const OUTPUT_DIRS: [&str; 7] = ["dist", "lib", "build", "out", "esm", "cjs", "types"];

pub struct Layout {
    configs: Vec<Config>,
    /// Each directory with its `package.json`.
    packages: Vec<(String, Value)>,
}

#[derive(Default)]
struct Config {
    /// Why it, or a file that it extends, could not be followed.
    problem: Option<String>,
    dir: String,
    base_url: Option<String>,
    /// The aliases, and the directory of the file that declares them.
    paths: Option<(Value, String)>,
}

pub fn locate(project: &Project, from: FileId, specifier: &str) -> Location {
    let path = project.path(from);
    if specifier.starts_with('.') {
        let target = join(parent(path), specifier);
        let main = || {
            layout(project)
                .packages
                .iter()
                .find(|it| it.0 == target)
                .and_then(|it| entry(project, it, ""))
        };
        return file_at(project, &target).or_else(main).map_or(Location::Unknown, Location::File);
    }
    let layout = layout(project);
    let mut configs =
        ancestors(path).flat_map(|dir| layout.configs.iter().filter(move |it| it.dir == dir));
    let found = configs.find_map(|config| aliased(project, config, specifier));
    match found.or_else(|| in_package(project, layout, path, specifier)) {
        Some(file) => Location::File(file),
        // These are no package's name, so they are aliases that a bundler knows.
        None if ["@/", "~", "#", "$", "/"].iter().any(|mark| specifier.starts_with(mark)) => {
            Location::Unknown
        }
        None => Location::Outside,
    }
}

fn file_at(project: &Project, path: &str) -> Option<FileId> {
    let stem = ENDINGS.iter().rev().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let with_ending =
        |stem: &str| ENDINGS.iter().find_map(|ending| project.find(&format!("{stem}{ending}")));
    project.find(path).or_else(|| with_ending(stem)).or_else(|| with_ending(&join(path, "index")))
}

fn aliased(project: &Project, config: &Config, specifier: &str) -> Option<FileId> {
    let by_alias = config.paths.as_ref().and_then(|(aliases, declared_in)| {
        let base = config.base_url.as_ref().unwrap_or(declared_in);
        mapped(aliases, specifier).iter().find_map(|target| file_at(project, &join(base, target)))
    });
    by_alias.or_else(|| file_at(project, &join(config.base_url.as_ref()?, specifier)))
}

/// What a table of patterns, each with at most one `*`, maps a specifier to.
fn mapped(table: &Value, specifier: &str) -> Vec<String> {
    let matches = table.as_object().into_iter().flatten().filter_map(|(pattern, targets)| {
        let middle = match pattern.split_once('*') {
            Some((before, after)) => specifier.strip_prefix(before)?.strip_suffix(after)?,
            None => (pattern == specifier).then_some("")?,
        };
        Some((middle, targets))
    });
    let Some((middle, targets)) = matches.min_by_key(|(middle, _)| middle.len()) else {
        return Vec::new();
    };
    strings(targets).into_iter().map(|target| target.replace('*', middle)).collect()
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(conditions) => conditions.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn in_package(project: &Project, layout: &Layout, from: &str, specifier: &str) -> Option<FileId> {
    if specifier.starts_with('#') {
        let (dir, manifest) =
            ancestors(from).find_map(|dir| layout.packages.iter().find(|it| it.0 == dir))?;
        return mapped(&manifest["imports"], specifier)
            .iter()
            .find_map(|target| source_of(project, dir, target));
    }
    let named = layout.packages.iter().filter_map(|package| {
        let rest = specifier.strip_prefix(package.1["name"].as_str()?)?;
        (rest.is_empty() || rest.starts_with('/')).then_some((package, rest))
    });
    let (package, subpath) = named.max_by_key(|(package, _)| nearness(&package.0, from))?;
    entry(project, package, subpath)
}

fn entry(project: &Project, (dir, manifest): &(String, Value), subpath: &str) -> Option<FileId> {
    let mut targets = mapped(&manifest["exports"], &format!(".{subpath}"));
    if subpath.is_empty() {
        let exports = targets.is_empty().then_some("exports");
        let fields = exports.into_iter().chain(["source", "module", "main", "types"]);
        targets.extend(fields.flat_map(|field| strings(&manifest[field])).map(Into::into));
    }
    targets.extend([format!("src{subpath}"), format!(".{subpath}")]);
    targets.sort_by_key(|target| target.ends_with(".d.ts"));
    targets.iter().find_map(|target| source_of(project, dir, target))
}

fn source_of(project: &Project, dir: &str, target: &str) -> Option<FileId> {
    let target = join("", target);
    let rest: Vec<_> = target.split('/').skip_while(|part| OUTPUT_DIRS.contains(part)).collect();
    let unbuilt = || file_at(project, &join(&join(dir, "src"), &rest.join("/")));
    file_at(project, &join(dir, &target)).or_else(unbuilt)
}

impl Layout {
    pub fn problem(&self) -> Option<&str> {
        self.configs.iter().find_map(|config| config.problem.as_deref())
    }
}

fn layout<'p>(project: &'p Project) -> &'p Layout {
    project.manifests.script.get_or_init(|| {
        let names = ["tsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "jsconfig.json"];
        let config = |path| {
            let mut config = Config { dir: parent(path).into(), ..Config::default() };
            read_config(project, path, &mut config, 8);
            config
        };
        let package = |path| Some((parent(path).into(), read(project, path)?));
        Layout {
            configs: names
                .into_iter()
                .flat_map(|name| paths_named(project, name))
                .map(config)
                .collect(),
            packages: paths_named(project, "package.json").filter_map(package).collect(),
        }
    })
}

fn read(project: &Project, path: &str) -> Option<Value> {
    json::parse(project.text(path)?.as_bytes(), path).ok()
}

fn read_config(project: &Project, path: &str, config: &mut Config, levels: u8) {
    let Some(text) = project.text(path).filter(|text| levels > 0 && !text.trim().is_empty()) else {
        return;
    };
    let file = match json::parse(text.as_bytes(), path) {
        Ok(file) => file,
        Err(problem) => return config.problem = Some(problem.message),
    };
    for base in strings(&file["extends"]).into_iter().take(4) {
        let base = join(parent(path), base.trim_end_matches(".json")) + ".json";
        read_config(project, &base, config, levels - 1);
    }
    let options = &file["compilerOptions"];
    if let Some(base_url) = options["baseUrl"].as_str() {
        config.base_url = Some(join(parent(path), base_url));
    }
    if options["paths"].is_object() {
        config.paths = Some((options["paths"].clone(), parent(path).into()));
    }
}
