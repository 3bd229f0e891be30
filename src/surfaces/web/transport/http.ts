import { createParser } from "eventsource-parser";
import type { Pushed } from "../../../channel/messages.js";
import { keep, recall } from "../storage.js";
import { type Listener, pause, RECONNECT_MS, type Transport, takeFragment } from "./transport.js";

export function overHttp(listener: Listener): Transport {
  const token = takeFragment().get("token") ?? recall<string>("token");
  keep("token", token);
  const authorization = `Bearer ${token}`;
  let lastId = "";

  async function listen(): Promise<"signed-out" | "offline"> {
    const response = await fetch("/api/events", { headers: { authorization, "last-event-id": lastId } });
    if (response.status === 401) return "signed-out";
    const reader = (response.body as ReadableStream<Uint8Array<ArrayBuffer>>)
      .pipeThrough(new TextDecoderStream())
      .getReader();
    lastId = response.headers.get("last-event-id") ?? lastId;
    listener.status("online");
    const page: Pushed[] = [];
    const parser = createParser({
      onEvent({ id, data }) {
        lastId = id ?? lastId;
        page.push(JSON.parse(data));
      },
    });
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      parser.feed(chunk.value);
      listener.pushed(page.splice(0));
    }
    return "offline";
  }

  async function stayConnected(): Promise<void> {
    for (let status = "offline"; status === "offline"; await pause(RECONNECT_MS)) {
      const ending = token ? await listen().catch(() => "offline" as const) : "signed-out";
      listener.status(ending);
      status = ending;
    }
  }
  void stayConnected();

  return {
    async call({ id, name, input, repo }) {
      const headers = { authorization, "content-type": "application/json", ...(id && { "idempotency-key": id }) };
      const response = await fetch(`/api/actions/${name}${repo ? `?${new URLSearchParams({ repo })}` : ""}`, {
        method: "POST",
        headers,
        body: JSON.stringify(input),
      });
      const body = await response.json();
      return response.ok ? { status: 200, result: body } : { status: 409, error: body.error };
    },
  };
}
