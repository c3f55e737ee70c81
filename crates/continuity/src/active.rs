//! Which task a command means when it names none.
//!
//! The one that the session is bound to; else the checkout's default for its branch.
//! Invariant: where that could be either of two live tasks, nothing is guessed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pappra_base::json::Record;
use pappra_base::{Digest, Error, Id, Result, Status, Timestamp, text};
use pappra_tree::{BranchLog, Git};
use pappra_workspace::{SessionState, session_file_name};
use serde::{Deserialize, Serialize};

use crate::store::Writer;
use crate::task::Task;
use crate::{Continuity, TaskSummary, limits};

const LISTED_CANDIDATES: usize = 10;
/// Bounds the search for candidates, which a hook may be waiting for.
const EXAMINED_TASKS: usize = 50;
const REMEMBERED_HOLDERS: usize = 32;
/// How soon after one session's end the host starts the one that replaces it.
const SUCCESSION: Duration = Duration::from_secs(30);

pub enum Selection {
    Active(Id),
    /// The open tasks that could be meant, latest first. There may be none.
    Candidates(Vec<TaskSummary>),
}

#[derive(Serialize, Deserialize)]
struct Binding {
    task: Id,
    at: Timestamp,
}

impl Record for Binding {
    const SCHEMA: &'static str = "pappra/binding/1";
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Checkout {
    /// By branch; the empty name stands for none.
    defaults: BTreeMap<String, Id>,
    /// Tells the branch that has a default from a later one of its name.
    births: BTreeMap<String, Digest>,
    latest: Option<Id>,
    /// Sessions that work here, oldest first.
    holders: Vec<Holder>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Holder {
    session: String,
    task: Id,
}

impl Checkout {
    /// Under the branch's present name, or one that it had before.
    fn default_on(&self, branch: &str, log: &BranchLog) -> Option<&Id> {
        let is_same = |name: &&str| {
            self.births.get(*name).zip(log.birth).is_none_or(|(then, now)| *then == now)
        };
        let mut names = [branch].into_iter().chain(log.earlier_names.iter().map(String::as_str));
        names.find_map(|name| match is_same(&name) {
            true => self.defaults.get(name),
            false => self.defaults.get(&displaced(name, log.birth?)),
        })
    }

    fn set_default(&mut self, branch: String, birth: Option<Digest>, task: &Id) {
        let earlier_birth = match birth {
            Some(birth) => self.births.insert(branch.clone(), birth).filter(|it| *it != birth),
            None => self.births.remove(&branch),
        };
        // The earlier branch of this name may live on under another.
        if let (Some(task), Some(birth)) =
            (self.defaults.insert(branch.clone(), task.clone()), earlier_birth)
        {
            self.defaults.insert(displaced(&branch, birth), task);
        }
    }
}

impl Record for Checkout {
    const SCHEMA: &'static str = "pappra/checkout/1";
}

/// How strongly a command says that a task is the one.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// Binds the session, if there is one.
    Resume,
    /// Also makes it the branch's default.
    Checkpoint,
    /// Also settles any doubt that other sessions' tasks have raised.
    Use,
}

impl Continuity<'_> {
    pub fn select(&self) -> Result<Selection> {
        Ok(match self.candidates()? {
            (mut tasks, true) => Selection::Active(tasks.remove(0).id),
            (tasks, false) => Selection::Candidates(
                tasks.iter().map(|task| TaskSummary::new(task, false)).collect(),
            ),
        })
    }

    /// Unless there is none, or several could be meant.
    pub fn active(&self) -> Result<Option<TaskSummary>> {
        let (tasks, is_sure) = self.candidates()?;
        Ok(tasks.first().filter(|_| is_sure).map(|task| TaskSummary::new(task, true)))
    }

