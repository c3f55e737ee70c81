// The frame around every screen.
import { useLayoutEffect, useState } from "preact/hooks";

import { token } from "./api";
import { isWide } from "./hooks";
import { useShortcuts } from "./input/keyboard";
import { health } from "./live/feed";
import { neighbour } from "./live/queue";
import { Banners } from "./parts/banners";
import { Dialog } from "./parts/dialog";
import { Icon, type IconName } from "./parts/icon";
import { Toast } from "./parts/toast";
import { QuestionScreen } from "./question/screen";
import { go, questionPath, route } from "./router";
import { History } from "./screens/history";
import { Pairing } from "./screens/pairing";
import { NothingOpen, Queue } from "./screens/queue";
import { Settings } from "./settings/screen";
import { Tasks } from "./tasks/board";
import { Task } from "./tasks/task";

const TABS: [string, string, IconName][] = [
  ["", "Inbox", "inbox"],
  ["history", "History", "clock"],
  ["tasks", "Tasks", "tasks"],
  ["settings", "Settings", "sliders"],
];

const SHORTCUTS = [
  ["1 – 9", "Choose an option"],
  ["O", "Choose Other"],
  ["N", "Write a note"],
  ["Enter", "Send the answer"],
  ["Ctrl or ⌘ Enter", "Send it from the note"],
  ["U", "Undo, within five seconds"],
  ["J / K", "Next or previous question"],
  ["C", "Open or close Chat"],
  ["Esc", "Use these keys again after typing"],
  ["← → + −", "Browse and zoom images"],
];

export function App() {
  return token.value ? <Inbox /> : <Pairing />;
}

function Inbox() {
  const [screen = "", first, second] = route.value;
  const current = screen === "q" ? first : undefined;
  const [showsKeys, setShowsKeys] = useState(false);

  const front = screen === "" && isWide.value ? neighbour(undefined, 1) : undefined;
  useLayoutEffect(() => void (front && go(questionPath(front), { replace: true })), [front]);
  useShortcuts((key) => {
    const next = key === "j" || key === "k" ? neighbour(current, key === "j" ? 1 : -1) : undefined;
    if (next) go(questionPath(next));
    if (key === "?") setShowsKeys(true);
    return ["j", "k", "?"].includes(key);
  });

  return (
    <div class="frame" data-screen={screen || "queue"}>
      <Banners current={current} />
      <header class="brand">
        <img src="/icon.svg" alt="" width={26} height={26} />
        <strong>Postbox</strong>
        {health.value && health.value.profile !== "default" && (
          <span class="badge warm" title="Profile">
            {health.value.profile}
          </span>
        )}
        <button
          class="plain square keys"
          aria-label="Keyboard shortcuts"
          onClick={() => setShowsKeys(true)}
        >
          <Icon name="keyboard" />
        </button>
      </header>
      {isWide.value && (
        <aside class="side" aria-label="Queue">
          <Queue current={current} />
        </aside>
      )}
      <main>
        {screen === "" && (isWide.value ? !front && <NothingOpen /> : <Queue />)}
        {current && <QuestionScreen key={current} id={current} />}
        {screen === "history" && <History />}
        {screen === "tasks" &&
          (first && second ? (
            <Task key={`${first}/${second}`} projectId={first} taskId={second} />
          ) : (
            <Tasks />
          ))}
        {screen === "settings" && <Settings />}
      </main>
      <nav class="tabs" aria-label="Screens">
        {TABS.map(([name, label, icon]) => (
          <a
            key={name}
            href={`/${name}`}
            aria-current={name === (current ? "" : screen) ? "page" : undefined}
          >
            <Icon name={icon} />
            {label}
          </a>
        ))}
      </nav>
      <Toast current={current} />
      {showsKeys && (
        <Dialog title="Keyboard shortcuts" onClose={() => setShowsKeys(false)}>
          <dl class="shortcuts">
            {SHORTCUTS.map(([keys, effect]) => (
              <div key={keys}>
                <dt>{effect}</dt>
                <dd>
                  <kbd>{keys}</kbd>
                </dd>
              </div>
            ))}
          </dl>
        </Dialog>
      )}
    </div>
  );
}
