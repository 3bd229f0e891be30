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
  const text = `[Unit]
Description=Baton hub

[Service]
ExecStart=${argv.map((word) => quoted(word).replaceAll("$", "$$$$")).join(" ")}
${Object.entries(env)
  .map((variable) => `Environment=${quoted(variable.join("="))}`)
  .join("\n")}
KillMode=process
Restart=on-failure
RestartSec=10

[Install]
WantedBy=default.target
`;
  return { file: ".config/systemd/user/baton.service", text, enable: "systemctl --user enable --now baton" };
}
