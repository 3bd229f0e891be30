import { hash, X509Certificate } from "node:crypto";
import { Readable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import type { ConnectionOptions } from "node:tls";
import { type JetStreamClient, type JsMsg, jetstream } from "@nats-io/jetstream";
import { type ObjectStore, Objm, setSha256Backend } from "@nats-io/obj";
import { connect, credsAuthenticator, type NatsConnection } from "@nats-io/transport-node";
import retry from "p-retry";
import { readTextFile } from "../../config/text-file.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { bucketOf, inboxOf, nodeIn, STREAM } from "./protocol.js";

const INLINE_BYTES = 256 * 1024;
const TIMEOUT_MS = 5000;
const RETRY_MS = 500;
const RELOAD_RETRIES = 3;
const STALL_MS = 60_000;
const PING_MS = 5000;

// The default is written in JavaScript, and would take longer than the transfer of a node_modules.
setSha256Backend("native");

export interface Address {
  url: string;
  credentials?: string;
  ca?: string;
}

interface Envelope {
  message?: unknown;
  /** The name under which objects hold the message, if it is not here, and its bundle. */
  name: string;
  hasBundle: boolean;
}

export type Handler = (message: unknown, node: string, bundle?: Uint8Array) => Promise<void>;

function contentOf(file: string): string {
  const text = readTextFile(file);
  if (text === undefined) throw new Refusal(`There is no file ${file}.`);
  return `${text}\n`;
}

/** As the path of the address in an invitation. */
export const encodeCertificate = (cert: string): string => new X509Certificate(cert).raw.toString("base64url");

function decodeCertificate(encoded: string): string {
  try {
    return new X509Certificate(Buffer.from(encoded, "base64url")).toString();
  } catch {
    throw new Refusal("The certificate at the end of the address is damaged. Copy the whole line of the invitation.");
  }
}

type TlsOptions = { ca?: string } & Pick<ConnectionOptions, "checkServerIdentity">;

function tlsOptions({ protocol, pathname }: URL, ca?: string): TlsOptions | undefined {
  // An invitation's certificate is the only one that is trusted, so the name in it tells nothing more.
  if (protocol === "tls:" && pathname.length > 1)
    return { ca: decodeCertificate(pathname.slice(1)), checkServerIdentity: () => undefined };
  if (ca) return { ca: contentOf(ca) };
  return protocol === "tls:" ? {} : undefined;
}

export async function connectToBroker({ url, credentials, ca }: Address, user: string): Promise<NatsConnection> {
  const servers = url.split(",").map((it) => (URL.canParse(it) ? new URL(it) : undefined));
  const [first] = servers;
  if (!first?.host || servers.includes(undefined)) throw new Refusal("The address must look like nats://HOST:4222.");
  const [name, pass] = [decodeURIComponent(first.username), decodeURIComponent(first.password)];
  const options = {
    servers: servers.map((it) => it?.host ?? ""),
    ...(credentials
      ? { authenticator: credsAuthenticator(Buffer.from(contentOf(credentials))) }
      : pass
        ? { user: name, pass }
        : { token: name || undefined }),
    tls: tlsOptions(first, ca),
    inboxPrefix: inboxOf(user),
    maxReconnectAttempts: -1,
    reconnectTimeWait: RETRY_MS,
    pingInterval: PING_MS,
    timeout: TIMEOUT_MS,
  };
  return connect(options).catch((error) => {
    if (/parse credentials/.test(messageOf(error))) throw new Refusal(`${credentials} is not a NATS .creds file.`);
    if (/certificate|signature/i.test(messageOf(error)))
      throw new Refusal(
        `The certificate of the NATS server at ${first.host} is not trusted: ${messageOf(error)}. ` +
          "Use the address from a new baton node invite, or give --ca.",
      );
    const fault = /authoriz|authentic/i.test(messageOf(error)) ? "refused the credentials" : "cannot be reached";
    throw new Refusal(`The NATS server at ${first.host} ${fault}: ${messageOf(error)}`);
  });
}

/** JetStream is away for a moment when the server reads its users again, or a cluster elects. `attempt` must bear a repeat. */
export function retryOnReload<T>(attempt: () => Promise<T>): Promise<T> {
  return retry(attempt, {
    retries: RELOAD_RETRIES,
    minTimeout: RETRY_MS,
    shouldRetry: ({ error }) => /not enabled|no responders|timeout|temporarily/i.test(error.message),
  });
}

/** A transfer would wait for ever for what was lost with an earlier connection. */
function within<T>(transfer: Promise<T>, connection: NatsConnection): Promise<T> {
  const identity = (): string => `${connection.info?.server_id} ${connection.info?.client_id}`;
  const began = identity();
  let timer: NodeJS.Timeout;
  return new Promise<T>((resolve, reject) => {
    timer = setInterval(() => identity() === began || reject(new Error("A transfer was cut off")), RETRY_MS);
    transfer.then(resolve, reject);
  }).finally(() => clearInterval(timer));
}

/** An object that is deleted while it is being read would otherwise never end. */
async function* unlessStalled(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  let isStalled = false;
  const timer = setTimeout(() => {
    isStalled = true;
    reader.cancel().catch(() => undefined);
  }, STALL_MS);
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      yield read.value;
      timer.refresh();
    }
    if (isStalled) throw new Error("A transfer stalled");
  } finally {
    clearTimeout(timer);
    await reader.cancel();
  }
}

