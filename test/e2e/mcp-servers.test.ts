// biome-ignore-all lint/suspicious/noTemplateCurlyInString: that is how a server's entry names a variable
import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { pinnedProgram } from "../support/environment.js";
import { writeFiles } from "../support/files.js";
import { startGuardedServer } from "../support/mcp-oauth.js";
import { say, tool } from "../support/model/replies.js";
import { freePort } from "../support/ports.js";
import { createWorld } from "../support/world.js";

const problems = async (world) => (await world.json("servers")).map(({ problem }) => problem);

test("a person signs in once, runs refresh the token, and a sign-in that has ended is named", async () => {
  const { url, access, refresh } = await startGuardedServer();
  const settings = { mcpServers: { wiki: { url } }, permissions: { "mcp_wiki_*": "allow" } };
  const world = await createWorld({ agents: [], settings });
  const needsSignIn = [expect.stringContaining("Run: baton servers login wiki")];
  expect(await problems(world)).toEqual(needsSignIn);
  const BROWSER = world.program("browser", `node -e 'fetch(process.argv[1])' "$1"`);
  expect((await world.start(["servers", "login", "wiki"], { env: { BROWSER } })).stdout).toBe("Signed in to wiki.\n");

  const afterExpiry = () => [access.clear(), tool("mcp_wiki_whoami", {})][1];
  world.model.script(tool("mcp_wiki_whoami", {}), afterExpiry, say("Done."));
  await world.json("new", "Go", "--wait");
  expect(world.toolResults()).toEqual(["a1", "a2"]);
  access.clear();
  expect(await problems(world)).toEqual([null]);
  access.clear();
  refresh.clear();
  expect(await problems(world)).toEqual(needsSignIn);
});

test("a server that speaks only SSE works, whether its entry says so or not", async () => {
  const [world, PORT] = [await createWorld({ agents: [] }), await freePort()];
  const server = spawn(pinnedProgram("mcp-server-everything"), ["sse"], { env: { PATH: world.env.PATH, PORT } });
  onTestFinished(() => void server.kill());
  await once(server.stderr, "data");
  const url = `http://127.0.0.1:\${PORT:-${PORT}}/sse`;
  world.settings({ mcpServers: { said: { type: "sse", url }, found: { url } } });
  await expect.poll(() => problems(world)).toEqual([null, null]);
});

test("a project's .mcp.json waits for trust, its variables are filled in, and a failing server is quoted", async () => {
  const world = await createWorld({ agents: [] });
  const mcpServers = {
    loud: { command: "sh", args: ["-c", 'echo "No database in $0" >&2', "${HOME}/${ZONE:-eu}"], timeout: 5 },
    off: { command: "false", disabled: true },
    wrong: { command: "false", env: { PORT: 3000 } },
    unset: { command: "${TOOL}" },
  };
  writeFiles(world.repo, { ".mcp.json": `\ufeff${JSON.stringify({ mcpServers })}\r\n` });
  expect(await problems(world)).toEqual([]);
  await world.json("trust", "--yes");
  expect(await problems(world)).toEqual([
    expect.stringContaining(`No database in ${world.env.HOME}/eu`),
    expect.stringContaining("names TOOL, which is not set"),
  ]);
});
