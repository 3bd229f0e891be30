import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratchFolder } from "./scratch.js";

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", args, { cwd, env, encoding: "utf8", stdio: "pipe" }).trimEnd();
}

export function commitFiles(repo, files, message = "Change files") {
  writeFiles(repo, files);
  git(repo, "add", "--", ...Object.keys(files));
  git(repo, "commit", "-m", message);
  return git(repo, "rev-parse", "HEAD");
}

/** A repository on `main`, with one commit unless `files` is empty. */
export function createRepository(folder, files = { "README.md": "# Sample\n" }) {
  mkdirSync(folder, { recursive: true });
  git(folder, "init", "--initial-branch=main");
  appendFileSync(join(folder, ".git/config"), "[user]\n\tname = Test\n\temail = test@example.com\n");
  if (Object.keys(files).length > 0) commitFiles(folder, files, "Start");
  return folder;
}

/** A certificate for 127.0.0.1, and its key. */
export function selfSigned() {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(scratchFolder(), name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  return { cert, key };
}

export function writeProgram(path, script) {
  mkdirSync(dirname(path), { recursive: true });
  // It may be a link to the real program, which must not be written through.
  rmSync(path, { force: true });
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return path;
}

/** Defines a command agent whose work is a shell script. The brief is in the file `$1`. */
export function addScriptAgent({ BATON_HOME }, id, script) {
  const manifest = { id, transport: "command", command: ["sh", "-c", script, "agent", "{promptFile}"] };
  writeFiles(BATON_HOME, { [`agents/${id}.json`]: JSON.stringify(manifest) });
}
