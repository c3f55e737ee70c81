// The pending questions, by project.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { isWide } from "../hooks";
import { epoch, projectName, projects, sessions } from "../live/feed";
import { filter, type Group, queue, undecided } from "../live/queue";
import { Icon } from "../parts/icon";
import { Inline } from "../parts/markdown";
import { PresenceDot, ProjectIcon, SearchBox, Time } from "../parts/small";
import { questionPath } from "../router";
import { counted, hostName, presenceOf } from "../words";

/** Rows are drawn a page at a time, so the queue is as quick with thousands. */
const PAGE = 30;
const FILTER_FROM = 9;

export function Queue({ current }: { current?: string }) {
  const isEmpty = undecided.value.length === 0;
  if (isEmpty && !isWide.value) return <AllClear />;
  return (
    <div class="queue scroll">
      {!isWide.value && <h1 class="unseen">Inbox</h1>}
      {(undecided.value.length >= FILTER_FROM || filter.value) && (
        <SearchBox
          label="Filter questions"
          value={filter.value}
          onInput={(text) => (filter.value = text)}
        />
      )}
      {queue.value.map((group) => (
        <ProjectGroup key={group.projectId} group={group} current={current} />
      ))}
      {queue.value.length === 0 && epoch.value > 0 && (
        <p class="quiet">{isEmpty ? "No questions" : "No question matches"}</p>
      )}
    </div>
  );
}

function ProjectGroup({ group: { projectId, rows }, current }: { group: Group; current?: string }) {
  const [limit, setLimit] = useState(PAGE);
  const shown = rows.filter(({ question }, at) => at < limit || question.questionId === current);
  return (
    <section>
      <h2 title={projects.value.get(projectId)?.description ?? undefined}>
        <ProjectIcon id={projectId} />
        <span class="name">{projectName(projectId)}</span>
        <span class="count">{rows.length.toLocaleString("en")}</span>
      </h2>
      <ul>
        {shown.map((row) => (
          <Row
            key={row.question.questionId}
            {...row}
            isCurrent={row.question.questionId === current}
          />
        ))}
      </ul>
      {shown.length < rows.length && (
        <button class="plain more" onClick={() => setLimit(limit + PAGE * 3)}>
          Show more
        </button>
      )}
    </section>
  );
}

function Row({ question, depth, isCurrent }: Group["rows"][number] & { isCurrent: boolean }) {
  const session = sessions.value.get(question.sessionId);
  const row = useRef<HTMLLIElement>(null);
  useLayoutEffect(
    () => void (isCurrent && row.current?.scrollIntoView({ block: "nearest" })),
    [isCurrent],
  );
  return (
    <li ref={row} class={depth > 0 ? "follow-up" : undefined} style={{ "--depth": String(depth) }}>
      <a
        class="row"
        href={questionPath(question.questionId)}
        aria-current={isCurrent ? "page" : undefined}
      >
        <span class="title">
          <Inline text={question.title} />
        </span>
        <span class="facts">
          <span>
            <PresenceDot session={session} />
            {session && `${hostName(session.owner.harness)}, `}
            {presenceOf(session)}
          </span>
          {question.imageCount > 0 && (
            <span title={counted(question.imageCount, "image")}>
              <Icon name="image" />
              {question.imageCount}
            </span>
          )}
          <Time at={question.createdAt} isShort />
        </span>
      </a>
    </li>
  );
}

/** Beside a queue that shows no row. */
export function NothingOpen() {
  const left = undecided.value.length;
  if (left === 0) return <AllClear />;
  return (
    <div class="blank scroll">
      <h1>Nothing else matches</h1>
      <p class="quiet">The filter hides {counted(left, "question")}.</p>
      <button onClick={() => (filter.value = "")}>Clear the filter</button>
    </div>
  );
}

function AllClear() {
  if (epoch.value === 0) return null;
  const live = [...sessions.value.values()].filter(({ presence }) => presence === "live");
  return (
    <div class="blank scroll">
      <div class="envelope" />
      <h1>Nothing to decide</h1>
      <p class="quiet">When an agent needs you, its question appears here.</p>
      {live.length > 0 && (
        <ul class="agents" aria-label="Agents online">
          {live.slice(0, 8).map((session) => (
            <li key={session.sessionId} class="facts">
              <span>
                <PresenceDot session={session} />
                {hostName(session.owner.harness)} is {presenceOf(session)} in{" "}
                {projectName(session.projectId)}
              </span>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
