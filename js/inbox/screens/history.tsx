// Resolved questions, latest first.
import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";

import { path } from "../api";
import { projectName, resolvedCount } from "../feed";
import type { PostboxHistory, Question } from "../generated";
import { useLoad } from "../hooks";
import { Inline } from "../parts/markdown";
import { Page, Problem, ProjectIcon, SearchBox, Time } from "../parts/small";
import { questionPath } from "../router";
import { actorName, capitalised, chosenLabels, titleOf } from "../words";

/** Still there on coming back from a question. */
const typed = signal("");

export function History() {
  const [search, setSearch] = useState(typed.value);
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed.value), 150);
    return () => clearTimeout(timer);
  }, [typed.value]);
  return (
    <Page title="History">
      <SearchBox
        label="Search questions and answers"
        value={typed.value}
        onInput={(text) => (typed.value = text)}
      />
      <div>
        <Results search={search} />
      </div>
    </Page>
  );
}

function Results({ search, cursor }: { search: string; cursor?: string }) {
  const url = path`/api/history?search=${search}` + (cursor ? path`&cursor=${cursor}` : "");
  const { data, failure, reload } = useLoad<PostboxHistory>(url, cursor ?? resolvedCount.value);
  const [opened, setOpened] = useState<{ search: string; cursor: string } | undefined>(undefined);
  const next = data?.nextCursor;
  return (
    <>
      <Problem failure={failure} onRetry={reload} />
      {data?.requests.length === 0 && (
        <p class="quiet">
          {search ? "Nothing matches." : "Questions appear here once they are resolved."}
        </p>
      )}
      <ul class="list">
        {data?.requests.map((question) => (
          <Row key={question.questionId} question={question} />
        ))}
      </ul>
      {next &&
        (opened?.search === search ? (
          <Results search={search} cursor={next} />
        ) : (
          <button class="plain more" onClick={() => setOpened({ search, cursor: next })}>
            Show older
          </button>
        ))}
    </>
  );
}

function Row({ question }: { question: Question }) {
  const { questionId, projectId, status, resolution, resolvedAt } = question;
  return (
    <li>
      <a class="row" href={questionPath(questionId)}>
        <span class="title">
          <Inline text={titleOf(question)} />
        </span>
        <span class="result">
          {status === "answered" ? (
            <strong>
              <Inline text={chosenLabels(question).join(", ")} />
            </strong>
          ) : (
            <span class="badge">{capitalised(status)}</span>
          )}{" "}
          {resolution?.note?.slice(0, 200)}
        </span>
        <span class="facts">
          <span>
            <ProjectIcon id={projectId} />
            {projectName(projectId)}
          </span>
          {resolution && status !== "expired" && <span>{actorName(resolution.by)}</span>}
          {resolvedAt && <Time at={resolvedAt} />}
        </span>
      </a>
    </li>
  );
}
