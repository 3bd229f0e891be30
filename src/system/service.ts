// The hub as a service of systemd or launchd, which gives it few of the user's variables.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { shellLine } from "./shell.js";
import { withTempFolder } from "./temp-folder.js";

const LOGIN_TIMEOUT_MS = 10_000;
const WRITE_ENVIRONMENT = "fs.writeFileSync(process.argv[1], JSON.stringify(process.env))";

const xml = (text: string): string => `<string>${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</string>`;
const quoted = (text: string): string => JSON.stringify(text).replaceAll("%", "%%");

/** Whether systemd or launchd started this process. A desktop's terminals inherit INVOCATION_ID too. */
export const isService = (env: NodeJS.ProcessEnv): boolean =>
  (env.INVOCATION_ID !== undefined && env.TERM === undefined) || env.XPC_SERVICE_NAME === "baton.hub";

/** A launchd or systemd unit, relative to the home folder. Stopping it must spare the workers that it has started. */
export function userService(
  platform: string,
  argv: string[],
  env: Record<string, string>,
): { file: string; text: string; enable: string } {
  if (platform === "darwin") {
    const file = "Library/LaunchAgents/baton.hub.plist";
    const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key>${xml(value)}`);
    const text = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key>${xml("baton.hub")}
  <key>ProgramArguments</key><array>${argv.map(xml).join("")}</array>
  <key>EnvironmentVariables</key><dict>${variables.join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict></plist>
`;
    return { file, text, enable: `launchctl load ~/${file}` };
  }
  const variables = Object.entries(env).map((variable) => `Environment=${quoted(variable.join("="))}`);
  const text = `[Unit]
Description=Baton hub

[Service]
ExecStart=${argv.map((word) => quoted(word).replaceAll("$", "$$$$")).join(" ")}
${variables.join("\n")}
KillMode=process
Restart=on-failure
RestartSec=10

[Install]
WantedBy=default.target
`;
  return { file: ".config/systemd/user/baton.service", text, enable: "systemctl --user enable --now baton" };
}

/** The variables that a new terminal would have. They come back in a file, since a profile may print anything. */
export function loginShellEnvironment(env: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
  const shell = env.SHELL || userInfo().shell || "/bin/sh";
  return withTempFolder("login", async (folder) => {
    const file = join(folder, "environment.json");
    const args = ["-i", "-l", "-c", shellLine([process.execPath, "-e", WRITE_ENVIRONMENT, file])];
    const child = spawn(shell, args, {
      env,
      stdio: "ignore",
      detached: true,
      timeout: LOGIN_TIMEOUT_MS,
      killSignal: "SIGKILL",
    });
    const [code] = await once(child, "exit");
    if (code === null) throw new Error(`${shell} did not finish within ${LOGIN_TIMEOUT_MS / 1000} seconds.`);
    if (code !== 0) throw new Error(`${shell} exited with code ${code}.`);
    return JSON.parse(readFileSync(file, "utf8"));
  });
}
