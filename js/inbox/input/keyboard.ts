// Tells shortcuts from typing.
//
// Once the person types text, in a field or outside one, no key is a shortcut until they press
// Escape or Tab, or click. So text that misses its field can neither choose nor send.
import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";

/** A space this soon after a character is part of a sentence, and is not meant to scroll. */
const WORD_GAP_MS = 1500;
const ACTIVATED_BY_KEY = "a, button, summary";

/** Gets a character in lower case, or "Enter". Says whether it took the key. */
type Handler = (key: string) => boolean;

const handlers = new Set<{ current: Handler }>();
/** Whether a key was ignored because the person seems to be typing. */
export const isIgnoringKeys = signal(false);
let isTyping = false;
let characterAt = -Infinity;
/** Whether the last key was an Enter that did something. Another would act on whatever that brought up. */
let hasEnterActed = false;

export function startKeyboard(): void {
  addEventListener("keydown", onKeyDown);
  addEventListener("pointerdown", resumeShortcuts, { capture: true });
  addEventListener("focusin", ({ target }) => isTextField(target) && startTyping());
}

export function useShortcuts(handler: Handler): void {
  const latest = useRef(handler);
  latest.current = handler;
  useLayoutEffect(() => {
    handlers.add(latest);
    return () => void handlers.delete(latest);
  }, []);
}

export function resumeShortcuts(): void {
  isTyping = false;
  hasEnterActed = false;
  isIgnoringKeys.value = false;
}

export function isCharacter({ key, ctrlKey, metaKey }: KeyboardEvent): boolean {
  const isText = Array.from(key).length === 1 || key === "Dead" || key === "Process";
  return isText && !ctrlKey && !metaKey;
}

function startTyping() {
  isTyping = true;
  isIgnoringKeys.value = false;
}

function isTextField(target: EventTarget | null): boolean {
  return (target as Element).matches?.(
    "textarea, select, input:not([type=radio], [type=checkbox])",
  );
}

function onKeyDown(event: KeyboardEvent) {
  // Autofill sends an event that has no key.
  if (!event.key) return;
  if (event.key === "Escape" || event.key === "Tab") return resumeShortcuts();
  if (event.key === "Enter") return onEnter(event);
  hasEnterActed = false;
  if (isTextField(event.target)) startTyping();
  else if (isCharacter(event) && !isUnderDialog()) onCharacter(event);
}

function onCharacter(event: KeyboardEvent) {
  if (event.key === " ") {
    if (isTyping || event.timeStamp - characterAt < WORD_GAP_MS) ignore(event);
    return;
  }
  characterAt = event.timeStamp;
  if (isTyping || event.altKey || !offer(event.key.toLowerCase())) return ignore(event);
  event.preventDefault();
}

function onEnter(event: KeyboardEvent) {
  if (isTextField(event.target)) return void (hasEnterActed = event.defaultPrevented);
  const isPlain = !event.ctrlKey && !event.metaKey;
  if (isTyping && isPlain) return ignore(event);
  if (event.repeat || hasEnterActed) return event.preventDefault();
  const isForControl = isUnderDialog() || (event.target as Element).closest(ACTIVATED_BY_KEY);
  if (isForControl) return void (hasEnterActed = true);
  event.preventDefault();
  hasEnterActed = offer("Enter");
}

function offer(key: string): boolean {
  return [...handlers].some((handler) => handler.current(key));
}

function ignore(event: KeyboardEvent) {
  // These two would press the button that has the focus.
  if (event.key === " " || event.key === "Enter") event.preventDefault();
  isTyping = true;
  isIgnoringKeys.value = true;
}

function isUnderDialog(): boolean {
  return document.querySelector("dialog[open]") !== null;
}
