import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, isIPv6 } from "node:net";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import type { NatsConnection } from "@nats-io/transport-node";
import retry from "p-retry";
import which from "which";
import { messageOf, Refusal } from "../../core/errors.js";
import { type App, logFile, spawnInBackground } from "../../engine/app.js";
import { ONLY } from "../../store/collections.js";
import { ProcessFamily, sendSignal } from "../../system/process-family.js";
import { findProcess, isAlive } from "../../system/process-table.js";
import { encodeCertificate } from "./certificate.js";
import { type Address, connectToBroker } from "./connection.js";
import { permissionsOf } from "./protocol.js";
import { BROKER, type Broker, type KeyPair } from "./storage.js";

/** An attempt on an address where nothing answers takes seconds, so the time is limited too. */
const WHILE_STARTING = { retries: 100, minTimeout: 50, factor: 1, maxRetryTime: 30_000 };
/** The server's own two seconds are too few for a node that is busy with its runs. */
const HANDSHAKE_SECONDS = 30;

export const ownBroker = ({ store }: App): Broker | undefined => store.collection(BROKER).get(ONLY);

export const newPassword = (): string => `p${randomBytes(24).toString("hex")}`;

export function addressOf({ host, port, tls, selfSigned, passwords }: Broker, user: string): Address {
  const server = `${user}:${passwords[user]}@${isIPv6(host) ? `[${host}]` : host}:${port}`;
  if (selfSigned) return { url: `tls://${server}/${encodeCertificate(selfSigned.cert)}` };
  return { url: `${tls ? "tls" : "nats"}://${server}`, ca: tls?.ca };
}

function writeKeyPair({ home }: App, { cert, key }: KeyPair): { cert: string; key: string } {
  const file = join(home.private, "nats.pem");
  writeFileSync(file, cert + key, { mode: 0o600 });
  return { cert: file, key: file };
}

function writeSettings(app: App, broker: Broker): string {
  const [{ home }, { host, port, selfSigned, passwords }] = [app, broker];
  const tls = selfSigned ? writeKeyPair(app, selfSigned) : broker.tls;
  const users = Object.entries(passwords).map(([user, password]) => ({
    user,
    password,
    permissions: user === "hub" ? undefined : permissionsOf(user),
  }));
  const settings = {
    host,
    port,
    authorization: { users, timeout: HANDSHAKE_SECONDS },
    jetstream: { store_dir: join(home.private, "nats") },
    tls: tls && { cert_file: tls.cert, key_file: tls.key, timeout: HANDSHAKE_SECONDS },
  };
  const file = join(home.private, "nats.conf");
  writeFileSync(file, JSON.stringify(settings, null, 2), { mode: 0o600 });
  return file;
}

/** Refuses settings that the server could not start with, while the one that works is still in place. */
export async function requireStartable({ host, port, tls }: Broker, earlier: Broker | undefined): Promise<void> {
  try {
    if (tls) createSecureContext({ cert: readFileSync(tls.cert), key: readFileSync(tls.key) });
  } catch (error) {
    throw new Refusal(`The certificate and key can't be used: ${messageOf(error)}. Check --cert and --key.`);
  }
  // The earlier server holds its port, or another command may start it at any moment.
  const trial = createServer().listen(earlier?.port === port ? 0 : port, host.replace(/^\[(.*)\]$/, "$1"));
  await once(trial, "listening").catch((error: NodeJS.ErrnoException) => {
    throw new Refusal(
      error.code === "EADDRINUSE"
        ? `Port ${port} is held by another program. Choose another with --port.`
        : `The server can't listen on ${host}:${port} (${error.code}). Name an address of this computer with --address.`,
    );
  });
  await once(trial.close(), "close");
}

/** Saves its users, and has it read them if it is running. */
export function saveBroker(app: App, broker: Broker): void {
  app.store.collection(BROKER).set(ONLY, broker);
  writeSettings(app, broker);
  if (broker.process && isAlive(broker.process)) sendSignal(broker.process.pid, "SIGHUP");
}

/** Gives a node a new password, and returns its address once the server takes it. */
export async function admitNode(app: App, name: string): Promise<string> {
  const address = app.store.db.write(() => {
    const broker = ownBroker(app) as Broker;
    broker.passwords[name] = newPassword();
    saveBroker(app, broker);
    return addressOf(broker, name);
  });
  await (await connectWhenReady(app, address, name)).close();
  return address.url;
}

/** The server takes a moment to start, or to read its users again. */
export function connectWhenReady({ home }: App, address: Address, user: string): Promise<NatsConnection> {
  return retry(() => connectToBroker(address, user), WHILE_STARTING).catch((error) => {
    throw new Refusal(`${messageOf(error)}\nSee ${logFile(home, "nats")}`);
  });
}

export function startBrokerIfNeeded(app: App): void {
  app.store.db.write(() => {
    const broker = ownBroker(app);
    if (broker && !(broker.process && isAlive(broker.process))) startBroker(app, broker);
  });
}

function startBroker(app: App, broker: Broker): void {
  // Debian puts it in a folder that only root has on its path.
  const program = which.sync("nats-server", { path: `${app.env.PATH}:/usr/sbin`, nothrow: true });
  if (!program)
    throw new Refusal(
      "nats-server is not installed. Run: sudo apt-get install nats-server, or brew install nats-server",
    );
  const args = ["--config", writeSettings(app, broker)];
  const server = spawnInBackground(app.home, program, args, { env: {}, log: "nats" });
  app.store.collection(BROKER).set(ONLY, { ...broker, process: findProcess(server.pid ?? 0) });
}

export async function stopBroker(app: App): Promise<boolean> {
  const process = ownBroker(app)?.process;
  const wasRunning = process !== undefined && isAlive(process);
  if (wasRunning) await new ProcessFamily([process]).end();
  return wasRunning;
}
