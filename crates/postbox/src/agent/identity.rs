//! Who an agent is and where it works, as its own machine sees it.

use std::path::{Path, PathBuf};

use pappra_base::files::{self, Access};
use pappra_base::text::{clip, one_line};
use pappra_base::{
    Code, Context, Diagnostic, Digest, RelPath, Result, Uuid, json, limits, real_path,
};
use pappra_tree::{Git, GitDirs};
use pappra_workspace::Workspace;
use serde::{Deserialize, Serialize};

use super::project::{self, ProjectMarker};
use crate::limits::{ICON_BYTES, NAME_CHARS, SHORT_CHARS, at_most, filled};
use crate::{Owner, Question, TaskRef};

/// Stands for the session of an MCP client that names none.
pub const CONNECTION_VARIABLE: &str = "PAPPRA_MCP_CONNECTION";
pub(super) const SCRIPT_HARNESS: &str = "cli";
const BRANDING_FILE: &str = ".pi-postbox.json";
const MACHINE_FILE: &str = "postbox/machine-id";
const OBJECTIVE_CHARS: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub owner: Owner,
    /// Whether a host's session is calling, as opposed to a script or a person.
    pub is_session: bool,
    pub title: Option<String>,
    pub machine_id: String,
    pub hostname: String,
    pub project_id: String,
    pub project_name: String,
    pub project_description: Option<String>,
    pub worktree: String,
    pub is_workspace: bool,
    pub branch: Option<String>,
    pub task: Option<TaskRef>,
    /// With `checkouts`, it finds the rows that version 0.2.0 stored for this project.
    #[serde(default)]
    pub(super) workspace_id: Option<Uuid>,
    #[serde(default)]
    pub(super) checkouts: Vec<String>,
    /// The project's id while it had no workspace.
    #[serde(default)]
    pub(super) id_before_init: Option<Uuid>,
    /// Only on the agent's own machine.
    #[serde(skip)]
    local: Option<LocalProject>,
}

#[derive(Clone, Debug)]
struct LocalProject {
    workspace: Workspace,
    marker: ProjectMarker,
}

#[derive(Default, Deserialize)]
struct Branding {
    name: Option<String>,
    description: Option<String>,
    icon: Option<String>,
}

impl Agent {
    /// Works outside a workspace too. A caller with no session stands for its checkout.
    pub fn here(
        context: &Context,
        workspace: Option<&Workspace>,
        task: Option<TaskRef>,
    ) -> Result<Self> {
        let (root, caller) = match workspace {
            Some(workspace) => (workspace.root.clone(), workspace.caller(context)?),
            None => (
                checkout_around(&real_path(&context.cwd)?),
                pappra_workspace::caller(context, |_| None)?,
            ),
        };
        let git = Git::open(context, &root);
        let hostname = gethostname::gethostname().to_string_lossy().into_owned();
        let machine_id = machine_id(context, &hostname)?;
        let repository = git.as_ref().and_then(|git| git.dirs.main_worktree()).unwrap_or(&root);
        let local = workspace.map(|workspace| LocalProject {
            workspace: workspace.clone(),
            marker: ProjectMarker::of(workspace, &machine_id),
        });
        let folder_id = Uuid::derived(format!("{machine_id} {}", repository.display()));
        let project_id = local.as_ref().map_or(folder_id, |local| local.marker.project_id);
        let folder = repository.file_name().unwrap_or(repository.as_os_str()).to_string_lossy();
        let branding = Branding::read(&root).unwrap_or_default();
        let name = branding.name.filter(|name| !name.trim().is_empty());
        let name = name.or(workspace.map(|it| it.config.name.clone())).unwrap_or(folder.into());
        let worktree = root.to_string_lossy().into_owned();
        let connection = context.env.get(CONNECTION_VARIABLE);
        let harness = match &caller.host {
            Some(id) => {
                context.hosts.find(id.as_str()).map_or(id.as_str(), |host| host.postbox_name)
            }
            None if connection.is_some() => "mcp",
            None => SCRIPT_HARNESS,
        };
        let session = caller.session.or(connection.map(Into::into));
        let is_session = session.is_some();
        let owner_id = session.unwrap_or_else(|| {
            format!("{:.12}", Digest::of(format!("{machine_id} {worktree}")).hex())
        });
        let task = task.map(|task| TaskRef {
            objective: clip(&task.objective, OBJECTIVE_CHARS).into(),
            ..task
        });
        Ok(Self {
            owner: Owner { harness: harness.into(), owner_id },
            is_session,
            title: task.as_ref().map(|task| clip(&one_line(&task.objective), NAME_CHARS).into()),
            machine_id,
            hostname,
            project_id: project_id.to_string(),
            project_name: clip(&one_line(&name), NAME_CHARS).into(),
            project_description: branding.description.map(|it| clip(&it, SHORT_CHARS).into()),
            worktree,
            is_workspace: workspace.is_some(),
            branch: git.and_then(|git| git.head().ok()?.branch),
            task,
            workspace_id: workspace.map(|workspace| workspace.config.workspace_id),
            checkouts: workspace.map(project::checkouts).unwrap_or_default(),
            id_before_init: workspace.map(|_| folder_id),
            local,
        })
    }

