import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Environment } from "../core/agent.js";
import type { ForgeSite } from "../core/forge-site.js";
import { findProgram } from "../system/program.js";
import type { Connection } from "./client.js";
import { type Forge, ForgeError, type ForgeProject } from "./forge.js";
import { openGitea } from "./gitea.js";
import { openGitHub } from "./github.js";
import { openGitLab } from "./gitlab.js";
import { isWebAddress, parseRemote, projectAt, tokenVariables, variablesFor, withoutVariables } from "./sites.js";

const ADAPTERS = { github: openGitHub, gitlab: openGitLab, gitea: openGitea, forgejo: openGitea };
const TOKEN_COMMANDS: Partial<Record<ForgeSite["type"], string[]>> = {
  github: ["gh", "auth", "token", "--hostname"],
  gitlab: ["glab", "config", "get", "token", "--host"],
};
const COMMAND_TIMEOUT_MS = 10_000;

export type Token = Pick<Connection, "token" | "tokenSource">;

/** Empty if the program is missing or fails. */
async function outputOf([name = "", ...args]: string[], env: Environment): Promise<string> {
  const program = findProgram(name, env.PATH);
  if (!program) return "";
  const running = promisify(execFile)(program, args, { env, cwd: "/", timeout: COMMAND_TIMEOUT_MS });
  return running.then(
    ({ stdout }) => stdout.trim(),
    () => "",
  );
}

export async function findToken(site: ForgeSite, sites: ForgeSite[], env: Environment): Promise<Token> {
  const names = variablesFor(site, sites, env);
  const command = TOKEN_COMMANDS[site.type];
  const { host } = new URL(site.url);
  const name = names.find((it) => env[it]?.trim());
  if (name) return { token: env[name]?.trim() as string, tokenSource: name };
  // Both programs would answer with a variable's token, whichever host it is for.
  const stored = command && (await outputOf([...command, host], withoutVariables(env, tokenVariables(sites))));
  if (stored && !/\s/.test(stored)) return { token: stored, tokenSource: command[0] as string };
  const variable = names[0] ? `Set ${names[0]}` : 'Name its variable as tokenEnv in the setting "forges"';
  const signIn = command ? `, or run: ${command[0]} auth login --hostname ${host}` : ".";
  throw new ForgeError("auth", `There is no token for ${host}. ${variable}${signIn}`);
}

export const openForge = (project: ForgeProject, connection: Connection): Forge =>
  ADAPTERS[project.site.type](project, connection);

/** The project at a git address. Its host may be an alias from the user's SSH settings. */
export async function findProject(
  address: string,
  sites: ForgeSite[],
  env: Environment,
): Promise<ForgeProject | undefined> {
  const url = parseRemote(address);
  const direct = url && projectAt(url, sites);
  if (!url || direct || isWebAddress(url)) return direct;
  url.hostname = /^hostname (\S+)$/m.exec(await outputOf(["ssh", "-G", "--", url.hostname], env))?.[1] ?? url.hostname;
  return projectAt(url, sites);
}
