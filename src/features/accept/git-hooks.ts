import { lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../core/errors.js";
import { listFiles } from "../../core/format.js";
import { isCredentialPath } from "../../core/secrets.js";
import type { CheckResult, HookFailure, Repository, Worktree } from "../../core/workspace.js";
import type { ProjectCommand } from "../../engine/checks/project-command.js";
import { shellLine } from "../../system/shell.js";
import { listChanges } from "../../workspace/changes.js";
import { treeWithFiles } from "../../workspace/files.js";
import { checkoutOf, git, splitList } from "../../workspace/git.js";
import {
  type GitHook,
  type GitHooks,
  isHookFile,
  localHookFiles,
  trackedHookFiles,
} from "../../workspace/git-hooks.js";
import { copyHooks } from "../../workspace/hook-copy.js";
import { type PrivateHead, usePrivateGit } from "../../workspace/private-git.js";
import type { CheckOut } from "../../workspace/scratch-checkout.js";
import { GITLINK } from "../../workspace/submodules.js";

// The user's git hooks run on a scratch checkout of what is to be committed, with a private git folder.

const OUTPUT_CHARS = 3000;
const STAGE_AGAIN =
  "git diff --cached --name-only -z --no-renames --diff-filter=d --ignore-submodules | git update-index --remove -z --stdin";

const NOT_COPIED = "which the workspace lacks. See the settings dependencies.copy and dependencies.maxMegabytes.";
/** What pre-commit prints when its cache is read-only, or when it has none and no network. */
const NEEDS_INSTALL =
  /^(An unexpected error has occurred: )?(\w+Error: .*(Read-only file system|not permitted): '.*pre-commit.*|CalledProcessError: command: .*'(fetch|install)'.*)/m;
const INSTALL_ADVICE =
  "pre-commit has hooks that it has not installed yet, and it cannot install them in Baton's sandbox. Run this in your checkout, then try again: pre-commit install-hooks";

export interface HookContext {
  repository: Repository;
  hooks: GitHooks;
  checkOut: CheckOut;
  run(command: ProjectCommand): Promise<CheckResult>;
  started(hook: GitHook): void;
}

export class HookRefusal extends Refusal {
  constructor(readonly failure: HookFailure) {
    super(`The ${failure.hook} hook refused it:\n${failure.output.trim().slice(-OUTPUT_CHARS)}`.trim());
  }
}

export interface Draft {
  tree: string;
  message: string;
}

interface Stage {
  scratch: Worktree;
  gitDir: string;
  shell(command: string, input?: string): Promise<CheckResult>;
  /** Undefined if it passed, or if there is no such hook. */
  hook(name: GitHook, args?: string[], input?: string): Promise<HookFailure | undefined>;
}

function explained(output: string, editedHooks: string[]): string {
  // Pages of traceback come with that one line.
  const cause = NEEDS_INSTALL.exec(output)?.[0];
  if (cause) return `${cause}\n${INSTALL_ADVICE}`;
  if (editedHooks.length === 0) return output;
  return `${output.trimEnd()}\nIt ran with ${listFiles(editedHooks)} as in the main checkout, not as changed.`;
}

/** Checks out the tree with the hooks' own files as the user has them, whatever the change does to them. */
async function openStage(context: HookContext, tree: string, head: PrivateHead, since?: string): Promise<Stage> {
  const { repository, hooks, checkOut, run, started } = context;
  const edited = since ? (await listChanges(repository, since, tree)).map(({ path }) => path) : [];
  const editedHooks = edited.filter((path) => isHookFile(path, repository, hooks));
  const own = [...editedHooks, ...(await trackedHookFiles(repository, hooks, tree)), ...localHookFiles(repository)];
  const scratch = await checkOut(own.length > 0 ? await treeWithFiles(repository, tree, own) : tree, head.commit);
  const gitDir = await usePrivateGit(scratch, head);
  const { scripts, outside, missing } = copyHooks(repository, hooks, scratch.path);

  const variables = { GIT_EDITOR: ":", GIT_INDEX_FILE: join(gitDir, "index"), GIT_LFS_SKIP_PUSH: "1" };
  const shell: Stage["shell"] = (command, input) =>
    run({ command, workspace: scratch, variables, input, readable: outside, writable: [gitDir] });
  return {
    scratch,
    gitDir,
    shell,
    async hook(name, args = [], input) {
      const script = scripts[name];
      if (!script) return undefined;
      // A hook often passes over a tool that it cannot find.
      if (missing.length > 0) return { hook: name, output: `The hooks use ${listFiles(missing)}, ${NOT_COPIED}` };
      started(name);
      const { passed, output } = await shell(shellLine([script, ...args]), input);
      return passed ? undefined : { hook: name, output: explained(output, editedHooks) };
    },
  };
}

/** A hook could leave a link to a secret in place of the file. */
function readWritten(path: string): string {
  return lstatSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : "";
}

/** The tree with what the hook staged, and with its edits to the files of the change. */
async function treeAfterHook(context: HookContext, stage: Stage, tree: string, since: string): Promise<string> {
  const { repository, hooks } = context;
  const list = join(stage.gitDir, "staged");
  const listStaged = `git diff --cached --name-only -z --no-renames --ignore-submodules >${shellLine([list])}`;
  await stage.shell(`${STAGE_AGAIN}; ${listStaged}`);
  const changes = await listChanges(repository, since, tree);
  const changed = changes.filter(({ mode, status }) => mode !== GITLINK && status !== "D");
  const staged = splitList(readWritten(list)).filter((path) => !isCredentialPath(path));
  const paths = [...changed.map(({ path }) => path), ...staged].filter((it) => !isHookFile(it, repository, hooks));
  return treeWithFiles(checkoutOf(stage.scratch), tree, paths);
}

async function runPreCommit(context: HookContext, stage: Stage, tree: string, since: string): Promise<string> {
  const failure = await stage.hook("pre-commit");
  const formatted = await treeAfterHook(context, stage, tree, since);
  if (!failure) return formatted;
  // Some formatters fail when they have changed a file, and expect the commit to be tried again.
  const again = formatted === tree ? failure : await stage.hook("pre-commit");
  if (again) throw new HookRefusal(again);
  return treeAfterHook(context, stage, formatted, since);
}

/** Runs the hooks that come before a commit, and returns the files and the message as they leave them. */
export async function runCommitHooks(context: HookContext, draft: Draft, head: PrivateHead): Promise<Draft> {
  const { scripts } = context.hooks;
  if (!scripts["pre-commit"] && !scripts["prepare-commit-msg"] && !scripts["commit-msg"]) return draft;
  const since = head.commit ?? (await git(context.repository, ["mktree"]));
  const stage = await openStage(context, draft.tree, head, since);
  const tree = scripts["pre-commit"] ? await runPreCommit(context, stage, draft.tree, since) : draft.tree;

  const file = join(stage.gitDir, "COMMIT_EDITMSG");
  rmSync(file, { recursive: true, force: true });
  writeFileSync(file, `${draft.message.trim()}\n`, { flag: "wx" });
  const failure =
    (await stage.hook("prepare-commit-msg", [file, "message"])) ?? (await stage.hook("commit-msg", [file]));
  if (failure) throw new HookRefusal(failure);
  const message = readWritten(file).trim();
  if (!message) throw new HookRefusal({ hook: "commit-msg", output: "It left the message empty." });
  return { tree, message };
}

/** As in git, its failure undoes nothing. */
export async function runPostCommit(
  context: HookContext,
  head: PrivateHead & { commit: string },
  parent: string | undefined,
): Promise<HookFailure | undefined> {
  if (!context.hooks.scripts["post-commit"]) return undefined;
  return (await openStage(context, head.commit, head, parent)).hook("post-commit");
}

export interface Push {
  remote: string;
  url: string;
  branch: string;
  commit: string;
  parent: string;
  /** Where the remote's branch is, if it exists. */
  present?: string;
}

export async function runPrePush(context: HookContext, push: Push): Promise<void> {
  const { remote, url, branch, commit, parent, present = "0".repeat(commit.length) } = push;
  if (!context.hooks.scripts["pre-push"]) return;
  const stage = await openStage(context, commit, { branch, commit }, parent);
  const update = `refs/heads/${branch} ${commit} refs/heads/${branch} ${present}\n`;
  const failure = await stage.hook("pre-push", [remote, url], update);
  if (failure) throw new HookRefusal(failure);
}
