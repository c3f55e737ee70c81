// A question with its answer: the one being written, or the one that was given.
//
// One component shows both, so that the note keeps its text and the focus when the question is
// resolved elsewhere.
import { batch } from "@preact/signals";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import type { PostboxSession, Question, QuestionOption } from "../generated";
import { useShortcuts } from "../input/keyboard";
import { useSettled } from "../input/taps";
import { neighbour } from "../live/queue";
import { go, questionPath } from "../router";
import { AnswerButtons, RevisedNotice, SendingBar, UnsentNotice } from "./actions";
import { answerOf, choiceOf } from "./answer";
import { CancelDialog } from "./cancel";
import type { Draft, UpdateDraft } from "./draft";
import { NoteField } from "./note";
import { OptionCard, OTHER } from "./option";
import { type Decision, outbox, sendSoon } from "./outbox";
import { GivenOptions, Outcome } from "./outcome";
import { Revisions } from "./revisions";
import { QuestionText } from "./text";

interface Props {
  question: Question;
  session: PostboxSession | undefined;
  draft: Draft;
  updateDraft: UpdateDraft;
  /** Whether Chat hides it. */
  isCovered: boolean;
}

export function DecisionForm({ question, session, draft, updateDraft, isCovered }: Props) {
  const { questionId: id, mode, revision } = question;
  const [isCancelling, setIsCancelling] = useState(false);
  const scroll = useRef<HTMLDivElement>(null);
  const choices = useRef<HTMLFieldSetElement>(null);
  const note = useRef<HTMLTextAreaElement>(null);
  const isSettled = useSettled(revision);

  const answer = answerOf(question, draft);
  const isPending = question.status === "pending";
  const outgoing = isPending ? outbox.value.get(id) : undefined;
  const isEditable = isPending && !outgoing;

  useLayoutEffect(() => void (isPending && scroll.current?.scrollTo(0, 0)), [revision]);

  function choose(option: QuestionOption) {
    const isOff = mode === "multi" && answer.chosen.includes(option);
    const kept = mode === "multi" ? answer.chosen.filter((other) => other !== option) : [];
    updateDraft(choiceOf(isOff ? kept : [...kept, option]));
    if (option === OTHER && !isOff) note.current?.focus({ preventScroll: true });
  }

  function chooseByKey(option: QuestionOption) {
    const input = choices.current?.querySelectorAll("input")[answer.options.indexOf(option)];
    input?.closest(".option")?.scrollIntoView({ block: "nearest" });
    input?.focus({ preventScroll: true });
    choose(option);
  }

  function decide(decision: Decision) {
    const next = neighbour(id, 1) ?? neighbour(id, -1);
    batch(() => {
      sendSoon(question, decision);
      go(questionPath(next));
    });
  }

  /** Says whether the answer went. */
  function send(): boolean {
    if (isEditable && answer.needsNote) note.current?.focus();
    if (!isEditable || !isSettled || !answer.isComplete) return false;
    const { values, labels } = choiceOf(answer.chosen);
    decide({
      action: "answer",
      summary: mode === "text" ? "Sending your answer" : `Sending “${labels?.join(", ")}”`,
      fields: { selectedValues: values, note: draft.note, expectedRevision: draft.revision },
    });
    return true;
  }

  useShortcuts((key) => {
    if (!isEditable || isCovered) return false;
    if (key === "Enter") return send();
    const option = answer.options.find((one, at) => shortcutOf(one, at)?.toLowerCase() === key);
    if (option) chooseByKey(option);
    if (key === "n") note.current?.focus();
    return option !== undefined || key === "n";
  });

  return (
    <div class="answer">
      <div ref={scroll} class="scroll" tabIndex={0}>
        <div class="column">
          <QuestionText question={question} session={session} />
          {isPending && mode !== "text" && (
            <fieldset ref={choices} class="options">
              <legend class="label">
                {mode === "multi" ? "Choose all that apply" : "Choose one"}
              </legend>
              {answer.options.map((option, at) => (
                <OptionCard
                  key={option.value}
                  option={option}
                  mode={mode}
                  isChosen={answer.chosen.includes(option)}
                  shortcut={shortcutOf(option, at)}
                  onChoose={isEditable ? () => choose(option) : undefined}
                />
              ))}
            </fieldset>
          )}
          {!isPending && <GivenOptions question={question} />}
          {isPending && session?.presence === "offline" && (
            <p class="quiet">
              The agent is offline. Your answer is kept for it, or for whoever takes up its task.
            </p>
          )}
          <Revisions question={question} />
        </div>
      </div>
      <div class="actions">
        <div class="column">
          <UnsentNotice questionId={id} />
          {!isPending && <Outcome question={question} draft={draft} />}
          {isEditable && answer.isRevised && (
            <RevisedNotice
              removed={answer.removed}
              isSettled={isSettled}
              onRead={() => updateDraft({ ...choiceOf(answer.chosen), revision })}
            />
          )}
          <NoteField
            fieldRef={note}
            question={question}
            answer={answer}
            text={draft.note}
            isLocked={outgoing !== undefined}
            onInput={(text) => updateDraft({ note: text })}
            onSend={send}
          />
          {outgoing && <SendingBar outgoing={outgoing} />}
          {isEditable && (
            <AnswerButtons
              answer={answer}
              choices={choices}
              isSettled={isSettled}
              onCancel={() => setIsCancelling(true)}
              onSend={send}
            />
          )}
        </div>
      </div>
      {isCancelling && (
        <CancelDialog
          question={question}
          draft={draft}
          updateDraft={updateDraft}
          onClose={() => setIsCancelling(false)}
          onConfirm={decide}
        />
      )}
    </div>
  );
}

function shortcutOf(option: QuestionOption, at: number): string | undefined {
  if (option === OTHER) return "O";
  return at < 9 ? String(at + 1) : undefined;
}
