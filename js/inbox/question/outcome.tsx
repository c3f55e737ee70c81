// How a question was resolved.
import type { Question } from "../generated";
import { neighbour } from "../live/queue";
import { Icon } from "../parts/icon";
import { Inline } from "../parts/markdown";
import { Time } from "../parts/small";
import { questionPath } from "../router";
import { actorName, capitalised, chosenLabels } from "../words";
import type { Draft } from "./draft";
import { OptionCard, OTHER } from "./option";

export function GivenOptions({ question }: { question: Question }) {
  const { mode, options, resolution } = question;
  const values = resolution?.selectedValues ?? [];
  if (mode === "text") return null;
  return (
    <fieldset class="options settled">
      <legend class="label">Options</legend>
      {[...options, ...(values.includes(OTHER.value) ? [OTHER] : [])].map((option) => (
        <OptionCard
          key={option.value}
          option={option}
          mode={mode}
          isChosen={values.includes(option.value)}
        />
      ))}
    </fieldset>
  );
}

export function Outcome({ question, draft }: { question: Question; draft: Draft }) {
  const { status, resolution, resolvedAt } = question;
  const labels = chosenLabels(question);
  const next = neighbour(undefined, 1);
  const by = resolution?.by;
  return (
    <div class="outcome">
      <div role="status" tabIndex={0}>
        <p class="facts">
          <span class={`badge ${status === "answered" ? "good" : ""}`}>{capitalised(status)}</span>
          {by && by.type !== "clock" && (
            <span>
              {by.type === "person" ? "from" : "by"} {actorName(by)}
            </span>
          )}
          {resolvedAt && <Time at={resolvedAt} />}
        </p>
        {labels.length > 0 && (
          <p>
            <strong>
              <Inline text={labels.join(", ")} />
            </strong>
          </p>
        )}
        {resolution?.note && <p class="verbatim">{resolution.note}</p>}
        {resolution?.replacementQuestionId && (
          <p>
            <a href={questionPath(resolution.replacementQuestionId)}>
              Open the question that replaces it
            </a>
          </p>
        )}
        {draft.reason && draft.reason !== resolution?.note && (
          <p class="verbatim quiet">Your reason to cancel was not sent: {draft.reason}</p>
        )}
      </div>
      {next && (
        <a class="button" href={questionPath(next)}>
          Next
          <Icon name="forward" />
        </a>
      )}
    </div>
  );
}
