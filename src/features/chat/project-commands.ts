import { basename, relative } from "node:path";
import * as z from "zod/mini";
import { readDocument } from "../../config/documents.js";
import { splitFrontMatter } from "../../config/front-matter.js";
import { markdownUnder } from "../../config/instructions.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { defineAction, PEOPLE } from "../../engine/actions/action.js";
import { projectRoot } from "../../engine/actions/current-project.js";
import { text } from "../../engine/actions/fields.js";
import { string } from "../../engine/actions/outputs.js";

/** Where two have one name, the later folder wins. */
const FOLDERS = [".claude/commands", ".baton/commands"];

/** By name, the file. A subfolder is a prefix, as in frontend:test. */
function commandFiles(root: string): Map<string, string> {
  const nameOf = (path: string): string =>
    path
      .replace(/\.md$/i, "")
      .normalize()
      .toLowerCase()
      .replaceAll("/", ":")
      .replace(/[\s_]+/g, "-");
  // Editors and macOS leave hidden files beside the real ones.
  const filesIn = (folder: string): string[] =>
    markdownUnder(root, folder).filter((file) => !basename(file).startsWith("."));
  return new Map(FOLDERS.flatMap((folder) => filesIn(folder).map((file) => [nameOf(relative(folder, file)), file])));
}

const readCommand = (root: string, file: string): ReturnType<typeof splitFrontMatter> =>
  splitFrontMatter(readDocument(root, file) ?? "");

export const projectCommands = defineAction({
  name: "project-commands",
  summary: "The slash commands that the project defines as Markdown files",
  input: z.object({}),
  output: z.array(z.object({ name: string, file: string, description: string, argumentHint: string })),
  access: PEOPLE,
  readOnly: true,
  async run(_input, context) {
    const root = await projectRoot(context);
    return [...commandFiles(root)].map(([name, file]) => {
      try {
        const { fields, body } = readCommand(root, file);
        const [firstLine = ""] = body.trim().split("\n", 1);
        const description = fields.description || firstLine.replace(/^#+\s*/, "");
        return { name, file, description, argumentHint: fields["argument-hint"] ?? "" };
      } catch (error) {
        return { name, file, description: messageOf(error), argumentHint: "" };
      }
    });
  },
});

const PLACEHOLDER = /(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d+)(?![\w]|[.,]\d)|([A-Za-z_]\w*))/g;
const INLINE_COMMAND = /(?<=^|\s)!(`[^`\n]+`)/g;
const WORD = /["“]([^"”]*)["”](?=\s|$)|'([^']*)'(?=\s|$)|\S+/g;

/** Puts a person's arguments into a command's prompt. `names` are the arguments that its front matter declares. */
export function fillTemplate(template: string, typed: string, names: string[] = []): string {
  const words = [...typed.matchAll(WORD)].map(([word, double, single]) => double ?? single ?? word);
  // Claude Code counts from $0, but many files were written for tools that count from $1.
  const first = /\$0\b/.test(template) ? 0 : 1;
  function argumentFor(index?: string, position?: string, name = ""): string | undefined {
    if (index) return words[Number(index)] ?? "";
    // A number with no argument for it may be a price, or part of an awk program.
    if (position) return words[Number(position) - first];
    if (names.includes(name)) return words[names.indexOf(name)] ?? "";
    return name === "ARGUMENTS" ? typed : undefined;
  }
  let isUsed = false;
  const filled = template
    // Run here, it would escape the gate. So the agent is asked to run it.
    .replace(INLINE_COMMAND, "(run $1 to see this)")
    .replace(PLACEHOLDER, (written, escaped, index, position, name) => {
      const value = argumentFor(index, position, name);
      if (value === undefined) return written;
      if (escaped) return written.slice(1);
      isUsed = true;
      return value;
    });
  return isUsed || !typed ? filled : `${filled}\n\nARGUMENTS: ${typed}`;
}

export const expandCommand = defineAction({
  name: "expand-command",
  summary: "The prompt that one of the project's commands stands for",
  input: z.object({ name: text, text: z._default(z.string(), "") }),
  output: z.object({ prompt: string }),
  access: PEOPLE,
  readOnly: true,
  async run({ name, text }, context) {
    const root = await projectRoot(context);
    const file = commandFiles(root).get(name);
    if (!file) throw new Refusal(`The project has no command "${name}".`);
    const { fields, body } = readCommand(root, file);
    if (!body.trim()) throw new Refusal(`${file} has no prompt in it.`);
    return { prompt: fillTemplate(body.trim(), text, fields.arguments?.match(/\w+/g) ?? []) };
  },
});
