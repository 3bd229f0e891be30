import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ROOT } from "../support/environment.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";
import { createWorld } from "../support/world.js";

/** A copy of the build that has never run. */
async function freshInstall() {
  const install = scratchFolder();
  const filter = (path) => !["types", "web"].includes(basename(path));
  cpSync(join(ROOT, "dist"), join(install, "dist"), { recursive: true, filter });
  symlinkSync(join(ROOT, "node_modules"), join(install, "node_modules"));
  const world = await createWorld({ agents: [], cli: join(install, "dist/cli.js") });
  const version = async (options) => (await world.start(["--version"], options)).stdout.trim();
  return { ...world, install, version, cache: join(install, ".bytecode") };
}

const filesIn = (folder) => readdirSync(folder).map((name) => join(folder, name));
/** A file that is written again gets another time. */
const identities = (folder) => filesIn(folder).map((file) => [file, statSync(file).mtimeMs]);

test("the build ships no bytecode: processes that start together make it, and later ones use it", async () => {
  const { install, cache, version } = await freshInstall();
  expect(readdirSync(join(install, "dist")).filter((it) => !/\.(m?js|json|txt)$/.test(it))).toEqual(["maps"]);
  expect(await Promise.all([version(), version(), version()])).toEqual(Array(3).fill(manifest.version));
  const made = identities(cache);
  expect(made).toEqual([[expect.stringMatching(`-${process.version}-${process.arch}$`), expect.any(Number)]]);
  expect(statSync(cache).mode & 0o777).toBe(0o700);
  await version();
  expect(identities(cache)).toEqual(made);

  // Bytecode for other flags is kept beside it, and does not replace it.
  await version({ env: { NODE_OPTIONS: "--max-old-space-size=999" } });
  const both = identities(cache);
  await version({ env: { NODE_OPTIONS: "--max-old-space-size=999" } });
  expect([both.length, identities(cache)]).toEqual([2, both]);
  expect(both).toContainEqual(made[0]);
});

test("list keeps only the bytecode that it calls, and an hour later adds what it has called since", async () => {
  const { cache, version, baton, scripted } = await freshInstall();
  await version();
  const [whole] = filesIn(cache);
  await baton("list");
  const [own] = filesIn(cache).filter((file) => file !== whole);
  const { size } = statSync(own);
  expect(size).toBeLessThan(statSync(whole).size * 0.7);

  await scripted("touch a");
  const { stdout } = await baton("list");
  expect([stdout, statSync(own).size]).toEqual([expect.stringMatching(/^1 +ready/), size]);
  const earlier = new Date(Date.now() - 3_700_000);
  utimesSync(own, earlier, earlier);
  await baton("list");
  expect(statSync(own).size).toBeGreaterThan(size);
  expect((await baton("list")).stdout).toMatch(/^1 +ready/);
});

test("new saves the bytecode of its many chunks without a word", async () => {
  const { cache, baton, scriptAgent } = await freshInstall();
  scriptAgent("touch a");
  expect(await baton("new", "Add a", "--agent", "script", "--wait", "--json")).toMatchObject({ code: 0, stderr: "" });
  expect(filesIn(cache).filter((it) => it.includes("-new--json--wait-")).length).toBeGreaterThan(10);
});

test("list loads no schema library, since that would slow it", async () => {
  const { install, cache, json } = await freshInstall();
  await json("list");
  // Each chunk that has run has left its bytecode.
  const sources = readdirSync(cache).flatMap((name) => {
    const map = gunzipSync(readFileSync(join(install, "dist/maps", `${name.split("-")[0]}.json.gz`)));
    return JSON.parse(map).sections.flatMap((it) => it.map.sources);
  });
  expect(sources).toContain("src/store/tasks.ts");
  expect(sources.filter((it) => it.includes("/zod/"))).toEqual([]);
});

