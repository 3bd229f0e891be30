import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as jwt from "@nats-io/jwt";
import { expect, onTestFinished } from "vitest";
import { freePort } from "./ports.js";
import { scratchFolder } from "./scratch.js";

const UNLIMITED = Object.fromEntries(
  ["subs", "data", "payload", "conn", "mem_storage", "disk_storage", "streams", "consumer"].map((it) => [it, -1]),
);

/** Three servers as an operator would run them: one cluster, whose users are signed by an account's key. */
export async function startCluster() {
  const folder = scratchFolder();
  const [operator, system, account] = [jwt.createOperator(), jwt.createAccount(), jwt.createAccount()];
  const trust = {
    operator: await jwt.encodeOperator("operator", operator),
    system_account: system.getPublicKey(),
    resolver: "MEMORY",
    resolver_preload: {
      [system.getPublicKey()]: await jwt.encodeAccount("system", system, {}, { signer: operator }),
      [account.getPublicKey()]: await jwt.encodeAccount("baton", account, { limits: UNLIMITED }, { signer: operator }),
    },
  };
  const members = [];
  for (const name of ["a", "b", "c"]) members.push({ name, port: await freePort(), route: await freePort() });
  const routes = members.map(({ route }) => `nats://127.0.0.1:${route}`);
  let log = "";
  const servers = members.map(({ name, port, route }) => {
    const file = join(folder, `${name}.conf`);
    const cluster = { name: "three", listen: `127.0.0.1:${route}`, routes };
    const own = { server_name: name, listen: `127.0.0.1:${port}`, jetstream: { store_dir: join(folder, name) } };
    writeFileSync(file, JSON.stringify({ ...trust, ...own, cluster }, null, 2));
    const server = spawn("nats-server", ["--config", file], { env: { PATH: `${process.env.PATH}:/usr/sbin` } });
    server.stderr.on("data", (it) => {
      log += it;
    });
    const closed = once(server, "close");
    const kill = () => server.kill("SIGKILL") && closed;
    onTestFinished(kill);
    return { name, kill };
  });
  await expect.poll(() => log).toMatch(/metadata leader/);

  /** Returns the path of its .creds file. */
  async function addUser(name, { publish = [], subscribe = [] } = {}, save = (text) => text) {
    const [key, file] = [jwt.createUser(), join(folder, `${name}.creds`)];
    const token = await jwt.encodeUser(name, key, account, { pub: { allow: publish }, sub: { allow: subscribe } });
    writeFileSync(file, save(Buffer.from(jwt.fmtCreds(token, key)).toString()));
    return file;
  }
  return { url: members.map(({ port }) => `nats://127.0.0.1:${port}`).join(","), servers, addUser };
}
