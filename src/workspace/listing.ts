import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isCredentialPath } from "../core/credentials.js";
import type { Workspace } from "../core/workspace.js";
import { type Checkout, checkoutOf, gitList } from "./git.js";

export interface Listing {
  /** Absolute. An ignored folder stands for all that it holds. */
  files: string[];
  /** Credential files that git does not track, here and in the main checkout. */
  secrets: string[];
}

async function untrackedIn(checkout: Checkout): Promise<string[]> {
  const others = ["ls-files", "-z", "--others", "--exclude-standard"];
  const lists = await Promise.all([
    gitList(checkout, others),
    gitList(checkout, [...others, "--ignored", "--directory"]),
  ]);
  return lists.flat().map((path) => join(checkout.root, path.replace(/\/$/, "")));
}

export async function listWorkspace(workspace: Workspace): Promise<Listing> {
  if (workspace.kind === "folder") {
    const files = readdirSync(workspace.path).map((name) => join(workspace.path, name));
    return { files, secrets: files.filter(isCredentialPath) };
  }
  const checkout = checkoutOf(workspace);
  const [tracked, untracked, inMainCheckout] = await Promise.all([
    gitList(checkout, ["ls-files", "-z"]),
    untrackedIn(checkout),
    workspace.kind === "worktree" ? untrackedIn(workspace.repository) : [],
  ]);
  return {
    files: [...tracked.map((path) => join(checkout.root, path)), ...untracked],
    secrets: [...untracked, ...inMainCheckout].filter(isCredentialPath),
  };
}
