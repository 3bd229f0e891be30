import { chmodSync, constants, copyFileSync, existsSync } from "node:fs";
import { Refusal } from "../core/errors.js";
import { syncToDisk } from "./backup-file.js";
import type { Store } from "./store.js";

/** Takes a backup for a person, beside the automatic ones or as `file`, and returns where it is. */
export function backUp(store: Store, file?: string): string {
  if (file === undefined) return withCopy(store, (draft) => store.db.backups.keep(draft, "manual"));
  if (existsSync(file)) throw new Refusal(`${file} already exists. Name a new file, or delete that one first.`);
  return withCopy(store, (draft) => {
    copyFileSync(draft, file, constants.COPYFILE_EXCL);
    chmodSync(file, 0o600);
    syncToDisk(file);
    return file;
  });
}

export function backUpAutomatically(store: Store): string {
  const kind = store.chain.verify().intact ? "daily" : "unverified";
  return withCopy(store, (draft) => store.db.backups.keep(draft, kind));
}

export function backUpDaily(store: Store): void {
  const { backups } = store.db;
  backups.unlessUnderWay(() => backups.isDue() && backUpAutomatically(store));
}

function withCopy<T>(store: Store, publish: (draft: string) => T): T {
  const { db, log, records } = store;
  const lastPurge = (): number | undefined => log.latest(0, "repo.purged")?.seq;
  db.requireSound();
  records.addMissing();
  const purge = lastPurge();
  return db.backups.withDraft((draft) => {
    db.copyTo(draft);
    // A purge deletes the backups that it finds, and would miss this one.
    if (lastPurge() !== purge)
      throw new Refusal("A repository was purged during the backup. Run it again: baton backup");
    return publish(draft);
  });
}
