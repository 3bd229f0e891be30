import { EventEmitter, on } from "node:events";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { builtinAgent } from "../../src/agents/builtin/agent.js";
import { AGENT_FACTS } from "../../src/agents/facts.js";
import { loadConfiguration } from "../../src/config/load.js";
import { layerSettings } from "../../src/config/settings.js";
import { homePaths } from "../../src/system/paths.js";
import { ProcessFamily } from "../../src/system/process-family.js";
import { agentEnvironment, ROOT } from "./environment.js";
import { createRepository } from "./files.js";
import { startModel } from "./model/server.js";
import { scratchFolder } from "./scratch.js";

/** Drives one adapter with a host that records everything. A concurrent test passes its context last. */
export async function createBench(agent, ...script) {
  const whenFinished = script.at(-1)?.onTestFinished ? script.pop().onTestFinished : onTestFinished;
  const folder = scratchFolder(whenFinished);
  const model = await startModel(...script);
  const env = agentEnvironment(folder, model.url, agent.kind === "acp" ? [agent.id] : undefined);
  const workspace = createRepository(join(folder, "repo"));
  const [events, calls, processes, person] = [[], [], new ProcessFamily(), new EventEmitter().setMaxListeners(0)];
  const stored = new Map();
  let ending = new AbortController();
  whenFinished(() => processes.end().then(model.close));

  async function* steering(steers) {
    for await (const [steer] of steers) {
      yield steer;
      person.emit("taken");
    }
  }

  async function run(job = {}, overrides = {}) {
    ending = new AbortController();
    const host = {
      emit: (event) => event.type !== "pulse" && events.push(event),
      authorize: async (call) => calls.push(call) && { type: "allow" },
      conversation: {
        load: (id) => stored.get(id) ?? [],
        append: (id, entry) => stored.set(id, [...(stored.get(id) ?? []), entry]),
      },
      spentWith: () => 0,
      track: (pid) => processes.add(pid),
      steering: steering(on(person, "steer")),
      signal: ending.signal,
      ...overrides,
    };
    try {
      return await agent.run(
        {
          prompt: "Do the work",
          workspace,
          checkout: { root: workspace },
          env,
          scratch: env.TMPDIR,
          attachments: [],
          ...job,
        },
        host,
      );
    } finally {
      await processes.end();
    }
  }

  return {
    folder,
    model,
    env,
    workspace,
    events,
    calls,
    run,
    eventsOf: (type) => events.filter((event) => event.type === type),
    stop: () => ending.abort(),
    kill: () => processes.refresh().map(({ pid }) => process.kill(pid, "SIGKILL")),
    async steer(steer) {
      await new Promise((taken) => person.once("taken", taken).emit("steer", steer));
      // Claude Code gives the host no sign that it has queued the message.
      await delay(500);
    },
  };
}

export function builtinWith(settings = {}) {
  const nowhere = join(ROOT, "test/nowhere");
  const configuration = loadConfiguration({
    agentFacts: AGENT_FACTS,
    home: homePaths({ BATON_HOME: nowhere }),
    root: nowhere,
  });
  return builtinAgent({ ...configuration, settings: layerSettings({ models: { retrySeconds: 2 } }, settings) });
}
