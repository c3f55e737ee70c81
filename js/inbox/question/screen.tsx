// One decision. Its context stays above the text, and its actions below.
import { useLayoutEffect } from "preact/hooks";

import { path } from "../api";
import { ChatPanel } from "../chat/panel";
import type { PostboxSession, Question, QuestionDetail } from "../generated";
import { hasRoomForChat, useLoad } from "../hooks";
import { useShortcuts } from "../input/keyboard";
import { pending, sessions } from "../live/feed";
import { Page, Problem } from "../parts/small";
import { closeLayer, go, isLayerOpen, openLayer, questionPath } from "../router";
import { Context } from "./context";
import { DecisionForm } from "./decision";
import { useDraft } from "./draft";
import { resolvedHere } from "./outbox";

const CHAT = "chat";

export function QuestionScreen({ id }: { id: string }) {
  const { data, failure, reload } = useLoad<QuestionDetail>(
    path`/api/requests/${id}`,
    pending.value.get(id),
  );

  // The server also finds a question by the start of its id, which the feed would not.
  const wholeId = data?.request.questionId ?? id;
  useLayoutEffect(
    () => void (wholeId !== id && go(questionPath(wholeId), { replace: true })),
    [wholeId],
  );

  if (data) {
    const question = resolvedHere.value.get(id) ?? data.request;
    const session = sessions.value.get(question.sessionId) ?? data.session ?? undefined;
    return <OpenQuestion question={question} session={session} />;
  }
  if (!failure) return null;
  return (
    <Page title="This question cannot be shown">
      <Problem failure={failure} onRetry={reload} />
      <p>
        <a href="/">Back to the inbox</a>
      </p>
    </Page>
  );
}

function OpenQuestion(props: { question: Question; session: PostboxSession | undefined }) {
  const { question } = props;
  const [draft, updateDraft] = useDraft(question.questionId, question.revision);
  const showsChat = isLayerOpen(CHAT);
  const isCovered = showsChat && !hasRoomForChat.value;
  const canChat = showsChat || question.status === "pending";
  const toggleChat = () => (showsChat ? closeLayer(CHAT) : openLayer(CHAT));
  useShortcuts((key) => {
    if (key === "c" && canChat) toggleChat();
    return key === "c" && canChat;
  });
  return (
    <div class="split">
      <article class="decision" inert={isCovered}>
        <Context {...props} showsChat={showsChat} onChat={canChat ? toggleChat : undefined} />
        <DecisionForm {...props} draft={draft} updateDraft={updateDraft} isCovered={isCovered} />
      </article>
      {showsChat && (
        <ChatPanel
          question={question}
          draft={draft}
          updateDraft={updateDraft}
          onClose={toggleChat}
        />
      )}
    </div>
  );
}
