import type { Effect, RunEffect, Scope, Surroundings } from "./effects.js";
import { builtins } from "./programs/builtins.js";
import { git } from "./programs/git.js";
import { type Call, type Handlers, readsItsArguments } from "./programs/handler.js";
import { interpreters } from "./programs/interpreters.js";
import { network } from "./programs/network.js";
import { packages } from "./programs/packages.js";
import { readers } from "./programs/readers.js";
import { system } from "./programs/system.js";
import { wrappers } from "./programs/wrappers.js";
import { writers } from "./programs/writers.js";
import { DOWNLOADED, derivedFrom, hasMarks, shown } from "./text.js";

const TABLES: Handlers[] = [builtins, readers, writers, wrappers, interpreters, git, network, packages, system];
const HANDLERS = new Map(TABLES.flatMap((table) => Object.entries(table)));

const SYSTEM_FOLDER = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin\/(?=[^/]+$)/;
const REMOTE: Surroundings = { cwd: "/remote/home", home: "/remote/home", variables: {} };

export interface Judges {
  script(text: string, input?: string): string;
  effectsOf(line: string, surroundings: Surroundings): Effect[];
}

/** Judges the start of one program, and returns what it prints. */
export function invoke(argv: string[], input: string | undefined, scope: Scope, judges: Judges): string {
  const [spelled, ...args] = argv;
  if (!spelled) return "";
  const { effects } = scope;
  if (spelled.includes(DOWNLOADED)) effects.push({ type: "forbidden", what: "runs a download as a command" });
  if (hasMarks(spelled)) effects.push({ type: "dynamic", what: "runs a program that is named only at run time" });
  if (scope.functions.includes(spelled)) effects.push({ type: "forbidden", what: "calls itself, as a fork bomb does" });

  const program = spelled.replace(SYSTEM_FOLDER, "");
  // File names ignore case on a Mac. `python3.12` and `mkfs.ext4` are judged as `python` and `mkfs`.
  const name = program
    .replace(/^.*\//, "")
    .toLowerCase()
    .replace(/(?<=^(python|pip))[\d.]+$|(?<=^mkfs)\..*/, "");
  const call = openCall(name, args, input, scope, judges);
  const handler = HANDLERS.get(name) ?? readsItsArguments;
  const readOnly = handler(call) && !/[/A-Z]/.test(program);
  const [words, canonical] = [[program, ...args].map(shown), call.canonical.map(shown)];
  effects.push({ type: "run", argv: words, canonical, readOnly, needs: call.needs, registry: call.registry });
  return call.output ?? derivedFrom([input, ...args].join(""));
}

function openCall(name: string, args: string[], input: string | undefined, scope: Scope, judges: Judges): Call {
  const { effects } = scope;
  const call: Call = {
    name,
    args,
    input,
    canonical: [name, ...args],
    touch: (how, ...paths) => scope.touch(how, paths),
    add: (effect) => void effects.push(effect),
    forbid: (what) => void effects.push({ type: "forbidden", what }),
    danger: (what, reach) => void effects.push({ type: "dangerous", what, reach }),
    run(argv, { cwd, implied } = {}) {
      const [start, { folders }] = [effects.length, scope];
      if (cwd !== undefined) scope.folders = scope.resolve(cwd);
      call.output = invoke(argv, input, scope, judges);
      if (cwd !== undefined) scope.folders = folders;
      const started = effects.slice(start).filter((effect): effect is RunEffect => effect.type === "run");
      if (implied) for (const effect of started) effect.implied = true;
    },
    script(text) {
      call.output = judges.script(text, text === input ? undefined : input);
      scope.entered = undefined;
    },
    remote: (text) => judges.effectsOf(text, REMOTE),
    assign(assignment) {
      const [variable = "", ...value] = assignment.split("=");
      if (value.length > 0) scope.set(variable, [value.join("=")]);
      if (name !== "read" && name !== "local") scope.export(assignment);
    },
    changeFolder(path) {
      const entered = scope.resolve(path === "~" ? scope.home : path);
      scope.entered = [...(scope.entered ?? []), ...entered];
      scope.folders = [...new Set([...scope.folders, ...entered])];
    },
  };
  if (name === "pwd" && scope.folders.length === 1) call.output = scope.folders[0];
  return call;
}
