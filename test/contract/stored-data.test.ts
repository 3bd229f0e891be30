import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { MIGRATIONS } from "../../src/store/migrations.js";
import { git, writeFiles } from "../support/files.js";
import { say, shell } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";
import { expectPromised, shapeOf } from "./promised.js";
import { lookAround, PRIVATE_FILES, PRIVATE_FOLDERS, recordStore } from "./record-store.js";

/** Named by the format of the tables and, after the first, by the release that wrote it. */
const SAMPLES = [
  ...new Set([...readdirSync(join(import.meta.dirname, "stored")), `${MIGRATIONS.length}-${manifest.version}`]),
];

/** The sample of a format, with its repository. A missing one is written by RECORD=1, and then never again. */
async function openSample(format) {
  const sample = join(import.meta.dirname, "stored", String(format));
  if (process.env.RECORD && !existsSync(sample)) await recordStore(sample);
  const world = await createWorld({ agents: [], files: {} });
  git(world.repo, "fetch", "--update-head-ok", join(sample, "repo.bundle"), "refs/*:refs/*");
  git(world.repo, "reset", "--hard");
  const { folder, model, shown } = JSON.parse(readFileSync(join(sample, "shown.json"), "utf8"));
  function copyFolders() {
    for (const name of PRIVATE_FOLDERS.filter((it) => existsSync(join(sample, it)))) {
      for (const file of readdirSync(join(sample, name))) {
        const text = readFileSync(join(sample, name, file), "utf8");
        const moved = text.replaceAll(folder, world.folder).replaceAll(model, world.model.url);
        writeFiles(join(world.env.BATON_HOME, "private", name), { [file]: moved });
      }
    }
  }
  function restore() {
    for (const name of ["baton.db", ...PRIVATE_FILES])
      cpSync(join(sample, name), join(world.env.BATON_HOME, "private", name));
    copyFolders();
    // The events stay as they were written. Only the projection is pointed at the new folder.
    const moved = (column) => `${column} = replace(${column}, '${folder}', '${world.folder}')`;
    world.withDatabase((db) =>
      db.exec(`PRAGMA journal_mode = WAL; UPDATE tasks SET ${moved("repo")}, ${moved("document")};
               UPDATE repo_data SET ${moved("repo")}, ${moved("value")}; UPDATE spending SET ${moved("repo")}`),
    );
  }
  const asWritten = (value) => JSON.parse(JSON.stringify(value).replaceAll(world.folder, folder));
  return { ...world, sample, shown, restore, asWritten };
}

describe.for(SAMPLES)("sample %s", (format) => {
  test("its database opens whole, and its tasks go on", async () => {
    const world = await openSample(format);
    world.restore();
    expect(world.asWritten(await lookAround(world))).toMatchObject(world.shown);
    expect(await world.json("audit", "verify")).toMatchObject({ intact: true });
    await world.json("accept", 2);
    world.model.script(shell("rm -r old"), say("Tidy."));
    expect(await world.answerAll("allow", 3)).toMatchObject({
      state: "ready",
      runs: [{}, { continuity: "resumed", changedFiles: ["old/three.txt"] }],
    });
    expect(world.read("two.txt")).toBe("two\n");
  });

  test("its export file opens whole", async () => {
    const world = await openSample(format);
    await world.json("import", join(world.sample, "export.json"));
    for (const { id, title, request, notes, runs, ending } of world.shown.open) {
      const kept = runs.map(({ agent, role, result, changedFiles, checks, usage }) => ({
        agent,
        role,
        result,
        changedFiles,
        // An export does not say on which files a check ran.
        checks: checks.map(({ tree: _, ...check }) => check),
        usage,
      }));
      expect(await world.open(id)).toMatchObject({
        title,
        request,
        notes,
        runs: kept,
        ending: ending && { how: ending.how },
      });
    }
    await world.json("accept", 8);
    expect(world.read("eight.txt")).toBe("eight\n");
  });
});

describe.for(SAMPLES.filter((it) => it !== "1"))("sample %s", (format) => {
  test("its backup restores, and its comments, order, batch, pull request and schedule are there", async () => {
    const world = await openSample(format);
    world.restore();
    expect(await world.json("schedule", "list")).toMatchObject([{ request: "Update" }]);
    expect(JSON.stringify(await world.json("comments", 10))).toContain("Spell it out");
    expect((await world.baton("digest")).stdout).toContain("Write twelve");
    expect(await world.open(13)).toMatchObject({ state: "in_review", comments: { held: 1 } });
    world.scriptAgent("cp ten.txt eleven.txt");
    await world.json("accept", 10);
    expect(await world.wait(11)).toMatchObject({ state: "ready", runs: [{ changedFiles: ["eleven.txt"] }] });

    const elsewhere = await createWorld({ agents: [] });
    await elsewhere.json("restore", join(world.sample, "backup.db"));
    const summaries = world.shown.list.map(({ id, title, state }) => ({ id, title, state }));
    expect(await elsewhere.json("list", "--all")).toMatchObject(summaries);
    expect(await elsewhere.json("audit", "verify")).toMatchObject({ intact: true });
  });
});

test("no field of a command's JSON has gone or changed its type", async () => {
  const world = await openSample(1);
  world.restore();
  const shown = await lookAround(world);
  const commands = [
    "costs --days 36500",
    "costs 3",
    "diff 2",
    "open 1 --run 1",
    "search cache",
    "repo list",
    "repo info",
    "agents stats",
    "policy check --command ls",
    "audit verify",
    "history 3",
    "accept 2",
    "gc",
  ];
  for (const line of commands) shown[line] = await world.json(...line.split(" "));
  const { log, ...others } = shown;
  // An event's own fields are the store's; its envelope is what scripts may rely on.
  const events = log
    .flat()
    .flatMap(({ seq, task, at, type, actor }) => [`log type ${type}`, ...shapeOf({ seq, task, at, actor }, "log[]")]);
  expectPromised("json", [...events, ...Object.entries(others).flatMap(([name, value]) => shapeOf(value, name))]);
});
