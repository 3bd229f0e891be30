import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { describeCost, plural, withNode } from "../../../core/format.js";
import type { RunView, TaskView } from "../../../core/view.js";
import { timeOf } from "../../../presenters/runs.js";
import { Diff } from "../diff.js";
import { Advice, AttemptButton, Problem, useAttempt, useKept } from "../hooks.js";
import { act, changes, useQuery } from "../hub.js";
import { Markdown } from "../markdown.js";
import { agentOption, Checks, Choice, Empty, type Option, Segments } from "../parts.js";

const Brief = ({ task, run }: { task: number; run: number }): JSX.Element => (
  <pre>{useQuery("open-run", { task, run }).data?.brief ?? "…"}</pre>
);

export const specDraftKey = (task: number, revision?: number | null): string => `spec ${task} ${revision}`;

function Run({ task, run, children }: { task: number; run: RunView; children: ComponentChildren }): JSX.Element {
  const [showsBrief, setShowsBrief] = useState(false);
  return (
    <article class="card">
      <h2>
        Run {run.number} · {withNode(run.agent, run.node)}{" "}
        <span class={run.failure && run.failure.kind !== "stopped" ? "bad" : "muted"}>
          {run.failure?.kind ?? run.outcome ?? "running"}
        </span>
      </h2>
      <p class="muted">
        {[
          run.role,
          run.continuity,
          run.model,
          `guard: ${run.guard}`,
          timeOf(run),
          plural(run.changedFiles.length, "file"),
          describeCost(run),
        ]
          .filter(Boolean)
          .join(" · ")}
      </p>
      <p class="muted">Chosen because {run.routing}.</p>
      <Advice text={run.failure?.message} />
      <Checks checks={run.checks} />
      <details class="fold" onToggle={(event) => setShowsBrief(event.currentTarget.open)}>
        <summary>The brief that it was sent</summary>
        {showsBrief && <Brief task={task} run={run.number} />}
      </details>
      {children}
    </article>
  );
}

export function Runs({ task }: { task: TaskView }): JSX.Element {
  const agents = useQuery("agents", {}, { repo: task.repo }).data ?? [];
  const attempt = useAttempt();
  const options = agents.filter(({ available }) => available).map(agentOption);
  // The undo is offered until the next run.
  const [rewoundAt, setRewoundAt] = useKept<number | null>(`rewound ${task.id}`, null);
  const isAtRest = !task.ending && task.runs.every(({ outcome }) => outcome);
  async function rewind(run: number | "undo"): Promise<void> {
    await act("rewind", { task: task.id, run });
    setRewoundAt(run === "undo" ? null : task.runs.length);
  }
  const rewindButton = (label: string, run: number | "undo"): JSX.Element => (
    <div class="buttons">
      <AttemptButton attempt={attempt} work={() => rewind(run)}>
        {label}
      </AttemptButton>
    </div>
  );
  return (
    <>
      {isAtRest && rewoundAt === task.runs.length && rewindButton("Undo the rewind", "undo")}
      {!task.ending && (
        <Choice
          label="The next run's agent"
          value=""
          options={[["", "Unchanged"], ...options]}
          onChange={(agent) => agent && attempt.run(() => act("choose", { task: task.id, agent }))}
        />
      )}
      <Problem text={attempt.error} />
      {task.runs.toReversed().map((run) => (
        <Run key={run.number} task={task.id} run={run}>
          {isAtRest && run.tree && run.tree !== task.tree && rewindButton("Rewind to this run", run.number)}
        </Run>
      ))}
    </>
  );
}

