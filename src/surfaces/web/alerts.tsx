import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Pushed } from "../../channel/messages.js";
import { alertText } from "../../presenters/remedies.js";
import { AttemptButton, useAttempt, useKept } from "./hooks.js";
import { act, isPhone, listen, look } from "./hub.js";
import { go } from "./parts.js";

const canNotify = isSecureContext && "Notification" in globalThis;

/** The count in the tab's title, and a notification for any task but the one in view. */
export function useAlerts(waiting: number, inView: number | undefined): void {
  useEffect(() => {
    document.title = waiting > 0 ? `(${waiting}) Baton` : "Baton";
  }, [waiting]);
  useEffect(() => {
    async function announce({ task, type }: Pushed): Promise<void> {
      if (!(type === "slot.released" || type === "request.opened") || (task === inView && document.hasFocus())) return;
      const { alert, state } = await look("open", { task });
      if (!alert) return;
      new Notification(alert.title, { body: alertText(alert, { id: task, state }), tag: `${task}` }).onclick = () => {
        focus();
        go(`/task/${task}`);
      };
    }
    return listen({
      pushed: (page) =>
        !isPhone && canNotify && Notification.permission === "granted" && Promise.allSettled(page.map(announce)),
    });
  }, [inView]);
}

async function turnOn(): Promise<void> {
  if ((await Notification.requestPermission()) !== "granted")
    throw new Error("The browser did not allow notifications.");
  if (!isPhone) return;
  const [{ pushManager }, { publicKey }] = await Promise.all([navigator.serviceWorker.ready, act("subscribe", {})]);
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  await act("subscribe", { subscription: subscription.toJSON() });
}

export function NotifyButton(): JSX.Element | null {
  const [isOn, setOn] = useKept("notifications", false);
  const attempt = useAttempt();
  if (!canNotify && /iPhone|iPad/.test(navigator.userAgent))
    return <span class="muted">For notifications, add this page to your Home Screen.</span>;
  if (!canNotify || isOn) return null;
  return (
    <AttemptButton attempt={attempt} kind="quiet" title={attempt.error} work={() => turnOn().then(() => setOn(true))}>
      {attempt.error ? "Not allowed" : "Notify me"}
    </AttemptButton>
  );
}
