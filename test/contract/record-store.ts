import { copyFileSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git, writeFiles } from "../support/files.js";
import { startGitHub } from "../support/forges/github.js";
import { host } from "../support/forges/index.js";
import { ask, say, shell, write } from "../support/model/replies.js";
import { createWorld } from "../support/world.js";

export const PRIVATE_FILES = ["audit.key", "audit.head"];
/** The first release had none of these. */
export const PRIVATE_FOLDERS = ["task-records", "environments"];

/** All that the store shows without its worktrees. */
export async function lookAround({ json }) {
  const list = await json("list", "--all");
  const each = (verb) => Promise.all(list.map(({ id }) => json(verb, id)));
  return {
    list,
    open: await each("open"),
    log: await each("log"),
    audit: await each("audit"),
    spec: await json("spec", 4),
    memory: await json("memory"),
  };
}

/** What the first release did not have, as tasks 10 to 13 and a schedule. */
async function addLaterKinds(world) {
  const { json, scripted } = world;
  await scripted("echo ten > ten.txt");
  await json("comment", 10, "ten.txt:1", "Spell it out");
  await json("new", "Follow ten", "--agent", "script", "--after", 10);
  world.scriptAgent("echo twelve > twelve.txt");
  writeFiles(world.folder, { "list.md": "- Write twelve\n" });
  await world.baton("batch", join(world.folder, "list.md"), "--agent", "script", "--land", "--wait");
  const forge = host(await startGitHub(world.folder), world);
  await scripted("echo thirteen > thirteen.txt", "--pr");
  await forge.comment("stranger", 1, "Nice");
  await json("pr", 13, "sync");
  await world.startHub();
  await json("schedule", "add", "0 3 1 1 *", "Update", "--agent", "script");
  await json("schedule", "pause", 1);
  await json("serve", "--stop");
}

/** Writes a sample of this version's stored data: one task of each kind and state. */
export async function recordStore(destination) {
  const world = await createWorld({ agents: [] });
  const { json, model, scripted } = world;
  const start = (...args) => json(...args, "--wait");
  await json("remember", "style=Tabs are fine");
  await scripted("echo one > one.txt; echo Wrote one", "--check", "test -e one.txt");
  await json("accept", 1);
  await scripted("echo two > two.txt; echo Wrote two");
  await json("note", 2, "Keep the naïve one 🙂");
  model.script(write("old/three.txt", "three"), shell("rm -r old ~/stale"));
  await start("new", "Tidy up", "--agent", "builtin");
  model.script(say("## Goal\nA cache\n\n## Done when\n- `true`"));
  await start("new", "Add a cache", "--agent", "builtin", "--spec");
  model.script(ask("Which colour?", ["Blue", "Red"]));
  await start("new", "Paint it", "--agent", "builtin");
  await scripted("echo six > six.txt; exit 1");
  model.script();
  model.always(say("A queue."));
  await start("debate", "A queue or a lock?", "--agents", "builtin,builtin", "--rounds", 1);
  world.scriptAgent("echo eight > eight.txt", "racer");
  await start("race", "Write eight", "--agents", "racer,script");
  await scripted("true");
  await json("close", 9);
  await addLaterKinds(world);
  for (const { owner } of world.claims()) process.kill(owner.pid, "SIGKILL");
  while (world.claims().length > 0) await json("list");

  mkdirSync(destination, { recursive: true });
  writeFileSync(
    join(destination, "shown.json"),
    JSON.stringify({ folder: world.folder, model: model.url, shown: await lookAround(world) }),
  );
  await json("export", join(destination, "export.json"));
  git(world.repo, "bundle", "create", join(destination, "repo.bundle"), "--all");
  await json("backup", join(destination, "backup.db"));
  for (const name of PRIVATE_FOLDERS)
    cpSync(join(world.env.BATON_HOME, "private", name), join(destination, name), { recursive: true });
  world.withDatabase((db) => db.prepare("VACUUM INTO ?").run(join(destination, "baton.db")));
  for (const name of PRIVATE_FILES) copyFileSync(join(world.env.BATON_HOME, "private", name), join(destination, name));
}
