//! Drift in words.

use pappra_base::text::count;
use pappra_citation::SymbolChange;
use pappra_continuity::{
    ArtifactStatus, CommitDrift, DriftStatus, FileDrift, RepositoryDrift, TaskReport,
};
use pappra_tree::ChangeKind;
use pappra_workspace::NestedKind;

use super::Section;

/// Past this many, as after a pull or a rebase, where the changes are says more than which.
const SUMMED_UP_FROM: usize = 40;
const NAMED_SYMBOLS: usize = 5;
const NAMED_CONFLICTS: usize = 10;

/// One line for each repository. A nested one gets a line only if there is something to say of it.
pub fn summaries(task: &TaskReport) -> impl Iterator<Item = String> {
    let repositories = &task.code_drift.repositories;
    let is_inner = |drift: &RepositoryDrift| {
        drift.nested.as_ref().is_some_and(|nested| nested.kind != NestedKind::Worktree)
    };
    let has_news =
        |drift: &RepositoryDrift| drift.status != DriftStatus::Unchanged || drift.commits.is_some();
    let mut shown: Vec<_> =
        repositories.iter().filter(|it| !is_inner(it) || has_news(it)).collect();
    let is_one = shown.len() == 1;
    let has_inner_change =
        shown.iter().any(|it| is_inner(it) && it.status != DriftStatus::Unchanged);
    // Beside a change inside it, "no file has changed" would mislead.
    shown.retain(|it| {
        !has_inner_change || has_news(it) || branch(it).is_some() || it.operation.is_some()
    });
    shown.into_iter().map(move |drift| {
        let label = match &drift.nested {
            Some(nested) => format!("Code in {}", nested.path),
            None if is_one => "Code".into(),
            None => format!("Code in {}", drift.repo_id),
        };
        let parts = [
            Some(file_counts(drift)),
            drift.commits.as_ref().map(history),
            branch(drift),
            drift.detail.clone(),
        ];
        let operation = drift.operation.map(|operation| format!("a {operation} is under way"));
        format!(
            "{label}: {}",
            parts
                .into_iter()
                .chain([operation, conflicts(drift)])
                .flatten()
                .collect::<Vec<_>>()
                .join("; ")
        )
    })
}

fn conflicts(drift: &RepositoryDrift) -> Option<String> {
    let files = super::observed::list(
        drift.conflicted.iter().cloned(),
        drift.conflicted.len(),
        NAMED_CONFLICTS,
    );
    (!drift.conflicted.is_empty())
        .then(|| format!("conflicts in {files}, where nothing is judged until they are resolved"))
}

fn file_counts(drift: &RepositoryDrift) -> String {
    let Some(counts) = &drift.counts else { return "drift unknown".into() };
    if counts.total == 0 && !drift.unreadable.is_empty() {
        return format!(
            "drift unknown, since {} cannot be read",
            count(drift.unreadable.len(), "file")
        );
    }
    if counts.total == 0 {
        return "no file has changed since".into();
    }
    let kinds = [
        (counts.changed, "changed"),
        (counts.added, "added"),
        (counts.deleted, "deleted"),
        (counts.renamed, "renamed"),
    ];
    let parts: Vec<_> = kinds
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, kind)| format!("{count} {kind}"))
        .collect();
    format!(
        "{} since ({})",
        if counts.total == 1 {
            "1 file differs".into()
        } else {
            format!("{} files differ", counts.total)
        },
        parts.join(", ")
    )
}

fn history(commits: &CommitDrift) -> String {
    let bound = if commits.at_least { "at least " } else { "" };
    let dropped =
        format!("{} of the checkpoint's history not in HEAD", count(commits.dropped, "commit"));
    match (commits.count, commits.dropped) {
        (new, 0) => format!("{bound}{}", count(new, "new commit")),
        (0, _) => format!("{bound}{dropped}"),
        (new, _) => format!("{bound}{}, and {dropped}", count(new, "new commit")),
    }
}

