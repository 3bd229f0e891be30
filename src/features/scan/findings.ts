import { join } from "node:path";
import { readTextFile } from "../../config/text-file.js";
import type { FoundLeak, Leak } from "../../core/workspace.js";
import { ALLOW_LIST, withoutAllowed } from "../../workspace/secret-scan.js";

/** The allow-list is read from the main checkout, so an agent cannot excuse its own leak. */
export function withoutAllowedLeaks(repo: string, leaks: FoundLeak[]): Leak[] {
  return withoutAllowed(leaks, readTextFile(join(repo, ALLOW_LIST)));
}

export function describeLeaks(leaks: Leak[]): string {
  const lines = leaks.map(
    ({ path, line, kind, fingerprint }) => `  ${path}:${line}  ${kind}  (fingerprint ${fingerprint})`,
  );
  return `It adds what looks like a secret:\n${lines.join("\n")}\nFor a false alarm, put its fingerprint or path in ${ALLOW_LIST}.`;
}
