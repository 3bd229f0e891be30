import { Lexer } from "marked";
import { messageOf, Refusal } from "../../core/errors.js";
import type { Task } from "../../core/task.js";
import { type Item, readItems } from "../batch/list.js";

/** The items under the heading "Subtasks" of the task's latest spec. Refuses a spec that could not be carried out. */
export function subtasksIn({ id, spec }: Task): Item[] {
  const tokens = Lexer.lex(spec?.revisions.at(-1)?.text ?? "");
  const start = tokens.findLastIndex(({ raw }) => /^[#*\s]*sub-?tasks[*:\s]*$/i.test(raw));
  const end = tokens.findIndex((it, at) => at > start && it.type === "heading" && it.depth <= 2);
  const body = start === -1 ? [] : tokens.slice(start + 1, end === -1 ? undefined : end);
  const mend = `Change it: baton spec ${id} edit`;
  try {
    const items = readItems(body.map(({ raw }) => raw).join(""));
    if (items.some(({ isDone }) => !isDone)) return items;
  } catch (error) {
    throw new Refusal(`The spec's subtasks can't be started. ${messageOf(error)} ${mend}`);
  }
  throw new Refusal(`The spec lists nothing under a heading "Subtasks". ${mend}`);
}
