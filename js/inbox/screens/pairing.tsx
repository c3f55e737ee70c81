// What a browser without a token sees.
import { signal } from "@preact/signals";
import { useState } from "preact/hooks";

import { pair, shutOut, token } from "../api";
import { Failure } from "../failure";
import { Problem } from "../parts/small";

const SHUT_OUT = {
  revoked: "This device was revoked, from a terminal or another device. Its drafts are kept.",
  unknown: "The inbox no longer knows this device. Its store may have been replaced.",
};

const problem = signal<Failure | undefined>(undefined);

/** The code is in the fragment, which reaches no log, and it leaves the address at once. */
export async function pairFromLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!code) return;
  history.replaceState(null, "", location.pathname + location.search);
  await tryCode(code);
}

async function tryCode(code: string) {
  const failure = await pair(code).then(() => undefined, Failure.from);
  const spent = new Failure({
    code: "unauthorized",
    message: "that link or code is wrong, used or out of date",
  });
  problem.value = token.value ? undefined : failure?.code === spent.code ? spent : failure;
}

export function Pairing() {
  const [typed, setTyped] = useState("");
  function submit(event: Event) {
    event.preventDefault();
    void tryCode(typed.replace(/^.*token=/, "").replaceAll(/\s/g, ""));
  }
  return (
    <main class="blank gate">
      <div class="envelope" />
      <h1>Let this browser in</h1>
      {shutOut.value && (
        <p class="notice warm" role="alert">
          {SHUT_OUT[shutOut.value]}
        </p>
      )}
      <p class="quiet">
        Where your agents run, <code>pappra postbox open</code> opens the inbox, and{" "}
        <code>pappra postbox pair</code> shows a code for another device.
      </p>
      <form onSubmit={submit}>
        <input
          aria-label="Pairing code"
          placeholder="XXXX-XXXX-XXXX-XXXX"
          autocomplete="off"
          autocapitalize="characters"
          spellcheck={false}
          required
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <button class="primary">Pair</button>
      </form>
      <Problem failure={problem.value} />
    </main>
  );
}
