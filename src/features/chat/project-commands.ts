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
import { fillTemplate } from "./command-template.js";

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
