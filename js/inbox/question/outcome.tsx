// A question that is resolved, and how.
import { neighbour } from "../feed";
import type { PostboxSession, Question } from "../generated";
import { Icon } from "../parts/icon";
import { Inline } from "../parts/markdown";
import { Time } from "../parts/small";
import { questionPath } from "../router";
import { actorName, capitalised, chosenLabels } from "../words";
import { draftOf } from "./draft";
import { OptionCard, OTHER } from "./option";
import { Revisions } from "./revisions";
import { QuestionText } from "./text";

export function Outcome({
  question,
  session,
}: {
  question: Question;
  session: PostboxSession | undefined;
}) {
  const { questionId, status, mode, resolution, resolvedAt } = question;
  const values = resolution?.selectedValues ?? [];
  const isOther = values.some((value) =>
    question.options.every((option) => option.value !== value),
  );
  const unsent = draftOf(questionId)?.note;
  const next = neighbour(undefined, 1);
  const by = resolution?.by;
  return (
    <>
      <div class="scroll" tabIndex={0}>
        <div class="column">
          <QuestionText question={question} session={session} />
          <fieldset class="options settled">
            <legend class="label">Options</legend>
            {[...question.options, ...(isOther ? [OTHER] : [])].map((option) => (
              <OptionCard
                key={option.value}
                option={option}
                mode={mode}
                isChosen={values.includes(option.value)}
              />
            ))}
          </fieldset>
          <Revisions question={question} />
        </div>
      </div>
      <div class="actions">
        <div class="column outcome">
          <div role="status" tabIndex={0}>
            <p class="facts">
              <span class={`badge ${status === "answered" ? "good" : ""}`}>
                {capitalised(status)}
              </span>
              {by && by.type !== "clock" && (
                <span>
                  {by.type === "person" ? "from" : "by"} {actorName(by)}
                </span>
              )}
              {resolvedAt && <Time at={resolvedAt} />}
            </p>
            {values.length > 0 && (
              <p>
                <strong>
                  <Inline text={chosenLabels(question).join(", ")} />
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
            {unsent && unsent !== resolution?.note && (
              <p class="verbatim quiet">Your note was not sent: {unsent}</p>
            )}
          </div>
          {next && (
            <a class="button" href={questionPath(next)}>
              Next
              <Icon name="forward" />
            </a>
          )}
        </div>
      </div>
    </>
  );
}
