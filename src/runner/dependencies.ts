import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import type { Settings } from "../config/settings.js";
import type { Repository, Worktree } from "../domain/workspace.js";
import { ecosystemOf } from "../workspace/dependencies/folders.js";
import { gitList } from "../workspace/git.js";
import type { Shift } from "./shift.js";

export interface ProvideOptions {
  /** A task's own checkout, whose installed packages are taken in place of the user's. */
  installedIn?: Repository;
  /** Leaves the task's warnings as they are. */
  quiet?: boolean;
}

/** Gives a worktree the ignored dependency folders that it lacks. */
export async function provideDependencies(
  shift: Shift,
  _settings: Settings,
  worktree: Worktree,
  options: ProvideOptions = {},
): Promise<void> {
  const source = options.installedIn ?? worktree.repository;
  for (const path of await gitList(source, ["ls-files", "-z", "-oi", "--exclude-standard", "--directory"])) {
    shift.signal.throwIfAborted();
    const [from, to] = [join(source.root, path), join(worktree.path, path)];
    if (ecosystemOf(from) && !existsSync(to)) await cp(from, to, { recursive: true, verbatimSymlinks: true });
  }
}
