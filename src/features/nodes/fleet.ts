import { resolve } from "node:path";
import { AckPolicy, type JetStreamManager, jetstreamManager, RetentionPolicy } from "@nats-io/jetstream";
import { type KV, Kvm } from "@nats-io/kv";
import { Objm } from "@nats-io/obj";
import { type NatsConnection, nanos } from "@nats-io/transport-node";
import * as z from "zod/mini";
import manifest from "../../../package.json" with { type: "json" };
import type { Settings } from "../../config/settings.js";
import { jsonIn } from "../../core/answer.js";
import { messageOf, Refusal } from "../../core/errors.js";
import type { App } from "../../engine/app.js";
import { addressOf, connectWhenReady, ownBroker, startBrokerIfNeeded } from "./broker.js";
import { connectToBroker, NodeConnection } from "./connection.js";
import { bucketOf, consumerOf, fromNode, HUB_CONSUMER, NODE_NAME, PRESENCE, STREAM, toNode } from "./protocol.js";

const PRESENCE_MS = 10_000;
const ACK_WAIT_MS = 5000;
/** The fewest copies that outlive the loss of a server. */
const REPLICAS = 3;

const word = z.string().check(z.regex(/^[\w.+-]{1,64}$/));
const advert = z.object({
  version: word,
  instance: word,
  platform: z.optional(word),
  slots: z.int().check(z.positive()),
  free: z.int(),
  agents: z.array(word),
  state: z.enum(["ready", "draining", "left"]),
});

export type NodeInfo = z.output<typeof advert>;
export type Presence = NodeInfo & { name: string; revision: number };

async function connectToHub(app: App, { url, credentials, ca }: Settings["nodes"]): Promise<NatsConnection> {
  const fileAt = (path?: string): string | undefined => path && resolve(app.home.root, path);
  if (url) return connectToBroker({ url, credentials: fileAt(credentials), ca: fileAt(ca) }, "hub");
  const broker = ownBroker(app);
  if (!broker) throw new Refusal("No NATS server is set up. Run: baton node server");
  startBrokerIfNeeded(app);
  return connectWhenReady(app, addressOf(broker, "hub"), "hub");
}

/** The nodes as home sees them. */
export class Fleet {
  readonly link: NodeConnection;
  readonly #prepared = new Set<string>();

  private constructor(
    readonly connection: NatsConnection,
    readonly manager: JetStreamManager,
    readonly presence: KV,
    readonly replicas: number,
  ) {
    this.link = new NodeConnection(connection);
  }

  /** Connects, and makes what is missing on the server. */
  static async open(app: App, settings: Settings["nodes"]): Promise<Fleet> {
    const connection = await connectToHub(app, settings);
    try {
      const manager = await jetstreamManager(connection);
      const queue = {
        name: STREAM,
        subjects: [toNode("*"), fromNode("*")],
        retention: RetentionPolicy.Workqueue,
        num_replicas: (settings.url ?? "").split(",").length < REPLICAS ? 1 : REPLICAS,
      };
      // An operator may have made it, with replicas of their own choosing.
      const replicas = (await manager.streams.info(STREAM).catch(() => manager.streams.add(queue))).config.num_replicas;
      const presence = await new Kvm(connection).create(PRESENCE, { ttl: PRESENCE_MS, replicas });
      const fleet = new Fleet(connection, manager, presence, replicas);
      await fleet.#addConsumer(HUB_CONSUMER, fromNode("*"));
      return fleet;
    } catch (error) {
      await connection.close();
      throw new Refusal(`JetStream cannot be used on that NATS server: ${messageOf(error)}`);
    }
  }

  async prepare(node: string): Promise<void> {
    if (this.#prepared.has(node)) return;
    await new Objm(this.connection).create(bucketOf(node), { replicas: this.replicas });
    await this.#addConsumer(consumerOf(node), toNode(node));
    this.#prepared.add(node);
  }

  async nodes(): Promise<Presence[]> {
    const { state } = await this.manager.streams.info(`KV_${PRESENCE}`, { subjects_filter: ">" });
    const names = Object.keys(state.subjects ?? {}).map((subject) => subject.split(".")[2] ?? "");
    const valid = names.filter((it) => NODE_NAME.test(it)).sort();
    const entries = await Promise.all(valid.map((name) => this.presence.get(name)));
    return entries.flatMap((entry) => {
      const { data } = advert.safeParse(entry && jsonIn(entry.string()));
      return entry && data && data.state !== "left" ? { ...data, name: entry.key, revision: entry.revision } : [];
    });
  }

  /** Whether any report of a node is still to be taken in. */
  async hasBacklog(): Promise<boolean> {
    const { num_pending, num_ack_pending } = await this.manager.consumers.info(STREAM, HUB_CONSUMER);
    return num_pending + num_ack_pending > 0;
  }

  async #addConsumer(name: string, subject: string): Promise<void> {
    // One message at a time keeps them in order through redelivery.
    await this.manager.consumers.add(STREAM, {
      durable_name: name,
      filter_subject: subject,
      ack_policy: AckPolicy.Explicit,
      max_ack_pending: 1,
      ack_wait: nanos(ACK_WAIT_MS),
    });
  }
}

export function versionMismatch({ name, version }: Presence): string | null {
  if (version === manifest.version) return null;
  return `${name} runs Baton ${version}, and this is ${manifest.version}. Update the older one.`;
}

/** The nodes that could take a run. Refuses with the reason if there is none. */
export function nodesFor(present: Presence[], wanted: string, agent: string): Presence[] {
  const named = present.filter(({ name }) => wanted === "auto" || name === wanted);
  function faultOf(node: Presence): string | undefined {
    const [{ name, state, agents }, mismatch] = [node, versionMismatch(node)];
    if (mismatch) return mismatch;
    if (state === "draining") return `${name} is draining.`;
    if (agent === "auto" ? agents.length > 0 : agents.includes(agent)) return undefined;
    return `${name} has no agent${agent === "auto" ? "" : ` "${agent}". It has: ${agents.join(", ") || "none"}`}.`;
  }
  const able = named.filter((it) => !faultOf(it));
  if (able.length > 0) return able;
  const absent = `No node${wanted === "auto" ? "" : ` named ${wanted}`} is connected. See: baton node list`;
  throw new Refusal(named.length > 0 ? `No node can take it. ${named.map(faultOf).join(" ")}` : absent);
}
