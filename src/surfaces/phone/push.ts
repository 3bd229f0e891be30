import { stateOf } from "../../core/task.js";
import { alertFor } from "../../core/view.js";
import type { App } from "../../engine/app.js";
import { pushKeys } from "../../features/devices/actions.js";
import { devicesOf } from "../../features/devices/devices.js";
import { DEVICES, PUSHED_ALERTS } from "../../features/devices/storage.js";
import { alertText } from "../../presenters/remedies.js";
import { fetchFor } from "../../system/network.js";

const BODY_CHARS = 300;
const TIMEOUT_MS = 15_000;

/** Tells each subscribed phone once that the task needs the person, has failed or is ready. The push service sees only ciphertext. */
export async function pushAlert(app: App, id: number, report: (problem: string) => void): Promise<void> {
  const { tasks } = app.store;
  const task = tasks.find(id);
  const alert = task && alertFor(task);
  if (!alert) return;
  const mark = `${alert.title} ${task.runs.length} ${task.requests.at(-1)?.id}`;
  for (const [key, { push, ...device }] of devicesOf(app)) {
    const slot = `${id} on ${device.id}`;
    if (!push || app.store.collection(PUSHED_ALERTS).get(slot) === mark) continue;
    const { generateRequestDetails } = await import("web-push");
    const message = JSON.stringify({
      task: id,
      title: alert.title,
      body: app.secrets.redact(alertText(alert, { id, state: stateOf(task) })).slice(0, BODY_CHARS),
    });
    const vapidDetails = { subject: "mailto:baton@example.com", ...(await pushKeys(app)) };
    const { endpoint, headers, body } = generateRequestDetails(push, message, {
      vapidDetails,
      urgency: "high",
      TTL: 86_400,
    });
    const request = {
      method: "POST",
      headers,
      body: new Uint8Array(body),
      redirect: "error" as const,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    };
    const response = await fetchFor(app.env)(endpoint, request);
    const { status } = response;
    if (status === 429 || status >= 500) throw new Error(`The push service answered HTTP ${status}`);
    if ((status === 404 || status === 410) && devicesOf(app).has(key)) app.store.collection(DEVICES).set(key, device);
    // The same request would be refused again.
    if (!response.ok) {
      const said = (await response.text()).slice(0, BODY_CHARS).trim();
      report(
        `Task ${id}'s push to ${device.name} was not delivered: HTTP ${status} ${said}. Turn notifications on again on that phone.`,
      );
    }
    app.store.collection(PUSHED_ALERTS).set(slot, mark);
  }
}
