import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { dollars, withNode } from "../../../core/format.js";
import { landedCommit } from "../../../core/lifecycle.js";
import { MODES } from "../../../core/mode.js";
import type { TaskView } from "../../../core/view.js";
import type { SayResult } from "../../hub/gateway.js";
import { Composer, SlashReply } from "../composer.js";
import { type Attempt, AttemptButton, Problem, useAttempt, useKept, useKeys, useLoaded } from "../hooks.js";
import { act, changes, isPhone, say, useQuery, useStatus } from "../hub.js";
import { BackLink, folderName, go, StateBadge } from "../parts.js";
import { Activity } from "./activity.js";
import { Decision } from "./decision.js";
import { Debate, Race, Reviews } from "./opinions.js";
import { Notes, Receipt, Runs, Spec } from "./records.js";

/** The start of the link by which each editor opens a folder. */
const EDITORS: Record<string, string> = {
  "VS Code": "vscode://file",
  Cursor: "cursor://file",
  Windsurf: "windsurf://file",
  VSCodium: "vscodium://file",
  Zed: "zed://file",
  IntelliJ: "idea://open?file=",
};

function OpenInEditor({ folder }: { folder: string }): JSX.Element {
  const [editor, setEditor] = useKept("editor", "VS Code");
  return (
    <span class="split-button">
      <a class="button" href={EDITORS[editor] + folder.split("/").map(encodeURIComponent).join("/")}>
        Open in {editor}
      </a>
      <select aria-label="Editor" value={editor} onChange={(event) => setEditor(event.currentTarget.value)}>
        {Object.keys(EDITORS).map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </span>
  );
}

async function openPreview(task: number): Promise<void> {
  // A browser blocks a tab that opens long after the press, and a dev server can take a minute to start.
  const tab = window.open();
  if (tab) {
    tab.opener = null;
    tab.document.body.textContent = "Starting the preview…";
  }
  try {
    const { url } = await act("preview", { task });
    if (!url) throw new Error("The dev server runs, but has opened no port yet. Its link will show above.");
    if (!tab) throw new Error("The preview runs, but the browser blocked its tab. Press its port, above.");
    // Its port makes it another origin, which cannot read this page's token.
    tab.location.replace(url);
  } catch (error) {
    tab?.close();
    throw error;
  }
}

interface FactsProps {
  task: TaskView;
  attempt: Attempt;
}

/** Ways to try the change on this computer. */
function WorkspaceLinks({ task, attempt }: FactsProps): JSX.Element | null {
  const { id, workspace, state, ports } = task;
  // Its folder is made when it starts.
  if (state === "queued" && task.runs.length === 0) return null;
  const isAtRest = state !== "queued" && task.runs.every(({ outcome }) => outcome) && state !== "working";
  return (
    <span class="links">
      {isAtRest && ports.length > 0 && (
        <AttemptButton attempt={attempt} work={() => act("preview", { task: id, stop: true })}>
          Stop the preview
        </AttemptButton>
      )}
      {isAtRest && (
        <AttemptButton attempt={attempt} work={() => openPreview(id)}>
          Preview
        </AttemptButton>
      )}
      <OpenInEditor folder={workspace} />
      <button
        type="button"
        title={workspace}
        onClick={() => attempt.run(() => navigator.clipboard.writeText(workspace))}
      >
        Copy path
      </button>
    </span>
  );
}

/** The line under the task's title. */
function Facts({ task, attempt }: FactsProps): JSX.Element {
  const { id, ending, lastPart } = task;
  const undo = landedCommit(task) ? "revert" : "reopen";
  return (
    <div class="facts">
      <StateBadge task={task} />
      <span>
        #{id} · {folderName(task.repo)} · {task.debate?.agents.join(" vs ") ?? withNode(task.agent, task.node)} ·{" "}
        {dollars(task.costUsd)}
      </span>
      {task.pullRequest && (
        <a href={task.pullRequest.url} target="_blank" rel="noreferrer">
          Pull request #{task.pullRequest.number}
        </a>
      )}
      {task.ports.map(({ port, url }) => (
        <a key={url} href={url} target="_blank" rel="noreferrer" title="On the computer that runs Baton">
          Port {port}
        </a>
      ))}
      {ending ? (
        <span>
          {ending.how === "closed"
            ? "Closed"
            : `Accepted${ending.commit ? ` as ${ending.commit.slice(0, 8)} on ${task.target}` : ""}`}{" "}
          {task.kind !== "act" && (
            <AttemptButton attempt={attempt} work={() => act(undo, { task: id })}>
              {undo === "revert" ? "Revert" : "Reopen"}
            </AttemptButton>
          )}
        </span>
      ) : (
        <select
          aria-label="Mode"
          class={task.mode}
          value={task.mode}
          disabled={attempt.blocked}
          onChange={({ currentTarget: { value: mode } }) => attempt.run(() => act("mode", { task: id, mode }))}
        >
          {MODES.map((mode) => (
            <option key={mode}>{mode}</option>
          ))}
        </select>
      )}
      {!ending && lastPart && (
        <span key={lastPart.commit}>
          Part accepted as {lastPart.commit.slice(0, 8)} on {lastPart.branch}{" "}
          <AttemptButton attempt={attempt} work={() => act("revert", { task: id })}>
            Revert
          </AttemptButton>
        </span>
      )}
      {!ending && !isPhone && !task.answersOnly && <WorkspaceLinks task={task} attempt={attempt} />}
    </div>
  );
}

interface TabProps {
  task: TaskView;
  onShown(tree: string): void;
}

function Changes(props: TabProps): JSX.Element {
  const review = useLoaded(() => import("../review/page.js"), useStatus());
  return review ? <review.Changes {...props} /> : <p class="muted">Loading…</p>;
}

function tabsOf(task: TaskView): Record<string, (props: TabProps) => JSX.Element> {
  return {
    ...(task.debate && { debate: Debate }),
    ...(task.race && { race: Race }),
    activity: Activity,
    ...(!task.debate && { changes: Changes }),
    ...(task.reviews.length > 0 && { review: Reviews }),
    ...(task.spec && { spec: Spec }),
    runs: Runs,
    notes: Notes,
    receipt: Receipt,
  };
}

export function TaskPage({ id, tab }: { id: number; tab?: string }): JSX.Element {
  const { data: task, error } = useQuery("open", { task: id }, { staleOn: changes(id), staleOnReturn: true });
  const [reply, setReply] = useState<SayResult>();
  // Accept names the files whose diff was last on the page, so the engine refuses any that came after.
  const [shownTree, setShownTree] = useState<string>();
  const isReady = task?.state === "ready";
  useEffect(() => () => setShownTree(undefined), [id, isReady, task?.runs.length]);
  const attempt = useAttempt();
  useLayoutEffect(attempt.dismiss, [tab, task?.state]);
  const open = (name: string) => () => go(`/task/${id}/${name}`);
  const scroll = (top: number) => () => document.querySelector(".pane")?.scrollBy({ top });
  useKeys({
    d: open("changes"),
    t: open("activity"),
    c: open("notes"),
    p: open("runs"),
    J: scroll(120),
    K: scroll(-120),
  });
  if (!task)
    return (
      <div class="pane">
        <BackLink />
        <Problem text={error} />
      </div>
    );

  const tabs = tabsOf(task);
  const current = tab && Object.hasOwn(tabs, tab) ? tab : (Object.keys(tabs)[0] as string);
  const Tab = tabs[current] as (typeof tabs)[string];

  async function send(text: string, attachments: string[] = []): Promise<void> {
    const result = await say({ text, task: id, attachments });
    setReply(text.startsWith("/") ? result : undefined);
    if (result.task !== id) go(result.task ? `/task/${result.task}` : "/new");
  }

  return (
    <div class="task">
      <header>
        <div class="heading-row">
          <BackLink />
          <h1>{task.title}</h1>
        </div>
        <Facts task={task} attempt={attempt} />
        <Problem text={attempt.error} onDismiss={attempt.dismiss} />
        <nav class="tabs" aria-label="Parts of the task">
          {Object.keys(tabs).map((name) => (
            <a key={name} href={`#/task/${id}/${name}`} aria-current={name === current ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
      </header>
      <section class="pane" key={current} tabIndex={0} aria-label={current}>
        <Tab task={task} onShown={setShownTree} />
      </section>
      <footer>
        <Decision key={`${task.state} ${task.requests[0]?.id}`} task={task} tab={current} shownTree={shownTree} />
        {reply && <SlashReply reply={reply} onPick={send} onClose={() => setReply(undefined)} />}
        {!task.ending && (
          <Composer
            draftKey={`draft ${id}`}
            repo={task.repo}
            label="Message the agent, or /"
            button="Send"
            rows={1}
            onSend={send}
          />
        )}
      </footer>
    </div>
  );
}
