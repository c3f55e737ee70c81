import { signal } from "@preact/signals";

import { Icon } from "./icon";

const message = signal("");
let timer: number;

export function announce(text: string): void {
  message.value = text;
  clearTimeout(timer);
  timer = setTimeout(() => (message.value = ""), 3000);
}

export function Toast() {
  return (
    <div class="toast" role="status">
      {message.value && (
        <p>
          <Icon name="check" />
          {message.value}
        </p>
      )}
    </div>
  );
}
