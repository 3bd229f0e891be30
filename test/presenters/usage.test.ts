import { expect, test } from "vitest";
import { formsNamed } from "../../src/surfaces/slash/command.js";
import { inputFrom, selectForm } from "../../src/surfaces/usage.js";

function read(line, given) {
  const [command, ...args] = line.split(" ");
  const form = selectForm(formsNamed(command), args, given);
  return [form.entry.name, inputFrom(form, args, given)];
}

test.for([
  ["repo", {}, "repos", {}],
  ["repo add ~/api", { "--name": "api" }, "add-repo", { path: "~/api", name: "api" }],
  ["spec #4 approve", { "--revision": "2" }, "approve-spec", { task: 4, revision: 2 }],
  ["skills disable a", {}, "switch-skill", { name: "a", enabled: false }],
  ["costs reset", {}, "reset-costs", {}],
  ["node server", { "--stop": true }, "stop-node-server", { stop: true }],
  ["debate why", { "--task": "3" }, "follow-up", { task: 3, question: "why" }],
  ["debate out.md", { "--task": "3", "--export": true }, "transcript", { task: 3, export: true }],
  ["new x", { "--budget": "5$", "--provider": "codex" }, "new", { request: "x", budget: 5, agent: "codex" }],
  ["adopt a1", { "--no-fork": true }, "adopt", { conversation: "a1", fork: false }],
  ["commit", { "--no-verify": true }, "commit", { noVerify: true }],
  ["race x", { "--agents": "a,b", "--check": ["a,b"] }, "race", { request: "x", agents: ["a", "b"], checks: ["a,b"] }],
])("%s with %j is the action %s", ([line, given, action, input]) => {
  expect(read(line, given)).toEqual([action, input]);
});

test.for([
  ["repo frob", {}],
  ["devices revoke", {}],
  ["debate why", { "--export": true }],
  ["debate why", { "--to-spec": true }],
])("%s with %j is refused, with the forms that there are", ([line, given]) => {
  expect(() => read(line, given)).toThrow("That is none of these");
});
