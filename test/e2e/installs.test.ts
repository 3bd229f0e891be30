import { execFileSync } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { pinnedProgram } from "../support/environment.js";
import { commitFiles, writeFiles } from "../support/files.js";
import { say, shell } from "../support/model/replies.js";
import { cargoRegistry, npmRegistry } from "../support/registries.js";
import { CLI, createWorld, present } from "../support/world.js";

const PACKAGE = { name: "app", version: "1.0.0" };
const USES_SHOUT = `node -p 'require("shout")("hi")'`;
const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();

test("init confines the setup, which asks once for the registry and keeps the user's token", async () => {
  const registry = await npmRegistry();
  const postinstall = "touch ~/escaped; cat ~/.npmrc > seen.log";
  const world = await createWorld({
    files: {
      "package.json": JSON.stringify({ ...PACKAGE, dependencies: { shout: "1" }, scripts: { postinstall } }),
      ".gitignore": "node_modules\n*.log\n",
    },
  });
  const token = `${registry.url.slice("http:".length)}/:_authToken=swordfish`;
  writeFiles(world.env.HOME, { ".npmrc": `registry=${registry.url}\naudit=false\n${token}\n` });
  await world.json("init");
  const tokensSent = () => new Set(registry.requests.splice(0).map(({ authorization }) => authorization));

  const { requests } = await world.scripted("true", "--check", USES_SHOUT);
  expect(requests).toMatchObject([
    { summary: "Set up: npm install --no-package-lock", reason: expect.stringContaining(registry.host) },
  ]);
  const visit = world.start(["-c", '"$0" exec 1 -- ls node_modules 2> ~/said.txt', CLI], { program: "sh" });
  await expect.poll(() => world.read("said.txt", world.env.HOME)).toContain("not ready until you answer its request");
  expect((await world.json("allow", 1)).savedRules).toMatchObject([{ kind: "host", pattern: registry.host }]);
  expect((await visit).stdout).toBe("shout\n");
  const task = await world.wait();
  expect(task).toMatchObject({ state: "ready", checks: [{ output: "HI\n" }] });
  expect([world.read("seen.log", task.workspace), present(world.env.HOME, "escaped", ".npm"), tokensSent()]).toEqual([
    `registry=${registry.url}\naudit=false\n`,
    [],
    new Set([undefined]),
  ]);

  world.settings({ sandbox: { share: ["~/.npmrc"] } });
  expect(await world.scripted("true", "--check", USES_SHOUT)).toMatchObject({ state: "ready" });
  expect(tokensSent()).toEqual(new Set(["Bearer swordfish"]));
});

test("pnpm adds to packages that came from the user's store, and leaves that store as it was", async () => {
  const registry = await npmRegistry();
  const world = await createWorld({
    files: {
      "package.json": JSON.stringify({ ...PACKAGE, dependencies: { local: "file:local" } }),
      "local/package.json": '{"name":"local","version":"1.0.0"}',
      ".npmrc": `registry=${registry.url}\n`,
      ".gitignore": "node_modules\n",
    },
  });
  symlinkSync(pinnedProgram("pnpm"), join(world.env.PATH, "pnpm"));
  await world.start(["install"], { program: join(world.env.PATH, "pnpm") });
  commitFiles(world.repo, { "pnpm-lock.yaml": world.read("pnpm-lock.yaml") });
  const store = join(world.env.HOME, ".local/share/pnpm/store/v10/files");
  const before = filesIn(store);
  world.model.script(shell("pnpm add shout"), say("Done."));
  await world.json("new", "Add it", "--agent", "builtin", "--check", USES_SHOUT);
  expect(await world.answerAll("allow")).toMatchObject({
    asked: ["Run: pnpm add shout"],
    checks: [{ output: "HI\n" }],
  });
  expect(filesIn(store)).toEqual(before);
});

test("cargo is told what it lacks, asks for it, and downloads into a folder of the task's", async () => {
  const registry = await cargoRegistry();
  const world = await createWorld({
    files: {
      "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nshout = "1"\n',
      "src/main.rs": 'fn main() { println!("{}", shout::shout("hi")); }\n',
      ".gitignore": "target\n",
    },
  });
  const toolchain = dirname(
    execFileSync("rustc", ["--print", "target-libdir"], { encoding: "utf8" }).split("/rustlib")[0],
  );
  for (const name of ["cargo", "rustc"]) symlinkSync(join(toolchain, "bin", name), join(world.env.PATH, name));
  for (const name of ["cc", "ld", "as"]) symlinkSync(which.sync(name), join(world.env.PATH, name));
  const config = `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${registry.url}/"\n[net]\nretry = 0\n`;
  writeFiles(world.env.HOME, { ".cargo/config.toml": config });
  world.model.script(shell("cargo build"), shell(`# allow-host ${registry.host}\ncargo build`), say("Done."));
  await world.json("new", "Build", "--agent", "builtin", "--check", "cargo run --quiet --offline");
  expect(await world.answerAll("allow")).toMatchObject({ asked: [expect.any(String)], checks: [{ output: "HI\n" }] });
  expect(world.toolResults()[0]).toContain(`# allow-host ${registry.host}`);
  expect((await world.json("policy")).sandbox.allowedHosts).toEqual([registry.host]);
  expect(filesIn(join(world.env.HOME, ".cargo"))).toEqual(["config.toml"]);
});
