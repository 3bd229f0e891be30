import { basename, parse } from "node:path";
import * as z from "zod/mini";
import { splitFrontMatter } from "./front-matter.js";
import type { Move, OldTask } from "./moving-in.js";

const anything = z.record(z.string(), z.unknown());
const session = z.object({ messages: z.array(z.object({ role: z.string(), content: z.optional(z.unknown()) })) });

function sessionTask(source: string, { messages }: z.output<typeof session>): OldTask {
  const history = messages.flatMap(({ role, content }): OldTask["history"] => {
    const text = Array.isArray(content)
      ? content.flatMap((part) => part?.text ?? []).join("\n")
      : String(content ?? "");
    return text.trim() && (role === "user" || role === "assistant") ? [{ role, text }] : [];
  });
  return { source, history, request: history.find(({ role }) => role === "user")?.text ?? basename(source) };
}

export function moveFromNex(move: Move): void {
  move.each(".nex", /^config\.json$/i, (path) => {
    for (const [key, value] of Object.entries(move.json(path, anything))) move.setting(path, key, value);
  });
  move.each(".nex/skills", /./, (path) => move.put(path, path.replace(".nex", ".baton")));
  move.each(".nex/hooks", /./, (path) => move.put(path, path.replace(".nex", ".baton")));
  move.each(".nex", /^push-allowlist$/i, (path) => {
    const lines = move
      .text(path)
      .split("\n")
      .map((line) => line.trim());
    move.put(
      path,
      ".baton/secrets-allow",
      lines.map((line) => (line && !line.startsWith("#") ? `text:${line}` : line)).join("\n"),
    );
  });
  move.each(".nex/memory", /^memory\.json$/i, (path) => {
    for (const [key, entry] of Object.entries(move.json(path, anything)))
      move.memory[key] = String((entry as { value?: unknown })?.value ?? entry);
    move.imported.push(path);
  });
  move.each(".nex/memory", /(?<!^memory)\.md$/i, (path) => {
    move.memory[parse(path).name] = splitFrontMatter(move.text(path)).body.trim();
    move.imported.push(path);
  });
  move.each(".nex/sessions", /\.json$/i, (path) => move.tasks.push(sessionTask(path, move.json(path, session))));
  move.each(".nex/plans", /\.(json|md)$/i, (path) => {
    const text = move.text(path);
    const title = /\.json$/i.test(path) ? move.json(path, anything).task : undefined;
    move.tasks.push({
      source: path,
      request: `Plan: ${title ?? parse(path).name}`,
      history: [{ role: "assistant", text }],
    });
  });
}
