// Shows one notification for each project with questions. It caches no page: an old inbox would mislead.
import { renewSubscription } from "./renewal";

declare const self: ServiceWorkerGlobalScope;

interface PushMessage {
  projectId: string;
  project: string;
  questionId: string;
  waiting: number;
}

self.addEventListener("install", (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));
self.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
self.addEventListener("pushsubscriptionchange", (event) =>
  event.waitUntil(renewSubscription(self.registration.pushManager)),
);
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data.path));
});

/** Every push shows a notification, or the browser would end the subscription. */
async function show({ projectId, project, questionId, waiting }: PushMessage) {
  // iOS keeps an earlier one although it has the same tag.
  const earlier = await self.registration.getNotifications({ tag: projectId }).catch(() => []);
  for (const notification of earlier) notification.close();
  const options = {
    tag: projectId,
    body: waiting === 1 ? "A question is waiting" : `${waiting} questions are waiting`,
    icon: "/icon-192.png",
    data: { path: `/q/${questionId}` },
    renotify: true,
  };
  await self.registration.showNotification(project, options);
}

async function open(path: string) {
  const [page] = await self.clients.matchAll({ type: "window" });
  if (!page) return void (await self.clients.openWindow(path));
  await page.focus().catch(() => {});
  await page.navigate(path);
}
