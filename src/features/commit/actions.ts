import * as z from "zod/mini";
import type { Configuration } from "../../config/load.js";
import type { AgentEvent } from "../../core/agent.js";
import { describeFiles } from "../../core/commit-message.js";
import { messageOf, Refusal } from "../../core/errors.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration, currentRepository, uncommitted } from "../../engine/actions/current-project.js";
import { currentExtensions } from "../../engine/actions/extensions.js";
import { noVerify, text } from "../../engine/actions/fields.js";
import { fileStat, string } from "../../engine/actions/outputs.js";
import { runHooks } from "../../extensions/hooks.js";
import { plain } from "../../text/format.js";
import { diffStat, diffText } from "../../workspace/changes.js";
import { commitTree } from "../../workspace/checkpoint.js";
import { git } from "../../workspace/git.js";
import { findRepository } from "../../workspace/repository.js";
import { scanChange } from "../../workspace/secret-scan.js";
import { describeLeaks, withoutAllowedLeaks } from "../scan/findings.js";
import { commitThroughHooks } from "./hooked-commit.js";

const DIFF_CHARS = 24_000;
const COMMIT_PROMPT =
  "Write the commit message for this diff: an imperative subject of at most 72 characters, and a short body only if the reason is not plain. Answer with the message alone.";

/** Puts one question to the built-in agent's default model, and books what it costs. */
async function askModel(
  { app, signal, warn }: ActionContext,
  configuration: Configuration,
  system: string,
  question: string,
): Promise<string> {
  const { askOnce } = await import("../../agents/builtin/chain.js");
  const { spending } = app.store;
  function emit(event: AgentEvent): void {
    if (event.type === "notice") warn(event.text);
    if (event.type !== "usage") return;
    spending.add(
      { repo: configuration.root, task: null, run: null, agent: "builtin", usage: event.usage, model: event.model },
      Date.now(),
    );
  }
  return askOnce(
    configuration,
    app.env,
    { emit, signal, spentWith: (it) => spending.thisMonth(it) },
    system,
    app.secrets.redact(question),
  );
}

export const proposeCommit = defineAction({
  name: "propose-commit",
  summary: "Propose a message for the uncommitted changes",
  input: z.object({}),
  output: z.object({ files: z.array(fileStat), message: string }),
  access: LOCAL_ONLY,
  async run(_input, context) {
    const repository = await currentRepository(context);
    const { from, to } = await uncommitted(repository);
    const [files, diff] = await Promise.all([diffStat(repository, from, to), diffText(repository, from, to)]);
    if (files.length === 0) throw new Refusal("There is nothing to commit.");
    const paths = files.map(({ path }) => path);
    const question = Buffer.from(`Files: ${paths.join(", ")}\n\n${diff}`.slice(0, DIFF_CHARS)).toString();
    const proposed = await askModel(context, await currentConfiguration(context), COMMIT_PROMPT, question).catch(
      (error) => {
        context.warn(`No model wrote the message. ${messageOf(error)}`);
        return "";
      },
    );
    return { files, message: proposed.replace(/^```\w*\n|\n```$/g, "") || describeFiles(paths) };
  },
});

export const commit = defineAction({
  name: "commit",
  summary: "Commit all the uncommitted changes here",
  input: z.object({ message: text, noVerify }),
  output: z.object({ commit: string, message: string }),
  access: LOCAL_ONLY,
  command: {
    usage: "commit [message|-]",
    help: {
      group: "Files",
      example: "baton commit",
      summary: "Commit all the uncommitted changes here, proposing a message",
    },
    flags: [{ spec: "-y, --yes", help: "take the proposed message without asking" }],
  },
  async run({ message, noVerify }, context) {
    const { app, warn } = context;
    const [repository, { configuration, runtime }] = await Promise.all([
      currentRepository(context),
      currentExtensions(context),
    ]);
    const { objection, notices } = await runHooks(
      configuration.hooks,
      "pre-commit",
      { workspace: repository.root, message },
      runtime,
    );
    notices.forEach(warn);
    if (objection) throw new Refusal(objection);
    if (await git(repository, ["ls-files", "--unmerged"]))
      throw new Refusal("Some files have unresolved conflicts. See: git status");
    const { from, to } = await uncommitted(repository);
    if ((await diffStat(repository, from, to)).length === 0) throw new Refusal("There is nothing to commit.");
    async function approve(tree: string): Promise<void> {
      const leaks = withoutAllowedLeaks(configuration.root, await scanChange(repository, from, tree, app.secrets));
      if (leaks.length > 0) throw new Refusal(`Nothing was committed. ${describeLeaks(leaks)}`);
    }
    await approve(to);
    if (noVerify) return { commit: await commitTree(repository, to, message), message };
    const main = (await findRepository(configuration.root)) ?? repository;
    const { settings } = configuration;
    return commitThroughHooks(context, { checkout: repository, main, tree: to, message, settings, approve });
  },
  text: ({ commit, message }) => `Committed ${commit.slice(0, 10)}: ${plain(message.split("\n")[0] ?? "")}`,
});

export const branch = defineAction({
  name: "branch",
  summary: "Make a branch here, and switch to it",
  input: z.object({ name: text }),
  output: z.object({ name: string }),
  access: LOCAL_ONLY,
  command: { usage: "branch <name>", help: { group: "Files", example: "baton branch fix/retry" }, slash: ["branch"] },
  async run(input, context) {
    const name = input.name.trim().replace(/\s+/g, "-");
    await git(await currentRepository(context), ["switch", "--quiet", `--create=${name}`]);
    return { name };
  },
  text: ({ name }) => `On the new branch ${plain(name)}.`,
});
