import { messageOf, Refusal } from "../core/errors.js";
import { type Failure, RunFailure } from "../core/failure.js";
import { foundDamage, isCorruption } from "../store/damage.js";
import type { HomePaths } from "../system/paths.js";
import { logError } from "./app.js";

/** Any error as a sentence for a person. An unexpected one also goes to the log. */
export function explainError(home: HomePaths, error: unknown): string {
  if (error instanceof Refusal || error instanceof RunFailure) return error.message;
  const code = String((error as NodeJS.ErrnoException | undefined)?.code);
  const cause = messageOf(error);
  if (/^(ENOSPC|EDQUOT|SQLITE_FULL|SQLITE_IOERR_(SHMSIZE|WRITE))$/.test(code)) {
    return `The disk is full or refuses writes (${cause}). What was saved before is safe. Free some space and try again.`;
  }
  if (/^(EROFS|EACCES|SQLITE_(READONLY|CANTOPEN))/.test(code)) {
    return `Baton lacks access to a file (${cause}). Check its permissions, and that ${home.root} is writable.`;
  }
  if (isCorruption(error)) return foundDamage(home.private, cause).message;
  return `Baton hit an unexpected error: ${cause}. ${logError(home, error)}`;
}

export function failureOf(home: HomePaths, error: unknown): Failure {
  return error instanceof RunFailure ? error.failure : { kind: "crashed", message: explainError(home, error) };
}
