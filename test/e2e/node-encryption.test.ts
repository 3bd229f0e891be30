import { once } from "node:events";
import { connect as connectSocket, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { addressOf, encryptsByDefault, isWildcard } from "../../src/features/nodes/broker.js";
import { connectToBroker } from "../../src/features/nodes/connection.js";
import { createApp } from "../support/app.js";
import { freePort } from "../support/ports.js";

test.for([
  ["192.168.1.7", undefined, true],
  ["0.0.0.0", undefined, true],
  ["::", undefined, true],
  ["home.example", undefined, true],
  ["127.0.0.1.example", undefined, true],
  ["127.0.0.1", undefined, false],
  ["127.8.9.1", undefined, false],
  ["[::1]", undefined, false],
  ["LocalHost", undefined, false],
  ["192.168.1.7", { host: "127.0.0.1" }, true],
  ["192.168.1.8", { host: "192.168.1.7" }, false],
  ["192.168.1.8", { host: "192.168.1.7", selfSigned: {} }, true],
])("a server on %s, after %j, is encrypted by default: %s", ([host, earlier, expected]) => {
  expect(encryptsByDefault(host, earlier)).toBe(expected);
});

test("an address that no other computer can dial is known", () => {
  const hosts = ["0.0.0.0", "::", "[::]", "::1", "10.0.0.0", "home.example"];
  expect(hosts.filter(isWildcard)).toEqual(["0.0.0.0", "::", "[::]"]);
});

async function withServer(options) {
  const [app, port] = [await createApp(), await freePort()];
  onTestFinished(() => app.call("stop-node-server"));
  const server = await app.call("start-node-server", { address: "127.0.0.1", port, ...options });
  const { url } = await app.call("invite-node", { name: "big" });
  return { ...app, server, url };
}

const join = async (url) => (await connectToBroker({ url }, "big")).close();

test("a node trusts only the certificate in its invitation, and never falls back to the clear", async () => {
  const [home, other] = [await withServer({ tls: true }), await withServer({ tls: true })];
  expect(home.server.tls).toBe(true);
  await join(home.url);
  const socket = connectSocket(home.server.port, "127.0.0.1");
  expect(String(await once(socket, "data"))).toContain('"tls_required":true');
  socket.destroy();

  const withCertificate = (path) => home.url.replace(/\/[^/]+$/, path);
  await expect(join(withCertificate(new URL(other.url).pathname))).rejects.toThrow("is not trusted");
  await expect(join(withCertificate(""))).rejects.toThrow("is not trusted");
  await expect(join(home.url.slice(0, -20))).rejects.toThrow("Copy the whole line");

  expect(await home.call("start-node-server")).toEqual(home.server);
  await join(home.url);
  expect(await home.call("start-node-server", { plain: true })).toMatchObject({ tls: false });
  expect(home.warnings).toEqual(["The address has changed. Invite each node again."]);
  await expect(join(home.url)).rejects.toThrow(/cannot be reached.*tls/i);
});

test("a server that was set up without TLS keeps its nodes until --tls is asked for", async () => {
  const home = await withServer({});
  expect(await home.call("start-node-server")).toMatchObject({ tls: false });
  await join(home.url);
  expect(await home.refusal("start-node-server", { tls: true }, { env: { PATH: "/none" } })).toContain(
    "Install openssl",
  );
  await join(home.url);
  expect(await home.call("start-node-server", { tls: true })).toMatchObject({ tls: true });
  await expect(join(home.url)).rejects.toThrow("Use the address from a new baton node invite");
});

test("settings that no server could start with are refused, and the one that runs keeps its nodes", async () => {
  const home = await withServer({ tls: true });
  const other = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => other.close());
  await once(other, "listening");
  for (const [input, message] of [
    // Without an interface's name, a link-local address can't be listened on anywhere.
    [{ address: "fe80::1" }, "Name an address of this computer"],
    [{ port: other.address().port }, "is held by another program"],
    [{ cert: "missing.pem", key: "missing.key" }, "missing.pem"],
  ]) {
    expect(await home.refusal("start-node-server", input)).toContain(message);
    await join(home.url);
  }
  expect(home.warnings).toEqual([]);
  await home.call("start-node-server", { port: await freePort() });
  expect(home.warnings).toEqual(["The address has changed. Invite each node again."]);
});

test("an IPv6 address is put in brackets", () => {
  const { url } = addressOf({ host: "::1", port: 4222, passwords: { big: "p" } }, "big");
  expect(url).toBe("nats://big:p@[::1]:4222");
});
