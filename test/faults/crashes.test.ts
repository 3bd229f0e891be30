import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { unpackBackup } from "../../src/store/backup-file.js";
import { BackupFolder } from "../../src/store/backup-folder.js";
import { isAlive } from "../../src/system/process-table.js";
import { createCrowd, forgetfulModel } from "../support/crowd.js";
import { git, writeFiles } from "../support/files.js";
import { useForges } from "../support/forges/index.js";
import { SEED } from "../support/fuzz.js";
import { scratchFolder } from "../support/scratch.js";
import { chooser, createStorm, processesOf } from "../support/storm.js";
import { withBot } from "../support/telegram.js";

/** `npm run soak` sets it. Each round starts afresh, so a failure is found among few tasks. */
const KILLS = Number(process.env.KILLS ?? 30);
const ROUNDS = Math.ceil(KILLS / 250);
const KILLS_IN_ROUND = Math.ceil(KILLS / ROUNDS);
const OPEN_TASKS = process.env.KILLS ? 20 : 6;
const PEOPLE = 3;
const AGENTS = ["builtin", "builtin", "builtin", "builtin", "claude-code", "codex"];
/** The ways in which a job reaches a branch, in turn. */
const ROUTES = ["pr", "accept", "queue", "land", "accept"];

const jobOf = ({ request }) => /job-\d+/.exec(request)[0];
const routeOf = (job) => ROUTES[Number(job.slice(4) - 1) % ROUTES.length];

const hostOn = useForges();
const survived = [];
afterAll(() => {
  const total = survived.reduce((a, b) => a + b, 0);
  process.stderr.write(`${total} kills in the ${survived.length} of ${ROUNDS} rounds that passed\n`);
});

async function setUp(seed) {
  const { world, telegram } = await withBot();
  telegram.hubIsKilled = true;
  const [pick, ledger, home] = [chooser(seed), join(world.folder, "ledger"), world.env.BATON_HOME];
  mkdirSync(ledger);
  world.program("tally", `echo ran >> ${ledger}/$1; sleep 0.3; echo tallied`);
  world.program("linger", `touch ${ledger}/lingered; while sleep 5; do :; done`);
  world.program("finish", `until [ -e ${ledger}/lingered ]; do sleep 0.05; done; echo $1 > $1.txt; echo wrapped-up`);
  world.program("mend", 'echo "$1" > "$1.mended"; echo mended-it');
  // The hub needs the forge's token too.
  await world.json("serve", "--stop");
  const forge = await hostOn("github", world, {
    ...JSON.parse(world.read("config.json", home)),
    rules: [{ command: "tally *", decision: "ask" }],
    sandbox: { writable: [ledger] },
    checks: ["ls job-*"],
    pullRequests: { pollSeconds: 3 },
  });
  world.model.always(forgetfulModel);
  writeFiles(world.repo, { "README.md": "An edit of my own\n", "mine.txt": "Untracked\n" });
  const crowd = createCrowd({ world, telegram, entrance: await world.startHub(), pick });

  const db = new Sqlite(join(home, "private/baton.db"));
  onTestFinished(() => void db.close());
  const tasks = (where) =>
    db
      .prepare(`SELECT state, document FROM tasks WHERE ${where}`)
      .all()
      .map(({ state, document }) => ({ ...JSON.parse(document), state }));
  const storm = createStorm({ world, crowd, tasks, pick, wanted: KILLS_IN_ROUND });
  return { world, forge, crowd, storm, db, tasks, pick, ledger, backups: new BackupFolder(join(home, "private")) };
}

