// This browser's side of Web Push.
import { effect, signal } from "@preact/signals";

import { call, get, token } from "./api";
import { Failure } from "./failure";
import type { Devices } from "./generated";
import { connection, epoch, pending } from "./live/feed";
import { recall, remember } from "./storage";
import { shareWithWorker, SUBSCRIPTIONS } from "./worker/renewal";

/** Under this key is the endpoint that the server was last given, while notifications are wanted. */
const ENDPOINT = "pushEndpoint";

/** Whether a subscription has ended, and only the person can make another. */
export const haveNotificationsStopped = signal(false);

export function startNotifications(): void {
  const registering = navigator.serviceWorker?.register("/worker.js").catch(() => undefined);
  // Browsers end a subscription whose pushes show nothing, so no push withdraws a notification.
  effect(() => {
    if (connection.value !== "live") return;
    const waiting = new Set(Array.from(pending.value.values(), ({ projectId }) => projectId));
    void registering?.then(async (registration) => {
      const shown = (await registration?.getNotifications?.().catch(() => [])) ?? [];
      for (const notification of shown) if (!waiting.has(notification.tag)) notification.close();
    });
  });
  // Each time the page is opened or comes into view. If the check fails, the next one makes up for it.
  effect(() => {
    if (epoch.value > 0 && !document.hidden && "PushManager" in window)
      void registering?.then((registration) => registration && renew()).catch(() => {});
  });
}

export function isNotified({ devices, currentDeviceId }: Devices): boolean {
  return devices.some(({ deviceId, notified }) => notified && deviceId === currentDeviceId);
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
  if ((await Notification.requestPermission()) !== "granted")
    throw refused("notifications were not allowed");
  await subscribeAnew();
}

export async function unsubscribe(): Promise<void> {
  // First, so that no check takes the missing subscription for one that has ended.
  remember(ENDPOINT, undefined);
  await call("DELETE", SUBSCRIPTIONS);
  await shareWithWorker(undefined);
  const registration = await navigator.serviceWorker?.getRegistration();
  await (await registration?.pushManager?.getSubscription())?.unsubscribe();
}

/** Either side may lose a subscription without the other hearing of it: Apple accepts pushes for a dead one. */
async function renew() {
  const isAllowed = Notification.permission === "granted";
  const given = recall<string>(ENDPOINT);
  if (!isAllowed && given === undefined) return;
  const isOnServer = isNotified(await get<Devices>("/api/devices"));
  if (!isOnServer && given === undefined) return;
  const { pushManager } = await navigator.serviceWorker.ready;
  const held = isAllowed ? await pushManager.getSubscription() : null;
  if (held && isOnServer) return held.endpoint === given ? undefined : register(held);
  try {
    if (!isAllowed) throw refused("notifications are no longer allowed");
    await subscribeAnew();
  } catch (cause) {
    if (Failure.from(cause).code !== "push_refused") throw cause;
    await unsubscribe();
    haveNotificationsStopped.value = true;
  }
}

async function subscribeAnew() {
  const { publicKey } = await get<{ publicKey: string }>("/api/push/config");
  const { pushManager } = await navigator.serviceWorker.ready;
  // An earlier one may be dead, or tied to another inbox's key.
  await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager
    .subscribe({ userVisibleOnly: true, applicationServerKey: publicKey })
    .catch((cause: Error) =>
      Promise.reject(refused(`the browser could not subscribe: ${cause.message}`)),
    );
  await register(subscription);
}

async function register(subscription: PushSubscription) {
  await call("POST", SUBSCRIPTIONS, subscription);
  remember(ENDPOINT, subscription.endpoint);
  haveNotificationsStopped.value = false;
  await shareWithWorker(token.peek());
}

function refused(message: string): Failure {
  return new Failure({ code: "push_refused", message });
}
