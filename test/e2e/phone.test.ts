import { createECDH, hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import ece from "http_ece";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { keyOfCode, newKeyPair, SecureChannel } from "../../src/channel/secure-channel.js";
import { createRelay, RELAY_LIMITS } from "../../src/relay/relay.js";
import { privateAddress } from "../../src/system/private-address.js";
import { openPage, PHONE } from "../support/browser.js";
import { selfSigned } from "../support/files.js";
import { say, write } from "../support/model/replies.js";
import { freePort } from "../support/ports.js";
import { createWorld } from "../support/world.js";

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Records all that passes. After the handshake it sends each frame altered, then as it was, then again. */
function meddler(target, record, server = createServer()) {
  server.on("request", async ({ url }, response) => {
    record.push(Buffer.from(url));
    const reply = await fetch(target + url).catch(() => Response.error());
    response
      .writeHead(reply.status || 502, { "content-type": reply.headers.get("content-type") ?? "" })
      .end(Buffer.from(await reply.arrayBuffer()));
  });
  new WebSocketServer({ server }).on("connection", (near, { url, headers }) => {
    const far = new WebSocket(target.replace("http", "ws") + url, {
      headers: { authorization: headers.authorization ?? "" },
    });
    let frames = 0;
    near.pause();
    far.on("open", () => near.resume());
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("error", () => undefined).on("close", () => to.close());
      from.on("message", (frame, binary) => {
        record.push(frame);
        const copies =
          ++frames > 3 && !/host|answer/.test(url)
            ? [frame.map((byte, at) => byte ^ (at === 3)), frame, frame]
            : [frame];
        for (const copy of copies) to.send(copy, { binary });
      });
    }
  });
  return listening(server);
}

async function waitingTask() {
  const world = await createWorld({ agents: [] });
  world.model.script(write("a.txt", "SECRET-CONTENT\n"), say("Wrote it."));
  await world.json("new", "SECRET-TITLE", "--mode", "ask", "--wait");
  await world.json("repo", "add", "--name", "app");
  await world.startHub();
  return world;
}

async function pairHere(world, ...options) {
  world.phonePort ??= await freePort();
  return world.json("pair", "--address", "127.0.0.1", "--port", world.phonePort, ...options);
}

const ROUTES = {
  async directly(world, record) {
    const { page, code } = await pairHere(world);
    return `${await meddler(page.slice(0, -1), record)}/#pair=${code}`;
  },
  async "through the relay"(world, record) {
    const [port, folder] = [await freePort(), join(world.folder, "app")];
    world.start(["relay", "--port", port]);
    await expect
      .poll(() =>
        fetch(`http://127.0.0.1:${port}`).then(
          ({ ok }) => ok,
          () => false,
        ),
      )
      .toBe(true);
    await world.json("relay", "--copy-app", folder);
    const types = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };
    const client = await listening(
      createServer(({ url }, response) =>
        response
          .writeHead(200, { "content-type": types[url.split(".")[1]] ?? "text/html" })
          .end(readFileSync(join(folder, url === "/" ? "index.html" : url))),
      ),
    );
    return (
      await world.json("pair", "--relay", await meddler(`http://127.0.0.1:${port}`, record), "--client", `${client}/`)
    ).link;
  },
};

