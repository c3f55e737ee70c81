// This browser's side of Web Push.
import { effect } from "@preact/signals";

import { call, Failure, get } from "./api";
import { connection, pending } from "./feed";

const SUBSCRIPTIONS = "/api/push/subscriptions";

export function startWorker(): void {
  const registering = navigator.serviceWorker?.register("/worker.js").catch(() => undefined);
  // Safari takes no push that only withdraws, so an open page does that too.
  effect(() => {
    if (connection.value !== "live") return;
    const waiting = new Set(Array.from(pending.value.values(), ({ projectId }) => projectId));
    void registering?.then(async (registration) => {
      const shown = (await registration?.getNotifications?.().catch(() => [])) ?? [];
      for (const notification of shown) if (!waiting.has(notification.tag)) notification.close();
    });
  });
}

/** Why this browser cannot get notifications, if it cannot. */
export function pushObstacle(): string | undefined {
  if (!isSecureContext)
    return "Notifications need HTTPS. Share the inbox through Tailscale or a proxy of your own.";
  if (!("PushManager" in window))
    return "This browser has no Web Push. On an iPhone, add the inbox to the Home Screen first.";
  if (Notification.permission === "denied")
    return "Notifications are blocked in this browser’s settings for the site.";
  return undefined;
}

export async function subscribe(): Promise<void> {
  const refused = (message: string) => new Failure({ code: "push_refused", message });
  if ((await Notification.requestPermission()) !== "granted")
    throw refused("notifications were not allowed");
  const { publicKey } = await get<{ publicKey: string }>("/api/push/config");
  const { pushManager } = await navigator.serviceWorker.ready;
  // An earlier one may be tied to another inbox's key.
  await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager
    .subscribe({ userVisibleOnly: true, applicationServerKey: publicKey })
    .catch((cause: Error) =>
      Promise.reject(refused(`the browser could not subscribe: ${cause.message}`)),
    );
  await call("POST", SUBSCRIPTIONS, subscription);
}

export async function unsubscribe(): Promise<void> {
  await call("DELETE", SUBSCRIPTIONS);
  const registration = await navigator.serviceWorker?.getRegistration();
  await (await registration?.pushManager?.getSubscription())?.unsubscribe();
}
