import { lstatSync, readdirSync } from "node:fs";
import { isCredentialPath } from "../../core/secrets.js";
import type { Ecosystem } from "./ecosystems.js";

/** An ignored folder or file that a workspace needs. */
export interface Entry {
  /** From the root of the checkout. */
  path: string;
  /** Whose installed packages it holds, or else "build". */
  kind: Ecosystem | "build";
  isFolder: boolean;
  /** True if it holds a .gitignore that covers all of it. */
  ignoresItself: boolean;
  /** Where its files are read from. */
  from: string;
  /** Where it was made, which is what its relative links start from. It differs from `from` on a node. */
  origin: string;
  /** The checkouts that its files may point at. The first is the one that it was found in. */
  checkouts: string[];
  /** The submodule that it is in, from the root of the checkout. */
  submodule?: string;
  /** For a settings file: its text without the passwords, which is used in place of the file. */
  content?: string;
}

export interface Skipped {
  path: string;
  /** Completes "It was not copied, because …". */
  reason: string;
}

export interface DependencyPlan {
  entries: Entry[];
  skipped: Skipped[];
}

const PRIVATE_FILE =
  /(^|\/)(\.npmrc|\.yarnrc(\.yml)?|\.envrc|pip\.conf|(auth|\.?credentials|secrets?|service-account)\.(json|toml|ya?ml)|[^/]+\.(pem|key|jks))$/i;
/** A package's own sample keys and certificates are public, and it may not work without them. */
const INSIDE_A_PACKAGE = /(^|\/)(node_modules|site-packages)\/[^/]+\//;

export function isPrivate(path: string): boolean {
  return isCredentialPath(path) || PRIVATE_FILE.test(path);
}

/** Each path is the entry's own followed by this, so "" stands for the entry itself. */
export interface Contents {
  folders: string[];
  files: string[];
  links: string[];
  /** Credentials, and the .git files that tie a folder to the user's repository. */
  withheld: string[];
}

function isWithheld({ kind }: Entry, inner: string, depth: number, isFolder: boolean): boolean {
  if (!isFolder && inner.endsWith("/.git")) return true;
  if (kind !== "build") return depth === 0 && isPrivate(inner);
  return !INSIDE_A_PACKAGE.test(inner) && isPrivate(inner);
}

/** Lists the entry's files as they are at `place`, following no link. */
export function contentsOf(entry: Entry, place: string): Contents {
  const contents: Contents = { folders: [], files: [], links: [], withheld: [] };
  function walk(folder: string, depth: number): void {
    contents.folders.push(folder);
    for (const child of readdirSync(place + folder, { withFileTypes: true })) {
      const inner = `${folder}/${child.name}`;
      if (isWithheld(entry, inner, depth, child.isDirectory())) contents.withheld.push(inner);
      else if (child.isDirectory()) walk(inner, depth + 1);
      else if (child.isSymbolicLink()) contents.links.push(inner);
      else if (child.isFile()) contents.files.push(inner);
    }
  }
  const stats = lstatSync(place);
  if (stats.isDirectory()) walk("", 0);
  else (stats.isSymbolicLink() ? contents.links : contents.files).push("");
  return contents;
}