test.for(Object.keys(ROUTES))(
  "a phone pairs and accepts %s, past a meddler that learns and changes nothing",
  async (route) => {
    const [world, record] = [await waitingTask(), []];
    const link = await ROUTES[route](world, record);
    const page = await openPage(link, PHONE, { expected: /WebSocket|502|net::ERR/ });
    await page.getByText("SECRET-TITLE").click();
    await page.sees("SECRET-CONTENT");
    await page.getByLabel("Mode").selectOption("full-access");
    await page.sees("refused to a remote device");
    await page.tab("notes");
    await page.getByLabel("New note").fill("SECRET-NOTE");
    await page.push("Add note");
    await page.push("Allow once");
    await page.getByRole("button", { name: "Accept" }).waitFor();

    await world.json("serve", "--stop");
    await page.sees(/cannot be reached. This view is \d+s old/);
    await page.sees("SECRET-NOTE");
    expect(await page.getByRole("button", { name: "Accept" }).isDisabled()).toBe(true);
    await page.inspect("offline");
    await world.startHub();
    await page.tab("changes");
    await page.push("Comment on line 1");
    await page.getByLabel("Comment on a.txt:1").fill("SECRET-COMMENT");
    await page.push("Add comment");
    await page.sees("Not sent yet");
    await page.getByLabel("Viewed", { exact: true }).check();
    await page.sees("1 of 1 file viewed");
    await page.accept();
    await page.sees("Accepted as");
    expect(await world.open()).toMatchObject({ mode: "ask", notes: [{ text: "SECRET-NOTE" }] });
    expect((await world.json("audit", 1)).at(-1).actor).toMatchObject({ kind: "remote", surface: "phone" });
    expect(Buffer.concat(record).toString("latin1")).not.toMatch(
      new RegExp(`SECRET|"type"|${/pair=([\w-]+)/.exec(link)[1]}`),
    );

    await world.json("devices", "revoke", (await world.json("devices"))[0].id);
    await page.sees("Pair this phone");
    expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain("SECRET");
    await page.inspect("pair");
    if (route === "directly") return;
    const { relay } = Object.fromEntries(new URLSearchParams(new URL(link).hash.slice(1)));
    const again = await world.json("pair", "--relay", relay, "--client", new URL("/", link).href);
    await page.getByLabel("Code").fill(again.code);
    await page.push("Pair");
    await page.getByRole("link", { name: "New task" }).waitFor();
  },
);

/** A phone without a browser. Resolves undefined if it is turned away. */
async function dial(page, credentials) {
  const socket = new WebSocket(`${page.replace("http", "ws")}channel`);
  const [channel, heard] = [new SecureChannel(credentials, (frame) => socket.send(frame), 1e8), []];
  onTestFinished(() => socket.terminate());
  socket
    .on("open", () => channel.open())
    .on("message", (frame) => {
      const message = channel.receive(frame);
      if (message) socket.emit(message.type, heard.push(message) && message);
      else channel.send({ type: "hello", name: "Test" });
    });
  const call = async (name, input, deadline) =>
    channel.send({ type: "call", number: 1, call: { name, input, repo: "app", deadline } }) ??
    (await once(socket, "answer"))[0].answer;
  return Promise.race([
    once(socket, "welcome").then(() => ({
      socket,
      call,
      known: { keys: credentials.keys, remoteKey: channel.remoteKey },
    })),
    once(socket, "close").then(() => undefined),
  ]);
}

const withCode = (code) => ({ keys: newKeyPair(), codeKey: keyOfCode(code) });

test("a code works once and expires, a wrong one does not use it up, and --replace and --off revoke", async () => {
  const world = await waitingTask();
  const { page, code } = await pairHere(world);
  expect((await fetch(`${page}api/tasks`)).status).toBe(404);
  expect(await dial(page, withCode("WRONG"))).toBeUndefined();
  const first = await dial(page, withCode(code.toLowerCase().replaceAll("-", " ")));
  expect(await dial(page, withCode(code))).toBeUndefined();
  const refusals = [
    ["trust", { digest: "" }],
    ["allow", { task: 1, always: true }],
    ["save-rule", { tool: "bash", decision: "allow" }],
    ["add-files", { task: 1, attachments: [join(world.repo, "README.md")] }],
    ["pair", {}],
  ];
  for (const [name, input] of refusals)
    expect(await first.call(name, input)).toMatchObject({
      error: expect.stringMatching(/person at th(e|is) computer/),
    });

  expect(await first.call("allow", { task: 1 }, Date.now() - 1)).toMatchObject({
    error: expect.stringMatching(/too late/),
  });
  expect((await world.open()).state).toBe("needs_you");

  const expired = await pairHere(world);
  world.withDatabase((db) =>
    db.exec(`UPDATE repo_data SET value = json_set(value, '$.offer.expiresAt', 1) WHERE topic = 'phone'`),
  );
  expect(await dial(page, withCode(expired.code))).toBeUndefined();
  const cutOff = once(first.socket, "close");
  const second = await dial(page, withCode((await pairHere(world, "--replace")).code));
  await cutOff;
  expect([await dial(page, first.known), await dial(page, second.known)]).toEqual([undefined, expect.anything()]);
  await world.json("pair", "--off");
  await expect
    .poll(() =>
      fetch(page).then(
        () => "open",
        () => "closed",
      ),
    )
    .toBe("closed");
  expect(await world.json("devices")).toEqual([]);
});

