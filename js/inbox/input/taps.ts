// Keeps a tap from acting on something that the person has had no time to see.
import { useEffect, useState } from "preact/hooks";

/** Longer than a double tap, and shorter than reading anything. */
const SETTLE_MS = 600;
/** How far apart the two taps of a double tap may land. */
const NEAR_PIXELS = 48;

/** Drops the second tap of a double tap if the first has put something else under the finger. */
export function startTapGuard(): void {
  let first: { x: number; y: number; at: number; control: Element | null } | undefined;
  let isDropped = false;

  function onPointerDown({ clientX: x, clientY: y, timeStamp: at, target }: PointerEvent) {
    isDropped =
      first !== undefined &&
      at - first.at < SETTLE_MS &&
      Math.hypot(x - first.x, y - first.y) < NEAR_PIXELS &&
      controlOf(target as Element) !== first.control &&
      controlOf(document.elementFromPoint(first.x, first.y)) !== first.control;
    if (!isDropped) first = { x, y, at, control: controlOf(target as Element) };
  }

  function onPress(event: MouseEvent) {
    // A click that a key or a screen reader made has no count.
    if (event.detail === 0) return;
    if (isDropped) {
      event.preventDefault();
      event.stopPropagation();
    } else if (first) first.at = event.timeStamp;
  }

  addEventListener("pointerdown", onPointerDown, { capture: true });
  for (const type of ["mousedown", "click", "dblclick"] as const)
    addEventListener(type, onPress, { capture: true });
}

function controlOf(element: Element | null): Element | null {
  return element?.closest("a, button, summary, .option, .stage") ?? element;
}

/** Whether `version` has been on screen long enough for the person to have seen it. */
export function useSettled(version: number | string = 0): boolean {
  const [settled, setSettled] = useState<typeof version | undefined>(undefined);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(version), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [version]);
  return settled === version;
}
