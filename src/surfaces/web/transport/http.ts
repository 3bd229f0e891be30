import { createParser } from "eventsource-parser";
import type { Pushed } from "../../../channel/messages.js";
import { type Listener, pause, RECONNECT_MS, type Status, type Transport } from "../hub.js";
import { keep, recall } from "../storage.js";

type Message = { type: "joined" } | { type: "status"; status: Status } | { type: "pushed"; page: Pushed[] };

/**
 * A browser gives one host only six connections, so one tab listens for all that share `name`.
 * When it closes, the next gets the lock and runs `connect`.
 */
function shareBetweenTabs(name: string, listener: Listener, connect: (all: Listener) => Promise<void>): void {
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

export function overHttp(listener: Listener, fragment: URLSearchParams): Transport {
  const token = fragment.get("token") ?? recall<string>("token");
  const authorization = `Bearer ${token}`;
  let lastId = "";
  /** How far the hub's clock is ahead. Every answer renews it, even a refusal, since either clock may be reset. */
  let clockOffset: number | undefined;

  async function listen(all: Listener): Promise<"signed-out" | "offline"> {
    const response = await fetch("/api/events", { headers: { authorization, "last-event-id": lastId } });
    if (response.status === 401) return "signed-out";
    if (!response.ok) return "offline";
    const reader = (response.body as ReadableStream<Uint8Array<ArrayBuffer>>)
      .pipeThrough(new TextDecoderStream())
      .getReader();
    lastId = response.headers.get("last-event-id") ?? lastId;
    all.status("online");
    const page: Pushed[] = [];
    const parser = createParser({ onEvent: ({ data }) => page.push(JSON.parse(data)) });
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      parser.feed(chunk.value);
      all.pushed(page.splice(0));
    }
    return "offline";
  }

  async function stayConnected(all: Listener): Promise<void> {
    let status: Status;
    do {
      status = token ? await listen(all).catch(() => "offline" as const) : "signed-out";
      all.status(status);
      await pause(RECONNECT_MS);
    } while (status === "offline");
  }
  const own: Listener = {
    status(status) {
      // Only one that works, or an old link would sign the other tabs out.
      if (status === "online") keep("token", token);
      listener.status(status);
    },
    pushed(page) {
      // Where this tab would resume, should it take over.
      lastId = String(page.findLast((it) => "seq" in it)?.seq ?? lastId);
      listener.pushed(page);
    },
  };
  shareBetweenTabs(`events ${token}`, own, stayConnected);

  return async ({ id, name, input, repo, deadline }) => {
    const headers = {
      authorization,
      "content-type": "application/json",
      ...(id && { "idempotency-key": id }),
      ...(deadline && clockOffset !== undefined && { "baton-deadline": String(deadline + clockOffset) }),
    };
    const response = await fetch(`/api/actions/${name}${repo ? `?${new URLSearchParams({ repo })}` : ""}`, {
      method: "POST",
      headers,
      body: JSON.stringify(input),
    });
    const hubTime = Number(response.headers.get("baton-time"));
    if (hubTime) clockOffset = hubTime - Date.now();
    const body = await response.json();
    return response.ok ? { status: 200, result: body } : { status: 409, error: body.error };
  };
}