/** Has people start jobs and see them to their end, during the storm and after it. */
async function work({ world, forge, crowd, storm, tasks, pick }) {
  let jobs = 0;
  function start() {
    const [job, agent] = [`job-${++jobs}`, pick(AGENTS)];
    const request = `Do a job\nIts key is ${job}${agent === "codex" ? " no-questions" : ""}`;
    return crowd.cli("new", request, "--agent", agent, ...({ pr: ["--pr"], land: ["--land"] }[routeOf(job)] ?? []));
  }

  function accept(id) {
    const accepting = crowd.cli("accept", id);
    const isLanding = () => tasks(`id = ${id} AND document ->> '$.landing' IS NOT NULL`).length > 0;
    return storm.isOn() && pick([true, storm.kills.landing === 0])
      ? storm.interrupt("landing", accepting, isLanding)
      : accepting;
  }

  function finish(task) {
    const route = routeOf(jobOf(task));
    if (route === "pr") return crowd.cli("pr", task.id);
    if (route === "accept") return pick([accept, accept, (id) => crowd.api("accept", { task: id })])(task.id);
    // Two ids go through the queue, even if they are the same. Not waiting for it leaves this person free.
    const others = tasks("state = 'ready'").filter((it) => routeOf(jobOf(it)) === "queue");
    void crowd.cli("accept", task.id, task.id, ...others.map(({ id }) => id));
    return delay(300);
  }

  /** A colleague asks for one change, and it is merged once that has been answered. */
  async function review({ id, pullRequest: { number } }) {
    const { comments } = forge.hosting.pull(number);
    if (comments.length === 0) await forge.comment("colleague", number, "Please mend it");
    if (comments.length === 1) return crowd.cli("pr", id, "sync");
    return pick([() => crowd.cli("pr", id, "merge"), () => crowd.api("pr-merge", { task: id })])();
  }

  function backUp() {
    const backingUp = crowd.cli("backup");
    const draft = join(world.env.BATON_HOME, "private/backups", `draft-${backingUp.child.pid}`);
    return storm.interrupt("backup", backingUp, () => existsSync(draft), [0, 2, 10, 50]);
  }

  function act(open) {
    const wanted = jobs < OPEN_TASKS || !storm.hasEnough() ? OPEN_TASKS : storm.isOn() ? 2 : 0;
    if (open.length < wanted && pick([true, open.length < 2])) return start();
    if (open.length > 0 && storm.isOn()) {
      const chance = pick([...Array(20).keys()]);
      if (chance < 3) return crowd.note(pick(open).id);
      if (chance === 3 || (storm.hasEnough() && storm.kills.backup === 0)) return backUp();
    }
    const task = pick(open.filter(({ state }) => !["queued", "working"].includes(state)));
    if (task?.requests[0]) return crowd.reply(task.id, task.requests[0]);
    if (task?.state === "failed")
      return pick([() => crowd.cli("rerun", task.id), () => crowd.api("rerun", { task: task.id })])();
    if (task) return task.state === "in_review" ? review(task) : finish(task);
    return crowd.api("list", {}).then(() => delay(300));
  }

  async function person() {
    for (let open = []; storm.isOn() || open.length > 0; open = tasks("state != 'done'"))
      await act(open).then(() => delay(50));
  }
  await Promise.all(Array.from({ length: PEOPLE }, person));
  await expect.poll(() => [crowd.commands.size, world.claims().filter(({ owner }) => isAlive(owner))]).toEqual([0, []]);
}

function expectNothingLostOrRepeated({ world, forge, crowd, db, tasks, ledger }) {
  const all = tasks("true");
  const answered = db
    .prepare("SELECT task, payload FROM events WHERE type = 'request.answered'")
    .all()
    .map(({ task, payload }) => ({ task, ...JSON.parse(payload) }));
  expect(crowd.answers).not.toEqual([]);
  for (const { task, text } of crowd.notes)
    expect(all[task - 1].inputs.filter((it) => it.text === text)).toHaveLength(1);
  for (const { task, request, text } of crowd.answers)
    expect(answered.filter(({ id }) => id === request)).toMatchObject([
      { task, answer: text ? { text } : { type: "allow" } },
    ]);

  for (const task of all) {
    const job = jobOf(task);
    const approvals = answered.filter((it) => it.task === task.id && it.answer.type === "allow").length;
    expect(world.read(job, ledger).trim().split("\n").length, job).toBeLessThanOrEqual(approvals);
    const commitsIn = (repo, file) => git(repo, "log", "--format=%H", "main", "--", file);
    const landed = [commitsIn(world.repo, `${job}.txt`), commitsIn(forge.hosting.path(), `${job}.txt`)];
    expect(landed, job).toEqual(task.pullRequest ? ["", task.ending.commit] : [task.ending.commit, ""]);
    if (!task.pullRequest) continue;
    expect(commitsIn(forge.hosting.path(), `${job}.mended`), job).toBe(task.ending.commit);
    const { comments } = forge.hosting.pull(task.pullRequest.number);
    expect(comments, job).toMatchObject([{ author: "colleague" }, { author: "owner" }]);
  }
  expect(forge.hosting.pulls).toHaveLength(all.filter((it) => routeOf(jobOf(it)) === "pr").length);
  expect(git(world.repo, "status", "--porcelain")).toBe(" M README.md\n?? mine.txt");
  expect(world.read("README.md")).toBe("An edit of my own\n");
  git(world.repo, "fsck");
}

