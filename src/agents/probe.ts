import { execFile } from "node:child_process";
import which from "which";
import type { Availability, Environment } from "../core/agent.js";

/** On a busy machine Gemini CLI takes over 15 s just to print its version. */
const TIMEOUT_MS = 60_000;

export interface AgentProgram {
  name: string;
  installAdvice: string;
}

export function whyNoProgram({ name, installAdvice }: AgentProgram, env: Environment): string | undefined {
  // A relative path is resolved in the workspace, which may not exist yet.
  const isRelative = name.includes("/") && !name.startsWith("/");
  return isRelative || which.sync(name, { path: env.PATH, nothrow: true })
    ? undefined
    : `Not installed. ${installAdvice}`;
}

export function availability(version: string | null, advice: string | undefined): Availability {
  return advice ? { available: false, version, advice } : { available: true, version };
}

export interface Probe {
  found: boolean;
  ok: boolean;
  output: string;
}

/** Runs a quick query such as `--version`, away from any project's own settings. */
export function probe([command = "", ...args]: string[], env: Environment): Promise<Probe> {
  return new Promise((resolve) => {
    const child = execFile(
      command,
      args,
      { env, cwd: "/", timeout: TIMEOUT_MS, killSignal: "SIGKILL" },
      (error, stdout, stderr) =>
        resolve({ found: error?.code !== "ENOENT", ok: !error, output: `${stdout}\n${stderr}`.trim() }),
    );
    child.stdin?.end();
  });
}

/** Finds an agent's version. `signInAdvice` resolves with what to do if nobody is signed in. */
export async function detectProgram(
  { name, installAdvice }: AgentProgram,
  env: Environment,
  signInAdvice: () => Promise<string | undefined>,
): Promise<Availability> {
  const { found, ok, output } = await probe([name, "--version"], env);
  if (!found) return availability(null, `Not installed. ${installAdvice}`);
  if (!ok) return availability(null, `${name} --version failed: ${output.split("\n")[0] || "it printed nothing"}`);
  const version = /\d+\.\d+\.\d+\S*/.exec(output)?.[0] ?? null;
  return availability(version, await signInAdvice());
}
