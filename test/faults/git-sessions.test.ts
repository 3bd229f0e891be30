import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { commitFiles, git, writeFiles } from "../support/files.js";
import { runs } from "../support/fuzz.js";
import { sessions } from "../support/git-moves.js";
import { createWorld } from "../support/world.js";

const FILES = {
  "shared.txt": "one\n",
  "other.txt": "two\n",
  "notes.md": "",
  "logo.bin": "\0",
  ".gitignore": "*.log\nlib/\n",
  "print-files.cjs": readFileSync(new URL("../support/print-files.cjs", import.meta.url)),
};
const LIST_REFS =
  "git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/tags; git stash list --format=%H";
const LIST_TOKENS = "grep -rhoa --exclude-dir=.git 'token[0-9]*x'";
const LIST_UNCOMMITTED = `git status --porcelain; git diff --binary; git diff --binary --cached
  git ls-files -z --others | while IFS= read -rd '' file; do cat "./$file"; done`;

/** Plays steps against one repository, and after each of Baton's verbs asserts what must hold whatever came before. */
class Session {
  count = 0;
  task = undefined;
  /** What the agent or the person wrote in a workspace, and has not removed themselves. */
  written = new Set();

  constructor(world) {
    this.world = world;
  }

  shell(script, cwd = this.world.repo) {
    return spawnSync("bash", ["-c", script], { cwd, env: this.world.env, encoding: "latin1" }).stdout;
  }

  get target() {
    return /refs\/heads\/(main|trunk-\d+) /.exec(this.shell(LIST_REFS))[1];
  }

  script(moves) {
    const variables = `TARGET=${this.target} WORKSPACE=${this.task?.workspace ?? "/nowhere"}`;
    return [variables, ...moves.map((move) => `N=${++this.count}; T=token${this.count}x; (${move})`)].join("\n");
  }

  tokensInWorkspace() {
    const { workspace = "" } = this.task ?? {};
    return existsSync(workspace) ? this.shell(LIST_TOKENS, workspace).split("\n").filter(Boolean) : [];
  }

  async play({ agent, user, verb, rewind }) {
    if (user) return this.shell(this.script([user]));
    if (agent || !this.task) await this.runAgent(agent ?? ["echo $T >> shared.txt"]);
    const { id, ending } = this.task;
    if (verb === "gc") await this.baton("gc");
    else if (!agent && ending) await this.baton(ending.commit ? "revert" : "reopen", id);
    else if (!agent) await this.baton(...(verb ? [verb, id] : ["rewind", id, rewind]));
  }

  async runAgent(moves) {
    const { folder } = this.world;
    // It has no sandbox, so it reports what it did itself to the user's refs and to its own files.
    this.world.scriptAgent(`${LIST_TOKENS} > ${folder}/before
      { ${this.script(moves)}\n} > /dev/null 2>&1
      (${LIST_REFS}) > ${folder}/refs; ${LIST_TOKENS} > ${folder}/after; echo Done`);
    const isOpen = this.task && !this.task.ending;
    const start = isOpen ? ["rerun", this.task.id] : ["new", "Work", "--agent=script", "--check=node print-files.cjs"];
    await this.baton(...start, "--wait");
  }

  async baton(verb, ...args) {
    const { world } = this;
    const report = (name) => (existsSync(join(world.folder, name)) ? world.read(name, world.folder) : undefined);
    rmSync(join(world.folder, "refs"), { force: true });
    for (const token of this.tokensInWorkspace()) this.written.add(token);
    const [refs, uncommitted] = [this.shell(LIST_REFS), this.shell(LIST_UNCOMMITTED)];

    const { code, stdout, stderr } = await world.baton(verb, ...args, "--json");
    expect(stderr + stdout).not.toMatch(/git [\w-]+ failed|unexpected error|"crashed"/);
    const result = JSON.parse(stdout);
    if (result.id) this.task = result;
    if (report("refs")) {
      const after = report("after").split("\n");
      for (const token of report("before").split("\n")) if (!after.includes(token)) this.written.delete(token);
      for (const token of after.filter(Boolean)) this.written.add(token);
    }

    const hasLanded = code === 0 && (verb === "accept" ? result.ending?.commit : result.revertedBy);
    this.expectRefs(report("refs") ?? refs, hasLanded);
    expect(this.shell(LIST_UNCOMMITTED)).toBe(uncommitted);
    this.expectNothingLost();
    if (hasLanded && verb === "accept") this.expectChecked(hasLanded);
  }

  expectRefs(before, landed) {
    const usersOwn = (refs) => refs.replace(/^refs\/heads\/baton\/.*\n/gm, "");
    const branch = `refs/heads/${this.task?.target}`;
    const parent = landed && git(this.world.repo, "rev-parse", `${landed}^`);
    const expected = landed ? before.replace(`${branch} ${parent}`, `${branch} ${landed}`) : before;
    expect(usersOwn(this.shell(LIST_REFS))).toBe(usersOwn(expected));
  }

  expectNothingLost() {
    const kept = this.shell(`git rev-list --objects --no-object-names --glob='refs/*' | git cat-file --batch
      ${LIST_TOKENS} "$BATON_HOME/worktrees"`);
    expect([...this.written].filter((token) => !kept.includes(`${token}\n`))).toEqual([]);
  }

  expectChecked(commit) {
    const entries = this.shell(`git ls-tree -r -z ${commit}`).split("\0").filter(Boolean);
    const files = entries.map((entry) => entry.replace(/^\d+ \w+ /, "")).sort();
    const digest = createHash("sha1").update(files.join("\0")).digest("hex");
    const events = this.world.withDatabase((db) => JSON.stringify(db.prepare("SELECT * FROM events").all()));
    expect(events.match(/saw-\w+/g)).toContain(`saw-${digest}`);
    expect(this.shell(`git grep -l '^<<<<<<< ' ${commit}`)).toBe("");
  }
}

test.for(fc.sample(sessions, { ...runs(3), unbiased: true }).map((steps, index) => [index, steps]))(
  "git session %i moves no ref of the user's, loses no file and lands only what was checked",
  async ([, steps]) => {
    const world = await createWorld({ files: FILES, agents: [], settings: { repairRounds: 0 } });
    writeFiles(world.env.HOME, { ".gitconfig": "[user]\nname = A\nemail = a@example.com\n[core]\neditor = true\n" });
    git(world.repo, "branch", "wip", git(world.repo, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Mine"));
    commitFiles(world.repo, { "second.txt": "" });
    const session = new Session(world);
    for (const step of [...steps, { verb: "accept" }, { verb: "gc" }]) {
      console.log(JSON.stringify(step));
      await session.play(step);
    }
  },
);
