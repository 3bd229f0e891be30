// What an agent is told after a confined command, where the sandbox may be why it failed.

import { basename } from "node:path";
import { HOST_MARK } from "../../core/hosts.js";
import { OUTSIDE_MARK } from "../../core/operation.js";

const NEEDS_SETTINGS =
  /\.env\b|environment variable|\b[A-Z]+_[A-Z_]+\b.{0,30}(not set|missing|required|undefined)|(missing|KeyError).{0,30}\b[A-Z]+_[A-Z_]+/;
export const NEEDS_TOKEN = /\bE401\b|ENEEDAUTH|ERR_PNPM_FETCH_40[13]/;
export const TOKEN_HINT =
  'The sandbox hides the tokens in ~/.npmrc. The person can share them with the setting "sandbox": { "share": ["~/.npmrc"] }.';

export function blockedHint(addresses: string[]): string {
  const mark = `${HOST_MARK} ${addresses.join(" ")}`;
  return `The sandbox blocked ${addresses.join(", ")}. If you need that, repeat the command with "${mark}" as its first line, and the person is asked. A local service is reached by TCP, not by its socket file.`;
}

export function hiddenSecretsHint(output: string, secrets: string[]): string | undefined {
  if (NEEDS_TOKEN.test(output)) return TOKEN_HINT;
  const names = [...new Set(secrets.map((path) => basename(path)))];
  const name =
    names.find((it) => output.includes(it)) ??
    (NEEDS_SETTINGS.test(output) && names.find((it) => it.startsWith(".env")));
  if (!name) return undefined;
  return `The sandbox hides ${name}, since it may hold credentials. The person can share it with the setting "sandbox": { "share": ["${name}"] }.`;
}

export function lockedFileHint(output: string): string | undefined {
  const path =
    /unable to (?:unlink|create)(?: old| file)? '?(.+?)'?: (?:Read-only file system|Device or resource busy)/.exec(
      output,
    )?.[1];
  return (
    path &&
    `The sandbox keeps ${path} read-only, so git may have stopped half-way. Check git status, put the files back with git restore, and repeat the command with "${OUTSIDE_MARK}" as its first line.`
  );
}
