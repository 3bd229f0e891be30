import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Repository } from "../core/workspace.js";
import { withTempFolder } from "../system/temp-folder.js";
import { type Checkout, git, gitFailure, tryGit } from "./git.js";

/** The objects of `refs` that the commits in `known` do not reach. Undefined if there are none. */
export function makeBundle(checkout: Checkout, refs: string[], known: string[]): Promise<Buffer | undefined> {
  return withTempFolder("bundle", async (folder) => {
    const file = join(folder, "bundle");
    const args = ["bundle", "create", "--quiet", file, "--ignore-missing", "--stdin"];
    const result = await tryGit(checkout, args, { input: [...refs, ...known.map((it) => `^${it}`), ""].join("\n") });
    if (result.code === 0) return readFile(file);
    if (result.stderr.includes("empty bundle")) return undefined;
    throw gitFailure(args, result);
  });
}

/** Adds a bundle's objects. The names of its refs are ignored, so a stranger's bundle can move none. */
export function unpackBundle(checkout: Checkout, bundle: Uint8Array): Promise<void> {
  return withTempFolder("bundle", async (folder) => {
    const file = join(folder, "bundle");
    await writeFile(file, bundle);
    await git(checkout, ["bundle", "unbundle", file]);
  });
}

/** A bundle does not say where a shallow clone's history ends, so that travels beside it. */
export function shallowCommits({ commonDir }: Repository): string[] {
  const file = join(commonDir, "shallow");
  return (existsSync(file) && readFileSync(file, "utf8").match(/^[0-9a-f]+$/gm)) || [];
}

export function markShallow(repository: Repository, commits: string[]): void {
  const all = new Set([...shallowCommits(repository), ...commits]);
  if (commits.length > 0) writeFileSync(join(repository.commonDir, "shallow"), `${[...all].join("\n")}\n`);
}
