import type { Ecosystem } from "./folders.js";

/** An ignored folder or file that a workspace needs. */
export interface Entry {
  /** From the root of the checkout. */
  path: string;
  /** Whose installed packages it holds, or else "build". */
  kind: Ecosystem | "build";
  isFolder: boolean;
  /** True if it holds a .gitignore that covers all of it. */
  ignoresItself: boolean;
  /** Where its files are read from. */
  from: string;
  /** Where it was made, which is what its relative links start from. It differs from `from` on a node. */
  origin: string;
  /** The checkouts that its files may point at. The first is the one that it was found in. */
  checkouts: string[];
  /** The submodule that it is in, from the root of the checkout. */
  submodule?: string;
  /** For a settings file: its text without the passwords, which is used in place of the file. */
  content?: string;
}

export interface Skipped {
  path: string;
  /** Completes "It was not copied, because …". */
  reason: string;
}

export interface DependencyPlan {
  entries: Entry[];
  skipped: Skipped[];
}
