import { existsSync } from "node:fs";
import * as z from "zod/mini";
import { isAddress } from "../core/hosts.js";
import { readJsonFolder } from "./json-file.js";

const PLACEHOLDERS = ["{workspace}", "{cwd}", "{prompt}", "{promptFile}", "{model}"];

const isValidArgument = (value: string): boolean => !/^\{\w+\}$/.test(value) || PLACEHOLDERS.includes(value);
const argument = z.string().check(z.refine(isValidArgument, `the placeholders are ${PLACEHOLDERS.join(", ")}`));

export const manifestFile = z.strictObject({
  $schema: z.optional(z.string()),
  id: z.string().check(z.regex(/^[a-z0-9][\w.-]*$/i, "use letters, digits, dots and dashes")),
  displayName: z.optional(z.string()),
  transport: z.enum(["command", "acp"]),
  permissions: z.optional(z.enum(["interactive", "deny", "approve"])),
  env: z.optional(z.record(z.string(), z.string())),
  sandbox: z.optional(
    z.strictObject({
      hosts: z.optional(z.array(z.string().check(z.refine(isAddress, "expected a host, or localhost:PORT")))),
      writable: z.optional(z.array(z.string().check(z.regex(/^~?\//, "must start with / or ~/")))),
      keys: z.optional(z.array(z.string())),
    }),
  ),
  startSeconds: z.optional(z.number().check(z.positive(), z.maximum(3600))),
  command: z.array(argument, 'expected an array of arguments, such as ["my-agent", "{prompt}"]').check(z.minLength(1)),
});

export type Manifest = z.output<typeof manifestFile>;

/** Also refuses an id that is the name of one of Baton's own agents. */
export function manifestSchema(agentNames: string[]): typeof manifestFile {
  const isFree = ({ id }: Manifest): boolean => !["auto", "pack", ...agentNames].includes(id.toLowerCase());
  return manifestFile.check(z.refine(isFree, { path: ["id"], error: "this id belongs to one of Baton's own agents" }));
}

export function readManifests(folder: string, agentNames: string[]): { found: Manifest[]; problems: string[] } {
  // This runs at every tool call, and making the schema would be most of its time.
  if (!existsSync(folder)) return { found: [], problems: [] };
  return readJsonFolder(folder, manifestSchema(agentNames), "manifest");
}
