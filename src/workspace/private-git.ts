import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Repository, Worktree } from "../core/workspace.js";
import { checkoutOf, git, gitLines, gitList, gitOutput, OBJECT_ID, pathOf, splitList, tryGit } from "./git.js";
import { updateIndex } from "./git-index.js";
import { BYTES } from "./latin1.js";
import { forgetOperation, unfinishedOperation } from "./unfinished.js";

/** They describe the user's own git folder, or have been followed already. */
const NOT_COPIED = /^(include(if)?\.|extensions\.|core\.(worktree|bare|repositoryformatversion|sparse))/;
const MAY_BE_A_LIST = /\..*\.|^(safe|credential|http|blame|log|notes|format)\./;
const OWN_SETTINGS = ["core.bare\nfalse", "gc.auto\n0"];

export interface PrivateHead {
  branch: string | null;
  /** Undefined before the first commit. */
  commit: string | undefined;
}

/** Gives a scratch worktree a private git folder, so that a hook can stage and stash without touching the user's. */
export async function usePrivateGit(scratch: Worktree, head: PrivateHead): Promise<string> {
  // Not a pointer to a folder elsewhere, since some hooks open .git/COMMIT_EDITMSG by that name.
  const folder = join(scratch.path, ".git");
  await createPrivateGit(folder, scratch, head, await userSettings(scratch.repository));
  return folder;
}

/** The user's branches and tags, by name. */
export async function userRefs(repository: Repository): Promise<Record<string, string>> {
  const query = ["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/", "refs/remotes/", "refs/tags/"];
  return Object.fromEntries((await gitLines(repository, query)).map((line) => line.split(" ")));
}

/**
 * Makes a git folder that borrows the user's objects, and returns the refs that it copied. Whatever runs there may write
 * its config, so from then on only a confined git may open it.
 */
export async function createPrivateGit(
  folder: string,
  worktree: Worktree,
  { branch, commit }: PrivateHead,
  settings: string[],
): Promise<Record<string, string>> {
  const { gitDir, commonDir } = checkoutOf(worktree);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const format = `--object-format=${worktree.base.length > 40 ? "sha256" : "sha1"}`;
  const [refs] = await Promise.all([
    userRefs(worktree.repository),
    git({ root: folder }, ["init", "--quiet", "--bare", "--template=", format], {
      env: { GIT_DEFAULT_REF_FORMAT: "files" },
    }),
  ]);
  writeFileSync(join(folder, "objects/info/alternates"), `${join(commonDir, "objects")}\n`);
  const copy = (from: string, name: string): void => {
    if (existsSync(join(from, name)))
      cpSync(join(from, name), join(folder, name), { recursive: true, preserveTimestamps: true });
  };
  for (const name of ["shallow", "info/exclude", "info/attributes"]) copy(commonDir, name);
  for (const name of readdirSync(gitDir).filter((it) => /^(index|sharedindex\..*)$/.test(it))) copy(gitDir, name);

  const headRef = `refs/heads/${branch ?? "baton-detached"}`;
  const packed = Object.entries({ ...refs, ...(branch && commit && { [headRef]: commit }) });
  writeFileSync(join(folder, "packed-refs"), packed.map(([name, object]) => `${object} ${name}\n`).join(""));
  writeFileSync(join(folder, "HEAD"), commit && !branch ? `${commit}\n` : `ref: ${headRef}\n`);
  const config = withoutOverridden([...settings, ...OWN_SETTINGS]).map(asConfigText);
  writeFileSync(join(folder, "config"), config.join(""), { flag: "a" });
  return refs;
}

/**
 * The settings in force in the user's checkout, each as `key<LF>value`. To include their files would not do, since
 * `includeIf "gitdir:…"`, which often holds the identity, goes by where the git folder is.
 */
export async function userSettings(repository: Repository): Promise<string[]> {
  const fields = (await gitOutput(repository, ["config", "-z", "--list", "--show-scope"])).split("\0");
  return fields.filter((entry, at) => at % 2 === 1 && fields[at - 1] !== "command" && !NOT_COPIED.test(entry));
}

/** Several files become one, and `git config` refuses to change a key that is there twice. Some keys are lists. */
function withoutOverridden(settings: string[]): string[] {
  const keyOf = (entry: string): string => entry.split("\n", 1)[0] as string;
  const last = new Map(settings.map((entry, index) => [keyOf(entry), index]));
  return settings.filter((entry, index) => MAY_BE_A_LIST.test(keyOf(entry)) || last.get(keyOf(entry)) === index);
}

function asConfigText(entry: string): string {
  const [, section, subsection, name, value] = /^([^.]+)(?:\.([^\n]*))?\.([^.\n]+)(?:\n(.*))?$/s.exec(entry) ?? [];
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
  return `[${header}]\n\t${value === undefined ? name : `${name} = ${quoted(value)}`}\n`;
}

// What an agent's git has done is read from its private folder and repeated in the worktree's own. Only object ids and
// index entries cross over, never a file: git would run what a config or a rebase's list of steps says.

