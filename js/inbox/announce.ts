// Says for a moment that something was done.
import { signal } from "@preact/signals";

const SHOWN_MS = 3000;

export const announcement = signal("");
let timer: number;

export function announce(text: string): void {
  announcement.value = text;
  clearTimeout(timer);
  timer = setTimeout(() => (announcement.value = ""), SHOWN_MS);
}
