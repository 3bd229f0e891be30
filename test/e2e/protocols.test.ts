import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { expect, onTestFinished, test } from "vitest";
import { CATALOG } from "../../src/features/catalog.js";
import { pinnedProgram, ROOT } from "../support/environment.js";
import { writeFiles } from "../support/files.js";
import { hang, say, tool, write } from "../support/model/replies.js";
import { CLI, createWorld, present } from "../support/world.js";

test("Claude Code starts, notes and waits for a task through baton mcp, and can do no more", async () => {
  const world = await createWorld();
  world.scriptAgent("echo a > a.txt; echo Made it");
  const call = (name, input) => tool(`mcp__baton__${name}`, input);
  world.model.script(
    call("create_task", { request: "Loose", agent: "script", mode: "full-access" }),
    call("create_task", { request: "Make a", agent: "script" }),
    call("add_note", { task: 1, note: "Be brief" }),
    call("wait_for_task", { task: 1 }),
    say("Delegated."),
  );
  const servers = JSON.stringify({ mcpServers: { baton: { command: CLI, args: ["mcp"] } } });
  await world.start(["-p", "Delegate", `--mcp-config=${servers}`, "--allowed-tools=mcp__baton"], {
    program: pinnedProgram("claude"),
  });
  expect(world.toolResults()).toMatchObject([
    expect.stringContaining("looser mode"),
    expect.anything(),
    expect.anything(),
    expect.stringContaining("Made it"),
  ]);
  expect(await world.json("list")).toMatchObject([{ state: "ready", notes: [{ fromAgent: true }] }]);
  expect(
    JSON.stringify(world.model.requests[0].body)
      .match(/(?<=mcp__baton__)\w+/g)
      .sort(),
  ).toEqual(CATALOG.flatMap(({ tool }) => tool ?? []).sort());
});

test("acpx drives baton acp through a permission, both ways", async () => {
  const world = await createWorld({ agents: [] });
  const acpx = (stance) =>
    world.start(["--agent", `${CLI} acp`, stance, "--format", "json", "exec", "Write it"], {
      program: pinnedProgram("acpx"),
    });
  world.model.script(write("no.txt", "n"), say("Refused."), write("yes.txt", "y"), say("Wrote it."));
  await acpx("--deny-all");
  const { stdout, code } = await acpx("--approve-all");
  expect([code, present(world.repo, "no.txt", "yes.txt")]).toEqual([0, ["yes.txt"]]);
  expect(stdout).toMatch(/"tool_call"[\s\S]*request_permission[\s\S]*agent_message_chunk[\s\S]*end_turn/);
});

test("an editor cancels a turn, then loads the session in a new process and goes on", async () => {
  const world = await createWorld({ agents: [] });
  world.model.script(say("One."), hang(), say("Three."));
  let heard = "";
  async function open() {
    const child = spawn(CLI, ["acp"], { env: world.env });
    onTestFinished(() => void child.kill());
    const { agent } = client({ name: "editor" })
      .onNotification("session/update", ({ params }) => {
        heard += params.update.content?.text ?? "";
      })
      .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
    await agent.request("initialize", { protocolVersion: 1, clientCapabilities: {} });
    return agent;
  }
  const [first, place] = [await open(), { cwd: world.repo, mcpServers: [] }];
  const { sessionId, modes } = await first.request("session/new", place);
  const prompt = (agent, text) => agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  await first.request("session/set_mode", { sessionId, modeId: "observe" });
  await prompt(first, "First");
  const hanging = prompt(first, "Second");
  await expect.poll(() => world.model.requests.length).toBe(2);
  await first.notify("session/cancel", { sessionId });
  expect([modes.currentModeId, await hanging, await world.open()]).toMatchObject([
    "ask",
    { stopReason: "cancelled" },
    { mode: "observe", failure: { kind: "stopped" } },
  ]);
  heard = "";
  const second = await open();
  await second.request("session/load", { ...place, sessionId });
  await prompt(second, "Third");
  await expect.poll(() => heard).toBe("FirstOne.\n\nSecondThree.\n\n");
});

test("a typed script drives a task through the library", async () => {
  const world = await createWorld({ agents: [] });
  world.scriptAgent("echo a > a.txt");
  await world.json("repo", "add", "--name", "app");
  await world.startHub();
  const cwd = join(world.folder, "script");
  mkdirSync(join(cwd, "node_modules"), { recursive: true });
  symlinkSync(ROOT, join(cwd, "node_modules/baton-agents"));
  writeFiles(cwd, {
    "use.mts": `import { connect } from "baton-agents";
      const baton = await connect();
      const { id } = await baton.call("new", { request: "Go", agent: "script" }, { repo: "app" });
      for await (const { type } of baton.events({ after: 0 })) if (type === "slot.released") break;
      // @ts-expect-error
      const refused = await baton.call("note", { task: id }).catch((error) => error.status);
      console.log((await baton.call("accept", { task: id })).ending?.how, refused);`,
  });
  execFileSync(
    join(ROOT, "node_modules/.bin/tsc"),
    ["--module", "nodenext", "--target", "es2022", "--strict", "use.mts"],
    { cwd, stdio: "inherit" },
  );
  expect((await world.start(["use.mjs"], { program: "node", cwd })).stdout).toBe("accepted 400\n");
});
