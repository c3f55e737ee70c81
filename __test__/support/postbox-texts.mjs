// What people and models read from the postbox, for `npm run snapshots`.
import { PostboxService } from "../../dist/postbox.js";
import { ask, DRAFT, hook } from "./postbox.mjs";
import { bin, workspace } from "./sandbox.mjs";

export async function postboxTexts() {
  const repo = workspace({ after: (cleanup) => process.on("exit", cleanup) });
  const place = repo.with({ PAPPRA_POSTBOX_PORT: "0", PAPPRA_POSTBOX_AUTOSTART: "off" });
  const texts = [];
  const show = (...words) => {
    const { stdout, stderr } = place.run("postbox", ...words);
    texts.push(`$ pappra postbox ${words.join(" ")}\n${stdout}${stderr}`);
  };

  const asker = new PostboxService(place.dir, { env: place.env, host: "claude", session: "a" });
  const answered = await ask(asker);
  const cancelled = await ask(asker, { question: "Which queue?" });
  const batch = [
    { ...DRAFT, localRef: "one" },
    { ...DRAFT, localRef: "two", options: [] },
  ];
  place.write({ "../batch.json": { action: "create_batch", questions: batch } });
  show("ask", "--input", "../batch.json");
  show("list");
  show("answer", answered, "pg", "--note", "We run it already");
  show("cancel", cancelled);
  show("show", answered);
  texts.push(
    `# The next prompt\n${await hook(place, "a", "UserPromptSubmit", { prompt: "Go on" })}\n`,
  );
  show("wait", answered);
  show("status");

  show("devices");
  show("pair", "--agent", "--name", "Builder");
  show("devices");
  show("revoke", "Builder");
  show("open", "--no-browser");
  show("pair");
  show("stop");
  show("stop");
  show("serve", "--session-hide-after", "soon");

  return texts
    .join("\n")
    .replaceAll(`node ${bin}`, "pappra")
    .replaceAll(place.env.HOME, "~")
    .replace(/\b([qd])-[\da-f]{8,12}\b/g, "$1-ID")
    .replace(/pappra_[\w-]{43}|(\w{4}-){3}\w{4}/g, "TOKEN")
    .replace(/127\.0\.0\.1:\d+/g, "127.0.0.1:PORT")
    .replace(/\b(just now|\d+ minutes? ago)\b/g, "just now")
    .replace(/^[ █▀▄]+\n/gm, "");
}
