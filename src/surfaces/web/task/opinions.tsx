import type { JSX } from "preact";
import { dollars, escapeInvisible } from "../../../core/format.js";
import type { RunView, TaskView } from "../../../core/view.js";
import type { RaceView } from "../../../features/race/flow.js";
import { REVIEW_OUTCOMES } from "../../../features/review/flow.js";
import { timeOf } from "../../../presenters/runs.js";
import { Diff } from "../diff.js";
import { ActionRow, Advice, useKept } from "../hooks.js";
import { act, useQuery } from "../hub.js";
import { Said } from "../markdown.js";
import { Checks, go } from "../parts.js";

function Candidate({ task, candidate }: { task: TaskView; candidate: RaceView["candidates"][number] }): JSX.Element {
  const { run: number, agent, added, removed, rank, reason } = candidate;
  const run = task.runs[number - 1] as RunView;
  const { data } = useQuery(
    "diff",
    { task: task.id, run: number },
    { staleOn: (it) => it.task === task.id && it.type === "run.changed" },
  );
  const accept = (): Promise<unknown> => act("accept", { task: task.id, run: number, tree: run.tree ?? undefined });
  const isWinner = number === task.race?.winner;
  return (
    <article class={`card ${isWinner ? "winner" : ""}`}>
      <h2>
        {agent}{" "}
        <span class={run.failure ? "bad" : "good"}>
          {isWinner ? "winner" : run.failure ? "out" : rank ? `place ${rank}` : ""}
        </span>
      </h2>
      <p class="muted">
        +{added} −{removed} · {timeOf(run)} · {dollars(run.costUsd)}
      </p>
      {reason ? <p>{reason}</p> : <Advice text={run.failure?.message} />}
      <Checks checks={run.checks} />
      <Diff diff={data?.diff ?? ""} />
      <ActionRow isOffered={Boolean(run.outcome) && !task.ending} work={accept}>
        Accept this one
      </ActionRow>
    </article>
  );
}

export function Race({ task }: { task: TaskView }): JSX.Element {
  return (
    <div class="columns">
      {task.race?.candidates.map((candidate) => (
        <Candidate key={candidate.run} task={task} candidate={candidate} />
      ))}
    </div>
  );
}

export function Debate({ task }: { task: TaskView }): JSX.Element {
  const [specTask, setSpecTask] = useKept<number | null>(`spec of ${task.id} ${task.runs.length}`, null);
  async function toSpec(): Promise<void> {
    const id = specTask ?? (await act("spec-from-debate", { task: task.id })).id;
    setSpecTask(id);
    go(`/task/${id}`);
  }
  const { questions = [], next } = task.debate ?? {};
  return (
    <div class="activity">
      {questions.flatMap(({ text, turns, recap }, index) => [
        <Said key={`question ${index}`} label="Question" text={text} />,
        ...turns.map((turn) => (
          <Said
            key={turn.run}
            kind={`seat-${turn.seat}`}
            label={`${turn.agent} · round ${turn.round}`}
            text={turn.text}
          />
        )),
        recap && <Said key={`recap ${index}`} kind="recap" label="Recap" text={recap} />,
      ])}
      {next && task.state === "working" && (
        <p class="aside pulse">{next.role === "recap" ? "Writing the recap…" : `${next.agent} is speaking…`}</p>
      )}
      <ActionRow isOffered={!next} work={toSpec}>
        {specTask ? `Open its spec, task ${specTask}` : "Turn the recap into a spec"}
      </ActionRow>
    </div>
  );
}

export function Reviews({ task }: { task: TaskView }): JSX.Element {
  return (
    <>
      {task.reviews.map(({ run, reviewer, outcome, findings }) => (
        <article key={run} class="card">
          <h2>
            {reviewer} <span class="muted">{REVIEW_OUTCOMES[outcome]}</span>
          </h2>
          {findings.map(({ file, line, summary, blocking, command, evidence }) => (
            <details key={summary} class="fold">
              <summary>
                <span class={blocking ? "bad" : "muted"}>{blocking ? "blocking" : "advice"}</span>{" "}
                <code>
                  {file}:{line}
                </code>{" "}
                {summary}
              </summary>
              <pre>{[summary, command && escapeInvisible(command), evidence].filter(Boolean).join("\n\n")}</pre>
            </details>
          ))}
        </article>
      ))}
    </>
  );
}
