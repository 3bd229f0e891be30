import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir, release, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../program.js";
import { confine, SANDBOX_NAME } from "./confinement.js";

const TRIAL = `
const fs = require("node:fs"), net = require("node:net");
const [workspace, temp, secret, inHome] = process.argv.slice(1);
const works = (attempt) => { try { attempt(); return true } catch { return false } };
const fail = (what) => { console.error(what); process.exit(1) };
if (!works(() => fs.readFileSync(workspace + "/file"))) fail("it cannot read the workspace");
if (!works(() => fs.writeFileSync(workspace + "/file", ""))) fail("it cannot write the workspace");
if (!works(() => fs.writeFileSync(temp + "/file", ""))) fail("it cannot write its temporary folder");
if (works(() => fs.writeFileSync(inHome, ""))) fail("it can write the home folder");
if (works(() => fs.readFileSync(secret))) fail("it can read a hidden file");
process.on("uncaughtException", () => fail("it cannot use loopback"));
const server = net.createServer().listen(0, "127.0.0.1", () => net.connect(server.address().port, "127.0.0.1", process.exit));`;

export interface SandboxFault {
  /** missing: a program is not installed. refused: the system does not permit it. */
  kind: "disabled" | "missing" | "refused";
  text: string;
}

/** Tries all that a run needs, and what it must not be able to do. Returns why the sandbox is of no use, if so. */
export async function trySandbox({ PATH, HOME = homedir() }: NodeJS.ProcessEnv): Promise<SandboxFault | undefined> {
  if (!findProgram("bash", PATH)) return { kind: "missing", text: "bash is not installed" };
  const root = realpathSync(mkdtempSync(join(tmpdir(), "baton-trial-")));
  // As in Baton's home, they lie in a hidden folder.
  const [workspace, temp, secret] = [join(root, "workspace"), join(root, "temp"), join(root, "secret")];
  const inHome = join(HOME, `.${basename(root)}`);
  try {
    for (const folder of [workspace, temp]) mkdirSync(folder);
    for (const file of [join(workspace, "file"), secret]) writeFileSync(file, "text");
    const confinement = { writable: [workspace], readOnly: [], hidden: [root], needed: [HOME, process.execPath], temp };
    const args = [process.execPath, "-e", TRIAL, workspace, temp, secret, inHome];
    const [program = "", ...words] = confine('"$@"', args, confinement, PATH);
    await promisify(execFile)(program, words, { cwd: workspace, env: { PATH }, timeout: 30_000 });
    return undefined;
  } catch (error) {
    const { code, stderr } = error as { code?: string; stderr?: string };
    if (code === "ENOENT") return { kind: "missing", text: `${SANDBOX_NAME} is not installed` };
    const cause = stderr ? ` (${stderr.trim().split("\n")[0]})` : "";
    return { kind: "refused", text: `${SANDBOX_NAME} does not work here${cause}` };
  } finally {
    for (const path of [root, inHome]) rmSync(path, { recursive: true, force: true });
  }
}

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
