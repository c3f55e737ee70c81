// Tasks and their checkpoints, to read only.
import { path } from "../api";
import { pending, projectName, projects } from "../feed";
import type { Note, NoteKind, TaskList, TaskStory } from "../generated";
import { useLoad } from "../hooks";
import { Icon } from "../parts/icon";
import { Inline } from "../parts/markdown";
import { Page, Problem, ProjectIcon, Time } from "../parts/small";
import { questionPath } from "../router";
import { counted, hostName } from "../words";

const KINDS: Record<NoteKind, string> = {
  "next-action": "Next",
  decision: "Decided",
  attempted: "Tried",
  acceptance: "Done when",
  constraint: "Constraints",
  limitation: "Limitations",
};

const EVENTS = { checkpoint: "Checkpoint", take: "Taken over", close: "Closed" };

export function Tasks() {
  const ids = [...projects.value.keys()].toSorted((a, b) =>
    projectName(a).localeCompare(projectName(b)),
  );
  return (
    <Page title="Tasks">
      {ids.length === 0 && (
        <p class="quiet">
          A project’s tasks appear here once one of its agents has used the postbox.
        </p>
      )}
      {ids.map((id) => (
        <ProjectTasks key={id} projectId={id} />
      ))}
    </Page>
  );
}

function ProjectTasks({ projectId }: { projectId: string }) {
  const { data, failure, reload } = useLoad<TaskList>(path`/api/projects/${projectId}/tasks`);
  return (
    <section>
      <h2>
        <ProjectIcon id={projectId} />
        {projectName(projectId)}
      </h2>
      {failure?.code === "tasks_elsewhere" ? (
        <p class="quiet">It has no workspace where the inbox runs.</p>
      ) : (
        <Problem failure={failure} onRetry={reload} />
      )}
      {data?.tasks.length === 0 && <p class="quiet">No tasks yet.</p>}
      <ul class="list">
        {data?.tasks.map((task) => (
          <li key={task.taskId}>
            <a class="row" href={path`/tasks/${projectId}/${task.taskId}`}>
              <span class="title">
                <Inline text={task.objective} />
              </span>
              <span class="facts">
                {task.closed ? (
                  <span class="badge">Closed</span>
                ) : (
                  task.active && <span class="badge good">Active</span>
                )}
                <span>{task.taskId}</span>
                {task.branch && (
                  <span>
                    <Icon name="branch" />
                    {task.branch}
                  </span>
                )}
                <Time at={task.updatedAt} />
              </span>
            </a>
          </li>
        ))}
      </ul>
      {data && data.total > data.tasks.length && (
        <p class="quiet">
          The latest {data.tasks.length} of {data.total}.
        </p>
      )}
    </section>
  );
}

export function Task({ projectId, taskId }: { projectId: string; taskId: string }) {
  const { data, failure, reload } = useLoad<TaskStory>(
    path`/api/projects/${projectId}/tasks/${taskId}`,
  );
  if (!data)
    return failure ? (
      <Page title={taskId}>
        <Problem failure={failure} onRetry={reload} />
      </Page>
    ) : null;
  const { task, notes, log } = data;
  const waiting = [...pending.value.values()].filter(
    (one) => one.projectId === projectId && one.taskId === taskId,
  );
  return (
    <Page title={<Inline text={task.objective} />}>
      <p class="facts">
        <span>
          <ProjectIcon id={projectId} />
          {projectName(projectId)}
        </span>
        <span>{taskId}</span>
        {task.branch && (
          <span>
            <Icon name="branch" />
            {task.branch}
          </span>
        )}
        {task.closed && <span class="badge">Closed</span>}
      </p>
      {waiting.length > 0 && (
        <section>
          <h2 class="label">{counted(waiting.length, "question")} waiting</h2>
          <ul class="notes">
            {waiting.slice(0, 20).map(({ questionId, title }) => (
              <li key={questionId}>
                <a href={questionPath(questionId)}>
                  <Inline text={title} />
                </a>
              </li>
            ))}
          </ul>
        </section>
      )}
      {Object.entries(KINDS).map(([kind, title]) => (
        <Notes key={kind} title={title} notes={notes.filter((note) => note.kind === kind)} />
      ))}
      <section>
        <h2 class="label">
          Checkpoints
          {log.total > log.revisions.length &&
            `, the latest ${log.revisions.length} of ${log.total}`}
        </h2>
        <ol class="timeline">
          {log.revisions.map((entry) => (
            <li key={entry.digest}>
              <p class="facts">
                <strong>
                  {entry.revision}. {EVENTS[entry.event]}
                </strong>
                {entry.author.host && <span>{hostName(entry.author.host)}</span>}
                <Time at={entry.createdAt} />
              </p>
              {entry.notes.map(({ id, kind, text }) => (
                <p key={id}>
                  <span class="quiet">{KINDS[kind]}:</span> <Inline text={text} />
                </p>
              ))}
            </li>
          ))}
        </ol>
      </section>
    </Page>
  );
}

function Notes({ title, notes }: { title: string; notes: Note[] }) {
  if (notes.length === 0) return null;
  return (
    <section>
      <h2 class="label">{title}</h2>
      <ul class="notes">
        {notes.map(({ id, text, stale, staleBecause }) => (
          <li key={id}>
            <Inline text={text} />{" "}
            {stale && (
              <span class="badge warm" title={staleBecause.map((cited) => cited.path).join(", ")}>
                Its code has changed
              </span>
            )}
          </li>
        ))}
      </ul>
    </section>
  );
}
