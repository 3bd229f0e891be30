import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { TEMPLATES } from "./documents.js";

export interface Proposal {
  checks: string[];
  setup?: string;
  dev?: string;
  sandbox?: { setup: true };
}

const NODE_TOOLS = [
  { lock: "pnpm-lock.yaml", tool: "pnpm", setup: "pnpm install --frozen-lockfile" },
  { lock: "yarn.lock", tool: "yarn", setup: "yarn install --frozen-lockfile" },
  { lock: "bun.lock", tool: "bun", setup: "bun install --frozen-lockfile" },
  { lock: "package-lock.json", tool: "npm", setup: "npm ci" },
];

/** Checks, setup and the dev server, as the repository's own files suggest them. */
export function proposeChecks(root: string): Proposal {
  const has = (name: string): boolean => existsSync(join(root, name));
  const read = (name: string): string => (has(name) ? new TextDecoder().decode(readFileSync(join(root, name))) : "");

  const manifest = parse(read("package.json"));
  const node = NODE_TOOLS.find(({ lock }) => has(lock));
  const tool = node?.tool ?? "npm";
  const scripts = ["lint", "typecheck", "test"].filter((name) => {
    const script = manifest?.scripts?.[name];
    return typeof script === "string" && !script.includes("no test specified");
  });
  const usesPytest = has("pytest.ini") || has("conftest.py") || read("pyproject.toml").includes("pytest");
  // A project may commit uv.lock while this user has installed it with pip, and has no uv.
  const venv = read(".venv/pyvenv.cfg") || read("venv/pyvenv.cfg");
  const usesUv = has("uv.lock") && (!venv || /^uv = /m.test(venv));
  const checks = [
    ...scripts.map((name) => (name === "test" && tool !== "bun" ? `${tool} test` : `${tool} run ${name}`)),
    ...(has("Cargo.toml") ? ["cargo test"] : []),
    ...(has("go.mod") ? ["go test ./..."] : []),
    ...(usesPytest ? [usesUv ? "uv run pytest" : "python3 -m pytest"] : []),
    ...(has("gradlew") ? ["./gradlew test"] : []),
    ...(has("pom.xml") ? ["mvn test"] : []),
  ];
  if (checks.length === 0 && /^test\s*:/m.test(read("Makefile"))) checks.push("make test");
  const needsPackages = manifest?.dependencies || manifest?.devDependencies;
  const setup = node?.setup ?? (needsPackages ? "npm install --no-package-lock" : undefined);
  const server = ["dev", "start"].find((name) => typeof manifest?.scripts?.[name] === "string");
  return { checks, setup, dev: server && `${tool} run ${server}`, sandbox: setup ? { setup: true } : undefined };
}

export interface Initialised {
  written: string[];
  kept: string[];
  /** Set if the settings file is new. */
  proposal?: Proposal;
}

/** Writes the files of `.baton/` that are missing, and never changes one that is there. */
export function initProject(root: string, proposal: Proposal): Initialised {
  const folder = join(root, ".baton");
  mkdirSync(folder, { recursive: true });
  const present = readdirSync(folder).map((name) => name.toLowerCase());
  const files = { ...TEMPLATES, "config.json": `${JSON.stringify(proposal, null, 2)}\n` };
  const hasSettings = present.includes("config.json");
  const result: Initialised = { written: [], kept: [], proposal: hasSettings ? undefined : proposal };
  for (const [name, content] of Object.entries(files)) {
    const isThere = present.includes(name);
    if (!isThere) writeFileSync(join(folder, name), content, { flag: "wx" });
    result[isThere ? "kept" : "written"].push(`.baton/${name}`);
  }
  return result;
}