/** Messages with an optional git bundle, stored by the server before `send` returns. */
export class NodeConnection {
  readonly #js: JetStreamClient;

  constructor(readonly connection: NatsConnection) {
    this.#js = jetstream(connection, { timeout: TIMEOUT_MS });
  }

  /** The server drops a repeat of the same `id`. */
  async send(subject: string, id: string, message: object, bundle?: Uint8Array): Promise<void> {
    const [name, body] = [hash("sha256", `${subject} ${id}`), Buffer.from(JSON.stringify(message))];
    const isLarge = body.length > INLINE_BYTES;
    const put = async (suffix: string, data: Uint8Array): Promise<unknown> =>
      within((await this.#objects(nodeIn(subject))).putBlob({ name: name + suffix }, data), this.connection);
    if (bundle) await put(".bundle", bundle);
    if (isLarge) await put(".json", body);
    const envelope: Envelope = { name, hasBundle: bundle !== undefined, message: isLarge ? undefined : message };
    await this.#js.publish(subject, JSON.stringify(envelope), { msgID: name });
  }

  async publish(subject: string, value: object): Promise<void> {
    await this.#js.publish(subject, JSON.stringify(value));
  }

  async hasObject(node: string, name: string): Promise<boolean> {
    const info = await (await this.#objects(node)).info(name);
    return info !== null && !info.deleted;
  }

  async putObject(node: string, name: string, data: AsyncIterable<Uint8Array>): Promise<void> {
    const stream = Readable.toWeb(Readable.from(data)) as ReadableStream<Uint8Array>;
    await within((await this.#objects(node)).put({ name }, stream), this.connection);
  }

  async readObject(node: string, name: string, use: (data: AsyncIterable<Uint8Array>) => Promise<void>): Promise<void> {
    const object = await (await this.#objects(node)).get(name);
    if (!object) throw new Refusal("It is missing from the object store.");
    // The stream fails with the same error.
    object.error.catch(() => undefined);
    await within(use(unlessStalled(object.data)), this.connection);
  }

  async deleteObjects(node: string, isUnwanted: (name: string) => boolean): Promise<void> {
    const objects = await this.#objects(node);
    for (const { name } of await objects.list()) if (isUnwanted(name)) await objects.delete(name);
  }

  /**
   * Hands over a consumer's messages one at a time and in order, until `signal` aborts. One is acknowledged when
   * `handle` has finished, so `handle` must bear a repeat. A `Refusal` drops the message; any other error retries it.
   */
  async receive(
    consumer: string,
    handle: Handler,
    { signal, report }: { signal: AbortSignal; report(problem: string): void },
  ): Promise<void> {
    while (!signal.aborted) {
      try {
        const queue = await this.#js.consumers.get(STREAM, consumer);
        while (!signal.aborted) {
          const delivery = await queue.next({ expires: TIMEOUT_MS });
          if (delivery) await this.#deliver(delivery, handle, report);
        }
      } catch (error) {
        // A node's consumer is made when it is first given work.
        if (!signal.aborted && !/consumer not found/i.test(messageOf(error))) report(messageOf(error));
        await delay(RETRY_MS);
      }
    }
  }

  async #deliver(delivery: JsMsg, handle: Handler, report: (problem: string) => void): Promise<void> {
    const { subject } = delivery;
    const node = nodeIn(subject);
    const fetched: string[] = [];
    const get = async (name: string): Promise<Uint8Array> => {
      const data = await within((await this.#objects(node)).getBlob(name), this.connection);
      if (!data) throw new Refusal("Its content is missing from the object store.");
      fetched.push(name);
      return data;
    };
    const busy = setInterval(() => delivery.working(), TIMEOUT_MS / 4);
    try {
      const { name, message, hasBundle } = delivery.json<Envelope | null>() ?? { name: "" };
      if (!/^\w{64}$/.test(name)) throw new Refusal("It is not one of Baton's.");
      const whole = message ?? JSON.parse(new TextDecoder().decode(await get(`${name}.json`)));
      await handle(whole, node, hasBundle ? await get(`${name}.bundle`) : undefined);
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof SyntaxError)) {
        delivery.nak(RETRY_MS);
        throw error;
      }
      report(`A message on ${subject} was dropped. ${error.message}`);
    } finally {
      clearInterval(busy);
    }
    await delivery.ackAck();
    for (const name of fetched) await (await this.#objects(node)).delete(name);
  }

  #objects(node: string): Promise<ObjectStore> {
    return new Objm(this.#js).open(bucketOf(node), false);
  }
}
