import { existsSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import which from "which";
import type { Environment } from "../domain/agent.js";
import { Refusal } from "../domain/errors.js";
import type { Worktree } from "../domain/workspace.js";
import { startProgram } from "../system/program.js";
import { configValue, git, tryGit } from "./git.js";

/** GitHub refuses a body over 65,536 characters. */
const BODY_CHARS = 65_000;

export interface Destination {
  remote: string;
  url: string;
  branch: string;
}

/** Where a pull request's commit would be pushed. Refuses if it could not be opened. */
export async function pushDestination(worktree: Worktree, env: Environment): Promise<Destination> {
  const { repository, target, upstream, branch, key } = worktree;
  if (!which.sync("gh", { path: env.PATH, nothrow: true })) {
    throw new Refusal("--pr needs the GitHub CLI. Install it from https://cli.github.com, then run: gh auth login");
  }
  const remote =
    upstream?.split("/")[2] || (target && (await configValue(repository, `branch.${target}.remote`))) || "origin";
  const url = await configValue(repository, `remote.${remote}.url`);
  if (!url) throw new Refusal(`The repository has no remote "${remote}" to push to. Add one with: git remote add`);
  return { remote, url, branch: branch ?? `baton/${key}` };
}

export async function pushCommit(
  { repository }: Worktree,
  { remote, branch }: Destination,
  commit: string,
): Promise<void> {
  // LFS uploads from its pre-push hook, and Baton's own git runs no hook.
  if (existsSync(join(repository.commonDir, "lfs")) && (await usesLfs(repository, commit)))
    await git(repository, ["lfs", "push", remote, commit], { attached: true });
  // The lease lets a second attempt replace the first one's commit, but nothing that someone else pushed.
  await git(repository, ["push", "--force-with-lease", remote, `${commit}:refs/heads/${branch}`], { attached: true });
}

async function usesLfs(repository: Worktree["repository"], commit: string): Promise<boolean> {
  const search = ["grep", "--quiet", "filter=lfs", commit, "--", ":(glob)**/.gitattributes"];
  return (await tryGit(repository, search, { env: { GIT_LITERAL_PATHSPECS: "0" } })).code === 0;
}

export interface PullRequest {
  branch: string;
  title: string;
  body: string;
  env: Environment;
}

/** Returns its address. */
export async function openPullRequest({ repository, target }: Worktree, request: PullRequest): Promise<string> {
  const { branch, title, body, env } = request;
  const options = [`--head=${branch}`, ...(target ? [`--base=${target}`] : []), `--title=${title}`, "--body-file=-"];
  const gh = await startProgram(["gh", "pr", "create", ...options], { cwd: repository.root, env });
  gh.child.stdin.end(body.slice(0, BODY_CHARS));
  const [output, { code }] = await Promise.all([text(gh.child.stdout), gh.exited]);
  const url = /https?:\/\/\S+/.exec(output)?.[0];
  if (code === 0 && url) return url;
  throw new Refusal(`${branch} was pushed, but gh could not open the pull request: ${gh.stderrTail().trim()}`);
}