    /// Stores the derived ids, which would otherwise change with the hostname or with a move.
    pub fn save_ids(&self, context: &Context) {
        if let Ok(path) = context.data_dir().map(|dir| dir.join(MACHINE_FILE))
            && !path.exists()
        {
            _ = files::write(&path, self.machine_id.as_bytes(), Access::Private);
        }
        if let Some(LocalProject { workspace, marker }) = &self.local {
            // Without Git, the store is made on first use, with its `.gitignore`.
            if workspace.git.is_some() || workspace.writable_local().is_ok() {
                marker.save();
            }
        }
    }

    /// For a question whose checkout has since been moved or removed.
    pub(super) fn was_asked_here(&self, question: &Question) -> bool {
        let Some(LocalProject { workspace, marker }) = &self.local else { return false };
        let existed_then = marker.created_at.is_none_or(|created| created <= question.created_at);
        let knows_asker = workspace.session(&question.creator.owner_id).is_some();
        let has_same_task = self.task.is_some() && self.task == question.task;
        existed_then && (knows_asker || has_same_task)
    }

    pub(crate) fn feature(&self) -> &str {
        self.task
            .as_ref()
            .map(|task| task.task_id.as_str())
            .or(self.branch.as_deref())
            .unwrap_or_default()
    }

    /// One that came over HTTP may hold anything.
    pub(crate) fn check(&self) -> Result<()> {
        filled("/agent/owner/harness", &self.owner.harness, NAME_CHARS)?;
        filled("/agent/owner/ownerId", &self.owner.owner_id, limits::SESSION_CHARS)?;
        let texts = [
            &self.machine_id,
            &self.hostname,
            &self.project_id,
            &self.project_name,
            &self.worktree,
        ];
        let objective = self.task.iter().map(|task| &task.objective);
        let optional = [&self.title, &self.project_description, &self.branch].into_iter().flatten();
        texts
            .into_iter()
            .chain(optional)
            .chain(objective)
            .try_for_each(|text| at_most("/agent", text, limits::PATH_CHARS))
    }

    /// The bytes of the project's icon, or a warning that `.pi-postbox.json` cannot be followed.
    pub(crate) fn icon(&self) -> Result<Option<Vec<u8>>, Box<Diagnostic>> {
        let root = Path::new(&self.worktree);
        let read = || {
            let Some(icon) = Branding::read(root)?.icon else { return Ok(None) };
            let path = icon.trim_start_matches("./").parse::<RelPath>()?.inside(root)?;
            let missing = || {
                pappra_base::Error::not_found(
                    Code::FileMissing,
                    format!("the icon {icon} does not exist"),
                )
            };
            files::read(&path, ICON_BYTES)?.ok_or_else(missing).map(Some)
        };
        read().map_err(|problem| problem.into_warning(BRANDING_FILE).into())
    }
}

impl Branding {
    fn read(root: &Path) -> Result<Self> {
        let path = BRANDING_FILE.parse::<RelPath>()?.inside(root)?;
        match files::read(&path, ICON_BYTES)? {
            Some(bytes) => json::convert(json::parse(&bytes, BRANDING_FILE)?, BRANDING_FILE),
            None => Ok(Self::default()),
        }
    }
}

fn checkout_around(dir: &Path) -> PathBuf {
    dir.ancestors().find(|dir| GitDirs::of(dir).is_some()).unwrap_or(dir).into()
}

/// Derived, so that racing first callers agree, until [`Agent::save_ids`] has stored it.
fn machine_id(context: &Context, hostname: &str) -> Result<String> {
    let path = context.data_dir()?.join(MACHINE_FILE);
    let stored = files::read(&path, 64)
        .ok()
        .flatten()
        .and_then(|bytes| String::from_utf8(bytes).ok()?.parse::<Uuid>().ok());
    Ok(stored
        .unwrap_or_else(|| Uuid::derived(format!("{hostname} {}", path.display())))
        .to_string())
}
