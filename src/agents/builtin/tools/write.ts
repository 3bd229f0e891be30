import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { realPathIfPresent, statOf } from "../../../system/paths.js";
import { hunksBetween } from "../../file-diff.js";
import { inStyleOf, replaceOnce } from "./replace.js";
import { fields, isOffLimits, list, locate, type Plan, type Tool, type ToolContext, text } from "./tool.js";

const MAX_FILE_BYTES = 10 * 1024 * 1024;

interface Replacement {
  old_text: string;
  new_text: string;
}

const asBytes = (value: string): string => Buffer.from(value).toString("latin1");

function contentOf(path: string): Buffer | null {
  const stats = statOf(path);
  if (stats && !stats.isFile()) throw new Error(`${path} is no regular file.`);
  if (stats && stats.size > MAX_FILE_BYTES)
    throw new Error(`${path} is over 10 MB, too large to edit this way. Use bash.`);
  return stats ? readFileSync(path) : null;
}

function lock(path: string, { locks, subagent }: ToolContext): void {
  if (!subagent) return;
  if ((locks.get(path) ?? subagent) !== subagent)
    throw new Error("Another sub-agent is changing this file. Leave it, and say so in your report.");
  locks.set(path, subagent);
}

function planWrite(
  given: string,
  context: ToolContext,
  change: (before: string | undefined) => { text: string; remark: string },
): Plan {
  const path = locate(given, context);
  const real = realPathIfPresent(path);
  lock(real, context);
  const before = contentOf(path);
  const { text: bytes, remark } = change(before?.toString("latin1"));
  const after = Buffer.from(bytes, "latin1");
  const shown = isOffLimits(real, context) ? "" : (before?.toString() ?? "");
  return {
    operations: [{ type: "write", path, diff: hunksBetween(shown, after.toString()) }],
    run() {
      const now = contentOf(path);
      if (now && before ? !now.equals(before) : now !== before)
        throw new Error(`${given} changed meanwhile, so it was left alone. Read it again.`);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, after);
      context.host.emit({ type: "edit", path, before, after });
      return `${before ? "Changed" : "Created"} ${given}.${remark}`;
    },
  };
}

function planEdits(given: string, replacements: Replacement[], context: ToolContext): Plan {
  const path = locate(given, context);
  // Whether an edit matches would tell what the file holds.
  if (existsSync(path) && [path, realpathSync(path)].some((it) => isOffLimits(it, context))) {
    throw new Error(`${given} may not be read, so it cannot be edited.`);
  }
  return planWrite(given, context, (before) => {
    if (before === undefined) throw new Error(`${given} does not exist. To make it, use write_file.`);
    if (before.includes("\0")) throw new Error(`${given} is binary or UTF-16, so it was left alone.`);
    let done = { text: before, remark: "" };
    for (const [index, { old_text, new_text }] of replacements.entries()) {
      try {
        const next = replaceOnce(done.text, asBytes(old_text), asBytes(new_text));
        done = { text: next.text, remark: done.remark + next.remark };
      } catch (error) {
        const place = replacements.length > 1 ? `In replacement ${index + 1}, ` : "";
        throw new Error(`Nothing was changed. ${place}${(error as Error).message}`);
      }
    }
    return done;
  });
}

const REPLACEMENT = { old_text: text("It must match exactly one place"), new_text: text() };

export const writeFile: Tool<{ path: string; content: string }> = {
  name: "write_file",
  description: "Create a file, or replace all of one.",
  parameters: fields({ path: text(), content: text() }),
  plan: ({ path, content }, context) =>
    planWrite(path, context, (before = "") => ({ text: inStyleOf(before, asBytes(content)), remark: "" })),
};

export const editFile: Tool<{ path: string } & Replacement> = {
  name: "edit_file",
  description: "Replace one piece of a file.",
  parameters: fields({ path: text(), ...REPLACEMENT }),
  plan: (input, context) => planEdits(input.path, [input], context),
};

export const patchFile: Tool<{ path: string; patches: Replacement[] }> = {
  name: "patch_file",
  description: "Make several replacements in one file, in order: all of them or none.",
  parameters: fields({ path: text(), patches: list(fields(REPLACEMENT)) }),
  plan: ({ path, patches }, context) => planEdits(path, patches, context),
};
