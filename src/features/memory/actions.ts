import * as z from "zod/mini";
import { Refusal } from "../../core/errors.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { string } from "../../engine/actions/outputs.js";
import { FACTS } from "../../engine/storage.js";
import { columns, plain } from "../../text/format.js";

type Memory = Record<string, string>;

async function changeMemory(context: ActionContext, change: (memory: Memory) => Memory): Promise<void> {
  const repo = await projectRoot(context);
  const { store } = context.app;
  const facts = store.collection(FACTS);
  store.db.write(() => facts.set(repo, change(facts.get(repo) ?? {})));
}

export const remember = defineAction({
  name: "remember",
  summary: "Keep a fact about this repository for every brief; KEY=VALUE names it",
  input: z.object({ fact: text }),
  output: z.object({ key: string, value: string }),
  access: PEOPLE,
  command: {
    usage: "remember <fact|->",
    help: { group: "This repository", example: 'baton remember "db=tests need Postgres on 5433"' },
    slash: ["remember"],
  },
  needsRepository: true,
  async run({ fact }, context) {
    let [, key = "", value = fact.trim()] = /^\s*([\w.-]+)\s*=\s*(\S[\s\S]*)$/.exec(fact) ?? [];
    await changeMemory(context, (memory) => {
      for (let number = 1; !key; number++) if (!(`fact-${number}` in memory)) key = `fact-${number}`;
      return { ...memory, [key]: value };
    });
    return { key, value };
  },
  text: ({ key }) => `Remembered as ${key}.`,
});

export const forget = defineAction({
  name: "forget",
  summary: "Drop a remembered fact",
  input: z.object({ key: text }),
  output: z.object({ key: string }),
  access: PEOPLE,
  command: { usage: "forget <key>", help: { group: "This repository", example: "baton forget db" }, slash: ["forget"] },
  async run({ key }, context) {
    await changeMemory(context, (memory) => {
      if (!Object.hasOwn(memory, key)) throw new Refusal(`No fact is named "${key}". See them with: baton memory`);
      return Object.fromEntries(Object.entries(memory).filter(([name]) => name !== key));
    });
    return { key };
  },
  text: () => "Forgotten.",
});

export const memory = defineAction({
  name: "memory",
  summary: "List the remembered facts",
  input: z.object({}),
  output: z.array(z.object({ key: string, value: string })),
  access: ANYONE,
  command: { usage: "memory", help: { group: "This repository", example: "baton memory" }, slash: ["memory"] },
  readOnly: true,
  async run(_input, context) {
    const facts = context.app.store.collection(FACTS).get(await projectRoot(context)) ?? {};
    return Object.entries(facts).map(([key, value]) => ({ key, value }));
  },
  text: (facts, paint) =>
    columns(facts.map(({ key, value }) => [paint("bold", plain(key)), plain(value)])) || "Nothing is remembered here.",
});
