// Small projects of each shape, installed as their users would have them.

import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { commitFiles, writeFiles } from "./files.js";

/** Runs a line with this machine's compilers and interpreters, and none of its settings. */
export function runTool(cwd, line, env = {}) {
  const own = {
    PATH: process.env.PATH,
    HOME: join(dirname(cwd), "tool-home"),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
  };
  return execFileSync("sh", ["-c", line], { cwd, env: { ...own, ...env }, encoding: "utf8", stdio: "pipe" }).trim();
}

export function link(folder, path, target) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  symlinkSync(target, join(folder, path));
}

export const npmLock = (version) => JSON.stringify({ packages: { "node_modules/tester": { version } } });

/** Leaves what npm would for a package `tester`, whose program passes if value.txt says "good". */
export function installTester(repo, version = "1.0.0") {
  writeFiles(repo, {
    "node_modules/.package-lock.json": npmLock(version),
    "node_modules/tester/version": version,
    "node_modules/.bin/tester": `#!/bin/sh\ngrep good "${repo}/value.txt"\n`,
  });
  chmodSync(join(repo, "node_modules/.bin/tester"), 0o755);
}

export function npmProject(repo) {
  commitFiles(repo, {
    ".gitignore": "node_modules/\ndist/\n",
    "package-lock.json": npmLock("1.0.0"),
    "value.txt": "good",
  });
  installTester(repo);
}

/** `node app.js` prints what packages/core and the folder ../sibling export. */
export function npmWorkspaces(repo) {
  writeFiles(join(repo, "../sibling"), {
    "package.json": JSON.stringify({ name: "sibling", version: "1.0.0" }),
    "index.js": 'module.exports = "sibling";',
  });
  commitFiles(repo, {
    ".gitignore": "node_modules/\n",
    "package.json": JSON.stringify({ workspaces: ["packages/*"], dependencies: { sibling: "file:../sibling" } }),
    "packages/core/package.json": JSON.stringify({ name: "core", version: "1.0.0" }),
    "packages/core/index.js": 'module.exports = "main";',
    "app.js": 'console.log(require("core"), require("sibling"));',
  });
  runTool(repo, "npm install --no-audit --no-fund");
}

/** A venv with the project installed as editable. Its program `show` prints VALUE from src/sample.py. */
export function pythonProject(repo, venv = ".venv") {
  commitFiles(repo, { ".gitignore": `/${venv}/\n__pycache__/\n_version.py\n`, "src/sample.py": 'VALUE = "main"\n' });
  runTool(repo, `/usr/bin/python3 -m venv --without-pip ${venv}`);
  const site = runTool(repo, `${venv}/bin/python -c "import site; print(site.getsitepackages()[0])"`);
  writeFiles(site, {
    "__editable__.sample.pth": "import __editable___sample_finder\n",
    "__editable___sample_finder.py": `import sys\nMAPPING = {'sample': '${repo}/src/sample'}\nsys.path.append(MAPPING['sample'][:-7])\n`,
  });
  writeFiles(repo, {
    "src/_version.py": "",
    [`${venv}/bin/show`]: `#!${join(repo, venv)}/bin/python\nimport sample, _version\nprint(sample.VALUE)\n`,
  });
  chmodSync(join(repo, venv, "bin/show"), 0o755);
  runTool(repo, `${venv}/bin/show`);
}

export const rustProgram = (word) => `fn main() { println!("${word}"); }\n`;

export function cargoProject(repo) {
  commitFiles(repo, {
    ".gitignore": "target/\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": rustProgram("main"),
  });
}