test("a subscribed phone gets an encrypted push, a refused one is named, and starting a task starts the hub", async () => {
  const [world, pushes] = [await waitingTask(), []];
  const endpoint = await listening(
    createServer(
      async (request, response) =>
        pushes.push({ ...request.headers, body: await buffer(request) }) &&
        response.writeHead(pushes.length === 1 ? 201 : 403).end("BadJwtToken"),
    ),
  );
  const { page, code } = await pairHere(world);
  const receiver = createECDH("prime256v1");
  const keys = { p256dh: receiver.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };
  await (await dial(page, withCode(code))).call("subscribe", { subscription: { endpoint, keys } });
  await world.json("serve", "--stop");
  await world.json("close", 1);
  await world.scripted("true");
  await expect
    .poll(() => pushes)
    .toMatchObject([{ authorization: expect.stringMatching(/^vapid t=/), "content-encoding": "aes128gcm" }]);
  expect(
    JSON.parse(ece.decrypt(pushes[0].body, { version: "aes128gcm", privateKey: receiver, authSecret: keys.auth })),
  ).toMatchObject({ title: "Task 2 is ready" });
  await world.scripted("true");
  await expect.poll(async () => (await world.baton("doctor")).stdout).toContain("not delivered: HTTP 403 BadJwtToken");
});

test("Safari on an iPhone, which has no notifications in a tab, is pointed to the Home Screen", async () => {
  const world = await createWorld({ agents: [] });
  const page = await openPage((await world.startHub()).url, PHONE, { userAgent: "Mozilla/5.0 (iPhone)" });
  await page.sees("Notify me");
  await page.addInitScript("delete globalThis.Notification");
  await page.reload();
  await page.sees("add this page to your Home Screen");
  await page.inspect("iphone");
});

test("over HTTPS the app opens again while the computer is away, and wipes itself if it was revoked meanwhile", async () => {
  const world = await waitingTask();
  const { cert, key } = selfSigned();
  const offer = await pairHere(world, "--cert", cert, "--key", key);
  const page = await openPage(offer.page, PHONE, { expected: /WebSocket|net::ERR/ });
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => undefined));
  await page.getByLabel("A name for this device").fill("Work phone");
  await page.getByLabel("Code").fill(offer.code);
  await page.push("Pair");
  await page.sees("SECRET-TITLE");
  await world.json("serve", "--stop");
  await page.reload();
  await page.sees("cannot be reached");
  expect(await page.locator("body").innerText()).toContain("SECRET-TITLE");

  await page.goto("about:blank");
  const [device] = await world.json("devices");
  expect(device.name).toBe("Work phone");
  await world.json("devices", "revoke", device.id);
  await world.startHub();
  await page.goto(offer.page);
  await page.sees("Pair this phone");
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain("SECRET");

  await world.json("serve", "--stop");
  await page.getByLabel("Code").fill(offer.code);
  await page.push("Pair");
  await page.sees("Is it awake, and on this network?");
});

