import type { Ecosystem } from "../../core/hosts.js";
import { isSecretName } from "../../core/secrets.js";
import { isKnown, UNKNOWN } from "./text.js";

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

/** Safe to set for any program. Others, such as PATH or GIT_PAGER, can make one run something else. */
const HARMLESS =
  /^(LANG|LANGUAGE|LC_\w+|TZ|TERM|COLUMNS|LINES|CI|DEBUG|PORT|(NO|FORCE)_COLOR|(NODE|RAILS|APP)_ENV|RUST_(LOG|BACKTRACE))$/;
/** These are usually exported already, or act on the shell itself, so a bare assignment is enough. */
const POWERFUL =
  /^(PATH|HOME|IFS|ENV|SHELL|CDPATH|GLOBIGNORE|PS4|\w*PAGER|EDITOR|(LD|DYLD|GIT|BASH|XDG|NODE|SSH|npm)_\w+|path|\w+_PROXY)$/;

export interface Surroundings {
  cwd: string;
  home: string;
  /** The variables whose values are known. */
  variables: Record<string, string>;
}

/** What the judge knows at one point in a line. It cannot tell which branch runs, so it keeps every possibility. */
export class Scope {
  readonly effects: Effect[] = [];
  readonly home: string;
  folders: string[];
  /** Where the last command, if it was a `cd`, has led. */
  entered: string[] | undefined;
  /** The functions whose bodies are being judged. */
  functions: string[] = [];
  depth = 0;
  readonly #variables: Map<string, string[]>;

  constructor({ cwd, home, variables }: Surroundings) {
    this.home = home;
    this.folders = [cwd];
    this.#variables = new Map(Object.entries({ HOME: home, ...variables }).map(([name, value]) => [name, [value]]));
  }

  valuesOf(name: string): string[] {
    if (name === "PWD") return this.folders;
    if (/^[?$#!]$|^(RANDOM|UID|SECONDS)$/.test(name)) return ["0"];
    const values = this.#variables.get(name);
    if (!values && isSecretName(name)) this.effects.push({ type: "read", path: UNKNOWN });
    // One that is not set is empty, which turns `$DIR/*` into `/*`.
    return values ?? (/^[\d@*]/.test(name) ? [UNKNOWN] : [UNKNOWN, ""]);
  }

  set(name: string, values: string[]): void {
    this.#variables.set(name, [...new Set([...(this.#variables.get(name) ?? []), ...values])]);
    if (POWERFUL.test(name)) this.runsCode(`${name}=${values[0]}`);
  }

  /** A variable that a program will see. */
  export(assignment: string): void {
    if (!HARMLESS.test(assignment.split("=")[0] ?? "")) this.runsCode(assignment);
  }

  runsCode(text: string): void {
    this.effects.push({ type: "run", argv: [text], canonical: [text], readOnly: false });
  }

  resolve(path: string, folders = this.folders): string[] {
    // It is not normalised, because `link/..` is not the folder that holds the link.
    return path.startsWith("/") || !isKnown(path.charAt(0)) ? [path] : folders.map((folder) => `${folder}/${path}`);
  }

  touch(type: PathEffect["type"], paths: string[]): void {
    for (const path of paths.filter(Boolean).flatMap((it) => this.resolve(it))) this.effects.push({ type, path });
  }

  /** Runs `judge` as a subshell does, so that a `cd` inside it does not last. */
  apart<T>(judge: () => T): T {
    const { folders } = this;
    const result = judge();
    [this.folders, this.entered] = [folders, undefined];
    return result;
  }
}
