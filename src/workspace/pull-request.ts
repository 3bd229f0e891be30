import { existsSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import which from "which";
import type { Environment } from "../core/agent.js";
import { Refusal } from "../core/errors.js";
import type { Worktree } from "../core/workspace.js";
import { startProgram } from "../system/program.js";
import { configValue, git, gitFailure, resolveRevision, tryGit } from "./git.js";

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
  const url = (await tryGit(repository, ["remote", "get-url", "--push", remote])).stdout.trim();
  if (!url) throw new Refusal(`The repository has no remote "${remote}" to push to. Add one with: git remote add`);
  return { remote, url, branch: branch ?? `baton/${key}` };
}

/** The newest commit under the task that the remote's branch has. Anything after it is the user's own unpushed work. */
export async function publishedBase(
  { repository, key, target, base }: Worktree,
  { remote }: Destination,
): Promise<string> {
  const fetched = `refs/baton/${key}/remote`;
  // With no refmap, the user's remote-tracking branches stay as they are.
  const options = [
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--no-prune",
    "--refmap=",
  ];
  const args = ["fetch", ...options, remote, `+${target ? `refs/heads/${target}` : "HEAD"}:${fetched}`];
  const result = await tryGit(repository, args, { attached: true });
  if (result.stderr.includes("couldn't find remote ref"))
    throw new Refusal(`${remote} has no branch ${target}. Push it first, or name another with --onto.`);
  if (result.code !== 0) throw gitFailure(args, result);
  const common = (await tryGit(repository, ["merge-base", base, fetched])).stdout.trim();
  return common || git(repository, ["rev-parse", fetched]);
}

export async function pushCommit(
  { repository, key }: Worktree,
  { remote, url, branch }: Destination,
  commit: string,
): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const record = (pushed: string): string => `refs/baton/${key}/pushed-${pushed}`;
  // A second attempt may replace the first one's commit, but nothing that someone else has pushed.
  const [present = ""] = (await git(repository, ["ls-remote", url, ref], { attached: true })).split("\t");
  if (present && !(await resolveRevision(repository, record(present)))) {
    throw new Refusal(
      `Someone else has pushed to ${branch} on ${remote}, so it was left as it is. Merge or delete that branch there first.`,
    );
  }
  await git(repository, ["update-ref", record(commit), commit]);
  // LFS uploads from its pre-push hook, and Baton's own git runs no hook.
  if (existsSync(join(repository.commonDir, "lfs")) && (await usesLfs(repository, commit)))
    await git(repository, ["lfs", "push", remote, commit], { attached: true });
  const options = ["--no-follow-tags", `--force-with-lease=${ref}:${present}`];
  await git(repository, ["push", ...options, remote, `${commit}:${ref}`], { attached: true });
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
