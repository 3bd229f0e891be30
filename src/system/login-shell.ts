import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { shellLine } from "./shell.js";

const TIMEOUT_MS = 10_000;
const WRITE_ENVIRONMENT = "fs.writeFileSync(process.argv[1], JSON.stringify(process.env))";

/** The variables that a new terminal would have. They come back in a file, since a profile may print anything. */
export async function loginShellEnvironment(env: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
  const shell = env.SHELL || userInfo().shell || "/bin/sh";
  const folder = mkdtempSync(join(tmpdir(), "baton-login-"));
  const file = join(folder, "environment.json");
  try {
    const args = ["-i", "-l", "-c", shellLine([process.execPath, "-e", WRITE_ENVIRONMENT, file])];
    const child = spawn(shell, args, {
      env,
      stdio: "ignore",
      detached: true,
      timeout: TIMEOUT_MS,
      killSignal: "SIGKILL",
    });
    const [code] = await once(child, "exit");
    if (code === null) throw new Error(`${shell} did not finish within ${TIMEOUT_MS / 1000} seconds.`);
    if (code !== 0) throw new Error(`${shell} exited with code ${code}.`);
    return JSON.parse(readFileSync(file, "utf8"));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
