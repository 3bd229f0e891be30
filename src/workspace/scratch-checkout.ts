import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { GitWorkspace, Worktree } from "../core/workspace.js";
import { checkoutOf, commitAsBaton, git } from "./git.js";
import { deleteWorktree, ensureWorktree } from "./worktree.js";

const PURPOSES = ["merged", "clean", "base"] as const;
export type ScratchPurpose = (typeof PURPOSES)[number];

/** Gives a throwaway worktree that holds exactly this tree. Each call reuses the same folder. */
export type CheckOut = (tree: string, parent?: string) => Promise<Worktree>;

/** It has a fixed place, so one left by a crash is replaced by the next. */
function planScratch({ repository, key }: GitWorkspace, folder: string, purpose: ScratchPurpose): Worktree {
  const name = `${key}-${purpose}`;
  return { kind: "worktree", repository, key: name, path: join(folder, name), branch: null, target: null, base: "" };
}

export function deleteScratchCheckouts(owner: GitWorkspace, folder: string): void {
  for (const purpose of PURPOSES) deleteWorktree(planScratch(owner, folder, purpose));
}

export interface ScratchOptions {
  owner: GitWorkspace;
  folder: string;
  purpose: ScratchPurpose;
  /** Runs once, when the files are first there. */
  prepare(worktree: Worktree): Promise<void>;
}

/** Nothing is made unless `use` asks for it. */
export async function withScratchCheckout<T>(
  { owner, folder, purpose, prepare }: ScratchOptions,
  use: (checkOut: CheckOut) => Promise<T>,
): Promise<T> {
  const planned = planScratch(owner, folder, purpose);
  let isMade = false;

  const checkOut: CheckOut = async (tree, parent) => {
    const base = await commitAsBaton(owner.repository, `${tree}^{tree}`, parent ? [parent] : [], "Files under test");
    const scratch = { ...planned, base };
    if (isMade) await resetScratch(scratch);
    else {
      isMade = true;
      deleteWorktree(scratch);
      await ensureWorktree(scratch);
      await prepare(scratch);
    }
    return scratch;
  };

  try {
    return await use(checkOut);
  } finally {
    if (isMade) deleteWorktree(planned);
  }
}

async function resetScratch(scratch: Worktree): Promise<void> {
  const checkout = checkoutOf(scratch);
  await git(checkout, ["read-tree", "--reset", "-u", scratch.base]);
  await git(checkout, ["update-ref", "--no-deref", "HEAD", scratch.base]);
  await git(checkout, ["clean", "--force", "-d", "--quiet"]);
  rmSync(join(scratch.path, ".git"), { recursive: true, force: true });
  writeFileSync(join(scratch.path, ".git"), `gitdir: ${checkout.gitDir}\n`);
}
