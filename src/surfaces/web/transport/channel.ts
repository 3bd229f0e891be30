import { type Answer, type FromPhone, MAX_BODY_BYTES, type ToPhone } from "../../../channel/messages.js";
import { type Credentials, keyOfCode, newKeyPair, SecureChannel } from "../../../channel/secure-channel.js";
import { type Listener, pause, RECONNECT_MS, type Transport } from "../hub.js";
import { keep, recall } from "../storage.js";

const PING_MS = 4000;
const SILENCE_MS = 10_000;

function socketAddress(fragment: URLSearchParams): string {
  const [relay, room] = [fragment.get("relay"), fragment.get("room")];
  const address =
    relay && room
      ? `${relay.replace(/\/$/, "")}/join?${new URLSearchParams({ room })}`
      : (recall<string>("address") ?? new URL("channel", location.href).href);
  if (relay) keep("address", address);
  return address.replace(/^http/, "ws");
}

export function overChannel(listener: Listener, fragment: URLSearchParams): Transport {
  const [address, code] = [socketAddress(fragment), fragment.get("pair")];
  let credentials: Credentials | undefined = code ? { keys: newKeyPair(), codeKey: keyOfCode(code) } : recall("device");
  const pending = new Map<number, { resolve(answer: Answer): void; reject(error: Error): void }>();
  let calls = 0;
  let after: number | undefined;
  /** How far the computer's clock is ahead. A slow welcome only makes deadlines earlier. */
  let clockOffset = 0;
  let wasReached = false;
  let send: ((message: FromPhone) => void) | undefined;

  function handle(message: ToPhone, channel: SecureChannel): void {
    if (message.type === "welcome") {
      credentials = { keys: channel.credentials.keys, remoteKey: channel.remoteKey };
      keep("device", credentials);
      clockOffset = message.now - Date.now();
      after = message.seq;
      send = (it) => channel.send(it);
      listener.status("online");
    } else if (message.type === "revoked") {
      credentials = undefined;
      // The way to the computer is no secret, and pairing again by typing needs it.
      const relay = recall("address");
      localStorage.clear();
      keep("address", relay);
    } else if (message.type === "answer") {
      pending.get(message.number)?.resolve(message.answer);
      pending.delete(message.number);
    } else if (message.type === "events") {
      after = message.page.findLast((it) => "seq" in it)?.seq ?? after;
      listener.pushed(message.page);
    }
  }

  function connect(own: Credentials): Promise<void> {
    const socket = Object.assign(new WebSocket(address), { binaryType: "arraybuffer" });
    const sendFrame = (frame: Uint8Array): void => socket.send(frame as Uint8Array<ArrayBuffer>);
    const channel = new SecureChannel(own, sendFrame, 4 * MAX_BODY_BYTES);
    let heardAt = Date.now();
    return new Promise((closed) => {
      function hangUp(): void {
        clearInterval(pinging);
        [socket.onmessage, socket.onclose] = [null, null];
        socket.close();
        closed();
      }
      const pinging = setInterval(
        () => (Date.now() - heardAt > SILENCE_MS ? hangUp() : send?.({ type: "ping" })),
        PING_MS,
      );
      socket.onopen = () => {
        wasReached = true;
        channel.open();
      };
      socket.onclose = hangUp;
      socket.onmessage = ({ data }) => {
        const wasShaking = !channel.remoteKey;
        let message: unknown;
        try {
          message = channel.receive(new Uint8Array(data));
        } catch {
          return; // Altered or replayed. If the true frame is lost with it, the silence ends this connection.
        }
        heardAt = Date.now();
        const name = recall<string>("device name") || /iPhone|iPad|Android/.exec(navigator.userAgent)?.[0] || "Browser";
        if (wasShaking && channel.remoteKey) channel.send({ type: "hello", name, after } satisfies FromPhone);
        if (message) handle(message as ToPhone, channel);
      };
    });
  }

  async function stayConnected(): Promise<void> {
    while (credentials) {
      await connect(credentials);
      send = undefined;
      for (const { reject } of pending.values()) reject(new Error("The connection was lost"));
      pending.clear();
      if (credentials?.codeKey) credentials = recall("device");
      if (!credentials) break;
      listener.status("offline");
      await pause(2 * RECONNECT_MS);
    }
    keep("pairing failed", code ? (wasReached ? "refused" : "unreachable") : undefined);
    listener.status("signed-out");
  }
  void stayConnected();

  return (call) =>
    new Promise((resolve, reject) => {
      if (!send) throw new Error("The computer cannot be reached");
      pending.set(++calls, { resolve, reject });
      send({ type: "call", number: calls, call: { ...call, deadline: call.deadline && call.deadline + clockOffset } });
    });
}
