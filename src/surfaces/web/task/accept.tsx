import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { escapeInvisible, plural } from "../../../core/format.js";
import type { TaskView } from "../../../core/view.js";
import { act, changes, useQuery } from "../hub.js";
import { Problem, useAttempt, useIsSeen, useKept } from "../parts.js";

interface AcceptProps {
  task: TaskView;
  /** The files that the person saw. */
  tree?: string;
  onEnd(): void;
}

/** What accepting will do, and the buttons that do it. */
export function AcceptForm({ task, tree, onEnd }: AcceptProps): JSX.Element {
  const { id, target, commitMessage, comments, inPlace } = task;
  const [draft, setDraft] = useKept<string | null>(`commit message ${id}`, null);
  const [leftOut, setLeftOut] = useState<string[]>([]);
  const { data, error } = useQuery("changed-paths", { task: id }, { staleOn: changes(id) });
  const [paths, [firstTree]] = [data ?? [], useState(tree)];
  const attempt = useAttempt();
  const included = paths.filter((path) => !leftOut.includes(path));
  const isPart = included.length < paths.length;
  const isSeen = useIsSeen(JSON.stringify([tree, data])) && (inPlace || data !== undefined);
  const blocked = !isSeen || attempt.blocked || draft?.trim() === "" || (isPart && included.length === 0);
  const message = draft ?? undefined;

  const button = (label: string, work: () => Promise<unknown>, kind = ""): JSX.Element => (
    <button
      type="button"
      class={kind}
      disabled={blocked}
      onClick={() =>
        attempt.run(async () => {
          await work();
          setDraft(null);
          onEnd();
        })
      }
    >
      {label}
    </button>
  );
  const commit = (): Promise<unknown> =>
    act("accept", {
      task: id,
      tree,
      message,
      paths: isPart ? included.map((path) => `${task.workspace}/${path}`) : undefined,
    });
  async function enqueue(): Promise<void> {
    if (message) await act("message", { task: id, message });
    const [outcome] = await act("accept-many", { tasks: [id], trees: tree ? { [id]: tree } : {}, detach: true });
    if (outcome?.reason) throw new Error(outcome.reason);
  }

  return (
    <>
      {!inPlace && (
        <div class="evidence">
          <label class="field">
            <span>Commit message</span>
            <textarea
              class="mono"
              rows={3}
              value={draft ?? commitMessage ?? ""}
              onInput={(event) => setDraft(event.currentTarget.value)}
            />
          </label>
          <details class="fold">
            <summary>
              {isPart ? `${included.length} of ${plural(paths.length, "file")}` : plural(paths.length, "file")}
            </summary>
            {paths.map((path) => (
              <label key={path} class="choice mono">
                <input
                  type="checkbox"
                  checked={!leftOut.includes(path)}
                  onChange={({ currentTarget: { checked } }) =>
                    setLeftOut(checked ? leftOut.filter((it) => it !== path) : [...leftOut, path])
                  }
                />
                {escapeInvisible(path)}
              </label>
            ))}
          </details>
          {isPart && <p class="muted">The task stays open with the other files.</p>}
        </div>
      )}
      {comments.pending > 0 && (
        <p class="warning">The agent has not been sent {plural(comments.pending, "comment")}.</p>
      )}
      {tree !== firstTree && <p class="warning">The files changed after you pressed Accept.</p>}
      <Problem text={attempt.error ?? (inPlace ? undefined : error)} />
      <div class="buttons">
        {button(inPlace ? "Keep the changes" : `Commit to ${target ?? "the branch"}`, commit, "primary")}
        {!inPlace && !isPart && button("Open a pull request", () => act("pr", { task: id, tree, message }))}
        {!inPlace && !isPart && button("Add to the queue", enqueue)}
        <button type="button" class="quiet" onClick={onEnd}>
          Cancel
        </button>
      </div>
    </>
  );
}
