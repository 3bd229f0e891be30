import { once } from "node:events";
import { createServer } from "node:net";

// The system may give a port of its own range to another test before this one has used it. These lie below that range,
// and each test worker has its own.
const PORTS_PER_WORKER = 500;
const FIRST_PORT = 12_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 40) * PORTS_PER_WORKER;
let next = Math.floor(Math.random() * PORTS_PER_WORKER);

export async function freePort() {
  const port = FIRST_PORT + (next++ % PORTS_PER_WORKER);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if (error.code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(server.close(), "close");
  return port;
}
