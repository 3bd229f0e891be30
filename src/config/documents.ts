import { existsSync, readdirSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { UsageError } from "../core/errors.js";
import { isCredentialPath } from "../core/secrets.js";
import { isInside, realPathIfPresent, statOf } from "../system/paths.js";
import { readTextFile } from "./text-file.js";

/** What `init` writes. A document that still reads like this says nothing, so it is left out of briefs. */
export const TEMPLATES: Record<string, string> = {
  "project.md": "# Project\n\n<!-- What this is, who uses it and how it is laid out. Every agent is given this. -->\n",
  "rules.md": "# Rules\n\n<!-- What every change must and must not do. -->\n",
  "knowledge.md": "# Knowledge\n\n<!-- What the code does not show: traps, outside systems, how to run things. -->\n",
  "decisions.md": "# Decisions\n\n<!-- What is settled and why, so that no agent opens it again. -->\n",
};

export interface ProjectDocument {
  name: string;
  text: string;
}

/** A document goes to a model service unasked, so a link in a cloned repository must not lead to a secret. */
export function readDocument(root: string, name: string): string | undefined {
  const path = join(root, name);
  const real = realPathIfPresent(path);
  if (!isInside(real, root) || isCredentialPath(real)) {
    throw new UsageError(
      `${path} is a link to ${real}, which Baton will not send to an agent. Replace it with a file.`,
    );
  }
  return readTextFile(path)?.trim();
}

/** The names in a folder, in order. None if there is no such folder. */
export function listFolder(folder: string): string[] {
  return statOf(folder)?.isDirectory() ? readdirSync(folder).sort() : [];
}

/** The root, as ".", and each folder below it on the way to `folder`. */
export function foldersDownTo(root: string, folder: string): string[] {
  const names = relative(root, folder).split(sep).filter(Boolean);
  return [".", ...names.map((_, index) => join(...names.slice(0, index + 1)))];
}

/** The files of a folder that have one of these names in any letter case, relative to `root`. */
export function filesNamed(root: string, folder: string, fileNames: string[]): string[] {
  const wanted = fileNames.map((name) => name.toLowerCase());
  return readdirSync(join(root, folder))
    .filter((name) => wanted.includes(name.toLowerCase()))
    .map((name) => join(folder, name));
}

/** What a project tells any agent that works in `folder`, from the root down. */
export function readInstructions(root: string, folder: string, fileNames: string[]): ProjectDocument[] {
  const names = foldersDownTo(root, folder)
    .filter((it) => existsSync(join(root, it)))
    .flatMap((it) => filesNamed(root, it, fileNames));
  // One is often a link to another.
  const byText = new Map(names.map((name) => [readDocument(root, name), name]));
  return [...byText].flatMap(([text, name]) => (text ? { name, text } : []));
}

export function readProjectDocuments(root: string): ProjectDocument[] {
  const folder = join(root, ".baton");
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return Object.entries(TEMPLATES).flatMap(([standard, template]) => {
    const file = files.find((it) => it === standard) ?? files.find((it) => it.toLowerCase() === standard);
    const text = file && readDocument(root, `.baton/${file}`);
    return text && text !== template.trim() ? [{ name: `.baton/${file}`, text }] : [];
  });
}