    /// The named task, or the active one.
    pub(crate) fn task(&self, named: Option<&Id>) -> Result<Task> {
        let task = match named {
            Some(id) => self.store.load(id)?.ok_or_else(|| {
                Error::not_found("task_not_found", format!("there is no task `{id}`"))
                    .hint("list the tasks with `pappra task list --all`")
            }),
            None => match self.candidates()? {
                (mut tasks, true) => Ok(tasks.remove(0)),
                (tasks, false) => Err(undecided(&tasks)),
            },
        };
        task.map_err(|problem| match self.tasks_elsewhere() {
            Some(remark) if problem.status == Status::NotFound => problem.with(remark),
            _ => problem,
        })
    }

    /// The tasks that could be meant, and whether the first one surely is.
    fn candidates(&self) -> Result<(Vec<Task>, bool)> {
        let open = |id: &Id| Ok::<_, Error>(self.store.load(id)?.filter(|task| !task.closed));
        let binding = self.binding()?;
        if let Some(task) =
            binding.as_ref().map(|binding| open(&binding.task)).transpose()?.flatten()
        {
            return Ok((vec![task], true));
        }
        let checkout = self.checkout()?;
        let default = checkout.as_ref().and_then(|checkout| self.default_of(checkout));
        // After its own task is closed, a session must not fall into someone else's.
        if let Some(default) =
            default.filter(|_| binding.is_none()).map(open).transpose()?.flatten()
        {
            let mut tasks = vec![default];
            for holder in checkout.iter().flat_map(|checkout| checkout.holders.iter().rev()) {
                let has_ended = || {
                    self.workspace
                        .session(&holder.session)
                        .is_some_and(|session| session.state == SessionState::Ended)
                };
                if tasks.iter().all(|task| task.id != holder.task) && !has_ended() {
                    tasks.extend(
                        open(&holder.task)?.filter(|task| task.updated_at.age() < limits::HELD_FOR),
                    );
                }
            }
            let is_sure = tasks.len() == 1;
            return Ok((tasks, is_sure));
        }
        let mut tasks = self.recent_open_tasks()?;
        if tasks.iter().any(|task| !task.is_idle()) {
            tasks.retain(|task| !task.is_idle());
        }
        let is_sure = tasks.len() == 1 && default.is_none() && binding.is_none();
        Ok((tasks, is_sure))
    }

