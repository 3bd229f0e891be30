import { expect, test } from "vitest";
import { isTransientStatus } from "../../src/core/failure.js";
import { faultOf, retryAfterMs } from "../../src/models/errors.js";
import { estimateCost } from "../../src/models/prices.js";
import { findModel, knownProviders } from "../../src/models/providers.js";
import { createApp } from "../support/app.js";
import { withModels } from "../support/model/app.js";
import { read, say, think, tool, write } from "../support/model/replies.js";

test("a model's name is resolved and checked when it is chosen", async () => {
  const { type } = await withModels();
  expect(await type("/fallback anthropic,openai,local")).toBe(
    "Fallback: anthropic:claude-sonnet-5-5, then openai:gpt-6.2-sol, then local:qwen3-coder:30b.",
  );
  expect(await type("/model anthropic:claude-sonnet")).toContain("anthropic:claude-sonnet-5-5");
  expect(await type("/model opus")).toContain("anthropic:claude-opus-5-5");
  expect(await type("/model anthropic:claude-haiku-4-5")).toContain("claude-haiku-4-5");
  await expect(type("/model nonsense")).rejects.toThrow('"nonsense" is no model');
  await expect(type("/model openai:gpt-6.1-sun")).rejects.toThrow("Did you mean gpt-6.1-sol?");
});

test.for([
  ["gemini", "gemini:gemini-3.1-pro-preview"],
  ["gemini-flash", "gemini:gemini-3.8-flash"],
  ["ollama", "ollama:gpt-oss:120b"],
])("%s means %s", ([alias, name]) => expect(findModel(alias, knownProviders({}, {})).name).toBe(name));

test("a Bedrock id keeps its colon, and does not switch the agent", async () => {
  const { type, agent, wait } = await createApp();
  const id = "us.anthropic.claude-haiku-4-5-20251001-v1:0";
  agent.script(say("Done."));
  await type(`/model ${id}`);
  await type("/new Go");
  expect((await wait()).runs).toMatchObject([{ agent: "alpha", model: id }]);
  expect(findModel(`mine:${id}`, knownProviders({}, { mine: { baseUrl: "http://127.0.0.1" } })).id).toBe(id);
});

test("every default model has a price, as has a point release that is newer than the table", () => {
  const tokens = { inputTokens: 1000, cachedTokens: 0, outputTokens: 10 };
  const named = knownProviders({}, {})
    .slice(0, 3)
    .flatMap(({ id, models }) => models.map((model) => [id, model]));
  expect(
    [...named, ["openai", "gpt-6.3-astra"], ["anthropic", "claude-opus-5-6"]].filter(
      ([id, model]) => !estimateCost(id, model, tokens),
    ),
  ).toEqual([]);
});

test.for([
  ["Please try again in 20s.", 20_000],
  ["Please try again in 1m2.5s.", 62_500],
  ["Please try again in 250ms.", 250],
  ["Try again in 35 seconds.", 35_000],
  ["Please try again later.", undefined],
])("the wait is read from %s", ([responseBody, wait]) => expect(retryAfterMs({ responseBody }, 0)).toBe(wait));

test.for([
  [400, false],
  [404, false],
  [408, true],
  [409, true],
  [422, false],
  [529, true],
])("HTTP %i may pass: %s", ([statusCode, mayPass]) => {
  const { remedy, message } = faultOf({ statusCode, message: "No" }, findModel("sonnet", knownProviders({}, {})));
  expect([remedy, isTransientStatus(statusCode)]).toEqual([mayPass ? "retry" : "none", mayPass]);
  expect(/--model|baton providers/.test(message)).toBe(!mayPass);
});

test.for(["<think>Let me see.\nYes.</think>", "Let me see.\n</think>", "<thought>Let me</thought><think>see</think>"])(
  "%j reaches neither the result nor the commit",
  async (reasoning) => {
    const { model, run } = await withModels();
    model.script(write("a.txt", "a"), say(`${reasoning}\n\nDone`));
    const task = await run("mine:m");
    expect(task.runs[0].result).toBe("Done");
    expect(task.commitMessage).not.toMatch(/think|Let me/);
  },
);

test.for([
  ["groq", 0],
  ["cerebras", 0],
  ["mine", 1],
])("%s, which refuses its own reasoning, is sent it %i times", async ([provider, refusals]) => {
  const { model, run } = await withModels();
  model.script([think("Hm."), read("big.txt")], [think("Hm."), read("big.txt")], say("Done."));
  expect(await run(`${provider}:strict`)).toMatchObject({ state: "ready" });
  expect(model.problems.splice(0)).toHaveLength(refusals);
});

test.for(["sonnet", "opus", "haiku"])("%s goes on thinking after a compaction", async (alias) => {
  const { name } = findModel(alias, knownProviders({}, {}));
  const { model, run } = await withModels({ models: { details: { [name]: { contextWindow: 12_000 } } } });
  let step = 0;
  model.always(({ tools }) => {
    if (tools.length === 0) return say("THE NOTES");
    return ++step > 20 ? say("Done.") : [think(`Step ${step}`), read("big.txt")];
  });
  expect([(await run(name)).state, model.problems]).toEqual(["ready", []]);
  expect(JSON.stringify(model.requests.at(-1).body.messages)).toMatch(/THE NOTES.*"thinking"/);
});

test("Ollama is asked what a model can do", async () => {
  const { model, run } = await withModels();
  model.script(say("Done."));
  expect((await run("local:gemma")).failure.message).toContain("cannot call tools");
  expect(await run("local:llama", { effort: "high" })).toMatchObject({ state: "ready" });
});

test("sub-agents get a cheaper or a stronger model by their kind of work, and are shown by their task", async () => {
  const { model, run, call } = await withModels();
  const tasks = ["Read and list the exports", "Fix the typo", "Refactor the parser"];
  model.script(tool("spawn_agents", { agents: tasks.map((task) => ({ task })) }));
  model.always(say("Done."));
  await run();
  expect(tasks.map((task) => model.requests.find(({ text }) => text === task).model)).toEqual([
    "claude-haiku-5-5",
    "claude-sonnet-5-5",
    "claude-opus-5-5",
  ]);
  expect(JSON.stringify(await call("events", { task: 1 }))).toContain('"subagent":"Refactor the parser"');
});
