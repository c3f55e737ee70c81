// One decision. Its context stays above the text, and its actions below.
import { useLayoutEffect, useState } from "preact/hooks";

import { path } from "../api";
import { ChatPanel } from "../chat/panel";
import { pending, sessions } from "../feed";
import type { Question, QuestionDetail } from "../generated";
import { useLoad, useShortcuts } from "../hooks";
import { Page, Problem } from "../parts/small";
import { go, questionPath } from "../router";
import { AnswerForm } from "./answer";
import { Context } from "./context";
import { Outcome } from "./outcome";

export function QuestionScreen({ id }: { id: string }) {
  const { data, failure, reload, set } = useLoad<QuestionDetail>(
    path`/api/requests/${id}`,
    pending.value.get(id),
  );
  const [wantsChat, setWantsChat] = useState(false);
  const isPending = data?.request.status === "pending";
  const toggleChat = isPending ? () => setWantsChat(!wantsChat) : undefined;
  useShortcuts((key) => {
    if (key === "c") toggleChat?.();
    return key === "c";
  });

  // The server also finds a question by the start of its id, which the feed would not.
  const wholeId = data?.request.questionId ?? id;
  useLayoutEffect(
    () => void (wholeId !== id && go(questionPath(wholeId), { replace: true })),
    [wholeId],
  );

  if (!data) {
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
  const question = data.request;
  const session = sessions.value.get(question.sessionId) ?? data.session ?? undefined;
  const showsChat = wantsChat && isPending;
  const replace = (request: Question) => set({ ...data, request });
  return (
    <div class="split">
      <article class="decision">
        <Context question={question} session={session} showsChat={showsChat} onChat={toggleChat} />
        {isPending ? (
          <AnswerForm question={question} session={session} onChange={replace} />
        ) : (
          <Outcome question={question} session={session} />
        )}
      </article>
      {showsChat && <ChatPanel question={question} onClose={() => setWantsChat(false)} />}
    </div>
  );
}
