import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../program.js";
import { confine, SANDBOX_NAME } from "./confine.js";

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
