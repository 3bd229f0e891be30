import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { desktopOf, notificationCommand, openBrowser } from "../../src/system/desktop.js";
import { writeProgram } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

test("under WSL a notification goes through Windows, and its text is never script", () => {
  const body = "'; Remove-Item x; $(y)";
  const [program, ...args] = notificationCommand(desktopOf({ WSL_DISTRO_NAME: "Ubuntu" }), "Task 1", body);
  expect([program, args.join().includes("Remove-Item")]).toEqual(["powershell.exe", false]);
  expect(args.join()).toContain(btoa(body));
});

test("under WSL a page opens in the browser of Windows", async () => {
  const [folder, url] = [scratchFolder(), "http://127.0.0.1:1/?a=1&b=2"];
  writeProgram(join(folder, "rundll32.exe"), 'echo "$@" > "$0.called"');
  openBrowser(url, { PATH: folder, WSL_DISTRO_NAME: "Ubuntu" });
  await expect
    .poll(() => readFileSync(join(folder, "rundll32.exe.called"), "utf8"))
    .toBe(`url.dll,FileProtocolHandler ${url}\n`);
});