/** Whatever has a backup's name is whole. A restore of the oldest, killed and run again, loses no task's outcome. */
async function expectBackupsToRestore({ world, crowd, storm, db, backups }) {
  await world.json("backup");
  const files = backups.list().map(({ file }) => file);
  expect(readdirSync(join(world.env.BATON_HOME, "private/backups")).filter((it) => /^draft/.test(it))).toEqual([]);
  for (const file of files) {
    const folder = scratchFolder();
    unpackBackup(file, folder);
    rmSync(folder, { recursive: true });
  }

  db.close();
  const outcomes = () =>
    world.withDatabase((it) =>
      it.prepare("SELECT id, state, document -> '$.ending', document -> '$.inputs' FROM tasks").raw().all(),
    );
  const before = outcomes();
  const replacements = () => (existsSync(backups.replaced) ? readdirSync(backups.replaced).length : 0);
  for (let round = 0; round < KILLS_IN_ROUND / 40; round++) {
    const earlier = replacements();
    await storm.interrupt(
      "restore",
      crowd.cli("restore", files.at(-1)),
      () => replacements() > earlier,
      [0, 5, 30, 150],
    );
  }
  await world.json("restore", files.at(-1));
  expect(outcomes()).toEqual(before);
  expect(await world.json("audit", "verify")).toMatchObject({ intact: true });
}

test.for(Array.from({ length: ROUNDS }, (_, round) => SEED + round * 1000))(
  `${KILLS_IN_ROUND} kills among ${OPEN_TASKS} open tasks lose nothing, repeat nothing and leave nothing running (seed %i)`,
  { timeout: 600_000 + KILLS_IN_ROUND * 15_000 },
  async (seed) => {
    const began = performance.now();
    const scene = await setUp(seed);
    const { world, crowd, storm, db, tasks, ledger } = scene;
    await Promise.all([storm.run(() => db.prepare("SELECT max(seq) FROM events").pluck().get()), work(scene)]);

    expectNothingLostOrRepeated(scene);
    expect(await world.json("audit", "verify")).toMatchObject({ intact: true });
    expect(await world.json("gc")).toMatchObject({ kept: [] });
    expect(readdirSync(join(world.env.BATON_HOME, "worktrees"))).toEqual([]);
    await world.json("serve", "--stop");
    expect(existsSync(join(ledger, "lingered"))).toBe(true);
    await expect.poll(() => [world.claims(), processesOf(world)]).toEqual([[], []]);

    const done = { tasks: tasks("true").length, notes: crowd.notes.length, answers: crowd.answers.length };
    await expectBackupsToRestore(scene);
    await world.json("serve", "--stop");
    const log = join(world.env.BATON_HOME, "logs/baton.log");
    expect([
      existsSync(log) ? readFileSync(log, "utf8") : "",
      crowd.complaints.filter((it) => /unexpected|\n\s+at /.test(it)),
    ]).toEqual(["", []]);

    survived.push(storm.total());
    const seconds = Math.round((performance.now() - began) / 1000);
    process.stderr.write(`${JSON.stringify({ seed, seconds, kills: storm.kills, ...done })}\n`);
  },
);
