// The model and effort of new chats, which every device shares.
import { useState } from "preact/hooks";

import { announce } from "../announce";
import { call } from "../api";
import { Failure } from "../failure";
import type { ChatEffort, PostboxSettings } from "../generated";
import { useAction, useLoad } from "../hooks";
import { cursor } from "../live/feed";
import { Problem } from "../parts/small";

const EFFORTS: ChatEffort[] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

export function ChatSettings() {
  const saved = useLoad<PostboxSettings>("/api/settings", cursor.value);
  const catalogue = useLoad<{ models: { id: string }[] }>("/api/settings/models");
  // An edit keeps the revision that it began from, so a save made meanwhile is not overwritten.
  const [edited, setEdited] = useState<PostboxSettings | undefined>(undefined);
  const { isBusy, failure, run } = useAction();
  const shown = edited ?? saved.data;

  function edit(key: "model" | "effort", value: string) {
    if (shown)
      setEdited({ revision: shown.revision, chat: { ...shown.chat, [key]: value.trim() || null } });
  }

  async function save() {
    try {
      const stored = await call<PostboxSettings>("PUT", "/api/settings", edited);
      saved.set(stored);
      // What was edited meanwhile stays, for the next save.
      setEdited((now) =>
        now && now !== edited ? { ...now, revision: stored.revision } : undefined,
      );
      announce("Saved");
    } catch (cause) {
      if (Failure.from(cause).body.status !== "conflict") throw cause;
      setEdited(undefined);
      saved.reload();
      throw new Failure({
        code: "stale",
        message: "these were changed on another device, so yours were not saved",
      });
    }
  }

  return (
    <section>
      <h2>Question Chat</h2>
      <p class="quiet">For new chats, on every device.</p>
      <Problem failure={failure ?? saved.failure} />
      {shown && (
        <form
          class="card entry fields"
          onSubmit={(event) => {
            event.preventDefault();
            void run(save);
          }}
        >
          <label>
            Model
            <input
              list="models"
              placeholder="The host’s default"
              spellcheck={false}
              value={shown.chat.model ?? ""}
              onInput={(event) => edit("model", event.currentTarget.value)}
            />
          </label>
          <datalist id="models">
            {catalogue.data?.models.map(({ id }) => (
              <option key={id} value={id} />
            ))}
          </datalist>
          <label>
            Effort
            <select
              value={shown.chat.effort ?? ""}
              onChange={(event) => edit("effort", event.currentTarget.value)}
            >
              <option value="">The host’s default</option>
              {EFFORTS.map((effort) => (
                <option key={effort}>{effort}</option>
              ))}
            </select>
          </label>
          <button class="primary" disabled={!edited || isBusy}>
            Save
          </button>
        </form>
      )}
    </section>
  );
}
