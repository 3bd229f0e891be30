import { expect, test } from "vitest";
import { createApp } from "../support/app.js";
import { say, shell, write } from "../support/scripted-agent.js";

test("a slash command takes the flags of its command, and all from the first other word is text", async () => {
  const { agent, type, wait, open, read } = await createApp();
  agent.script(write("a.txt", "1"), say("One."), write("a.txt", "2"), say("Two."));
  await type("/new --check “test -e a.txt” —budget=$5 --check true explain the --mode flag");
  const { workspace, ...task } = await wait();
  expect(task).toMatchObject({
    request: "explain the --mode flag",
    budgetUsd: 5,
    checks: [{ command: "test -e a.txt" }, { command: "true" }],
  });
  await type("/continue --effort high again");
  expect((await wait()).effort).toBe("high");
  await type("/rewind --run 1");
  expect(read("a.txt", workspace)).toBe("1");
  await type("/rewind --undo");
  expect(await type("/diff --stat")).toMatch(/a.txt +\+1/);
  await type("/note --force is not to be used");
  expect((await open()).notes).toEqual([{ text: "--force is not to be used" }]);
  expect(await type('/policy check --command "git push"')).toMatch(/^ask: /);
  await expect(type("/accept --onto")).rejects.toThrow("--onto needs a value");
  await expect(type("/accept -e")).rejects.toThrow("only on the command line");
  expect(await type('/accept -m "Add a"')).toMatch(/^Accepted/);
});

test("yes approves a spec, but grants only a permission that was on the screen", async () => {
  const { agent, type, wait } = await createApp();
  agent.script(say("## Goal\nPush"), shell("git push"), say("Done."), say("Heard."));
  await type("/new --spec Push it");
  await wait();
  expect(await type("Yes")).toBe("Approved.");
  const { requests } = await wait();
  expect(await type("yes")).toContain("still waits for your permission");
  await type("use a fork", { shown: requests[0] });
  await wait();
  expect(agent.heard[0]).toContain("use a fork");
});

test("a chat is renamed, given files and another agent, and a few words are expanded", async () => {
  const { agent, addAgent, call, callAndWait } = await createApp({
    files: { "a.txt": "a", ".baton/project.md": "Use tabs" },
  });
  const beta = addAgent("beta");
  agent.script(say("Hello."), say("A full brief"));
  beta.script(say("Seen."));
  expect((await callAndWait("new", { request: "Hi", chat: true, inPlace: true })).kind).toBe("chat");
  expect((await call("rename", { task: 1, title: "Greeting" })).title).toBe("Greeting");
  await call("choose", { task: 1, agent: "beta" });
  await call("add-files", { task: 1, attachments: ["a.txt"] });
  await callAndWait("rerun", { task: 1, message: "Look" });
  expect(beta.jobs[0].attachments).toMatchObject([{ name: "a.txt" }]);
  expect(await call("expand", { text: "fix" })).toEqual({ brief: "A full brief" });
  expect([await call("insight", { task: 1 }), await call("usual-mode", { inPlace: true })]).toEqual([
    { checklist: null, context: null },
    { mode: "ask" },
  ]);
  expect([await call("paths"), await call("project-context")]).toMatchObject([
    [".baton/project.md", "a.txt"],
    [{ text: "Use tabs" }],
  ]);
});
