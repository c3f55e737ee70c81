// What the agent wrote.
import { useLayoutEffect, useRef } from "preact/hooks";

import type { PostboxSession, Question } from "../generated";
import { pending } from "../live/feed";
import { Inline, Markdown } from "../parts/markdown";
import { Time } from "../parts/small";
import { questionPath } from "../router";
import { counted } from "../words";
import { BranchAndMachine } from "./context";
import { Gallery } from "./gallery";

const HEADING_CHARS = 220;

export function QuestionText({
  question,
  session,
}: {
  question: Question;
  session: PostboxSession | undefined;
}) {
  const { heading, rest } = split(question.question.prompt);
  const { parentQuestionId: parentId, expiresAt, revision, status, pulled } = question;
  const parent = pending.value.get(parentId ?? "");
  // From the heading, the arrow keys scroll the text and a screen reader starts on it.
  const title = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    if (!document.activeElement?.matches("input, textarea"))
      title.current?.focus({ preventScroll: true });
  }, []);
  return (
    <>
      <p class="facts">
        <span>
          Asked <Time at={question.createdAt} />
        </span>
        <BranchAndMachine question={question} session={session} />
        {pulled && <span class="badge warm">Pulled from {pulled.remote}</span>}
        {revision > 1 && <span>Revision {revision}</span>}
        {expiresAt && status === "pending" && (
          <span class="urgent">
            Expires <Time at={expiresAt} />
          </span>
        )}
        {parentId && (
          <span>
            Follows{" "}
            <a href={questionPath(parentId)}>
              {parent ? <Inline text={parent.title} /> : "an earlier question"}
            </a>
          </span>
        )}
      </p>
      <h1 ref={title} tabIndex={-1} class={heading ? undefined : "unseen"}>
        <Inline text={heading ?? "Question"} />
      </h1>
      {rest && <Markdown text={rest} />}
      <section class="ambiguity">
        <h2 class="label">What is uncertain</h2>
        <Markdown text={question.ambiguity} />
      </section>
      {question.images.length > 0 && <Gallery images={question.images} />}
      {pulled && pulled.imagesLeft > 0 && (
        <p class="quiet">{counted(pulled.imagesLeft, "image")} stayed on the other machine.</p>
      )}
    </>
  );
}

/** The first line is the heading, if it is short and stands by itself. */
function split(prompt: string): { heading?: string; rest: string } {
  const [first = "", second = "", ...others] = prompt.trim().split(/\r?\n/);
  const opensBlock = /^(```|~~~|[>|]|[-*+] |\d+[.)] )/.test(first);
  const isAlone = second.trim() === "" || /^#+ |[?.:!？。]\s*$/.test(first);
  if (opensBlock || !isAlone || first.length > HEADING_CHARS) return { rest: prompt };
  return { heading: first.replace(/^#+ /, ""), rest: [second, ...others].join("\n").trimEnd() };
}
