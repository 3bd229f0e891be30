import { existsSync, readFileSync } from "node:fs";
import { release } from "node:os";
import { findProgram } from "../program.js";
import type { SandboxFault } from "./trial.js";

export interface Machine {
  platform: NodeJS.Platform;
  /** As `uname -r` gives it. */
  kernel: string;
  isContainer: boolean;
  /** Ubuntu does this from 24.04 on. */
  appArmorRestrictsNamespaces: boolean;
  packageManager: string | undefined;
  bubblewrap: string | undefined;
}

const INSTALL = { "apt-get": "install", dnf: "install", zypper: "install", pacman: "-S", apk: "add" };
const APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

export function describeMachine({ PATH }: NodeJS.ProcessEnv): Machine {
  const found = Object.entries(INSTALL).find(([name]) => findProgram(name, `${PATH}:/usr/bin:/sbin`));
  return {
    platform: process.platform,
    kernel: release(),
    isContainer: ["/.dockerenv", "/run/.containerenv"].some(existsSync),
    appArmorRestrictsNamespaces: existsSync(APPARMOR_SWITCH) && readFileSync(APPARMOR_SWITCH, "utf8").trim() === "1",
    packageManager: found?.join(" "),
    bubblewrap: findProgram("bwrap", PATH),
  };
}

export function remedyFor({ kind }: SandboxFault, machine: Machine): string {
  if (kind === "disabled") return "To turn it on, remove sandbox.enabled from your settings.";
  if (machine.platform === "darwin")
    return "sandbox-exec can't start inside another sandbox. Run Baton from a terminal.";
  // WSL 2 has a real kernel, whose name ends in -microsoft-standard-WSL2.
  if (/-Microsoft$/.test(machine.kernel))
    return "WSL 1 has no namespaces. In PowerShell, run: wsl --set-version DISTRIBUTION 2";
  if (kind === "missing") return `Run: sudo ${machine.packageManager ?? "apt-get install"} bubblewrap bash`;
  if (machine.isContainer) {
    const options = ["seccomp", "apparmor", "systempaths"].map((name) => `--security-opt ${name}=unconfined`);
    return `The container forbids namespaces. Start it with: ${options.join(" ")}`;
  }
  if (machine.appArmorRestrictsNamespaces) {
    const profile = `abi <abi/4.0>, profile bwrap ${machine.bubblewrap} flags=(unconfined) { userns, }`;
    return `AppArmor forbids it without a profile. Run: echo '${profile}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`;
  }
  return "It needs user namespaces. Run: sudo sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1";
}
