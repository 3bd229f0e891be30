import type { WebSocket } from "ws";
import * as z from "zod/mini";
import { MAX_BODY_BYTES, type ToPhone } from "../../channel/messages.js";
import { type KeyPair, SecureChannel } from "../../channel/secure-channel.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { logError } from "../../engine/app.js";
import { actorOf, admitDevice, devicesOf, pairingOffer } from "../../features/devices/devices.js";
import type { Device } from "../../features/devices/storage.js";
import { answerCall, feed } from "../hub/gateway.js";

const HANDSHAKE_MS = 10_000;
const SILENCE_MS = 60_000;
const MAX_UNSENT_BYTES = 4 * MAX_BODY_BYTES;

const fromPhone = z.discriminatedUnion("type", [
  z.object({ type: z.literal("hello"), name: z.string(), after: z.optional(z.int()) }),
  z.object({ type: z.literal("ping") }),
  z.object({
    type: z.literal("call"),
    number: z.int(),
    call: z.object({
      id: z.optional(z.string()),
      name: z.string(),
      input: z.unknown(),
      repo: z.optional(z.string()),
      deadline: z.optional(z.number()),
    }),
  }),
]);

/** Serves one phone's socket, which came from the listener or through the relay. */
export function servePhone(hub: ActionContext, keys: KeyPair, socket: WebSocket): void {
  const { app } = hub;
  const codeKey = pairingOffer(app)?.codeKey;
  const closed = new AbortController();
  let flushed: Promise<unknown> = Promise.resolve();
  const transmit = (frame: Uint8Array): void => {
    if (socket.bufferedAmount > MAX_UNSENT_BYTES) socket.terminate();
    flushed = new Promise((resolve) => socket.send(frame, resolve));
  };
  const channel = new SecureChannel({ keys, codeKey }, transmit, MAX_BODY_BYTES);
  const send = (message: ToPhone): Promise<unknown> => {
    channel.send(message);
    return flushed;
  };
  let device: Device | undefined;
  let deadline = setTimeout(() => socket.terminate(), HANDSHAKE_MS);

  function isAdmitted(): boolean {
    if (closed.signal.aborted) return false;
    if (devicesOf(app).has(channel.remoteKey ?? "")) return true;
    closed.abort();
    void send({ type: "revoked" }).then(() => socket.terminate());
    return false;
  }

  async function handle(message: z.output<typeof fromPhone>): Promise<void> {
    if (message.type === "hello" && !device) {
      const key = channel.remoteKey as string;
      device = channel.isPairing ? admitDevice(app, codeKey, key, message.name) : devicesOf(app).get(key);
      if (!isAdmitted()) return;
      closed.signal.addEventListener("abort", app.store.db.changes.listen(isAdmitted));
      const seq = message.after ?? app.store.log.lastSeq();
      void send({ type: "welcome", seq, now: Date.now() });
      await feed(app, seq, async (page) => isAdmitted() && send({ type: "events", page }), closed.signal);
    } else if (!device || !isAdmitted()) return;
    else if (message.type === "call") {
      const answer = await answerCall({ ...hub, actor: actorOf(device) }, message.call);
      if (isAdmitted()) await send({ type: "answer", number: message.number, answer });
    } else await send({ type: "pong" });
  }

  socket.on("message", (frame: Buffer) => {
    try {
      const { data } = fromPhone.safeParse(channel.receive(frame));
      if (!data) return;
      clearTimeout(deadline);
      deadline = setTimeout(() => socket.terminate(), SILENCE_MS);
      handle(data).catch((error) => logError(app.home, error));
    } catch (error) {
      // A forged frame is dropped, and the channel goes on. A failed handshake cannot.
      if (!channel.remoteKey || error instanceof RangeError) socket.terminate();
    }
  });
  socket
    .on("error", () => undefined)
    .on("close", () => {
      clearTimeout(deadline);
      closed.abort();
    });
}
