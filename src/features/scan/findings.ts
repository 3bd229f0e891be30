import { join } from "node:path";
import picomatch from "picomatch";
import { readTextFile } from "../../config/text-file.js";
import type { FoundLeak, Leak } from "../../core/workspace.js";

/** Each of its lines is a fingerprint, a glob of paths, or `text:` and part of the line. */
const ALLOW_LIST = ".baton/secrets-allow";

/** The allow-list is read from the main checkout, so an agent cannot excuse its own leak. */
export function withoutAllowedLeaks(repo: string, leaks: FoundLeak[]): Leak[] {
  const entries = (readTextFile(join(repo, ALLOW_LIST)) ?? "")
    .split("\n")
    .map((line) => line.replace(/(^|\s)#.*/, "").trim())
    .filter(Boolean);
  const globs = entries.map((entry) => entry.replace(/\/$/, "/**"));
  const isAllowedPath = picomatch(globs, { dot: true, nonegate: true });
  const fingerprints = entries.map((entry) => entry.toLowerCase());
  const texts = entries.flatMap((entry) => /^text: *(.+)/i.exec(entry)?.[1] ?? []);
  return leaks.flatMap(({ text, ...leak }) =>
    fingerprints.includes(leak.fingerprint) || isAllowedPath(leak.path) || texts.some((it) => text.includes(it))
      ? []
      : leak,
  );
}

export function describeLeaks(leaks: Leak[]): string {
  const lines = leaks.map(
    ({ path, line, kind, fingerprint }) => `  ${path}:${line}  ${kind}  (fingerprint ${fingerprint})`,
  );
  return `It adds what looks like a secret:\n${lines.join("\n")}\nFor a false alarm, put its fingerprint or path in ${ALLOW_LIST}.`;
}
