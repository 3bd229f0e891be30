import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { Refusal } from "../core/errors.js";
import type { Worktree } from "../core/workspace.js";
import { BATON_IDENTITY, checkoutOf, git, isAncestor, resolveRevision } from "./git.js";
import {
  applyState,
  createPrivateGit,
  type GitState,
  indexChanges,
  MIRRORED_REBASE,
  ownRef,
  parseState,
  READ_STATE,
  readWorktreeState,
  userRefs,
  userSettings,
} from "./private-git.js";

const HOLDS_CREDENTIALS =
  /^(credential\.|http\.(.*\.)?(extraheader|cookiefile|proxy)\n|sendemail\.)|^[^\n]*(token|password)/i;
const URL_CREDENTIALS = /(?<=https?:\/\/)[^/@\s]+@/g;
const FALLBACK_IDENTITY = ["user.name\nBaton", "user.email\nbaton@localhost"];
/** The keys and the daemon are out of the sandbox's reach. The commit that lands is made, and signed, at accept. */
const UNAVAILABLE = ["commit.gpgsign\nfalse", "tag.gpgsign\nfalse", "core.fsmonitor\nfalse", "maintenance.auto\nfalse"];

const PRELUDE = `export GIT_DIR="$1"; shift
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }`;

const OPERATION_FILES =
  "ORIG_HEAD MERGE_HEAD MERGE_MSG MERGE_MODE CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD rebase-merge rebase-apply sequencer";

const UPDATE = `objects=$1 from=$2 branch=$3 commit=$4
take() { rm -rf "$GIT_DIR/$1" && { [ ! -e "$from/$1" ] || cp -pR "$from/$1" "$GIT_DIR/$1"; }; }
printf '%s\\n' "$objects" > "$GIT_DIR/objects/info/alternates" && git rev-parse --git-dir > /dev/null || exit
# One of the agent's own branches may stand in the way of a new one.
git update-ref --no-deref --stdin
take FETCH_HEAD
[ "$branch" ] || exit 0
if [ "$branch" != HEAD ]; then git symbolic-ref HEAD "$branch"
elif [ -d "$from/rebase-merge" ] || [ -d "$from/rebase-apply" ]; then git update-ref --no-deref HEAD "$commit"
else git update-ref HEAD "$commit"
fi || exit
for file in "$from/index" "$from"/sharedindex.*; do take "\${file##*/}" || exit; done
[ -e "$from/${MIRRORED_REBASE}" ] || for name in ${OPERATION_FILES}; do take "$name" || exit; done`;

const PACK = "git pack-objects --quiet --revs --local --indexed-objects --stdout";

/** Starts a shell script in a sandbox that can write the private folder, and nothing else. */
export type ConfinedShell = (script: string, args: string[]) => ChildProcessWithoutNullStreams;

/** How the two git folders stood when they last agreed. */
interface SyncRecord {
  worktreeDigest: string;
  /** The user's refs, as they were copied. */
  refs: Record<string, string>;
  /** The branches that the agent has moved or is on. They no longer follow the user's. */
  agentBranches: string[];
  /** The agent's commits that a ref in the user's repository holds. */
  kept: string[];
  privateDigest?: string;
  /** The ref that the agent's HEAD points to. */
  branch?: string;
}

/**
 * The git folder that an agent's confined commands find in their worktree. Its branches, stash, config and hooks are its
 * own. Baton, the person and unconfined commands use the worktree's real one, so HEAD and the index are kept in step.
 */
export class AgentGit {
  /** The file that stands in for the worktree's `.git`. */
  readonly pointer: string;
  readonly #recordFile: string;
  #stamps = { worktree: 0n, private: 0n };
  #last: GitState | undefined;

  constructor(
    readonly worktree: Worktree,
    readonly folder: string,
    readonly shell: ConfinedShell,
  ) {
    this.pointer = `${folder}.pointer`;
    this.#recordFile = `${folder}.json`;
  }

