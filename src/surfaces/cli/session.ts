import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../../core/errors.js";
import { RunFailure } from "../../core/failure.js";
import { STOPPED } from "../../core/lifecycle.js";
import { MAX_TEXT_BYTES, TEXT_TOO_LONG } from "../../core/limits.js";
import type { ActionContext } from "../../engine/actions/action.js";
import { type App, identifyCaller, openApp, openAppForRepair } from "../../engine/app.js";
import { explainError } from "../../engine/errors.js";
import { locateTask } from "../../engine/files/task-location.js";
import * as features from "../../features/index.js";
import { type ActionName, invoke, type ResultOf } from "../../features/registry.js";
import { repositoryNamed } from "../../features/repos/registry.js";
import { statOf } from "../../system/paths.js";
import { type Paint, painterFor, plain } from "../../text/format.js";
import type { Input } from "../usage.js";

export interface GlobalOptions {
  C?: string;
  repo?: string;
  config?: string;
  json?: boolean;
  /** False with --no-pager. */
  pager?: boolean;
}

/** One use of the command line: who is calling, from where, and how to speak to them. */
export interface Session {
  context: ActionContext;
  json: boolean;
  /** Whether a person is there to be asked. */
  interactive: boolean;
  /** The folder that -C named. */
  folder: string | undefined;
  /** The task whose worktree the person is in. */
  taskHere: number | undefined;
  paint: Paint;
  invoke<Name extends ActionName>(name: Name, input: Input): Promise<ResultOf<Name>>;
  /** Invokes an action, and prints its result. */
  print<Name extends ActionName>(name: Name, input: Input): Promise<ResultOf<Name>>;
  /** Prints data to stdout: as JSON, or as `render` has it. */
  show<T>(value: T, render: (value: T, paint: Paint) => string): void;
  /** Prints text to stdout, through the pager if it is long. */
  page(text: string): Promise<void>;
  /** Prints a message to stderr. */
  say(message: string | ((paint: Paint) => string)): void;
  /** From now on Ctrl+C winds the work down in order, where it would have ended the process. */
  catchInterrupts(): void;
}

function folderNamed(path: string): string {
  if (statOf(path)?.isDirectory()) return realpathSync(path);
  throw new UsageError(`-C ${path}: there is no such folder.`);
}

/** Accept and close remove the worktree that a shell may be in. Its task's repository then stands in for it. */
function currentFolder(app: App): string {
  try {
    return process.cwd();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    const repository = app.fault ? undefined : locateTask(app, process.env.PWD ?? "")?.inRepository;
    if (!repository || !statOf(repository))
      throw new UsageError("The current folder no longer exists. Change to another.");
    process.chdir(repository);
    return repository;
  }
}

export function openSession(options: GlobalOptions, runsWithoutStore: boolean): Session {
  const app = runsWithoutStore ? openAppForRepair(process.env, features, explainError) : openApp(process.env, features);
  const named = options.repo === undefined || app.fault ? undefined : repositoryNamed(app, options.repo).path;
  const folder = named ?? (options.C === undefined ? undefined : folderNamed(options.C));
  const cwd = folder ?? currentFolder(app);
  const location = app.fault ? undefined : locateTask(app, cwd);
  const interrupt = new AbortController();
  const json = options.json === true;
  const paint = painterFor(process.stdout, process.env);

  function say(message: string | ((paint: Paint) => string)): void {
    const text = typeof message === "string" ? message : message(painterFor(process.stderr, process.env));
    if (text) process.stderr.write(`${text}\n`);
  }

  const context: ActionContext = {
    app,
    actor: identifyCaller(app, "cli"),
    signal: interrupt.signal,
    cwd: location?.inRepository ?? cwd,
    worktreeCwd: location && cwd,
    configFile: options.config === undefined ? undefined : resolve(options.config),
    warn: (text) => say((paint) => paint("yellow", `! ${plain(text)}`)),
  };

  function show<T>(value: T, render: (value: T, paint: Paint) => string): void {
    const text = json ? JSON.stringify(value, null, 2) : render(value, paint);
    if (text) process.stdout.write(`${text}\n`);
  }

  return {
    context,
    json,
    interactive: !json && process.stdout.isTTY === true && process.stdin.isTTY === true,
    folder: folder && context.cwd,
    taskHere: location?.task,
    paint,
    invoke: (name, input) => invoke(name, input as never, context),
    async print(name, input) {
      const result = await invoke(name, input as never, context);
      show(result, await (await import("../text/reply.js")).rendererOf(name, input));
      return result;
    },
    show,
    page: async (text) => (await import("./pager.js")).printPaged(text, options),
    say,
    catchInterrupts() {
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
        process.once(signal, () => interrupt.abort(new RunFailure(STOPPED)));
    },
  };
}

/** Reading ends at the limit, however much is on offer. */
export async function readStdin(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_TEXT_BYTES) throw new UsageError(`The text ${TEXT_TOO_LONG}.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Asks a yes-or-no question. With nobody there, the answer is no. */
export async function askYesOrNo({ interactive }: Session, question: string): Promise<boolean> {
  if (!interactive) return false;
  const reply = await (await import("./prompts.js")).prompt(`${question} [y/N] `);
  return /^y(es)?$/i.test(reply?.trim() ?? "");
}
