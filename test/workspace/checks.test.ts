import { expect, test } from "vitest";
import { runCheck } from "../../src/workspace/checks.js";
import { writeFiles } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";

test.for([
  ["source env/activate && echo $NAME", "active\n"],
  ["cd env; source ./activate; echo $NAME", "active\n"],
  ["echo source env/activate", "source env/activate\n"],
])("the check %j works as it does in bash", async ([command, output]) => {
  const cwd = scratchFolder();
  writeFiles(cwd, { "env/activate": "NAME=active\n" });
  const options = { cwd, env: {}, signal: new AbortController().signal, timeoutMs: 60_000, track: () => undefined };
  expect(await runCheck(command, options)).toMatchObject({ command, passed: true, output });
});
