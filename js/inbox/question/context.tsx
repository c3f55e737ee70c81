// Who asks, from where, and for which task.
import { path } from "../api";
import { projectName } from "../feed";
import type { PostboxSession, Question } from "../generated";
import { Icon } from "../parts/icon";
import { PresenceDot, ProjectIcon } from "../parts/small";
import { hostName, presenceOf } from "../words";

interface Props {
  question: Question;
  session: PostboxSession | null | undefined;
  showsChat: boolean;
  onChat: (() => void) | undefined;
}

export function Context({ question, session, showsChat, onChat }: Props) {
  const { projectId, task, owner, status } = question;
  return (
    <div class="context">
      <a
        class="button plain square back"
        href={status === "pending" ? "/" : "/history"}
        aria-label="Back"
      >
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
          {session?.branch && (
            <span title={question.worktree}>
              <Icon name="branch" />
              <span>{session.branch}</span>
            </span>
          )}
          {session && (
            <span class="machine">
              <Icon name="machine" />
              <span>{session.machineName}</span>
            </span>
          )}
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
