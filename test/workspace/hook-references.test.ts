import { symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { filesNamedBy } from "../../src/workspace/git-hooks.js";
import { copyHooks } from "../../src/workspace/hook-copy.js";
import { writeFiles, writeProgram } from "../support/files.js";
import { scratchFolder } from "../support/scratch.js";
import { present } from "../support/world.js";

test("the scripts that hooks run are told from the files that they check", () => {
  const root = scratchFolder();
  const empty = "a.txt .env scripts/inner.py scripts/deploy.sh scripts/unused.sh test.js lint.js app.js".split(" ");
  writeFiles(root, {
    ...Object.fromEntries(empty.map((path) => [path, ""])),
    "scripts/lib.sh": `python3 -u "\${ROOT}/scripts/inner.py" a.txt`,
    "package.json": JSON.stringify({ scripts: { lint: "node lint.js", unused: "sh scripts/unused.sh" } }),
    "settings.yaml": "- entry: bin/format --all\n  files: bin/cli\n",
    ".githooks/pre-commit": `. "$(dirname "$(readlink -f "$0")")/../scripts/lib.sh"; . ./.env
      # sh scripts/unused.sh
      grep x a.txt && shellcheck scripts/deploy.sh && node --check app.js && node test.js
      npm run --silent lint; ${root}/node_modules/.bin/tool`,
  });
  for (const path of ["bin/format", "bin/cli", "node_modules/.bin/tool"]) writeProgram(join(root, path), "");
  const { run, ...others } = filesNamedBy([join(root, ".githooks/pre-commit"), join(root, "settings.yaml")], root);
  expect({ run: run.map((it) => relative(root, it)), ...others }).toEqual({
    run: ["scripts/lib.sh", "scripts/inner.py", "bin/format"],
    reached: ["scripts/deploy.sh", "test.js", "lint.js"],
    installed: ["node_modules/.bin/tool"],
  });
});

test("hooks are not copied through a link that the task has made", () => {
  const [root, scratch, elsewhere] = [scratchFolder(), scratchFolder(), scratchFolder()];
  const script = writeProgram(join(root, "scripts/lint.sh"), "");
  symlinkSync(elsewhere, join(scratch, "scripts"));
  const repository = { root, gitDir: join(root, ".git"), commonDir: join(root, ".git") };
  copyHooks(repository, { scripts: {}, sources: [script], reached: [], installed: [] }, scratch);
  expect([present(scratch, "scripts/lint.sh"), present(elsewhere, "lint.sh")]).toEqual([["scripts/lint.sh"], []]);
});
