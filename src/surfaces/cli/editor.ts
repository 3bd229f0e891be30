import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readTextFile } from "../../config/text-file.js";
import { Refusal, UsageError } from "../../core/errors.js";
import type { Session } from "./session.js";

/** Opens the person's editor, and passes the result to `save`. If that fails, the file is kept. */
export async function editText<T>(
  session: Session,
  text: string,
  save: (edited: string) => Promise<T>,
  name = "spec.md",
): Promise<T> {
  const { VISUAL, EDITOR } = session.context.app.env;
  const editor = VISUAL || EDITOR || (session.interactive ? "vi" : undefined);
  if (!editor) throw new UsageError("There is no terminal and no $EDITOR. Give the text, or - to read it from stdin.");
  const folder = mkdtempSync(join(tmpdir(), "baton-edit-"));
  const file = join(folder, name);
  writeFileSync(file, text);
  try {
    const { status } = spawnSync("/bin/sh", ["-c", `${editor} "$1"`, "sh", file], { stdio: "inherit" });
    if (status !== 0) throw new Refusal(`${editor} exited with code ${status}, so nothing was saved.`);
    const result = await save(readTextFile(file) ?? "");
    rmSync(folder, { recursive: true });
    return result;
  } catch (error) {
    session.context.warn(`Your text is in ${file}`);
    throw error;
  }
}
