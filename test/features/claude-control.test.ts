import { expect, test } from "vitest";
import { controlResponder } from "../../src/agents/claude-code/control.js";

const job = { env: {}, workspace: "/work", cwd: "/work" };
const host = { authorize: async () => ({ type: "allow" }) };
const read = { tool_name: "Read", tool_input: { file_path: "/work/a.txt" }, tool_use_id: "1", cwd: "/work" };

async function decisionOn(input, project) {
  const respond = controlResponder(job, host, { project, onCall: () => undefined, onPlan: () => undefined });
  const reply = await respond({ subtype: "hook_callback", input }, new AbortController().signal);
  return reply.hookSpecificOutput.permissionDecision;
}

test("a call that Baton fails to handle is denied, and does not end the worker", async () => {
  const unreadable = { instructionsFor: () => JSON.parse("{") };
  expect(await decisionOn(read)).toBe("allow");
  expect(await decisionOn(read, unreadable)).toBe("deny");
  for (const damage of [{ tool_name: undefined }, { tool_name: 7 }, { tool_name: "ExitPlanMode", tool_input: null }])
    expect(await decisionOn({ ...read, ...damage })).toBe("deny");
});
