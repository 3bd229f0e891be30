// `npm test [FILTER…]`: sets everything up, then runs the tests.
import { build, installFromCondaForge, installPackages, installPrograms, run, succeeds } from "./setup.js";

const LINUX_PROGRAMS = { bwrap: "bubblewrap", socat: "socat", ip: "iproute2", ps: "procps" };

const byHand =
  installPrograms({
    git: "git",
    "git-lfs": "git-lfs",
    tmux: "tmux",
    chromium: "chromium",
    openssl: "openssl",
    "ssh-keygen": "openssh-client",
    rg: "ripgrep",
    python3: "python3",
    pip3: "python3-pip python3-venv",
    pg_lsclusters: "postgresql",
    curl: "curl",
    cargo: "cargo",
    cc: "build-essential",
    zsh: "zsh",
    less: "less",
    fish: "fish",
    "nats-server": "nats-server",
    ...(process.platform === "linux" && LINUX_PROGRAMS),
  }) ?? installFromCondaForge("gitea", "1.25");
if (byHand) {
  console.error(`The tests need programs that are missing. Run:\n  ${byHand}`);
  process.exit(1);
}
installPackages();
// This lock lacks some other platforms' optional binaries, which `npm ci` refuses. The versions are the lock's all the same.
installPackages("test/programs", ["install", "--no-save"]);
build();

const filters = process.argv.slice(2);
const vitest = (project) => ["node_modules/vitest/vitest.mjs", "run", `--project=${project}`, ...filters];
const options = { stdio: "inherit" };

// Where it is permitted, the agent programs see no network but loopback.
const isolate = succeeds("unshare", "--net", "ip", "link", "set", "lo", "up")
  ? ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
  : [];
// Installing needs the package registry, so those tests run apart.
const isInstall = (filter) => /^(test\/)?install\b/.test(filter);
if (filters.length === 0 || !filters.every(isInstall)) {
  const [command, ...args] = [...isolate, process.execPath, ...vitest("!install")];
  run(command, args, options);
}
if (filters.length === 0 || filters.some(isInstall)) run(process.execPath, vitest("install"), options);
