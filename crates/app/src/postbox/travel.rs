//! Joins questions to `task push` and `task pull`.

use pappra_base::{Code, Context, Diagnostic, Error, Id, Result, json};
use pappra_continuity::{
    Continuity, PullRequest, Pulled, PulledQuestions, PushRequest, Pushed, QuestionCopy,
    QuestionState, TaskSummary,
};
use pappra_postbox::agent::Agent;
use pappra_postbox::travel::{Export, Imported, PortableQuestion};
use pappra_postbox::{Client, Status, TaskRef};
use pappra_workspace::Workspace;

use super::{client_in, is_in_use};

pub fn push(context: &Context, request: &PushRequest) -> Result<Pushed> {
    let workspace = Workspace::open(context)?;
    Continuity::new(context, &workspace)?.push(request, |task| export(context, &workspace, task))
}

pub fn pull(context: &Context, request: &PullRequest) -> Result<Pulled> {
    let workspace = Workspace::open(context)?;
    let store = |task: &_, remote: &_, copies| import(context, &workspace, task, remote, copies);
    let pulled = Continuity::new(context, &workspace)?.pull(request, &store)?;
    crate::board::add_workspace(context, &workspace);
    Ok(pulled)
}

fn export(context: &Context, workspace: &Workspace, task: &Id) -> Result<Vec<QuestionCopy>> {
    if !is_in_use(context)? {
        return Ok(Vec::new());
    }
    let copy = |(title, question): (String, PortableQuestion)| QuestionCopy {
        id: question.question_id.to_string(),
        title,
        revision: question.revision,
        state: match question.status {
            Status::Pending => QuestionState::Waiting,
            _ if question.is_by_person => QuestionState::Decided,
            _ => QuestionState::Withdrawn,
        },
        content: serde_json::json!(question),
    };
    let questions = client_in(context, Some(workspace))?.call(Export { task: task.clone() })?;
    Ok(questions.into_iter().map(copy).collect())
}

fn import(
    context: &Context,
    workspace: &Workspace,
    TaskSummary { task_id, objective, .. }: &TaskSummary,
    remote: &str,
    copies: Vec<QuestionCopy>,
) -> Result<(PulledQuestions, Vec<Diagnostic>)> {
    let task = TaskRef { task_id: task_id.clone(), objective: objective.clone() };
    let client = Client::new(context, Agent::here(context, Some(workspace), Some(task))?)?;
    let Imported { waiting, resolved, diagnostics } = if client.is_remote() {
        let message = format!(
            "the questions of `{task_id}` were not taken: this machine has an agent's token, which can only ask"
        );
        let refusal = Error::invalid(Code::QuestionsNotCarried, message).into_warning(task_id);
        Imported { diagnostics: vec![refusal], ..Imported::default() }
    } else {
        let questions = copies.into_iter().map(|copy| json::convert(copy.content, "a question"));
        let questions = questions.collect::<Result<_>>()?;
        // Any call moves the project's rows from an earlier id, where the import would not find them.
        super::adopt_questions(context, workspace)?;
        let imported = client.postbox().import(&client.agent, remote, questions)?;
        client.agent.save_ids(context);
        imported
    };
    Ok((PulledQuestions { task_id: task_id.clone(), waiting, resolved }, diagnostics))
}