test("bytecode that is cut short is made again, and what is old is removed", async () => {
  const { cache, version } = await freshInstall();
  await version();
  const [file] = filesIn(cache);
  const { size } = statSync(file);
  writeFiles(cache, { "of-another-node": "old" });
  utimesSync(join(cache, "of-another-node"), 0, 0);
  for (const length of [0, 10, size >> 1]) {
    truncateSync(file, length);
    expect([await version(), await version()]).toEqual([manifest.version, manifest.version]);
    expect(statSync(file).size).toBeGreaterThan(size * 0.9);
  }
  expect(filesIn(cache)).toEqual([file]);
});

test("an upgrade's chunk never gets the bytecode of the one before, though its name and length are the same", async () => {
  const { install, version } = await freshInstall();
  await version();
  const [main, next] = [join(install, "dist/chunks.txt"), manifest.version.replace(/\d/g, "9")];
  const upgraded = readFileSync(main, "utf8").replaceAll(`version:"${manifest.version}"`, `version:"${next}"`);
  writeFileSync(main, upgraded);
  // This shows that the bytecode is in use.
  expect(await version()).toBe(manifest.version);
  writeFileSync(main, upgraded.replace(/\/\*\w{4}(?=\w{12}\*\/)/g, "/*0000"));
  expect(await version()).toBe(next);
});

test("where the installation can't hold it privately, the bytecode is in Baton's home, out of a sandbox's reach", async () => {
  const world = await freshInstall();
  const inHome = join(world.env.BATON_HOME, ".bytecode");
  mkdirSync(world.cache);
  chmodSync(world.cache, 0o777);
  expect(await world.version()).toBe(manifest.version);
  expect(existsSync(world.env.BATON_HOME)).toBe(false);
  await world.json("list");
  await world.version();
  expect([filesIn(world.cache).length, filesIn(inHome).length]).toEqual([0, 1]);

  rmSync(world.cache, { recursive: true });
  const writing = [world.cache, inHome].map((folder) => `touch ${folder}/planted`).join("; ");
  const task = await world.scripted("touch a", "--check", `${writing}; true`);
  expect(task).toMatchObject({ state: "ready", runs: [{ checks: [{ passed: true }] }] });
  expect([world.cache, inHome].filter((folder) => readdirSync(folder).includes("planted"))).toEqual([]);
});

/** The lines of the source that the frames of a stack trace name. */
function linesNamedIn(trace) {
  return [...trace.matchAll(/baton:(src\/\S+\.ts):(\d+):\d+/g)].map(([, file, line]) => {
    return `${file} ${readFileSync(join(ROOT, file), "utf8").split("\n")[line - 1].trim()}`;
  });
}

test("a stack trace names the lines of the source, in the log and when nothing catches the error", async () => {
  const world = await createWorld({ agents: [] });
  await world.json("list");
  world.withDatabase((db) => db.exec("ALTER TABLE claims RENAME TO gone"));
  onTestFinished(() => world.withDatabase((db) => void db.exec("ALTER TABLE gone RENAME TO claims")));
  const expected = expect.stringMatching(/^src\/store\/sqlite\.ts .*connection\.prepare/);
  expect((await world.baton("list")).stderr).toContain("The details are in");
  const log = world.read("logs/baton.log", world.env.BATON_HOME);
  expect(linesNamedIn(log)).toContainEqual(expected);
  expect(log).not.toMatch(/baton:\w+:\d/);

  const { stderr } = await world.start([1], { program: join(ROOT, "dist/worker.js") });
  expect(linesNamedIn(stderr)).toContainEqual(expected);
  expect(linesNamedIn(stderr)).toContainEqual(expect.stringMatching(/^src\/surfaces\/worker\/main\.ts .*app\.store/));
});

test("the build has the notices of the program's packages and of the web app's", () => {
  const notices = readFileSync(join(ROOT, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const name of ["commander", "zod", "preact", "katex"]) expect(notices).toMatch(new RegExp(`^${name} \\d`, "m"));
});
