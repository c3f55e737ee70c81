//! What every operation starts from: one repository, freshly scanned, and threads to work on it.

use pappra_base::{Code, Context, Error, Result};
use pappra_syntax::ROOMY_STACK_BYTES;
use pappra_tree::WorkingTree;
use pappra_workspace::config::{GraphProvider, PrepareMode};
use pappra_workspace::{Repository, Workspace};

const MAX_THREADS: usize = 16;

pub struct Checkout<'a> {
    pub context: &'a Context,
    pub workspace: &'a Workspace,
    pub repository: Repository,
    pub tree: WorkingTree,
    graph: GraphProvider,
}

impl<'a> Checkout<'a> {
    /// Runs `work` on threads whose stacks suit parsing and resolving. They end with it.
    pub fn with<T: Send>(
        context: &'a Context,
        workspace: &'a Workspace,
        repository_id: Option<&str>,
        graph: Option<GraphProvider>,
        work: impl FnOnce(Self) -> Result<T> + Send,
    ) -> Result<T> {
        let repository = workspace.repository(repository_id)?;
        let threads =
            std::thread::available_parallelism().map_or(1, |count| count.get().min(MAX_THREADS));
        let pool =
            |stack| rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(stack).build();
        // Address space may be rationed.
        let pool =
            pool(ROOMY_STACK_BYTES).or_else(|_| pool(ROOMY_STACK_BYTES / 8)).map_err(|cause| {
                Error::unavailable(
                    Code::ThreadsUnavailable,
                    format!("cannot start threads: {cause}"),
                )
                .hint("raise the limits on processes and address space, then try again")
            })?;
        pool.install(|| {
            let tree = workspace.scan(context, &repository)?;
            work(Self {
                context,
                workspace,
                repository,
                tree,
                graph: graph.unwrap_or(workspace.config.code.graph),
            })
        })
    }

    pub fn uses_codegraph(&self) -> bool {
        self.graph == GraphProvider::Codegraph
    }

    pub fn prepares_on_demand(&self) -> bool {
        self.workspace.config.code.prepare == PrepareMode::OnDemand
    }

    /// A `pappra code` command for this repository, as a hint writes it.
    pub fn command(&self, arguments: &str) -> String {
        match self.workspace.repositories().len() {
            1 => format!("`pappra code {arguments}`"),
            _ => format!("`pappra code {arguments} --repo {}`", self.repository.id),
        }
    }
}