test("behind an HTTPS proxy, a 502 leaves the last view and the draft, and a sleeping computer runs nothing late", async () => {
  const world = await waitingTask();
  const { page: target, code } = await pairHere(world);
  const { cert, key } = selfSigned();
  const secure = createSecureServer({ cert: readFileSync(cert), key: readFileSync(key) });
  const proxy = (await meddler(target.slice(0, -1), [], secure)).replace("http", "https");
  const page = await openPage(`${proxy}/#pair=${code}`, PHONE, { expected: /WebSocket|502|net::ERR/ });
  await page.getByText("SECRET-TITLE").click();
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => undefined));
  await page.reload();
  await page.getByLabel("Message the agent").fill("Half a thought");
  await expect.poll(() => page.getByRole("button", { name: "Allow once" }).isEnabled()).toBe(true);

  const { pid } = await (await fetch(`${(await world.startHub()).origin}/health`)).json();
  process.kill(pid, "SIGSTOP");
  try {
    await page.push("Allow once");
    await page.getByText("It will not start later").waitFor({ timeout: 90_000 });
  } finally {
    process.kill(pid, "SIGCONT");
  }
  await expect.poll(() => page.getByRole("button", { name: "Allow once" }).isEnabled()).toBe(true);
  expect((await world.open()).state).toBe("needs_you");

  await world.json("serve", "--stop");
  await page.sees(/This view is \d+s old/);
  await page.clock.setFixedTime(Date.now() + 3 * 3_600_000);
  await page.reload();
  await page.sees("This view is 3h");
  await page.sees("SECRET-CONTENT");
  expect(await page.getByLabel("Message the agent").inputValue()).toBe("Half a thought");
  await page.getByText("‹ Inbox").click();
  await page.getByLabel("Search").fill("secret");
  await page.sees("Search needs a connection");
});

test("a listener whose port was taken tries again, and a failed pairing names its cause", async () => {
  const world = await waitingTask();
  const offer = await pairHere(world);
  const page = await openPage(offer.page, PHONE, { expected: /WebSocket|net::ERR/ });
  await page.getByLabel("Code").fill("WRONG");
  await page.push("Pair");
  await page.sees("did not take that code");
  await world.json("serve", "--stop");
  const squatter = createServer().listen(world.phonePort, "127.0.0.1");
  await world.startHub();
  await expect.poll(async () => (await world.baton("doctor")).stdout).toContain("EADDRINUSE");
  squatter.close();
  await expect.poll(() => fetch(offer.page).then(({ ok }) => ok)).toBe(true);
});

test("the relay limits rooms and frames, and only the secret's holder hosts a room", async () => {
  const url = (await listening(createRelay({ ...RELAY_LIMITS, phonesPerRoom: 1 }))).replace("http", "ws");
  const open = (path, secret) => new WebSocket(`${url}/${path}`, { headers: { authorization: `Bearer ${secret}` } });
  const room = hash("sha256", "secret");
  await once(open("host", room), "open");
  expect((await once(open(`join?room=${room}`), "close"))[0]).toBe(1013);
  const host = open("host", "secret");
  await once(host, "open");
  const phone = open(`join?room=${room}`);
  await once(open(`answer?ticket=${(await once(host, "message"))[0]}`), "open");
  expect((await once(open(`join?room=${room}`), "close"))[0]).toBe(1013);
  phone.send(Buffer.alloc(70_000));
  expect((await once(phone, "close"))[0]).toBe(1009);
});

test("the home network's address is the one found", () => {
  const interfaces = {
    lo: [{ address: "127.0.0.1" }],
    docker0: [{ address: "172.17.0.1" }],
    eth0: [{ address: "203.0.113.5" }],
  };
  expect([privateAddress(interfaces), privateAddress({ ...interfaces, wlan0: [{ address: "192.168.1.7" }] })]).toEqual([
    undefined,
    "192.168.1.7",
  ]);
});
