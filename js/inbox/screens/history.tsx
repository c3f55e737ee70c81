// Resolved questions, latest first.
import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { get, path } from "../api";
import type { PostboxHistory, Question } from "../generated";
import { useAction, useLoad } from "../hooks";
import { projectName, resolvedCount } from "../live/feed";
import { Inline } from "../parts/markdown";
import { Page, Problem, ProjectIcon, SearchBox, Time } from "../parts/small";
import { go, query, questionPath } from "../router";
import { actorName, capitalised, chosenLabels, titleOf } from "../words";

const TYPING_PAUSE_MS = 150;

type Results = Pick<PostboxHistory, "requests" | "nextCursor"> & { url: string };

// Both are still there on coming back from a question.
const results = signal<Results | undefined>(undefined);
let scrollTop = 0;

export function History() {
  const search = query.value.get("search") ?? "";
  const url = path`/api/history?search=${search}`;
  const latest = useLoad<PostboxHistory>(url, resolvedCount.value);
  const older = useAction();
  const scroll = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => void (latest.data && addLatest(url, latest.data)), [latest.data]);
  useLayoutEffect(() => {
    const box = scroll.current!;
    if (results.value?.url === url) box.scrollTop = scrollTop;
    else results.value = undefined;
    return () => void (scrollTop = box.scrollTop);
  }, []);

  const shown = results.value;
  return (
    <Page title="History" scrollRef={scroll}>
      <Search search={search} />
      <div>
        <Problem failure={latest.failure} onRetry={latest.reload} />
        {shown?.requests.length === 0 && (
          <p class="quiet">
            {search ? "Nothing matches." : "Questions appear here once they are resolved."}
          </p>
        )}
        <ul class="list">
          {shown?.requests.map((question) => (
            <Row key={question.questionId} question={question} />
          ))}
        </ul>
        <Problem failure={older.failure} />
        {shown?.nextCursor && (
          <button class="plain more" onClick={() => older.run(() => addOlder(shown))}>
            Show older
          </button>
        )}
      </div>
    </Page>
  );
}

/** Questions are only ever added at the top, so pages that were loaded stay good. */
function addLatest(url: string, page: PostboxHistory) {
  const held = results.value?.url === url ? results.value : undefined;
  const lastId = page.requests.at(-1)?.questionId;
  const joint = held?.requests.findIndex(({ questionId }) => questionId === lastId) ?? -1;
  results.value =
    held && joint >= 0
      ? { ...held, requests: [...page.requests, ...held.requests.slice(joint + 1)] }
      : { url, requests: page.requests, nextCursor: page.nextCursor };
}

async function addOlder({ url, nextCursor }: Results) {
  const page = await get<PostboxHistory>(url + path`&cursor=${nextCursor ?? ""}`);
  const held = results.value;
  if (held?.url !== url || held.nextCursor !== nextCursor) return;
  const requests = [...held.requests, ...page.requests];
  results.value = { url, requests, nextCursor: page.nextCursor };
}

/** The search is in the address, so that it survives a reload. */
function Search({ search }: { search: string }) {
  const [typed, setTyped] = useState<string | undefined>(undefined);
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(() => {
      go(typed ? path`/history?search=${typed}` : "/history", { replace: true });
      setTyped((now) => (now === typed ? undefined : now));
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <SearchBox label="Search questions and answers" value={typed ?? search} onInput={setTyped} />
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
