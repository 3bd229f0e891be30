import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { claudeCode } from "../../src/agents/claude-code/agent.js";
import { codex } from "../../src/agents/codex/agent.js";
import { runValidated } from "../../src/agents/event-validation.js";
import { gemini } from "../../src/agents/gemini/agent.js";
import { describeCall } from "../../src/core/operation.js";
import { createBench } from "../support/agent-bench.js";
import { pinnedProgram, ROOT } from "../support/environment.js";
import { writeProgram } from "../support/files.js";
import { damaged, EFFORT, runs } from "../support/fuzz.js";
import { say, shell, write } from "../support/model/replies.js";

/** A recorded line as it was, damaged, cut short, twice or not at all. */
function variants(line) {
  const message = JSON.parse(line);
  const isAnswer = "id" in message && !("method" in message);
  const lines = fc.oneof(
    { weight: isAnswer ? 60 : 25, arbitrary: fc.constant([line]) },
    { weight: 4, arbitrary: damaged(message).map((it) => [JSON.stringify(it)]) },
    fc.constantFrom([], [line, line], [line.slice(0, line.length / 2)]),
  );
  return lines.map((all) => all.map((it) => ({ line: it, isAnswer })));
}

test.for([
  ["claude", claudeCode],
  ["codex", codex],
  ["gemini", gemini],
])(
  "a damaged stream of %s ends in an outcome, and only sound events get through",
  { timeout: 120_000 * EFFORT },
  async ([name, agent]) => {
    const vetted = { ...agent, run: (job, host) => runValidated(agent, job, host) };
    const bench = await createBench(vetted, [say("Looking."), shell("touch made")], write("a.txt", "a"), say("Done."));
    const [program, tape] = [join(bench.env.PATH, name), join(bench.folder, "tape")];
    writeProgram(program, `${pinnedProgram(name)} "$@" | tee ${tape}`);
    expect(await bench.run()).toEqual({ type: "finished", text: "Done." });
    const recorded = readFileSync(tape, "utf8").trim().split("\n");
    writeProgram(program, `exec node ${join(ROOT, "test/support/replay.js")} ${tape}`);

    const property = fc.asyncProperty(fc.tuple(...recorded.map(variants)), async (lines) => {
      writeFileSync(tape, JSON.stringify(lines.flat()));
      bench.events.length = 0;
      const outcome = await bench.run().catch((error) => (error.failure ? error : Promise.reject(error)));
      const texts = bench.events.flatMap((it) =>
        "text" in it ? [it.text] : it.call ? describeCall(it.call, "/") : [],
      );
      expect([outcome.failure?.message ?? outcome.text, ...texts].filter((it) => typeof it !== "string")).toEqual([]);
      const tokens = bench.eventsOf("usage").flatMap(({ usage }) => [usage.inputTokens, usage.outputTokens]);
      expect(tokens.filter((it) => !Number.isFinite(it))).toEqual([]);
    });
    await fc.assert(property, { ...runs(16), endOnFailure: true });
  },
);
