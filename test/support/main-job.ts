import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { git } from "./files.js";
import { say, shell, write } from "./model/replies.js";

export const BUGGY_PROJECT = {
  "package.json": JSON.stringify({ type: "module", scripts: { test: "node check.js" } }),
  "retry.js": "export const attempts = 1;\n",
  "check.js":
    'import { attempts } from "./retry.js";\nif (attempts !== 3) throw new Error("expected 3, got " + attempts);\n',
  "old/notes.txt": "stale\n",
};

/** Request, permission, failed check, repair, ready, accept. */
export async function doTheMainJob(world, agent) {
  const { model, baton, json, repo } = world;
  model.script(
    shell("rm -rf old ~/stale"),
    write("retry.js", "export const attempts = 2;\n"),
    say("Raised the attempts."),
    write("retry.js", "export const attempts = 3;\n"),
    say("Now it is three."),
  );

  const created = await json("new", "fix the retry bug", "--check", "npm test", "--agent", agent);
  expect(created).toMatchObject({ id: 1, title: "fix the retry bug", state: "working", mode: "active", repo });

  expect((await baton("wait", 1)).code).toBe(3);
  const [waiting] = await json("list");
  expect(waiting).toMatchObject({
    state: "needs_you",
    requests: [{ kind: "permission", summary: "Run: rm -rf old ~/stale" }],
  });
  expect(waiting).not.toHaveProperty("runs");
  expect(existsSync(join(waiting.workspace, "old"))).toBe(true);

  await json("allow", 1);
  expect(await world.wait()).toMatchObject({
    state: "ready",
    runs: [
      {
        agent,
        role: "work",
        continuity: "fresh",
        failure: { kind: "checks" },
        changedFiles: ["old/notes.txt", "retry.js"],
        checks: [{ command: "npm test", passed: false }],
      },
      {
        role: "repair",
        continuity: "resumed",
        outcome: "succeeded",
        result: "Now it is three.",
        checks: [{ passed: true }],
      },
    ],
  });
  expect(model.requests.at(-1).text).toContain("expected 3, got 2");
  expect(model.requests.at(-1).text).toContain("Raised the attempts.");
  expect((await baton("wait", 1)).stdout).toContain("Changed by run 2\n  retry.js");
  expect((await baton("diff", 1)).stdout).toContain("-export const attempts = 1;\n+export const attempts = 3;");
  expect(world.read("retry.js")).toContain("= 1");

  expect(await json("accept", 1)).toMatchObject({ state: "done" });
  expect(git(repo, "log", "--format=%s", "main")).toBe("fix the retry bug\nStart");
  expect(git(repo, "ls-files")).toBe("check.js\npackage.json\nretry.js");
  expect(world.read("retry.js")).toContain("= 3");
  expect(git(repo, "status", "--porcelain")).toBe("");
  expect(git(repo, "branch", "--format=%(refname:short)")).toBe("main");
  expect(existsSync(created.workspace)).toBe(false);
}
