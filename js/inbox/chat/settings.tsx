// The model and effort of new chats, which every device shares.
import { useState } from "preact/hooks";

import { call, Failure } from "../api";
import type { ChatEffort, PostboxSettings } from "../generated";
import { useAction, useLoad } from "../hooks";
import { Problem } from "../parts/small";
import { announce } from "../parts/toast";

const EFFORTS: ChatEffort[] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

export function ChatSettings() {
  const saved = useLoad<PostboxSettings>("/api/settings");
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
      await call("PUT", "/api/settings", edited);
      announce("Saved");
    } catch (cause) {
      if (Failure.from(cause).status !== "conflict") throw cause;
      setEdited(undefined);
      saved.reload();
      throw new Failure({
        code: "stale",
        message: "these were changed on another device, so yours were not saved",
      });
    }
    setEdited(undefined);
    saved.reload();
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
