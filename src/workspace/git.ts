import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Refusal } from "../domain/errors.js";
import type { GitWorkspace, Repository } from "../domain/workspace.js";

/** A checkout. Without `gitDir`, git looks for it from `root`, which is safe only in a folder of the user's own. */
export type Checkout = Pick<Repository, "root"> & Partial<Repository>;

export interface GitOptions {
  input?: string;
  env?: NodeJS.ProcessEnv;
  /** Keeps the terminal, for a passphrase. Otherwise Ctrl+C cannot cut git off halfway. */
  attached?: boolean;
  /** Hears git's pid before git does anything. If it throws, or this process dies first, git never starts. */
  announce?(pid: number): void;
}

export interface GitResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Whatever an agent may have put in the files, Baton's own git runs none of it. */
const NO_FOREIGN_CODE = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "submodule.recurse=false",
];

/** A git hook that calls Baton has these set, and they would point every call at its repository. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)$/;

export const BATON_IDENTITY = {
  GIT_AUTHOR_NAME: "Baton",
  GIT_AUTHOR_EMAIL: "baton@localhost",
  GIT_COMMITTER_NAME: "Baton",
  GIT_COMMITTER_EMAIL: "baton@localhost",
};

export function checkoutOf(workspace: GitWorkspace): Repository {
  const { repository, path, key } = workspace;
  if (workspace.kind === "in-place") return repository;
  return { root: path, gitDir: join(repository.commonDir, "worktrees", key), commonDir: repository.commonDir };
}

export async function tryGit(checkout: Checkout, args: string[], options: GitOptions = {}): Promise<GitResult> {
  const { root, gitDir } = checkout;
  if (!existsSync(root)) throw new Refusal(`The folder ${root} no longer exists.`);
  const place = gitDir ? [`--git-dir=${gitDir}`, `--work-tree=${root}`] : [];
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !LOCATION.test(name)));
  const env = { ...inherited, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_LITERAL_PATHSPECS: "1", ...options.env };
  const settings = NO_FOREIGN_CODE.flatMap((setting) => ["-c", setting]);
  const held = options.announce ? ["/bin/sh", "-c", 'read _ && exec "$@"', "sh"] : [];
  const [program = "", ...words] = [...held, "git", ...place, ...settings, ...args];
  const child = spawn(program, words, { cwd: root, env, detached: !options.attached });
  await once(child, "spawn").catch((error) => {
    throw error.code === "ENOENT"
      ? new Refusal("git is not installed, or not on PATH. Baton needs 2.38 or later.")
      : error;
  });
  // Git may exit before it has read its input; the exit code says why.
  child.stdin.on("error", () => undefined);
  try {
    options.announce?.(child.pid as number);
    if (options.announce) child.stdin.write("\n");
  } finally {
    child.stdin.end(options.input);
  }
  const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
  return { code, stdout, stderr };
}

export function gitFailure(args: string[], { stderr }: GitResult): Refusal {
  return new Refusal(`git ${args[0]} failed: ${stderr.trim().replace(/^(fatal|error): /, "")}`);
}

/** Git's output, exactly. Throws if it fails. */
export async function gitOutput(checkout: Checkout, args: string[], options?: GitOptions): Promise<string> {
  const result = await tryGit(checkout, args, options);
  if (result.code !== 0) throw gitFailure(args, result);
  return result.stdout;
}

/** For a command that prints one value. */
export async function git(checkout: Checkout, args: string[], options?: GitOptions): Promise<string> {
  return (await gitOutput(checkout, args, options)).trimEnd();
}

/** For a command that is given `-z`. */
export async function gitList(checkout: Checkout, args: string[], options?: GitOptions): Promise<string[]> {
  return splitList(await gitOutput(checkout, args, options));
}

export function splitList(output: string): string[] {
  return output.split("\0").filter(Boolean);
}

export async function resolveRevision(checkout: Checkout, revision: string): Promise<string | undefined> {
  const { code, stdout } = await tryGit(checkout, ["rev-parse", "--verify", "--quiet", revision]);
  return code === 0 ? stdout.trim() : undefined;
}

export async function isAncestor(checkout: Checkout, ancestor: string, of: string): Promise<boolean> {
  return (await tryGit(checkout, ["merge-base", "--is-ancestor", ancestor, of])).code === 0;
}

export async function configValue(checkout: Checkout, ...query: string[]): Promise<string | undefined> {
  return (await tryGit(checkout, ["config", ...query])).stdout.trim() || undefined;
}
