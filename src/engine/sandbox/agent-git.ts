import { spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Environment } from "../../core/agent.js";
import type { Worktree } from "../../core/workspace.js";
import { type HomePaths, realFolder } from "../../system/paths.js";
import { findProgram } from "../../system/program.js";
import { type Confinement, confine } from "../../system/sandbox/confinement.js";
import { AgentGit, GIT_WRAPPER } from "../../workspace/agent-git.js";
import { checkoutOf } from "../../workspace/git.js";
import { submoduleGitFolders } from "../../workspace/worktree.js";
import { checkoutsOf, extend, privatePaths, sandboxFolder, toolFolders } from "./confinement.js";

/** Of the user's git folder, only these are needed beside a private one. */
function borrowed(worktree: Worktree): string[] {
  const { commonDir, gitDir } = checkoutOf(worktree);
  return [join(commonDir, "objects"), join(commonDir, "lfs/objects"), gitDir];
}

export function agentGitFor(home: HomePaths, env: Environment, task: number, worktree: Worktree): AgentGit {
  const own = sandboxFolder(home, task);
  const folder = join(own, "git", worktree.key);
  return new AgentGit(worktree, folder, (script, args) => {
    const confinement: Confinement = {
      writable: [folder],
      readOnly: [],
      hidden: [...privatePaths(home, env), ...checkoutsOf(worktree, env)],
      needed: [worktree.path, ...borrowed(worktree), ...toolFolders(env, worktree.path)],
      temp: realFolder(join(own, "tmp")),
    };
    const [program = "", ...words] = confine(script, args, confinement, env.PATH);
    const variables = { PATH: env.PATH, GIT_WORK_TREE: worktree.path, GIT_CONFIG_NOSYSTEM: "1", LC_ALL: "C" };
    return spawn(program, words, { cwd: worktree.path, env: variables, detached: true, timeout: 10 * 60_000 });
  });
}

/** Puts the private git folder in place of the user's. */
export function withAgentGit(
  base: Confinement,
  { worktree, folder, pointer }: AgentGit,
  showsCheckout: boolean,
): Confinement {
  const { commonDir } = worktree.repository;
  // A submodule's git folder lies in the user's.
  const staysInView = showsCheckout || submoduleGitFolders(worktree).length > 0;
  return extend(
    { ...base, needed: base.needed.filter((path) => staysInView || path !== commonDir) },
    {
      writable: base.writable.length > 0 ? [folder] : [],
      hidden: staysInView ? [] : [commonDir],
      needed: borrowed(worktree),
      substitutes: [{ path: join(worktree.path, ".git"), source: pointer }],
    },
  );
}

/** With no mounts, a wrapper on PATH leads git to the private folder. */
export function gitWrapperVariables({ worktree, folder }: AgentGit, PATH: string | undefined): Record<string, string> {
  const bin = `${folder}.bin`;
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, "git"), GIT_WRAPPER, { mode: 0o755 });
  return {
    PATH: [bin, PATH].join(delimiter),
    BATON_GIT: findProgram("git", PATH) ?? "/usr/bin/git",
    BATON_GIT_DIR: folder,
    BATON_WORKTREE: worktree.path,
  };
}
