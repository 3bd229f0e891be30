import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../core/agent.js";
import { Refusal } from "../core/errors.js";
import type { Repository, Worktree } from "../core/workspace.js";
import { sendSignal } from "../system/process-family.js";
import { configValue, type GitResult, gitFailure, gitLines, tryGit } from "./git.js";
import { gitEnvironment } from "./git-settings.js";

const TRANSFER_TIMEOUT_MS = 15 * 60_000;
const NETWORK_FAULT =
  /could not resolve|failed to connect|couldn't connect|connection (refused|timed out|reset|closed)|unreachable|empty reply|returned error: (5\d\d|429)/i;
/** With no refmap, the user's remote-tracking branches stay as they are. */
const FETCH = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-prune", "--refmap="];

/** The remote did not answer, so the same transfer may work later. */
export class RemoteUnreachable extends Refusal {}

/** Where and as whom git talks to remotes. */
export interface Transport {
  repository: Repository;
  env: Environment;
  signal: AbortSignal;
  /** Whether a person is at a terminal, to give a passphrase. */
  attended: boolean;
}

/** `remote` is a remote's name, or an address. */
export interface RemoteBranch {
  remote: string;
  branch: string;
}

async function transfer({ repository, env, signal, attended }: Transport, args: string[]): Promise<GitResult> {
  const limit = AbortSignal.any([signal, AbortSignal.timeout(TRANSFER_TIMEOUT_MS)]);
  let end = (): void => undefined;
  const result = await tryGit(repository, args, {
    env: { ...gitEnvironment(env), ...(!attended && { GIT_TERMINAL_PROMPT: "0" }) },
    attached: attended,
    announce(pid) {
      limit.throwIfAborted();
      end = () => void sendSignal(attended ? pid : -pid, "SIGTERM");
      limit.addEventListener("abort", end);
    },
  }).finally(() => limit.removeEventListener("abort", end));
  if (result.code === 0) return result;
  signal.throwIfAborted();
  if (limit.aborted) throw new RemoteUnreachable(`git ${args[0]} did not finish in time.`);
  const failure = gitFailure(args, result);
  throw NETWORK_FAULT.test(result.stderr) ? new RemoteUnreachable(failure.message) : failure;
}

export function listRemotes(repository: Repository): Promise<string[]> {
  return gitLines(repository, ["remote"]);
}

/** The remote and branch that the task's target follows, and the remote that `git push` would use for it. */
export async function remotesOf(
  worktree: Pick<Worktree, "repository" | "target" | "upstream">,
): Promise<{ base: string; branch: string | null; push: string }> {
  const { repository, target, upstream } = worktree;
  const setting = (name: string): Promise<string | undefined> | undefined =>
    target ? configValue(repository, `branch.${target}.${name}`) : undefined;
  const all = await listRemotes(repository);
  const tracked = upstream?.split("/")[2] ?? (await setting("remote"));
  // A branch that follows another local one has "." here.
  const isTracking = tracked !== undefined && tracked !== ".";
  const base = isTracking ? tracked : all.length === 1 ? (all[0] as string) : "origin";
  const push = (await setting("pushRemote")) ?? (await configValue(repository, "remote.pushDefault")) ?? base;
  const missing = [base, push].find((it) => !all.includes(it));
  if (missing) throw new Refusal(`The repository has no remote "${missing}" to push to. Add one with: git remote add`);
  const merges = isTracking && !upstream ? await setting("merge") : undefined;
  return { base, push, branch: merges?.replace("refs/heads/", "") ?? target };
}

/** A remote's address as git uses it, and as it is written. `insteadOf` can make either the one that names the host. */
export async function addressesOf(
  repository: Repository,
  remote: string,
  use: "fetch" | "push",
): Promise<[string, string]> {
  const { stdout } = await tryGit(repository, ["remote", "get-url", ...(use === "push" ? ["--push"] : []), remote]);
  const pushUrl = use === "push" ? await configValue(repository, `remote.${remote}.pushurl`) : undefined;
  return [stdout.trim() || remote, pushUrl ?? (await configValue(repository, `remote.${remote}.url`)) ?? remote];
}

export async function defaultBranchOf(transport: Transport, remote: string): Promise<string> {
  const { stdout } = await transfer(transport, ["ls-remote", "--symref", "--", remote, "HEAD"]);
  const branch = /^ref: refs\/heads\/(\S+)/.exec(stdout)?.[1];
  if (branch) return branch;
  throw new Refusal(`${remote} has no default branch. Name one with --onto.`);
}

/** Undefined if there is no such branch. */
export async function remoteTip(transport: Transport, { remote, branch }: RemoteBranch): Promise<string | undefined> {
  const { stdout } = await transfer(transport, ["ls-remote", "--", remote, `refs/heads/${branch}`]);
  const entries = stdout.split("\n").map((line) => line.split("\t"));
  return entries.find(([, ref]) => ref === `refs/heads/${branch}`)?.[0];
}

/** Gets the branch's commits, and returns its tip. It writes no ref, so several processes can do it at once. */
export async function fetchBranch(transport: Transport, source: RemoteBranch): Promise<string | undefined> {
  const tip = await remoteTip(transport, source);
  if (tip) await transfer(transport, ["fetch", ...FETCH, "--", source.remote, tip]);
  return tip;
}

/** Refuses unless the branch is at `expected`, or with none does not exist. Returns what the remote said. */
export async function pushCommit(
  transport: Transport,
  { remote, branch }: RemoteBranch,
  commit: string,
  expected = "",
): Promise<string> {
  const { repository } = transport;
  const ref = `refs/heads/${branch}`;
  // LFS uploads from its pre-push hook, and Baton's own git runs no hook.
  if (existsSync(join(repository.commonDir, "lfs")) && (await usesLfs(repository, commit)))
    await transfer(transport, ["lfs", "push", remote, commit]);
  const options = ["--no-follow-tags", `--force-with-lease=${ref}:${expected}`];
  return (await transfer(transport, ["push", ...options, "--", remote, `${commit}:${ref}`])).stderr;
}

async function usesLfs(repository: Repository, commit: string): Promise<boolean> {
  const search = ["grep", "--quiet", "filter=lfs", commit, "--", ":(glob)**/.gitattributes"];
  return (await tryGit(repository, search, { env: { GIT_LITERAL_PATHSPECS: "0" } })).code === 0;
}
