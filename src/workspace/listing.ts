import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isCredentialPath } from "../core/secrets.js";
import type { Workspace } from "../core/workspace.js";
import { type Checkout, checkoutOf, gitList } from "./git.js";

export interface Listing {
  /** Absolute. An ignored folder stands for all that it holds. */
  files: string[];
  /** Credential files that git does not track, here and in the main checkout. */
  secrets: string[];
}

/** `flags` can ask for the tracked files too. */
async function filesIn(checkout: Checkout, ...flags: string[]): Promise<{ tracked: string[]; untracked: string[] }> {
  const others = ["ls-files", "-z", "-t", "--others", "--exclude-standard"];
  const lists = await Promise.all([
    gitList(checkout, [...others, ...flags]),
    gitList(checkout, [...others, "--ignored", "--directory"]),
  ]);
  const found = { tracked: [] as string[], untracked: [] as string[] };
  for (const entry of lists.flat())
    found[entry.startsWith("?") ? "untracked" : "tracked"].push(join(checkout.root, entry.slice(2).replace(/\/$/, "")));
  return found;
}

export async function listWorkspace(workspace: Workspace): Promise<Listing> {
  if (workspace.kind === "folder") {
    const files = readdirSync(workspace.path).map((name) => join(workspace.path, name));
    return { files, secrets: files.filter(isCredentialPath) };
  }
  const [{ tracked, untracked }, mainCheckout] = await Promise.all([
    filesIn(checkoutOf(workspace), "--cached"),
    workspace.kind === "worktree" ? filesIn(workspace.repository) : undefined,
  ]);
  return {
    files: [...tracked, ...untracked],
    secrets: [...untracked, ...(mainCheckout?.untracked ?? [])].filter(isCredentialPath),
  };
}
