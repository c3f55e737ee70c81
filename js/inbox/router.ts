import { computed, signal } from "@preact/signals";

const pathname = signal(location.pathname);

/** The parts of the path, such as `["q", id]`. */
export const route = computed(() => pathname.value.split("/").filter(Boolean).map(decoded));

export function go(path: string, { replace = false } = {}): void {
  if (path !== location.pathname) history[replace ? "replaceState" : "pushState"](null, "", path);
  pathname.value = location.pathname;
}

export function questionPath(id: string | undefined): string {
  return id === undefined ? "/" : `/q/${encodeURIComponent(id)}`;
}

/** Follows the page's own links without loading it again. */
export function startRouter(): void {
  addEventListener("popstate", () => (pathname.value = location.pathname));
  addEventListener("click", (event) => {
    const link = (event.target as Element).closest("a");
    const isPlain = !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey);
    if (!link || link.target || link.origin !== location.origin || !isPlain) return;
    event.preventDefault();
    go(link.pathname);
  });
}

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
