import { existsSync, mkdirSync, realpathSync, renameSync, type Stats, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

export interface HomePaths {
  root: string;
  config: string;
  agents: string;
  logs: string;
  worktrees: string;
  /** Where new worktrees are made, and where earlier versions made them. */
  allWorktrees: string[];
  /** Per-task folders that its sandbox may write: temporary files, caches and the agent's git. */
  sandboxes: string;
  /** Holds the two above. It is `root`, but for macOS. */
  work: string;
  /** Per-task files that its agents may read: attachments and the long form of the brief. */
  tasks: string;
  private: string;
}

export function homePaths(env: NodeJS.ProcessEnv, platform = process.platform): HomePaths {
  const home = env.HOME || homedir();
  const onMac = join(home, "Library", "Application Support", "baton");
  const elsewhere = join(env.XDG_STATE_HOME || join(home, ".local", "state"), "baton");
  const root = resolve(env.BATON_HOME || (platform === "darwin" ? onMac : elsewhere));
  // Many build tools fail under a path that has a space in it.
  const work = root === onMac ? join(home, ".local", "state", "baton") : root;
  // What a node does for another machine is kept apart from its user's own tasks.
  const ownPart = (folder: string): string => (env.BATON_NODE ? join(folder, "nodes", env.BATON_NODE) : folder);
  const own = ownPart(root);
  return {
    root,
    config: join(root, "config.json"),
    agents: join(root, "agents"),
    logs: join(root, "logs"),
    work,
    worktrees: join(ownPart(work), "worktrees"),
    allWorktrees: [...new Set([work, root])].map((folder) => join(ownPart(folder), "worktrees")),
    sandboxes: join(ownPart(work), "sandboxes"),
    tasks: join(own, "tasks"),
    private: join(own, "private"),
  };
}

export const taskFolder = (home: HomePaths, task: number): string => join(home.tasks, String(task));

/** Replaces a leading `~`. With no home folder, the path stays as it is. */
export const expandHome = (path: string, home = "~"): string => path.replace(/^~(?=\/|$)/, () => home);

export const realPathIfPresent = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

export function isInside(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** Makes the folder and resolves its links, since agents report paths in that form. */
export function realFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return realpathSync(path);
}

/** Writes a file in one step, and for its owner alone. */
export function replaceFile(file: string, contents: string | Buffer, { flush = true } = {}): void {
  writeFileSync(`${file}.draft`, contents, { mode: 0o600, flush });
  renameSync(`${file}.draft`, file);
}

/** Undefined if nothing is there. Node's own option for this still throws when a parent is a file. */
export function statOf(path: string): Stats | undefined {
  return existsSync(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
}
