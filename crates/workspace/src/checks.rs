//! The workspace's part of `doctor`.

use pappra_base::{Check, Code, Context, Error, Status, text};
use pappra_tree::Git;

use crate::{LOCAL_DIR, Workspace};

const REPAIR: &str = "run `pappra init --apply`";
const RECONFIGURE: &str = "`pappra init --reconfigure --yes --apply`";

pub fn checks(context: &Context, workspace: &Workspace) -> Vec<Check> {
    let config = match workspace.lost_config() {
        Some(problem) => Check::warning("workspace.config", "Configuration", problem),
        None => Check::ok(
            "workspace.config",
            "Configuration",
            format!("`{}` is valid", workspace.config.name),
        ),
    };
    let mut checks = vec![
        config.of(&workspace.location.config_path),
        machine(workspace).of(&workspace.machine_path()),
        local(workspace),
    ];
    let mut group = |id, title, fine: String, problems: Vec<Error>| {
        if problems.is_empty() {
            checks.push(Check::ok(id, title, fine));
        }
        checks.extend(problems.into_iter().map(|problem| Check::warning(id, title, problem)));
    };
    let config = &workspace.config;
    group(
        "workspace.repositories",
        "Repositories",
        text::count(workspace.repositories().len(), "repository"),
        repositories(context, workspace),
    );
    group(
        "workspace.knowledge",
        "Documents",
        text::count(config.knowledge.sources.len(), "source"),
        knowledge(workspace),
    );
    if let Err(problem) = workspace.settings() {
        checks.push(Check::warning("workspace.settings", "Private settings", problem));
    }
    checks.push(validation(context, workspace));
    checks
}

fn machine(workspace: &Workspace) -> Check {
    let id = "workspace.machine";
    let title = "Machine file";
    match workspace.machine_problem.clone() {
        Some(newer) if newer.status == Status::Unsupported => Check::error(id, title, newer),
        Some(problem) => {
            Check::warning(id, title, problem.hint(format!("{REPAIR}, which keeps a backup")))
        }
        None if !workspace.machine_path().exists() => {
            Check::ok(id, title, "not written yet; the first checkpoint does that")
        }
        None if workspace.machine.workspace_realpath != workspace.root => Check::ok(
            id,
            title,
            format!(
                "the checkout was moved from {}",
                workspace.machine.workspace_realpath.display()
            ),
        ),
        None => Check::ok(id, title, "valid"),
    }
}

fn local(workspace: &Workspace) -> Check {
    let id = "install.workspace";
    let title = "Private files";
    if !workspace.cloned.files.is_empty() {
        let message = format!(
            "Git tracks {} in {LOCAL_DIR}, which Pappra ignores",
            text::count(workspace.cloned.files.len(), "file")
        );
        let hint = format!("if they are yours, untrack them with `git rm -r --cached {LOCAL_DIR}`");
        return Check::warning(
            id,
            title,
            Error::conflict(Code::LocalFilesTracked, message).hint(hint),
        );
    }
    if workspace.local().exists() && !workspace.local().join(".gitignore").exists() {
        return Check::warning(
            id,
            title,
            Error::conflict(Code::LocalNotIgnored, format!("{LOCAL_DIR} does not ignore itself"))
                .hint(REPAIR),
        );
    }
    Check::ok(id, title, format!("kept in {}", workspace.store().display()))
}

fn repositories(context: &Context, workspace: &Workspace) -> Vec<Error> {
    let problem = |root: pappra_base::Result<std::path::PathBuf>| match root {
        Ok(root) => Git::open(context, &root)?.verify().err(),
        Err(problem) => Some(problem),
    };
    workspace.repositories().into_iter().filter_map(|repository| problem(repository.root)).collect()
}

fn knowledge(workspace: &Workspace) -> Vec<Error> {
    let problem = |source: &pappra_base::RelPath| match source.inside(&workspace.root) {
        Ok(path) if path.exists() => None,
        Ok(_) => Some(
            Error::not_found(
                Code::SourceMissing,
                format!("the document source `{source}` does not exist"),
            )
            .hint(format!("restore it, or choose the sources again with {RECONFIGURE}")),
        ),
        Err(problem) => Some(problem),
    };
    workspace.config.knowledge.sources.iter().filter_map(problem).collect()
}

/// A tool that is not on `PATH` is only mentioned: it may live in a virtual environment.
fn validation(context: &Context, workspace: &Workspace) -> Check {
    let commands = &workspace.config.validation;
    let programs = commands
        .iter()
        .map(|command| command.executable.as_str())
        .filter(|program| !program.contains('/'));
    let absent: std::collections::BTreeSet<_> =
        programs.filter(|program| context.find_program(program).is_none()).collect();
    let note = if absent.is_empty() {
        String::new()
    } else {
        format!("; not on PATH here: {}", Vec::from_iter(absent).join(", "))
    };
    Check::ok(
        "workspace.validation",
        "Validation",
        format!("{}, not run{note}", text::count(commands.len(), "command")),
    )
}
