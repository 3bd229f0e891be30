import { resolve } from "node:path";
import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Operation } from "../../core/operation.js";
import { shellLine } from "../../system/shell.js";
import { hunksBetween, plannedDiff } from "../file-diff.js";

export type Described = Omit<ToolCallUpdate, "toolCallId">;

/** Where an agent that gives no raw input spells out its command. */
export type CommandReader = (call: Described) => { command: string; cwd?: string } | undefined;

const inputOf = ({ rawInput }: Described): Record<string, unknown> => ({ ...(rawInput as object) });

/** A later message may leave a field empty that an earlier one filled. */
export function merge(known: Described, update: Described): Described {
  return {
    title: update.title ?? known.title,
    kind: update.kind ?? known.kind,
    content: update.content?.length ? update.content : known.content,
    locations: update.locations?.length ? update.locations : known.locations,
    rawInput: { ...inputOf(known), ...inputOf(update) },
  };
}

export function outputOf({ content }: Described): string {
  return (content ?? [])
    .flatMap((it) => (it.type === "content" && it.content.type === "text" ? it.content.text : []))
    .join("\n");
}

function writesOf({ content }: Described, paths: string[], startedIn: string): Operation[] {
  const diffs = new Map(
    (content ?? []).flatMap((it) => (it.type === "diff" ? [[resolve(startedIn, it.path), it] as const] : [])),
  );
  return [...new Set([...diffs.keys(), ...paths])].map((path) => {
    const change = diffs.get(path);
    const diff =
      change &&
      (change.oldText ? hunksBetween(change.oldText, change.newText) : plannedDiff(path, () => change.newText));
    return { type: "write", path, diff };
  });
}

/** Undefined if the agent has not said enough to tell. */
export function operationsOf(call: Described, startedIn: string, readCommand?: CommandReader): Operation[] | undefined {
  const input = inputOf(call);
  const paths = (call.locations ?? []).map(({ path }) => resolve(startedIn, path));
  const unlessEmpty = (operations: Operation[]): Operation[] | undefined =>
    operations.length > 0 ? operations : undefined;
  switch (call.kind) {
    case "think":
      return [];
    case "read":
      return unlessEmpty(paths.map((path) => ({ type: "read", path })));
    case "search":
      return typeof input.query === "string"
        ? undefined
        : (paths.length > 0 ? paths : [resolve(startedIn, String(input.path ?? "."))]).map((path) => ({
            type: "read",
            path,
            recursive: true,
          }));
    case "edit":
    case "delete":
    case "move":
      return unlessEmpty(writesOf(call, paths, startedIn));
    case "fetch":
      return typeof input.url === "string" ? [{ type: "fetch", url: input.url }] : undefined;
    case "execute": {
      const { command, cwd } = readCommand?.(call) ?? { command: input.command, cwd: input.workdir ?? input.cwd };
      const line = Array.isArray(command) ? shellLine(command.map(String)) : command;
      return typeof line === "string"
        ? [{ type: "command", command: line, cwd: resolve(startedIn, String(cwd ?? ".")) }]
        : undefined;
    }
    default:
      return undefined;
  }
}

export function asGenericCall(call: Described): Operation[] {
  return [
    {
      type: "tool",
      name: call.kind ?? "unknown",
      input: { title: call.title, ...inputOf(call), details: outputOf(call) || undefined },
    },
  ];
}
