import { UsageError } from "../../../core/errors.js";
import { invoke } from "../../../features/registry.js";
import { columns, plain } from "../../text/text.js";
import type { CliCommand, Options } from "../command.js";
import { numberArgument, type Session, textArgument } from "../session.js";

const VERBS: Record<string, (session: Session, word: string | undefined, options: Options) => Promise<void>> = {
  list: async (session) =>
    session.show(
      await session.invoke("nodes", {}),
      (nodes) =>
        columns(
          nodes.map(({ name, state, free, slots, version, agents, problem }) => [
            name,
            state,
            `${free} of ${slots} free`,
            version,
            problem ?? agents.join(", "),
          ]),
        ) || "No node is connected.",
    ),

  async server(session, _word, options) {
    if (options.stop)
      return session.show(await session.invoke("stop-node-server", {}), ({ stopped }) =>
        stopped ? "The server has stopped." : "It was not running.",
      );
    const server = await session.invoke("start-node-server", {
      ...options,
      port: numberArgument(options.port),
    });
    session.show(server, ({ address, port }) => `The server is on ${address}:${port}. Next: baton node invite NAME`);
    if (!server.tls)
      session.say(() => "Without --cert and --key, your code and its passwords cross the network in the clear.");
  },

  invite: async (session, word, options) =>
    session.show(await session.invoke("invite-node", { name: word ?? options.name }), ({ name, url, permissions }) =>
      url
        ? `On that machine, run:\nbaton node join ${url} --name ${name}`
        : `Give its user on your server these permissions:\n${JSON.stringify(permissions, null, 2)}`,
    ),

  drain: async (session, word, options) =>
    session.show(
      await session.invoke("drain-node", { name: word ?? options.name }),
      ({ name }) => `${name} takes no more runs, and leaves when it has finished.`,
    ),

  async join(session, url, options) {
    const input = {
      ...options,
      name: options.name,
      url: (await textArgument(url))?.trim(),
      slots: numberArgument(options.slots),
    };
    session.catchInterrupts();
    const context = { ...session.context, warn: (news: string) => session.say(() => plain(news)) };
    session.show(await invoke("join-as-node", input, context), ({ name }) => `${name} has left.`);
  },
};

export const nodeCommand: CliCommand = {
  usage: "node [verb] [name-or-url]",
  summary: "Run tasks on other machines: server, invite NAME, join URL, list or drain NAME",
  example: "baton node join nats://big:PASSWORD@192.168.1.7:4222 --name big --slots 4",
  options: [
    ["--name <name>", "join: this node's name"],
    ["--slots <n>", "join: how many runs at once; 2 by default"],
    ["--credentials <file>", "join: a .creds file"],
    ["--ca <file>", "join, server: the certificate that signed the server's"],
    ["--address <host>", "server: listen here; the private network's address by default"],
    ["--port <n>", "server: 4222 by default"],
    ["--cert <file>", "server: use TLS with this certificate"],
    ["--key <file>", "server: and this key"],
    ["--stop", "server: stop it"],
  ],
  run(session, [verb = "list", word], options) {
    const act = Object.hasOwn(VERBS, verb) && VERBS[verb];
    if (!act) throw new UsageError(`After node comes one of: ${Object.keys(VERBS).join(", ")}.`);
    return act(session, word, options);
  },
};
