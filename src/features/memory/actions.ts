import * as z from "zod/mini";
import { Refusal } from "../../core/errors.js";
import { type ActionContext, ANYONE, defineAction, PEOPLE } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { FACTS } from "../../engine/storage.js";

type Memory = Record<string, string>;

export async function changeMemory(context: ActionContext, change: (memory: Memory) => Memory): Promise<Memory> {
  const repo = await projectRoot(context);
  const { db } = context.app.store;
  return db.write(() => {
    const memory = change(context.app.store.collection(FACTS).get(repo) ?? {});
    context.app.store.collection(FACTS).set(repo, memory);
    return memory;
  });
}

export const remember = defineAction({
  summary: "Keep a fact about this repository, for every agent's brief",
  input: z.object({ fact: text }),
  callers: PEOPLE,
  async run({ fact }, context) {
    let [, key = "", value = fact.trim()] = /^\s*([\w.-]+)\s*=\s*(\S[\s\S]*)$/.exec(fact) ?? [];
    await changeMemory(context, (memory) => {
      for (let number = 1; !key; number++) if (!(`fact-${number}` in memory)) key = `fact-${number}`;
      return { ...memory, [key]: value };
    });
    return { key, value };
  },
});

export const forget = defineAction({
  summary: "Drop a remembered fact",
  input: z.object({ key: text }),
  callers: PEOPLE,
  async run({ key }, context) {
    await changeMemory(context, (memory) => {
      if (!Object.hasOwn(memory, key)) throw new Refusal(`No fact is named "${key}". See them with: baton memory`);
      return Object.fromEntries(Object.entries(memory).filter(([name]) => name !== key));
    });
    return { key };
  },
});

export const memory = defineAction({
  summary: "List the remembered facts",
  input: z.object({}),
  callers: ANYONE,
  async run(_input, context) {
    const facts = context.app.store.collection(FACTS).get(await projectRoot(context)) ?? {};
    return Object.entries(facts).map(([key, value]) => ({ key, value }));
  },
});
