import { randomUUID } from "node:crypto";
import { networkInterfaces } from "node:os";
import { resolve } from "node:path";
import * as z from "zod/mini";
import { knownAgents } from "../../agents/registry.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { Participant } from "../../core/participant.js";
import { type ActionContext, defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { parseParticipant } from "../../engine/run/routing.js";
import { privateAddress } from "../../system/private-address.js";
import { endHub, port } from "../hub/actions.js";
import { admitNode, newPassword, ownBroker, saveBroker, stopBroker } from "./broker.js";
import { retryOnReload } from "./connection.js";
import { Fleet, nodesFor, versionMismatch } from "./fleet.js";
import { NODE_NAME, permissionsOf, toNode } from "./protocol.js";

const name = z
  .string()
  .check(z.regex(NODE_NAME, "must be small letters, digits and dashes, and not auto, local or hub"));

async function withFleet<T>(context: ActionContext, use: (fleet: Fleet) => Promise<T>): Promise<T> {
  const { nodes } = (await currentConfiguration(context)).settings;
  return retryOnReload(async () => {
    const fleet = await Fleet.open(context.app, nodes);
    return use(fleet).finally(() => fleet.connection.close());
  });
}

/** Refuses unless some node can run each of these agents. `auto` becomes the first that one has, by preference. */
export async function confirmOnNodes(
  context: ActionContext,
  node: string,
  names: (string | undefined)[],
): Promise<Participant[]> {
  const configuration = await currentConfiguration(context);
  const { default: usual, prefer } = configuration.settings.routing;
  const present = await withFleet(context, (fleet) => fleet.nodes());
  return names.map((name = usual) => {
    const seat = parseParticipant(name, configuration);
    const offered = nodesFor(present, node, seat.agent).flatMap(({ agents }) => agents);
    const order = [
      ...prefer.map((it) => parseParticipant(it, configuration).agent),
      ...knownAgents(configuration).map(({ id }) => id),
      ...offered,
    ];
    return seat.agent === "auto" ? { ...seat, agent: order.find((it) => offered.includes(it)) as string } : seat;
  });
}

export const listNodes = defineAction({
  summary: "List the nodes, with their agents and free slots",
  input: z.object({}),
  callers: PEOPLE,
  async run(_input, context) {
    return (await withFleet(context, (fleet) => fleet.nodes())).map((node) => {
      const { instance: _, revision: _revision, ...shown } = node;
      return { ...shown, problem: versionMismatch(node) };
    });
  },
});

export const startServer = defineAction({
  summary: "Start a NATS server for the nodes, in the background",
  input: z.object({
    address: z.optional(text),
    port,
    cert: z.optional(text),
    key: z.optional(text),
    ca: z.optional(text),
  }),
  callers: LOCAL_ONLY,
  async run({ address, port, cert, key, ca = cert }, context) {
    const { app, cwd } = context;
    if ((await currentConfiguration(context)).settings.nodes.url)
      throw new Refusal("nodes.url names a server already.");
    if (!cert !== !key) throw new UsageError("--cert and --key go together.");
    const earlier = ownBroker(app);
    const host = address ?? earlier?.host ?? privateAddress(networkInterfaces());
    if (!host) throw new Refusal("This computer is on no private network. Name its address with --address.");
    const tls =
      cert && key && ca ? { cert: resolve(cwd, cert), key: resolve(cwd, key), ca: resolve(cwd, ca) } : earlier?.tls;
    const broker = {
      host,
      port: port ?? earlier?.port ?? 4222,
      tls,
      passwords: earlier?.passwords ?? { hub: newPassword() },
    };
    // A hub would go on calling the old address.
    if (earlier && (earlier.host !== broker.host || earlier.port !== broker.port || earlier.tls !== tls))
      await endHub(app);
    await stopBroker(app);
    saveBroker(app, broker);
    return withFleet(context, async () => ({ address: host, port: broker.port, tls: tls !== undefined }));
  },
});

export const stopServer = defineAction({
  summary: "Stop that server. It keeps its messages, and starts again when it is needed",
  input: z.object({}),
  callers: LOCAL_ONLY,
  run: async (_input, { app }) => ({ stopped: await stopBroker(app) }),
});

export const invite = defineAction({
  summary: "Make new credentials for a node. On a server of your own, get the permissions to give it",
  input: z.object({ name }),
  callers: LOCAL_ONLY,
  unredacted: true,
  async run({ name }, context) {
    await withFleet(context, (fleet) => fleet.prepare(name));
    const isOwnServer = !(await currentConfiguration(context)).settings.nodes.url;
    return { name, url: isOwnServer ? await admitNode(context.app, name) : null, permissions: permissionsOf(name) };
  },
});

export const drain = defineAction({
  summary: "Have a node take no more runs, finish those that it has, and leave",
  input: z.object({ name }),
  callers: LOCAL_ONLY,
  run: ({ name }, context) =>
    withFleet(context, async (fleet) => {
      if (!(await fleet.nodes()).some((it) => it.name === name))
        throw new Refusal(`No node named ${name} is connected.`);
      await fleet.prepare(name);
      await fleet.link.send(toNode(name), randomUUID(), { type: "drain" });
      return { name };
    }),
});

export const join = defineAction({
  summary: "Work as a node in this process",
  input: z.object({
    url: text,
    name,
    slots: z._default(z.int("must be a number").check(z.positive("must be above 0")), 2),
    credentials: z.optional(text),
    ca: z.optional(text),
  }),
  callers: LOCAL_ONLY,
  async run(input, { app, signal, warn }) {
    await (await import("./node.js")).joinAsNode(app, { ...input, signal, tell: warn });
    return { name: input.name };
  },
});
