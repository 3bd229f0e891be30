import { basename, parse } from "node:path";
import * as z from "zod/mini";
import { splitFrontMatter } from "./front-matter.js";
import type { LegacyImport, OldTask } from "./legacy-import.js";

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

export function importNex(legacy: LegacyImport): void {
  legacy.each(".nex", /^config\.json$/i, (path) => {
    for (const [key, value] of Object.entries(legacy.json(path, anything))) legacy.setting(path, key, value);
  });
  legacy.each(".nex/skills", /./, (path) => legacy.put(path, path.replace(".nex", ".baton")));
  legacy.each(".nex/hooks", /./, (path) => legacy.put(path, path.replace(".nex", ".baton")));
  legacy.each(".nex", /^push-allowlist$/i, (path) => {
    const lines = legacy
      .text(path)
      .split("\n")
      .map((line) => line.trim());
    legacy.put(
      path,
      ".baton/secrets-allow",
      lines.map((line) => (line && !line.startsWith("#") ? `text:${line}` : line)).join("\n"),
    );
  });
  legacy.each(".nex/memory", /^memory\.json$/i, (path) => {
    for (const [key, entry] of Object.entries(legacy.json(path, anything)))
      legacy.memory[key] = String((entry as { value?: unknown })?.value ?? entry);
    legacy.imported.push(path);
  });
  legacy.each(".nex/memory", /(?<!^memory)\.md$/i, (path) => {
    legacy.memory[parse(path).name] = splitFrontMatter(legacy.text(path)).body.trim();
    legacy.imported.push(path);
  });
  legacy.each(".nex/sessions", /\.json$/i, (path) => legacy.tasks.push(sessionTask(path, legacy.json(path, session))));
  legacy.each(".nex/plans", /\.(json|md)$/i, (path) => {
    const text = legacy.text(path);
    const title = /\.json$/i.test(path) ? legacy.json(path, anything).task : undefined;
    legacy.tasks.push({
      source: path,
      request: `Plan: ${title ?? parse(path).name}`,
      history: [{ role: "assistant", text }],
    });
  });
}
