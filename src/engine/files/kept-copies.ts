import { lstatSync } from "node:fs";
import { copyFile, link, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { listFiles, summarizePaths } from "../../core/format.js";
import type { Worktree } from "../../core/workspace.js";
import { taskFolder } from "../../system/paths.js";
import type { StepContext } from "../worker/step-context.js";

/** Only tools write in these, and they can be large. */
const TOOL_FOLDER = /(^|\/)(node_modules|dist|_?build|coverage|htmlcov|\.(next|nuxt|output|svelte-kit))\//;

/**
 * Keeps a copy, which outlasts the worktree, of ignored files that may be the person's. Those that appear while a check
 * or the setup runs are taken for its output, but the person may have written one meanwhile, and nothing can tell.
 */
export async function keepCopies(
  { app, journal }: StepContext,
  worktree: Worktree,
  paths: string[],
  reason: string,
): Promise<void> {
  const files = paths.filter(
    (path) => !TOOL_FOLDER.test(path) && lstatSync(join(worktree.path, path), { throwIfNoEntry: false })?.isFile(),
  );
  if (files.length === 0) return;
  const folder = join(taskFolder(app.home, journal.task().id), "kept", `${worktree.key}-${Date.now()}`);
  for (const path of files) {
    const [from, to] = [join(worktree.path, path), join(folder, path)];
    await mkdir(dirname(to), { recursive: true });
    // A link takes no room, but not every disk can make one.
    await link(from, to).catch(() => copyFile(from, to));
  }
  const text = `${reason}: ${listFiles(summarizePaths(files), 10)}. ${folder} keeps a copy.`;
  journal.append({ type: "trace.notice", text });
}
