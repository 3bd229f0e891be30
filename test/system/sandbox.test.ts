import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import which from "which";
import { registryHosts } from "../../src/config/registries.js";
import { homePaths } from "../../src/system/paths.js";
import { seatbeltProfile } from "../../src/system/sandbox/confinement.js";
import { createProxy } from "../../src/system/sandbox/outbound.js";
import { remedyFor, trySandbox } from "../../src/system/sandbox/trial.js";
import { writeFiles, writeProgram } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

/** Seatbelt as it is documented: a rule that names the operation beats a wildcard, and otherwise the last match wins. */
function permits(profile, operation, path) {
  const rules = [...profile.matchAll(/^\((allow|deny) ([^()]+?)(?: \(subpath "(.*)"\))?\)$/gm)]
    .filter(([, , , folder]) => !folder || `${path}/`.startsWith(`${folder}/`))
    .map(([, verdict, operations]) => ({ verdict, operations: operations.split(" ") }));
  const last = (matches) => rules.findLast(({ operations }) => operations.some(matches));
  const rule =
    last((it) => it === operation) ?? last((it) => it.endsWith("*") && operation.startsWith(it.slice(0, -1)));
  return rule?.verdict !== "deny";
}

test("the macOS profile opens a workspace inside a hidden folder, by its real path, and nothing beside it", () => {
  const folder = scratchFolder();
  mkdirSync(join(folder, "real/work"), { recursive: true });
  symlinkSync("real", join(folder, "link"));
  const profile = seatbeltProfile({
    writable: [join(folder, "link/work")],
    readOnly: [join(folder, "real/work/.git")],
    hidden: [join(folder, "link"), join(folder, "real/work/.env")],
    needed: [],
    temp: join(folder, "real/temp"),
  });
  const access = (path) => ["file-read-data", "file-write-data"].map((it) => permits(profile, it, join(folder, path)));
  expect(
    ["real/work/a", "real/temp/a", "real/work/.git", "real/work/.env", "real/private/db", "home"].map(access),
  ).toEqual([
    [true, true],
    [true, true],
    [true, false],
    [false, false],
    [false, false],
    [true, false],
  ]);
});

test("on macOS new worktrees lie under a path with no space, and the old place is still known", () => {
  const home = homePaths({ HOME: "/Users/a" }, "darwin");
  expect(home.private).toBe("/Users/a/Library/Application Support/baton/private");
  expect(home.allWorktrees).toEqual(["/Users/a/.local/state/baton/worktrees", `${home.root}/worktrees`]);
  expect(homePaths({ HOME: "/Users/a", BATON_HOME: home.root }, "darwin")).toEqual(home);
});

test.for([
  ['while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "it can write the home folder"],
  [
    'for a; do shift; [ "$a" = --bind ] && [ "$(/usr/bin/basename "$1")" = workspace ] && a=--ro-bind; set -- "$@" "$a"; done; exec REAL "$@"',
    "it cannot write the workspace",
  ],
])("the trial notices a sandbox that is too open or too tight (%#)", async ([script, fault]) => {
  const HOME = scratchFolder();
  writeProgram(join(HOME, "bwrap"), script.replace("REAL", which.sync("bwrap")));
  symlinkSync(which.sync("bash"), join(HOME, "bash"));
  expect((await trySandbox({ HOME, PATH: HOME })).text).toContain(fault);
});

test.for([
  ["refused", { appArmorRestrictsNamespaces: true }, "profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"],
  ["refused", { appArmorRestrictsNamespaces: true, isContainer: true }, "--security-opt seccomp=unconfined"],
  ["refused", { kernel: "4.4.0-19041-Microsoft" }, "wsl --set-version"],
  [
    "missing",
    { kernel: "5.15.167.4-microsoft-standard-WSL2", packageManager: "dnf install" },
    "sudo dnf install bubblewrap",
  ],
])("a sandbox that is %s on %j has its own remedy", ([kind, facts, remedy]) => {
  const machine = { platform: "linux", kernel: "6.8.0", bubblewrap: "/usr/bin/bwrap", ...facts };
  expect(remedyFor({ kind, text: "" }, machine)).toContain(remedy);
});

test("registries are read from the files and variables that each tool reads", () => {
  const [HOME, root] = [scratchFolder(), scratchFolder()];
  const hosts = (env = {}) =>
    ["npm", "python", "cargo", "go"].map((it) => registryHosts(it, root, { HOME, ...env }).join(" "));
  const pip = { PIP_INDEX_URL: "https://pypi.org/simple" };
  expect(hosts(pip)).toEqual([
    "registry.npmjs.org",
    expect.stringMatching(/^pypi.org .*files.pythonhosted.org$/),
    "index.crates.io static.crates.io",
    "proxy.golang.org sum.golang.org",
  ]);
  writeFiles(HOME, {
    ".npmrc": "\ufeffregistry = https://NPM.example.com/a/\r\n",
    ".cargo/config.toml": "not = [toml",
  });
  writeFiles(root, {
    ".npmrc": "; scoped\n@acme:registry=http://127.0.0.1:4873/\n",
    "pyproject.toml": '[[tool.uv.index]]\nurl = "https://py.example.com/simple"\ndefault = true\n',
    ".cargo/config.toml": '[registries.acme]\nindex = "sparse+https://crates.example.com/"\n',
  });
  expect(hosts({ GOPROXY: "https://go.example.com,direct", GOSUMDB: "off" })).toEqual([
    "npm.example.com localhost:4873",
    expect.stringContaining("py.example.com"),
    "index.crates.io static.crates.io crates.example.com",
    "go.example.com",
  ]);
});

test("the proxy goes through the user's own, with its credentials", async () => {
  async function listen(server) {
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    return server.address().port;
  }
  const seen = [];
  const note = ({ method, url, headers }) => seen.push(`${method} ${url} ${headers["proxy-authorization"]}`);
  const upstream = createServer((incoming, response) => note(incoming) && response.end());
  upstream.on("connect", (incoming, socket) => note(incoming) && socket.end("HTTP/1.1 200 OK\r\n\r\n"));
  const address = `http://me:p%40ss@127.0.0.1:${await listen(upstream)}`;
  for (const name of ["http_proxy", "https_proxy", "npm_config_http_proxy", "npm_config_https_proxy"])
    vi.stubEnv(name, address);
  for (const name of ["no_proxy", "NO_PROXY", "npm_config_no_proxy"]) vi.stubEnv(name, "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const port = await listen(createProxy((host) => host === "a.invalid", new AbortController().signal));
  const ask = (method, path, event) =>
    once(request({ host: "127.0.0.1", port, method, path, agent: false }).end(), event);
  const replies = [
    await ask("GET", "http://a.invalid/x", "response"),
    await ask("CONNECT", "a.invalid:443", "connect"),
    await ask("CONNECT", "b.invalid:443", "connect"),
  ];
  expect(replies.map(([{ statusCode }]) => statusCode)).toEqual([200, 200, 403]);
  const credentials = `Basic ${btoa("me:p@ss")}`;
  expect(seen).toEqual([`GET http://a.invalid/x ${credentials}`, `CONNECT a.invalid:443 ${credentials}`]);
});
