import { randomUUID } from "node:crypto";
import { networkInterfaces } from "node:os";
import * as z from "zod/mini";
import { knownAgents } from "../../agents/registry.js";
import { Refusal } from "../../core/errors.js";
import type { Participant } from "../../core/participant.js";
import { type ActionContext, defineAction, LOCAL_ONLY, PEOPLE } from "../../engine/actions/action.js";
import { currentConfiguration } from "../../engine/actions/current-project.js";
import { flag, optionalText, positiveInt, text, toggle } from "../../engine/actions/fields.js";
import { boolean, number, string, stringOrNull, strings } from "../../engine/actions/outputs.js";
import { parseParticipant } from "../../engine/run/routing.js";
import { privateAddress } from "../../system/private-address.js";
import { columns } from "../../text/format.js";
import { endHub, port } from "../hub/actions.js";
import {
  addressOf,
  admitNode,
  chooseEncryption,
  isWildcard,
  newPassword,
  ownBroker,
  requireStartable,
  saveBroker,
  staysOnThisMachine,
  stopBroker,
} from "./broker.js";
import { retryOnReload } from "./connection.js";
import { Fleet, nodesFor, versionMismatch } from "./fleet.js";
import { NODE_NAME, permissionsOf, toNode } from "./protocol.js";

const name = flag(
  "--name <name>",
  "the node's name",
  z.string().check(z.regex(NODE_NAME, "must be small letters, digits and dashes, and not auto, local or hub")),
);
const ca = flag("--ca <file>", "join, server: the certificate that signed the server's", optionalText);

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
  name: "nodes",
  summary: "List the nodes, with their agents and free slots",
  input: z.object({}),
  output: z.array(
    z.object({
      name: string,
      state: string,
      version: string,
      platform: z.optional(string),
      slots: number,
      free: number,
      agents: strings,
      problem: stringOrNull,
    }),
  ),
  access: PEOPLE,
  command: {
    usage: ["node", "node list"],
    help: {
      group: "Other tools and machines",
      example: "baton node invite big",
      summary: "Run tasks on other machines: server, invite NAME, join URL, list or drain NAME",
    },
  },
  readOnly: true,
  async run(_input, context) {
    return (await withFleet(context, (fleet) => fleet.nodes())).map((node) => {
      const { instance: _, revision: _revision, ...shown } = node;
      return { ...shown, problem: versionMismatch(node) };
    });
  },
  text: (nodes) =>
    columns(
      nodes.map(({ name, state, free, slots, version, agents, problem }) => [
        name,
        state,
        `${free} of ${slots} free`,
        version,
        problem ?? agents.join(", "),
      ]),
    ) || "No node is connected.",
});

export const startServer = defineAction({
  name: "start-node-server",
  summary: "Start a NATS server for the nodes, in the background",
  input: z.object({
    address: flag("--address <host>", "server: listen here; the private network's address by default", optionalText),
    port: flag("--port <n>", "server: 4222 by default", port),
    cert: flag("--cert <file>", "server: use TLS with this certificate", optionalText),
    key: flag("--key <file>", "server: the certificate's private key", optionalText),
    ca,
    tls: flag("--tls", "server: encrypt with a certificate that Baton makes; the default off loopback", toggle),
    plain: flag("--plain", "server: do not encrypt", toggle),
  }),
  output: z.object({ address: string, port: number, tls: boolean }),
  access: LOCAL_ONLY,
  command: { usage: "node server" },
  needsOwnProcess: true,
  async run(input, context) {
    const { app } = context;
    if ((await currentConfiguration(context)).settings.nodes.url)
      throw new Refusal("nodes.url names a server already.");
    const earlier = ownBroker(app);
    const host = input.address ?? earlier?.host ?? privateAddress(networkInterfaces());
    if (!host) throw new Refusal("This computer is on no private network. Name its address with --address.");
    const { tls, selfSigned } = await chooseEncryption(context, input, host, earlier);
    const port = input.port ?? earlier?.port ?? 4222;
    const broker = { host, port, tls, selfSigned, passwords: earlier?.passwords ?? { hub: newPassword() } };
    await requireStartable(broker, earlier);
    // A hub would go on calling the old address.
    if (earlier && (addressOf(earlier, "hub").url !== addressOf(broker, "hub").url || earlier.tls !== tls))
      await endHub(app);
    await stopBroker(app);
    saveBroker(app, broker);
    const isEncrypted = Boolean(tls ?? selfSigned);
    if (!isEncrypted && !staysOnThisMachine(host))
      context.warn("Your code and the nodes' passwords cross the network in the clear. To encrypt them, add --tls.");
    if (isWildcard(host))
      context.warn(
        `Other computers can't reach ${host}. In each invitation, put this computer's own address in its place.`,
      );
    const hasMoved = earlier?.host !== host || earlier.port !== port;
    if (earlier && (hasMoved || earlier.selfSigned !== selfSigned))
      context.warn("The address has changed. Invite each node again.");
    return withFleet(context, async () => ({ address: host, port, tls: isEncrypted }));
  },
  text: ({ address, port, tls }) =>
    `The server is on ${address}:${port}${tls ? ", with TLS" : ""}. Next: baton node invite NAME`,
});

