// Question Chat. Nothing that is typed or goes wrong here touches the answer beside it.
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

import type { Question } from "../generated";
import { hasRoomForChat, useAction } from "../hooks";
import { isCharacter } from "../input/keyboard";
import { Icon } from "../parts/icon";
import { Problem } from "../parts/small";
import type { Draft, UpdateDraft } from "../question/draft";
import { endingOf, hostName } from "../words";
import { type LiveChat, useChat } from "./chat";
import { Composer } from "./composer";
import { Messages } from "./messages";

interface Props {
  question: Question;
  draft: Draft;
  updateDraft: UpdateDraft;
  onClose(): void;
}

export function ChatPanel({ question, draft, updateDraft, onClose }: Props) {
  const live = useChat(question);
  const chat = live.snapshot.value;
  const restarting = useAction();
  const panel = useRef<HTMLElement>(null);
  const field = useRef<HTMLTextAreaElement>(null);

  const hasMessages = chat !== undefined && chat.items.length > 0;
  useEffect(() => {
    if (hasMessages) updateDraft({ chattedAt: question.ownerRevision });
  }, [hasMessages]);

  /** On a touch screen, the focus in the field would bring up the keyboard. */
  function keepFocus() {
    if (matchMedia("(pointer: fine)").matches) field.current?.focus();
    else if (document.activeElement !== field.current) panel.current?.focus();
  }
  useLayoutEffect(keepFocus, []);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Tab") return;
    if (event.key === "Escape")
      return hasRoomForChat.value ? (event.target as HTMLElement).blur() : onClose();
    const isPress = event.key === " " && (event.target as Element).matches("button");
    if (isCharacter(event) && !isPress) field.current?.focus();
    if (event.target !== field.current) event.stopPropagation();
  }

  function restart() {
    keepFocus();
    void restarting.run(() => live.restart());
  }

  const isIdle = chat && chat.state !== "generating" && chat.state !== "stopping";
  return (
    <section
      ref={panel}
      class="chat"
      aria-label="Question Chat"
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <div class="context">
        <div class="context-text">
          <h2>Talk it over</h2>
          <p class="facts">
            {chat &&
              [hostName(chat.host), chat.model, chat.effort && `${chat.effort} effort`]
                .filter(Boolean)
                .join(" · ")}
          </p>
        </div>
        {isIdle && (
          <button
            type="button"
            class="plain"
            title="Deletes this conversation, and starts one with the model in Settings"
            disabled={restarting.isBusy}
            onClick={restart}
          >
            Start anew
          </button>
        )}
        <button type="button" class="plain square" aria-label="Close" onClick={onClose}>
          <Icon name="close" />
        </button>
      </div>
      <Messages
        chat={chat}
        isStarting={question.status === "pending" && !chat && !live.failure.value}
        whyDeleted={hasMessages ? undefined : whyDeleted(question, live, draft.chattedAt)}
      />
      <div class="composer">
        <Problem failure={restarting.failure} />
        <Composer
          live={live}
          question={question}
          text={draft.message ?? ""}
          fieldRef={field}
          onInput={(message) => updateDraft({ message })}
          onCommand={keepFocus}
        />
      </div>
    </section>
  );
}

/** Of a chat that has no messages. `chattedAt` is the owner's revision when it last had some. */
function whyDeleted(question: Question, live: LiveChat, chattedAt: number | undefined) {
  const chat = live.snapshot.value;
  if (question.status !== "pending")
    return `The question was ${endingOf(question)}, so its conversation was deleted.`;
  if (chattedAt === undefined) return undefined;
  if (chattedAt !== question.ownerRevision)
    return "The question passed to another agent, so the earlier conversation was deleted.";
  if (chat?.restarted) return "The chat was started anew, so the earlier conversation was deleted.";
  if (chat || (live.wasClosed.value && live.failure.value))
    return "The asking agent’s session ended, so the earlier conversation was deleted.";
  return undefined;
}
