import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { BOT_TOKEN, startTelegram } from "../support/telegram.js";

test("agents, providers and doctor say what is ready", async () => {
  const { call } = await createApp();
  expect((await call("agents")).filter(({ available }) => available).map(({ id }) => id)).toEqual(["alpha", "builtin"]);
  await call("set-cost-limit", { provider: "anthropic", dollars: 5 });
  const fallback = await call("set-fallback", { models: ["anthropic"] });
  expect(await call("providers")).toMatchObject({
    fallback,
    providers: expect.arrayContaining([expect.objectContaining({ id: "anthropic", limitUsd: 5 })]),
  });
  expect((await call("doctor")).findings).toContainEqual({
    topic: "codex",
    status: "warning",
    text: expect.stringContaining("npm install"),
  });
});

test.for([
  ["quoted", "name: \"deploy\"\ndescription: 'Ship it: now'", "Ship it: now"],
  ["folded", "Name: deploy\ndescription: >-\n  Ship\n  it\nother: 1", "Ship it"],
  ["with a comment", "name: deploy # short\ndescription: Ship it", "Ship it"],
  ["with a bare colon", "name: deploy\ndescription: Use when: shipping", "Use when: shipping"],
])("a skill's front matter is read when it is %s", async ([, head, description]) => {
  const skill = `\ufeff---\n${head}\n---\nSteps`.replaceAll("\n", "\r\n");
  const { call } = await createApp({ files: { ".baton/skills/a.md": skill } });
  expect(await call("skills")).toMatchObject([{ name: "deploy", description, enabled: true }]);
});

test("skills and MCP servers are switched off for a repository, and hooks are listed", async () => {
  const settings = { mcpServers: { docs: { command: "false" } }, hooks: { "session-start": ["true"] } };
  const { call } = await createApp({ settings, files: { ".baton/skills/a.md": "Steps" } });
  await call("switch-skill", { name: "a", enabled: false });
  await call("switch-server", { name: "docs", enabled: false });
  expect([await call("skills"), await call("mcp-servers")]).toMatchObject([
    [{ enabled: false }],
    [{ name: "docs", enabled: false }],
  ]);
  expect(await call("hooks")).toEqual([{ event: "session-start", command: "true" }]);
});

test("with no hub, phone, bot or node, their actions say so", async () => {
  const { call, refusal, read, env } = await createApp();
  expect([await call("stop-hub"), await call("stop-node-server"), await call("unpair"), await call("devices")]).toEqual(
    [{ stopped: false }, { stopped: false }, { revoked: 0 }, []],
  );
  expect(await refusal("nodes")).toContain("baton node server");
  expect(await refusal("devices", { revoke: "abc" })).toContain("No device");
  expect(await refusal("check-bot", { token: "nonsense" })).toContain("@BotFather");
  expect(await refusal("invite-node", { name: "auto" })).toContain("not auto");
  expect(read((await call("install-service", { port: 4300 })).path, "/")).toContain(env.BATON_HOME);
});

test("Telegram is asked whose token it is", async () => {
  const { apiRoot } = await startTelegram();
  const { call, refusal } = await createApp({ settings: { telegram: { apiRoot } } });
  expect((await call("check-bot", { token: BOT_TOKEN })).username).toMatch(/bot$/);
  expect(await refusal("check-bot", { token: "1:other" })).toContain("did not accept the token");
});