    fn default_of<'c>(&self, checkout: &'c Checkout) -> Option<&'c Id> {
        let only_one =
            checkout.defaults.values().all(|task| Some(task) == checkout.latest.as_ref());
        if only_one {
            return checkout.latest.as_ref();
        }
        let Some(git) = self.git() else { return checkout.latest.as_ref() };
        let default_on = |branch: &str| checkout.default_on(branch, &git.dirs.branch_log(branch));
        let branch = self.branch();
        // A new branch inherits from the one that it was started from, or on.
        let inherited = || {
            let start = git.dirs.branch_log(&branch).start;
            start.into_iter().chain(git.dirs.earlier_branches()).find_map(|it| default_on(&it))
        };
        default_on(&branch).or_else(inherited).or(checkout.latest.as_ref())
    }

    fn recent_open_tasks(&self) -> Result<Vec<Task>> {
        let mut ids = self.store.task_ids()?;
        ids.sort_by_cached_key(|id| {
            Reverse(
                self.store
                    .record_dirs(id)
                    .find_map(|dir| dir.metadata().and_then(|dir| dir.modified()).ok()),
            )
        });
        let mut tasks = Vec::new();
        for id in ids.iter().take(EXAMINED_TASKS) {
            match self.store.load(id) {
                Ok(task) => tasks.extend(task.filter(|task| !task.closed)),
                // It may be the very task that is meant.
                Err(problem) if problem.status == Status::Unavailable => return Err(problem),
                Err(_) => {}
            }
            if tasks.len() == LISTED_CANDIDATES {
                break;
            }
        }
        tasks.sort_by_key(|task| Reverse(task.updated_at));
        Ok(tasks)
    }

    pub(crate) fn claim(&self, writer: &Writer, task: &Id, claim: Claim) -> Result<()> {
        let stored = self.checkout()?.unwrap_or_default();
        let mut checkout = stored.clone();
        if claim == Claim::Use {
            checkout.holders.clear();
        }
        if let Some(session) = &self.caller.session {
            if !self.is_bound_to(task) {
                writer.put(
                    &binding_path(session),
                    &Binding { task: task.clone(), at: Timestamp::now() }.to_bytes(),
                )?;
            }
            checkout.holders.retain(|holder| holder.session != *session);
            checkout.holders.push(Holder { session: session.clone(), task: task.clone() });
            checkout.holders.drain(..checkout.holders.len().saturating_sub(REMEMBERED_HOLDERS));
        }
        if claim != Claim::Resume {
            let branch = self.branch();
            let birth = self.git().and_then(|git| git.dirs.branch_log(&branch).birth);
            checkout.set_default(branch, birth, task);
            checkout.latest = Some(task.clone());
        }
        if checkout == stored {
            Ok(())
        } else {
            writer.put(&self.checkout_path(), &checkout.to_bytes())
        }
    }

    /// After `/clear`, which ends a session and starts another, the work goes on with the same task.
    pub fn succeed_cleared_session(&self) -> Result<()> {
        let holders = self.checkout()?.unwrap_or_default().holders;
        let ended = holders.iter().filter_map(|holder| {
            let session = self.workspace.session(&holder.session)?;
            let has_just_ended =
                session.state == SessionState::Ended && session.observed_at.age() < SUCCESSION;
            (has_just_ended && Some(session.host) == self.caller.host)
                .then_some((session.observed_at, &holder.task))
        });
        let Some((_, task)) = ended.max() else { return Ok(()) };
        let is_open = self.store.load(task)?.is_some_and(|it| !it.closed);
        let (candidates, is_sure) = self.candidates()?;
        if !is_open || is_sure && candidates[0].id == *task {
            return Ok(());
        }
        self.store.write(|writer| self.claim(writer, task, Claim::Resume))
    }

    pub(crate) fn is_bound_to(&self, task: &Id) -> bool {
        self.binding().is_ok_and(|binding| binding.is_some_and(|binding| binding.task == *task))
    }

    /// A copy in the checkout is the newer one: any write to the store first takes those over.
    fn checkout(&self) -> Result<Option<Checkout>> {
        Ok(self.store.copies(self.checkout_path())?.pop())
    }

    fn binding(&self) -> Result<Option<Binding>> {
        let Some(session) = &self.caller.session else { return Ok(None) };
        let copies: Vec<Binding> = self.store.copies(binding_path(session))?;
        Ok(copies.into_iter().max_by_key(|binding| binding.at))
    }

    fn checkout_path(&self) -> PathBuf {
        Path::new("checkouts").join(format!("{}.json", self.workspace.machine.checkout_id))
    }

    /// The checkout whose branch decides the default: the root, else the first repository.
    pub(crate) fn git(&self) -> Option<Git<'_>> {
        Git::open(self.context, self.workspace.repositories().first()?.root.as_ref().ok()?)
    }

    fn branch(&self) -> String {
        self.git()
            .and_then(|git| git.head().ok()?.branch.or_else(|| git.dirs.rebased_branch()))
            .unwrap_or_default()
    }
}

/// No branch's name has a space.
fn displaced(branch: &str, birth: Digest) -> String {
    format!("{branch} {birth}")
}

fn binding_path(session: &str) -> PathBuf {
    Path::new("bindings").join(session_file_name(session))
}

fn undecided(candidates: &[Task]) -> Error {
    let Some(latest) = candidates.first() else {
        return Error::not_found("no_active_task", "there is no open task")
            .hint("start one with `pappra checkpoint --task my-task --objective \"What it should achieve\"`");
    };
    let list: Vec<_> = candidates
        .iter()
        .map(|task| format!("{} ({})", task.id, text::clip(&text::one_line(&task.objective), 50)))
        .collect();
    Error::needs_input("task_ambiguous", format!("name the task; it could be {}", list.join(", ")))
        .hint(format!(
            "name it in the command, or choose once with `pappra task use {}`",
            latest.id
        ))
}
