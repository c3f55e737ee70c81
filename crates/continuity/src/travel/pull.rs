//! Fetches tasks into the store. The checkout, its index, its refs and its objects are not touched.
//!
//! Invariant: nothing of a ref is stored until all of it is verified, and its tip's record is
//! stored last. So a pull that was cut short is not taken for done.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pappra_base::{Diagnostic, Digest, Error, Id, Result, Status, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parcel::{Parcel, malformed};
use super::remote::{Remote, Tip};
use crate::Continuity;
use crate::lineage::Lineage;
use crate::restore::require_base;
use crate::revision::Event;
use crate::store::{BETA10_CHECKPOINTS, REVISIONS, blob_path, revision_stem, task_dir};
use crate::task::Stored;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct PullRequest {
    /// If left out: the remote's open tasks, and those that are here already.
    pub task_id: Option<Id>,
    /// The name of a Git remote; `origin` unless given.
    pub remote: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Pulled {
    /// False if something on the remote was refused. The rest is pulled all the same.
    pub ok: bool,
    /// Those that gained revisions.
    pub tasks: Vec<PulledTask>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PulledTask {
    pub task_id: Id,
    pub objective: String,
    pub new_revisions: usize,
    /// Whether it was continued both here and elsewhere.
    pub diverged: bool,
    pub has_uncommitted_work: bool,
}

impl Continuity<'_> {
    pub fn pull(&self, request: &PullRequest) -> Result<Pulled> {
        let mut pulled = Pulled { ok: true, tasks: Vec::new(), diagnostics: Vec::new() };
        let mut remotes = Vec::new();
        for repository in self.workspace.repositories() {
            match self.remote(&repository, request.remote.as_deref()) {
                Ok(remote) => remotes.push(remote),
                Err(problem) if remotes.is_empty() => return Err(problem),
                Err(problem) => pulled.diagnostics.push(problem.into_warning(&repository.id)),
            }
        }
        let Some(first) = remotes.first() else { return Ok(pulled) };
        let mut ids: BTreeSet<_> = first.tips.iter().map(|tip| &tip.task).collect();
        ids.retain(|id| request.task_id.as_ref().is_none_or(|wanted| wanted == *id));
        if ids.is_empty() {
            let problem = nothing_there(first, request.task_id.as_ref());
            if request.task_id.is_some() {
                return Err(problem);
            }
            pulled.diagnostics.push(problem.into_warning(&first.name));
        }
        for id in ids {
            self.context.progress(&format!("Fetching {id}"));
            self.pull_task(&remotes, id, request.task_id.is_some(), &mut pulled)?;
        }
        Ok(pulled)
    }

    fn pull_task(
        &self,
        remotes: &[Remote],
        id: &Id,
        is_named: bool,
        pulled: &mut Pulled,
    ) -> Result<()> {
        let before = self.known_revisions(id)?;
        let tips = || remotes[0].tips.iter().filter(|tip| tip.task == *id);
        // Naming a task fetches it again, which also brings files that are missing here.
        let wanted = tips().filter(|tip| is_named || !before.contains(&tip.digest));
        let passed_over = self.pull_tips(remotes, wanted.collect(), is_named, &before, pulled)?;
        // If one side goes on, those that were closed are part of the story.
        let known = self.known_revisions(id)?;
        if !known.is_empty() {
            let closed = tips()
                .filter(|tip| passed_over.contains(&tip.digest) && !known.contains(&tip.digest));
            self.pull_tips(remotes, closed.collect(), is_named, &known, pulled)?;
        }
        let new_revisions = self.known_revisions(id)?.difference(&before).count();
        let Some(task) = self.store.load(id)?.filter(|_| new_revisions > 0) else { return Ok(()) };
        let states = task.checkpoint.iter().flat_map(|it| &it.snapshot.repositories);
        for (state, repository) in
            states.clone().filter_map(|it| Some((it, self.repository_of(it).ok()?)))
        {
            let remote = remotes.iter().find(|remote| remote.repository.id == repository.id);
            let missing = remote.and_then(|remote| require_base(&remote.git, state).err());
            pulled.diagnostics.extend(missing.map(|problem| problem.into_warning(id)));
        }
        pulled.tasks.push(PulledTask {
            task_id: id.clone(),
            new_revisions,
            diverged: !task.sides.is_empty(),
            has_uncommitted_work: states.clone().any(|state| state.patch_digest.is_some()),
            objective: task.objective.clone(),
        });
        Ok(())
    }

    /// Gives the revisions that were passed over.
    fn pull_tips(
        &self,
        remotes: &[Remote],
        mut tips: Vec<&Tip>,
        is_named: bool,
        known: &BTreeSet<Digest>,
        pulled: &mut Pulled,
    ) -> Result<BTreeSet<Digest>> {
        let mut passed_over = BTreeSet::new();
        tips.sort_by_key(|tip| Reverse(tip.number));
        for tip in tips {
            if passed_over.contains(&tip.digest) {
                continue;
            }
            match self.pull_tip(remotes, tip, is_named, known, &mut passed_over) {
                Ok(remark) => pulled.diagnostics.extend(remark),
                Err(problem)
                    if matches!(
                        problem.status,
                        Status::Invalid | Status::Failed | Status::Unsupported
                    ) =>
                {
                    pulled.ok = false;
                    pulled.diagnostics.push(refusal(&remotes[0], tip, problem));
                }
                Err(problem) => return Err(problem),
            }
        }
        Ok(passed_over)
    }

    fn known_revisions(&self, id: &Id) -> Result<BTreeSet<Digest>> {
        Ok(self.store.history(id)?.revisions.iter().map(|stored| stored.digest).collect())
    }

    /// A closed task that is new here is not stored, and all that led to its end is `passed_over`.
    fn pull_tip(
        &self,
        remotes: &[Remote],
        tip: &Tip,
        is_named: bool,
        known: &BTreeSet<Digest>,
        passed_over: &mut BTreeSet<Digest>,
    ) -> Result<Option<Diagnostic>> {
        let (id, first) = (&tip.task, remotes[0].receive(tip)?);
        let (history, bytes): (Vec<Stored>, Vec<_>) =
            first.records(id, self.workspace.config.workspace_id)?.into_iter().unzip();
        let at = history.iter().position(|stored| stored.digest == tip.digest);
        let at = at.ok_or_else(|| malformed("the ref lacks the revision that it is named for"))?;
        let own = Lineage::new(&history).seen_by(at);
        if !is_named && known.is_empty() && history[at].revision.event == Event::Close {
            passed_over.extend(history.iter().zip(own).filter(|it| it.1).map(|(it, _)| it.digest));
            return Ok(None);
        }
        if !is_named && !known.is_empty() && history.iter().all(|it| !known.contains(&it.digest)) {
            let message = format!(
                "the remote's `{id}` was started apart from the one here, and was left there"
            );
            let hint = format!("if they are one task, join them with `pappra task pull {id}`");
            return Ok(Some(Diagnostic::warning("task_unrelated", id, message).hint(hint)));
        }

        let others = remotes[1..].iter().filter_map(|remote| {
            Some(remote.receive(remote.tip(id, tip.digest)?).map(|parcel| (remote, parcel)))
        });
        let others: Vec<(&Remote, Parcel)> = others.collect::<Result<_>>()?;
        let checkpoint = Lineage::new(&history).checkpoint_at(at);
        let mut blobs = BTreeMap::new();
        for state in checkpoint.iter().flat_map(|it| &it.snapshot.repositories) {
            let Ok(repository) = self.repository_of(state) else { continue };
            let mut parcels = [(&remotes[0], &first)]
                .into_iter()
                .chain(others.iter().map(|(remote, it)| (*remote, it)));
            if let Some((_, parcel)) =
                parcels.find(|(remote, _)| remote.repository.id == repository.id)
            {
                blobs.append(&mut parcel.blobs_of(state)?);
            }
        }

        // Another side's records come with a ref of their own, which has their files too.
        let records = history
            .iter()
            .zip(bytes)
            .zip(own)
            .filter(|((it, _), own)| *own && !known.contains(&it.digest));
        let records: Vec<_> = records.map(|(record, _)| record).collect();
        self.store.write(|writer| {
            for (name, bytes) in &blobs {
                if writer.blob_size(name) != Some(bytes.len() as u64) {
                    writer.put(&blob_path(name), bytes)?;
                }
            }
            writer.drop_caches(id)?;
            for (stored, bytes) in &records {
                let is_beta10 = stored.path.starts_with(BETA10_CHECKPOINTS);
                let dir = Path::new(if is_beta10 { BETA10_CHECKPOINTS } else { REVISIONS });
                let name = format!("{}.json", revision_stem(stored.revision.number, stored.digest));
                writer.put(&task_dir(id).join(dir).join(name), bytes)?;
            }
            Ok(None)
        })
    }
}

fn nothing_there(remote: &Remote, task: Option<&Id>) -> Error {
    let what = task.map_or("no task of this workspace".into(), |id| format!("no task `{id}`"));
    let hint = if remote.has_strangers && remote.tips.is_empty() {
        "it has tasks of a workspace with another id; commit .pappra/workspace.json, so that all clones share one"
    } else {
        "where the task is, send it with `pappra task push --apply`"
    };
    Error::not_found("task_not_found", format!("{} has {what}", remote.name)).hint(hint)
}

fn refusal(remote: &Remote, tip: &Tip, problem: Error) -> Diagnostic {
    let name = remote.ref_name(&tip.task, tip.number, tip.digest);
    let cause = text::one_line(&problem.message);
    let message = format!(
        "revision {} of `{}` was refused: {}",
        tip.number,
        tip.task,
        text::clip(&cause, 300)
    );
    let remove = format!(
        "nothing of it was stored; to remove it from the remote, run `git push {} :{name}`",
        text::shell_word(&remote.name)
    );
    let hint = problem.next_action.filter(|_| problem.status == Status::Unsupported);
    Diagnostic::error(problem.code, name, message).hint(hint.unwrap_or(remove))
}
