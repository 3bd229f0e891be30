import type { ForgeClient } from "./client.js";
import { ignoring, type RemoteComment, type RemotePullRequest } from "./forge.js";

// Gitea's API was modelled on GitHub's. This is what the two have in common.

export type User = { login: string } | null;

export interface CommonPull {
  number: number;
  html_url: string;
  title: string;
  user: User;
  state: "open" | "closed";
  merge_commit_sha: string | null;
  head: { ref: string; sha: string; repo: { full_name: string } | null };
  base: { ref: string; sha: string };
}

export interface Comment {
  id: number;
  user: User;
  body?: string;
  html_url: string;
}

type Access = { permission: string };
type CommonFields = Pick<RemotePullRequest, "number" | "url" | "author" | "head" | "base">;

export function commonFieldsOf({ number, html_url, user, head, base }: CommonPull): CommonFields {
  return {
    number,
    url: html_url,
    author: user?.login ?? "",
    head: { project: head.repo?.full_name ?? null, branch: head.ref, commit: head.sha },
    base: { branch: base.ref, commit: base.sha },
  };
}

export function commentOf(kind: string, { id, user, body = "", html_url }: Comment): RemoteComment {
  return { id: `${kind}-${id}`, author: user?.login ?? "", text: body, url: html_url };
}

/** Undefined if the token may not ask. */
export function readAccess(client: ForgeClient, repo: string, user: string): Promise<Access | undefined> {
  return client
    .get<Access>(`${repo}/collaborators/${encodeURIComponent(user)}/permission`)
    .catch((error) => ignoring(404)(error) ?? { permission: "none" })
    .catch(ignoring(403));
}
