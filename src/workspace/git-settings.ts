import { delimiter, isAbsolute } from "node:path";
import { homePaths, isInside } from "../system/paths.js";
import { shellLine } from "../system/shell.js";

// Whatever an agent may have put in the files, Baton's own git runs none of it.

const SAFE_SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "gc.auto=0",
  "maintenance.auto=false",
  // Git would start itself inside whatever repository stands at a submodule's path.
  "submodule.recurse=false",
  "diff.ignoreSubmodules=dirty",
  "status.submoduleSummary=false",
  "push.recurseSubmodules=no",
];

/** A larger file is streamed, and never compared line by line. */
export const STREAMED_BYTES = 8e6;

/** With these, git hashes, stores and checks out a large file a piece at a time. */
const STREAMING = [`core.bigFileThreshold=${STREAMED_BYTES}`, "core.packedGitWindowSize=1m", "core.packedGitLimit=16m"];
/** What they pack is sent away or kept, so it is packed as the user's own settings say. */
const TRANSFERS = new Set(["push", "fetch", "bundle", "lfs"]);

export function settingsFor([command = "", ...options]: string[]): string[] {
  if (TRANSFERS.has(command)) return SAFE_SETTINGS;
  // Git compresses a streamed file even when it only wants the hash. Level 1 is what it gives any other new file.
  const onlyHashes = command === "status" || options.includes("--refresh") || options.includes("--info-only");
  return [...SAFE_SETTINGS, ...STREAMING, `pack.compression=${onlyHashes ? 0 : 1}`];
}

/** A git hook that calls Baton has these set, and they would point every call at its repository. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)$/;

export function gitEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION.test(name)));
  const { allWorktrees } = homePaths(env);
  // Inside `baton shell`, or with a relative entry, PATH leads to folders that an agent can write.
  const isSafe = (folder: string): boolean => isAbsolute(folder) && !allWorktrees.some((it) => isInside(folder, it));
  const PATH = env.PATH?.split(delimiter).filter(isSafe).join(delimiter);
  return { ...inherited, PATH, LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0", GIT_LITERAL_PATHSPECS: "1" };
}

/** Any other command may pass a file through a filter. Even `write-tree` does, for a file as new as the index. */
export const NEVER_FILTERING = new Set(
  `cat-file check-attr check-ignore commit-tree config for-each-ref ls-tree merge-base mktree rev-list rev-parse show-ref
  symbolic-ref update-ref`.split(/\s+/),
);
export const FILTER_QUERY = ["config", "-z", "--get-regexp", String.raw`^filter\..*\.(clean|smudge|process)$`];

type Setting = [key: string, value: string];

function startIn(folder: string, command: string): string {
  return `${shellLine(["cd", folder]).replaceAll("%", "%%")} && GIT_WORK_TREE=$PWD && ${command}`;
}

/** In place, no copy of the project's scripts is safe. A filter that needs one fails, and the file is taken as it is. */
function outsideCheckout(root: string, [key, command]: Setting, env: NodeJS.ProcessEnv): Setting[] {
  const PATH = env.PATH?.split(delimiter).filter((folder) => isAbsolute(folder) && !isInside(folder, root));
  const setPath = `PATH=${shellLine([PATH?.join(delimiter) ?? ""]).replaceAll("%", "%%")}`;
  return [
    [key, command.includes(root) ? "" : startIn("/", `${setPath} && ${command}`)],
    [key.replace(/\w+$/, "required"), "false"],
  ];
}

/**
 * A filter of the user's such as `python scripts/strip.py` starts among the task's files, where the script is the agent's.
 * These variables start each in the user's own checkout. LFS names no file of the project, and needs the worktree.
 */
export function filterOverrides(
  { root, userRoot }: { root: string; userRoot: string },
  filters: string[],
  env: NodeJS.ProcessEnv,
): NodeJS.ProcessEnv {
  const settings = filters
    .map((entry): Setting => [entry.slice(0, entry.indexOf("\n")), entry.slice(entry.indexOf("\n") + 1)])
    .filter(([, command]) => command && !/^git[- ]lfs /.test(command))
    .flatMap(([key, command]): Setting[] =>
      root === userRoot ? outsideCheckout(root, [key, command], env) : [[key, startIn(userRoot, command)]],
    );
  return settings.length > 0 ? settingVariables(settings, env) : {};
}

/** The variables that give git these settings, after any that `env` gives it already. */
export function settingVariables(settings: Setting[], env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(first + settings.length), ...Object.fromEntries(variables) };
}
