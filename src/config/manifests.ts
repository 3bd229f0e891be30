import * as z from "zod/mini";
import { readJsonFolder } from "./json-folder.js";

const RESERVED_IDS = ["auto", "pack", "builtin", "claude", "claude-code", "codex", "gemini", "deepseek-harness"];
const PLACEHOLDERS = ["{workspace}", "{cwd}", "{prompt}", "{promptFile}", "{model}"];

const argument = z
  .string()
  .check(
    z.refine(
      (value) => !/^\{\w+\}$/.test(value) || PLACEHOLDERS.includes(value),
      `the placeholders are ${PLACEHOLDERS.join(", ")}`,
    ),
  );

export const manifestFile = z.strictObject({
  $schema: z.optional(z.string()),
  id: z.string().check(
    z.regex(/^[a-z0-9][\w.-]*$/i, "use letters, digits, dots and dashes"),
    z.refine((id) => !RESERVED_IDS.includes(id.toLowerCase()), "this id belongs to one of Baton's own agents"),
  ),
  displayName: z.optional(z.string()),
  transport: z.enum(["command", "acp"]),
  permissions: z.optional(z.enum(["interactive", "deny", "approve"])),
  env: z.optional(z.record(z.string(), z.string())),
  startSeconds: z.optional(z.number().check(z.positive(), z.maximum(3600))),
  command: z.array(argument, 'expected an array of arguments, such as ["my-agent", "{prompt}"]').check(z.minLength(1)),
});

export type Manifest = z.output<typeof manifestFile>;

export function readManifests(folder: string): { manifests: Manifest[]; problems: string[] } {
  const { found, problems } = readJsonFolder(folder, manifestFile, "manifest");
  return { manifests: found, problems };
}
