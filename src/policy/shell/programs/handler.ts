// What the handlers in this folder are given, and what they share.

import type { Ecosystem } from "../../../core/hosts.js";
import type { Effect, PathEffect, Reach, RunEffect } from "../effects.js";
import { isKnown } from "../text.js";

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

export interface Arguments {
  operands: string[];
  /** Short options by letter, long ones with their dashes. */
  options: { name: string; value?: string }[];
  /** Whether any of the space-separated options is given. A long one also counts when abbreviated. */
  has(names: string): boolean;
  values(names: string): string[];
  /** False if unknown text might turn out to be an option. */
  certain: boolean;
}

function isOneOf(option: string, names: string): boolean {
  return names.split(" ").some((name) => name === option || (option.startsWith("--") && name.startsWith(option)));
}

/**
 * Splits arguments as getopt does. `valued` lists the options that take a value.
 * With `inOrder`, the first operand ends the options, as for a program that starts another.
 */
export function parseArguments(args: string[], valued = "", { inOrder = false } = {}): Arguments {
  const operands: string[] = [];
  const options: Arguments["options"] = [];
  const valuedNames = valued.split(/\s+/);
  const takesValue = (name: string): boolean => valuedNames.includes(name);
  const rest = [...args];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === "--") {
      operands.push(...rest.splice(0));
    } else if (arg.startsWith("--")) {
      const [name = arg, ...value] = arg.split("=");
      options.push({ name, value: value.length > 0 ? value.join("=") : takesValue(name) ? rest.shift() : undefined });
    } else if (arg.startsWith("-") && arg !== "-") {
      const letters = [...arg.slice(1)];
      for (let name = letters.shift(); name !== undefined; name = letters.shift()) {
        options.push({ name, value: takesValue(name) ? letters.splice(0).join("") || rest.shift() : undefined });
      }
    } else {
      operands.push(arg, ...(inOrder ? rest.splice(0) : []));
    }
  }
  const beforeSeparator = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  return {
    operands,
    options,
    has: (names) => options.some(({ name }) => isOneOf(name, names)),
    values: (names) => options.flatMap(({ name, value }) => (isOneOf(name, names) ? (value ?? []) : [])),
    certain: beforeSeparator.every(isKnown),
  };
}

const WELL_KNOWN = /^(node|npm|pnpm|bun|deno|python|pip|ruby|perl|php|java|go|cargo|rustc|gcc|clang|make|cmake|bash)$/;

/** Any argument of a program that the judge does not know may be a file, also after `=` or `@`. */
export function readsItsArguments(call: Call): boolean {
  for (const arg of call.args.filter((it) => !/\s/.test(it))) {
    const path = arg.replace(/^(-[^=]*=|[\w-]+=)?@?/, "");
    if (!path.startsWith("-") && !path.includes("://")) call.touch(isKnown(path) ? "read" : "list", path);
  }
  return call.args.length === 1 && call.args[0] === "--version" && WELL_KNOWN.test(call.name);
}