fn branch(drift: &RepositoryDrift) -> Option<String> {
    let name = |branch: &Option<String>| branch.clone().unwrap_or("a detached HEAD".into());
    let changed = drift.stored_branch != drift.current_branch
        && drift.current_dirty.is_some()
        && drift.stored_dirty.is_some();
    changed.then(|| {
        format!("now on {}, was on {}", name(&drift.current_branch), name(&drift.stored_branch))
    })
}

pub fn files(task: &TaskReport) -> Section {
    let artifacts = task.artifact_checks.iter().filter_map(|check| {
        let state = match check.status {
            ArtifactStatus::Unchanged => return None,
            ArtifactStatus::Changed => "changed",
            ArtifactStatus::Missing => "deleted",
            ArtifactStatus::Unsafe | ArtifactStatus::Unknown => "unknown",
        };
        Some(format!("{state}  {} (artifact)", check.path))
    });
    let mut section = Section::new("Changed since the checkpoint", artifacts);
    for drift in &task.code_drift.repositories {
        let total = drift.counts.as_ref().map_or(0, |counts| counts.total);
        let is_summed_up = total > SUMMED_UP_FROM;
        if is_summed_up {
            let places: Vec<_> = drift
                .directories
                .iter()
                .map(|directory| format!("{} in {}", directory.files, directory.path))
                .collect();
            section.items.push(format!("mostly   {}", places.join(", ")));
        }
        let listed = &drift.files
            [..if is_summed_up && !task.full { SUMMED_UP_FROM / 4 } else { drift.files.len() }];
        section.items.extend(
            listed.iter().map(|file| format!("{}{}", file_line(file), symbols(file, task.full))),
        );
        section.omitted += total - listed.len();
    }
    section
}

fn file_line(FileDrift { path, change, from, content_changed, .. }: &FileDrift) -> String {
    match (change, from) {
        (_, Some(from)) => format!(
            "renamed  {from} -> {path}{}",
            if *content_changed { " (and edited)" } else { "" }
        ),
        (ChangeKind::Added, _) => format!("added    {path}"),
        (ChangeKind::Deleted, _) => format!("deleted  {path}"),
        _ => format!("changed  {path}{}", if *content_changed { "" } else { " (mode only)" }),
    }
}

fn symbols(file: &FileDrift, full: bool) -> String {
    if file.syntax_error {
        return " (has a syntax error, so nothing in it is judged)".into();
    }
    if file.same_code && file.content_changed {
        return " (layout or comments only)".into();
    }
    let all = file.symbols.as_deref().unwrap_or_default();
    let mut names: Vec<_> = (all.iter().take(if full { usize::MAX } else { NAMED_SYMBOLS }))
        .map(SymbolChange::words)
        .collect();
    if names.is_empty() {
        return String::new();
    }
    let more = file.symbol_count.unwrap_or(0).saturating_sub(names.len());
    names.extend((more > 0).then(|| format!("and {more} more")));
    format!(": {}", names.join(", "))
}

pub fn commits(task: &TaskReport) -> Section {
    let all = || task.code_drift.repositories.iter().flat_map(|drift| &drift.commits);
    let lines = all()
        .flat_map(|commits| &commits.newest)
        .map(|commit| format!("{} {}", commit.id.short(), commit.subject));
    Section {
        omitted: all().map(|commits| commits.count - commits.newest.len()).sum(),
        ..Section::new("Commits since", lines)
    }
}

pub fn not_seen(task: &TaskReport) -> Section {
    Section::new(
        "Not seen",
        task.code_drift.repositories.iter().flat_map(|drift| {
            let place =
                drift.nested.as_ref().map_or(String::new(), |it| format!("in {}: ", it.path));
            drift.not_seen.iter().map(move |gap| format!("{place}{gap}"))
        }),
    )
}
