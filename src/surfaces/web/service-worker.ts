// The DOM's types and a worker's cannot share a project, so the little that is used is spelt out.
interface WorkerEvent {
  request: Request;
  data: { json(): { task: number; title: string; body: string } };
  notification: Notification;
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
}

const worker = self as unknown as {
  addEventListener(type: string, listener: (event: WorkerEvent) => void): void;
  registration: ServiceWorkerRegistration;
  clients: { claim(): Promise<void>; openWindow(url: string): Promise<unknown> };
};

/** The network first, so that an update shows at once. The copy lets the app open when the computer is away. */
async function fetchOrRecall(request: Request): Promise<Response> {
  const cache = await caches.open("baton");
  try {
    const response = await fetch(request);
    if (response.ok) await cache.put(request, response.clone());
    // A proxy answers for a computer that is away.
    return (response.status >= 502 && (await cache.match(request))) || response;
  } catch {
    return (await cache.match(request)) ?? Response.error();
  }
}

worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("fetch", (event) => event.respondWith(fetchOrRecall(event.request)));
worker.addEventListener("push", (event) => {
  const { task, title, body } = event.data.json();
  event.waitUntil(worker.registration.showNotification(title, { body, tag: String(task), icon: "icon.svg" }));
});
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(worker.clients.openWindow(`./#/task/${event.notification.tag}`));
});
