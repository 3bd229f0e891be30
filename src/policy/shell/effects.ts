import type { Ecosystem } from "../../core/hosts.js";

export interface RunEffect {
  type: "run";
  /** As it is spelled, one word each. */
  argv: string[];
  /** Without its path or global options, such as `git push` for `/usr/bin/git -C app push`. */
  canonical: string[];
  readOnly: boolean;
  /** What it needs that the sandbox withholds. */
  needs?: "network" | "git folder" | "outside";
  /** Whose registry it downloads from. */
  registry?: Ecosystem;
  /** Started by a program such as `npx`, whose own ruling covers it. */
  implied?: boolean;
}

/** A path is absolute unless it holds unknown text. */
export interface PathEffect {
  /** list: only names and sizes. search: everything below it is read. wipe: everything below it is deleted. */
  type: "list" | "read" | "search" | "write" | "wipe";
  path: string;
}

/** What a sandbox keeps a dangerous effect to: the workspace's files, or its own processes. */
export type Reach = "workspace" | "processes";

/** Something that a command line would do. The judge lists these, and the policy rules on each. */
export type Effect =
  | RunEffect
  | PathEffect
  | { type: "fetch"; url: string }
  | { type: "ssh"; host: string; readOnly: boolean }
  /** `what` completes "It …". */
  | { type: "forbidden" | "dangerous"; what: string; reach?: Reach }
  /** dynamic: a program that is named only at run time. hidden: code that cannot be seen or parsed. */
  | { type: "dynamic" | "hidden"; what: string };

/** One program's start, as its handler sees it. */
export interface Call {
  /** Lower case, without its folder. */
  readonly name: string;
  readonly args: string[];
  /** What is piped or redirected into it, if anything. */
  readonly input: string | undefined;
  /** What it prints, where that can be told. */
  output?: string;
  canonical: string[];
  needs?: RunEffect["needs"];
  registry?: Ecosystem;
  touch(how: PathEffect["type"], ...paths: string[]): void;
  add(effect: Effect): void;
  forbid(what: string): void;
  danger(what: string, reach?: Reach): void;
  /** It starts another program. */
  run(argv: string[], options?: { cwd?: string; implied?: boolean }): void;
  /** It hands text to a shell. */
  script(text: string): void;
  /** What the text would do in a shell on another machine. */
  remote(text: string): Effect[];
  assign(assignment: string): void;
  changeFolder(path: string): void;
}

/** Reports what a program does, and returns whether it is read-only apart from what it reported. */
export type Handler = (call: Call) => boolean;
export type Handlers = Record<string, Handler>;

/** The same handler for each of the space-separated names. */
export function each(names: string, handler: Handler): Handlers {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, handler]));
}
