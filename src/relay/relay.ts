import { hash, randomUUID } from "node:crypto";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { type WebSocket, WebSocketServer } from "ws";

export const RELAY_LIMITS = {
  frameBytes: 65_536,
  connections: 512,
  phonesPerRoom: 8,
  joinsPerMinute: 60,
  /** For each direction of each connection. Past it the relay stops reading until the second is over. */
  bytesPerSecond: 2 * 1024 * 1024,
  framesPerSecond: 200,
};

const PING_MS = 30_000;
const ANSWER_MS = 10_000;

interface Room {
  host: WebSocket;
  phones: Set<WebSocket>;
  joins: number[];
}

function forward(from: WebSocket, to: WebSocket, limits: typeof RELAY_LIMITS): void {
  let second = { start: 0, bytes: 0, frames: 0 };
  from.on("message", (frame: Buffer) => {
    if (performance.now() - second.start >= 1000) second = { start: performance.now(), bytes: 0, frames: 0 };
    second.bytes += frame.length;
    const isOver = ++second.frames > limits.framesPerSecond || second.bytes > limits.bytesPerSecond;
    from.pause();
    to.send(frame, () => setTimeout(() => from.resume(), isOver ? second.start + 1000 - performance.now() : 0));
  });
  from.on("close", () => to.close()).resume();
}

/**
 * Joins a phone's socket to its computer's, and stores nothing. A room's name is the hash of a secret that only the
 * computer has, so knowing the name lets a phone knock but lets nobody take the computer's place.
 */
export function createRelay(limits = RELAY_LIMITS): Server {
  const rooms = new Map<string, Room>();
  const waiting = new Map<string, WebSocket>();
  const server = createServer((_request, response) => response.end("Baton relay\n"));
  server.maxConnections = limits.connections;

  function host(socket: WebSocket, secret: string): void {
    const name = hash("sha256", secret);
    rooms.get(name)?.host.terminate();
    rooms.set(name, { host: socket, phones: new Set(), joins: [] });
    socket.on("close", () => rooms.get(name)?.host === socket && rooms.delete(name));
  }

  function join(phone: WebSocket, room: Room | undefined): void {
    if (room) room.joins = room.joins.filter((at) => at > performance.now() - 60_000);
    if (!room || room.phones.size >= limits.phonesPerRoom || room.joins.length >= limits.joinsPerMinute) {
      phone.close(1013, "The computer is away or busy");
      return;
    }
    const ticket = randomUUID();
    room.joins.push(performance.now());
    room.phones.add(phone);
    waiting.set(ticket, phone);
    phone.on("close", () => room.phones.delete(phone)).pause();
    setTimeout(() => waiting.delete(ticket) && phone.terminate(), ANSWER_MS).unref();
    room.host.send(ticket);
  }

  function route(socket: WebSocket, { url = "", headers }: IncomingMessage): void {
    const [path = "", query] = url.split("?");
    const parameters = new URLSearchParams(query);
    const ticket = parameters.get("ticket") ?? "";
    const phone = waiting.get(ticket);
    if (path.endsWith("/host") && headers.authorization) host(socket, headers.authorization.replace("Bearer ", ""));
    else if (path.endsWith("/join")) join(socket, rooms.get(parameters.get("room") ?? ""));
    else if (path.endsWith("/answer") && phone) {
      waiting.delete(ticket);
      forward(phone, socket, limits);
      forward(socket, phone, limits);
    } else socket.terminate();
  }

  new WebSocketServer({ server, maxPayload: limits.frameBytes })
    .on("error", () => undefined)
    .on("connection", (socket, request) => {
      let isAlive = true;
      const pinging = setInterval(() => {
        if (isAlive) socket.ping();
        else socket.terminate();
        isAlive = false;
      }, PING_MS);
      socket
        .on("error", () => undefined)
        .on("close", () => clearInterval(pinging))
        .on("pong", () => {
          isAlive = true;
        });
      route(socket, request);
    });
  return server;
}
