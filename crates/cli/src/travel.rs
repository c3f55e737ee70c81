//! `pappra task restore`, `push` and `pull`.

use std::path::PathBuf;

use pappra_app::tasks;
use pappra_base::text::{clip, count, one_line, size};
use pappra_base::{Context, Id, Result};
use pappra_continuity::{
    Delivery, LeftOut, PullRequest, Pulled, PushRequest, Pushed, RestoreRequest, Restored,
    RestoredFile, RevisionName,
};
use pappra_tree::ChangeKind;

use crate::ui::{BOLD, DIM, Exit, Ui, paint, table};

#[derive(clap::Args)]
pub struct RestoreArgs {
    task: Option<Id>,
    /// A checkpoint's number, or the start of its digest [default: the latest]
    #[arg(long, value_name = "N")]
    revision: Option<RevisionName>,
    /// Restore into a new worktree, at the checkpoint's commit
    #[arg(long, value_name = "DIR")]
    worktree: Option<PathBuf>,
    /// Only this repository
    #[arg(long, value_name = "ID")]
    repo: Option<Id>,
    /// Put the files back whole even if HEAD has changed them, or lacks the checkpoint's commit
    #[arg(long)]
    any_base: bool,
    /// Do it, rather than preview it
    #[arg(long)]
    apply: bool,
}

#[derive(clap::Args)]
pub struct PushArgs {
    task: Option<Id>,
    /// The Git remote [default: origin]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Do it, rather than preview what would leave this machine
    #[arg(long)]
    apply: bool,
}

#[derive(clap::Args)]
pub struct PullArgs {
    /// [default: every open task]
    task: Option<Id>,
    /// The Git remote [default: origin]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
}

pub fn restore(ui: &Ui, args: RestoreArgs) -> Result<Exit> {
    let RestoreArgs { task, revision, worktree, repo, any_base, apply } = args;
    let request =
        RestoreRequest { task_id: task, revision, worktree, repository: repo, any_base, apply };
    let restored = tasks::restore(&ui.context, request)?;
    ui.show(&restored, &restored.diagnostics, || describe_restored(ui, &restored));
    Ok(0)
}

pub fn push(ui: &Ui, PushArgs { task, remote, apply }: PushArgs) -> Result<Exit> {
    let pushed = tasks::push(&with_prompts(ui), PushRequest { task_id: task, remote, apply })?;
    ui.show(&pushed, &pushed.diagnostics, || describe_pushed(&pushed));
    Ok(0)
}

pub fn pull(ui: &Ui, PullArgs { task, remote }: PullArgs) -> Result<Exit> {
    let pulled = tasks::pull(&with_prompts(ui), PullRequest { task_id: task, remote })?;
    ui.show(&pulled, &pulled.diagnostics, || describe_pulled(ui, &pulled));
    Ok(Exit::from(!pulled.ok))
}

/// At a terminal, Git may ask for a password as it always does.
fn with_prompts(ui: &Ui) -> Context {
    let mut context = ui.attended();
    if ui.can_prompt() && context.env.get("GIT_TERMINAL_PROMPT").is_none() {
        context.env = context.env.with("GIT_TERMINAL_PROMPT", "1");
    }
    context
}

fn describe_restored(ui: &Ui, restored: &Restored) -> String {
    let what = format!("checkpoint {} of {}", restored.revision, paint(BOLD, &restored.task_id));
    let place = restored.worktree.as_ref();
    let place = place.map_or(String::new(), |dir| format!(" into {}", dir.display()));
    let heading = match restored.applied {
        _ if restored.files.is_empty() && place.is_empty() => {
            format!("Nothing to restore from {what}")
        }
        true => format!("Restored {what}{place}"),
        false => format!("With --apply, this would restore {what}{place}"),
    };
    let row = |RestoredFile { path, change, staged }: &RestoredFile| {
        let verb = match change {
            None => "keep",
            Some(ChangeKind::Added) => "create",
            Some(ChangeKind::Deleted) => "delete",
            Some(_) => "replace",
        };
        let index = if *staged { "and set what is staged" } else { "" };
        vec![format!("  {verb}"), one_line(path), paint(DIM, index)]
    };
    let undo = restored.backup.as_ref().map_or(String::new(), |backup| {
        let command = format!(
            "pappra task restore {} --revision {} --apply",
            backup.task_id, backup.revision
        );
        format!("{}\n", ui.advice(&format!("To undo it, run `{command}`")))
    });
    let files = table(restored.files.iter().map(row));
    format!("{heading}\n{files}{}{undo}", left_out("Recorded by digest only:", &restored.left_out))
}

fn describe_pushed(pushed: &Pushed) -> String {
    let task = paint(BOLD, &pushed.task_id);
    let describe = |delivery: &Delivery| {
        let Delivery { url, revisions, notes, bytes, .. } = delivery;
        let verb = if pushed.applied { "Sent" } else { "With --apply, this would send" };
        let records = (*revisions > 0).then(|| {
            let (revisions, notes) = (count(*revisions, "revision"), count(*notes, "note"));
            format!("{revisions} with {notes}, session ids and the checkout's path")
        });
        let lines = (records.into_iter())
            .chain(["the name and digest of every file that Git does not ignore".into()])
            .chain(delivery.files.iter().map(|path| format!("uncommitted  {}", one_line(path))));
        format!(
            "{verb} {task} to {url} ({})\n{}{}",
            size(*bytes),
            lines.map(|line| format!("  {line}\n")).collect::<String>(),
            left_out("Their content stays here:", &delivery.left_out)
        )
    };
    if pushed.deliveries.is_empty() {
        return format!("The remote has all of {task}\n");
    }
    pushed.deliveries.iter().map(describe).collect()
}

fn describe_pulled(ui: &Ui, pulled: &Pulled) -> String {
    let rows = pulled.tasks.iter().map(|task| {
        let apart = if task.diverged { ", continued in two places" } else { "" };
        vec![
            paint(BOLD, &task.task_id),
            paint(DIM, format!("{}{apart}", count(task.new_revisions, "new revision"))),
            clip(&one_line(&task.objective), 70).into(),
        ]
    });
    let Some(first) = pulled.tasks.first() else { return "Nothing new\n".into() };
    let id = &first.task_id;
    let mut steps = vec![format!("`pappra resume {id}` tells its story")];
    steps.extend(
        (first.has_uncommitted_work && !first.diverged).then(|| {
            format!("`pappra task restore {id} --apply` brings its uncommitted work here")
        }),
    );
    table(rows) + &ui.next_steps(&steps)
}

fn left_out(title: &str, files: &[LeftOut]) -> String {
    let lines = files.iter().map(|file| format!("  {} ({})\n", one_line(&file.path), file.reason));
    if files.is_empty() { String::new() } else { format!("{title}\n{}", lines.collect::<String>()) }
}
