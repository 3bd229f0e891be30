import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { MODE_SUMMARIES, MODES, type Mode } from "../../core/mode.js";
import type { AgentReport } from "../../features/agents/reports.js";
import type { SayResult } from "../hub/gateway.js";
import { Composer, SlashReply } from "./composer.js";
import { ActionRow, Advice, useKept } from "./hooks.js";
import { act, isPhone, say, useQuery } from "./hub.js";
import { agentOption, BackLink, Choice, go, type Option, Segments } from "./parts.js";

const BLANK = {
  kind: "task" as "task" | "debate" | "race",
  repo: "",
  agent: "auto",
  others: "",
  model: "",
  mode: "",
  check: "",
  spec: false,
};

const textField = (label: string, placeholder: string, value: string, onInput: (text: string) => void): JSX.Element => (
  <label class="field">
    <span>{label}</span>
    <input value={value} placeholder={placeholder} onInput={(event) => onInput(event.currentTarget.value)} />
  </label>
);

const named = (name: string): Option => [name, name];

function FirstRun({ agents }: { agents: AgentReport[] }): JSX.Element {
  const startDemo = async (): Promise<void> => go(`/task/${(await act("demo", {})).id}`);
  return (
    <section class="card">
      <h2>No agent is ready yet</h2>
      <p class="muted">
        This page cannot set one up. In a terminal on the computer, set up any one of these, then run{" "}
        <code>baton serve --stop</code> and <code>baton ui</code>.
      </p>
      <dl>
        {agents.map(({ id, displayName, advice }) => (
          <div key={id}>
            <dt>{displayName}</dt>
            <dd>
              <Advice text={advice} />
            </dd>
          </div>
        ))}
      </dl>
      <ActionRow kind="primary" work={startDemo} hint="It needs no key. Its model is scripted.">
        Try the demo
      </ActionRow>
    </section>
  );
}

function AddRepository({ onAdded }: { onAdded(name: string): void }): JSX.Element {
  const [path, setPath] = useState("");
  if (isPhone)
    return (
      <p class="notice">
        No repository is registered, and a phone cannot add one. Press New task on the computer to add it.
      </p>
    );
  return (
    <section class="card">
      {textField("The folder of a git repository", "/home/you/code/project", path, setPath)}
      <ActionRow disabled={!path} work={async () => onAdded((await act("add-repo", { path })).name)}>
        Add repository
      </ActionRow>
    </section>
  );
}

export function NewTask(): JSX.Element {
  const [form, setForm] = useKept("new task options", BLANK);
  const [reply, setReply] = useState<SayResult>();
  const set =
    <Key extends keyof typeof BLANK>(key: Key) =>
    (value: (typeof BLANK)[Key]) =>
      setForm({ ...form, [key]: value });
  // A mode or a check that suits one repository may be wrong, or unsafe, in the next.
  const setRepo = (repo: string): void => setForm({ ...form, repo, mode: "", check: "" });
  const { data: repositories } = useQuery(
    "repos",
    {},
    { version: form.repo, staleOn: (it) => it.type === "task.created" },
  );
  // The first is only a default. It never stands in for one that is being added, or has been removed.
  const repo = repositories?.find(({ name }) => !form.repo || name === form.repo)?.name;
  const { data: agents } = useQuery("agents", {}, { repo });
  const ready = agents?.filter(({ available }) => available) ?? [];
  const mode = form.mode || undefined;
  const checks = form.check.trim() ? [form.check] : [];
  const usualSeats = (ready.length > 1 ? ready.slice(0, form.kind === "debate" ? 2 : 3) : [...ready, ...ready])
    .map(({ id }) => id)
    .join(", ");
  const seats = (form.others || usualSeats).split(",");

  async function start(text: string, attachments: string[]): Promise<void> {
    if (form.repo && !repo) throw new Error("Choose or add a repository first.");
    const chosen = { agent: form.agent, model: form.model || undefined, mode };
    if (/^\/[a-z-]+(\s|$)/i.test(text)) {
      const result = await say({ text, choices: chosen }, repo);
      if (result.task) return go(`/task/${result.task}`);
      const { choices } = result;
      const other = repositories?.find(({ name, path }) => path === result.repo && name !== repo);
      if (other) setRepo(other.name);
      else setForm({ ...form, agent: choices.agent ?? "auto", model: choices.model ?? "", mode: choices.mode ?? "" });
      return setReply(result);
    }
    if (form.kind !== "task" && attachments.length > 0)
      throw new Error("Only a task takes attachments. Name a file of the repository with @.");
    const starts = {
      task: () => act("new", { request: text, attachments, ...chosen, checks, spec: form.spec }, repo),
      debate: () => act("debate", { question: text, agents: seats }, repo),
      race: () => act("race", { request: text, agents: seats, mode, checks }, repo),
    };
    go(`/task/${(await starts[form.kind]()).id}`);
  }

  return (
    <div class="pane narrow">
      <BackLink />
      <h1>What do you want done?</h1>
      {agents && ready.length === 0 && <FirstRun agents={agents} />}
      {(repositories?.length === 0 || form.repo === "+") && <AddRepository onAdded={setRepo} />}
      <Segments
        label="Kind"
        value={form.kind}
        onChange={set("kind")}
        options={[
          ["task", "Task"],
          ["debate", "Debate"],
          ["race", "Race"],
        ]}
      />
      <Composer
        draftKey="new task"
        repo={repo}
        rows={5}
        button="Start"
        onSend={start}
        label={
          form.kind === "debate"
            ? "The question. @ sends a file"
            : "Describe the work. @ names a file, and images can be pasted"
        }
      >
        <div class="fields">
          <Choice
            label="Repository"
            value={repo ?? form.repo}
            onChange={setRepo}
            options={[
              ...(repositories ?? []).map(({ name }) => named(name)),
              ...(isPhone ? [] : [["+", "Add another…"] as Option]),
            ]}
          />
          {form.kind === "task" ? (
            <>
              <Choice
                label="Agent"
                value={form.agent}
                onChange={set("agent")}
                options={[named("auto"), ...ready.map(agentOption)]}
              />
              {textField("Model", "The default", form.model, set("model"))}
            </>
          ) : (
            textField("Agents", usualSeats, form.others, set("others"))
          )}
          {form.kind !== "debate" && (
            <Choice
              label="Mode"
              value={form.mode}
              onChange={set("mode")}
              options={[["", "The default"], ...MODES.map(named)]}
            />
          )}
          {form.kind !== "debate" && textField("Check", "npm test", form.check, set("check"))}
          {form.kind === "task" && (
            <Choice
              label="Spec"
              value={form.spec ? "yes" : ""}
              onChange={(value) => set("spec")(value !== "")}
              options={[
                ["", "Start at once"],
                ["yes", "Draft one to approve"],
              ]}
            />
          )}
        </div>
        {mode && form.kind !== "debate" && <p class="muted">{MODE_SUMMARIES[mode as Mode]}</p>}
      </Composer>
      {reply && <SlashReply reply={reply} onPick={(line) => start(line, [])} onClose={() => setReply(undefined)} />}
    </div>
  );
}
