import { cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import retry from "p-retry";
import { Refusal } from "../domain/errors.js";
import type { Checkpoint, Repository, Worktree } from "../domain/workspace.js";
import { filesLeftOut, takeCheckpoint } from "./checkpoint.js";
import { checkoutOf, git, gitList, isAncestor, resolveRevision, splitList, tryGit } from "./git.js";

const SLUG_CHARS = 40;
/** Written last, so that a worktree whose making was cut off is known for what it is. */
const COMPLETE = "baton-complete";

interface Plan extends Pick<Worktree, "repository" | "key" | "base" | "target" | "upstream"> {
  folder: string;
  title: string;
}

export function planWorktree({ folder, title, ...known }: Plan): Worktree {
  const words =
    title
      .toLowerCase()
      .slice(0, SLUG_CHARS)
      .match(/[a-z0-9]+/g) ?? [];
  return {
    kind: "worktree",
    path: join(folder, known.key),
    branch: `baton/${[known.key, ...words].join("-")}`,
    ...known,
  };
}

/** Makes the worktree if it is not there, with the files of `restore` if given. */
export async function ensureWorktree(worktree: Worktree, restore?: Checkpoint): Promise<{ created: boolean }> {
  const checkout = checkoutOf(worktree);
  if (existsSync(worktree.path)) {
    if (existsSync(join(checkout.gitDir, COMPLETE))) return { created: false };
    if (restore && !existsSync(checkout.gitDir)) throw unknownToGit(worktree);
  }
  await addWorktree(worktree);
  await git(checkout, ["read-tree", "--reset", "-u", restore?.tree ?? "HEAD"]);
  if (restore) await git(checkout, ["reset", "--quiet"]);
  await copyIncludedFiles(worktree.repository, worktree.path);
  writeFileSync(join(checkout.gitDir, COMPLETE), "");
  return { created: true };
}

function unknownToGit({ path, repository }: Worktree): Refusal {
  return new Refusal(
    `${repository.root} no longer knows the worktree ${path}. Save what you need from it, then delete it.`,
  );
}

async function addWorktree(worktree: Worktree): Promise<void> {
  const { repository, path, branch, base } = worktree;
  const start = (await resolveRevision(repository, `refs/heads/${branch}`)) ?? base;
  const args = ["worktree", "add", "--no-checkout", "-B", branch, path, start];
  function add(): Promise<string> {
    deleteWorktree(worktree);
    return git(repository, args);
  }
  // Git fails if it reads another worktree's entry while that is being written.
  await retry(add, { retries: 4, minTimeout: 20 });
}

/** Not `git worktree prune`, which would also forget the user's own worktrees on a disk that is unplugged. */
export function deleteWorktree(worktree: Worktree): void {
  for (const folder of [worktree.path, checkoutOf(worktree).gitDir]) rmSync(folder, { recursive: true, force: true });
}

/** Copies the ignored files that `.worktreeinclude` lists. Others would become part of the change. */
async function copyIncludedFiles(repository: Repository, destination: string): Promise<void> {
  const list = join(repository.root, ".worktreeinclude");
  if (!existsSync(list)) return;
  const listed = await gitList(repository, ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`]);
  const options = { input: listed.join("\0"), env: { GIT_LITERAL_PATHSPECS: "0" } };
  const { stdout } = await tryGit(repository, ["check-ignore", "-z", "--stdin"], options);
  for (const path of splitList(stdout)) {
    cpSync(join(repository.root, path), join(destination, path), {
      recursive: true,
      verbatimSymlinks: true,
      force: false,
    });
  }
}

/** Removes the worktree and its branch once a ref holds their work. Refuses if something would be lost. */
export async function removeWorktree(worktree: Worktree): Promise<Checkpoint | undefined> {
  const { repository, path, branch, base } = worktree;
  const { gitDir } = checkoutOf(worktree);
  if (existsSync(path) && !existsSync(gitDir)) throw unknownToGit(worktree);
  const hasFiles = existsSync(path) && existsSync(join(gitDir, COMPLETE));
  const leftOut = hasFiles ? await filesLeftOut(worktree) : [];
  if (leftOut.length > 0) {
    throw new Refusal(`No checkpoint holds ${leftOut.join(", ")}. Move or delete that in ${path}, then run: baton gc`);
  }
  const checkpoint = hasFiles ? await takeCheckpoint(worktree, "final") : undefined;
  deleteWorktree(worktree);
  if (
    existsSync(repository.gitDir) &&
    (await isAncestor(repository, `refs/heads/${branch}`, checkpoint?.commit ?? base))
  ) {
    // It fails only if the user has checked the branch out, and then it is theirs.
    await tryGit(repository, ["branch", "-D", branch]);
  }
  return checkpoint;
}
