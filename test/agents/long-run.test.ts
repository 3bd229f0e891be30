import { expect, test } from "vitest";
import { withModels } from "../support/model/app.js";
import { fail, read, say, think, write } from "../support/model/replies.js";

test("300 steps go through compaction, an outage, a rate limit and two changes of provider", async () => {
  const chain = ["anthropic:claude-sonnet-5-5", "openai:gpt-6.1-sol", "gemini:gemini-3.1-pro-preview"];
  const details = Object.fromEntries(chain.map((name) => [name, { contextWindow: 24_000 }]));
  const {
    model,
    run,
    read: readFile,
  } = await withModels({
    maxSteps: 400,
    models: { fallback: chain.slice(1), details },
    timeouts: { outageSeconds: 20 },
  });
  const faults = {
    60: [fail("server"), fail("server")],
    110: [fail("rate-limit", { retryAfter: 1 })],
    150: [fail("no-credit")],
    // Every provider is down, so the run waits and starts again with the first.
    200: Array(6).fill(fail("server")),
    250: [fail("auth"), fail("auth")],
  };
  let step = 0;
  model.always(({ tools }) => {
    if (tools.length === 0) return say("THE NOTES");
    if (faults[step]?.length) return faults[step].shift();
    if (++step > 300) return say("Done.");
    return [think(`Step ${step}`), step % 50 === 0 ? write("step.txt", `${step}`) : read("big.txt")];
  });
  const { state, runs, workspace } = await run(chain[0], { effort: "high" });
  expect([state, runs.length, readFile("step.txt", workspace), model.problems]).toEqual(["ready", 1, "300", []]);
  const compacted = model.requests.filter(({ tools }) => tools.length === 0).map((it) => it.model);
  expect(new Set(compacted)).toEqual(new Set(chain.map((name) => name.split(":")[1])));
  expect(model.requests.at(-1).text).toMatch(/Go[\s\S]*Carry on/);
});
