// Answering a pending question.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { call, Failure, path } from "../api";
import { forget, neighbour } from "../feed";
import type { PostboxSession, Question, ResolvedQuestion } from "../generated";
import { useAction, useShortcuts } from "../hooks";
import { Dialog } from "../parts/dialog";
import { Inline } from "../parts/markdown";
import { Problem } from "../parts/small";
import { announce } from "../parts/toast";
import { go, questionPath, route } from "../router";
import { dropDraft, useDraft } from "./draft";
import { JumpToOptions } from "./jump";
import { OptionCard, OTHER } from "./option";
import { Revisions } from "./revisions";
import { QuestionText } from "./text";

interface Props {
  question: Question;
  session: PostboxSession | undefined;
  onChange(question: Question): void;
}

export function AnswerForm({ question, session, onChange }: Props) {
  const { questionId: id, mode, revision } = question;
  const [draft, updateDraft] = useDraft(id, revision);
  const [isCancelling, setIsCancelling] = useState(false);
  const { isBusy, failure, run } = useAction();
  const form = useRef<HTMLFormElement>(null);
  const choices = useRef<HTMLFieldSetElement>(null);
  const note = useRef<HTMLTextAreaElement>(null);

  const hasOwnOther = question.options.some(({ value }) => value === OTHER.value);
  const options = hasOwnOther ? question.options : [...question.options, OTHER];
  const chosen = options.filter(({ value }) => draft.values.includes(value));
  const values = chosen.map(({ value }) => value);
  // A choice made on one revision is never sent for another unseen.
  const isRevised = draft.revision !== revision;
  const needsNote = values.includes(OTHER.value) && draft.note.trim() === "";
  const canSend = values.length > 0 && !needsNote && !isRevised && !isBusy;

  useLayoutEffect(() => form.current?.querySelector(".scroll")?.scrollTo(0, 0), [revision]);

  function choose(value: string) {
    const isOff = mode === "multi" && values.includes(value);
    const kept = mode === "multi" ? values.filter((other) => other !== value) : [];
    updateDraft({ values: isOff ? kept : [...kept, value] });
    // What is typed next is meant for the note, and must not act as shortcuts.
    if (value === OTHER.value && !isOff) note.current?.focus({ preventScroll: true });
  }

  async function resolve(action: "answer" | "cancel", body: object) {
    const next = neighbour(id, 1) ?? neighbour(id, -1);
    try {
      const { request, diagnostics } = await call<ResolvedQuestion>(
        "POST",
        path`/api/requests/${id}/${action}`,
        body,
      );
      const masked = diagnostics.length > 0 ? ", with a secret masked" : "";
      announce(`${action === "answer" ? "Answer sent" : "Question cancelled"}${masked}`);
      dropDraft(id);
      onChange(request);
      forget(id);
      if (route.value[1] === id) go(questionPath(next));
    } catch (cause) {
      const { request, code } = Failure.from(cause);
      if (request) onChange(request);
      if (code !== "stale_revision") throw cause;
    }
  }

  function submit(event?: Event) {
    event?.preventDefault();
    if (needsNote) note.current?.focus();
    const reply = { selectedValues: values, note: draft.note, expectedRevision: revision };
    if (canSend) void run(() => resolve("answer", reply));
  }

  useShortcuts((key, target) => {
    const option =
      key === "o" ? OTHER : /^[1-9]$/.test(key) ? question.options[Number(key) - 1] : undefined;
    if (option) {
      choose(option.value);
      const input = form.current?.querySelector<HTMLElement>(
        `input[value="${CSS.escape(option.value)}"]`,
      );
      input?.closest(".option")?.scrollIntoView({ block: "nearest" });
      if (document.activeElement !== note.current) input?.focus({ preventScroll: true });
    } else if (key === "n") note.current?.focus();
    else if (key === "Enter" && !target.closest("a, button, summary, .chat")) submit();
    else return false;
    return true;
  });

  return (
    <form ref={form} class="answer" onSubmit={submit}>
      <div class="scroll" tabIndex={0}>
        <div class="column">
          <QuestionText question={question} session={session} />
          <fieldset ref={choices} class="options">
            <legend class="label">
              {mode === "multi" ? "Choose all that apply" : "Choose one"}
            </legend>
            {options.map((option, at) => (
              <OptionCard
                key={option.value}
                option={option}
                mode={mode}
                isChosen={values.includes(option.value)}
                shortcut={option === OTHER ? "O" : at < 9 ? String(at + 1) : undefined}
                onChoose={() => choose(option.value)}
              />
            ))}
          </fieldset>
          {session?.presence === "offline" && (
            <p class="quiet">
              The agent is offline. Your answer is kept for it, or for whoever takes up its task.
            </p>
          )}
          <Revisions question={question} />
        </div>
      </div>
      <div class="actions">
        <div class="column">
          {isRevised && (
            <div class="notice warm" role="alert">
              <p>The agent has revised this question. Read it again.</p>
              <button type="button" onClick={() => updateDraft({ values, revision })}>
                I have read it
              </button>
            </div>
          )}
          <Problem failure={failure} />
          <textarea
            ref={note}
            aria-label="Note"
            rows={1}
            maxLength={128_000}
            placeholder={needsNote ? "Say what you want instead" : "Add a note for the agent"}
            value={draft.note}
            onInput={(event) => updateDraft({ note: event.currentTarget.value })}
            onKeyDown={(event) => {
              if (event.key === "Escape") event.currentTarget.blur();
              if (event.key === "Enter" && (event.metaKey || event.ctrlKey)) submit(event);
            }}
          />
          <div class="buttons">
            <button type="button" class="plain" onClick={() => setIsCancelling(true)}>
              Cancel question
            </button>
            <p class="chosen">
              {chosen.length > 0 ? (
                <Inline text={chosen.map(({ label }) => label).join(", ")} />
              ) : (
                <JumpToOptions options={choices} />
              )}
            </p>
            <button class="primary" disabled={!canSend}>
              Send answer
              <kbd aria-hidden="true">↵</kbd>
            </button>
          </div>
        </div>
      </div>
      {isCancelling && (
        <CancelDialog
          note={draft.note}
          onClose={() => setIsCancelling(false)}
          onConfirm={(reason) => resolve("cancel", { note: reason })}
        />
      )}
    </form>
  );
}

function CancelDialog(props: {
  note: string;
  onClose(): void;
  onConfirm(reason: string): Promise<void>;
}) {
  const [reason, setReason] = useState(props.note);
  const { isBusy, failure, run } = useAction();
  return (
    <Dialog title="Cancel this question?" onClose={props.onClose}>
      <p>The agent is told that no answer will come. This cannot be undone.</p>
      <textarea
        aria-label="Reason"
        placeholder="Give a reason, if you like"
        rows={2}
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      <Problem failure={failure} />
      <div class="buttons">
        <button type="button" onClick={props.onClose}>
          Keep it
        </button>
        <button
          type="button"
          class="danger"
          disabled={isBusy}
          onClick={() => run(() => props.onConfirm(reason))}
        >
          Yes, cancel it
        </button>
      </div>
    </Dialog>
  );
}