const OPERATION_HEADS = ["ORIG_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

/** Marks a rebase that can only be aborted in the worktree's own git folder, since its steps are in the private one. */
export const MIRRORED_REBASE = "rebase-merge/baton-mirror";

/** Prints a `name value` line for each fact, then an empty line and the index. */
export const READ_STATE = `show() { read -r value 2> /dev/null < "$GIT_DIR/$2" && echo "$1 $value"; }
echo "branch $(git symbolic-ref --quiet HEAD)"
echo "HEAD $(git rev-parse --quiet --verify HEAD)"
for name in ${OPERATION_HEADS.join(" ")}; do show "$name" "$name"; done
for folder in rebase-merge rebase-apply; do
  [ -d "$GIT_DIR/$folder" ] || continue
  echo "rebase yes"
  for name in head-name orig-head onto; do show "$name" "$folder/$name"; done
done
git for-each-ref --format='%(refname) %(objectname)' refs/heads/ || exit
[ -s "$GIT_DIR/logs/refs/stash" ] && git log --walk-reflogs --no-show-signature --format='%gd %H' refs/stash --
echo
git ls-files -z --stage`;

export interface GitState {
  /** The ref that HEAD points to, if any. */
  branch: string;
  /** By the name of a branch, a stash entry, or one of git's own such as HEAD. */
  commits: Record<string, string>;
  /** The ref that is being rebased, or "detached". */
  rebasing: string | undefined;
  index: string[];
}

export function parseState(output: Buffer): GitState {
  const end = output.indexOf("\n\n");
  const lines = output.subarray(0, end).toString().split("\n");
  const facts: Record<string, string> = Object.fromEntries(lines.map((line) => line.split(" ", 2)));
  return {
    branch: facts.branch ?? "",
    commits: Object.fromEntries(Object.entries(facts).filter(([, value]) => OBJECT_ID.test(value))),
    rebasing: facts.rebase && (facts["head-name"] ?? "detached"),
    index: splitList(output.subarray(end + 2).toString("latin1")),
  };
}

export const ownRef = ({ branch }: Worktree): string | undefined => (branch ? `refs/heads/${branch}` : undefined);

export interface WorktreeState {
  /** The ref that HEAD points to, or "HEAD". */
  branch: string;
  commit: string | undefined;
  index: string[];
  /** Differs whenever any of this does, or the operation that is under way. */
  digest: string;
}

export async function readWorktreeState(worktree: Worktree): Promise<WorktreeState> {
  const checkout = checkoutOf(worktree);
  const [head, index] = await Promise.all([
    tryGit(checkout, ["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]),
    gitList(checkout, ["ls-files", "-z", "--stage"], BYTES),
  ]);
  const [commit, branch = "HEAD"] = head.code === 0 ? head.stdout.trim().split("\n") : [];
  const facts = [branch, commit, unfinishedOperation(checkout), ...index];
  return { branch, commit, index, digest: createHash("sha256").update(facts.join("\0")).digest("hex") };
}

/** The input for `update-index --index-info` that turns one index into another. Entries that stay keep their file times. */
export function indexChanges(from: string[], to: string[]): string[] {
  const [before, after] = [new Set(from), new Set(to)];
  const differing = [...from.filter((it) => !after.has(it)), ...to.filter((it) => !before.has(it))];
  const paths = new Set(differing.map(pathOf));
  const noObject = "0".repeat(differing[0]?.split(" ")[1]?.length ?? 0);
  return [...[...paths].map((path) => `0 ${noObject}\t${path}`), ...to.filter((it) => paths.has(pathOf(it)))];
}

/** It moves no ref but the task's own branch. On any other branch of the agent's, the worktree's HEAD is detached. */
export async function applyState(worktree: Worktree, state: GitState, changes: string[]): Promise<void> {
  const checkout = checkoutOf(worktree);
  const { branch, commits, rebasing } = state;
  const own = ownRef(worktree);
  const ownTip = own && commits[own];
  if (own && ownTip) await git(checkout, ["update-ref", "--no-deref", own, ownTip]);
  if (ownTip && branch === own) await git(checkout, ["symbolic-ref", "HEAD", own]);
  else if (commits.HEAD) await git(checkout, ["update-ref", "--no-deref", "HEAD", commits.HEAD]);
  await updateIndex(checkout, "--replace --index-info", changes);
  // This also passes the staged files through the user's filters, which is how LFS gets their contents.
  if (changes.length > 0)
    await tryGit(checkout, ["update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"]);

  forgetOperation(checkout);
  const write = (name: string, text: string | undefined): unknown =>
    text && writeFileSync(join(checkout.gitDir, name), `${text}\n`);
  for (const name of OPERATION_HEADS) write(name, commits[name]);
  if (!rebasing) return;
  mkdirSync(join(checkout.gitDir, "rebase-merge"));
  write(MIRRORED_REBASE, "The agent began this rebase.");
  write("rebase-merge/head-name", rebasing === own ? own : "detached HEAD");
  for (const name of ["orig-head", "onto"]) write(`rebase-merge/${name}`, commits[name] ?? commits.HEAD);
}
