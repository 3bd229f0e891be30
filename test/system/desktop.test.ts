import { expect, test } from "vitest";
import { desktopOf, notificationCommand } from "../../src/system/desktop.js";

test("under WSL a notification goes through Windows, and its text is never script", () => {
  const body = "'; Remove-Item x; $(y)";
  const [program, ...args] = notificationCommand(desktopOf({ WSL_DISTRO_NAME: "Ubuntu" }), "Task 1", body);
  expect([program, args.join().includes("Remove-Item")]).toEqual(["powershell.exe", false]);
  expect(args.join()).toContain(btoa(body));
});
