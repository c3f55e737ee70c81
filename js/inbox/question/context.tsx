// Who asks, from where, and for which task.
import { path } from "../api";
import type { PostboxSession, Question } from "../generated";
import { projectName } from "../live/feed";
import { Icon } from "../parts/icon";
import { PresenceDot, ProjectIcon } from "../parts/small";
import { listPath } from "../router";
import { hostName, presenceOf } from "../words";

interface Props {
  question: Question;
  session: PostboxSession | undefined;
  showsChat: boolean;
  onChat: (() => void) | undefined;
}

export function Context({ question, session, showsChat, onChat }: Props) {
  const { projectId, task, owner } = question;
  return (
    <div class="context">
      <a class="button plain square back" href={listPath.value} aria-label="Back">
        <Icon name="back" />
      </a>
      <ProjectIcon id={projectId} />
      <div class="context-text">
        <p class="context-title">
          <strong>{projectName(projectId)}</strong>
          {task && (
            <a href={path`/tasks/${projectId}/${task.taskId}`} title={task.objective}>
              {task.objective}
            </a>
          )}
          {!task && session?.title && <span>{session.title}</span>}
        </p>
        <p class="facts">
          <span title={owner.ownerId}>
            <PresenceDot session={session} />
            {hostName(owner.harness)}, {presenceOf(session)}
          </span>
          <BranchAndMachine question={question} session={session} />
        </p>
      </div>
      {onChat && (
        <button type="button" aria-expanded={showsChat} onClick={onChat}>
          <Icon name="chat" />
          Chat
        </button>
      )}
    </div>
  );
}

/** In the bar on a wide screen, and above the question on a narrow one. */
export function BranchAndMachine({ question, session }: Pick<Props, "question" | "session">) {
  if (!session || question.owner.harness === "git") return null;
  return (
    <>
      {session.branch && (
        <span class="where" title={question.worktree}>
          <Icon name="branch" />
          {session.branch}
        </span>
      )}
      <span class="where">
        <Icon name="machine" />
        {session.machineName}
      </span>
    </>
  );
}
