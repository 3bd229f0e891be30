import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../test/support/environment.js";
import { addScriptAgent } from "../test/support/files.js";
import { BATON, medians, withSite } from "./measure.js";

const LEAST_FILES = 10_000;
const own = (name) => readFileSync(join(ROOT, name), "utf8");

/** The checkout has Baton's own packages, so that npm's cache already holds what `npm ci` needs. */
export const workspace = () =>
  withSite(
    {
      ".gitignore": "node_modules/\n",
      "package.json": own("package.json"),
      "package-lock.json": own("package-lock.json"),
    },
    async ({ folder, env, repo, time, json }) => {
      const cache = execFileSync("npm", ["config", "get", "cache"], { encoding: "utf8" }).trim();
      const registry = execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim();
      const install = `npm ci --offline --ignore-scripts --no-audit --no-fund --cache "${cache}" --registry "${registry}"`;
      await time(["sh", "-c", install]);
      const listing = readdirSync(join(repo, "node_modules"), { recursive: true, withFileTypes: true });
      const count = listing.filter((it) => it.isFile()).length;
      if (count < LEAST_FILES) throw new Error(`node_modules has only ${count} files`);

      const [mark, copy] = [join(folder, "mark"), join(folder, "copy")];
      addScriptAgent(env, "script", `test -d node_modules/typescript && touch "${mark}"`);
      // Otherwise one side waits for the disk to take what the other wrote.
      const settle = () => execFileSync("sync");
      const byHand = (fill) => async () => {
        settle();
        const ms = await time(["sh", "-c", `git worktree add -q --detach "${copy}" && cd "${copy}" && ${fill}`]);
        await time(["git", "worktree", "remove", "--force", copy]);
        return ms;
      };
      const returns = [];
      async function untilFirstCommand() {
        rmSync(mark, { force: true });
        settle();
        const began = Date.now();
        const { id } = await json("new", "Start", "--agent", "script");
        returns.push(Date.now() - began);
        await json("wait", id);
        const ms = statSync(mark).mtimeMs - began;
        await time([...BATON, "close", id]);
        return ms;
      }
      const [copying, value, installing] = await medians(
        5,
        byHand(`cp -a "${repo}/node_modules" .`),
        untilFirstCommand,
        byHand(install),
      );
      const name = `From new to the agent's first command, with ${count} dependency files`;
      const returned = returns.sort((a, b) => a - b)[returns.length / 2];
      return [
        { name, value, against: "git worktree add and cp -a", base: copying, target: 1.3 },
        { name, value, against: "git worktree add and npm ci", base: installing },
        { name: "new returns", value: returned, against: "git worktree add and cp -a", base: copying },
      ];
    },
  );
