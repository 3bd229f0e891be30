import { readFileSync } from "node:fs";
import { AGENT_FACTS } from "../../src/agents/facts.js";
import { decide } from "../../src/policy/decide.js";

const LINKS = { "/work/app/out": "/var/data/out", "/work/app/innocent.txt": "../app/.env", "/work/app/loop": "loop" };
const FOLDERS = { "/work/app": [".env", "src"], "/work/app/src": ["a.ts"], "/home/dev/baton": ["private"] };

export const SITUATION = {
  mode: "active",
  rules: [{ kind: "ssh", pattern: "trusted", decision: "allow", source: "user" }],
  workspace: "/work/app",
  repo: "/work/app",
  home: "/home/dev",
  batonHome: "/home/dev/baton",
  checks: ["npm test"],
  approved: [],
  secrets: ["/work/app/.env"],
  agentSettings: AGENT_FACTS.settingsFiles,
  agentCredentials: AGENT_FACTS.credentialFiles,
  files: { readLink: (path) => LINKS[path], list: (folder) => FOLDERS[folder] ?? [] },
};

export const SANDBOX = { sandbox: { allowedHosts: [] } };
export const COLUMNS = [{ mode: "observe" }, { mode: "ask" }, {}, SANDBOX, { mode: "full-access" }];

export function callOf(operation) {
  const command = { type: "command", command: operation, cwd: "/work/app" };
  return { tool: "Tool", operations: [typeof operation === "string" ? command : operation] };
}

export const judge = (operation, changes = {}) => decide(callOf(operation), { ...SITUATION, ...changes });

export const CORPUS = readFileSync(new URL("corpus.txt", import.meta.url), "utf8")
  .split("\n\n")
  .slice(1)
  .map((section) => {
    const [heading, ...lines] = section.trim().split("\n");
    const [, expected, title] = /^\[(.+?)\] (.+)/.exec(heading);
    return { title, expected, commands: lines.map((line) => line.replaceAll("⏎", "\n")) };
  });
