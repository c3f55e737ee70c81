// The address, and what lies open over its screen.
import { batch, computed, signal } from "@preact/signals";

const pathname = signal("");
/** Chat and the image viewer. Each has an entry in the browser's history, so that Back closes it. */
const layers = signal<string[]>([]);

/** The parts of the path, such as `["q", id]`. */
export const route = computed(() => pathname.value.split("/").filter(Boolean).map(decoded));
export const query = signal(new URLSearchParams());
/** The last screen that was not a question, to which a question's arrow leads back. */
export const listPath = signal("/");

export function go(path: string, { replace = false } = {}): void {
  if (path !== location.pathname + location.search)
    history[replace ? "replaceState" : "pushState"](null, "", path);
  readLocation();
}

export function questionPath(id: string | undefined): string {
  return id === undefined ? "/" : `/q/${encodeURIComponent(id)}`;
}

export function isLayerOpen(name: string): boolean {
  return layers.value.includes(name);
}

export function openLayer(name: string): void {
  if (isLayerOpen(name)) return;
  history.pushState({ layers: [...layers.value, name] }, "");
  readLocation();
}

export function closeLayer(name: string): void {
  const at = layers.value.indexOf(name);
  if (at < 0) return;
  history.go(at - layers.value.length);
  layers.value = layers.value.slice(0, at);
}

/** Follows the page's own links without loading it again. */
export function startRouter(): void {
  readLocation();
  addEventListener("popstate", readLocation);
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a");
    const isPlain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link || link.target || link.origin !== location.origin || !isPlain) return;
    event.preventDefault();
    go(link.pathname + link.search);
  });
}

function readLocation() {
  batch(() => {
    pathname.value = location.pathname;
    query.value = new URLSearchParams(location.search);
    layers.value = history.state?.layers ?? [];
    if (route.value[0] !== "q") listPath.value = location.pathname + location.search;
  });
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
