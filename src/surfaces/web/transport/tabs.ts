import type { Pushed } from "../../../channel/messages.js";
import type { Listener, Status } from "./transport.js";

type Message = { type: "joined" } | { type: "status"; status: Status } | { type: "pushed"; page: Pushed[] };

/**
 * A browser gives one host only six connections, so one tab listens for all that share `name`.
 * When it closes, the next gets the lock and runs `connect`.
 */
export function shareBetweenTabs(name: string, listener: Listener, connect: (all: Listener) => Promise<void>): void {
  const tabs = new BroadcastChannel(name);
  let heldStatus: Status | undefined;
  const tell = (message: Message): void => tabs.postMessage(message);
  tabs.onmessage = ({ data }: MessageEvent<Message>) => {
    if (data.type === "status") listener.status(data.status);
    else if (data.type === "pushed") listener.pushed(data.page);
    else if (heldStatus) tell({ type: "status", status: heldStatus });
  };
  tell({ type: "joined" });
  void navigator.locks.request(name, () =>
    connect({
      status(status) {
        heldStatus = status;
        listener.status(status);
        tell({ type: "status", status });
      },
      pushed(page) {
        listener.pushed(page);
        tell({ type: "pushed", page });
      },
    }),
  );
}
