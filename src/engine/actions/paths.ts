import { isAbsolute, relative, resolve } from "node:path";
import { UsageError } from "../../core/errors.js";
import { isInside } from "../../system/paths.js";
import { type ActionContext, actualFolder } from "./action.js";

/** Paths are read as git reads them: from the person's folder, if that is in one of the `roots`. */
export function pathsFromRoot(given: string[], roots: [string, ...string[]], context: ActionContext): string[] {
  const folder = actualFolder(context);
  const base = roots.some((root) => isInside(folder, root)) ? folder : roots[0];
  const found = given.map((path) => {
    const absolute = isAbsolute(path) ? path : resolve(base, path);
    const root = roots.find((it) => isInside(absolute, it));
    if (root === undefined) throw new UsageError(`${path} is outside the repository.`);
    return relative(root, absolute);
  });
  return found.includes("") ? [] : found;
}