  get exists(): boolean {
    return existsSync(this.#recordFile) && existsSync(this.folder);
  }

  /** The branch that the agent is on, unless that is the task's own. */
  get privateBranch(): string | undefined {
    const branch = this.#last?.branch ?? (this.exists ? this.#record().branch : undefined);
    return branch && branch !== ownRef(this.worktree) ? branch.replace("refs/heads/", "") : undefined;
  }

  /** Names the work that the agent has left where it will not land, if any. */
  async describeLeftBehind(): Promise<string> {
    if (!this.#last) return "";
    const [{ commits, rebasing }, { kept }] = [this.#last, this.#record()];
    const { HEAD = "", "stash@{0}": stash } = commits;
    // While HEAD has commits of its own, a side branch is most likely an experiment.
    const isOfInterest = (name: string): boolean =>
      name === ownRef(this.worktree) || (name.startsWith("refs/") && !kept.includes(HEAD));
    const stranded: string[] = [];
    for (const [name, commit] of rebasing ? [] : Object.entries(commits)) {
      if (isOfInterest(name) && kept.includes(commit) && !(await isAncestor(this.worktree.repository, commit, HEAD)))
        stranded.push(`${name.replace("refs/heads/", "")} (git log ${commit.slice(0, 12)})`);
    }
    return [
      stranded.length > 0 &&
        `The agent left commits on ${stranded.join(", ")}, which it did not end on, so they will not land.`,
      stash && `The agent left changes in its own stash, which will not land. To see them: git stash show -p ${stash}`,
    ]
      .filter(Boolean)
      .join(" ");
  }

  /** Before a confined command: brings in what has changed outside. */
  async updateFromWorktree(): Promise<void> {
    if (!this.exists) return this.#create();
    if (stampOf(checkoutOf(this.worktree).gitDir) === this.#stamps.worktree) return;
    try {
      // A crash may have come between a command and its copy.
      await this.copyToWorktree();
      await this.#update();
    } catch (error) {
      if (!(error instanceof DamagedGit)) throw error;
      await this.#create();
    }
  }

  /** After a confined command: keeps the agent's commits, and repeats its HEAD and index in the real git folder. */
  async copyToWorktree({ force = false } = {}): Promise<void> {
    if (!this.exists) return;
    const stamp = stampOf(this.folder);
    if (stamp === this.#stamps.private && !force) return;
    const record = this.#record();
    const [output, outside] = await Promise.all([this.#run(READ_STATE), readWorktreeState(this.worktree)]);
    const state = parseState(output);
    const privateDigest = digestOf(state);
    // Whoever changed the real one, such as a rewind, has the last word.
    const isCurrent = outside.digest === record.worktreeDigest;
    const changes = isCurrent ? indexChanges(outside.index, state.index) : [];
    if (privateDigest !== record.privateDigest || changes.length > 0) {
      const kept = await this.#keepCommits(state, record, changes.length > 0);
      const own = ownRef(this.worktree) ?? "";
      const hasMoved = (name: string): boolean => name in state.commits && state.commits[name] !== record.refs[name];
      const agentBranches = [...Object.keys(record.refs).filter(hasMoved), state.branch].filter((name) => name !== own);
      Object.assign(record, { kept, agentBranches, privateDigest, branch: state.branch });
      if (isCurrent) {
        await applyState(this.worktree, state, changes);
        record.worktreeDigest = (await readWorktreeState(this.worktree)).digest;
        this.#stamps.worktree &&= stampOf(checkoutOf(this.worktree).gitDir);
      }
      this.#save(record);
    }
    this.#last = state;
    this.#stamps.private = stamp;
  }

  async #create(): Promise<void> {
    const { worktree, folder } = this;
    const [{ branch, commit, digest }, given] = await Promise.all([
      readWorktreeState(worktree),
      userSettings(worktree.repository),
    ]);
    const harmless = given.filter((it) => !HOLDS_CREDENTIALS.test(it)).map((it) => it.replace(URL_CREDENTIALS, ""));
    const head = { branch: branch === "HEAD" ? null : branch.replace("refs/heads/", ""), commit };
    mkdirSync(dirname(folder), { recursive: true });
    const refs = await createPrivateGit(folder, worktree, head, [...FALLBACK_IDENTITY, ...harmless, ...UNAVAILABLE]);
    if (!existsSync(this.pointer)) writeFileSync(this.pointer, `gitdir: ${folder}\n`);
    const { gitDir } = checkoutOf(worktree);
    const isMidOperation = OPERATION_FILES.split(" ").some(
      (name) => name !== "ORIG_HEAD" && existsSync(join(gitDir, name)),
    );
    // While it stays like this, there is nothing to repeat in the real one.
    const isPlain = branch === ownRef(worktree) && commit !== undefined && !isMidOperation;
    const branches = Object.entries(refs).filter(([name]) => name.startsWith("refs/heads/"));
    const privateDigest = isPlain
      ? digestOf({ branch, commits: { HEAD: commit, ...Object.fromEntries(branches) }, rebasing: undefined })
      : undefined;
    this.#save({ worktreeDigest: isMidOperation ? "" : digest, refs, agentBranches: [], kept: [], privateDigest });
    this.#stamps = { worktree: stampOf(gitDir), private: stampOf(folder) };
    if (isMidOperation) await this.#update();
  }

  async #update(): Promise<void> {
    const { gitDir, commonDir } = checkoutOf(this.worktree);
    const [record, stamp] = [this.#record(), stampOf(gitDir)];
    const [refs, outside] = await Promise.all([userRefs(this.worktree.repository), readWorktreeState(this.worktree)]);
    const hasChanged = outside.digest !== record.worktreeDigest && outside.commit !== undefined;
    const mustFollow = (name: string): boolean =>
      refs[name] !== record.refs[name] && !record.agentBranches.includes(name);
    const updates = Object.keys({ ...record.refs, ...refs })
      .filter((name) => (hasChanged && name === outside.branch) || mustFollow(name))
      .map((name) => (refs[name] ? `update ${name} ${refs[name]}\n` : `delete ${name}\n`));
    const head = hasChanged ? [outside.branch, outside.commit as string] : [];
    await this.#run(UPDATE, [join(commonDir, "objects"), gitDir, ...head], updates.join(""));
    const privateDigest = hasChanged ? undefined : record.privateDigest;
    this.#save({ ...record, refs, worktreeDigest: outside.digest, privateDigest });
    this.#stamps = { worktree: stamp, private: stampOf(this.folder) };
  }

  /** Copies the new objects over, and holds every new commit by a ref, whatever branch or stash it is on. */
  async #keepCommits({ commits }: GitState, record: SyncRecord, hasStaged: boolean): Promise<string[]> {
    const { repository, key, base } = this.worktree;
    const known = new Set([base, ...Object.values(record.refs), ...record.kept]);
    const tips = [...new Set(Object.values(commits))].filter((commit) => !known.has(commit));
    if (tips.length === 0 && !hasStaged) return record.kept;

    const ref = `refs/baton/${key}/agent-git`;
    const earlier = await resolveRevision(repository, ref);
    const packing = this.#start(PACK, [], [...tips, `^${earlier ?? base}`, ""].join("\n"));
    packing.stderr.resume();
    await git(repository, ["unpack-objects", "-q", "--strict"], { input: packing.stdout }).finally(() =>
      packing.kill(),
    );
    if (tips.length === 0) return record.kept;

    const names = Object.entries(commits).flatMap(([name, commit]) =>
      tips.includes(commit) ? `${commit} ${name}\n` : [],
    );
    const parents = [earlier ?? base, ...tips].flatMap((commit) => ["-p", commit]);
    const input = `Baton keeps the agent's commits\n\n${names.join("")}`;
    const holder = await git(repository, ["commit-tree", `${base}^{tree}`, ...parents], { input, env: BATON_IDENTITY });
    await git(repository, ["update-ref", ref, holder]);
    return [...record.kept, ...tips];
  }

  #start(script: string, args: string[], input: string): ChildProcessWithoutNullStreams {
    const child = this.shell(`${PRELUDE}\n${script}`, [this.folder, ...args]);
    child.stdin.on("error", () => undefined).end(input);
    return child;
  }

  async #run(script: string, args: string[] = [], input = ""): Promise<Buffer> {
    const child = this.#start(script, args, input);
    const [[code], stdout, stderr] = await Promise.all([
      once(child, "close"),
      buffer(child.stdout),
      text(child.stderr),
    ]);
    if (code !== 0) throw new DamagedGit(`The agent's git folder could not be used: ${stderr.trim()}`);
    return stdout;
  }

  #record(): SyncRecord {
    return JSON.parse(readFileSync(this.#recordFile, "utf8"));
  }

  #save(record: SyncRecord): void {
    writeFileSync(`${this.#recordFile}.new`, JSON.stringify(record));
    renameSync(`${this.#recordFile}.new`, this.#recordFile);
  }
}

class DamagedGit extends Refusal {}

const digestOf = ({ branch, commits, rebasing }: Omit<GitState, "index">): string =>
  JSON.stringify([branch, commits, rebasing]);

/** Git changes HEAD and the index through lock files beside them, so the folder's own time tells of either. */
const stampOf = (folder: string): bigint => statSync(folder, { bigint: true }).mtimeNs;

/** For macOS, which can't mount the pointer: a `git` that uses the private folder wherever git would find the real one. */
export const GIT_WRAPPER = `#!/bin/sh
case $1 in -C) folder=$2 verb=$3 ;; *) folder=. verb=$1 ;; esac
if [ -z "$GIT_DIR" ] && [ "$verb" != init ] && [ "$verb" != clone ]; then
  root=$(cd "$folder" 2> /dev/null && pwd -P)
  while [ "$root" ] && [ ! -e "$root/.git" ]; do root=\${root%/*}; done
  [ "$root" = "$BATON_WORKTREE" ] && export GIT_DIR="$BATON_GIT_DIR" GIT_WORK_TREE="$root"
fi
exec "$BATON_GIT" "$@"
`;
