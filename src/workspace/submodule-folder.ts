// A submodule in a workspace is a worktree of the user's clone. Git's submodule commands are not made for that, so its
// git folder is arranged to look like a clone of its own.

import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Repository } from "../core/workspace.js";
import { tryGit } from "./git.js";

const COMMON = "common";
/** Git may write these later. It follows a link to either, even one that leads nowhere yet. */
const MADE_LATER = ["packed-refs", "shallow"];

export async function arrangeGitFolder(parent: Repository, name: string, submodule: Repository): Promise<void> {
  moveUnderParent(parent, name, submodule);
  await separateConfig(submodule);
}

/** `git reset --recurse-submodules` looks nowhere else. A link stays behind, so that the user's clone still knows it. */
function moveUnderParent(parent: Repository, name: string, { gitDir }: Repository): void {
  const place = join(realpathSync(parent.gitDir), "modules", name);
  // A clone that was made in the workspace may hold someone's commits.
  if (existsSync(join(place, "objects"))) return;
  rmSync(place, { recursive: true, force: true });
  cpSync(gitDir, place, { recursive: true });
  rmSync(gitDir, { recursive: true });
  symlinkSync(relative(realpathSync(dirname(gitDir)), place), gitDir);
}

/**
 * It shares all with the user's clone but the config. `git submodule update` rewrites `core.worktree` wherever that is
 * set, which would point their checkout at the task's.
 */
async function separateConfig({ root, gitDir, commonDir }: Repository): Promise<void> {
  const [common, shared] = [join(realpathSync(gitDir), COMMON), realpathSync(commonDir)];
  mkdirSync(common);
  for (const name of new Set([...readdirSync(shared), ...MADE_LATER])) {
    if (!name.startsWith("config")) symlinkSync(relative(common, join(shared, name)), join(common, name));
  }
  const config = join(common, "config");
  copyFileSync(join(shared, "config"), config);
  writeFileSync(join(gitDir, "commondir"), `${COMMON}\n`);
  // It fails if there is no such setting, as in a clone that keeps its git folder inside it.
  await tryGit({ root, gitDir }, ["config", "--file", config, "--unset-all", "core.worktree"]);
}
