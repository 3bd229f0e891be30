import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { Refusal } from "../../core/errors.js";
import type { FoundLeak, Repository } from "../../core/workspace.js";
import { type ActionContext, ANYONE, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentRepository, uncommitted } from "../../engine/actions/current-project.js";
import { leak, string } from "../../engine/actions/outputs.js";
import { plain } from "../../text/format.js";
import { hooksFolder } from "../../workspace/git-hooks.js";
import { scanChange, scanCommits } from "../../workspace/secret-scan.js";
import { describeLeaks, withoutAllowedLeaks } from "./findings.js";

const HOOK_LINE = "baton scan --pre-push";
const HOOK = `#!/bin/sh\n# Written by baton scan --install-hook.\nexec ${HOOK_LINE}\n`;

async function scanUncommitted({ app }: ActionContext, repository: Repository): Promise<FoundLeak[]> {
  const { from, to } = await uncommitted(repository);
  return scanChange(repository, from, to, app.secrets);
}

/** Git gives the hook one line for each ref: local name, local commit, remote name, remote commit. */
async function scanPush({ app }: ActionContext, repository: Repository, updates: string): Promise<FoundLeak[]> {
  const fields = updates.split("\n").map((line) => line.split(" "));
  const commits = (column: number): string[] => fields.flatMap((it) => it[column]?.match(/^(?!0+$)[0-9a-f]+$/) ?? []);
  if (commits(1).length === 0) return [];
  return scanCommits(repository, ["--ignore-missing", ...commits(1), "--not", "--remotes", ...commits(3)], app.secrets);
}

export const scan = defineAction({
  name: "scan",
  summary: "Look for secrets in the uncommitted changes, or in a push",
  input: z.object({ push: z.optional(z.string()) }),
  output: z.object({ leaks: z.array(leak), message: string }),
  access: ANYONE,
  command: {
    usage: "scan",
    help: { group: "Guard", example: "baton scan --install-hook" },
    flags: [{ spec: "--pre-push", help: "scan the push that git describes on stdin" }],
  },
  readOnly: true,
  async run({ push }, context) {
    const repository = await currentRepository(context);
    const found = await (push === undefined
      ? scanUncommitted(context, repository)
      : scanPush(context, repository, push));
    const leaks = withoutAllowedLeaks(repository.root, found);
    return { leaks, message: leaks.length > 0 ? describeLeaks(leaks) : "No secret was found." };
  },
  text: ({ leaks, message }, _paint, { push }) => (push !== undefined && leaks.length === 0 ? "" : plain(message)),
});

export const installScanHook = defineAction({
  name: "install-scan-hook",
  summary: "Have git scan every push for secrets",
  input: z.object({}),
  output: z.object({ path: string }),
  access: LOCAL_ONLY,
  command: { usage: "scan --install-hook" },
  async run(_input, context) {
    const repository = await currentRepository(context);
    const path = join(await hooksFolder(repository), "pre-push");
    if (!existsSync(path)) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, HOOK, { mode: 0o755, flag: "wx" });
    } else if (!readFileSync(path, "utf8").includes(HOOK_LINE)) {
      throw new Refusal(`${path} exists, and was left as it is. Add this line to it: ${HOOK_LINE} || exit 1`);
    }
    return { path };
  },
  text: ({ path }) => `Every push is now scanned, by ${path}`,
});
