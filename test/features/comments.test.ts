import { expect, test } from "vitest";
import { entryOf } from "../../src/presenters/transcript.js";
import { createApp } from "../support/app.js";
import { say, write } from "../support/scripted-agent.js";

const task = 1;

test("a comment follows its code, goes with the next rerun once, and is outdated when the code has gone", async () => {
  const { agent, call, callAndWait, refusal, type } = await createApp({ files: { "a.txt": "one\r\ntwo\r\n" } });
  agent.script(write("a.txt", "one\r\n2\r\n3\r\n"), say("Done."));
  await callAndWait("new", { request: "Change a" });
  expect(await refusal("comment", { task, place: "a.txt:4", text: "No" })).toContain("have no a.txt:4");
  expect(await refusal("comment", { task, place: "a.txt:3-2", text: "No" })).toContain("names no place");
  await call("comment", { task, place: "a.txt:2-3", text: "Spell these out" });
  await call("comment", { task, place: "./a.txt:2", removed: true, text: "Why did this go?" });
  await type("/open 1");
  await type("/comment a.txt:1 Never mind");
  await type("/comments dismiss c3");
  expect((await call("open", { task })).comments).toEqual({ pending: 2, held: 0 });

  agent.script(write("a.txt", "zero\none\n2\n3\n"), say("c1 disagree: Digits are shorter.\nc2 answer: You asked."));
  await callAndWait("rerun", { task });
  expect(agent.jobs[1].prompt).toContain(
    "c1\nOn a.txt:2-3\n> 2\n> 3\nSpell these out\n\nc2\nOn a.txt:2 (before the change)\n> two\n",
  );
  expect(agent.jobs[1].prompt).not.toContain("Never mind");
  const log = JSON.stringify((await call("events", { task })).events.map(entryOf));
  expect(log).toMatch(/Review comments:.*Spell these out/s);
  expect(log).not.toContain("cN done");
  expect(await call("comments", { task })).toMatchObject([
    {
      place: { line: 3, endLine: 4 },
      outdated: false,
      status: "sent",
      reply: { kind: "disagree", text: "Digits are shorter." },
    },
    { place: { line: 2, side: "old" }, outdated: false },
    { status: "dismissed" },
  ]);

  agent.script(write("a.txt", "zero\none\nTwo\n3\n"), say("Done."));
  await callAndWait("rerun", { task, message: "Do it" });
  expect(agent.jobs[2].prompt).not.toContain("Spell these out");
  expect((await call("comments", { task }))[0]).toMatchObject({ outdated: true, code: "2\n3" });
});
