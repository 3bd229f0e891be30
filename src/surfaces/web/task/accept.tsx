import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { describeFiles } from "../../../core/commit-message.js";
import { escapeInvisible, plural } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import type { InputOf, ResultOf } from "../../../features/registry.js";
import { AttemptButton, Problem, useAttempt, useIsSeen, useKept } from "../hooks.js";
import { act, changes, useQuery } from "../hub.js";

interface FileChoiceProps {
  files: ResultOf<"changed-paths">;
  leftOut: string[];
  onChange(leftOut: string[]): void;
}

function FileChoice({ files, leftOut, onChange }: FileChoiceProps): JSX.Element {
  const count = files.filter(({ path }) => !leftOut.includes(path)).length;
  const isAll = count === files.length;
  return (
    <div class="included">
      <label class="choice muted">
        <input
          type="checkbox"
          checked={isAll}
          indeterminate={!isAll && count > 0}
          onChange={() => onChange(isAll ? files.map(({ path }) => path) : [])}
        />
        {isAll ? plural(count, "file") : `${count} of ${plural(files.length, "file")}`}
      </label>
      <div class="paths">
        {files.map(({ path, oldPath }) => (
          <label key={path} class="choice mono">
            <input
              type="checkbox"
              checked={!leftOut.includes(path)}
              onChange={({ currentTarget: { checked } }) =>
                onChange(checked ? leftOut.filter((it) => it !== path) : [...leftOut, path])
              }
            />
            {escapeInvisible(oldPath ? `${oldPath} → ${path}` : path)}
          </label>
        ))}
      </div>
    </div>
  );
}

export type LandedPart = { branch: string; commit: string; count: number };

interface AcceptProps {
  task: TaskView;
  /** The files that the person saw. */
  tree?: string;
  /** With the commit, if only a part has landed. */
  onEnd(part?: LandedPart): void;
}

/** What accepting will do, and the buttons that do it. */
export function AcceptForm({ task, tree, onEnd }: AcceptProps): JSX.Element {
  const { id, target, commitMessage, comments, inPlace, obstacle, workspace } = task;
  const [draft, setDraft] = useKept<string | null>(`commit message ${id}`, null);
  const [leftOut, setLeftOut] = useState<string[]>([]);
  const { data, error } = useQuery("changed-paths", { task: id }, { staleOn: changes(id) });
  const { data: remotes } = useQuery("remotes", { task: id }, { staleOnReturn: true });
  const files = data ?? [];
  const [firstTree] = useState(tree);
  const attempt = useAttempt();
  const included = files.filter(({ path }) => !leftOut.includes(path));
  const isPart = included.length < files.length;
  const isSeen = useIsSeen(JSON.stringify([tree, data, remotes])) && (inPlace || data !== undefined);
  const isComplete = draft?.trim() !== "" && !(isPart && included.length === 0);
  // The task's own message is about the whole change.
  const partMessage = isPart ? describeFiles(included.map(({ path }) => path)) : undefined;
  const message = draft ?? partMessage;

  function button(label: string, work: () => Promise<LandedPart | undefined>, kind?: string): JSX.Element {
    async function finish(): Promise<void> {
      const part = await work();
      setDraft(null);
      onEnd(part);
    }
    return (
      <AttemptButton attempt={attempt} kind={kind} disabled={!isSeen || !isComplete} work={finish}>
        {label}
      </AttemptButton>
    );
  }
  async function commit(options: Partial<InputOf<"accept">> = {}): Promise<LandedPart | undefined> {
    const chosen = included.flatMap(({ path, oldPath }) => (oldPath ? [oldPath, path] : path));
    const paths = isPart ? chosen.map((path) => `${workspace}/${path}`) : undefined;
    const { part } = await act("accept", { task: id, tree, message, paths, ...options });
    return part && { ...part, count: included.length };
  }
  async function openPullRequest(): Promise<undefined> {
    await act("pr", { task: id, tree, message });
  }
  async function enqueue(): Promise<undefined> {
    if (message) await act("message", { task: id, message });
    const [outcome] = await act("accept-many", { tasks: [id], trees: tree ? { [id]: tree } : {}, detach: true });
    if (outcome?.reason) throw new Error(outcome.reason);
  }
  const isWhole = !inPlace && !isPart;

  return (
    <>
      {!inPlace && (
        <div class="accept">
          <label class="field">
            <span>Commit message</span>
            <textarea
              class="mono"
              value={message ?? commitMessage ?? ""}
              readOnly={attempt.isBusy}
              onInput={(event) => setDraft(event.currentTarget.value)}
            />
          </label>
          {data && <FileChoice files={files} leftOut={leftOut} onChange={setLeftOut} />}
        </div>
      )}
      {comments.pending > 0 && (
        <p class="warning">The agent has not been sent {plural(comments.pending, "comment")}.</p>
      )}
      {tree !== firstTree && <p class="warning">The files changed after you pressed Accept.</p>}
      <Problem text={attempt.error ?? (inPlace ? undefined : error)} />
      <div class="buttons">
        {button(inPlace ? "Keep the changes" : `Commit to ${target ?? "the branch"}`, commit, "primary")}
        {isWhole && Boolean(remotes?.length) && button("Open a pull request", openPullRequest)}
        {isWhole && button("Add to the queue", enqueue)}
        <button type="button" class="quiet" onClick={() => onEnd()}>
          Cancel
        </button>
        {Boolean(obstacle?.checks.length) && button("Commit anyway", () => commit({ force: true }), "bad")}
        {obstacle?.hook && button("Commit without hooks", () => commit({ noVerify: true }), "bad")}
        {isPart && <span class="muted">The task stays open with the other files.</span>}
      </div>
    </>
  );
}