export const stopServer = defineAction({
  name: "stop-node-server",
  summary: "Stop the NATS server. It keeps its messages, and starts again when it is needed",
  input: z.object({}),
  output: z.object({ stopped: boolean }),
  access: LOCAL_ONLY,
  command: { usage: "node server --stop" },
  run: async (_input, { app }) => ({ stopped: await stopBroker(app) }),
  text: ({ stopped }) => (stopped ? "The server has stopped." : "It was not running."),
});

export const invite = defineAction({
  name: "invite-node",
  summary: "Make new credentials for a node. On a server of your own, get the permissions to give it",
  input: z.object({ name }),
  output: z.object({
    name: string,
    url: stringOrNull,
    permissions: z.object({ publish: strings, subscribe: strings }),
  }),
  access: LOCAL_ONLY,
  command: { usage: "node invite [name]" },
  unredacted: true,
  async run({ name }, context) {
    await withFleet(context, (fleet) => fleet.prepare(name));
    const isOwnServer = !(await currentConfiguration(context)).settings.nodes.url;
    return { name, url: isOwnServer ? await admitNode(context.app, name) : null, permissions: permissionsOf(name) };
  },
  text: ({ name, url, permissions }) =>
    url
      ? `On that machine, run:\nbaton node join ${url} --name ${name}`
      : `Give its user on your server these permissions:\n${JSON.stringify(permissions, null, 2)}`,
});

export const drain = defineAction({
  name: "drain-node",
  summary: "Have a node take no more runs, finish those that it has, and leave",
  input: z.object({ name }),
  output: z.object({ name: string }),
  access: LOCAL_ONLY,
  command: { usage: "node drain [name]" },
  run: ({ name }, context) =>
    withFleet(context, async (fleet) => {
      if (!(await fleet.nodes()).some((it) => it.name === name))
        throw new Refusal(`No node named ${name} is connected.`);
      await fleet.prepare(name);
      await fleet.link.send(toNode(name), randomUUID(), { type: "drain" });
      return { name };
    }),
  text: ({ name }) => `${name} takes no more runs, and leaves when it has finished.`,
});

export const join = defineAction({
  name: "join-as-node",
  summary: "Make this machine a node, in the foreground",
  input: z.object({
    url: text.check(z.trim()),
    name,
    slots: flag("--slots <n>", "join: how many runs at once; 2 by default", z._default(positiveInt, 2)),
    credentials: flag("--credentials <file>", "join: a .creds file", optionalText),
    ca,
  }),
  output: z.object({ name: string }),
  access: LOCAL_ONLY,
  command: { usage: "node join [url|-]", interruptible: true },
  needsOwnProcess: true,
  async run(input, { app, signal, warn }) {
    await (await import("./node.js")).joinAsNode(app, { ...input, signal, tell: warn });
    return { name: input.name };
  },
  text: ({ name }) => `${name} has left.`,
});
