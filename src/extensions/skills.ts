import { basename, join, parse } from "node:path";
import { listFolder, readDocument } from "../config/documents.js";
import { splitFrontMatter } from "../config/front-matter.js";
import type { Configuration } from "../config/load.js";
import { isScriptSkill } from "../config/trust.js";
import { messageOf } from "../core/errors.js";
import { withoutSecrets } from "../core/secrets.js";
import { runShell } from "../system/shell.js";
import { type ExtensionRuntime, type ExtraTool, toolName } from "./extension.js";

/** Of the other agents' folders, only the skills with a SKILL.md count. */
const FOLDERS = [".baton/skills", ".claude/skills", ".agents/skills"];
const OUTPUT_CHARS = 1024 * 1024;

export interface Skill {
  name: string;
  path: string;
  description: string;
  enabled: boolean;
  /** What the system prompt says of it. */
  instructions: string;
  tools: ExtraTool[];
  commands: { name: string; description: string; run(text: string): Promise<string> }[];
  problem?: string;
}

export type SkillRequest =
  | { type: "describe" }
  | { type: "tool"; name: string; input: unknown }
  | { type: "command"; name: string; text: string };

interface Description {
  name?: string;
  description?: string;
  instructions?: string;
  commands?: { cmd: string; desc?: string }[];
  tools?: { function: { name: string; description?: string; parameters?: object } }[];
}

/** Each use is a process of its own, so a skill sees no key and cannot take the run down. */
async function askScript(path: string, request: SkillRequest, runtime: ExtensionRuntime): Promise<string> {
  const argv = [process.execPath, "--no-warnings", join(import.meta.dirname, "skill.mjs"), path];
  const env = withoutSecrets(runtime.env);
  const input = JSON.stringify(request);
  const { output, exit } = await runShell(argv, { ...runtime, env, input, outputChars: OUTPUT_CHARS });
  if (exit === "timeout") throw new Error(`It took over ${runtime.timeoutMs / 1000} s (timeouts.extensionSeconds)`);
  const [printed = "", result] = output.split("\0");
  if (exit.code !== 0) throw new Error((result ?? printed).trim() || "It ended with no result");
  return result || printed.trim();
}

async function readScript(path: string, runtime: ExtensionRuntime): Promise<Partial<Skill>> {
  const described = await askScript(path, { type: "describe" }, runtime);
  const { commands = [], tools = [], ...texts }: Description = JSON.parse(described);
  return {
    ...texts,
    commands: commands.map(({ cmd, desc = "" }) => ({
      name: cmd.replace(/^\//, ""),
      description: desc,
      run: (text) => askScript(path, { type: "command", name: cmd, text }, runtime),
    })),
    tools: tools.map(({ function: { name, description = "", parameters = { type: "object", properties: {} } } }) => ({
      name: toolName("skill", name),
      description,
      parameters,
      call: (input) => askScript(path, { type: "tool", name, input }, runtime),
    })),
  };
}

function readMarkdown(root: string, path: string): Partial<Skill> {
  const { fields, body } = splitFrontMatter(readDocument(root, path) ?? "");
  const { name, description = body.trim().split("\n")[0]?.replace(/^#+ */, "") } = fields;
  // A folder's skill can be long and bring files of its own, so the model reads it when it applies.
  const pointer = `${description}\nWhen that applies, first read ${join(root, path)}`;
  return {
    ...(name && { name }),
    description,
    instructions: /^skill\.md$/i.test(basename(path)) ? pointer : body.trim(),
  };
}

function skillFiles(root: string): { name: string; path: string }[] {
  const namesIn = (folder: string): string[] => listFolder(join(root, folder));
  const paths = FOLDERS.flatMap((folder) => namesIn(folder).map((entry) => ({ entry, path: `${folder}/${entry}` })));
  return paths.flatMap(({ entry, path }) => {
    const main = namesIn(path).find((it) => it.toLowerCase() === "skill.md");
    if (main) return { name: entry, path: `${path}/${main}` };
    if (!path.startsWith(".baton/")) return [];
    return /^[^.].*\.md$/i.test(entry) || isScriptSkill(path) ? { name: parse(entry).name, path } : [];
  });
}

/** Every skill of the project. One that is off, untrusted or broken has nothing in it but its name. */
export function loadSkills(
  { root, settings, switches, scriptSkills }: Configuration,
  runtime: ExtensionRuntime,
): Promise<Skill[]> {
  const isOn = (name: string): boolean => switches.skills?.[name] ?? !settings.skills.disabled.includes(name);
  const loading = skillFiles(root).map(async ({ name, path }): Promise<Skill> => {
    const empty = { name, path, description: "", enabled: false, instructions: "", tools: [], commands: [] };
    if (!isOn(name)) return empty;
    if (isScriptSkill(path) && !scriptSkills.includes(path))
      return { ...empty, problem: `The skill ${path} waits for: baton trust` };
    try {
      const skill = {
        ...empty,
        ...(isScriptSkill(path) ? await readScript(join(root, path), runtime) : readMarkdown(root, path)),
      };
      return isOn(skill.name) ? { ...skill, enabled: true } : { ...empty, name: skill.name };
    } catch (error) {
      return { ...empty, problem: `The skill ${path} is left out: ${messageOf(error)}` };
    }
  });
  return Promise.all(loading);
}
