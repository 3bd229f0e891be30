import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles, writeProgram } from "../support/files.js";
import { CLI, createWorld } from "../support/world.js";

test("on a Node that SQLite's module was not built for, baton starts again on one that fits", async () => {
  const world = await createWorld({ agents: [] });
  const [switched, installed] = [join(world.folder, "switched"), join(world.env.HOME, ".nvm/versions/node/v1/bin")];
  // Stands in for another major version: it refuses the module in Node's own words.
  const refusal = `process.dlopen = () => { throw new Error("compiled using NODE_MODULE_VERSION ${process.versions.modules}. This version requires NODE_MODULE_VERSION 1."); }; Object.defineProperty(process.versions, "modules", { value: "1" });`;
  writeFiles(switched, { "other.cjs": refusal });
  writeProgram(join(switched, "node"), `exec ${process.execPath} --require ${switched}/other.cjs "$@"`);
  for (const name of ["sh", "git"]) symlinkSync(join(world.env.PATH, name), join(switched, name));
  const list = () => world.start([CLI, "list", "--json"], { program: join(switched, "node"), env: { PATH: switched } });
  mkdirSync(installed, { recursive: true });
  symlinkSync(process.execPath, join(installed, "node"));
  expect(await list()).toMatchObject({ code: 0, stdout: "[]\n" });
});

test("doctor names a Claude Code that is too old, and Gemini on a personal sign-in", async () => {
  const world = await createWorld({ agents: [] });
  world.program("claude", `case $1 in --version) echo "2.1.91 (Claude Code)";; *) echo '{"loggedIn":true}';; esac`);
  world.program("gemini", "echo 0.72.0");
  writeFiles(world.env.HOME, { ".gemini/settings.json": '{"security":{"auth":{"selectedType":"oauth-personal"}}}' });
  expect((await world.baton("doctor")).stdout).toMatch(/2\.1\.91 is older than[\s\S]*no longer serves personal/);
});
