import {
  createReadStream,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { findProcess } from "../system/process-table.js";

/** How many of each kind are kept. A copy whose audit trail is broken is `unverified`, so it never displaces a good one. */
const KEPT = { daily: 5, migration: 2, unverified: 2, manual: Number.POSITIVE_INFINITY };
const NAME = /^(\d{4}-\d\d-\d\dT\d\d)(\d\d)(\d\d\.\d{3}Z)-(daily|migration|unverified|manual)\.db$/;
/** With the journal that SQLite leaves beside it when it is killed. */
const DRAFT = /^draft-(\d+)(-journal)?$/;
const LONGEST_BACKUP_MS = 3_600_000;
const DAY_MS = 86_400_000;

type BackupKind = keyof typeof KEPT;

export interface StoredBackup {
  file: string;
  at: number;
  kind: BackupKind;
}

export const timestamp = (): string => new Date().toISOString().replaceAll(":", "");

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** The backups that are kept beside the database, and the databases that restores have replaced. */
export class BackupFolder {
  readonly #path: string;
  readonly replaced: string;

  constructor(privateFolder: string) {
    this.#path = join(privateFolder, "backups");
    this.replaced = join(privateFolder, "replaced");
  }

  /** Newest first. One that is dated in the future was made under a wrong clock, and comes last. */
  list(): StoredBackup[] {
    const all = namesIn(this.#path).flatMap((name) => {
      const [, hour, minute, second, kind] = NAME.exec(name) ?? [];
      const at = Date.parse(`${hour}:${minute}:${second}`);
      return kind ? [{ file: join(this.#path, name), at, kind: kind as BackupKind }] : [];
    });
    const rank = ({ at }: StoredBackup): number => (at > Date.now() + DAY_MS ? 0 : at);
    return all.sort((a, b) => rank(b) - rank(a));
  }

  isDue(): boolean {
    return !this.list().some(({ at }) => Math.abs(Date.now() - at) < DAY_MS);
  }

  /** A large store takes minutes, and every worker that ends meanwhile would start a backup of its own. */
  unlessUnderWay(take: () => void): void {
    mkdirSync(this.#path, { recursive: true, mode: 0o700 });
    const own = `taking-${process.pid}`;
    writeFileSync(join(this.#path, own), "");
    try {
      const others = readdirSync(this.#path).filter((name) => name.startsWith("taking-") && name !== own);
      const live = others.filter((name) => isTaking(join(this.#path, name)));
      if (live.length === 0) take();
    } finally {
      rmSync(join(this.#path, own), { force: true });
    }
  }

  /** Lends `write` a place for a backup in the making, which `keep` then names. */
  withDraft<T>(write: (draft: string) => T): T {
    mkdirSync(this.#path, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.#path)) {
      const pid = DRAFT.exec(name)?.[1];
      if (pid && !findProcess(Number(pid))) rmSync(join(this.#path, name), { force: true });
    }
    const draft = join(this.#path, `draft-${process.pid}`);
    try {
      return write(draft);
    } finally {
      rmSync(draft, { force: true });
    }
  }

  keep(draft: string, kind: BackupKind): string {
    const file = join(this.#path, `${timestamp()}-${kind}.db`);
    renameSync(draft, file);
    const ofItsKind = this.list().filter((it) => it.kind === kind);
    for (const old of ofItsKind.slice(KEPT[kind])) rmSync(old.file, { force: true });
    return file;
  }

  /** Deletes every other copy of the database that holds `text`. It goes by the bytes, since a replaced one may not open. */
  async dropCopiesHolding(text: string, kept: string): Promise<void> {
    for (const { file } of this.list()) if (file !== kept && (await holds(file, text))) rmSync(file, { force: true });
    for (const folder of namesIn(this.replaced).map((name) => join(this.replaced, name))) {
      const found = await Promise.all(readdirSync(folder).map((name) => holds(join(folder, name), text)));
      if (found.includes(true)) rmSync(folder, { recursive: true, force: true });
    }
  }
}

/** Whether the process that wrote this mark is still at it. A dead one's mark is removed. */
function isTaking(mark: string): boolean {
  const owner = findProcess(Number(mark.split("-").at(-1)));
  const writtenAt = statSync(mark, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  // Past that, its pid has more likely been given to another process.
  if (owner && Math.abs(Date.now() - writtenAt) < LONGEST_BACKUP_MS) return true;
  rmSync(mark, { force: true });
  return false;
}

async function holds(file: string, text: string): Promise<boolean> {
  let window = Buffer.alloc(0);
  for await (const chunk of createReadStream(file)) {
    window = Buffer.concat([window.subarray(-Buffer.byteLength(text)), chunk]);
    if (window.includes(text)) return true;
  }
  return false;
}
