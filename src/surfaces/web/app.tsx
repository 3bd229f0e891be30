import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Agents } from "./agents.js";
import { CurrentTask, Problem, useKept } from "./hooks.js";
import { isPhone, useStatus } from "./hub.js";
import { Inbox } from "./inbox.js";
import { NewTask } from "./new-task.js";
import { ago, Empty } from "./parts.js";
import { recall } from "./storage.js";
import { TaskPage } from "./task/page.js";

const KEYS = {
  "j k, g G": "Move; first and last",
  "J K": "Scroll the task",
  "f, /": "Filter the inbox; search it, or a change's files",
  a: "Go to the task's request or next action",
  "Enter, x": "There: the primary action; its alternative",
  "] [": "Next and previous file of a change",
  ". ,": "Next and previous changed lines",
  v: "Mark the file as viewed",
  "d, t": "Changes; activity",
  "c, p": "Notes; runs and the next agent",
  n: "New task",
};

const PAIRING_PROBLEMS: Record<string, string> = {
  refused: "Your computer did not take that code. It may be mistyped, used or expired.",
  unreachable: "Your computer cannot be reached. Is it awake, and on this network?",
};

function SignIn(): JSX.Element {
  const [name, setName] = useKept("device name", "");
  const [code, setCode] = useState("");
  if (!isPhone)
    return (
      <main>
        <Empty title="Sign in from your terminal">
          <p>
            Run <code>baton ui</code>. It opens this page signed in.
          </p>
        </Empty>
      </main>
    );
  function pair(event: Event): void {
    event.preventDefault();
    location.hash = `pair=${encodeURIComponent(code)}`;
  }
  return (
    <main>
      <form class="empty" onSubmit={pair}>
        <h1>Pair this phone</h1>
        <p>
          Run <code>baton pair</code> in a terminal on your computer. Scan its QR code, or type its code here.
        </p>
        <Problem text={PAIRING_PROBLEMS[recall<string>("pairing failed") ?? ""]} />
        <input
          aria-label="A name for this device"
          placeholder="A name for this device"
          maxLength={30}
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
        <input
          aria-label="Code"
          placeholder="Code"
          class="mono"
          autocapitalize="characters"
          autocomplete="off"
          value={code}
          onInput={(event) => setCode(event.currentTarget.value)}
        />
        <button type="submit" class="primary">
          Pair
        </button>
      </form>
    </main>
  );
}

function Offline(): JSX.Element {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <header class="offline">
      <output>
        {isPhone ? "Your computer" : "The hub"} cannot be reached. This view is{" "}
        {ago(recall<number>("heard at") ?? Date.now())} old. Reconnecting…
      </output>
    </header>
  );
}

function pageAt([name, id, tab]: string[]): JSX.Element {
  if (name === "task") return <TaskPage key={id} id={Number(id)} tab={tab} />;
  if (name === "agents") return <Agents />;
  if (name !== "keys") return <NewTask />;
  return (
    <div class="pane narrow">
      <h1>Keys</h1>
      <dl>
        {Object.entries(KEYS).map(([keys, does]) => (
          <div key={keys}>
            <dt>
              <code>{keys}</code>
            </dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

export function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  const status = useStatus();
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  if (status === "signed-out") return <SignIn />;
  const path = hash.split("/").slice(1);
  const current = path[0] === "task" ? Number(path[1]) : undefined;
  return (
    <>
      {status === "offline" && <Offline />}
      <div class={`app ${path[0] ? "in-page" : "in-inbox"} ${path[2] === "changes" ? "in-changes" : ""}`}>
        <Inbox current={current} />
        <main>
          <CurrentTask.Provider value={current === undefined ? undefined : { id: current }}>
            {pageAt(path)}
          </CurrentTask.Provider>
        </main>
      </div>
    </>
  );
}
