import { useEffect, useState } from "preact/hooks";
import type { Answer, Call, Pushed } from "../../channel/messages.js";
import type { ActionName, InputOf, ResultOf } from "../../features/registry.js";
import type { SayInput, SayResult, SlashEntry } from "../hub/gateway.js";
import { keep, recall } from "./storage.js";

export const RECONNECT_MS = 1000;
const RETRIES = 15;
/** Shorter than the retries take, so that a command which is given up on can no longer start. */
const DEADLINE_MS = 10_000;
const REFRESH_MS = 60;
const TOO_LARGE_TO_KEEP: ActionName[] = ["diff", "changed-file", "attached-image"];

export type Status = "connecting" | "online" | "offline" | "signed-out";

export interface Listener {
  status(status: Status): void;
  pushed(page: Pushed[]): void;
}

/**
 * All that the app needs of the way to the hub. A call rejects if the hub cannot be reached. It reconnects by itself,
 * and resumes after the last event that it saw.
 */
export type Transport = (call: Call) => Promise<Answer>;

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export const isPhone = document.documentElement.dataset.place === "phone";

const listeners = new Set<Partial<Listener>>();
let callHub: Transport;
let status: Status = "connecting";

/** Takes a value from the address's fragment, which no server sees, and keeps it out of the history. */
function takeFragment(): URLSearchParams {
  if (location.hash.startsWith("#/")) return new URLSearchParams();
  const parameters = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  return parameters;
}

export function connect(open: (listener: Listener, fragment: URLSearchParams) => Transport): void {
  // A page that is closed while online is told of nothing, and its view is as old as that moment.
  addEventListener("visibilitychange", () => status === "online" && keep("heard at", Date.now()));
  const all: Listener = {
    status(next) {
      if (next !== "signed-out" && (status === "online" || next === "online")) keep("heard at", Date.now());
      status = next;
      for (const listener of [...listeners]) listener.status?.(next);
    },
    pushed(page) {
      for (const listener of [...listeners]) listener.pushed?.(page);
    },
  };
  callHub = open(all, takeFragment());
}

export function listen(listener: Partial<Listener>): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useStatus(): Status {
  const [current, setCurrent] = useState(status);
  useEffect(() => {
    setCurrent(status);
    return listen({ status: setCurrent });
  }, []);
  return current;
}

function unwrap<Result>(answer: Answer): Result {
  if (answer.status === 200) return answer.result as Result;
  throw new Error(answer.error);
}

/** Nothing is queued: only a command that was already on its way is sent again, under the same id. */
async function send<Result>(call: Call): Promise<Result> {
  if (status !== "online") throw new Error("Baton cannot be reached, so nothing was sent.");
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const deadline = Date.now() + DEADLINE_MS;
  for (let attempt = 0; attempt < RETRIES; attempt++) {
    const answer = await callHub({ ...call, id, deadline }).catch(() => undefined);
    if (answer) return unwrap(answer);
    await pause(RECONNECT_MS);
  }
  throw new Error("The connection was lost, so that may or may not have happened. It will not start later.");
}

export const act = <Name extends ActionName>(
  name: Name,
  input: InputOf<Name>,
  repo?: string,
): Promise<ResultOf<Name>> => send({ name, input, repo });

export const say = (input: SayInput, repo?: string): Promise<SayResult> => send({ name: "say", input, repo });

export const slashCommands = async (): Promise<SlashEntry[]> =>
  unwrap(await callHub({ name: "slash-commands", input: {} }));

export const look = async <Name extends ActionName>(name: Name, input: InputOf<Name>): Promise<ResultOf<Name>> =>
  unwrap(await callHub({ name, input }));

/** Whether an event changes the state of this task, or with none given of any. */
export const changes =
  (task?: number) =>
  (pushed: Pushed): boolean =>
    (task === undefined || pushed.task === task) && pushed.type !== "draft" && !pushed.type.startsWith("trace.");

interface QueryOptions {
  repo?: string;
  /** Which events make the result stale. */
  staleOn?(pushed: Pushed): boolean;
  /** For what another program can change, with no event. */
  staleOnReturn?: boolean;
  /** For what this page changes, with no event: it is read again whenever this differs. */
  version?: unknown;
}

/** An action's result, kept current. A phone also remembers it, to stay readable while the computer is away. */
export function useQuery<Name extends ActionName>(
  name: Name,
  input: InputOf<Name>,
  { repo, staleOn, staleOnReturn, version }: QueryOptions = {},
): { data?: ResultOf<Name>; error?: string } {
  const key = `view ${JSON.stringify([name, input, repo])}`;
  const [state, setState] = useState<{ key: string; data?: ResultOf<Name>; error?: string }>();
  useEffect(() => {
    let isGone = false;
    let isLoading = false;
    let isStale = false;
    async function load(): Promise<void> {
      isStale = true;
      if (isLoading) return;
      for (isLoading = true; isStale && !isGone && status === "online"; await pause(REFRESH_MS)) {
        isStale = false;
        const answer = await callHub({ name, input, repo }).catch(() => undefined);
        if (isGone || !answer) break;
        setState(answer.status === 200 ? { key, data: answer.result as ResultOf<Name> } : { key, error: answer.error });
        if (isPhone && answer.status === 200 && !TOO_LARGE_TO_KEEP.includes(name)) keep(key, answer.result);
      }
      isLoading = false;
    }
    void load();
    const stop = listen({ status: load, pushed: (page) => staleOn && page.some(staleOn) && load() });
    if (staleOnReturn) addEventListener("focus", load);
    return () => {
      isGone = true;
      removeEventListener("focus", load);
      stop();
    };
  }, [key, version]);
  return state?.key === key ? state : { data: isPhone ? recall(key) : undefined };
}
