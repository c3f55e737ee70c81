// What has happened to a question, with what each revision said.
import { useState } from "preact/hooks";

import { path } from "../api";
import type { Question, QuestionHistoryEntry, Revisions as Reply } from "../generated";
import { useLoad } from "../hooks";
import { Inline, Markdown } from "../parts/markdown";
import { Problem, Time } from "../parts/small";
import { actorName, capitalised, hostName } from "../words";
import { Gallery } from "./gallery";

export function Revisions({ question }: { question: Question }) {
  const [isOpen, setIsOpen] = useState(false);
  if (question.revision === 1 && question.ownerRevision === 1) return null;
  return (
    <details onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>Earlier versions</summary>
      {isOpen && <Entries question={question} />}
    </details>
  );
}

function Entries({ question }: { question: Question }) {
  const { data, failure, reload } = useLoad<Reply>(
    path`/api/requests/${question.questionId}/revisions`,
    question.updatedAt,
  );
  return (
    <>
      <Problem failure={failure} onRetry={reload} />
      <ol class="timeline">
        {data?.revisions.toReversed().map((entry) => (
          <li>
            <p class="facts">
              <strong>{describe(entry)}</strong>
              <span>{actorName(entry.actor)}</span>
              <Time at={entry.at} />
            </p>
            {entry.type === "revision" && entry.revision < question.revision && (
              <>
                <Markdown text={entry.question?.prompt ?? ""} />
                <Markdown text={entry.ambiguity ?? ""} />
                {entry.images?.length ? <Gallery images={entry.images} /> : null}
                <ul>
                  {entry.options?.map(({ label }) => (
                    <li>
                      <Inline text={label} />
                    </li>
                  ))}
                </ul>
              </>
            )}
          </li>
        ))}
      </ol>
    </>
  );
}

function describe(entry: QuestionHistoryEntry): string {
  switch (entry.type) {
    case "revision":
      return `Revision ${entry.revision}`;
    case "owner_changed":
      return `Passed to ${hostName(entry.owner.harness)}`;
    case "parent_changed":
      return "Moved";
    case "option_proposed":
      return `Suggested “${entry.option.label}”`;
    default:
      return capitalised(entry.type);
  }
}
