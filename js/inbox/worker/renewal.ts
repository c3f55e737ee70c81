// Lets the service worker replace a push subscription while no page is open.
// It cannot read `localStorage`, so the page leaves it the token in a cache.

export const SUBSCRIPTIONS = "/api/push/subscriptions";
const CACHE = "push";
const TOKEN = "/token";

/** Without a token, the worker renews nothing. */
export async function shareWithWorker(token: string | undefined): Promise<void> {
  if (!isSecureContext) return;
  const cache = await caches.open(CACHE);
  await (token ? cache.put(TOKEN, new Response(token)) : cache.delete(TOKEN));
}

export async function renewSubscription(pushManager: PushManager): Promise<void> {
  const token = await (await caches.match(TOKEN, { cacheName: CACHE }))?.text();
  if (!token) return;
  const headers = { authorization: `Bearer ${token}` };
  const config = await fetch("/api/push/config", { headers });
  if (!config.ok) return;
  const { publicKey } = (await config.json()) as { publicKey: string };
  const options = { userVisibleOnly: true, applicationServerKey: publicKey };
  const body = JSON.stringify(await pushManager.subscribe(options));
  await fetch(SUBSCRIPTIONS, { method: "POST", headers, body });
}
