// Compiling is much of a command's time, and Node 20 keeps no compile cache, so Baton keeps V8's bytecode itself.
// Whoever can write bytecode can run code as the user. It is therefore kept beside the program, or else in Baton's home,
// and a sandbox can write neither.

import {
  accessSync,
  constants,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { Script } from "node:vm";
import { homePaths } from "../../system/paths.js";

/** What an older Baton or Node left is removed at this age. What is still in use is then made again. */
const MAX_AGE_MS = 14 * 86_400_000;
/** A command's own bytecode is saved again at this age, to gain the functions that its first run did not call. */
const REFRESH_MS = 3_600_000;
const WRITABLE_BY_OTHERS = 0o022;

/** Loading this module takes longer than the cache saves on a small chunk, so it waits until it is needed. */
const v8 = (): typeof import("node:v8") => require("node:v8");

/** The cache only saves time, so a missing file or a full or read-only disk is no fault. */
function ifPossible<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

/** The cache folder in `parent`, provided that it is this user's alone. */
function ownFolderIn(parent: string): string | undefined {
  return ifPossible(() => {
    const [folder, user] = [`${parent}/.bytecode`, process.geteuid?.()];
    if (statSync(parent).uid !== user) return undefined;
    if (!lstatSync(folder, { throwIfNoEntry: false })) mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK);
    const { uid, mode } = lstatSync(folder);
    return uid === user && !(mode & WRITABLE_BY_OTHERS) ? folder : undefined;
  });
}

/** V8 would leave each function uncompiled until it is called. The flag is put back, since bytecode records the flags. */
function compileWhole(source: string, filename: string): Script {
  v8().setFlagsFromString("--no-lazy");
  try {
    return new Script(source, { filename });
  } finally {
    v8().setFlagsFromString("--lazy");
  }
}

/** V8 does not check what is inside the file, so it gets its name only once it is all on the disk. */
function save(file: string, script: Script): void {
  const draft = `${file}.${process.pid}.${Math.random().toString(36).slice(2)}`;
  try {
    writeFileSync(draft, script.createCachedData(), { mode: 0o600, flush: true });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

function isOlder(file: string, ms: number): boolean {
  const stats = statSync(file, { throwIfNoEntry: false });
  return stats !== undefined && Date.now() - stats.mtimeMs > ms;
}

function removeOldFiles(folder: string): void {
  for (const file of readdirSync(folder).map((name) => `${folder}/${name}`))
    if (isOlder(file, MAX_AGE_MS)) rmSync(file, { force: true });
}

export class BytecodeCache {
  #place: { folder?: string; runtime: string } | undefined;
  #hasRemovedOldFiles = false;
  readonly #unsaved = new Map<string, Script>();

  /** With `command`, it keeps only the functions that this command calls, which take half as long to read as all do. */
  constructor(
    readonly installation: string,
    readonly env: NodeJS.ProcessEnv,
    readonly command?: string,
  ) {
    process.once("exit", () => {
      for (const [file, script] of this.#unsaved) ifPossible(() => save(file, script));
    });
  }

  /** `digest` must change with the source, of which V8 compares only the length. */
  compile(source: string, digest: string, filename: string): Script {
    this.#place ??= this.#findPlace();
    const { folder, runtime } = this.#place;
    if (!folder) return new Script(source, { filename });
    const file = `${folder}/${digest}-${this.command ?? "all"}-${runtime}`;
    const cachedData = ifPossible(() => readFileSync(file));
    const cached = cachedData && new Script(source, { filename, cachedData });
    if (cached) {
      // After a rejection V8 remembers this source half compiled, so the next process fills the gap.
      if (cached.cachedDataRejected) ifPossible(() => rmSync(file));
      else if (this.command && isOlder(file, REFRESH_MS)) this.#unsaved.set(file, cached);
      return cached;
    }

    if (!this.#hasRemovedOldFiles) ifPossible(() => removeOldFiles(folder));
    this.#hasRemovedOldFiles = true;
    const script = this.command ? new Script(source, { filename }) : compileWhole(source, filename);
    if (this.command) this.#unsaved.set(file, script);
    else ifPossible(() => save(file, script));
    return script;
  }

  #findPlace(): { folder?: string; runtime: string } {
    // Bytecode fits one Node with one set of V8's flags.
    const flags = this.env.NODE_OPTIONS || process.execArgv.length > 0 ? `-${v8().cachedDataVersionTag()}` : "";
    return {
      folder: ownFolderIn(this.installation) ?? ownFolderIn(homePaths(this.env).root),
      runtime: `${process.version}-${process.arch}${flags}`,
    };
  }
}
