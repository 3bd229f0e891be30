import { expect, test } from "vitest";
import { CATALOG } from "../../src/features/catalog.js";
import { loadAction } from "../../src/features/registry.js";
import { judge } from "../policy/context.js";
import { createApp } from "../support/app.js";
import { say } from "../support/scripted-agent.js";

test("every action refuses each caller that its access leaves out, before it reads the input", async () => {
  const { refusal } = await createApp();
  for (const { name } of CATALOG) {
    const { access } = await loadAction(name);
    for (const as of ["remote", "mcp", "run"].filter((it) => !access.includes(it)))
      expect(await refusal(name, {}, { as })).toContain(`"${name}" is for the person at this computer`);
  }
});

test("all that a run may do is to look, and to add a note", async () => {
  const actions = await Promise.all(CATALOG.map(({ name }) => loadAction(name)));
  expect(actions.filter(({ access, readOnly }) => access.includes("run") && !readOnly).map(({ name }) => name)).toEqual(
    ["note"],
  );
});

test("the gate passes no command of Baton's that is closed to a run, and denies only these open ones", async () => {
  const deniedThoughOpen = [];
  const passedThoughClosed = [];
  for (const { name, command } of CATALOG.filter((it) => it.command)) {
    const isOpen = (await loadAction(name)).access.includes("run");
    const usages = [command.usage].flat();
    const aliased = (command.aliases ?? []).map((alias) => usages[0].replace(/^\S+/, alias));
    for (const usage of [...usages, ...aliased]) {
      const line = usage.replace(/ \[.*?\]/g, "").replace(/<.*?>/g, "1");
      const passes = judge(`baton ${line}`, { mode: "full-access" }).decision === "allow";
      if (isOpen && !passes) deniedThoughOpen.push(line);
      if (passes && !isOpen) passedThoughClosed.push(line);
    }
  }
  // To let an agent type one of these, add it to AGENT_VERBS.
  expect(deniedThoughOpen.sort()).toEqual([
    "comments 1",
    "debate --task --export",
    "digest",
    "history 1",
    "hooks",
    "memory",
    "providers",
    "repo",
    "repo list",
    "schedule",
    "schedule list",
  ]);
  expect(passedThoughClosed).toEqual([]);
});

test("every MCP tool is open to an MCP client", async () => {
  const tools = await Promise.all(CATALOG.filter(({ tool }) => tool).map(({ name }) => loadAction(name)));
  expect(tools.filter(({ access }) => !access.includes("mcp")).map(({ name }) => name)).toEqual([]);
});

test("others cannot loosen the mode, add checks or attach this computer's files", async () => {
  const { agent, call, callAndWait, refusal } = await createApp();
  const request = "Work";
  expect(await refusal("new", { request, mode: "full-access" }, { as: "remote" })).toContain("Full access");
  expect(await refusal("check-mode", { mode: "full-access" }, { as: "remote" })).toContain("Full access");
  expect(await refusal("new", { request, checks: ["id"] }, { as: "mcp" })).toContain("Adding a check");
  expect(await refusal("new", { request, attachments: ["README.md"] }, { as: "remote" })).toContain("Attaching");
  expect((await call("policy", { mode: "full-access" }, { as: "mcp" })).mode).toBe("full-access");

  agent.script(say("Seen."));
  const { path } = await call("upload", { name: "a.txt", base64: "YQ==" }, { as: "remote" });
  await callAndWait("new", { request, attachments: [path] }, { as: "remote" });
  expect(agent.jobs[0].attachments).toMatchObject([{ name: "a.txt" }]);
});
