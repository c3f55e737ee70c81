// Shows one notification for each project with questions. It caches nothing: an old inbox would mislead.
declare const self: ServiceWorkerGlobalScope;

export interface PushMessage {
  type: "ask.created" | "ask.resolved";
  projectId: string;
  project: string;
  questionId: string | null;
  waiting: number;
}

self.addEventListener("install", (event) => event.waitUntil(self.skipWaiting()));
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));
self.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data.path));
});

async function show({ type, projectId, project, questionId, waiting }: PushMessage) {
  const isNew = type === "ask.created";
  const [shown] = await self.registration.getNotifications({ tag: projectId });
  if (waiting === 0) return shown?.close();
  // One that was swiped away stays away.
  if (!isNew && !shown) return;
  const options = {
    tag: projectId,
    body: waiting === 1 ? "A question is waiting" : `${waiting} questions are waiting`,
    icon: "/icon-192.png",
    data: { path: `/q/${questionId}` },
    renotify: isNew,
    silent: !isNew,
  };
  await self.registration.showNotification(project, options);
}

async function open(path: string) {
  const [page] = await self.clients.matchAll({ type: "window" });
  if (!page) return void (await self.clients.openWindow(path));
  await page.focus().catch(() => {});
  await page.navigate(path);
}
