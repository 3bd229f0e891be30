import { execFile } from "node:child_process";
import { generateKeyPairSync, randomBytes, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { BlockList, createServer, isIPv6 } from "node:net";
import { join, resolve } from "node:path";
import { createSecureContext } from "node:tls";
import { promisify } from "node:util";
import type { NatsConnection } from "@nats-io/transport-node";
import retry from "p-retry";
import which from "which";
import { messageOf, Refusal, UsageError } from "../../core/errors.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { type App, logFile, spawnInBackground } from "../../engine/app.js";
import { ONLY } from "../../store/collections.js";
import { ProcessFamily, sendSignal } from "../../system/process-family.js";
import { findProcess, isAlive } from "../../system/process-table.js";
import { type Address, connectToBroker, encodeCertificate } from "./connection.js";
import { permissionsOf } from "./protocol.js";
import { BROKER, type Broker, type KeyPair } from "./storage.js";

/** An attempt on an address where nothing answers takes seconds, so the time is limited too. */
const WHILE_STARTING = { retries: 100, minTimeout: 50, factor: 1, maxRetryTime: 30_000 };
/** The server's own two seconds are too few for a node that is busy with its runs. */
const HANDSHAKE_SECONDS = 30;
/** Nodes know it by its bytes, so an expiry would only cut them off one day. */
const VALID_DAYS = 36_500;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, "$1");

export function staysOnThisMachine(host: string): boolean {
  const address = withoutBrackets(host);
  return address.toLowerCase() === "localhost" || LOOPBACK.check(address, isIPv6(address) ? "ipv6" : "ipv4");
}

/** A server can listen on 0.0.0.0 or ::, but to a node either means its own machine. */
export const isWildcard = (host: string): boolean => /^\[?[0.:]+\]?$/.test(host);

/** A server that other machines could already reach stays as it is, since its nodes would be cut off. */
export function encryptsByDefault(host: string, earlier?: Pick<Broker, "host" | "selfSigned">): boolean {
  if (earlier?.selfSigned) return true;
  return !staysOnThisMachine(host) && (!earlier || staysOnThisMachine(earlier.host));
}

/** Node reads certificates but cannot make one. */
async function makeCertificate({ home, env }: App): Promise<KeyPair> {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const key = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  const folder = mkdtempSync(join(home.private, "certificate-"));
  try {
    writeFileSync(join(folder, "key"), key);
    // The system's settings would add what they like, and an invitation must carry it all.
    writeFileSync(join(folder, "settings"), "[req]\ndistinguished_name = name\n[name]\n");
    const args = ["req", "-new", "-x509", "-sha256", "-config", "settings", "-key", "key", "-subj", "/CN=baton"];
    const { stdout } = await promisify(execFile)("openssl", [...args, "-days", String(VALID_DAYS)], {
      cwd: folder,
      env: { PATH: env.PATH },
    });
    return { cert: new X509Certificate(stdout).toString(), key };
  } catch (error) {
    throw new Refusal(
      `openssl could not make the server's certificate: ${messageOf(error).trim()}\n` +
        "Install openssl, give --cert and --key, or on a network that you trust add --plain.",
    );
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export async function chooseEncryption(
  { app, cwd }: ActionContext,
  { cert, key, ca = cert, tls, plain }: { cert?: string; key?: string; ca?: string; tls?: boolean; plain?: boolean },
  host: string,
  earlier: Broker | undefined,
): Promise<Pick<Broker, "tls" | "selfSigned">> {
  if (!cert !== !key) throw new UsageError("--cert and --key go together.");
  if (plain && (tls || cert)) throw new UsageError("--plain can't go with --tls or --cert.");
  if (plain) return {};
  if (cert && key && ca) return { tls: { cert: resolve(cwd, cert), key: resolve(cwd, key), ca: resolve(cwd, ca) } };
  if (earlier?.tls && !tls) return { tls: earlier.tls };
  if (!tls && !encryptsByDefault(host, earlier)) return {};
  return { selfSigned: earlier?.selfSigned ?? (await makeCertificate(app)) };
}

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
  const trial = createServer().listen(earlier?.port === port ? 0 : port, withoutBrackets(host));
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
