/** Where git keeps a checkout's data. Recorded up front, so that Baton never follows a `.git` that an agent can edit. */
export interface Repository {
  /** The checkout in which the task was started. */
  root: string;
  gitDir: string;
  /** The same as `gitDir`, unless `root` is itself a linked worktree. */
  commonDir: string;
}

export interface Worktree {
  kind: "worktree";
  path: string;
  repository: Repository;
  /** Unique to the task. It names its refs, and its folder under `commonDir/worktrees`. */
  key: string;
  /** Null for a throwaway worktree, whose HEAD is detached. */
  branch: string | null;
  /** The branch that the task started from and lands on; null from a detached HEAD. */
  target: string | null;
  /** The remote-tracking ref that it started from. Accept makes `target` from it, or brings `target` up to it. */
  upstream?: string;
  /** The commit that the change is measured from. */
  base: string;
}

export interface InPlace {
  kind: "in-place";
  path: string;
  repository: Repository;
  key: string;
}

/** A folder that is no repository, so it has no checkpoints. */
export interface PlainFolder {
  kind: "folder";
  path: string;
}

export type GitWorkspace = Worktree | InPlace;
export type Workspace = GitWorkspace | PlainFolder;

/** The files at one moment, held by a ref under `refs/baton/`. */
export interface Checkpoint {
  ref: string;
  commit: string;
  tree: string;
}

export interface Check {
  command: string;
  /** The subfolder that it runs in. */
  folder?: string;
}

export interface CheckResult extends Check {
  passed: boolean;
  /** The end of what it printed, with the reason if it was cut short. */
  output: string;
  durationMs: number;
  /** The tree that it ran on. Older versions left it out, and let files outside the tree decide a result. */
  tree?: string;
  timedOut?: boolean;
  /** For a failure: whether it fails without the change too, if that is known. */
  failsOnBase?: boolean;
  /** The program for want of which it could not run. */
  missingProgram?: string;
}

/** Whether a check passes on a tree that a task started from. */
export type BaseCheck = Check & { tree: string; passed: boolean };

/** A git hook's refusal. */
export interface HookFailure {
  hook: string;
  output: string;
}

/** A commit that is built and checked, and is about to move `branch` on from `from`. */
export interface BranchUpdate {
  branch: string;
  /** Null if the branch is new. */
  from: string | null;
  commit: string;
}

/** Something that looks like a secret, on an added line. */
export interface Leak {
  path: string;
  line: number;
  kind: string;
  /** Names it in the allow-list without revealing it. */
  fingerprint: string;
}

/** The line itself is never stored or shown. */
export type FoundLeak = Leak & { text: string };

/** The trees at the two ends of a change. */
export interface Ends {
  from: string;
  to: string;
}
