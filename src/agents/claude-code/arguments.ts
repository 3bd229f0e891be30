import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { listFolder, readDocument } from "../../config/documents.js";
import { frontMatterOf } from "../../config/front-matter.js";
import { markdownUnder, ProjectInstructions } from "../../config/instructions.js";
import { type Job, startFolder } from "../../core/agent.js";
import { messageOf } from "../../core/errors.js";
import { quoteInstructions } from "../prompt.js";
import { PLAN_TOOLS, WITHHELD_TOOLS } from "./tools.js";

export function argumentsFor(job: Job): string[] {
  const { resume, model, effort, budgetUsd, mayPlan, unreadable = [] } = job;
  // A skill's inline commands would not reach the gate, and nor would the files that a search opens.
  const settings = {
    disableSkillShellExecution: true,
    // Inside its own sandbox, a command could not reach Baton's.
    ...(job.sandbox && { sandbox: { enabled: false } }),
    permissions: { deny: unreadable.flatMap((path) => [`Read(/${path})`, `Read(/${path}/**)`]) },
  };
  return [
    ...["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"],
    ...["--include-partial-messages", "--replay-user-messages"],
    ...[
      "--permission-prompt-tool=stdio",
      `--permission-mode=${resume?.isPlanning ? "plan" : "default"}`,
      `--disallowed-tools=${[...WITHHELD_TOOLS, ...(mayPlan ? [] : PLAN_TOOLS)].join(",")}`,
    ],
    `--settings=${JSON.stringify(settings)}`,
    ...(resume ? [`--resume=${resume.id}`] : []),
    ...(resume?.fork ? ["--fork-session"] : []),
    // For a model that is too new for Baton's own price table.
    ...(budgetUsd ? [`--max-budget-usd=${budgetUsd + (resume?.costUsd ?? 0)}`] : []),
    ...(model ? [`--model=${model}`] : []),
    ...(effort ? [`--effort=${effort}`] : []),
  ];
}

// A repository's own settings could run hooks unasked, and leaving them out leaves out all else under .claude too.
// So until they are trusted, Baton passes on the parts that run no code.

const HARMLESS_FIELDS = `name description when_to_use argument-hint arguments disable-model-invocation user-invocable
  tools disallowedTools model effort maxTurns color context agent paths`.split(/\s+/);
const RUNS_CODE = ["hooks", "mcpServers"];

export interface UntrustedProject {
  arguments: string[];
  /** The instructions that apply once the agent works on this file. */
  instructionsFor(path: string): string | undefined;
}

function definitionFiles(workspace: string): string[] {
  const folders = listFolder(join(workspace, ".claude/skills"));
  return [
    ...folders.map((name) => `.claude/skills/${name}/SKILL.md`).filter((it) => existsSync(join(workspace, it))),
    ...["agents", "commands"].flatMap((kind) => markdownUnder(workspace, `.claude/${kind}`)),
  ];
}

/** Copies the skills, sub-agents and commands into a plugin, and says whether there were any. */
function writePlugin(workspace: string, plugin: string, warn: (text: string) => void): boolean {
  function write(name: string, text: string): void {
    mkdirSync(dirname(join(plugin, name)), { recursive: true });
    writeFileSync(join(plugin, name), text);
  }
  const names = definitionFiles(workspace);
  for (const name of names) {
    try {
      const { fields, body } = frontMatterOf(readDocument(workspace, name) ?? "");
      const heldBack = Object.keys(fields).filter((key) =>
        RUNS_CODE.some((it) => it.toLowerCase() === key.toLowerCase()),
      );
      if (heldBack.length > 0) warn(`The ${heldBack.join(" and ")} of ${name} are held back, since they run code.`);
      const head = Object.entries(fields).flatMap(([key, value]) =>
        HARMLESS_FIELDS.includes(key) ? `${key}: ${JSON.stringify(value)}\n` : [],
      );
      const folder = dirname(join(workspace, name));
      const place = name.endsWith("/SKILL.md") ? `This skill's other files are in ${folder}\n\n` : "";
      const expanded = body.replace(/\$\{CLAUDE_SKILL_DIR\}/g, () => folder);
      write(relative(".claude", name), `---\n${head.join("")}---\n${place}${expanded}\n`);
    } catch (error) {
      warn(`${messageOf(error)} It is left out.`);
    }
  }
  if (names.length > 0) write(".claude-plugin/plugin.json", JSON.stringify({ name: "project" }));
  return names.length > 0;
}

export function prepareUntrusted(job: Job, warn: (text: string) => void): UntrustedProject {
  const { workspace, scratch, unreadable } = job;
  const instructions = new ProjectInstructions({ root: workspace, fileNames: ["CLAUDE.md"], unreadable, warn });
  const first = quoteInstructions(workspace, instructions.atStart(startFolder(job)));
  const file = join(scratch, "instructions.md");
  const plugin = join(scratch, "plugin");
  if (first) writeFileSync(file, first);
  return {
    arguments: [
      "--setting-sources=user",
      ...(first ? [`--append-system-prompt-file=${file}`] : []),
      ...(writePlugin(workspace, plugin, warn) ? [`--plugin-dir=${plugin}`] : []),
    ],
    instructionsFor: (path) => quoteInstructions(workspace, instructions.forFile(path)),
  };
}
