import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished } from "vitest";
import { ProcessFamily } from "../../src/system/process-family.js";
import { freePort } from "./ports.js";
import { createWorld } from "./world.js";

const asWindowsSavesIt = (text) => `\ufeff${text.trim().replaceAll("\n", "\r\n")}`;

/** A home with no agent or key of its own, its hub, and its own NATS server unless it is given a cluster. */
export async function createHome({ host = {}, graceSeconds = 60, settings, files, server = [], cluster } = {}) {
  const { address = "127.0.0.1", cli } = host;
  const nodes = { graceSeconds, ...(cluster && { url: cluster.url, credentials: await cluster.addUser("hub") }) };
  const home = await createWorld({ agents: [], files, cli, settings: { nodes, ...settings } });
  Object.assign(home.env, { ANTHROPIC_API_KEY: "", OLLAMA_HOST: "" });
  const stored = (query) => home.withDatabase((db) => JSON.parse(db.prepare(query).pluck().get()));
  const broker = () => stored("SELECT value FROM repo_data WHERE topic = 'broker'");
  if (!cluster) await home.json("node", "server", "--address", address, "--port", await freePort(), ...server);
  onTestFinished(async () => {
    await new ProcessFamily([home.hub().process]).end();
    if (!cluster) await new ProcessFamily([broker().process]).end();
  });
  await home.startHub();

  /** A machine with its own home folder and model. */
  async function addNode(name, { agents = [], host = {}, options = [], prepare = () => undefined } = {}) {
    const node = await createWorld({ agents, cli: host.cli });
    const invitation = await home.json("node", "invite", name);
    const url = cluster?.url ?? invitation.url;
    const signIn = cluster
      ? ["--credentials", await cluster.addUser(name, invitation.permissions, asWindowsSavesIt)]
      : [];
    prepare(node);
    const owners = () => {
      const db = new Sqlite(join(node.env.BATON_HOME, "nodes", name, "private/baton.db"));
      const rows = db.prepare("SELECT owner FROM claims").pluck().all();
      db.close();
      return rows.map((it) => JSON.parse(it));
    };
    node.join = async () => {
      node.running = node.baton("node", "join", url, "--name", name, ...signIn, ...options);
      node.said = "";
      node.running.child.stderr.on("data", (it) => {
        node.said += it;
      });
      await expect.poll(() => node.said).toContain("has joined");
    };
    node.kill = () => {
      for (const { pid } of [node.running.child, ...owners()]) process.kill(pid, "SIGKILL");
    };
    await node.join();
    onTestFinished(async () => {
      node.running.child.kill("SIGKILL");
      await new ProcessFamily(owners()).end();
    });
    return Object.assign(node, { url, owners });
  }
  /** The task as it is stored. Asking `baton` would start the hub. */
  const peek = (id = 1) => stored(`SELECT document FROM tasks WHERE id = ${id}`);
  return Object.assign(home, { addNode, broker, peek });
}
