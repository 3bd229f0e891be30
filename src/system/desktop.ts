import { spawn } from "node:child_process";

const BODY_CHARS = 300;
const APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";

const BALLOON =
  "Add-Type -AssemblyName System.Windows.Forms; $n = New-Object Windows.Forms.NotifyIcon; $n.Icon = [Drawing.SystemIcons]::Information; $n.Visible = $true";

/** Under WSL the desktop is Windows's. */
export const desktopOf = (env: NodeJS.ProcessEnv): string => (env.WSL_DISTRO_NAME ? "wsl" : process.platform);

function escapeMarkup(text: string): string {
  return text.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** The text travels as arguments or in base64, so that it is never read as script or markup. */
export function notificationCommand(platform: string, title: string, body: string): [string, ...string[]] {
  const text = body.slice(0, BODY_CHARS).replaceAll("\0", "");
  if (platform === "darwin") return ["osascript", "-e", APPLESCRIPT, title, text];
  if (platform === "wsl") {
    const [quotedTitle, quotedText] = [title, text || " "].map(
      (it) => `[Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('${Buffer.from(it).toString("base64")}'))`,
    );
    const show = `$n.ShowBalloonTip(9000, ${quotedTitle}, ${quotedText}, 'None')`;
    return ["powershell.exe", "-NoProfile", "-Command", `${BALLOON}; ${show}; Start-Sleep 9; $n.Dispose()`];
  }
  return ["notify-send", "--app-name=Baton", "--", title, escapeMarkup(text)];
}

function launch([program = "", ...args]: string[], env: NodeJS.ProcessEnv): void {
  const child = spawn(program, args, { env, stdio: "ignore", detached: true });
  child.on("error", () => undefined).unref();
}

export function notifyDesktop(title: string, body: string, env: NodeJS.ProcessEnv): void {
  // A machine with no desktop is no fault of the task's. `baton doctor` says when the program is missing.
  launch(notificationCommand(desktopOf(env), title, body), env);
}

export function openBrowser(url: string, env: NodeJS.ProcessEnv): void {
  const usual = { darwin: ["open"], wsl: ["rundll32.exe", "url.dll,FileProtocolHandler"] }[desktopOf(env)];
  const opener = env.BROWSER ? [env.BROWSER] : (usual ?? ["xdg-open"]);
  // The address is printed too, for a machine with no browser.
  launch([...opener, url], env);
}