export function Notes({ task }: { task: TaskView }): JSX.Element {
  const [note, setNote] = useKept(`note ${task.id}`, "");
  const attempt = useAttempt();
  const add = (): Promise<void> => act("note", { task: task.id, note }).then(() => setNote(""));
  return (
    <>
      {task.notes.map(({ text, fromAgent }) => (
        <div key={text} class="card">
          <Markdown text={text} />
          {fromAgent && <p class="muted">From an agent</p>}
        </div>
      ))}
      <textarea
        aria-label="New note"
        placeholder="A constraint that every later run must follow"
        rows={3}
        value={note}
        readOnly={attempt.isBusy}
        onInput={(event) => setNote(event.currentTarget.value)}
      />
      <Problem text={attempt.error} />
      <div class="buttons">
        <AttemptButton attempt={attempt} disabled={!note.trim()} work={add}>
          Add note
        </AttemptButton>
      </div>
    </>
  );
}

function Revision({ task, number, isLatest }: { task: TaskView; number: number; isLatest: boolean }): JSX.Element {
  const input = { task: task.id, revision: number };
  const { data: revision } = useQuery("spec", input, { staleOn: changes(task.id) });
  const { data: difference } = useQuery("diff-spec", input);
  const [draft, setDraft] = useKept<string | null>(specDraftKey(task.id, number), null);
  const attempt = useAttempt();
  const [view, setView] = useState<"text" | "changes">("text");
  const save = (): Promise<void> =>
    act("edit-spec", { task: task.id, text: draft, basedOn: number }).then(() => setDraft(null));
  return (
    <>
      <div class="toolbar">
        <span class="muted grow">
          By {revision?.author}
          {revision?.approved && " · approved"}
        </span>
        <Segments
          label="View"
          value={view}
          onChange={setView}
          options={[
            ["text", "Text"],
            ["changes", "What changed"],
          ]}
        />
        {isLatest && draft === null && (
          <button type="button" onClick={() => setDraft(revision?.text ?? "")}>
            Edit
          </button>
        )}
        {draft !== null && (
          <button type="button" onClick={() => setDraft(null)}>
            Cancel
          </button>
        )}
        {draft !== null && (
          <AttemptButton attempt={attempt} kind="primary" work={save}>
            Save as a new revision
          </AttemptButton>
        )}
        {isLatest && draft === null && !revision?.approved && task.requests.length === 0 && (
          <AttemptButton attempt={attempt} kind="primary" work={() => act("approve-spec", input)}>
            Approve
          </AttemptButton>
        )}
      </div>
      <Problem text={attempt.error} />
      {draft !== null ? (
        <textarea
          aria-label="The spec"
          class="mono"
          rows={18}
          value={draft}
          readOnly={attempt.isBusy}
          onInput={(event) => setDraft(event.currentTarget.value)}
        />
      ) : view === "text" ? (
        <Markdown text={revision?.text ?? ""} />
      ) : (
        <Diff diff={difference?.diff ?? ""} />
      )}
    </>
  );
}

export function Spec({ task }: { task: TaskView }): JSX.Element {
  const [chosen, setChosen] = useState<number>();
  const latest = task.spec?.revision;
  if (!latest) return <Empty title="The spec is being drafted" />;
  const number = chosen ?? latest;
  const options = Array.from({ length: latest }, (_, index): Option<number> => [index + 1, `Revision ${index + 1}`]);
  return (
    <>
      <Segments
        label="Revision"
        value={number}
        options={options}
        onChange={(value) => setChosen(value === latest ? undefined : value)}
      />
      <Revision key={number} task={task} number={number} isLatest={number === latest} />
    </>
  );
}

export function Receipt({ task }: { task: TaskView }): JSX.Element {
  const { data = [] } = useQuery("audit", { task: task.id, limit: 500 }, { staleOn: changes(task.id) });
  return (
    <ol class="receipt">
      {data.map(({ seq, at, actor, text, rule }) => (
        <li key={seq}>
          <span class="muted">
            {new Date(at).toLocaleTimeString()} · {actor.name} ({actor.surface})
          </span>
          <span>
            {text} {rule && <code>{rule}</code>}
          </span>
        </li>
      ))}
    </ol>
  );
}
