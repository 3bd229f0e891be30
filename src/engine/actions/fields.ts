import * as z from "zod/mini";
import { EFFORTS } from "../../core/agent.js";
import { MAX_TEXT_BYTES, TEXT_TOO_LONG } from "../../core/limits.js";
import { MODES } from "../../core/mode.js";

const NOT_A_TASK = "must be a task's number. See them with: baton list";
const NOT_A_TREE = "must be a tree's or a commit's id, as `baton open --json` gives it";

export const taskId = z.int(NOT_A_TASK).check(z.positive(NOT_A_TASK));
export const runNumber = z.int("must be a run's number").check(z.nonnegative("must be a run's number"));

/** Kept exactly as written, so it is checked but never trimmed. */
export const text = z.string().check(
  z.refine((value) => Buffer.byteLength(value) <= MAX_TEXT_BYTES, TEXT_TOO_LONG),
  z.refine((value) => value.trim() !== "", "is empty"),
  z.refine((value) => !value.includes("\0"), "holds NUL bytes: give it as UTF-8 text"),
);

export const mode = z.enum(MODES, `must be one of ${MODES.join(", ")}`);

/** The spellings of each field that is a flag. */
export const FLAG_SPECS = new WeakMap<z.core.$ZodType, string[]>();

/** Makes a field a flag of the command line and of slash commands. The API and MCP show `help` too. */
export function flag<Schema extends z.ZodMiniType>(spec: string | string[], help: string, schema: Schema): Schema {
  const field = schema.clone();
  z.globalRegistry.add(field, { description: help });
  FLAG_SPECS.set(field, [spec].flat());
  return field;
}

export const optionalText = z.optional(text);
export const toggle = z.optional(z.boolean());
export const positiveInt = z.int("must be a number").check(z.positive("must be above 0"));
export const textList = z._default(z.array(text), []);
const effort = z.enum(EFFORTS, `must be one of ${EFFORTS.join(", ")}`);
const dollars = z.number("must be a number of dollars").check(z.positive("must be above 0"));
const seconds = z.number("must be a number of seconds").check(z.nonnegative("must not be negative"));

export const choices = {
  agent: flag(["--agent <id>", "--provider <id>"], "auto, or one that `baton agents` lists", optionalText),
  model: flag("--model <name>", "the agent's model; provider:model for the built-in agent", optionalText),
  effort: flag("--effort <level>", EFFORTS.join(", "), z.optional(effort)),
  mode: flag("--mode <mode>", MODES.join(", "), z.optional(mode)),
  budget: flag("--budget <usd>", "stop when all of the task's runs together have cost this much", z.optional(dollars)),
  maxSteps: flag("--max-steps <n>", "the built-in agent's rounds of tool calls in one run", z.optional(positiveInt)),
};

export const node = flag(
  "--node <name>",
  "run it on this node, on any with auto, or here with local",
  z.optional(text.check(z.toLowerCase())),
);
export const checks = flag(
  "--check <command>",
  "a command that must pass, besides the project's (repeatable)",
  textList,
);
export const base = flag(
  "--base <ref>",
  "start from this branch, tag or commit; a branch is also where it lands",
  optionalText,
);
export const noVerify = flag("--no-verify", "skip your git hooks", toggle);

export const textByKey = z.record(z.string(), text);

export const treeId = z.string().check(z.trim(), z.toLowerCase(), z.regex(/^[0-9a-f]{7,64}$/, NOT_A_TREE));

export const timeout = flag("--timeout <seconds>", "give up after this long", z.optional(seconds));

const numbersIn = (given: (string | number)[]): number[] =>
  given.flatMap((it) => String(it).split(",")).map((it) => Number(/^\s*#?(\d+)\s*$/.exec(it)?.[1]));

/** Numbers, or as they are typed: "#3", or "3,4". */
export const taskIds = z.pipe(
  z.array(z.union([z.number(), z.string()])),
  z.pipe(z.transform(numbersIn), z.array(taskId)),
);
