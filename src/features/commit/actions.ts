import { rmSync } from "node:fs";
import * as z from "zod/mini";
import type { Configuration } from "../../config/load.js";
import type { AgentEvent } from "../../core/agent.js";
import { describeFiles } from "../../core/commit-message.js";
import { messageOf, Refusal } from "../../core/errors.js";
import type { InPlace, Repository, Worktree } from "../../core/workspace.js";
import { type ActionContext, defineAction, LOCAL_ONLY } from "../../engine/actions/action.js";
import { currentConfiguration, currentRepository, uncommitted } from "../../engine/actions/current-project.js";
import { currentExtensions } from "../../engine/actions/extensions.js";
import { noVerify, text } from "../../engine/actions/fields.js";
import { fileStat, string } from "../../engine/actions/outputs.js";
import { runProjectCommand } from "../../engine/checks/project-command.js";
import { configurationFor } from "../../engine/configuration.js";
import { sandboxFolder } from "../../engine/sandbox/confinement.js";
import { hostPolicyOf, type Sandbox, sandboxFor } from "../../engine/sandbox/sandbox.js";
import { runHooks } from "../../extensions/hooks.js";
import { realFolder } from "../../system/paths.js";
import { plain } from "../../text/format.js";
import { diffStat, diffText } from "../../workspace/changes.js";
import { commitTree, restoreCheckpoint } from "../../workspace/checkpoint.js";
import { placeEntries } from "../../workspace/dependencies/copy.js";
import { findEntries } from "../../workspace/dependencies/discovery.js";
import { committableTree } from "../../workspace/files.js";
import { checkoutOf, git } from "../../workspace/git.js";
import { findGitHooks } from "../../workspace/git-hooks.js";
import { describeHead, findRepository } from "../../workspace/repository.js";
import { type CheckOut, withScratchCheckout } from "../../workspace/scratch-checkout.js";
import { scanChange } from "../../workspace/secret-scan.js";
import { type Draft, type HookContext, HookRefusal, runCommitHooks, runPostCommit } from "../accept/git-hooks.js";
import { describeLeaks, withoutAllowedLeaks } from "../scan/findings.js";

const DIFF_CHARS = 24_000;
const COMMIT_PROMPT =
  "Write the commit message for this diff: an imperative subject of at most 72 characters, and a short body only if the reason is not plain. Answer with the message alone.";

/** Asks the built-in agent's default model, and books what it costs. */
async function askForMessage(context: ActionContext, configuration: Configuration, change: string): Promise<string> {
  const { app, signal, warn } = context;
  const { askOnce } = await import("../../agents/builtin/chain.js");
  const { spending } = app.store;
  function emit(event: AgentEvent): void {
    if (event.type === "notice") warn(event.text);
    if (event.type !== "usage") return;
    const { usage, model } = event;
    spending.add({ repo: configuration.root, task: null, run: null, agent: "builtin", usage, model }, Date.now());
  }
  const host = { emit, signal, spentWith: (provider: string) => spending.thisMonth(provider) };
  return askOnce(configuration, app.env, host, COMMIT_PROMPT, app.secrets.redact(change));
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
    const change = Buffer.from(`Files: ${paths.join(", ")}\n\n${diff}`.slice(0, DIFF_CHARS)).toString();
    const proposed = await askForMessage(context, await currentConfiguration(context), change).catch((error) => {
      context.warn(`No model wrote the message. ${messageOf(error)}`);
      return "";
    });
    return { files, message: proposed.replace(/^```\w*\n|\n```$/g, "") || describeFiles(paths) };
  },
});

/**
 * Commits a checkout's files through the user's git hooks. An agent may have written those files.
 * `approve` throws if the files, as a hook has changed them, may not be committed.
 */
async function commitThroughHooks(
  { app, signal, warn }: ActionContext,
  { root, settings }: Configuration,
  checkout: Repository,
  draft: Draft,
  approve: (tree: string) => Promise<void>,
): Promise<{ commit: string; message: string }> {
  // The user's own checkout, whose hooks run. It differs inside a task's worktree.
  const main = (await findRepository(root)) ?? checkout;
  const { env, home } = app;
  const key = `commit-${process.pid}`;
  const files = sandboxFolder(home, key);
  const workspace: InPlace = { kind: "in-place", path: checkout.root, repository: checkout, key };
  const supervisor = { env, signal, track: () => undefined };
  let sandbox: Sandbox | undefined;

  async function prepare(scratch: Worktree): Promise<void> {
    const { copy, maxMegabytes } = settings.dependencies;
    const entries = copy ? await findEntries(main, env, scratch.path) : [];
    await placeEntries(checkoutOf(scratch), entries, maxMegabytes, supervisor);
    const repo = main.root;
    const hostPolicy = () => ({
      ...hostPolicyOf(configurationFor(app, { repo }), []),
      allowedHosts: settings.sandbox.allowedHosts,
    });
    const owner = {
      app,
      env,
      id: key,
      repo,
      workspace: scratch,
      hostPolicy,
      notice: warn,
      warnBlocked: () => undefined,
    };
    const opened = await sandboxFor(owner, settings);
    if (!opened.fault && settings.sandbox.checks) sandbox = opened;
  }

  async function commitFrom(checkOut: CheckOut): Promise<{ commit: string; message: string }> {
    const [hooks, head] = await Promise.all([findGitHooks(main), describeHead(checkout)]);
    const parent = head.commit ?? undefined;
    const run: HookContext["run"] = (command) => runProjectCommand(supervisor, settings, sandbox, command);
    const context = { repository: main, hooks, checkOut, run, started: () => undefined };
    const { tree, message } = await runCommitHooks(context, draft, { branch: head.branch, commit: parent });
    if (tree !== draft.tree) {
      await approve(tree);
      if ((await committableTree(checkout)) !== draft.tree)
        throw new Refusal("Nothing was committed, because the files changed while the hooks ran. Try again.");
      await restoreCheckpoint(workspace, draft, { tree });
    }
    const made = await commitTree(checkout, tree, message);
    const failure = await runPostCommit(context, { branch: head.branch, commit: made }, parent);
    if (failure) warn(`The post-commit hook failed:\n${failure.output}`);
    return { commit: made, message };
  }

  const owner = { ...workspace, repository: main };
  try {
    const folder = realFolder(home.worktrees);
    return await withScratchCheckout({ owner, folder, purpose: "merged", prepare }, commitFrom);
  } catch (error) {
    if (!(error instanceof HookRefusal)) throw error;
    throw new Refusal(`${error.message}\nNothing was committed. To skip the hooks, add --no-verify.`);
  } finally {
    rmSync(files, { recursive: true, force: true });
  }
}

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
    const details = { workspace: repository.root, message };
    const { objection, notices } = await runHooks(configuration.hooks, "pre-commit", details, runtime);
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
    return commitThroughHooks(context, configuration, repository, { tree: to, message }, approve);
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
