import { type ChildProcessByStdio, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { Refusal } from "../core/errors.js";
import type { GitWorkspace, Repository } from "../core/workspace.js";
import { FILTER_QUERY, filterOverrides, gitEnvironment, NEVER_FILTERING, settingsFor } from "./git-settings.js";

/** A checkout. Without `gitDir`, git looks for it from `root`, which is safe only in a folder of the user's own. */
export type Checkout = Pick<Repository, "root"> & Partial<TaskCheckout>;

/** With `userRoot`, the files are an agent's, and that is the user's own checkout. In place it is `root` too. */
type TaskCheckout = Repository & { userRoot?: string };

export interface GitOptions {
  input?: string | Readable;
  /** Of the input and the output. With latin1, file names that are not UTF-8 pass through unharmed. */
  encoding?: "latin1";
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

export const BATON_IDENTITY = {
  GIT_AUTHOR_NAME: "Baton",
  GIT_AUTHOR_EMAIL: "baton@localhost",
  GIT_COMMITTER_NAME: "Baton",
  GIT_COMMITTER_EMAIL: "baton@localhost",
};

export function checkoutOf(workspace: GitWorkspace): TaskCheckout {
  const { repository, path, key } = workspace;
  if (workspace.kind === "in-place") return { ...repository, userRoot: repository.root };
  const { root, commonDir } = repository;
  return { root: path, gitDir: join(commonDir, "worktrees", key), commonDir, userRoot: root };
}

/** Asking would double the number of calls, so an answer serves for a moment. */
const FILTERS_VALID_MS = 5000;
const knownFilters = new Map<string, { at: number; filters: Promise<string[]> }>();

async function filterVariables({ root, userRoot, commonDir }: Checkout, command = ""): Promise<NodeJS.ProcessEnv> {
  if (!userRoot || !commonDir || NEVER_FILTERING.has(command)) return {};
  let known = knownFilters.get(commonDir);
  if (!known || performance.now() - known.at > FILTERS_VALID_MS) {
    const query = tryGit({ root: userRoot, gitDir: commonDir }, FILTER_QUERY);
    known = { at: performance.now(), filters: query.then(({ stdout }) => splitList(stdout)) };
    knownFilters.set(commonDir, known);
  }
  return filterOverrides({ root, userRoot }, await known.filters, gitEnvironment(process.env));
}

type GitProcess = ChildProcessByStdio<Writable | null, Readable, Readable>;

/** The one place that starts git. Its input has been written and closed. */
export async function startGit(checkout: Checkout, args: string[], options: GitOptions = {}): Promise<GitProcess> {
  const { root, gitDir, userRoot } = checkout;
  for (const folder of [userRoot, root]) if (folder && !existsSync(folder)) throw new MissingFolder(folder);
  const place = gitDir ? [`--git-dir=${gitDir}`, `--work-tree=${root}`] : [];
  const filters = await filterVariables(checkout, args[0]);
  const env = { ...gitEnvironment(process.env), ...filters, ...options.env };
  const settings = settingsFor(args).flatMap((setting) => ["-c", setting]);
  const held = options.announce ? ["/bin/sh", "-c", 'read _ && exec "$@"', "sh"] : [];
  const [program = "", ...words] = [...held, "git", ...place, ...settings, ...args];
  const stdio: StdioOptions = [options.input || options.announce ? "pipe" : "ignore", "pipe", "pipe"];
  const child = spawn(program, words, { cwd: root, env, stdio, detached: !options.attached }) as GitProcess;
  await once(child, "spawn").catch((error) => {
    if (error.code !== "ENOENT") throw error;
    if (!existsSync(root)) throw new MissingFolder(root);
    throw new Refusal("git is not installed, or not on PATH. Baton needs 2.38 or later.");
  });
  if (child.stdin) writeInput(child.stdin, child.pid as number, options);
  return child;
}

function writeInput(stdin: Writable, pid: number, { input = "", encoding, announce }: GitOptions): void {
  // Git may exit before it has read its input; the exit code says why.
  stdin.on("error", () => undefined);
  try {
    announce?.(pid);
    if (announce) stdin.write("\n");
  } finally {
    if (typeof input === "string") stdin.end(Buffer.from(input, encoding));
    else input.pipe(stdin);
  }
}

export class MissingFolder extends Refusal {
  constructor(folder: string) {
    super(
      `The folder ${folder} no longer exists. If it is a repository that has moved, run in its new place: baton repo add`,
    );
  }
}

export async function tryGit(checkout: Checkout, args: string[], options: GitOptions = {}): Promise<GitResult> {
  const child = await startGit(checkout, args, options);
  const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
  child.stdout.on("data", (chunk) => stdout.push(chunk));
  child.stderr.on("data", (chunk) => stderr.push(chunk));
  const [code] = await once(child, "close");
  return { code, stdout: Buffer.concat(stdout).toString(options.encoding), stderr: Buffer.concat(stderr).toString() };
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

/** For a command that prints one value on each line. */
export async function gitLines(checkout: Checkout, args: string[]): Promise<string[]> {
  return (await gitOutput(checkout, args)).split("\n").filter(Boolean);
}

/** Git's output as it comes. Throws at the end if git failed, and ends git if the reader stops early. */
export async function* gitChunks(checkout: Checkout, args: string[], options?: GitOptions): AsyncGenerator<Buffer> {
  const child = await startGit(checkout, args, options);
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  let isRead = false;
  try {
    yield* child.stdout;
    isRead = true;
  } finally {
    if (!isRead) child.kill();
    await ended;
  }
  const [[code], stderr] = await ended;
  const command = args.filter((word, index) => word !== "-c" && args[index - 1] !== "-c");
  if (code !== 0) throw gitFailure(command, { code, stdout: "", stderr });
}

export const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
const KEPT_MS = 2000;
const recent = new Map<string, Promise<string>>();

/**
 * For a command whose output depends only on these objects. Around a run several readers ask the same, and since an id
 * always names the same content, they share one answer.
 */
export function queryObjects(
  checkout: Checkout,
  objects: string[],
  args: string[],
  options: Pick<GitOptions, "encoding"> & { input?: string } = {},
): Promise<string> {
  if (!objects.every((name) => OBJECT_ID.test(name))) return gitOutput(checkout, args, options);
  const key = JSON.stringify([checkout.commonDir ?? checkout.root, args, options]);
  const known = recent.get(key);
  if (known) return known;
  const answer = gitOutput(checkout, args, options);
  const forget = (): boolean => recent.delete(key);
  recent.set(key, answer);
  answer.then(() => setTimeout(forget, KEPT_MS).unref(), forget);
  return answer;
}

/** Of an entry in a tree or an index, as git lists it. */
export const pathOf = (entry: string): string => entry.slice(entry.indexOf("\t") + 1);

/** A commit for Baton's own use, which moves no ref. */
export function commitAsBaton(checkout: Checkout, tree: string, parents: string[], message: string): Promise<string> {
  const args = ["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent]), "-m", message];
  return git(checkout, args, { env: BATON_IDENTITY });
}

export async function resolveRevision(checkout: Checkout, revision: string): Promise<string | undefined> {
  const { code, stdout } = await tryGit(checkout, ["rev-parse", "--verify", "--quiet", revision]);
  return code === 0 ? stdout.trim() : undefined;
}

/** The full names of the refs that match any of the patterns. */
export function listRefs(checkout: Checkout, ...patterns: string[]): Promise<string[]> {
  return gitLines(checkout, ["for-each-ref", "--format=%(refname)", ...patterns]);
}

export async function isAncestor(checkout: Checkout, ancestor: string, of: string): Promise<boolean> {
  return (await tryGit(checkout, ["merge-base", "--is-ancestor", ancestor, of])).code === 0;
}

export async function configValue(checkout: Checkout, ...query: string[]): Promise<string | undefined> {
  return (await tryGit(checkout, ["config", ...query])).stdout.trim() || undefined;
}
