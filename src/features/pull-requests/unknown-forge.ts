import { text } from "node:stream/consumers";
import type { NewPullRequest } from "../../forges/forge.js";
import { isWebAddress, parseRemote } from "../../forges/sites.js";
import { findProgram, startProgram } from "../../system/program.js";
import { addressesOf, type RemoteBranch } from "../../workspace/remote.js";
import type { Remotes } from "./connection.js";

type Request = Omit<NewPullRequest, "head">;

/** gh may be signed in to a host that Baton's settings do not name. */
async function openWithGh({ repository, env }: Remotes, branch: string, request: Request): Promise<string | undefined> {
  const program = findProgram("gh", env.PATH);
  if (!program) return undefined;
  const { base, title, body, draft } = request;
  const options = [
    `--head=${branch}`,
    `--base=${base}`,
    `--title=${title}`,
    "--body-file=-",
    ...(draft ? ["--draft"] : []),
  ];
  const gh = await startProgram([program, "pr", "create", ...options], { cwd: repository.root, env });
  gh.child.stdin.end(body);
  const [output, { code }] = await Promise.all([text(gh.child.stdout), gh.exited]);
  // If there is one already, gh fails and names it.
  return (code === 0 ? /https?:\/\/\S+/.exec(output) : /https?:\/\/\S+\/pull\/\d+/.exec(gh.stderrTail()))?.[0];
}

/** The best link that there is: a pull request, the one that the remote printed, or else the repository. */
export async function linkAfterPush(
  remotes: Remotes,
  source: RemoteBranch,
  request: Request,
  said: string,
): Promise<string> {
  const found = (await openWithGh(remotes, source.branch, request)) ?? /^remote:.*?(https?:\/\/\S+)/m.exec(said)?.[1];
  if (found) return found;
  const [address] = await addressesOf(remotes.repository, source.remote, "push");
  const url = parseRemote(address);
  const page =
    url && `${isWebAddress(url) ? url.origin : `https://${url.hostname}`}${url.pathname.replace(/\.git$/, "")}`;
  return `${page ?? address}#${source.branch}`;
}
